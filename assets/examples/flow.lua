-- Fits a masked autoregressive flow to two moons, and draws the data, the learned density and
-- samples from it. weft run flow.lua [STEPS [OPTIMIZER]]
local steps, optimizer = tonumber(arg[1]) or 3000, arg[2] or "adam"
local POINTS, CELLS, REACH = 20000, 100, 2

local function draws(d, seed)
  return d:over{example = POINTS}:sample{seed = seed}
end

local angle = draws(dist.uniform(0, math.pi), 1)
local side = 2 * draws(dist.bernoulli(0.5), 2) - 1
local moons = stack("xy", {side * (angle:cos() - 0.5), side * (angle:sin() - 0.25)})
local points = draws(dist.normal(moons, 0.08), 3)

local noise = dist.normal(0, 1):over{xy = 2}
local flow = nn.flow("flow", {layers = 5, hidden = {32, 32}})
local net = nn.model(function(batch)
  return -flow(noise):log_prob(batch.x)
end)
local run = train(net, {x = points}, {
  examples = "example", steps = steps, batch_size = 256, optimizer = optimizer, name = "flow",
  learning_rate = 0.01, learning_rate_schedule = "linear_decay", decay_steps = steps // 2,
})

-- With its weights, the flow makes a distribution like any other.
local learned = flow:with(run)(noise)
local cell = 2 * REACH / CELLS
local across = (positions{width = CELLS} - 0.5) * cell - REACH
local down = REACH - (positions{height = CELLS} - 0.5) * cell
local density = learned:log_prob(stack("xy", {across, down})):exp()
print(("%.3f nats an example; the picture holds %.3f of the mass"):format(
  run:metric("eval/loss").last, density:sum():item() * cell ^ 2))

local function histogram_of(x, dim)
  local column = (x:at{xy = 1} - across):abs():le(cell / 2)
  local row = (x:at{xy = 2} - down):abs():le(cell / 2)
  return dot(row, column, dim) / (POINTS * cell ^ 2)
end

local samples = learned:sample{draws = POINTS}
gallery(stack("panel", {histogram_of(points, "example"), density, histogram_of(samples, "draw")}),
  {title = "data, learned density, samples", range = {0, 1}, to = "flow.png"})
