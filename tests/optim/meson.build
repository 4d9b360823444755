unit_tests += ['optim/blocks', 'optim/kfac_experts', 'optim/kfac_find', 'optim/optim', 'optim/rhythm']
