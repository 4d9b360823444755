-- A small network learns how things move in a video of yours, and then continues it.
local path = arg[1] or error("usage: weft run your_clip.lua VIDEO [STEPS [OUTPUT]]", 0)
local cfg = config("next_frame_tiny")
cfg:set("train_steps=" .. (arg[2] or cfg.train_steps))
local run = train(cfg, path, {name = "clip"})

-- Training never saw the last tenth of the clip, so that is where to try the model.
local clip = video.read(path)
local frames = clip:size("time")
local start = frames - math.max(frames // 10, cfg.input_frames + cfg.predicted_frames) + 1
local to = arg[3] or "continued.mp4"
local _, scores = run:predict(clip, {start = start, frames = 12, to = to})
print(scores)
print("To watch it learn: weft replay clip")
