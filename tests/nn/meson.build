unit_tests += ['nn/experts', 'nn/layers']
