unit_tests += ['optim/optim']
