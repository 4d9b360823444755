unit_tests += ['shard/chains', 'shard/fuse', 'shard/halo', 'shard/hoist', 'shard/lower', 'shard/mesh', 'shard/owners']
unit_tests += ['shard/remake']
