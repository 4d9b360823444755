unit_tests += ['shard/lower', 'shard/mesh']
