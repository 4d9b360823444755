# Run by ./dev bench. It is no test: nothing here passes or fails by its timing.
bench_sources = files(
  '../support/lua.c', 'bench.c', 'catalog.c', 'ceiling.c', 'checkpoints.c', 'export.c',
  'gradients.c', 'kfac.c', 'layouts.c', 'libraries.c', 'measure.c', 'plotting.c', 'posteriors.c',
  'products.c', 'prompt.c', 'speed.c', 'speed_rows.c', 'watching.c', 'work.c',
)
# Only to be compared with. It is a static library, so it cannot be loaded later as oneDNN is.
libxsmm = dependency('libxsmmnoblas', version: '< 2', required: false, include_type: 'system')

executable('bench', bench_sources, c_args: libxsmm.found() ? ['-DWITH_LIBXSMM'] : [],
  dependencies: [test_dependencies, plot, ui, openblas_header, libxsmm])
