-- y = relu(x W1) W2 over four devices, by hand: what a layout does for you in a run.
local function waves(sizes, a, b)
  return (positions{[a] = sizes[a]} * 1.3 + positions{[b] = sizes[b]} ^ 2):sin()
end
local sizes = {batch = 6, d_model = 3, d_ff = 8}
local x = waves(sizes, "batch", "d_model")
local w1 = waves(sizes, "d_model", "d_ff")
local w2 = waves(sizes, "d_ff", "d_model")

-- The result, and the gradient of sum(y^2) for W2. Each device runs just this, on its slices.
local function forward(input, first, second)
  local hidden = dot(input, first, "d_model"):relu()
  return dot(hidden, second, "d_ff"), hidden
end
local function backward(hidden, y)
  return dot(hidden, 2 * y, "batch")
end

local y, hidden = forward(x, w1, w2)
local gradient = backward(hidden, y)

local function check(title, shards, expected)
  local difference = (shards:join() - expected):abs():max():item()
  assert(difference < 1e-12, title .. " differs from one device's by " .. difference)
  print(title .. " matches one device:")
  print(shards)
  print()
end

-- Data-parallel: each device has some examples, and all the weights. The gradient sums over the
-- batch, so each has only a term of it.
local m = mesh("all:4", "batch:all")
local ys, hiddens = m:map(forward, m:split(x), w1, w2)
check("data-parallel y", ys, y)
check("its gradient", m:map(backward, hiddens, ys):all_reduce("all"), gradient)

-- Model-parallel: each has all the examples, and some hidden units. Now y is the sum, and the
-- gradient needs no collective.
m = mesh("all:4", "d_ff:all")
ys, hiddens = m:map(forward, x, m:split(w1), m:split(w2))
ys = ys:all_reduce("all")
check("model-parallel y", ys, y)
check("its gradient", m:map(backward, hiddens, ys), gradient)

-- Both at once, each on an axis of its own.
m = mesh("data:2;model:2", "batch:data;d_ff:model")
ys, hiddens = m:map(forward, m:split(x), m:split(w1), m:split(w2))
ys = ys:all_reduce("model")
check("y on two axes", ys, y)
check("its gradient", m:map(backward, hiddens, ys):all_reduce("data"), gradient)
