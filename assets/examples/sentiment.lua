-- Tells praise from blame. weft run sentiment.lua [TRAIN HELD_OUT MODEL] fine-tunes a pretrained
-- model on two tables; without them, a small fresh BERT learns from made-up reviews.
local run
if arg[1] then
  assert(arg[3], "give a table to train on, one to hold out, and a model's name or folder")
  run = train(pretrained(arg[3]), data.labelled(arg[1], {eval = arg[2]}), {epochs = 1})
else
  local words = {
    praise = {"fine", "moving", "clever", "funny", "gripping", "warm"},
    blame = {"dull", "silly", "tired", "clumsy", "slow", "empty"},
  }
  local reviews = {}
  for _, thing in ipairs{"film", "plot", "cast", "script", "music", "ending"} do
    for _, form in ipairs{"The %s is %s.", "I found the %s %s.", "What a %s, and so %s!"} do
      for _, verdict in ipairs{"praise", "blame"} do
        for _, word in ipairs(words[verdict]) do
          reviews[#reviews + 1] = {text = form:format(thing, word), label = verdict}
        end
      end
    end
  end
  local small = config("classify", "num_hidden_layers=1,hidden_size=32,d_ff=64,batch_size=8")
  run = train(small, data.labelled(reviews, {name = "reviews"}), {epochs = 6, learning_rate = 3e-3})
end

print(run:predict{"The music is warm.", "I found the ending silly."})
