unit_tests += ['engine/drivers', 'engine/layouts', 'engine/ranks', 'engine/variables']
