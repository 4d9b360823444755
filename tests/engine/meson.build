unit_tests += ['engine/drivers', 'engine/layouts', 'engine/variables']
