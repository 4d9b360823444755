-- A small transformer learns to translate English into German, in at most ten minutes.
local folder = arg[1] or error("usage: weft run translate.lua FOLDER [STEPS]\n" ..
  "The folder has train.en and train.de, a sentence a line, and the same for val and test.", 0)
local sentences = data.pairs(folder, {from = "en", to = "de"})

local cfg = config("translate_tiny", {time_limit = 590})
cfg:set("train_steps=" .. (arg[2] or cfg.train_steps))
local run = train(cfg, sentences, {name = "translate"})

-- Decoding a split scores it, and logs the scores with the run.
local test = run:decode{split = "test", beam = 4}
for i = 1, #test.inputs, math.ceil(#test.inputs / 5) do
  print(("English    %s\nweft       %s\nreference  %s\n"):format(
    test.inputs[i], test.outputs[i], test.targets[i]))
end
print(("BLEU %.1f and chrF %.1f on %d sentences"):format(test.bleu, test.chrf, #test.inputs))
print("To see what it attends to: weft attention translate 'I have a dog.' --layer cross")
