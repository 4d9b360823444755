-- Did coaching raise test scores? NUTS pools the estimates of eight schools (Rubin, 1981).
local draws = tonumber(arg[1]) or 1000
local effect = tensor({28, 8, -3, 7, -1, 1, 18, 12}, "school")
local sigma = tensor({15, 10, 16, 11, 9, 11, 10, 18}, "school")
local model = joint.coroutine(function()
  local mu = sample("mu", dist.normal(0, 5))
  local tau = sample("tau", dist.half_cauchy(5))
  local z = sample("z", dist.normal(0, 1):over{school = 8})
  sample("y", dist.normal(derived("theta", mu + tau * z), sigma))
end)
local run = infer(model:given{y = effect}, {draws = draws, seed = 1, name = "schools"})
print(run:summary())
