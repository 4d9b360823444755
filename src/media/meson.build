core_sources += files(
  'border.c',
  'clip.c',
  'codec.c',
  'curves.c',
  'fitting.c',
  'folder.c',
  'footage.c',
  'color.c',
  'frames.c',
  'grid.c',
  'quality.c',
  'reader.c',
  'resize.c',
  'review.c',
  'summary.c',
  'writer.c',
)

# The module that is loaded on first use (codec.h). It takes nothing from the program.
ffmpeg_sources = files(
  '../base/error.c',
  'ffmpeg/decoder.c',
  'ffmpeg/encoder.c',
  'ffmpeg/input.c',
  'ffmpeg/module.c',
  'ffmpeg/scaler.c',
)
ffmpeg_dependencies = []
foreach name : ['libavformat', 'libavcodec', 'libavfilter', 'libavutil', 'libswscale']
  ffmpeg_dependencies += dependency(name, include_type: 'system')
endforeach
