-- Seven routers against a dense model, all with the same arithmetic for a token.
local path = arg[1] or error("usage: weft run routers.lua TEXT [STEPS]", 0)
local steps = arg[2] or 2000
local text = data.text(path)

-- A token meets 256 hidden units: in one block, in two of 8 experts, or in one of 4.
local TWO, ONE = "num_experts=8,d_ff=128,", "num_experts=4,d_ff=256,"
local models = {
  {"dense", "num_experts=0,d_ff=256"},
  {"noisy_top_k", TWO .. "router=noisy_top_k"},
  {"vq", ONE .. "router=vq,moe_k=1"},
  {"top2", TWO .. "router=top2"},
  {"switch", ONE .. "router=switch"},
  {"mixtral", TWO .. "router=mixtral"},
  {"expert_choice", TWO .. "router=expert_choice"},
  {"loss_free", TWO .. "router=loss_free"},
}

-- Of a training step, by the cost model.
local function flops_per_token(cfg)
  local step = plan(cfg, {mesh = "data:1", layout = "batch:data", quiet = true})
  return step.devices[1].flops / (cfg.batch_size * cfg.length)
end

-- The mean of what each layer logged under this name, over the last tenth of training.
local function late(run, name)
  local sum, count = 0, 0
  for layer = 0, run:config().num_hidden_layers - 1 do
    local curve = run:metric(name .. "/layer" .. layer)
    for i, step in ipairs(curve.steps) do
      if step > 0.9 * run.step then
        sum, count = sum + curve.values[i], count + 1
      end
    end
  end
  return sum / count
end

-- In evaluation no router sees a later token, so eval/loss is fair to those that do in training.
local trained, rows, best = {}, {}, math.huge
for i, model in ipairs(models) do
  local name, cfg = model[1], config("moe_tiny", model[2])
  cfg:set("train_steps=" .. steps)
  cfg.eval_every = math.max(math.ceil(cfg.train_steps / 8), 10)
  local run = train(cfg, text, {name = name})
  local loss, routed = run:metric("eval/loss").last, cfg.num_experts > 0
  trained[i], best = run, math.min(best, loss)
  rows[i] = ("| %-13s | %9.4f | %11.2f | %10d | %7s | %9s | %7.0f |"):format(
    name, loss, flops_per_token(cfg) / 1e6, cfg:parameters(),
    routed and ("%.1f%%"):format(100 * late(run, "dropped")) or "",
    routed and ("%.3f"):format(late(run, "load_cv2")) or "", run.seconds)
end

print("| model         | eval/loss | MFLOP/token | parameters | dropped | load cv^2 | seconds |")
print("|---------------|----------:|------------:|-----------:|--------:|----------:|--------:|")
print(table.concat(rows, "\n"))
plot(trained, "eval/loss", {y_range = {best - 0.02, best + 0.4}, to = "routers.png"})
print("\nThe curves are in routers.png. To see a router at work: weft routing switch")
