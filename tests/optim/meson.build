unit_tests += ['optim/kfac_experts', 'optim/optim', 'optim/rhythm']
