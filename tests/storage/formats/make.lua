-- Fills a store with a small run of each kind. docs/store.md says when and how to keep one.
local words = config("moe_tiny")
words:set("num_hidden_layers=1,hidden_size=4,num_heads=1,d_ff=4,num_experts=2,length=4,"
  .. "batch_size=2,eval_examples=2,dropout=0.1,checkpoint_every=2")
local text = data.string(("the quick brown fox jumps over the lazy dog\n"):rep(8))
train(words, text, {steps = 4, mesh = "data:1", name = "words"}):log("score", 0 / 0)

local model = joint.named{mu = dist.normal(tensor({1, 2}, "i"), 1)}
infer(model, {chains = 2, warmup = 2, draws = 2, seed = 1, mesh = "data:1", name = "draws"})

local frames = config("next_frame_tiny")
frames:set("frame_height=8,frame_width=8,batch_size=1,eval_examples=1,max_display_outputs=1,"
  .. "num_hidden_layers=1,hidden_size=8,num_compress_steps=1")
train(frames, "moving_shapes", {steps = 4, mesh = "data:1", name = "frames"})
