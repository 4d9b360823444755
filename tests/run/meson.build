unit_tests += ['run/config', 'run/crew']
