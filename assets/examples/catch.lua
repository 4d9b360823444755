-- An agent learns Catch three ways: by playing it, by playing only in a video model of it, and by
-- planning in that model. Every score is from the real game, where the best is 8.
--
--     weft run catch.lua [SEED]
local seed = math.tointeger(tonumber(arg[1] or "0"))
assert(seed and seed >= 0, "the seed must be a whole number from 0")

local results = {}
local function report(what, value)
  results[#results + 1] = string.format("%-48s %5.2f", what, value)
end

local function score(who, games)
  local options = {games = games, max_noops = 0, seed = seed, videos = 0, quiet = true}
  return evaluate(who, "catch", options).mean_reward
end

local function greedy(run)
  return player(run, {temperature = 0})
end

report("random play", score(player("random"), 256))

local real = train("ppo_tiny", "catch", {seed = seed, eval_every = 0})
report("PPO in the real game", score(greedy(real), 64))

-- The loop records 64 episodes of aimless play, learns a model of them, and trains a policy in it.
local loop = train("simple_tiny", "catch", {seed = seed})
report("the model's reward accuracy at 32 steps", loop:metric("reward_accuracy/at_32").last)
report("PPO only inside the model", score(greedy(loop), 64))

-- At each step the planner imagines 192 runs of random moves, and plays the best first move.
local planner = player("planner", {model = loop, num_rollouts = 192, planning_horizon = 7,
                                   discount = 0.9})
report("the planner inside the model", score(planner, 8))

print(table.concat(results, "\n"))
loop:export("catch.mp4")
print("catch.mp4 shows the policy at play, and the model's frames beside the real ones")
