unit_tests += ['nn/experts', 'nn/layers', 'nn/local_attention']
