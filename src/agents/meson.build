core_sources += files(
  'play.c',
  'player.c',
)
