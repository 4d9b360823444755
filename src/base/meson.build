cc.has_header('Random123/philox.h', required: true)

core_sources += configure_file(input: 'version.c.in', output: 'version.c',
  configuration: {'VERSION': meson.project_version()})
configure_file(output: 'install.h',
  configuration: {'WF_COMPANION_FOLDER': '"@0@"'.format(routes['bin to companions'])})
core_sources += files(
  'companion.c',
  'draft.c',
  'dtype.c',
  'error.c',
  'json.c',
  'memory.c',
  'names.c',
  'pages.c',
  'plugin.c',
  'quota.c',
  'random.c',
  'registry.c',
  'system.c',
  'text.c',
)
