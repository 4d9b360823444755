core_sources += files(
  'adafactor.c',
  'advice.c',
  'mimic.c',
  'optimizer.c',
  'schedule.c',
  'schedule_factors.c',
  'settings.c',
)
