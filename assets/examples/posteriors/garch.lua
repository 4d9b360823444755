-- GARCH(1, 1): a series whose variance follows its last shock and its last variance.
-- The model is posteriordb's garch11.
local path = arg[1] or error("usage: weft run garch.lua DATA.json\n" ..
  "The data has a series y and its first scale sigma1, as posteriordb's garch.json does.", 0)
local d = data.table(path, {rows = "t"})

local model = joint.coroutine(function()
  -- Bounds do not renormalise, so the prior is flat over the triangle alpha1 + beta1 < 1.
  local mu = sample("mu", dist.flat())
  local alpha0 = sample("alpha0", dist.half_flat())
  local alpha1 = sample("alpha1", dist.flat():bounded(0, 1))
  local beta1 = sample("beta1", dist.flat():bounded(0, 1 - alpha1))
  -- Each turn passes on the next variance, and emits its own.
  local variance = scan("t", d.sigma1 ^ 2, d.y, function(v, y)
    return alpha0 + alpha1 * (y - mu) ^ 2 + beta1 * v, v
  end)
  sample("y", dist.normal(mu, variance:sqrt()))
end)

print(infer(model:given{y = d.y}):summary())
