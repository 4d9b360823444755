core_sources += files(
  'buffers.c',
  'convert.c',
  'lower.c',
  'mesh.c',
  'nodes.c',
  'passes.c',
  'placement.c',
  'program.c',
  'results.c',
  'warnings.c',
)
