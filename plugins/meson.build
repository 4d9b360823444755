# The plugins that come with weft. Each is NAME/NAME.c, and sees no header but weft_plugin.h.
bundled_names = [
  'bricks',
  'catch',
  'skew_normal',
  'sparsemax',
  'tictactoe',
  'moving_shapes',
]

plugin_header = declare_dependency(include_directories: include_directories('.'))
bundled_plugins = []
listed = ''
foreach name : bundled_names
  bundled_plugins += shared_module(name, name / name + '.c',
    name_prefix: '', name_suffix: 'so', gnu_symbol_visibility: 'hidden',
    dependencies: [plugin_header, cc.find_library('m')],
    install: true, install_dir: companion_folder / 'plugins')
  listed += '"@0@", '.format(name)
endforeach
shipped += bundled_plugins
configure_file(output: 'bundled.h', configuration: {'WF_BUNDLED_PLUGINS': listed})

install_headers('weft_plugin.h')
configure_file(input: 'weft.pc.in', output: 'weft.pc', install_dir: pkgconfig_folder,
  configuration: {
    'VERSION': meson.project_version(),
    'INCLUDEDIR': routes['pkgconfig to include'],
    'PLUGINSDIR': routes['pkgconfig to companions'] / 'plugins',
    'BINDIR': routes['pkgconfig to bin'],
  })
