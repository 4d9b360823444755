test_dependencies += declare_dependency(
  link_with: static_library('corpora', 'albums.c', 'corpora.c',
    dependencies: test_dependencies))

unit_tests += [
  'data/batches', 'data/files', 'data/moving_shapes', 'data/pairs', 'data/text', 'data/vocab',
]
unit_tests += ['data/clips', 'data/images', 'data/masked_text', 'data/pieces', 'data/squad']
unit_tests += ['data/labelled']
