unit_tests += ['models/layouts', 'models/next_frame', 'models/train']
