# One test for each topic folder, from the file of the same name.
reference_topics = [
  'video',
  'joint',
  'moe',
  'optim',
]

foreach topic : reference_topics
  program = executable('reference_' + topic, topic + '_test.c', dependencies: test_dependencies)
  test(topic, program, suite: 'reference', env: test_env, depends: test_depends, timeout: 240)
endforeach
