project('weft', 'c',
  version: '0.1.0',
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

subdir('src')
subdir('storage')
