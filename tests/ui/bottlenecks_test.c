/* The VQ bottleneck in a user's network, and the examples that go with it. */
#include "tests/support/lua.h"
#include "tests/support/program.h"

/* Points near the four corners of a square, and a network that only quantises them. */
#define CORNERS                                                                                  \
    "local corner = (positions{batch = 256} - 1):int_to_bit{feature = 2} * 2 - 1\n"              \
    "x = dist.normal(corner, 0.05):sample{seed = 1}\n"                                           \
    "function quantiser(options, more)\n"                                                        \
    "  return nn.model(function(batch)\n"                                                        \
    "    local q, vq = nn.vq('vq', batch.x, options)\n"                                          \
    "    nn.output('q', q) nn.output('code', vq.code)\n"                                         \
    "    if more then more(vq) end\n"                                                            \
    "    return nn.squared_error(q + 0 * nn.parameter('unused', 0), batch.x)\n"                  \
    "  end)\n"                                                                                   \
    "end\n"                                                                                      \
    "function fit(net, steps, mesh, layout)\n"                                                   \
    "  return train(net, {x = x}, {steps = steps, learning_rate = 0.05,\n"                       \
    "                              mesh = mesh or 'data:1', layout = layout or 'batch:data'})\n" \
    "end\n"

static void every_way_of_learning_finds_the_corners(void **state)
{
    assert_runs(
        state, CORNERS
        "local start = tensor({{{-0.3}, {0.2}}, {{-0.1}, {0.4}}}, 'block', 'entry', 'part')\n"
        "for i, o in ipairs{{}, {ema = true, decay = 0.8}, {scales = true},\n"
        "                   {soft_em = true, samples = 50}} do\n"
        "  o.bits, o.blocks, o.init = 2, 2, {[o.ema and 'code_sums' or 'codes'] = start}\n"
        "  local run = fit(quantiser(o), 100)\n"
        "  local out = run:predict{x = x}\n"
        "  assert((out.q - x):abs():mean():item() < 0.12, i)\n"
        "  assert(out.code:eq((positions{batch = 256} - 1) % 4):min():item() == 1, i)\n"
        "  assert(run:metric('eval/code_usage/vq').last == 1, i)\n"
        "  assert(run:metric('eval/code_perplexity/vq').last > 1.7, i)\n"
        "end");
}

static void averages_are_alike_on_a_split_codebook_and_after_resuming(void **state)
{
    assert_runs(state, CORNERS
                "local net = quantiser{bits = 3, ema = true, decay = 0.5, random_top_k = 2}\n"
                "local whole = fit(net, 6):weights()\n"
                "local run = fit(net, 3, 'data:2;model:2', 'batch:data;entry:model')\n"
                "run:resume{steps = 6}\n"
                "for name, w in pairs(run:weights()) do\n"
                "  assert((w - whole[name]):abs():max():item() < 1e-5, name)\n"
                "end\n"
                "assert(whole['vq/code_counts']:sum():item() > 8)");
}

static void an_averaged_codebook_learns_without_any_weight(void **state)
{
    assert_runs(state, CORNERS
                "function alone(frozen)\n"
                "  return nn.model(function(batch)\n"
                "    local o = {bits = 2, blocks = 2, ema = true, decay = 0.5, frozen = frozen}\n"
                "    return nn.squared_error(nn.vq('vq', batch.x, o), batch.x)\n"
                "  end)\n"
                "end\n"
                "local loss = fit(alone(), 20, 'data:2'):metric('loss')\n"
                "assert(loss.last < 0.02 and loss.values[1] > 0.1)");
    assert_refuses(state, "fit(alone(true), 1)", "no weights to train and no state to update");
    assert_refuses(state, "train(alone(), {x = x}, {optimizer = 'kfac'})",
                   "no weights for kfac to train");
}

static void a_frozen_average_stays_as_it_is(void **state)
{
    assert_runs(state, CORNERS
                "for _, net in ipairs{quantiser{ema = true, frozen = true},\n"
                "                     quantiser({ema = true}, function() nn.freeze('vq') end)} do\n"
                "  assert(fit(net, 2):weights()['vq/code_counts']:eq(1):min():item() == 1)\n"
                "end");
}

static void a_code_embeds_as_its_result_and_must_be_in_range(void **state)
{
    assert_runs(state, CORNERS "local o = {bits = 4, blocks = 2, filter = 5}\n"
                               "local run = fit(quantiser(o), 1)\n"
                               "function embed(code)\n"
                               "  return run:apply(function()\n"
                               "    local _, vq = nn.vq('vq', fill(0, {feature = 2}), o)\n"
                               "    return vq.embed(code)\n"
                               "  end)\n"
                               "end\n"
                               "local out = run:predict{x = x}\n"
                               "assert((embed(out.code) - out.q):abs():max():item() < 1e-6)");
    assert_refuses(state, "embed(16)", "16 is out of range");
    assert_refuses(state, "embed(-1)", "-1 is out of range");
}

static void options_without_effect_are_refused_by_the_layer_s_name(void **state)
{
    assert_runs(state, CORNERS "function try(o) quantiser(o):summary{x = {feature = 2}} end");
    assert_refuses(state, "try{decay = 0.9}", "'vq': decay has no effect unless ema = true");
    assert_refuses(state, "try{samples = 3}", "'vq': samples has no effect unless soft_em = true");
    assert_refuses(state, "try{scales = true, random_top_k = 2}", "give only one");
    assert_refuses(state, "try{bits = 6, blocks = 3}", "'vq': blocks is 3, but must divide");
}

static void the_example_of_sinkhorn_finds_the_permutation(void **state)
{
    (void)state;
    assert_contains(weft_ok("run", source_path("assets/examples/permutation.lua").text, "100").out,
                    "24 of 24 positions are right");
    assert_true(scratch_exists("permutation.png") && scratch_exists("unshuffled.png"));
}

static void the_vq_autoencoder_learns_and_draws(void **state)
{
    (void)state;
    assert_contains(
        weft_ok("run", source_path("assets/examples/vq_autoencoder.lua").text, "", "30").out,
        " of the 128 entries are in use");
    assert_true(scratch_exists("reconstructions.png") && scratch_exists("code_usage.png"));
    weft_ok("-e", "local l = runs('vq'):metric('loss') assert(l.last < l.values[1] / 2)");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        lua_test(every_way_of_learning_finds_the_corners),
        lua_test(averages_are_alike_on_a_split_codebook_and_after_resuming),
        lua_test(an_averaged_codebook_learns_without_any_weight),
        lua_test(a_frozen_average_stays_as_it_is),
        lua_test(a_code_embeds_as_its_result_and_must_be_in_range),
        lua_test(options_without_effect_are_refused_by_the_layer_s_name),
        cmocka_unit_test_setup(the_example_of_sinkhorn_finds_the_permutation, remove_store),
        cmocka_unit_test_setup(the_vq_autoencoder_learns_and_draws, remove_store),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
