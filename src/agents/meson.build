core_sources += files(
  'env.c',
  'env_open.c',
  'env_save.c',
  'env_show.c',
  'evaluate.c',
  'game.c',
  'planner.c',
  'play.c',
  'player.c',
)
