# name: source, compiler arguments
test_plugin_builds = {
  'early': ['early.c', []],
  'maths': ['maths.c', []],
  'maths_clashing': ['maths.c', ['-DFIRST_NAME="clamp"']],
  'maths_wrong': ['maths.c', ['-DWRONG=1']],
  'sample': ['sample.c', ['-DVERSION="1.0"']],
  'sample_2': ['sample.c', ['-DVERSION="2.0"']],
}
foreach fault : ['alien', 'clashing', 'failing', 'nameless', 'newer', 'unlinked']
  test_plugin_builds += {fault: ['faulty.c', ['-D' + fault.to_upper()]]}
endforeach
test_plugins = []
foreach name, how : test_plugin_builds
  test_plugins += shared_module(name, how[0], c_args: how[1], name_prefix: '', name_suffix: 'so',
    dependencies: [plugin_header, cc.find_library('m')])
endforeach

foreach name : ['abi', 'forms', 'loading', 'maths', 'using']
  test(name,
    executable(name + '_test', name + '_test.c', dependencies: test_dependencies,
      c_args: '-DWF_TEST_PLUGINS="@0@"'.format(meson.current_build_dir()),
      link_depends: test_plugins),
    suite: 'plugins', env: test_env, depends: test_depends, timeout: 240)
endforeach

test('skeleton',
  executable('skeleton_test', 'skeleton_test.c', dependencies: test_dependencies, c_args: [
    '-DWF_MESON="@0@"'.format(find_program('meson').full_path()),
    '-DWF_BUILD="@0@"'.format(meson.project_build_root()),
    '-DWF_PKGCONFIG="@0@"'.format(get_option('prefix') / pkgconfig_folder),
    '-DWF_SANITIZED=@0@'.format(get_option('b_sanitize') == 'none' ? 0 : 1),
  ]),
  suite: 'plugins', env: test_env, depends: test_depends, timeout: 240)

# The header has no padding either.
cpp_compiler = find_program('c++', required: false)
if cpp_compiler.found()
  test('header_in_cpp', cpp_compiler, suite: 'plugins',
    args: ['-std=c++11', '-pedantic', '-Wall', '-Wextra', '-Wpadded', '-Werror', '-fsyntax-only',
           '-I' + meson.project_source_root() / 'plugins', files('in_cpp.cpp')])
endif
