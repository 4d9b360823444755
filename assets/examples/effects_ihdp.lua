-- The Infant Health and Development Program, whose outcomes are simulated, so its effect is known.
-- weft run effects_ihdp.lua FOLDER [FILES]. The folder has ihdp_npci_1.csv, ihdp_npci_2.csv...
local folder = assert(arg[1], "give the folder of ihdp_npci_1.csv")
local most = tonumber(arg[2]) or math.huge

local function path(i) return ("%s/ihdp_npci_%d.csv"):format(folder, i) end

local function exists(i)
  local file = io.open(path(i))
  return file and file:close()
end

-- The files have no header. Columns 4 and 5 are the expected outcomes, which the model never sees.
local model = config("dragon_table")
model:set("treatment_column=1, outcome_column=2, y0_column=4, y1_column=5, feature_columns=6:30")

local estimators = {"unadjusted", "q_only", "aiptw", "tmle"}
local count, errors, lines = 0, {}, {}
repeat
  count = count + 1
  -- Nothing is trimmed, since the published figures are for all the rows.
  local ate = effects(train(model, path(count), {mode = "train"}), {trim = 0}).ate
  lines[count] = ("file %d: true ATE %.3f, aiptw %.3f (se %.3f)"):format(
    count, ate.truth, ate.aiptw.estimate, ate.aiptw.se)
  for _, name in ipairs(estimators) do
    errors[name] = (errors[name] or 0) + math.abs(ate[name].estimate - ate.truth)
  end
until count == most or not exists(count + 1)

print(table.concat(lines, "\n"))
print("mean absolute error of the ATE, on all the rows, of which a tenth was held out")
for _, name in ipairs(estimators) do
  print(("  %-11s %.3f"):format(name, errors[name] / count))
end
print("published, over 1,000 files (Shi, Blei and Veitch 2019, table 1)")
print("  CEVAE       0.34   in sample")
print("  TARNet      0.26   in sample")
print("  Dragonnet   0.14   in sample, and 0.12 on all the rows")
