-- An image transformer learns to draw each class of Fashion-MNIST, and to finish pictures.
-- weft run fashion.lua [IMAGES [STEPS [SETTINGS]]]; 2000 steps take two minutes or so.
local cfg = config("image_transformer_fashion", arg[3])
cfg.train_steps = tonumber(arg[2]) or 2000
cfg.warmup_steps = cfg.train_steps // 20
local run = train(cfg, arg[1] or "/usr/share/datasets/fashion-mnist", {name = "fashion"})

run:decode{outputs = 12, to = "samples.png"}
run:predict{given = 0.5, to = "completions.png"}
