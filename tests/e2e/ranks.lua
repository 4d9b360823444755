-- weft run ranks.lua MODEL [OPTION=VALUE...]: a small run, whose layout makes each kind of
-- collective cross from one half of its mesh to the other. The experts read text.txt.
local options = {}
for i = 2, #arg do
  local name, value = arg[i]:match("^([%w_]+)=(.*)$")
  options[name] = tonumber(value) or value
end

local function with(defaults)
  for name, value in pairs(options) do defaults[name] = value end
  if defaults.mesh == "" then defaults.layout = nil end
  return defaults
end

-- Each group has a latent effect and an observation.
local function hierarchy()
  local y = {}
  for i = 1, 45 do y[i] = 1 + math.sin(i) end
  return joint.coroutine(function()
    local mu = sample("mu", dist.normal(0, 5))
    local tau = sample("tau", dist.half_normal(1))
    local z = sample("z", dist.normal(0, 1):over{group = #y})
    sample("y", dist.normal(derived("theta", mu + tau * z), 1))
  end):given{y = tensor(y, "group")}
end

local models = {}

function models.experts()
  local cfg = config("moe_tiny")
  cfg:set("hidden_size=32,d_ff=16,num_experts=4,length=16,batch_size=8,eval_examples=8," ..
    "num_layers=2,dropout=0.1")
  train(cfg, data.text("text.txt"),
    with{steps = 8, mesh = "data:4", layout = "batch:data;experts:data"})
end

function models.images()
  local cfg = config("image_transformer_fashion")
  cfg:set("img_len=4,num_layers=1,hidden_size=16,d_kv=8,d_ff=32,block_length=4,neighborhood=1," ..
    "mixture_components=2,max_display_outputs=1,batch_size=4,eval_examples=4,unconditional=true")
  local noise = dist.uniform(0, 255):over{image = 40}:over{height = 4}:over{width = 4}
  local pixels = joint.named{pixels = noise}:sample{seed = 1}.pixels
  train(cfg, data.images(pixels),
    with{steps = 8, mesh = "part:4", layout = "length:part"})
end

-- It is short, as a chain amplifies rounding.
function models.posterior()
  infer(hierarchy(),
    with{chains = 2, warmup = 10, draws = 6, max_depth = 4, mesh = "data:4", layout = "group:data"})
end

function models.chains()
  infer(hierarchy(), with{chains = 4, warmup = 100, draws = 400})
end

models[arg[1]]()
