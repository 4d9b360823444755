unit_tests += ['decode/decode']
