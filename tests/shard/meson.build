unit_tests += ['shard/chains', 'shard/hoist', 'shard/lower', 'shard/mesh']
