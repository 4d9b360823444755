# One test for each topic folder, from the file of the same name.
reference_topics = [
  'agents',
  'decode',
  'encoders',
  'video',
  'joint',
  'kfac',
  'latent',
  'moe',
  'optim',
]

# A topic's further sources.
reference_parts = {
  'agents': files(
    'agents_advantages.c',
    'agents_planner.c',
    'agents_tictactoe.c',
    'agents_videos.c',
  ),
  'encoders': files(
    'encoders_answers.c',
    'encoders_effects.c',
    'encoders_models.c',
    'encoders_optimizer.c',
    'encoders_tokens.c',
    'encoders_xlnet.c',
    'graph_cases.c',
  ),
  'joint': files('joint_diagnostics.c', 'joint_distributions.c', 'joint_sharded.c'),
  'kfac': files('kfac_blocks.c', 'kfac_optimizer.c'),
  'latent': files('graph_cases.c', 'latent_codes.c', 'latent_flows.c'),
  'moe': files('graph_cases.c', 'moe_dispatchers.c', 'moe_routers.c'),
}

foreach topic : reference_topics
  program = executable('reference_' + topic, topic + '_test.c', reference_parts.get(topic, []),
                       dependencies: test_dependencies)
  test(topic, program, suite: 'reference', env: test_env, depends: test_depends, timeout: 240)
endforeach
