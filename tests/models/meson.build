unit_tests += ['models/accumulation', 'models/footprint']
unit_tests += ['models/layouts', 'models/next_frame', 'models/train']
unit_tests += ['models/transformer', 'models/variants']
unit_tests += ['models/expert_layers', 'models/routers']
