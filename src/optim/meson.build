core_sources += files(
  'adafactor.c',
  'advice.c',
  'kfac/choice.c',
  'mimic.c',
  'optimizer.c',
  'schedule.c',
  'schedule_factors.c',
  'settings.c',
)
