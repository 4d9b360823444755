core_sources += files(
  'attention.c',
  'dispatch.c',
  'experts.c',
  'feed_forward.c',
  'image.c',
  'layers.c',
  'local_attention.c',
  'logistic_mixture.c',
  'router.c',
  'router_capacity.c',
  'router_top_k.c',
  'router_vq.c',
)
