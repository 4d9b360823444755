-- encoders.lua load|single|classify|answer MODEL DATA COUNT: a pretrained model's work on COUNT
-- examples of DATA, as in peers/encoders.py. What follows the line "begin" is timed.
local task, name, path, count = arg[1], arg[2], arg[3], tonumber(arg[4])

local function begin()
  print("begin")
  io.stdout:flush()
end

if task == "load" then
  begin()
  pretrained(name):fill("Paris is the [MASK] of France.")
  return
end

local function sentences()
  local texts = {}
  for line in io.lines(path) do
    texts[#texts + 1] = line:match("^[^\t]*")
  end
  return table.move(texts, 2, count + 1, 1, {})
end

-- Neighbours share a passage, so it takes runs of them from all over the file.
local function questions()
  local RUN = 8
  local all, chosen = squad.read(path), {}
  for i = 0, count - 1 do
    chosen[i + 1] = all[i // RUN * (#all // (count // RUN)) + i % RUN + 1]
  end
  return chosen
end

local model = pretrained(name)
local examples = task == "answer" and questions() or sentences()
local method = task == "answer" and model.answer or model.classify
method(model, {examples[1]})
begin()
if task == "single" then
  for _, text in ipairs(examples) do
    method(model, text)
  end
else
  method(model, examples)
end
