test_dependencies += declare_dependency(
  link_with: static_library('kernel_arrays', 'arrays.c', dependencies: test_dependencies))

unit_tests += ['kernels/gemm', 'kernels/maps', 'kernels/rows', 'kernels/sets']
unit_tests += ['kernels/bfloat16']
