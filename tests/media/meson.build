unit_tests += ['media/clip', 'media/files', 'media/reading', 'media/samples', 'media/summary']
unit_tests += ['media/grid']
