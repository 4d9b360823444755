-- The deep autoencoder, which first-order methods find hard: K-FAC against Adam, step for step.
-- weft run autoencoder.lua [IMAGES [STEPS]]. Without Fashion-MNIST it draws rings and bars.
local FASHION = "/usr/share/datasets/fashion-mnist"
local steps = tonumber(arg[2]) or 200

local function made_up(count)
  local function uniform(seed, from, to)
    return dist.uniform(fill(from, {time = count}), to):sample{seed = seed}
  end
  local x, y = positions{width = 28}, positions{height = 28}
  local radius = ((y - uniform(1, 10, 18)):square() + (x - uniform(2, 10, 18)):square()):sqrt()
  local ring = (2 - (radius - uniform(3, 3, 9)):abs()):maximum(0):minimum(1)
  local bar = (2 - (y - uniform(4, 3, 25)):abs()):maximum(0):minimum(1)
  return data.images(255 * ring:maximum(bar), {name = "rings and bars"})
end

local source = arg[1] or io.open(FASHION) and FASHION or "rings"
local images = source == "rings" and made_up(3000) or data.images(source)

local net = nn.model(function(batch)
  local pixels = batch.image / 255
  local h = nn.flatten(pixels, "pixel")
  for i, units in ipairs{256, 128, 64, 16, 64, 128, 256} do
    h = nn.dense("layer" .. i, h, {to = units, init = "glorot"})
    h = units == 16 and h or h:tanh()
  end
  local sides = {}
  for i, side in ipairs{"height", "width", "channel"} do
    sides[i] = {[side] = pixels:size(side)}
  end
  local logits = nn.dense("out", h, {to = sides, init = "glorot"})
  nn.output("picture", logits:sigmoid())
  return nn.bernoulli_loss(logits, pixels)
end)

local function fit(options)
  options.name, options.steps, options.eval_every = options.optimizer, steps, 0
  options.batch_size, options.l2 = 512, 1e-5
  return train(net, images, options)
end
local runs = {fit{optimizer = "kfac"}, fit{optimizer = "adam", learning_rate = 0.002}}
for _, run in ipairs(runs) do
  print(("%s: held-out loss %.1f"):format(run.name, run:metric("eval/loss").last))
end
plot(runs, "loss", {title = "The deep autoencoder", y_label = "nats an image", log_y = true,
  to = "autoencoder.png"})

local held_out = images:tensors("val", {limit = 8}).image
local function bordered(pixels, colour)
  return video.border(video.clip(pixels:rename{batch = "time"}), colour, {percent = 4})
end
local rows = {bordered(held_out, "blue")}
for i, colour in ipairs{"green", "red"} do
  rows[i + 1] = bordered(255 * runs[i]:predict{image = held_out}.picture, colour)
end
gallery(video.join(rows, "height"):tensor(),
  {title = "original (blue), K-FAC (green), Adam (red)", to = "reconstructions.png"})
