-- An intercept for each group: radon in homes, by county (Gelman and Hill, 2006).
-- The model is posteriordb's radon_variable_intercept_noncentered.
local path = arg[1] or error("usage: weft run radon.lua DATA.json\n" ..
  "The data has log_radon, floor_measure, county_idx (from 1) and the number of counties J,\n" ..
  "as posteriordb's radon_all.json does.", 0)
local d = data.table(path)

local model = joint.coroutine(function()
  local mu_alpha = sample("mu_alpha", dist.normal(0, 10))
  local sigma_alpha = sample("sigma_alpha", dist.half_normal(1))
  local beta = sample("beta", dist.normal(0, 10))
  local sigma_y = sample("sigma_y", dist.half_normal(1))
  local z = sample("z", dist.normal(0, 1):over{county = d.J})
  local alpha = derived("alpha", mu_alpha + sigma_alpha * z)
  local mean = alpha:at{county = d.county_idx} + beta * d.floor_measure
  sample("log_radon", dist.normal(mean, sigma_y))
end)

print(infer(model:given{log_radon = d.log_radon}):summary())
