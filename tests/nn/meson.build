unit_tests += ['nn/layers']
