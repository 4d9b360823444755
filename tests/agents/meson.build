unit_tests += ['agents/planner', 'agents/play']
