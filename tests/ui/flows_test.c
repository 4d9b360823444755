/* MADE, reversible layers and transformed distributions, from Lua. */
#include "tests/support/lua.h"

/* `weighted` gives a layer over d = size the weights of a network that has it, made random. */
static void define_helpers(void **state)
{
    assert_runs(
        state,
        "function near(a, b, by)\n"
        "  local gap = ((a - b) + fill(0, {one = 1})):abs():max():item()\n"
        "  assert(gap <= (by or 1e-9), gap)\n"
        "end\n"
        "function noise(seed, sizes) return dist.normal(fill(0, sizes), 1):sample{seed = seed} "
        "end\n"
        "function normal(size) return dist.normal(0, 1):over{d = size} end\n"
        "function fit(layer, x, options)\n"
        "  options = options or {}\n"
        "  options.steps, options.examples = options.steps or 1, 'row'\n"
        "  options.mesh = options.mesh or 'data:1'\n"
        "  local function loss(batch) return -layer(normal(x:size('d'))):log_prob(batch.x) end\n"
        "  return train(nn.model(loss), {x = x}, options)\n"
        "end\n"
        "function weighted(layer, size)\n"
        "  local weights = fit(layer, noise(1, {row = 20, d = size})):weights()\n"
        "  for name, w in pairs(weights) do\n"
        "    if not name:find('degrees') then weights[name] = 0.2 * dist.normal(0 * w, "
        "1):sample{seed = #name} end\n"
        "  end\n"
        "  return layer:with(weights)\n"
        "end\n"
        "function jacobian(f, x)\n"
        "  local size = x:size('d')\n"
        "  local nudge = 1e-6 * positions{d = size}:eq(positions{by = size})\n"
        "  return (f(x + nudge) - f(x - nudge)) / 2e-6\n"
        "end\n"
        "function log_det(j)\n"
        "  local square = dot(j, j:rename{d = 'e'}, 'by'):cholesky('d', 'e')\n"
        "  return (square * positions{d = j:size('d')}:eq(positions{e = j:size('d')})):sum('e')\n"
        "    :log():sum()\n"
        "end\n"
        "local function parts(x)\n"
        "  local kept = positions{d = x:size('d')}:eq(1)\n"
        "  local h = nn.dense('h', x * kept, {from = 'd', to = 5}):tanh()\n"
        "  return (1 - kept) * nn.dense('out', h, {to = {d = x:size('d')}})\n"
        "end\n"
        "coupling = nn.reversible(function(x) local a = parts(x) return x * a:exp() + a, a end,\n"
        "  function(y) local a = parts(y) return (y - a) * (-a):exp() end,\n"
        "  {along = 'd', name = 'coupling'})\n"
        "function everything(order)\n"
        "  return nn.chain{nn.maf('m', {hidden = {6}, input_order = 'random', activation = "
        "'tanh'}),\n"
        "    nn.permute(order, {along = 'd'}), coupling, nn.actnorm('a'):reversed(), "
        "nn.affine(0.1, -0.9),\n"
        "    nn.maf('n', {hidden = {}, input_order = order}):reversed()}\n"
        "end");
}

static void a_made_depends_on_exactly_what_its_masks_reach(void **state)
{
    define_helpers(state);
    assert_runs(
        state,
        "for _, o in ipairs{{}, {hidden = {7, 5}, input_order = {3, 1, 4, 2}}, {hidden = {2}},\n"
        "    {hidden = {9, 9}, input_order = 'random', hidden_order = 'random'}} do\n"
        "  local all = {along = 'd', channels = 'c', units = 2, activation = o.hidden and 'tanh'}\n"
        "  for key, value in pairs(o) do all[key] = value end\n"
        "  local net = nn.model(function(batch)\n"
        "    return nn.output('y', nn.made('made', batch.x, all)):square():sum('d', 'unit')\n"
        "  end)\n"
        "  local x = noise(1, {row = 20, d = 4, c = 3})\n"
        "  local run = train(net, {x = x}, {steps = 3, examples = 'row', mesh = 'data:1', seed = "
        "5})\n"
        "  local first = x:at{row = 1}\n"
        "  local moved = first + positions{row = 5}:eq(positions{d = 4})\n"
        "  local y = run:predict{x = moved}.y:rename{d = 'd_out'}\n"
        "  local change = (y:slice{row = {1, 4}} - y:at{row = 5}):abs():min('unit'):rename{row = "
        "'d'}\n"
        "  local most = (y:slice{row = {1, 4}} - y:at{row = 5}):abs():max('unit'):rename{row = "
        "'d'}\n"
        "  o.weights = run\n"
        "  local reaches = nn.made_masks({d = 4}, o).reaches\n"
        "  near(change:gt(0), reaches, 0)\n"
        "  near(most:gt(0), reaches, 0)\n"
        "end");
}

static void random_degrees_follow_the_seed_and_not_the_layout(void **state)
{
    define_helpers(state);
    assert_runs(state,
                "local o = {hidden = {40}, input_order = 'random', hidden_order = 'random'}\n"
                "local function degrees(options)\n"
                "  local w = fit(nn.maf('m', o), noise(1, {row = 20, d = 9}), options):weights()\n"
                "  return w['m/degrees'], w['m/hidden1/degrees']\n"
                "end\n"
                "local input, hidden = degrees{}\n"
                "near(input:eq(positions{k = 9}):sum('d'), 1, 0)\n"
                "assert(hidden:min():item() == 1 and hidden:max():item() == 8)\n"
                "local same, split = degrees{steps = 3, mesh = 'a:3', layout = 'hidden1:a'}\n"
                "near(input, same, 0) near(hidden, split, 0)\n"
                "assert((degrees{seed = 2} - input):abs():sum():item() > 0)");
}

static void orders_must_be_permutations(void **state)
{
    assert_refuses(state, "nn.made_masks(3, {input_order = {1, 1, 3}})", "but has 1 twice");
    assert_refuses(state, "nn.made_masks(3, {input_order = {0, 1, 2}})", "each of 1 to 3 once");
    assert_refuses(state, "nn.made_masks(3, {input_order = {2, 1}})",
                   "2 entries, but 'input' has 3");
    assert_refuses(state, "nn.made_masks(3, {input_order = 'up'})", "no order 'up'");
    assert_refuses(state, "nn.maf('m', {hidden_order = 'right-to-left'})", "no hidden_order");
    assert_refuses(state, "nn.maf('m', {clamp = 0})", "above 0");
    assert_gives(state, "nn.permute{3, 1, 2}(tensor({10, 20, 30}, 'i'))", "[30.0,10.0,20.0]");
}

static void a_chain_is_undone_and_has_the_determinant_of_its_jacobian(void **state)
{
    define_helpers(state);
    assert_runs(state, "local f = weighted(everything{2, 3, 1}, 3)\n"
                       "local x = noise(2, {d = 3})\n"
                       "local y = f(x)\n"
                       "assert((y - x):abs():min():item() > 0.01)\n"
                       "near(f:reverse(y), x) near(f:reversed()(y), x)\n"
                       "near(f:forward_log_det(x), log_det(jacobian(f, x)), 1e-6)\n"
                       "near(f:reverse_log_det(y), log_det(jacobian(f:reversed(), y)), 1e-6)\n"
                       "near(f:reversed():forward_log_det(y), -f:forward_log_det(x))\n"
                       "local many = x + fill(0, {batch = 2, row = 5})\n"
                       "near(f:forward_log_det(many, 'd'), f:forward_log_det(x))\n"
                       "near(f:forward_log_det(many), 5 * f:forward_log_det(x))");
}

static void transformed_densities_integrate_to_one_and_match_their_draws(void **state)
{
    define_helpers(state);
    assert_runs(state,
                "local d = weighted(everything{2, 1}, 2)(normal(2))\n"
                "local grid = stack('d', {positions{i = 200} * 0.15 - 15, positions{j = 200} * "
                "0.15 - 15})\n"
                "local mass = d:log_prob(grid):exp() * 0.15 ^ 2\n"
                "near(mass:sum(), 1, 1e-3)\n"
                "near(d:sample{draws = 10000}:mean('draw'), (mass * grid):sum('i', 'j'), 0.06)\n"
                "local a = nn.actnorm('a'):with{['a/bias'] = fill(1, {d = 1}), ['a/log_scale'] = "
                "fill(0.7, {d = 1})}\n"
                "local line = positions{i = 400} * 0.1 - 20\n"
                "near(a(normal(1)):log_prob(line):exp():sum() * 0.1, 1)\n"
                "near(a:reversed()(normal(1)):log_prob(line):exp():sum() * 0.1, 1)\n"
                "near(nn.exp():reversed()(dist.gamma(3, 2)):log_prob(line):exp():sum() * 0.1, 1)");
}

static void the_clamp_bounds_each_log_scale(void **state)
{
    assert_runs(state,
                "local w = {['m/out/weight'] = fill(0, {d = 2, d_out = 2, shift_scale = 2}),\n"
                "  ['m/out/bias'] = fill(4, {d_out = 2, shift_scale = 2})}\n"
                "local function log_det(clamp)\n"
                "  return nn.maf('m', {hidden = {}, clamp = clamp}):with(w)\n"
                "    :forward_log_det(fill(0, {d = 2})):item()\n"
                "end\n"
                "assert(math.abs(log_det() - 10 * fill(0.8, {}):tanh():item()) < 1e-12)\n"
                "assert(log_det(math.huge) == 8)");
}

static void distribution_functions_agree_with_densities_and_quantiles(void **state)
{
    define_helpers(state);
    assert_runs(
        state,
        "local p = tensor({1e-4, 0.2, 0.5, 0.9}, 'i')\n"
        "local cube = nn.reversible(function(x) return x ^ 3 end, function(y) return y ^ (1 / 3) "
        "end)\n"
        "for _, d in ipairs{dist.normal(1, 2), dist.half_normal(2), dist.log_normal(1, 0.5),\n"
        "    dist.truncated_normal(1, 2, 0, 5), dist.truncated_normal(0, 1, 9, math.huge),\n"
        "    dist.cauchy(1, 2), dist.half_cauchy(2), dist.laplace(1, 2), dist.logistic(1, 2),\n"
        "    dist.gumbel(1, 2), dist.exponential(2), dist.weibull(1.5, 2), dist.uniform(-1, 2),\n"
        "    nn.chain{nn.affine(1, -2), nn.exp()}(dist.gumbel(0, 0.3)), cube(dist.log_normal(0, "
        "0.3)),\n"
        "    nn.sigmoid():reversed()(dist.uniform(0, 1))} do\n"
        "  local x = d:quantile(p)\n"
        "  near(d:cdf(x), p) near(d:survival(x), 1 - p) near(d:log_cdf(x), p:log(), 1e-7)\n"
        "  near((d:cdf(x + 1e-7) - d:cdf(x - 1e-7)) / 2e-7, d:log_prob(x):exp(), 1e-5)\n"
        "  near(d:cdf(-1e300), 0) near(d:log_survival(-1e300), 0) near(d:cdf(1e300), 1)\n"
        "end\n"
        "near(dist.exponential(2):log_survival(500), -1000)\n"
        "assert(tostring(dist.normal(0, 1):exp():quantile(2):item()):find('nan'))");
    assert_refuses(state, "dist.gamma(1, 2):exp():cdf(1)", "no closed form for the cdf");
    assert_refuses(state, "dist.normal(0, 1):bounded(0):cdf(1)", "not normalised");
    assert_refuses(state, "nn.permute{2, 1}(normal(2)):quantile(0.5)",
                   "mixes the elements along 'd'");
}

static void entropy_needs_a_constant_determinant(void **state)
{
    define_helpers(state);
    assert_runs(
        state,
        "local s = tensor({0.5, -0.2}, 'd')\n"
        "local a = nn.actnorm('a'):with{['a/bias'] = s, ['a/log_scale'] = s}\n"
        "local base = normal(2):over{row = 3}\n"
        "local triple = nn.reversible(function(x) return 3 * x end, function(y) return y / 3 end)\n"
        "near(a(base):entropy(), base:entropy() + 3 * 0.3)\n"
        "near(nn.chain{a:reversed(), nn.permute({2, 1}, {along = 'd'}), triple}(base):entropy(),\n"
        "  base:entropy() - 3 * 0.3 + 6 * math.log(3))\n"
        "near(nn.permute{2, 1}(a(normal(2))):stddev(), tensor({-0.2, 0.5}, 'd'):exp())\n"
        "near(nn.affine(1, 2):reverse(dist.normal(3, 1)):variance(), 0.25)");
    assert_refuses(state, "nn.exp()(normal(2)):entropy()", "no closed form for the entropy");
    assert_refuses(state, "nn.maf('m')(normal(2)):entropy()", "no closed form for the entropy");
    assert_refuses(state, "coupling(normal(2)):entropy()", "no closed form for the entropy");
}

static void misuse_is_refused(void **state)
{
    define_helpers(state);
    assert_refuses(state, "nn.maf('m')(fill(0, {d = 2}))", "flow:with(run)");
    assert_refuses(state, "nn.maf('m')(normal(2)):log_prob(0)", "flow:with(run)");
    assert_refuses(state, "nn.maf('m')(normal(2)):sample()", "flow:with(run)");
    assert_refuses(state, "infer(joint.named{x = nn.maf('m')(normal(2))})", "flow:with(run)");
    assert_refuses(state, "nn.actnorm('a'):with{b = 1}(fill(0, {d = 2}))", "have no 'a/bias'");
    assert_refuses(state, "nn.actnorm('a'):with{['a/bias'] = 1}(fill(0, {d = 2}))", "needs [d=2]");
    assert_refuses(state, "nn.maf('m')(dist.normal(0, 1))", ":over");
    assert_refuses(state, "nn.maf('m')(normal(2):over{e = 2})", "could be any of");
    assert_refuses(state, "nn.exp():reversed()(normal(2)):log_prob(0)", "the map is reversed");
    assert_refuses(state, "nn.exp()(dist.poisson(1))", "has no density");
    assert_refuses(
        state, "nn.permute({2, 1}, {along = 'd'}):forward_log_det(fill(0, {a = 2, d = 2}), 'a')",
        "an example must span that");
    assert_runs(state, "function own(f, inverse) return nn.reversible(f, inverse or f, {along = "
                       "'d'})(normal(2)) end");
    assert_refuses(state, "own(function(x) return -x end)", "its log-determinant too");
    assert_refuses(state,
                   "own(function(x) return (x * fill(-1, {row = 1})):sum('row'), 0 end)\n"
                   "  :log_prob(fill(0, {row = 1}))",
                   "a dimension 'row'");
    assert_refuses(state, "own(function(x) return x:sum('d'), 0 end)", "must keep them all");
    assert_refuses(state, "own(function(x) return x + 1, 0 end):log_prob(0)",
                   "must undo the first");
    assert_refuses(state, "own(function(x) return nn.log('x', x), 0 end)", "can only compute");
}

static void a_permutation_moves_discrete_values(void **state)
{
    define_helpers(state);
    assert_runs(state, "local base = dist.poisson(tensor({1, 9}, 'd')):independent()\n"
                       "near(nn.permute{2, 1}(base):log_prob(tensor({7, 0}, 'd')),\n"
                       "  base:log_prob(tensor({0, 7}, 'd')))");
}

static void a_trained_flow_is_a_node_of_a_sharded_joint(void **state)
{
    define_helpers(state);
    assert_runs(
        state, "local f = weighted(everything{2, 1}, 2)\n"
               "local m = joint.coroutine(function()\n"
               "  local x = sample('x', f(normal(2)))\n"
               "  sample('y', nn.chain{f, nn.affine(x, 1)}(normal(2)):over{row = 5})\n"
               "end)\n"
               "local split = {mesh = 'a:2;b:2', layout = 'row:a;hidden1:b'}\n"
               "local v = m:sample{seed = 3}\n"
               "near(m:sample{seed = 3, mesh = split.mesh, layout = split.layout}.y, v.y)\n"
               "local d = f(normal(2))\n"
               "near(m:log_prob(v, split), d:log_prob(v.x) + d:log_prob(v.y - v.x):sum())\n"
               "near(m:distributions(v).y:log_prob(v.y), m:log_prob_parts(v).y)\n"
               "local function total(x) return d:log_prob(x) + d:log_prob(v.y - x):sum('row') end\n"
               "near(m:grad(v, split).x, jacobian(total, v.x):rename{by = 'd'}, 1e-5)\n"
               "local grid = stack('d', {positions{i = 80} * 0.1 - 4, positions{j = 80} * 0.1 - "
               "4}) + v.x\n"
               "local weight = total(grid):exp()\n"
               "local mean = (weight * grid):sum('i', 'j') / weight:sum()\n"
               "local run = infer(m:given{y = v.y}, {chains = 1, warmup = 150, draws = 300,\n"
               "  mesh = 'a:2', layout = 'row:a'})\n"
               "for i = 1, 2 do\n"
               "  local x = run:summary()['x[' .. i .. ']']\n"
               "  near(mean:at{d = i}, x.mean, 4 * x.mcse)\n"
               "end");
}

/* The rate is too small to show, and each batch is half of the data. */
static void actnorm_starts_once_from_the_whole_first_batch_layer_by_layer(void **state)
{
    define_helpers(state);
    assert_runs(
        state,
        "local net = nn.model(function(batch)\n"
        "  local first = nn.actnorm('a')(batch.x)\n"
        "  local second = nn.actnorm('b')(first:exp())\n"
        "  nn.log('off', first:mean('batch'):abs() + second:mean('batch'):abs())\n"
        "  nn.log('spread', (first:square() + second:square()) / 2)\n"
        "  return (second - 3):square():sum('d')\n"
        "end)\n"
        "local x = 5 + noise(1, {row = 40, d = 3}) * positions{d = 3}\n"
        "local function start(mesh, layout, rate)\n"
        "  return train(net, {x = x}, {examples = 'row', steps = 2, batch_size = 18, mesh = mesh,\n"
        "    layout = layout, learning_rate = rate})\n"
        "end\n"
        "local one = start('a:1', nil, 1e-12)\n"
        "near(one:metric('off').values[1], 0, 1e-5) near(one:metric('spread').values[1], 1, 1e-5)\n"
        "assert(one:metric('off').values[2] > 0.05)\n"
        "local w, split = one:weights(), start('a:4;b:2', 'batch:a;d:b', 1e-12):weights()\n"
        "near(w['a/initialized'], 1, 0)\n"
        "one:resume{steps = 3}\n"
        "for name, value in pairs(w) do\n"
        "  near(split[name], value, 1e-5) near(one:weights()[name], value, 1e-6)\n"
        "end\n"
        "assert((start('a:1', nil, 0.1):weights()['b/bias'] - w['b/bias']):min():item() > 0)");
}

static void a_flow_learns_from_its_own_draws(void **state)
{
    define_helpers(state);
    assert_runs(state,
                "local f, target = nn.maf('m', {hidden = {4}}), dist.normal(1, 0.5):over{d = 3}\n"
                "local net = nn.model(function(batch)\n"
                "  local z = nn.normal(batch.x)\n"
                "  nn.log('peak', f(normal(3)):log_prob(1))\n"
                "  return normal(3):log_prob(z) - f:forward_log_det(z) - target:log_prob(f(z))\n"
                "end)\n"
                "local run = train(net, {x = noise(1, {row = 100, d = 3})},\n"
                "  {examples = 'row', steps = 150, learning_rate = 0.02, mesh = 'data:1'})\n"
                "near(run:metric('peak').last, target:log_prob(1), 0.3)");
}

static void a_flow_trains_alike_by_itself_and_in_a_joint(void **state)
{
    define_helpers(state);
    assert_runs(state,
                "local f, x = everything{2, 1}, 3 + 2 * noise(1, {row = 40, d = 2})\n"
                "local m = joint.named{x = f(normal(2))}\n"
                "local net = nn.model(function(batch) return -m:log_prob{x = batch.x} end)\n"
                "local run = train(net, {x = x}, {steps = 3, examples = 'row', mesh = 'data:1'})\n"
                "near(run:metric('loss').last, fit(f, x, {steps = 3}):metric('loss').last, 1e-4)");
}

static void a_layer_of_ones_own_takes_a_condition_for_each_example(void **state)
{
    define_helpers(state);
    assert_runs(state,
                "local function given(c)\n"
                "  return nn.reversible(function(x, c) return x:cumsum('d') + c:sum(), 0 end,\n"
                "    function(y, c) y = y - c:sum() return y - y:shift('d', 1, 0) end,\n"
                "    {along = 'd', arguments = {c}})\n"
                "end\n"
                "local c, x = noise(1, {batch = 4, k = 2}), noise(2, {batch = 4, d = 3})\n"
                "local y = given(c)(x)\n"
                "near(y, x:cumsum('d') + c:sum('k'))\n"
                "near(given(c)(normal(3)):log_prob(y), normal(3):log_prob(x))\n"
                "assert(given(c)(normal(3)):sample():size('batch') == 4)");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        lua_test(a_made_depends_on_exactly_what_its_masks_reach),
        lua_test(random_degrees_follow_the_seed_and_not_the_layout),
        lua_test(orders_must_be_permutations),
        lua_test(a_chain_is_undone_and_has_the_determinant_of_its_jacobian),
        lua_test(transformed_densities_integrate_to_one_and_match_their_draws),
        lua_test(the_clamp_bounds_each_log_scale),
        lua_test(distribution_functions_agree_with_densities_and_quantiles),
        lua_test(entropy_needs_a_constant_determinant),
        lua_test(misuse_is_refused),
        lua_test(a_permutation_moves_discrete_values),
        lua_test(a_trained_flow_is_a_node_of_a_sharded_joint),
        lua_test(a_flow_learns_from_its_own_draws),
        lua_test(a_flow_trains_alike_by_itself_and_in_a_joint),
        lua_test(a_layer_of_ones_own_takes_a_condition_for_each_example),
        lua_test(actnorm_starts_once_from_the_whole_first_batch_layer_by_layer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
