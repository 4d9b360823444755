core_sources += files(
  'decode.c',
  'sample.c',
  'score.c',
  'segment.c',
)
