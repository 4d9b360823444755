support_sources = files(
  'blocks.c',
  'counting.c',
  'display.c',
  'games.c',
  'graphs.c',
  'growing.c',
  'hub.c',
  'media_files.c',
  'mpirun.c',
  'pictures.c',
  'plugins.c',
  'program.c',
  'ranks.c',
  'stepping.c',
  'support.c',
  'terminal.c',
  'training.c',
  'transformers.c',
  'trial.c',
)

mpirun = find_program('mpirun.openmpi', 'mpirun', required: false)

test_dependencies += declare_dependency(link_with: static_library('support', support_sources,
  c_args: [
    '-DWF_SOURCE_ROOT="@0@"'.format(meson.project_source_root()),
    '-DWF_BUILD_ROOT="@0@"'.format(meson.project_build_root()),
    '-DWF_PROGRAM="@0@"'.format(meson.project_build_root() / 'weft'),
    '-DWF_MPI_MODULE="@0@"'.format(meson.project_build_root() / 'weft-mpi.so'),
    '-DWF_MPIRUN="@0@"'.format(mpirun.found() ? mpirun.full_path() : ''),
  ],
  dependencies: test_dependencies))
