# A library of its own, since the viewer's process draws with it too.
plot_dependencies = [
  core,
  dependency('cairo', include_type: 'system'),
  dependency('libutf8proc', include_type: 'system'),
]
plot_sources = files(
  'canvas.c',
  'captions.c',
  'chart.c',
  'chart_text.c',
  'elements.c',
  'exhibit.c',
  'exhibit_panel.c',
  'figure.c',
  'film.c',
  'film_layout.c',
  'film_packing.c',
  'layers.c',
  'layout.c',
  'marks.c',
  'overlap.c',
  'picture_panels.c',
  'plot.c',
  'posterior_chains.c',
  'posterior_checks.c',
  'posterior_forest.c',
  'print.c',
  'readout.c',
  'reel.c',
  'ruler.c',
  'scoreboard.c',
  'screen.c',
  'sheet.c',
  'stage.c',
  'statistics.c',
  'svg.c',
  'terminal.c',
  'text_panels.c',
  'tile.c',
  'tinted_text.c',
  'token_maps.c',
  'view.c',
)

plot = declare_dependency(
  link_with: static_library('plot', plot_sources, dependencies: plot_dependencies),
  dependencies: plot_dependencies)
ui_dependencies += plot
