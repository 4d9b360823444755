test_dependencies += declare_dependency(
  link_with: static_library('joint_models', 'models.c', dependencies: test_dependencies))

unit_tests += [
  'prob/examples', 'prob/families', 'prob/infer', 'prob/joint', 'prob/summary', 'prob/transform',
]
