/* Ops and distributions from plugins, as the program's users meet them. The tests of the op table
 * and of the families cover the bundled ones too. */
#include "src/base/text.h"
#include "tests/plugins/built.h"
#include "tests/support/program.h"

#define WITH_MATHS "--plugin", BUILT("maths")

static const char helpers[] =
    "function near(got, want, within)\n"
    "  if type(got) ~= 'number' then got, want = (got - want):abs():max():item(), 0 end\n"
    "  assert(math.abs(got - want) <= (within or 1e-12), got .. ' is not ' .. want)\n"
    "end\n"
    "function refused(part, f)\n"
    "  local ok, message = pcall(f)\n"
    "  assert(not ok and message:find(part, 1, true), message)\n"
    "end\n";

static const char *run_lua(const char *code)
{
    wf_text text = {0};
    wf_text_add(&text, "%s%s", helpers, code);
    scratch_write("test.lua", wf_text_string(&text));
    wf_text_clear(&text);
    return weft_ok("run", WITH_MATHS, "test.lua").out;
}

static void bundled_examples_give_known_values(void **state)
{
    (void)state;
    run_lua("local x = tensor({{1, 0.8, -2}, {0.1, 1.1, 0.2}, {1e9, 1e9, 0}}, 'row', 'k')\n"
            "local y = tensor({{0.6, 0.4, 0}, {0, 0.95, 0.05}, {0.5, 0.5, 0}}, 'row', 'k')\n"
            "near(x:sparsemax('k'), y)\n"
            "near(x:float32():sparsemax('k'), y, 1e-7)\n"
            "near(x:sparsemax('row'):at{k = 3}, tensor({0, 0.6, 0.4}, 'row'))\n"
            "near(tensor({0, -1 / 0}, 'k'):sparsemax(), tensor({1, 0}, 'k'))\n"
            "assert(json.encode(tensor({0, 0 / 0, 1}, 'k'):sparsemax():min()) == '\"nan\"')\n"
            /* log(2 phi(1) Phi(3) / 2), and log(2 phi(10) Phi(-30) / 2) */
            "local d = dist.skew_normal(1, 2, 3)\n"
            "near(d:log_prob(3):item(), -1.4189385332046727 + math.log(0.9986501019683699))\n"
            "near(d:log_prob(-19):item(), -50.9189385332046727 - 454.3212439563432, 1e-9)\n"
            "near(dist.skew_normal(1, 2, 0):log_prob(0.3), dist.normal(1, 2):log_prob(0.3))\n"
            "near(d:mean():item(), 1 + 2 * math.sqrt(1.8 / math.pi))\n"
            "near(d:variance():item(), 4 * (1 - 1.8 / math.pi))\n"
            "local far = joint.named{x = d}\n" /* In either tail it is a normal. */
            "near(far:grad{x = 2001}.x:item(), -500, 1e-6)\n"
            "near(far:grad{x = -1999}.x:item(), 5000, 1e-2)\n"
            "refused('scale is -2', function() dist.skew_normal(1, -2, 3):log_prob(0) end)\n"
            "refused('no closed form', function() d:cdf(0) end)\n"
            "refused('no closed form', function() d:entropy() end)\n");
}

static void ops_follow_their_shape_rules(void **state)
{
    (void)state;
    run_lua("local x = tensor({{1, 2, 6}, {2, 4, 2}}, 'row', 'k')\n"
            "near(x:distance(tensor({0, 1}, 'row'), 'row'), tensor({2, 13, 37}, 'k'))\n"
            "near(x:stretch(tensor({1, 2}, 'row'), 'k'), x * tensor({1, 2}, 'row'))\n"
            "near(x:ratios('k', 'j'), tensor({{2, 3}, {2, 0.5}}, 'row', 'j'))\n"
            "assert(tostring(x:float32():ratios('k', 'j')):find('float32'))\n"
            "near(x:minor(2, 3, x), x * x - 6)\n"
            "near(tensor(3):length(4):item(), 5)\n"
            "refused(\"must have just 'k'\", function() x:distance(1, 'k') end)\n"
            "refused('must have none', function() x:stretch(x, 'k') end)\n"
            "refused('must have just', function() x:ratios('k', 'row') end)\n"
            "refused(\"'k'\", function() x:distance(tensor({0, 1}, 'k'), 'k') end)\n"
            "refused('1 dimension, but 0 were named', function() x:sparsemax() end)\n"
            "refused(\"'rwo'\", function() x:sparsemax('rwo') end)\n"
            "refused('x:length(y)', function() x:length() end)\n"
            "refused('needs two values', function() tensor({1}, 'i'):ratios('i', 'j') end)\n"
            "refused('a value is 0', function() (x - 1):ratios('k', 'j') end)\n");
}

static void distributions_have_what_their_plugin_gives(void **state)
{
    (void)state;
    run_lua("local p, g = dist.pareto(2, 3), dist.geometric(0.25)\n"
            "near(p:log_prob(4):item(), math.log(3 / 32))\n"
            "assert(p:log_prob(1):item() == -1 / 0 and g:log_prob(0.5):item() == -1 / 0)\n"
            "near(p:cdf(tensor({-1, 2, 4, 1 / 0}, 'i')), tensor({0, 0, 7 / 8, 1}, 'i'))\n"
            "near(p:quantile(7 / 8):item(), 4)\n"
            "near(g:cdf(tensor({-1, 0, 1.5}, 'i')), tensor({0, 1 / 4, 7 / 16}, 'i'))\n"
            "refused('quantile of geometric', function() g:quantile(0.5) end)\n"
            "local mixed = joint.named{x = dist.mixture({0.5, 0.5}, {p, dist.normal(0, 1)})}\n"
            "near(mixed:grad{x = -1}.x:item(), 1)\n"
            "local m = joint.named{a = p:over{i = 7}, b = g:over{i = 7}}\n"
            "local whole, split = m:sample{}, m:sample{mesh = 'a:3', layout = 'i:a'}\n"
            "near(whole.a, split.a, 0) near(whole.b, split.b, 0)\n");
}

/* Long enough to run in tiles. The branch that is not taken has a slope of NaN. */
static void gradients_in_joints_match_those_of_built_in_ops(void **state)
{
    (void)state;
    run_lua("local x = dist.normal(0, 1):over{i = 9000}:over{k = 2}:sample()\n"
            "local function grad(f, options)\n"
            "  local m = joint.coroutine(function()\n"
            "    factor('f', f(sample('w', dist.normal(0, 1):over{k = 2})))\n"
            "  end)\n"
            "  return m:grad({w = tensor({0.3, -2}, 'k')}, options).w\n"
            "end\n"
            "local want = grad(function(w) return (w ^ 2 + x ^ 2):sqrt():exp():log() end)\n"
            "local function own(w) return w:length(x):exp():log() end\n"
            "near(grad(own), want, 1e-8)\n"
            "near(grad(own, {mesh = 'a:3', layout = 'i:a'}), want, 1e-8)\n"
            "near(grad(function(w) return where(w:gt(9), (0 * w):length(0), 0) end),\n"
            "     tensor({-0.3, 2}, 'k'))\n"
            "refused(\"'ratios' has no gradient\", function()\n"
            "  grad(function(w) return w:ratios('k', 'j') end)\n"
            "end)\n");
}

static void a_distribution_serves_every_style_and_a_stored_fit(void **state)
{
    (void)state;
    run_lua("local function like(shape) return dist.pareto(2, shape):over{i = 50} end\n"
            "local y = like(3):sample{seed = 4}\n"
            "local prior = dist.gamma(2, 1)\n"
            "local named = joint.named{shape = prior, y = like}\n"
            "local listed = joint.sequential{prior, like}\n"
            "local traced = joint.coroutine(function()\n"
            "  local shape = sample('shape', prior)\n"
            "  sample('y', like(shape))\n"
            "  sample('n', dist.geometric(0.5))\n"
            "end):given{y = y, n = 1}\n"
            "local total = named:log_prob{shape = 3, y = y}\n"
            "near(listed:log_prob{shape = 3, var1 = y}, total)\n"
            "near(traced:log_prob{shape = 3}, total + math.log(0.25))\n"
            "local run = infer(traced, {chains = 2, warmup = 200, draws = 300, mesh = 'a:2',\n"
            "                           layout = 'i:a'})\n"
            "local shape = run:summary().shape\n" /* The gamma prior is conjugate. */
            "near(shape.mean, 52 / (1 + (y / 2):log():sum():item()), 4 * shape.mcse)\n"
            "assert(run:predict().y:min():item() >= 2)\n");
    weft_ok("rerun", "last", WITH_MATHS);
    assert_contains(weft_ok("predict", "last", WITH_MATHS).out, "y[1]");
    assert_contains(weft_ok("show", "last").out, "shape");
    assert_contains(assert_status(weft("rerun", "last"), 1).err, "needs the plugin 'maths'");
}

static void an_op_trains_in_a_network_on_any_layout(void **state)
{
    (void)state;
    const char *out = run_lua(
        "local x = dist.normal(0, 1):over{example = 80}:over{feature = 4}:sample():float32()\n"
        "local d = {x = x, y = x:max('feature')}\n"
        "local net = nn.model(function(batch)\n"
        "  local shares = nn.dense('gate', batch.x, {to = {gate = 4}}):sparsemax('gate')\n"
        "  return (dot(shares, batch.x:rename{feature = 'gate'}, 'gate') - batch.y)\n"
        "    :length(0.1):mean()\n"
        "end)\n"
        "local split = {data = d, mesh = 'a:2;b:2', layout = 'batch:a;gate:b'}\n"
        "print(plan(net, split))\n"
        "print(profile(net, split))\n"
        "local function losses(mesh, layout)\n"
        "  local options = {steps = 40, learning_rate = 0.05, mesh = mesh, layout = layout}\n"
        "  return tensor(train(net, d, options):metric('loss').values, 'step')\n"
        "end\n"
        "local whole = losses('a:1')\n"
        "near(losses(split.mesh, split.layout), whole, 1e-4)\n"
        "assert(whole:at{step = 40}:item() < whole:at{step = 1}:item() / 2)\n");
    assert_contains(out, "sparsemax");
    assert_contains(out, "length.slopes");
    weft_ok("rerun", "last", WITH_MATHS);
}

static void rows_join_a_state_that_is_open_already(void **state)
{
    (void)state;
    copy_file(BUILT("maths"), "maths.so", SIZE_MAX);
    copy_file(BUILT("maths_clashing"), "clashing.so", SIZE_MAX);
    const program_options typed = {
        .input = "print(pcall(plugin, 'clashing.so'))\n"
                 "assert(not rawget(dist, 'pareto'))\n"
                 "coroutine.wrap(function() plugin('maths.so') end)()\n"
                 "print(tensor(3):length(4):item(), dist.pareto(2, 3):mode():item())\n"
                 "help('distance')\n"};
    const char *out = assert_status(program_run(&typed, (const char *const[]){NULL}), 0).out;
    assert_contains(out, "the op 'clamp': the name is taken by a built-in method");
    assert_contains(out, "5.0\t2.0");
    assert_contains(out, "x:distance(y, dim)");
    assert_contains(weft_ok("help", "dist.skew_normal").out, "dist.skew_normal(loc, scale, shape)");
    assert_null(strstr(weft_ok("plugins", WITH_MATHS).out, ".slopes"));
}

static void check_passes_what_is_right(void **state)
{
    (void)state;
    assert_contains(weft_ok("plugin", "check", "sparsemax").out, "sharding  ok");
    assert_contains(weft_ok("plugin", "check", "skew_normal").out, "variance  ok");
    assert_contains(weft_ok("plugin", "check", "catch").out, "no op or distribution");
    assert_contains(weft_ok("plugin", "check", BUILT("maths")).out,
                    "op ratios\n  value     ok\n  gradient  not given\n  sharding  ok\n");
}

static void check_finds_each_mistake(void **state)
{
    (void)state;
    const program_result result = assert_status(weft("plugin", "check", BUILT("maths_wrong")), 1);
    const char *const in_order[] = {
        "distribution pareto",
        "gradient  WRONG: by shape",
        "cdf       WRONG",
        "entropy   WRONG",
        "mode      WRONG",
        "distribution geometric",
        "draws     WRONG",
        "mean      WRONG",
        "op distance",
        "gradient  WRONG: by x",
        "sharding  WRONG: with 'k' split",
        "op stretch",
        "the gradient of 'stretch': unknown op 'mull'; did you mean 'mul'?",
        "float32   WRONG",
        "op ratios",
        "example   WRONG",
        "op length",
        "gradient  WRONG: by y",
    };
    const char *rest = result.out;
    for (int i = 0; i < WF_COUNT(in_order); i++) {
        assert_contains(rest, in_order[i]);
        rest = strstr(rest, in_order[i]);
    }
    assert_null(strstr(strstr(rest, "op minor"), "WRONG"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bundled_examples_give_known_values),
        cmocka_unit_test(ops_follow_their_shape_rules),
        cmocka_unit_test(distributions_have_what_their_plugin_gives),
        cmocka_unit_test(gradients_in_joints_match_those_of_built_in_ops),
        cmocka_unit_test(a_distribution_serves_every_style_and_a_stored_fit),
        cmocka_unit_test(an_op_trains_in_a_network_on_any_layout),
        cmocka_unit_test(rows_join_a_state_that_is_open_already),
        cmocka_unit_test(check_passes_what_is_right),
        cmocka_unit_test(check_finds_each_mistake),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
