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

if arg[1] == "samples" then return end -- The tests that spoil stores need only those.

local loop = config("simple_tiny")
loop:set("games=2,rollout_steps=4,batch_size=4,passes=1,policy_channels=[2],policy_layers=[],"
  .. "epochs=1,real_steps=100,world_updates=2,policy_iterations=1,eval_games=1,debug_videos=0,"
  .. "eval_temperatures=[0],eval_step_limit=8,eval_model_steps=2,eval_model_ratios=[1],"
  .. "eval_model_batch_size=1,eval_model_batches=1,world_hparams=hidden_size=8 batch_size=2 "
  .. "eval_examples=2 num_compress_steps=1 filter_double_steps=0 num_hidden_layers=0 "
  .. "predicted_frames=1 warmup_steps=1")
local agent = train(loop, "catch", {steps = 4, mesh = "data:1", name = "agent"})
evaluate(agent, {player = "planner", num_rollouts = 3, planning_horizon = 1, games = 2,
  step_limit = 16, temperatures = {0}, videos = 0, name = "trial"})

local reviews = data.labelled({{"fine", "good"}, {"dull", "bad"}, {"so fine", "good"},
  {"so dull", "bad"}}, {eval = {{"fine", "good"}, {"dull", "bad"}}})
local reader = config("classify")
reader:set("num_hidden_layers=1,hidden_size=4,num_heads=1,d_ff=4,length=8,batch_size=2")
train(reader, reviews, {steps = 4, mesh = "data:1", name = "tuned"})
