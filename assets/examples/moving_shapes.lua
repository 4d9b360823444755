-- A convolutional network watches shapes move, and learns to draw the frames that come next.
local cfg = config("next_frame_tiny")
cfg.train_steps = tonumber(arg[1]) or 800
local run = train(cfg, "moving_shapes", {name = "shapes"})
run:export("weft-demo.mp4")
