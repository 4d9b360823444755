core_sources += files(
  'categorical.c',
  'dataset.c',
  'examples.c',
  'feeder.c',
  'moving_shapes.c',
  'table.c',
  'table_delimited.c',
  'table_json.c',
  'table_reader.c',
  'text.c',
)
