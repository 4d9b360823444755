test_dependencies += declare_dependency(
  link_with: static_library('small_runs', 'small_runs.c', dependencies: test_dependencies))

unit_tests += [
  'e2e/kinds', 'e2e/prompt', 'e2e/scripts', 'e2e/training', 'e2e/usage', 'e2e/video',
]
unit_tests += ['e2e/corpora', 'e2e/organizing', 'e2e/presenting', 'e2e/replay', 'e2e/sharing']
if get_option('b_sanitize') == 'none' # It would take minutes, and adds no path to the others.
  unit_tests += ['e2e/shakespeare']
endif

# A suite of its own, since it also runs under ThreadSanitizer.
test('steering',
  executable('steering_test', 'steering_test.c', dependencies: [lua_support, test_dependencies]),
  suite: 'steering', env: test_env, depends: test_depends, timeout: 240)

unit_tests += ['e2e/frames', 'e2e/rerun', 'e2e/stopping', 'e2e/tuning']
test('killed',
  executable('killed_test', 'killed_test.c', dependencies: [lua_support, test_dependencies]),
  suite: 'e2e', env: test_env, depends: test_depends, timeout: 240)
unit_tests += ['e2e/decoding', 'e2e/docs']
unit_tests += ['e2e/network_examples']
unit_tests += ['e2e/classify']
unit_tests += ['e2e/flows']
unit_tests += ['e2e/modes']
unit_tests += ['e2e/evaluate']
unit_tests += ['e2e/images']
unit_tests += ['e2e/own_networks']
unit_tests += ['e2e/picture_data']
unit_tests += ['e2e/fallback']
unit_tests += ['e2e/ranks']
if get_option('b_sanitize') == 'none' # mpirun gives a job one second to stop; run/crew has the paths.
  unit_tests += ['e2e/endings']
endif
unit_tests += ['e2e/machine']
unit_tests += ['e2e/strategies']
unit_tests += ['e2e/agent_runs']
