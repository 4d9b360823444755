-- Partial pooling: did coaching raise test scores in eight schools (Rubin, 1981)?
-- The model is posteriordb's eight_schools_noncentered.
local path = arg[1] or error("usage: weft run eight_schools.lua DATA.json\n" ..
  "The data has y and sigma, as posteriordb's eight_schools.json does.", 0)
local d = data.table(path, {rows = "school"})

local model = joint.coroutine(function()
  local mu = sample("mu", dist.normal(0, 5))
  local tau = sample("tau", dist.half_cauchy(5))
  -- Sampling z in place of theta spares the sampler a funnel where tau is small.
  local z = sample("z", dist.normal(0, 1):over{school = #d})
  local theta = derived("theta", mu + tau * z)
  sample("y", dist.normal(theta, d.sigma))
end)

print(infer(model:given{y = d.y}):summary())
