-- Regression on strongly correlated predictors: the log prices of diamonds (Wickham, 2016).
-- The model is posteriordb's diamonds.
local path = arg[1] or error("usage: weft run diamonds.lua DATA.json\n" ..
  "The data has Y and a matrix X that starts with ones, as posteriordb's diamonds.json does.", 0)
local d = data.table(path, {dims = {X = {"row", "k"}}})

-- Drop the column of ones, and centre the others.
local X = d.X:slice{k = {2, d.X:size("k")}}
local Z = X - X:mean("row")

local model = joint.coroutine(function()
  local b = sample("b", dist.normal(0, 1):over{k = Z:size("k")})
  local intercept = sample("Intercept", dist.student_t(3, 8, 10))
  local sigma = sample("sigma", dist.half_student_t(3, 10))
  sample("Y", dist.normal(intercept + dot(Z, b, "k"), sigma))
end)

print(infer(model:given{Y = d.Y}):summary())
