/* K-FAC's step on networks of the user's own, as a script sees it. */
#include "tests/support/lua.h"
#include "tests/support/program.h"

/* fit(options) trains a small regression, and same(a, b, tolerance) compares two runs' weights. */
#define REGRESSION                                                                  \
    "x = dist.normal(fill(0, {batch = 64, f = 3}), 1):sample{seed = 1}\n"           \
    "fields = {x = x, y = (2 * x):sin():sum('f')}\n"                                \
    "function network(options) return nn.model(function(batch)\n"                   \
    "  local h = nn.dense('hidden', batch.x, options or {to = 8}):tanh()\n"         \
    "  return nn.squared_error(nn.dense('out', h, {to = 1}):sum('out'), batch.y)\n" \
    "end) end\n"                                                                    \
    "function fit(options, net)\n"                                                  \
    "  local usual = {optimizer = 'kfac', steps = 6, mesh = '', eval = false}\n"    \
    "  for name, value in pairs(options) do usual[name] = value end\n"              \
    "  return train(net or network(), fields, usual)\n"                             \
    "end\n"                                                                         \
    "function gap(a, b) return (a - b):abs():max():item() end\n"                    \
    "function same(a, b, tolerance)\n"                                              \
    "  local others = b:weights()\n"                                                \
    "  for name, w in pairs(a:weights()) do\n"                                      \
    "    if gap(w, others[name]) > tolerance then return false end\n"               \
    "  end\n"                                                                       \
    "  return true\n"                                                               \
    "end\n"

static void its_defaults_beat_adams_and_rerun_to_the_bit(void **state)
{
    assert_runs(state, REGRESSION "run = fit{steps = 150}\n"
                                  "adam = fit{steps = 150, optimizer = 'adam'}");
    assert_gives(state, "run:metric('loss').last < adam:metric('loss').last / 2", "true");
    assert_gives(state, "run:rerun().identical", "true");
}

static void a_burn_in_moves_no_weight(void **state)
{
    assert_runs(state, REGRESSION "start = fit{optimizer = 'sgd', learning_rate = 0, steps = 1}");
    assert_gives(state, "same(fit{burn_in = 3, steps = 3}, start, 0)", "true");
    assert_runs(state, "run = fit{}\n"
                       "fork = run:fork{hparams = {burn_in = 2}, steps = 8}");
    assert_gives(state, "same(fork, run, 0)", "true");
    assert_gives(state, "same(fit{burn_in = 3, steps = 4}, start, 1e-4)", "false");
}

/* With that much damping, the inverse is a division by it. */
static void it_becomes_sgd_with_l2_as_the_damping_grows(void **state)
{
    assert_runs(
        state, REGRESSION
        "sgd = fit{optimizer = 'sgd', learning_rate = 0.01, l2 = 2, precision = 'float64'}\n"
        "function damped(options)\n"
        "  options.damping, options.learning_rate = 1e16, 1e14\n"
        "  options.norm_constraint, options.precision = 0, 'float64'\n"
        "  return fit(options)\n"
        "end");
    assert_gives(state, "same(damped{l2 = 2}, sgd, 1e-6)", "true");
    assert_gives(state, "same(damped{l2 = 2, momentum_type = 'regular'}, sgd, 1e-6)", "true");
    assert_gives(state, "same(damped{}, sgd, 1e-2)", "false");
}

static void weight_decay_is_decoupled_and_spares_biases(void **state)
{
    assert_runs(state, REGRESSION
                "start = fit{optimizer = 'sgd', learning_rate = 0, steps = 1}:weights()\n"
                "plain = fit{steps = 1}:weights()\n"
                "decayed = fit{steps = 1, weight_decay = 10}:weights()\n"
                "w = 'hidden/weight'");
    assert_gives(state, "gap(decayed[w], plain[w] - 0.1 * start[w]) < 1e-6", "true");
    assert_gives(state, "gap(decayed['out/bias'], plain['out/bias'])", "0.0");
}

/* For a linear model the quadratic model is the loss, so it foresees each change exactly. */
static void rho_is_one_for_a_linear_model_with_l2(void **state)
{
    assert_runs(
        state, REGRESSION
        "local line = nn.model(function(batch)\n"
        "  return nn.squared_error(nn.dense('out', batch.x, {to = 1}):sum('out'), batch.y)\n"
        "end)\n"
        "for _, kind in ipairs{'qmodel', 'qmodel_fixed'} do\n"
        "  local run = fit({momentum_type = kind, damping = 1, adapt_every = 1, l2 = 0.7,\n"
        "    adapt_decay = 0.8, steps = 3, precision = 'float64'}, line)\n"
        "  local rho = run:metric('kfac/rho')\n"
        "  assert(rho.min > 1 - 1e-6 and rho.max < 1 + 1e-6, rho.min)\n"
        "  local damping = run:metric('kfac/damping').values\n"
        "  assert(math.abs(damping[1] - 0.8) + math.abs(damping[3] - 0.7) < 1e-7)\n"
        "end");
}

static void a_fork_changes_to_kfac_and_back_with_the_rates_of_each(void **state)
{
    assert_runs(state,
                REGRESSION "adam = fit{optimizer = 'adam', learning_rate = 0.002}\n"
                           "kfac = adam:fork{hparams = {optimizer = 'kfac'}, steps = 12}\n"
                           "back = kfac:fork{hparams = {optimizer = 'adam'}, steps = 14}\n"
                           "model = kfac:fork{hparams = {momentum_type = 'qmodel'}, steps = 14}\n"
                           "onward = kfac:fork{hparams = {eval_examples = 9}, steps = 15}\n"
                           "assert(kfac:rerun().identical and back:rerun().identical)");
    assert_gives(state, "{kfac:config().learning_rate, back:config().learning_rate}",
                 "[0.01,0.003]");
    assert_gives(state, "model:metric('kfac/alpha').steps", "[13,14]");
    assert_gives(state, "{kfac:config().kfac_damping, model:config().kfac_damping}", "[0.003,1.0]");
    assert_gives(state, "same(onward, kfac:resume{steps = 15}, 0)", "true");
}

static void a_live_change_of_its_settings_is_replayed(void **state)
{
    assert_runs(state,
                REGRESSION "run = fit{steps = 1000000000, background = true}\n"
                           "run:set{damping = 0.5, invert_every = 3, cov_every = 2}\n"
                           "repeat\n"
                           "  local stored, damping = pcall(run.metric, run, 'kfac/damping')\n"
                           "until stored and damping.last == 0.5 or run.status ~= 'running'");
    assert_gives(state, "run:metric('kfac/damping').last", "0.5");
    assert_refuses(state, "run:set{momentum_type = 'regular'}", "cannot change");
    assert_gives(state, "run:stop() and run:rerun().identical", "true");
}

static void frozen_weights_stay(void **state)
{
    assert_runs(state, REGRESSION "net = network{to = 8, frozen = true}\n"
                                  "a, b = fit({steps = 1}, net):weights(), fit({}, net):weights()");
    assert_gives(state, "gap(a['hidden/weight'], b['hidden/weight'])", "0.0");
    assert_gives(state, "gap(a['out/weight'], b['out/weight']) > 0", "true");
}

static void singular_factors_and_tiny_damping_leave_the_weights_finite(void **state)
{
    assert_runs(state,
                REGRESSION "fields.x = concat('f', {x, 1, 0})\n"
                           "for _, damping in ipairs{1e-3, 1e-10, 1e-30} do\n"
                           "  local ok, why = pcall(fit, {batch_size = 2, damping = damping})\n"
                           "  assert(ok or why:find(\"the layer '\"), why)\n"
                           "  for _, w in pairs(ok and why:weights() or {}) do\n"
                           "    assert(w:abs():max():item() < math.huge)\n"
                           "  end\n"
                           "end");
}

/* tanh hides the huge inputs of the fourth step from the loss, but their squares overflow. */
static void the_constraint_holds_where_small_batches_show_no_curvature(void **state)
{
    assert_runs(state, REGRESSION "run = fit({damping = 1e-20, batch_size = 2, steps = 60},\n"
                                  "  network{to = 100})");
    assert_gives(state, "run:metric('loss').max < 1000", "true");
}

static void a_normal_likelihood_has_its_true_fisher(void **state)
{
    assert_runs(state, REGRESSION
                "function step(loss)\n"
                "  return fit({steps = 1, estimation = 'exact', precision = 'float64',\n"
                "    norm_constraint = 0, damping = 1e-12, learning_rate = 1}, nn.model(loss))\n"
                "end\n"
                "w = step(function(batch)\n"
                "  local mean = nn.dense('mean', batch.x, {to = 1, init = 0}):sum('mean')\n"
                "  local log_sd = nn.dense('sd', batch.x, {to = 1, init = 0}):sum('sd')\n"
                "  return -dist.normal(mean, 3 * log_sd:exp()):log_prob(6 + batch.y * 0)\n"
                "end):weights()");
    /* The natural gradient moves the mean to the data, and log sd by (z^2 - 1) / 2. */
    assert_gives(state, "gap(w['mean/bias'], 6) < 1e-3 and gap(w['sd/bias'], 1.5) < 1e-3", "true");
}

static void a_factor_that_overflows_is_named_and_harms_nothing(void **state)
{
    assert_runs(state, REGRESSION
                "net = nn.model(function(batch)\n"
                "  local x = batch.x * where(nn.step():gt(3), 1e30, 1)\n"
                "  return nn.squared_error(nn.dense('in', x, {to = 1}):tanh():sum('in'), batch.y)\n"
                "end)");
    for (int batches = 1; batches <= 2; batches++) {
        assert_runs(state, wf_format("options = {accumulate_steps = %d, invert_every = 1,\n"
                                     "  mesh = 'data:2'}",
                                     batches)
                               .text);
        assert_refuses(state, "fit(options, net)",
                       "a K-FAC factor of the layer 'in' is not finite at step 4");
        assert_runs(state, "failed = runs('last')\n"
                           "options.steps = 3");
        assert_gives(state, "same(failed, fit(options, net), 0)", "true");
    }
}

static void a_series_cannot_predict_a_regular_step(void **state)
{
    assert_runs(state, REGRESSION
                "net = nn.model(function(batch)\n"
                "  local cell = nn.dense('cell', {to = {f = 3}})\n"
                "  return nn.squared_error(cell(cell(batch.x):tanh()):sum('f'), batch.y)\n"
                "end)\n"
                "options = {approximations = 'cell:kron_series_2', adapt_every = 2}\n"
                "fit(options, net)\n"
                "options.momentum_type = 'regular'");
    assert_refuses(state, "fit(options, net)",
                   "the layer 'cell' has the approximation kron_series_2, which offers only");
}

static void plans_and_profiles_are_of_the_mean_step(void **state)
{
    assert_runs(
        state, "cfg = config('moe_tiny', 'optimizer=kfac,hidden_size=16,d_ff=8,batch_size=2,'\n"
               "  .. 'num_hidden_layers=1,length=8,invert_every=4,precision=bfloat16')\n"
               "times = {}\n"
               "for _, c in ipairs(plan(cfg, {mesh = 'data:2', quiet = true}).collectives) do\n"
               "  times[c.times] = true\n"
               "end\n"
               "text = data.string(('warp and weft '):rep(99))\n"
               "calls = {}\n"
               "for _, s in ipairs(profile(cfg, {data = text, steps = 4, quiet = true}).steps) do\n"
               "  calls[s.calls] = true\n"
               "end");
    assert_gives(state, "{times[0.25], times[0.75], calls[0.25], calls[0.75]}",
                 "[true,true,true,true]");
}

static void the_autoencoder_example_draws_its_pictures(void **state)
{
    (void)state;
    weft_ok("run", source_path("assets/examples/autoencoder.lua").text, "rings", "2");
    assert_true(scratch_exists("autoencoder.png"));
    assert_true(scratch_exists("reconstructions.png"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        lua_test(its_defaults_beat_adams_and_rerun_to_the_bit),
        lua_test(a_burn_in_moves_no_weight),
        lua_test(it_becomes_sgd_with_l2_as_the_damping_grows),
        lua_test(weight_decay_is_decoupled_and_spares_biases),
        lua_test(rho_is_one_for_a_linear_model_with_l2),
        lua_test(a_fork_changes_to_kfac_and_back_with_the_rates_of_each),
        lua_test(a_live_change_of_its_settings_is_replayed),
        lua_test(frozen_weights_stay),
        lua_test(singular_factors_and_tiny_damping_leave_the_weights_finite),
        lua_test(the_constraint_holds_where_small_batches_show_no_curvature),
        lua_test(a_normal_likelihood_has_its_true_fisher),
        lua_test(a_factor_that_overflows_is_named_and_harms_nothing),
        lua_test(a_series_cannot_predict_a_regular_step),
        lua_test(plans_and_profiles_are_of_the_mean_step),
        lua_test(the_autoencoder_example_draws_its_pictures),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
