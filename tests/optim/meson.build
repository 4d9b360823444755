unit_tests += ['optim/blocks', 'optim/kfac_experts', 'optim/optim', 'optim/rhythm']
