unit_tests += ['shard/chains', 'shard/halo', 'shard/hoist', 'shard/lower', 'shard/mesh']
