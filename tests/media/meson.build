unit_tests += ['media/clip', 'media/files', 'media/summary']
