test_dependencies += declare_dependency(
  link_with: static_library('joint_models', 'fitting.c', 'models.c',
    dependencies: test_dependencies))

unit_tests += [
  'prob/approximation', 'prob/calibration', 'prob/metric', 'prob/metric_learner',
  'prob/estimators',
  'prob/families', 'prob/infer', 'prob/joint', 'prob/ranks', 'prob/summary', 'prob/transform',
]

examples_test = executable('examples_test', 'examples_test.c', dependencies: test_dependencies)
test('examples', examples_test, suite: ['prob', 'statistics'],
  env: test_env, depends: test_depends, timeout: 240)
# Full runs on public data, which `./dev test` leaves out under the sanitizers.
test('posteriors', examples_test, args: 'public',
  suite: 'posteriors', env: test_env, depends: test_depends, timeout: 600)
