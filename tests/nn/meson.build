unit_tests += ['nn/bottleneck', 'nn/experts', 'nn/layers', 'nn/local_attention', 'nn/scores']
