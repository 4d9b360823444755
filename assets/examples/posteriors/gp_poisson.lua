-- A Gaussian process for the log rate of counts.
-- The model is posteriordb's gp_pois_regr.
local path = arg[1] or error("usage: weft run gp_poisson.lua DATA.json\n" ..
  "The data has counts k at the places x, as posteriordb's gp_pois_regr.json does.", 0)
local d = data.table(path, {rows = "i"})

local distance = d.x - d.x:rename{i = "j"} -- between every pair of places
local jitter = 1e-10 * eye(#d, "i", "j")   -- keeps the covariance positive definite
local precision = d.k + 0.5                -- a count alone puts f near log(k), this precisely

local model = joint.coroutine(function()
  local rho = sample("rho", dist.gamma(25, 4))
  local alpha = sample("alpha", dist.half_normal(2))
  local L = (alpha ^ 2 * (-0.5 * (distance / rho) ^ 2):exp() + jitter):cholesky("i", "j")

  -- f = L z for a standard normal z. The counts pin f down, so z would follow rho and alpha along
  -- a narrow curve. We sample w instead: z, standardised by a normal guess at its posterior.
  local weighted = L * precision
  local R = (eye(#d, "j", "m") + dot(weighted, L:rename{j = "m"}, "i")):cholesky("j", "m")
  local centre = R:triangular_solve(dot(weighted, precision:log(), "i"), "j", "m")
  local w = sample("w", dist.flat():over{j = #d})
  local z = R:triangular_solve(centre + w, "j", "m", {transpose = true})
  factor("z", dist.normal(0, 1):log_prob(z) - R:diagonal("j", "m"):log()) -- with its Jacobian

  local f = derived("f", dot(L, z, "j"))
  sample("k", dist.poisson_log(f))
end)

print(infer(model:given{k = d.k}):summary())
