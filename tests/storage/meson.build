test_dependencies += declare_dependency(
  link_with: static_library('store_fixture', 'fixture.c', 'samples.c',
    dependencies: test_dependencies))

unit_tests += ['storage/format', 'storage/processes', 'storage/query', 'storage/records']
# These start the program hundreds of times, and have no thread that the others lack.
if get_option('b_sanitize') != 'thread'
  unit_tests += ['storage/damage', 'storage/mishaps', 'storage/versions']
endif

# It computes runs in its own process, where SQLite's writes can be made to fail.
test('writes',
  executable('storage_writes', 'writes_test.c', 'disk.c', dependencies: [test_dependencies, ui]),
  suite: 'storage', env: test_env, depends: test_depends, timeout: 240)
