-- kfac.lua IMAGES SEED: the time that K-FAC, with its defaults, and Adam, at its best rate, take to
-- bring the deep autoencoder below a loss. Runs that measure the loss find the steps, and the same
-- runs are then timed without it.
local GOAL, MEASURED, KFAC_STEPS, MOST_ADAM_STEPS = 226, 5000, 200, 1800
local all = data.images(arg[1]):tensors("train").image
local first = all:slice{batch = {1, MEASURED}}

local net = nn.model(function(batch)
  local pixels = nn.flatten(batch.image, "pixel") / 255
  local h = pixels
  for i, units in ipairs{256, 128, 64, 16, 64, 128, 256} do
    h = nn.dense("layer" .. i, h, {to = units, init = "glorot"})
    h = units == 16 and h or h:tanh()
  end
  return nn.bernoulli_loss(nn.dense("out", h, {to = {pixel = 784}, init = "glorot"}), pixels)
end)

local function fit(optimizer, rate, steps, every)
  return train(net, {image = all}, {optimizer = optimizer, learning_rate = rate, steps = steps,
    seed = tonumber(arg[2]), batch_size = 512, l2 = 1e-5,
    eval = every and {image = first} or false, eval_every = every,
    eval_examples = every and MEASURED})
end

local function steps_to_goal(run)
  local loss = run:metric("eval/loss")
  for i, value in ipairs(loss.values) do
    if value < GOAL then
      return loss.steps[i]
    end
  end
end

local trial = fit("kfac", nil, KFAC_STEPS, 10)
local kfac_steps = assert(steps_to_goal(trial), "K-FAC does not reach the goal")
local adam_steps, best_rate = MOST_ADAM_STEPS, nil
for _, rate in ipairs{2e-3, 3e-3, 1e-3, 3e-4, 1e-2} do
  local steps = steps_to_goal(fit("adam", rate, adam_steps, 25))
  if steps and (steps < adam_steps or not best_rate) then
    adam_steps, best_rate = steps, rate
  end
end
assert(best_rate, "Adam does not reach the goal")

local kfac, adam = fit("kfac", nil, kfac_steps).seconds, fit("adam", best_rate, adam_steps).seconds
print(("row: %4d %11.1f %9d %7.2f s %9d %7.2f s %7g %7.2f"):format(arg[2],
  trial:metric("eval/loss").last, kfac_steps, kfac, adam_steps, adam, best_rate, kfac / adam))
