unit_tests += ['engine/across', 'engine/drivers', 'engine/exchange', 'engine/layouts', 'engine/ranks', 'engine/sums', 'engine/variables']
unit_tests += ['engine/search']
