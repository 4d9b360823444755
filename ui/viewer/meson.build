viewer = declare_dependency(
  link_with: static_library('viewer', 'playhead.c', 'viewer.c', 'wire.c', dependencies: plot),
  dependencies: plot)
ui_dependencies += viewer

# Only the viewer's own process links SDL.
sdl = dependency('sdl2', include_type: 'system')
configure_file(output: 'built.h', configuration: {'WF_SDL_VERSION': '"@0@"'.format(sdl.version())})
viewer_window = declare_dependency(
  sources: files('controls.c', 'game_window.c', 'input.c', 'save.c', 'window.c'),
  dependencies: [viewer, dashboard, sdl])
