-- The effect of a treatment that was not given at random.
-- weft run effects.lua [IHDP [STEPS]]. IHDP is a folder with ihdp_npci_1.csv, ihdp_npci_2.csv and
-- so on; without it, or with "", the study is made up.
local steps = tonumber(arg[2]) or 400

-- Fits a dragon to features x, a treatment and a real outcome, and predicts for every row.
local function predict(study)
  local mean = study.outcome:mean():item()
  local deviation = (study.outcome - mean):square():mean():sqrt():item()
  local net = nn.model(function(batch)
    local h = nn.dense("first", batch.x, {to = 64}):gelu()
    h = nn.dense("second", h, {to = 64}):gelu()
    return nn.dragon("head", h, batch.treatment, batch.outcome, {
      outcome = "real", mean = mean, deviation = deviation, hidden = 64, outcome_loss_weight = 1,
    })
  end)
  local run = train(net, study, {
    steps = steps, learning_rate = 0.002, learning_rate_schedule = "constant*linear_decay",
    eval = false,
  })
  return run:predict(study)
end

-- The sicker get the drug more often, and fare worse, so it looks harmful although it helps.
local function made_up(count)
  local x = dist.normal(0, 1):over{row = count}:over{feature = 5}:sample{seed = 1}
  local sickness = x:at{feature = 1} + 0.5 * x:at{feature = 2}
  local luck = dist.uniform(0, 1):over{row = count}:sample{seed = 2}
  local treatment = luck:lt((sickness - 0.5):sigmoid())
  local y0 = dist.normal(x:at{feature = 3}:square() - 2 * sickness, 1):sample{seed = 3}
  local y1 = y0 + 1 + 0.5 * sickness:tanh()
  local predictions = predict({x = x, treatment = treatment, outcome = where(treatment, y1, y0)})
  predictions.y0, predictions.y1 = y0, y1
  local e = effects(predictions)
  print(e)
  return e
end

-- The files have no header. The model sees t, y and the 25 covariates.
local function ihdp(folder)
  local covariates = {}
  for i = 1, 25 do covariates[i] = "x" .. i end
  local header = {"t", "y", "y_counterfactual", "mu0", "mu1", table.unpack(covariates)}
  local estimators = {"unadjusted", "q_only", "aiptw", "tmle"}
  local function path(i) return ("%s/ihdp_npci_%d.csv"):format(folder, i) end
  local function exists(i)
    local file = io.open(path(i))
    return file and file:close()
  end
  local count, errors, first = 0, {}, nil
  repeat
    count = count + 1
    local t = data.table(path(count), {header = header})
    local predictions = predict{x = t:matrix(covariates), treatment = t.t, outcome = t.y}
    local e = effects(predictions, {trim = 0}) -- The truth is that of all the rows.
    local truth = (t.mu1 - t.mu0):mean():item()
    print(("file %d: true ATE %.3f, aiptw %.3f (se %.3f)"):format(
      count, truth, e.ate.aiptw.estimate, e.ate.aiptw.se))
    for _, name in ipairs(estimators) do
      errors[name] = (errors[name] or 0) + math.abs(e.ate[name].estimate - truth)
    end
    first = first or e
  until not exists(count + 1)
  print("mean absolute error of the ATE")
  for _, name in ipairs(estimators) do
    print(("  %-11s %.3f"):format(name, errors[name] / count))
  end
  return first
end

plot(arg[1] and arg[1] ~= "" and ihdp(arg[1]) or made_up(4000), {to = "overlap.png"})
