std = "lua54"
max_line_length = 100

-- What weft adds; help() lists it.
read_globals = {
  "bars", "gallery", "heatmap", "histogram", "plot", "scatter",
  "config", "data", "derived", "dist", "dot", "factor", "help", "infer", "joint", "json", "plan",
  "runs", "sample", "scan", "show", "tensor", "train", "video", "watch", "where",
  "compare", "delete_runs", "gc", "new_run", "sweep",
  "concat", "eye", "fill", "positions", "stack",
  "expand_by_device", "mesh", "reduce_by_device",
  "effects", "pretrained", "squad",
  "collect", "environment", "environments", "evaluate", "player",
  "nn", "weft",
}
