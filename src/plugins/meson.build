core_sources += files(
  'adapter.c',
  'environment.c',
  'host.c',
  'library.c',
  'load.c',
  'preset.c',
)
