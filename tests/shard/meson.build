unit_tests += ['shard/chains', 'shard/lower', 'shard/mesh']
