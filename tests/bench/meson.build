# Run by ./dev bench. It is no test: nothing here passes or fails by its timing.
executable('bench', 'bench.c', 'checkpoints.c', 'catalog.c', 'export.c', 'gradients.c', 'measure.c',
  'plotting.c', 'posteriors.c', 'products.c', 'prompt.c', 'training.c', 'watching.c', '../support/lua.c',
  dependencies: [test_dependencies, plot, ui])
