core_sources += files(
  'decode.c',
  'sample.c',
)
