-- fit.lua EXAMPLE DATA: runs an example as it is, and prints the smallest bulk ESS of its fit.
local example = table.remove(arg, 1)
dofile(example)
local smallest = math.huge
for _, element in pairs(runs("last"):summary()) do
  if element.ess_bulk < smallest then
    smallest = element.ess_bulk
  end
end
print("figure: " .. smallest)
