core_sources += files(
  'buffers.c',
  'chains.c',
  'convert.c',
  'lower.c',
  'mesh.c',
  'nodes.c',
  'passes.c',
  'placement.c',
  'program.c',
  'results.c',
  'simplify.c',
  'warnings.c',
)
