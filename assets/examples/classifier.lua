-- A small convolutional classifier.
-- weft run classifier.lua [IMAGES [STEPS]]. IMAGES is a labelled set, such as
-- /usr/share/datasets/fashion-mnist; without it, or with "", the images are made up.
local steps = tonumber(arg[2]) or 600

-- Rings, crosses, discs and squares, anywhere in the picture and under noise.
local function shapes(count)
  local seed = 0
  local function draw(d)
    seed = seed + 1
    return d:sample{seed = seed}
  end
  local function uniform(low, high) return draw(dist.uniform(low, high):over{batch = count}) end
  local label, radius = uniform(0, 4):floor(), uniform(3.5, 6)
  local y = (uniform(7, 14) - positions{height = 20}):abs()
  local x = (uniform(7, 14) - positions{width = 20}):abs()
  local round, boxy = (y * y + x * x):sqrt(), where(y:gt(x), y, x)
  local ink = stack("shape", {
    (round - radius):abs():lt(1),
    boxy:lt(radius) * (y + x - boxy):lt(1),
    round:lt(radius),
    (boxy - radius):abs():lt(1),
  }):at{shape = label + 1}
  local noise = draw(dist.normal(0, 30):over{batch = count, height = 20, width = 20})
  return {
    image = (40 + 170 * ink + noise):clamp(0, 255),
    label = label:categorical("class"),
  }
end

local net = nn.model(function(batch)
  local h = nn.conv("edges", batch.image / 255, {to = 16, window = 5, init = "he"})
  h = nn.max_pool(nn.batch_norm("norm", h):relu())
  h = nn.max_pool(nn.conv("parts", h, {to = 32, init = "he"}):relu())
  h = nn.dense("hidden", nn.dropout(nn.flatten(h), 0.2), {to = 64}):relu()
  local logits = nn.dense("out", h, {to = batch.label})
  nn.log("accuracy", nn.accuracy(logits, batch.label))
  return nn.cross_entropy(logits, batch.label)
end)

local images = arg[1] and arg[1] ~= "" and data.images(arg[1]) or shapes(math.min(8 * steps, 4000))
local run = train(net, images, {steps = steps, name = "classifier"})
print(net)
print(("held-out accuracy: %.3f"):format(run:metric("eval/accuracy").last))
plot(run, {"loss", "eval/loss", "accuracy", "eval/accuracy"}, {smooth = 0.9, to = "classifier.png"})
