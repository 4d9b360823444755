core_sources += files(
  'circles.c',
  'exchange.c',
  'joining.c',
  'launch.c',
  'link.c',
  'notes.c',
  'scopes.c',
  'together.c',
)

# The module that is loaded under a launcher (transport.h). It takes nothing from the program.
mpi_sources = files('../../base/error.c', 'mpi.c')
mpi = dependency('ompi-c', required: get_option('mpi'), include_type: 'system')
configure_file(output: 'built.h', configuration: {'WF_BUILT_WITH_MPI': mpi.found() ? 1 : 0})
