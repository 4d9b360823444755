-- The effect of a treatment that was not given at random, by a network of your own.
-- weft run effects.lua [STEPS]
local steps = tonumber(arg[1]) or 400

-- The sicker get the drug more often, and fare worse, so it looks harmful although it helps.
local count = 4000
local x = dist.normal(0, 1):over{row = count}:over{feature = 5}:sample{seed = 1}
local sickness = x:at{feature = 1} + 0.5 * x:at{feature = 2}
local luck = dist.uniform(0, 1):over{row = count}:sample{seed = 2}
local treatment = luck:lt((sickness - 0.5):sigmoid())
local y0 = dist.normal(x:at{feature = 3}:square() - 2 * sickness, 1):sample{seed = 3}
local y1 = y0 + 1 + 0.5 * sickness:tanh()
local study = {x = x, treatment = treatment, outcome = where(treatment, y1, y0)}

local mean = study.outcome:mean():item()
local deviation = (study.outcome - mean):square():mean():sqrt():item()
local net = nn.model(function(batch)
  local h = nn.dense("first", batch.x, {to = 64}):gelu()
  h = nn.dense("second", h, {to = 64}):gelu()
  return nn.dragon("head", h, batch.treatment, batch.outcome, {
    outcome = "real", mean = mean, deviation = deviation, head_units = 64, outcome_loss_weight = 1,
  })
end)
local run = train(net, study, {
  steps = steps, learning_rate = 0.002, learning_rate_schedule = "constant*linear_decay",
  eval = false,
})

local predictions = run:predict(study)
predictions.y0, predictions.y1 = y0, y1
local e = effects(predictions)
print(e)
plot(e, {to = "overlap.png"})
