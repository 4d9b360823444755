project('weft', 'c',
  version: '0.1.0',
  license: 'GPL-3.0-or-later',
  meson_version: '>= 0.61',
  default_options: ['c_std=c11', 'warning_level=3', 'optimization=2', 'debug=true'])

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  cc.get_supported_arguments(
    '-Wconversion', '-Wshadow', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wformat=2',
    '-Wcast-qual', '-Wvla', '-Wundef', '-Wwrite-strings', '-Wno-missing-field-initializers'),
  language: 'c')

# Every include is spelled from the top of the repository: "src/base/error.h".
root = include_directories('.')

# The program and what it loads or starts at run time.
shipped = []
companion_folder = get_option('libdir') / 'weft'
doc_folder = get_option('datadir') / 'doc/weft'
pkgconfig_folder = get_option('libdir') / 'pkgconfig'

# Relative paths between installed folders, by which an installation can be moved.
routes = {}
foreach name, ends : {
  'bin to companions': [get_option('bindir'), companion_folder],
  'pkgconfig to bin': [pkgconfig_folder, get_option('bindir')],
  'pkgconfig to companions': [pkgconfig_folder, companion_folder],
  'pkgconfig to include': [pkgconfig_folder, get_option('includedir')],
}
  from = (get_option('prefix') / ends[0]).strip('/').split('/')
  to = (get_option('prefix') / ends[1]).strip('/').split('/')
  shared = 0
  foreach i : range(from.length())
    shared += shared == i and from[i] == to.get(i, '') ? 1 : 0
  endforeach
  route = ''
  foreach i : range(shared, from.length())
    route = route / '..'
  endforeach
  foreach i : range(shared, to.length())
    route = route / to[i]
  endforeach
  routes += {name: route}
endforeach

subdir('plugins')
subdir('src')
subdir('storage')
subdir('assets')
subdir('ui')

# It is not linked with the bundled plugins, but is of no use without them.
weft = executable('weft', 'ui/main.c', dependencies: ui, link_depends: bundled_plugins,
  install: true)
shipped += weft

# The program writes its own man page, so a build whose programs may not start here has none.
if meson.can_run_host_binaries() and get_option('b_sanitize') == 'none'
  shipped += custom_target(output: 'weft.1', command: [weft, 'manual'], capture: true,
    env: {'WEFT_COMPANIONS': '', 'WEFT_KERNELS': '', 'WEFT_PLUGIN_PATH': ''},
    install: true, install_dir: get_option('mandir') / 'man1')
endif
install_data('README.md', 'assets/system/copyright', install_dir: doc_folder)
install_subdir('docs', install_dir: doc_folder)

# Companions (src/base/companion.h) are defined here so that they are built beside the program.
shipped += shared_module('weft-ffmpeg', ffmpeg_sources,
  name_prefix: '', name_suffix: 'so', gnu_symbol_visibility: 'hidden',
  include_directories: root, dependencies: ffmpeg_dependencies,
  install: true, install_dir: companion_folder)
if mpi.found()
  shipped += shared_module('weft-mpi', mpi_sources,
    name_prefix: '', name_suffix: 'so', gnu_symbol_visibility: 'hidden',
    include_directories: root, dependencies: mpi, install: true, install_dir: companion_folder)
endif
shipped += executable('weft-viewer', 'ui/viewer/main.c', dependencies: viewer_window,
  install: true, install_dir: companion_folder)

alias_target('weft-all', shipped)
if get_option('tests')
  subdir('tests')
endif
