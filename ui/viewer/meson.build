viewer = declare_dependency(
  link_with: static_library('viewer', 'playhead.c', 'viewer.c', 'wire.c', dependencies: plot),
  dependencies: plot)
ui_dependencies += viewer

# Only the viewer's own process links SDL.
viewer_window = declare_dependency(
  sources: files('controls.c', 'game_window.c', 'input.c', 'save.c', 'window.c'),
  dependencies: [viewer, dashboard, dependency('sdl2', include_type: 'system')])
