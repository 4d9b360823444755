unit_tests += ['media/clip', 'media/files', 'media/summary']
unit_tests += ['media/grid']
