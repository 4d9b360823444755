# Each folder adds its programs to `unit_tests` as 'folder/name', for the file
# tests/folder/name_test.c. The folder is the test's suite.
cmocka = dependency('cmocka', include_type: 'system')
test_dependencies = [cmocka, storage]
test_env = environment()
test_env.set('WEFT_COMPANIONS', meson.project_build_root())
test_env.set('LSAN_OPTIONS',
  'print_suppressions=0:suppressions=' + meson.current_source_dir() / 'support/leaks.supp')
test_depends = shipped
unit_tests = []

subdir('support')
foreach folder : [
  'base', 'kernels', 'graph', 'shard', 'engine', 'media', 'data', 'run', 'optim', 'prob', 'nn',
  'decode', 'models', 'plugins', 'storage', 'agents', 'ui', 'e2e',
]
  subdir(folder)
endforeach

# Started first, so that they do not keep one core busy after all the others have ended.
long_tests = ['e2e/shakespeare', 'e2e/scripts', 'e2e/stopping', 'e2e/video']

# They draw long chains or train for long to check a statistic, on paths that shorter tests take
# too. The suite `statistics` is left out under the sanitizers.
statistical_tests = ['agents/world_catch', 'prob/calibration', 'prob/metric']

# A test's own code takes longer to optimize than to run, but for the oracles of kernels.
foreach path : unit_tests
  suites = [path.split('/')[0]] + (path in statistical_tests ? ['statistics'] : [])
  program = executable(path.underscorify(), path + '_test.c', dependencies: test_dependencies,
    override_options: path.startswith('kernels/') ? [] : ['optimization=0'])
  test(path.split('/')[1], program, priority: path in long_tests ? 1 : 0,
    suite: suites, env: test_env, depends: test_depends, timeout: 240)
endforeach

subdir('reference')
subdir('bench')
