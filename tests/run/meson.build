unit_tests += ['run/arrangement', 'run/config', 'run/crew']
