core_sources += files(
  'adafactor.c',
  'advice.c',
  'kfac/choice.c',
  'mimic.c',
  'optimizer.c',
  'rhythm.c',
  'schedule.c',
  'schedule_factors.c',
  'settings.c',
  'update.c',
)
