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

# Under a sanitizer it takes longer to optimize than all its tests take to run.
ui_options = get_option('b_sanitize') == 'none' ? [] : ['optimization=0']
ui = declare_dependency(
  link_with: static_library('ui', ui_sources, dependencies: ui_dependencies,
    override_options: ui_options),
  dependencies: ui_dependencies)
