/* Routing and attention of a stored run, from Lua and from the shell. */
#include "tests/support/lua.h"
#include "tests/support/program.h"

#define LEARNER                                                                        \
    "cfg = config('moe_tiny', 'hidden_size=16,d_ff=8,length=16,batch_size=4,' ..\n"    \
    "             'eval_examples=4,num_experts=4,positions=learned,warmup_steps=1')\n" \
    "text = data.string(('the warp and the weft\\n'):rep(99))\n"                       \
    "function gap(a, b) return (a - b):abs():max():item() end\n"
#define TRAINED LEARNER "run = train(cfg, text, {steps = 5})\n"

#define TRANSLATOR                                                                               \
    "cfg = config('translate_tiny', 'hidden_size=16,d_ff=8,num_hidden_layers=1,length=16,' ..\n" \
    "             'num_experts=4,vocab_size=270,batch_tokens=64,eval_examples=2')\n"             \
    "words = {}\n"                                                                               \
    "for i = 1, 40 do words[i] = {'one two ' .. i, 'eins zwölf ' .. i} end\n"                   \
    "run = train(cfg, data.pairs(words), {steps = 2})\n"

/* The first layer for the text "warp", worked out from the weights. */
#define BY_HAND                                                                                \
    "w = run:weights()\n"                                                                      \
    "local function norm(x, name)\n"                                                           \
    "  local y = x - x:mean('d_model')\n"                                                      \
    "  y = y / (y:square():mean('d_model') + cfg.norm_epsilon):sqrt()\n"                       \
    "  return y * w[name .. '/norm/scale'] + w[name .. '/norm/bias']\n"                        \
    "end\n"                                                                                    \
    "local x = w['embedding/weight']:at{vocab = tensor({('warp'):byte(1, 4)}, 'query') + 1}\n" \
    "local place = w['positions/weight']\n"                                                    \
    "x = x + place:at{[place:dims()[1]] = positions{query = 4}}\n"                             \
    "local function project(part)\n"                                                           \
    "  local weight = w['layer0/attention/' .. part .. '/weight']\n"                           \
    "  return dot(norm(x, 'layer0/attention'), weight, 'd_model')\n"                           \
    "end\n"                                                                                    \
    "local scores = dot(project('query'), project('key'):rename{query = 'key'}, 'd_kv') / 2\n" \
    "local later = positions{key = 4}:gt(positions{query = 4})\n"                              \
    "attention = where(later, -1e9, scores):softmax('key')\n"                                  \
    "local read = dot(attention, project('value'):rename{query = 'key'}, 'key')\n"             \
    "x = x + dot(read, w['layer0/attention/output/weight'], 'heads', 'd_kv')\n"                \
    "logits = dot(norm(x, 'layer0/experts'), w['layer0/experts/router/weight'], 'd_model')\n"  \
    "logits = logits:rename{query = 'token', choice = 'expert'}\n"

static void attention_is_what_the_weights_imply(void **state)
{
    assert_runs(state, TRAINED BY_HAND "seen = run:attention('warp', {quiet = true})");
    assert_gives(state, "{#seen, seen[1].name, seen[1].queries, seen[2].keys[4]}",
                 "[2,\"layer0/attention\",[\"w\",\"a\",\"r\",\"p\"],\"p\"]");
    assert_runs(state, "assert(gap(seen[1].weights, attention:rename{heads = 'head'}) < 1e-5)");
    assert_runs(state,
                "one = run:attention('warp', {layer = 'layer1', head = 3, quiet = true})\n"
                "assert(#one == 1 and one[1].weights:size('head') == 1)\n"
                "assert(gap(one[1].weights:at{head = 1}, seen[2].weights:at{head = 3}) == 0)");
}

static void routing_is_what_the_weights_imply(void **state)
{
    assert_runs(state, TRAINED BY_HAND "seen = run:routing('warp', {quiet = true})[1]");
    assert_runs(state, "assert(gap(seen.experts:at{choice = 1}, logits:argmax('expert')) == 0)");
    assert_runs(state, "local chosen = logits:at{expert = seen.experts}\n"
                       "assert(gap(seen.gates, chosen:softmax('choice')) < 1e-5)");
}

static void a_token_that_no_expert_takes_has_no_gate_and_is_counted(void **state)
{
    assert_runs(state,
                LEARNER "cfg:set('router=expert_choice,capacity_factor=0.25')\n"
                        "run = train(cfg, text, {steps = 30})\n"
                        "seen = run:routing('the warp and the', {to = 'drops.svg'})[1]\n"
                        "assert(gap(seen.experts:eq(0), seen.gates:eq(0)) == 0)\n"
                        "dropped = seen.experts:max('choice'):eq(0):sum():item()\n"
                        "assert(dropped > 0)\n"
                        "title = ('layer0/experts: %d of 16 tokens dropped'):format(dropped)\n"
                        "assert(io.open('drops.svg'):read('a'):find(title, 1, true))");
}

static void a_long_text_is_routed_in_windows(void **state)
{
    assert_runs(state, TRAINED "long = run:routing(('x'):rep(32) .. 'Grüße', {quiet = true})[2]\n"
                               "short = run:routing('Grüße', {quiet = true})[2]");
    assert_gives(state, "{#long.tokens, table.concat(short.tokens) == 'Grüße'}", "[39,true]");
    assert_runs(state, "assert(gap(long.gates:slice{token = {33, 39}}, short.gates) < 1e-5)");
}

static void without_a_text_held_out_data_is_taken(void **state)
{
    assert_runs(state, TRAINED "seen = table.concat(run:routing{quiet = true}[1].tokens)\n"
                               "assert(seen:find('\\nthe warp and the weft\\n'), seen)");
    assert_gives(state, "#run:attention{quiet = true}[1].keys", "16");
}

static void a_translation_has_three_kinds_of_attention(void **state)
{
    assert_runs(state,
                TRANSLATOR "seen = run:attention('one two', {target = 'zwölf', quiet = true})");
    assert_gives(state, "{seen[1].name, seen[2].name, seen[3].name}",
                 "[\"encoder0/attention\",\"layer0/attention\",\"layer0/cross_attention\"]");
    assert_runs(state, "assert(table.concat(seen[1].queries) == 'one two</s>')\n"
                       "assert(table.concat(seen[2].keys) == '<s>zwölf')\n"
                       "assert(table.concat(seen[3].queries) == 'zwölf</s>')\n"
                       "assert(table.concat(seen[3].keys) == 'one two</s>')");
    assert_runs(state, "for _, layer in ipairs(seen) do\n"
                       "  assert((layer.weights:sum('key') - 1):abs():max():item() < 1e-5)\n"
                       "end");
    assert_runs(state, "seen = run:routing('one', {target = 'eins', quiet = true})");
    assert_gives(state, "{table.concat(seen[1].tokens), table.concat(seen[2].tokens)}",
                 "[\"one</s>\",\"<s>eins\"]");
    assert_refuses(state, "run:routing(('x'):rep(99))", "the text has");
    assert_refuses(state, "run:routing('one', {target = ('x'):rep(99)})", "the target has");
}

static void a_run_in_the_background_is_seen_as_it_is(void **state)
{
    assert_runs(state, TRAINED "run:resume{steps = 1000000, background = true}\n"
                               "run:pause()\n"
                               "live = run:routing('warp', {quiet = true})[1]\n"
                               "run:stop()\n"
                               "kept = run:routing('warp', {quiet = true})[1]\n"
                               "assert(gap(live.gates, kept.gates) == 0)");
}

static void what_cannot_be_shown_is_refused_with_a_remedy(void **state)
{
    assert_runs(state, TRAINED "dense = train(cfg:copy():set{num_experts = 0}, text, {steps = 1})");
    assert_refuses(state, "run:routing('')", "the text is empty");
    assert_refuses(state, "run:attention(('x'):rep(17))", "17 tokens, but at most 16");
    assert_refuses(state, "run:attention('warp', {head = 5})", "give one from 1 to 4");
    assert_refuses(state, "run:routing('warp', {head = 1})", "'head'");
    assert_refuses(state, "run:routing('warp', {layer = 'layer10'})", "layer1/experts");
    assert_refuses(state, "run:routing('warp', {target = 'Kette'})", "a model that translates");
    assert_refuses(state, "run:routing('warp', {to = 'a.png', quiet = true})", "only one of");
    assert_refuses(state, "dense:routing('warp')", "num_experts above 0");
    assert_refuses(state, "plot(dense, 'routing')", "num_experts above 0");
    assert_refuses(state, "plot({run, dense}, 'routing')", "one run");
    assert_refuses(state, "train('next_frame_tiny', 'moving_shapes', {steps = 1}):attention('a')",
                   "reads no text");
}

static void the_shell_draws_whole_characters_and_gives_json(void **state)
{
    assert_runs(state, TRAINED);
    const program_options unicode = {.variable = "LC_ALL=C.UTF-8"};
    const char *text = program_run(&unicode, WORDS("routing", "1", "Tür\033\xff")).out;
    assert_contains(text, "layer1/experts\n     Tü r��\n1st  ");
    weft_ok("attention", "1", "Tür", "--to", "heads.svg");
    assert_contains(scratch_read("heads.svg"), ">ü</text>");
    json_t *layers = program_json(weft_ok("routing", "last", "warp", "--layer", "0", "--json"));
    assert_int_equal(json_array_size(layers), 1);
    assert_int_equal(json_array_size(json_object_get(json_array_get(layers, 0), "gates")), 4);
    json_decref(layers);
}

static void routing_is_plotted_over_training(void **state)
{
    assert_runs(state, TRAINED "plot(run, 'routing', {to = 'routing.svg'})");
    const char *picture = scratch_read("routing.svg");
    assert_contains(picture, "layer1: % of tokens by expert");
    assert_contains(picture, "entropy, mean");
    assert_contains(picture, "dropped, mean 0");
    assert_contains(picture, "switch_loss, mean");
    assert_null(strstr(picture, "grad_norm"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        lua_test(attention_is_what_the_weights_imply),
        lua_test(routing_is_what_the_weights_imply),
        lua_test(a_token_that_no_expert_takes_has_no_gate_and_is_counted),
        lua_test(a_long_text_is_routed_in_windows),
        lua_test(without_a_text_held_out_data_is_taken),
        lua_test(a_translation_has_three_kinds_of_attention),
        lua_test(a_run_in_the_background_is_seen_as_it_is),
        lua_test(what_cannot_be_shown_is_refused_with_a_remedy),
        lua_test(the_shell_draws_whole_characters_and_gives_json),
        lua_test(routing_is_plotted_over_training),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
