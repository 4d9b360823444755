-- Tensors broadcast and contract by the names of their dimensions.
local rain = tensor({{3, 0, 8, 1}, {0, 0, 2, 5}}, "town", "day")
print(rain - rain:mean("day"))
print(dot(rain, tensor({0.7, 0.3}, "town"), "town"))
print(where(rain:gt(0), 1, 0):sum("day"))

-- A barrel for each town, which loses a tenth of its water each day.
local levels = scan("day", tensor({0, 0}, "town"), rain, function(level, fallen)
  return 0.9 * level + fallen
end)
print(levels)
