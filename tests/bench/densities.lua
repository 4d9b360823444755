-- Models on made-up data, whose gradients ./dev bench times. Each takes its number of rows.
local function noise(dims, seed)
  return dist.normal(0, 1):over(dims):sample{seed = seed}
end

local models = {}

function models.schools(rows)
  local sigma = noise({case = rows}, 1):exp()
  return joint.coroutine(function()
    local mu = sample("mu", dist.normal(0, 5))
    local tau = sample("tau", dist.half_cauchy(5))
    local z = sample("z", dist.normal(0, 1):over{case = rows})
    sample("y", dist.normal(mu + tau * z, sigma))
  end):given{y = noise({case = rows}, 2)}
end

function models.mixture(rows)
  local y = noise({case = rows}, 1)
  return joint.coroutine(function()
    local mu = sample("mu", dist.normal(0, 2):over{k = 2}:ordered("k"))
    local sigma = sample("sigma", dist.half_normal(2):over{k = 2})
    local share = sample("share", dist.beta(5, 5))
    local weights = where(tensor({1, 0}, "k"), share, 1 - share)
    factor("y", (dist.normal(mu, sigma):log_prob(y) + weights:log()):logsumexp("k"))
  end)
end

-- Rows are sorted by group, and the groups differ in size.
function models.groups(rows)
  local ids = {}
  for i = 1, rows do
    ids[i] = math.ceil(386 * (i / rows) ^ 2)
  end
  local group, x = tensor(ids, "case"), noise({case = rows}, 1)
  return joint.coroutine(function()
    local mu, slope = sample("mu", dist.normal(0, 10)), sample("slope", dist.normal(0, 10))
    local spread = sample("spread", dist.half_normal(1))
    local sigma = sample("sigma", dist.half_normal(1))
    local alpha = mu + spread * sample("z", dist.normal(0, 1):over{group = 386})
    sample("y", dist.normal(alpha:at{group = group} + slope * x, sigma))
  end):given{y = noise({case = rows}, 2)}
end

function models.linear(rows)
  local x = noise({case = rows, feature = 24}, 1)
  return joint.coroutine(function()
    local b = sample("b", dist.normal(0, 1):over{feature = 24})
    local intercept = sample("intercept", dist.student_t(3, 8, 10))
    local sigma = sample("sigma", dist.half_student_t(3, 10))
    sample("y", dist.normal(intercept + dot(x, b, "feature"), sigma))
  end):given{y = noise({case = rows}, 2)}
end

function models.logistic(rows)
  local x = noise({case = rows, feature = 25}, 1)
  return joint.coroutine(function()
    local b = sample("b", dist.normal(0, 1):over{feature = 25})
    sample("y", dist.bernoulli_logit(dot(x, b, "feature")))
  end):given{y = noise({case = rows}, 2):gt(0)}
end

return models
