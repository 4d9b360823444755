-- An autoencoder squeezes each picture into 20 bits, and draws it again from those alone.
-- weft run vq_autoencoder.lua [IMAGES [STEPS]]. IMAGES is a set such as
-- /usr/share/datasets/fashion-mnist; without it, or with "", the images are made up.
local steps = tonumber(arg[2]) or 1500
local BLOCKS, BITS = 4, 5

-- Ellipses of any place, proportion and brightness.
local function made_up(count)
  local function draw(seed, low, high)
    return dist.uniform(fill(low, {image = count}), high):sample{seed = seed}
  end
  local x = (draw(1, 9, 20) - positions{width = 28}) / draw(2, 3, 9)
  local y = (draw(3, 9, 20) - positions{height = 28}) / draw(4, 3, 9)
  return ((8 * (1 - x:square() - y:square())):sigmoid() * draw(5, 160, 255)):uint8()
end
local images = data.images(arg[1] ~= "" and arg[1] or made_up(math.min(20 * steps, 4000)))
local held_out = images:tensors("val", {limit = 400})

local function decode(q)
  local sides = {}
  for i, name in ipairs{"height", "width", "channel"} do
    sides[i] = {[name] = held_out.image:size(name)}
  end
  return nn.dense("pixels", nn.dense("decoder", q, {to = {units = 128}}):relu(), {to = sides})
end

local net = nn.model(function(batch)
  local image = batch.image / 255
  local h = nn.dense("encoder", nn.flatten(image), {to = {units = 128}}):relu()
  local z = nn.batch_norm("norm", nn.dense("latent", h, {to = {latent = 2 * BLOCKS}}))
  local q, vq = nn.vq("vq", z, {bits = BITS * BLOCKS, blocks = BLOCKS, ema = true, decay = 0.95})
  nn.output("indices", vq.indices)
  nn.output("drawn", 255 * decode(vq.embed(vq.code)):sigmoid())
  return nn.bernoulli_loss(decode(q), image)
end)
local run = train(net, images, {steps = steps, batch_size = 64, learning_rate = 0.003, name = "vq"})

local out = run:predict(held_out)
local uses = nn.one_hot(out.indices, {entry = 1 << BITS}):sum("batch")
print(("%d of the %d entries are in use"):format(uses:gt(0):sum():item(), BLOCKS << BITS))
heatmap(uses, {title = "held-out pictures that took each entry", to = "code_usage.png"})

-- Held-out pictures in blue borders, above what their codes draw, in red.
local function row(pixels, colour)
  local clip = video.clip(pixels:rename{batch = "time"})
  clip = video.border(video.resize(clip, {width = 112, method = "nearest"}), colour)
  local frames = {}
  for i = 1, math.min(10, clip:size("time")) do
    frames[i] = clip:slice{time = {i, i}}
  end
  return video.join(frames, "width")
end
local rows = {row(held_out.image, "blue"), row(out.drawn, "red")}
video.write(video.join(rows, "height"), "reconstructions.png")
