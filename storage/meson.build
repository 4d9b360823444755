storage_sources = files(
  'check.c',
  'checkpoints.c',
  'claim.c',
  'connection.c',
  'copier.c', 'facts.c',
  'gauges.c',
  'labels.c',
  'log.c',
  'media.c',
  'query.c',
  'recipes.c',
  'recording.c',
  'removal.c',
  'rollouts.c',
  'runs.c',
  'schema.c',
  'sql.c',
  'store.c',
  'tensors.c',
  'transfer.c',
  'writer.c',
)
storage_dependencies = [
  core,
  dependency('sqlite3', version: '>= 3.35', include_type: 'system'),
  dependency('zlib', include_type: 'system'),
]

storage = declare_dependency(
  link_with: static_library('storage', storage_sources, dependencies: storage_dependencies),
  dependencies: storage_dependencies)
