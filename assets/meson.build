# Each file becomes NAME.inc, a list of its bytes, so that the program needs no files of its own.
built_in_assets = []
foreach path : [
  'examples/eight_schools.lua',
  'examples/experts.lua',
  'examples/moving_shapes.lua',
  'help/keys.txt',
  'help/prompt.txt',
  'help/sharding.txt',
  'help/strategies.txt',
  'skeleton/build.meson.in',
  'skeleton/known.lua.in',
  'skeleton/plugin.c.in',
  'tales.lua',
  'tour.txt',
]
  built_in_assets += custom_target(input: path, output: '@BASENAME@.inc', capture: true,
    command: ['sh', '-c', 'od -An -v -tu1 "$0" | sed "s/[0-9][0-9]*/&,/g"', '@INPUT@'])
endforeach

install_subdir('examples', install_dir: get_option('datadir') / 'weft')

foreach script, path : {
  'weft.bash': 'bash-completion/completions/weft',
  'weft.fish': 'fish/vendor_completions.d/weft.fish',
  'weft.zsh': 'zsh/site-functions/_weft',
}
  install_data('system' / script, rename: path, install_dir: get_option('datadir'))
endforeach
