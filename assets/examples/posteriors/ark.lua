-- Autoregression: each value of a series depends on the K before it.
-- The model is posteriordb's arK.
local path = arg[1] or error("usage: weft run ark.lua DATA.json\n" ..
  "The data has a series y and the order K, as posteriordb's arK.json does.", 0)
local d = data.table(path, {rows = "t"})

-- The first K values are only conditioned on. Row n of `lags` has the K values before y[K + n].
local K = d.K
local t = K + positions{n = #d - K}
local lags = d.y:at{t = t - positions{k = K}}

local model = joint.coroutine(function()
  local alpha = sample("alpha", dist.normal(0, 10))
  local beta = sample("beta", dist.normal(0, 10):over{k = K})
  local sigma = sample("sigma", dist.half_cauchy(2.5))
  sample("y", dist.normal(alpha + dot(lags, beta, "k"), sigma))
end)

print(infer(model:given{y = d.y:at{t = t}}):summary())
