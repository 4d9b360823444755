core_sources += files(
  'adapter.c',
  'dataset.c',
  'decode_hook.c',
  'environment.c',
  'host.c',
  'library.c',
  'load.c',
  'preset.c',
  'uses.c',
)
