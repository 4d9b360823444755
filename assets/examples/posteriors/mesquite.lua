-- Regression on logs: the weight of a mesquite bush's leaves (Gelman and Hill, 2006).
-- The model is posteriordb's logmesquite.
local path = arg[1] or error("usage: weft run mesquite.lua DATA.json\n" ..
  "The data has weight, diam1, diam2, canopy_height, total_height, density and group,\n" ..
  "as posteriordb's mesquite.json does.", 0)
local d = data.table(path)

local X = stack("k", {
  1, d.diam1:log(), d.diam2:log(), d.canopy_height:log(), d.total_height:log(), d.density:log(),
  d.group,
})

local model = joint.coroutine(function()
  local beta = sample("beta", dist.flat():over{k = X:size("k")})
  local sigma = sample("sigma", dist.half_flat())
  sample("log_weight", dist.normal(dot(X, beta, "k"), sigma))
end)

print(infer(model:given{log_weight = d.weight:log()}):summary())
