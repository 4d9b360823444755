-- Linear regression on a matrix of predictors, with no intercept.
-- The model is posteriordb's blr.
local path = arg[1] or error("usage: weft run regression.lua DATA.json\n" ..
  "The data has y and a matrix X, as posteriordb's sblrc.json does.", 0)
local d = data.table(path, {dims = {X = {"row", "k"}}})

local model = joint.coroutine(function()
  local beta = sample("beta", dist.normal(0, 10):over{k = d.X:size("k")})
  local sigma = sample("sigma", dist.half_normal(10))
  sample("y", dist.normal(dot(d.X, beta, "k"), sigma))
end)

print(infer(model:given{y = d.y}):summary())
