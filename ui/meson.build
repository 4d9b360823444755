# Each folder adds to these.
ui_sources = built_in_assets
ui_dependencies = [storage]

subdir('plot')
subdir('dashboard')
subdir('viewer')
subdir('commands')
subdir('lua')
subdir('repl')
subdir('doctor')

ui = declare_dependency(
  link_with: static_library('ui', ui_sources, dependencies: ui_dependencies),
  dependencies: ui_dependencies)
