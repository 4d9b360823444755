-- weft's side of check.py: weft run ask.lua REQUEST.json REPLY.json
local request = json.read(arg[1])
local model = request.model == "last" and pretrained(runs("last")) or pretrained(request.model)
local jobs = {}

-- Appends a tensor's rows to a file as float32.
local function write_rows(file, rows)
  if type(rows[1]) == "table" then
    for _, row in ipairs(rows) do write_rows(file, row) end
    return
  end
  file:write(string.pack("<" .. ("f"):rep(#rows), table.unpack(rows)))
end

-- Each text's ids. Its logits go to the file `request.to`, one text after another.
function jobs.logits()
  local file <close> = assert(io.open(request.to, "wb"))
  local ids = {}
  for i, text in ipairs(request.texts) do
    ids[i] = model:tokenizer():input(text).ids
    write_rows(file, model:logits(text):totable())
  end
  return ids
end

function jobs.classes()
  local classes = {}
  for i, verdict in ipairs(model:classify(request.texts)) do classes[i] = verdict.class end
  return classes
end

function jobs.answers()
  local answers = {}
  for i, reply in ipairs(model:answer(request.questions, request.passages)) do
    answers[i] = reply.answer
  end
  return answers
end

function jobs.save()
  model:save(request.to)
  return {}
end

local reply <close> = assert(io.open(arg[2], "w"))
reply:write(json.encode(jobs[request.job]()))
