-- A mixture-density network (Bishop 1994): where one x has several likely y, layers give a mixture
-- its weights, means and scales. Squared error can only find their average.
-- weft run mixture_density.lua [STEPS]
local steps = tonumber(arg[1]) or 3000
local y = dist.uniform(0, 1):over{point = 1500}:sample{seed = 1}
local x = dist.normal(y + 0.3 * (2 * math.pi * y):sin(), 0.04):sample{seed = 2}

local function hidden(inputs)
  local h = nn.dense("first", stack("feature", {4 * inputs - 2}), {to = 32}):tanh()
  return nn.dense("second", h, {to = 32}):tanh()
end

local mixture = nn.model(function(batch)
  local h = hidden(batch.x)
  local function head(name) return nn.dense(name, h, {to = {component = 5}}) end
  local parts = dist.normal(head("mean"), 0.005 + (head("scale") - 2):softplus())
  local given_x = dist.mixture_logit(head("weight"), parts, "component")
  nn.output("y", given_x:sample())
  return -given_x:log_prob(batch.y)
end)

local average = nn.model(function(batch)
  local mean = nn.dense("mean", hidden(batch.x), {to = 1}):sum("mean")
  nn.output("y", mean)
  return nn.squared_error(mean, batch.y)
end)

local function fit(net, name)
  return train(net, {x = x, y = y}, {steps = steps, name = name, learning_rate = 0.01,
    learning_rate_schedule = "linear_decay"})
end
local drawn, averaged = fit(mixture, "mixture"), fit(average, "average")
print(("held-out log density: %.3f"):format(-drawn:metric("eval/loss").last))

local grid = (positions{point = 1500} - 1) / 1499
scatter(stack("source", {x, grid, grid}),
  stack("source", {y, drawn:predict{x = grid}.y, averaged:predict{x = grid}.y})
    :label{source = {"data", "draws of the mixture", "least squares"}},
  {title = "one x, several y", to = "mixture_density.png"})
