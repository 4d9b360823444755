-- A transformer with a mixture of experts learns to tell tales, a byte at a time.
local cfg = config("moe_tiny")
cfg.train_steps = tonumber(arg[1]) or 500
local tales = data.string(require "weft.tales", {name = "tales"})
local run = train(cfg, tales, {name = "tales"})
print(run:decode("One morning", {length = 320, temperature = 0.6}))
