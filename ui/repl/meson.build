ui_dependencies += dependency('readline', include_type: 'system')
ui_sources += files(
  'choices.c',
  'complete.c',
  'complete_lua.c',
  'decode_loop.c',
  'demo.c',
  'edit.c',
  'editor.c',
  'entry.c',
  'evaluate.c',
  'keys.c',
  'prompt.c',
  'save.c',
  'script.c',
  'signals.c',
  'tour.c',
  'workspace.c',
)
