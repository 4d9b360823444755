core_sources += files(
  'barrier.c',
  'collectives.c',
  'cost.c',
  'engine.c',
  'evaluate.c',
  'execute.c',
  'memory_plan.c',
  'plan.c',
  'routine.c',
  'scan.c',
  'threads.c',
  'variables.c',
)
