-- A recurrent network learns a text, a byte at a time, under Adam and under each of K-FAC's three
-- approximations for weights that are used at every step.
-- weft run char_rnn.lua [TEXT [STEPS]]. Without TEXT, or with "", it learns the built-in tales.
local steps = tonumber(arg[2]) or 200
local text = arg[1] and arg[1] ~= "" and data.text(arg[1])
  or data.string(require "weft.tales", {name = "tales"})

-- K-FAC finds the layers inside the loop by itself, and takes each turn for a use of them.
local function network(approximation)
  return nn.model(function(batch)
    local x = nn.embedding("byte", batch.tokens, {to = 32})
    local cell = {to = {units = 128}, kfac = approximation}
    local start = fill(0, {batch = x:size("batch"), units = 128})
    local states = scan("length", start, x, function(h, now)
      return (nn.dense("input", now, cell) + nn.dense("loop", h, cell)):tanh()
    end)
    local logits = nn.dense("out", states, {to = batch.targets, kfac = approximation})
    return nn.cross_entropy(logits, batch.targets)
  end)
end

local trained = {}
for i, name in ipairs{"adam", "kron_indep", "kron_series_1", "kron_series_2"} do
  local kfac = name ~= "adam"
  trained[i] = train(network(kfac and name or nil), text, {
    name = name, optimizer = kfac and "kfac" or "adam",
    steps = steps, eval_every = math.ceil(steps / 15),
  })
end

print("| optimizer     | eval/loss | seconds |")
print("|---------------|----------:|--------:|")
for _, run in ipairs(trained) do
  print(("| %-13s | %9.4f | %7.1f |"):format(run.name, run:metric("eval/loss").last, run.seconds))
end
plot(trained, "eval/loss", {log_y = true, y_label = "nats a byte", to = "char_rnn.png"})
