core_sources += files(
  'dataset.c',
  'examples.c',
  'feeder.c',
  'moving_shapes.c',
  'table.c',
  'text.c',
)
