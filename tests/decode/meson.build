unit_tests += ['decode/score']
unit_tests += ['decode/decode']
