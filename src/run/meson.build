core_sources += files(
  'changes.c',
  'checkpoint.c',
  'config.c',
  'control.c',
  'loop.c',
  'monitor.c',
  'recipe.c',
  'rerun.c',
  'run.c',
  'setting.c',
  'stopping.c',
  'stream.c',
)
