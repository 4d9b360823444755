core_sources += files(
  'adafactor.c',
  'optimizer.c',
  'schedule.c',
  'schedule_factors.c',
  'settings.c',
)
