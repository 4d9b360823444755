/* Pretrained models whose feed-forward layers become experts. */
#include "tests/support/lua.h"

static void load_models(void **state)
{
    assert_runs(state,
                wf_format("folders = '%s/'", source_path("tests/reference/encoders").text).text);
    assert_runs(state,
                "function tiny(name, options) return pretrained(folders .. name, options) end\n"
                "function gap(a, b) return (a - b):abs():max():item() end\n"
                "ids = {{2, 9, 8, 7, 11, 4, 3}, {2, 5, 3}}\n"
                "function near(a, b) return gap(a:logits(ids[1]), b:logits(ids[1])) < 1e-4\n"
                "  and gap(a:logits(ids):at{batch = 1}, b:logits(ids):at{batch = 1}) < 1e-4\n"
                "end");
}

static void each_architecture_starts_out_the_same_on_any_layout(void **state)
{
    load_models(state);
    assert_runs(state,
                "for _, name in ipairs{'bert_tiny', 'distilbert_tiny_classifier', 'gpt2_tiny',\n"
                "                      'xlnet_tiny', 'xlnet_tiny_qa'} do\n"
                "  local m = tiny(name)\n"
                "  assert(near(m, upcycle(m, {num_experts = 4})), name)\n"
                "  assert(near(m, upcycle(m, {num_experts = 3, layers = {2}, mesh = 'a:2;b:2',\n"
                "                             layout = 'experts:a;d_ff:b;heads:b'})), name)\n"
                "end");
}

static void each_router_starts_out_the_same(void **state)
{
    load_models(state);
    assert_runs(state,
                "local m = tiny('bert_tiny')\n"
                "for _, router in ipairs{'noisy_top_k', 'switch', 'top2', 'gshard', 'loss_free', "
                "'vq'} do\n"
                "  assert(near(m, upcycle(m, {num_experts = 8, router = router})), router)\n"
                "end\n"
                "assert(near(m, upcycle(m, {num_experts = 4, top_k = 1, shared_experts = 2})))");
}

static void cached_decoding_writes_the_same_text(void **state)
{
    load_models(state);
    assert_runs(state, "m = tiny('gpt2_tiny')\n"
                       "moe = upcycle(m, {num_experts = 4, mesh = 'e:2', layout = 'experts:e'})\n"
                       "options = {length = 20, temperature = 1, ids = true}");
    assert_gives(state, "moe:generate('a', options) == m:generate('a', options)", "true");
}

static void what_would_change_the_function_is_refused(void **state)
{
    load_models(state);
    assert_runs(state, "m = tiny('bert_tiny')");
    assert_refuses(state, "upcycle(m)", "say how many experts");
    assert_refuses(state, "upcycle(m, {num_experts = 2, moe_k = 3})", "at most num_experts");
    assert_refuses(state, "upcycle(m, {num_experts = 4, router = 'expert_choice'})", "no expert");
    assert_refuses(state, "upcycle(m, {num_experts = 4, expert_layers = {8}})", "leave it out");
    assert_refuses(state, "upcycle(m, {num_experts = 4, router = 'switch', moe_k = 2})",
                   "has no effect unless");
    assert_refuses(state, "upcycle(m, {num_experts = 4, layers = {3}})", "count from 1 to 2");
    assert_refuses(state, "upcycle(upcycle(m, {num_experts = 2}), {num_experts = 2})",
                   "has experts already");
}

#define TRAINING                                                                      \
    "text = data.string(('the warp and the weft '):rep(60))\n"                        \
    "function tune(model, more)\n"                                                    \
    "  local options = {steps = 6, length = 16, dropout = 0, learning_rate = 0.01,\n" \
    "                   warmup_steps = 1, eval_examples = 4, mesh = 'data:1'}\n"      \
    "  for key, value in pairs(more or {}) do options[key] = value end\n"             \
    "  return train(model, text, options)\n"                                          \
    "end\n"                                                                           \
    "m = tiny('gpt2_tiny')\n"

static void training_starts_at_the_dense_loss_and_parts_the_experts(void **state)
{
    load_models(state);
    assert_runs(state, TRAINING "dense = tune(m, {steps = 1})\n"
                                "run = tune(upcycle(m, {num_experts = 4}))\n"
                                "up = run:weights()['layer0/experts/up/weight']");
    assert_gives(state,
                 "math.abs(run:metric('task_loss').values[1] - dense:metric('loss').last) < 1e-4",
                 "true");
    assert_gives(state, "run:metric('loss').last > run:metric('task_loss').last", "true");
    assert_gives(state, "gap(up:at{experts = 1}, up:at{experts = 2}) > 0.01", "true");
    assert_runs(state, "split = tune(m, {num_experts = 4, mesh = 'data:2',\n"
                       "                 layout = 'batch:data;experts:data'})");
    assert_gives(state, "math.abs(split:metric('loss').last - run:metric('loss').last) < 1e-3",
                 "true");
}

/* With SGD and no other loss, only the task's gradient can move it. */
static void the_task_trains_the_router(void **state)
{
    load_models(state);
    assert_runs(state, TRAINING
                "for _, router in ipairs{'mixtral', 'switch'} do\n"
                "  local function after(steps)\n"
                "    return tune(m, {num_experts = 4, router = router, moe_loss_coef = 0,\n"
                "      optimizer = 'sgd', learning_rate = 0.5, weight_decay = 0, steps = steps})\n"
                "      :weights()['layer1/experts/router/weight']\n"
                "  end\n"
                "  assert(gap(after(1), after(6)) > 1e-4, router)\n"
                "end");
}

static void a_trained_one_is_saved_and_goes_on_from_its_folder(void **state)
{
    load_models(state);
    assert_runs(state, TRAINING "local model = pretrained(tune(m, {steps = 1}))\n"
                                "moe = upcycle(model, {num_experts = 3, layers = 'de',\n"
                                "                      router = 'loss_free', shared_experts = 1})\n"
                                "assert(near(model, moe))\n"
                                "tuned = pretrained(tune(moe, {name = 'moe run'}))\n"
                                "tuned:save('moe')\n"
                                "function first(model) return tune(model, {steps = 1})"
                                ":metric('loss').last end");
    assert_gives(state, "gap(pretrained('moe'):logits(ids[1]), tuned:logits(ids[1]))", "0.0");
    assert_gives(state, "near(tuned, moe)", "false");
    assert_gives(state, "first(pretrained('moe')) == first(tuned)", "true");
    assert_gives(state,
                 "tune('next_token', {steps = 1, init_checkpoint = 'moe run'})"
                 ":metric('loss').last == first(tuned)",
                 "true");
    assert_gives(state, "json.read('moe/config.json').model_type", "\"weft_experts\"");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        lua_test(each_architecture_starts_out_the_same_on_any_layout),
        lua_test(each_router_starts_out_the_same),
        lua_test(cached_decoding_writes_the_same_text),
        lua_test(what_would_change_the_function_is_refused),
        lua_test(training_starts_at_the_dense_loss_and_parts_the_experts),
        lua_test(the_task_trains_the_router),
        lua_test(a_trained_one_is_saved_and_goes_on_from_its_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
