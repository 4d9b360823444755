-- A mixture of two normals, with each point's component summed out.
-- The model is posteriordb's low_dim_gauss_mix.
local path = arg[1] or error("usage: weft run gauss_mix.lua DATA.json\n" ..
  "The data has the points y, as posteriordb's low_dim_gauss_mix.json does.", 0)
local d = data.table(path)

local model = joint.coroutine(function()
  -- Ordering the means keeps the components from trading places.
  local mu = sample("mu", dist.normal(0, 2):over{k = 2}:ordered("k"))
  local sigma = sample("sigma", dist.half_normal(2):over{k = 2})
  local theta = sample("theta", dist.beta(5, 5))
  local weight = stack("k", {theta, 1 - theta})
  factor("y", (weight:log() + dist.normal(mu, sigma):log_prob(d.y)):logsumexp("k"))
end)

print(infer(model):summary())
