/* Distributions and joints inside networks, and layers inside joints. */
#include "tests/support/lua.h"

#define COMMON                                                                               \
    "function far(a, b) return (a - b):abs():max():item() end\n"                             \
    "function line(v) return nn.dense('line', v, {to = {o = 1}}):sum('o') end\n"             \
    "-- The slope of f at `start`, from one step of SGD.\n"                                  \
    "function slope(f, start)\n"                                                             \
    "  local net = nn.model(function() return f(nn.parameter('p', start)) end)\n"            \
    "  return start - train(net, nil, {steps = 1, optimizer = 'sgd', lr = 1}):weights().p\n" \
    "end\n"

static int open_with_helpers(void **state)
{
    const int status = open_lua(state);
    assert_runs(state, COMMON);
    return status;
}

#define mixing_test(test) cmocka_unit_test_setup_teardown(test, open_with_helpers, close_lua)

static void a_likelihood_whose_parameters_come_from_layers_is_a_loss(void **state)
{
    assert_runs(state,
                "local x = stack('f', {dist.uniform(-1, 1):over{i = 2000}:sample{seed = 1}})\n"
                "local y = dist.poisson_log(1 + 0.8 * x:sum('f')):sample{seed = 2}\n"
                "local w = train(nn.model(function(b)\n"
                "  return -dist.poisson_log(line(b.x)):log_prob(b.y)\n"
                "end), {x = x, y = y}, {steps = 300, lr = 0.1, batch_size = 200,\n"
                "                       learning_rate_schedule = 'linear_decay'}):weights()\n"
                "assert(far(w['line/weight'], 0.8) < 0.06 and far(w['line/bias'], 1) < 0.06)");
}

static void the_gradient_of_a_mean_of_draws_is_that_of_the_mean(void **state)
{
    assert_runs(
        state,
        "local cases = {\n"
        "  function(p) return dist.log_normal(p - 2, 0.5) end,\n"
        "  function(p) return dist.gamma(p, 2) end,\n"
        "  function(p) return dist.gamma(p / 8, 1) end,\n"
        "  function(p) return dist.beta(p, 3) end,\n"
        "  function(p) return dist.truncated_normal(p, 1, 1.5, 4) end,\n"
        "  function(p) return dist.truncated_normal(0, p, p / 4, math.huge) end,\n"
        "}\n"
        "for i, case in ipairs(cases) do\n"
        "  local got = slope(function(p) return case(p):sample{draws = 20000}:mean() end, 2)\n"
        "  local exact = (case(2.001):mean() - case(1.999):mean()) / 0.002\n"
        "  assert(far(got / exact, 1) < 0.03, i .. ': ' .. got:item() .. ' ' .. exact:item())\n"
        "end");
}

static void draws_differ_between_calls_and_steps_but_not_between_meshes(void **state)
{
    assert_runs(state,
                "local net = nn.model(function(b)\n"
                "  local d = dist.gamma(nn.parameter('p', 2) + b.x, 1)\n"
                "  return (d:sample() - d:sample()):square()\n"
                "end)\n"
                "local function losses(mesh) return train(net, {x = fill(0, {i = 9})},\n"
                "  {steps = 2, lr = 0, mesh = mesh}):metric('loss').values end\n"
                "local one, three = losses('data:1'), losses('data:3')\n"
                "assert(one[1] > 0 and one[1] ~= one[2] and math.abs(one[2] - three[2]) < 1e-5)");
    assert_refuses(state, "slope(function(p) return dist.normal(p, 1):sample{seed = 1} end, 0)",
                   "from the run's seed");
    assert_refuses(state, "slope(function(p) return dist.normal(p, 1):bounded(0):sample() end, 0)",
                   "drawn by trial");
}

#define RICH_JOINT                                                                    \
    "local design = dist.normal(0, 1):over{t = 4, k = 2}:sample{seed = 3}\n"          \
    "m = joint.coroutine(function()\n"                                                \
    "  local s = sample('s', dist.normal(0, 1))\n"                                    \
    "  local w = sample('w', dist.normal(0, s:exp()):over{k = 2})\n"                  \
    "  local path = scan('t', 0, dot(design, w, 'k'), function(carry, x)\n"           \
    "    return s * carry + x, carry end)\n"                                          \
    "  local near = positions{k = 2}:eq(positions{j = 2}) * s:exp() + 0.5\n"          \
    "  factor('root', -near:cholesky('k', 'j'):sum())\n"                              \
    "  factor('groups', -path:sum_by(tensor({1, 2, 2, 1}, 't'), {g = 2}):square())\n" \
    "  sample('c', dist.categorical_logit(w))\n"                                      \
    "  sample('y', dist.normal(path + w:at{k = tensor({2, 1, 1, 2}, 't')}, 1))\n"     \
    "end):given{y = tensor({1, 0, 2, 1}, 't')}\n"

static void a_joint_gives_each_example_the_density_that_it_has_alone(void **state)
{
    assert_runs(state, RICH_JOINT
                "local s, c = tensor({0.1, -0.5, 0.7}, 'i'), tensor({0, 1, 1}, 'i')\n"
                "local w = dist.normal(0, 1):over{k = 2}:over{i = 3}:sample()\n"
                "local p = train(nn.model(function(b)\n"
                "  local values = {s = b.s + nn.parameter('p', 0), w = b.w, c = b.c}\n"
                "  nn.output('w', m:log_prob_parts(values).w)\n"
                "  return -nn.output('all', m:log_prob(values))\n"
                "end), {s = s, w = w, c = c}, {steps = 1, lr = 0, precision = 'float64'})\n"
                "  :predict{s = s, w = w, c = c}\n"
                "for i = 1, 3 do\n"
                "  local one = {s = s:at{i = i}, w = w:at{i = i}, c = c:at{i = i}}\n"
                "  assert(far(p.all:at{i = i}, m:log_prob(one)) < 1e-10)\n"
                "  assert(far(p.w:at{i = i}, m:log_prob_parts(one).w) < 1e-10)\n"
                "end\n"
                "local at = {s = 0.3, w = w:at{i = 1}, c = 1}\n"
                "assert(far(m:grad(at).s, slope(function(v)\n"
                "  return m:log_prob{s = v, w = at.w, c = 1} end, 0.3)) < 1e-4)");
    assert_refuses(state, "slope(function(v) return m:log_prob{s = v} end, 0)",
                   "'w' needs a value");
    assert_refuses(state, "slope(function(v) return m:log_prob{ss = v} end, 0)",
                   "unknown variable");
    assert_refuses(state, "slope(function(v) return m:log_prob{s = fill(v, {k = 2})} end, 0)",
                   "may only add dimensions that the model has nowhere");
}

/* The posterior of z given x is normal, with the mean x / 2 and the variance 1 / 2. */
static void an_encoder_learns_the_posterior_of_a_joint(void **state)
{
    assert_runs(state,
                "local m = joint.named{z = dist.normal(0, 1),\n"
                "                      x = function(z) return dist.normal(z, 1) end}\n"
                "local w = train(nn.model(function(b)\n"
                "  local q = dist.normal(line(stack('f', {b.x})), nn.parameter('s', 0):exp())\n"
                "  local z = q:sample()\n"
                "  return q:log_prob(z) - m:log_prob{z = z, x = b.x}\n"
                "end), {x = m:sample{draws = 999}.x}, {steps = 400, lr = 0.05, batch_size = 256,\n"
                "  learning_rate_schedule = 'linear_decay'}):weights()\n"
                "assert(far(w['line/weight'], 0.5) < 0.02 and far((2 * w.s):exp(), 0.5) < 0.02)");
}

static void a_joint_inverts_a_trained_network(void **state)
{
    assert_runs(
        state,
        "local x = stack('f', {positions{i = 8} / 8})\n"
        "run = train(nn.model(function(b) return nn.squared_error(line(b.x), b.y) end),\n"
        "            {x = x, y = 2 * x:sum('f') + 1}, {steps = 300, lr = 0.1})\n"
        "assert(far(nn.with_weights(run, line, tensor({3}, 'f')), 7) < 0.01)\n"
        "local m = joint.coroutine(function()\n"
        "  local cause = sample('x', dist.normal(0, 1):over{f = 1})\n"
        "  sample('y', dist.normal(nn.with_weights(run, line, cause), 1))\n"
        "end)\n"
        "local fit = infer(m:given{y = 6}, {chains = 2, warmup = 150, draws = 400})\n"
        "assert(math.abs(fit:summary()['x[1]'].mean - 2) < 0.1)\n"
        "assert(far(slope(function(p) return nn.with_weights(run, line, stack('f', {p})) end, 0),\n"
        "           2) < 0.01)");
    assert_refuses(state, "nn.with_weights({}, line, tensor({3}, 'f'))", "'line/weight'");
    assert_refuses(state,
                   "joint.coroutine(function() nn.with_weights(run, function(v)\n"
                   "  return v + nn.normal(v) end, sample('x', dist.normal(0, 1))) end)",
                   "draw random numbers");
}

static void layers_with_priors_are_the_joint_that_is_written_by_hand(void **state)
{
    assert_runs(
        state,
        "local x = stack('f', {positions{i = 12} / 6 - 1})\n"
        "local y = x:sum('f'):square()\n"
        "local function net(v) return line(nn.dense('h', v, {from = 'f', to = 3}):tanh()) end\n"
        "local layered = joint.coroutine(function()\n"
        "  local s = sample('s', dist.half_normal(1))\n"
        "  local function prior(name) return dist.normal(0, name:find('bias') and 2 or s) end\n"
        "  derived('at zero', nn.with_priors(prior, net, tensor({0}, 'f')))\n"
        "  sample('y', dist.normal(nn.with_priors(prior, net, x), 0.1))\n"
        "end):given{y = y}\n"
        "local plain = joint.coroutine(function()\n"
        "  local s = sample('s', dist.half_normal(1))\n"
        "  local function dense(name, v, from, sizes, to)\n"
        "    return dot(v, sample(name .. '/weight', dist.normal(0, s):over(sizes)), from)\n"
        "      + sample(name .. '/bias', dist.normal(0, 2):over(to)) end\n"
        "  local h = dense('h', x, 'f', {f = 1, h = 3}, {h = 3}):tanh()\n"
        "  sample('y', dist.normal(dense('line', h, 'h', {h = 3, o = 1}, {o = 1}):sum('o'), 0.1))\n"
        "end):given{y = y}\n"
        "local values = plain:sample()\n"
        "assert(math.abs(layered:log_prob(values) / plain:log_prob(values) - 1) < 1e-12)\n"
        "local fit = infer(layered, {chains = 1, warmup = 100, draws = 100, max_depth = 7})\n"
        "assert(far(fit:predict().y:mean('chain', 'draw'), y) < 0.25)");
    assert_refuses(state, "nn.with_priors(dist.normal(0, 1), line, 1)", "inside joint.coroutine");
    assert_refuses(state,
                   "joint.coroutine(function() nn.with_priors(1, line, tensor({0}, 'f')) end)",
                   "the prior of 'line/weight' must be a distribution");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        mixing_test(a_likelihood_whose_parameters_come_from_layers_is_a_loss),
        mixing_test(the_gradient_of_a_mean_of_draws_is_that_of_the_mean),
        mixing_test(draws_differ_between_calls_and_steps_but_not_between_meshes),
        mixing_test(a_joint_gives_each_example_the_density_that_it_has_alone),
        mixing_test(an_encoder_learns_the_posterior_of_a_joint),
        mixing_test(a_joint_inverts_a_trained_network),
        mixing_test(layers_with_priors_are_the_joint_that_is_written_by_hand),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
