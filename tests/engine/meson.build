unit_tests += ['engine/drivers', 'engine/exchange', 'engine/layouts', 'engine/ranks', 'engine/variables']
