core_sources += files(
  'adafactor.c',
  'mimic.c',
  'optimizer.c',
  'schedule.c',
  'schedule_factors.c',
  'settings.c',
)
