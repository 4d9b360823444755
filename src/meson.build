# Each folder adds to these. A folder may include only from itself and those before it.
core_sources = []
core_libraries = []
core_dependencies = [
  dependency('threads'),
  dependency('jansson', include_type: 'system'),
  dependency('libxxhash', include_type: 'system'),
  dependency('libutf8proc', include_type: 'system'),
  dependency('zlib', include_type: 'system'),
  dependency('libpng', include_type: 'system'),
  cc.find_library('csv', has_headers: 'csv.h'),
  cc.find_library('m'),
  cc.find_library('dl', required: false),
]

subdir('base')
subdir('kernels')
subdir('graph')
subdir('shard')
subdir('engine')
subdir('media')
subdir('data')
subdir('run')
subdir('optim')
subdir('prob')
subdir('nn')
subdir('decode')
subdir('models')
subdir('agents')
subdir('plugins')

core = declare_dependency(
  link_with: static_library('core', core_sources,
    include_directories: root, link_with: core_libraries, dependencies: core_dependencies),
  # AddressSanitizer's tables take 10 ms to relocate, and the tests start thousands of programs.
  link_args: get_option('b_sanitize').contains('address') ? ['-no-pie'] : [],
  include_directories: root,
  dependencies: core_dependencies)
