core_sources += files(
  'analysis.c',
  'decode.c',
  'generate.c',
  'hooks.c',
  'options.c',
  'pool.c',
  'rewrite.c',
  'sample.c',
  'score.c',
  'search.c',
  'segment.c',
  'stages.c',
)
