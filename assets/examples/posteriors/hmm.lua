-- A hidden Markov model with two states, which the forward algorithm sums out.
-- The model is posteriordb's hmm_example.
local path = arg[1] or error("usage: weft run hmm.lua DATA.json\n" ..
  "The data has a series y, as posteriordb's hmm_example.json does.", 0)
local d = data.table(path, {rows = "t"})

local model = joint.coroutine(function()
  local uniform = dist.dirichlet(fill(1, {k = 2}), "k")
  local theta1 = sample("theta1", uniform) -- where state 1 leads
  local theta2 = sample("theta2", uniform)
  local mu = sample("mu", dist.normal(tensor({3, 10}, "k"), 1):bounded(0, nil):ordered("k"))

  -- All in logs. The carry is the density of the values so far, and of each state k coming next.
  local move = stack("from", {theta1, theta2}):log()
  local emission = dist.normal(mu, 1):log_prob(d.y)
  local forward = scan("t", fill(0, {k = 2}), emission, function(before, seen)
    local now = before + seen
    return (now:rename{k = "from"} + move):logsumexp("from"), now
  end)
  factor("y", forward:at{t = #d}:logsumexp("k"))
end)

print(infer(model):summary())
