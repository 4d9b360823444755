unit_tests += ['run/config']
