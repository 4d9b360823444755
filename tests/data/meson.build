unit_tests += ['data/moving_shapes', 'data/text']
