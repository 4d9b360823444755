unit_tests += ['decode/decode', 'decode/generate', 'decode/sample', 'decode/score']
