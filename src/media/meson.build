core_sources += files(
  'border.c',
  'clip.c',
  'clip_edit.c',
  'clip_file.c',
  'codec.c',
  'color.c',
  'curves.c',
  'fitting.c',
  'folder.c',
  'footage.c',
  'formats.c',
  'frames.c',
  'grid.c',
  'indexer.c',
  'palette.c',
  'png.c',
  'quality.c',
  'reader.c',
  'resize.c',
  'review.c',
  'series.c',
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
  'ffmpeg/yuv.c',
)
ffmpeg_dependencies = []
foreach name : ['libavformat', 'libavcodec', 'libavutil', 'libswscale']
  ffmpeg_dependencies += dependency(name, include_type: 'system')
endforeach
