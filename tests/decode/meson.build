unit_tests += ['decode/decode', 'decode/generate', 'decode/local', 'decode/sample', 'decode/score']
unit_tests += ['decode/spans']
