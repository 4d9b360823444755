# A library of its own, since the viewer's process follows runs with it too.
dashboard = declare_dependency(
  link_with: static_library('dashboard', 'dashboard.c', 'panels.c', 'records.c', 'replay.c',
    dependencies: [plot, storage]),
  dependencies: [plot, storage])
ui_dependencies += dashboard
