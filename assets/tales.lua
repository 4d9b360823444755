-- require "weft.tales" gives a text to try a language model on: 1,500 short tales of a weaving
-- village, drawn from a small grammar. Hardly any two are alike, so the held-out loss falls only
-- as far as the model learns the words and the rules.

local choices = {
  hero = {"weaver", "dyer", "spinner", "shepherd", "tailor", "miller", "pedlar", "ferryman"},
  beast = {"fox", "heron", "spider", "goat", "magpie", "hare", "moth", "badger"},
  cloth = {"cloak", "shawl", "sail", "blanket", "banner", "ribbon", "carpet", "scarf"},
  colour = {"red", "blue", "green", "grey", "white", "golden", "black", "saffron"},
  yarn = {"wool", "silk", "flax", "nettles", "rain", "smoke", "moonlight", "thistledown"},
  place = {"river", "mill", "market", "bridge", "well", "orchard", "harbour", "old wall"},
  mood = {"proud", "patient", "sleepy", "poor", "clever", "young", "stubborn", "kind"},
  time = {"morning", "evening", "winter", "spring", "wet night", "market day"},
  number = {"two", "three", "five", "seven", "nine", "twelve"},
  said = {"said", "asked", "cried", "whispered"},
  virtue = {"patience", "a good knot", "a true friend", "plain work", "a warm fire", "silence"},
  vice = {"haste", "gold", "a fine promise", "pride", "a loud voice", "luck"},
}

-- A tale has one line from each of these. $word is chosen once for the whole tale.
local lines = {
  {
    "One $time a $mood $hero sat down by the $place.",
    "There was a $mood $hero who lived beside the $place.",
    "For $number years a $hero had worked at the $place.",
    "Long ago, a $mood $hero set up a loom near the $place.",
  },
  {
    "The $hero wove a $colour $cloth out of $yarn.",
    "All day the $hero spun $yarn for a $colour $cloth.",
    "The $hero had nothing but $yarn and a $colour $cloth.",
  },
  {
    "Then came a $beast, and the $beast wanted the $cloth.",
    "But a $beast crept in and pulled at the $cloth.",
    "A $beast saw the $cloth and would not go away.",
  },
  {
    '"What will you take for it?" $said the $beast.',
    '"Who taught you to weave so well?" $said the $beast.',
    '"Will it keep out the cold?" $said the $beast.',
  },
  {
    '"Bring me $number baskets of $yarn," said the $hero.',
    '"Hold this thread and you will see," said the $hero.',
    '"Ask me again at the $place," said the $hero.',
  },
  {
    "So the $beast and the $hero worked until dark.",
    "The $beast ran off, and the thread ran after it.",
    "And the $beast wears that $cloth to this day.",
  },
  {
    "They say that $virtue is better than $vice.",
    "For $vice wears thin, but $virtue lasts.",
  },
}

-- A generator of its own, so that the text never changes and math.random is left alone.
local state = 1
local function pick(list)
  state = state * 48271 % 2147483647
  return list[state % #list + 1]
end

local tales = {}
for i = 1, 1500 do
  local chosen, tale = {}, {}
  for n, line in ipairs(lines) do
    tale[n] = pick(line):gsub("%$(%a+)", function(word)
      chosen[word] = chosen[word] or pick(choices[word])
      return chosen[word]
    end)
  end
  tales[i] = table.concat(tale, "\n") .. "\n"
end
return table.concat(tales, "\n")
