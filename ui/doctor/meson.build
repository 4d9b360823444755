foreach name : ['fontconfig', 'libpng', 'libxxhash', 'zlib']
  ui_dependencies += dependency(name, include_type: 'system')
endforeach
ui_sources += files(
  'arithmetic.c',
  'doctor.c',
  'pictures.c',
  'ranks.c',
  'versions.c',
)
