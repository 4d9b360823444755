-- Learns a secret shuffle from noisy pairs of vectors, with Gumbel-Sinkhorn (Mena et al. 2018),
-- and then undoes it on a picture. weft run permutation.lua [STEPS]
local N, EXAMPLES = 24, 2000
local steps = tonumber(arg[1]) or 300

local function noise(seed, sizes)
  return dist.normal(fill(0, sizes), 1):sample{seed = seed}
end

-- The ranks of random numbers are a random order: position `from` holds what was at secret[from].
local keys = noise(1, {from = N})
local secret = keys:ge(keys:rename{from = "other"}):sum("other")
local plain = noise(2, {example = EXAMPLES, to = N})
local shuffled = plain:at{to = secret} + noise(3, {example = EXAMPLES, from = N})

local net = nn.model(function(batch)
  local logits = nn.parameter("logits", {from = N, to = N})
  if nn.training() then
    logits = logits + 0.3 * nn.gumbel(logits)
  end
  local temperature = 1 - 0.8 * (nn.step() / steps):minimum(1)
  local soft = (logits / temperature):sinkhorn("from", "to")
  nn.log("sharpness", soft:max("from"))
  nn.output("permutation", soft)
  -- The squared error that a permutation drawn from `soft` would have, on average.
  return (soft * (batch.shuffled - batch.plain):square()):sum("from"):mean("to")
end)
local run = train(net, {shuffled = shuffled, plain = plain},
  {steps = steps, learning_rate = 0.02, name = "permutation"})

local soft = (run:weights().logits / 0.2):sinkhorn("from", "to")
print(("%d of %d positions are right"):format(soft:argmax("to"):eq(secret):sum():item(), N))
heatmap(soft, {title = "the learned permutation", to = "permutation.png"})

-- Rings, cut into N strips of 4 pixels: as they were, shuffled, and put back.
local x, y = positions{width = 4 * N} / (4 * N), positions{height = 4 * N} / (4 * N)
local radius = ((x - 0.35):square() + (y - 0.45):square()):sqrt()
local rings = nn.unflatten((30 * radius):cos() * (1 - radius), "width", {{to = N}, {pixel = 4}})
local cut = rings:at{to = secret}
local strips = stack("stage", {rings, cut:rename{from = "to"}, dot(cut, soft, "from")})
gallery(nn.flatten(strips, "width", "to", "pixel"),
  {title = "original, shuffled, restored", to = "unshuffled.png"})
