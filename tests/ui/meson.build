# These know the viewer's window, so they alone link SDL.
test('picture',
  executable('picture_test', 'picture_test.c', dependencies: [test_dependencies, viewer_window]),
  suite: 'ui', env: test_env, depends: test_depends, timeout: 240)
foreach name : ['dashboard', 'window']
  test(name,
    executable(name + '_test', name + '_test.c',
      dependencies: [test_dependencies, viewer_window]),
    suite: 'ui', env: test_env, depends: test_depends, timeout: 240)
endforeach

# These run Lua in their own process.
lua_support = declare_dependency(dependencies: ui,
  link_with: static_library('lua_support', '../support/lua.c', dependencies: [cmocka, ui]))
foreach name : ['answering', 'bottlenecks', 'causal', 'checking', 'completion', 'corpus', 'devices', 'distributions', 'environments', 'exhibit', 'flows', 'game_videos', 'joints', 'kfac_blocks', 'kfac_steps', 'lua', 'mixing', 'modelling', 'moe', 'network_data', 'network_layers', 'networks', 'playing', 'plot', 'pretrained', 'profile', 'saved_files', 'saving', 'sights', 'studies', 'tables', 'tasks', 'tracing', 'tensors', 'terminal', 'token_panels', 'tokenizer', 'tuning', 'upcycling', 'xlnet']
  test(name,
    executable(name + '_test', name + '_test.c', dependencies: [lua_support, test_dependencies]),
    suite: 'ui', env: test_env, depends: test_depends, timeout: 240)
endforeach
