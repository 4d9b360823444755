unit_tests += ['agents/planner', 'agents/play']
unit_tests += ['agents/env', 'agents/games', 'agents/rollouts']
unit_tests += ['agents/ppo']
unit_tests += ['agents/agent']
