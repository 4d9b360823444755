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
  local z = sample("z", dist.normal(0, 1):over{j = #d})
  local covariance = alpha:square() * (-0.5 * (distance / rho):square()):exp() + jitter
  local f = derived("f", dot(covariance:cholesky("i", "j"), z, "j"))
  sample("k", dist.poisson_log(f))
end)

print(infer(model:given{k = d.k}):summary())
