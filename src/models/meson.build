core_sources += files(
  'arrange.c',
  'expert_layers.c',
  'family.c',
  'inspect.c',
  'next_frame.c',
  'next_frame_summary.c',
  'presets.c',
  'programs.c',
  'recipe.c',
  'text_sample.c',
  'train.c',
  'transformer.c',
)
