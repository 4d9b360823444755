-- A Gaussian process for the log rate of counts.
-- The model is posteriordb's gp_pois_regr.
local path = arg[1] or error("usage: weft run gp_poisson.lua DATA.json\n" ..
  "The data has counts k at the places x, as posteriordb's gp_pois_regr.json does.", 0)
local d = data.table(path, {rows = "i"})

local distance = d.x - d.x:rename{i = "j"} -- between every pair of places
local jitter = 1e-10 * eye(#d, "i", "j")   -- keeps the covariance positive definite

local model = joint.coroutine(function()
  local rho = sample("rho", dist.gamma(25, 4))
  local alpha = sample("alpha", dist.half_normal(2))
  -- The counts pin down f, so alpha and a standard normal z would trade off along a narrow curve.
  -- Sampling their product u keeps the same posterior, and is far easier.
  local u = sample("u", dist.normal(0, alpha):over{j = #d})
  local correlation = (-0.5 * (distance / rho) ^ 2):exp() + jitter / alpha ^ 2
  local f = derived("f", dot(correlation:cholesky("i", "j"), u, "j"))
  sample("k", dist.poisson_log(f))
end)

print(infer(model:given{k = d.k}):summary())
