core_sources += files(
  'attention.c',
  'feed_forward.c',
  'image.c',
  'layers.c',
  'router.c',
)
