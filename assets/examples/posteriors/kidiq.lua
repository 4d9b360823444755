-- A straight line: children's test scores by their mothers' IQ (Gelman and Hill, 2006).
-- The model is posteriordb's kidscore_momiq.
local path = arg[1] or error("usage: weft run kidiq.lua DATA.json\n" ..
  "The data has kid_score and mom_iq, as posteriordb's kidiq.json does.", 0)
local d = data.table(path)

local model = joint.coroutine(function()
  local beta = sample("beta", dist.flat():over{k = 2})
  local sigma = sample("sigma", dist.half_cauchy(2.5))
  sample("kid_score", dist.normal(beta:at{k = 1} + beta:at{k = 2} * d.mom_iq, sigma))
end)

print(infer(model:given{kid_score = d.kid_score}):summary())
