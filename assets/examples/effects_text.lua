-- A treatment whose effect is known, confounded by what a sentence is about.
-- weft run effects_text.lua TRAIN.tsv [DRAWS]. The file is SST-2's, with a column `sentence`.
local path = assert(arg[1], "give the path of SST-2's train.tsv")
local draws = tonumber(arg[2]) or 4

local function sigmoid(x) return 1 / (1 + math.exp(-x)) end

-- Sentences that speak of a film are treated more often, and have better outcomes anyway.
local function propensity(sentence)
  for word in sentence:lower():gmatch("[a-z]+") do
    if word == "film" or word == "movie" then return 0.7 end
  end
  return 0.2
end

local function chance_of_outcome(treatment, g) return sigmoid(treatment + 1.5 * 3 * (g - 0.25)) end

local sentences = {}
for line in io.lines(path) do sentences[#sentences + 1] = line:match("^[^\t]*") end
table.remove(sentences, 1)

local ate, att, treated = 0, 0, 0
for _, sentence in ipairs(sentences) do
  local g = propensity(sentence)
  local effect = chance_of_outcome(1, g) - chance_of_outcome(0, g)
  ate, att, treated = ate + effect / #sentences, att + g * effect, treated + g
end
att = att / treated

-- The model sees only the text, the treatment and the outcome.
local function study(seed)
  local function luck(turn)
    return dist.uniform(0, 1):over{row = #sentences}:sample{seed = 2 * seed + turn}:totable()
  end
  local for_treatment, for_outcome, rows = luck(0), luck(1), {}
  for i, sentence in ipairs(sentences) do
    local g = propensity(sentence)
    local t = for_treatment[i] < g and 1 or 0
    local y = for_outcome[i] < chance_of_outcome(t, g) and 1 or 0
    rows[i] = {text = sentence, treatment = t, outcome = y}
  end
  return data.labelled(rows)
end

-- A fresh BERT of one layer. With init_checkpoint in place of these sizes, it is a pretrained one.
local model = config("dragon")
model:set("num_hidden_layers=1, hidden_size=32, num_heads=2, d_ff=64, vocab_size=1000")
model:set("masking=false, learning_rate=0.001, learning_rate_schedule=constant, epochs=2")

local lines = {("truth       %6.3f %27.3f"):format(ate, att)}
for draw = 1, draws do
  local e = effects(train(model, study(draw), {seed = draw, mode = "train"}))
  lines[#lines + 1] = ("draw %-6d %6.3f %6.3f %6.3f %6.3f %6.3f"):format(
    draw, e.ate.aiptw.estimate, e.ate.aiptw.se, e.ate.tmle.estimate, e.ate.q_only.estimate,
    e.att.aiptw.estimate) .. ("%11.3f"):format(e.ate.unadjusted.estimate)
end
print("        ATE: aiptw     se   tmle q_only    ATT unadjusted")
print(table.concat(lines, "\n"))
