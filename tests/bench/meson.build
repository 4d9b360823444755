# Run by ./dev bench. It is no test: nothing here passes or fails by its timing.
executable('bench', 'bench.c', 'checkpoints.c', 'catalog.c', 'measure.c', 'plotting.c', 'products.c', 'prompt.c',
  'training.c', 'watching.c',
  dependencies: [test_dependencies, plot])
