/* Distributions as users meet them. Closed forms are checked against seeded draws, so that draws,
 * densities and formulas each vouch for the others. */
#include "tests/support/lua.h"
#include "tests/support/program.h"

static const char helpers[] =
    "N = 6000\n"
    "function K(list) return tensor(list, 'k') end\n"
    "L = tensor({{2, 0, 0}, {1, 0.5, 0}, {-1, 0.3, 1}}, 'k', 'j')\n"
    "function near(a, b, tolerance)\n"
    "  local gap = (tensor(0) + a - b):abs():max():item()\n"
    "  assert(gap <= (tolerance or 1e-10), ('%s is not %s'):format(tostring(a), tostring(b)))\n"
    "end\n"
    "function draws(d) return d:over{n = N}:sample() end\n"
    "function averages(x, want, what)\n"
    "  local mean = x:mean('n')\n"
    "  local error = (((x - mean) ^ 2):mean('n') / N):sqrt()\n"
    "  assert(((mean - want):abs() - 4.5 * error):lt(1e-9):min():item() == 1,\n"
    "         ('%s: draws give %s, and the formula %s'):format(what, tostring(mean), "
    "tostring(want)))\n"
    "end\n"
    "function check_moments(d)\n"
    "  local x = draws(d)\n"
    "  averages(x, d:mean(), tostring(d) .. ' mean')\n"
    "  averages((x - d:mean()) ^ 2, d:variance(), tostring(d) .. ' variance')\n"
    "  near(d:stddev() ^ 2, d:variance())\n"
    "end\n"
    "function check_entropy(d) averages(-d:log_prob(draws(d)), d:entropy(), tostring(d)) end\n"
    "function check_mode(d)\n"
    "  assert(d:log_prob(d:mode()):item() >= d:log_prob(draws(d)):max():item() - 1e-12, "
    "tostring(d))\n"
    "end\n"
    "function check_all(d) check_moments(d) check_entropy(d) check_mode(d) end\n"
    "function check_covariance(d)\n"
    "  local offsets = draws(d) - d:mean()\n"
    "  averages(offsets * offsets:rename{k = 'k2'}, d:covariance(), tostring(d))\n"
    "end\n"
    "function check_divergence(p, q)\n"
    "  local x = draws(p)\n"
    "  averages(p:log_prob(x) - q:log_prob(x), p:kl(q), tostring(p) .. ' and ' .. tostring(q))\n"
    "  near(p:cross_entropy(q), p:entropy() + p:kl(q))\n"
    "  if p.family == q.family then near(p:kl(p), 0) end\n"
    "end\n";

static int open_with_helpers(void **state)
{
    const int status = open_lua(state);
    assert_runs(state, helpers);
    return status;
}

/* Those that have every statistic. */
static const char *const complete[] = {
    "dist.normal(1, 2)",
    "dist.half_normal(2)",
    "dist.log_normal(1, 0.4)",
    "dist.truncated_normal(1, 2, 2, 5)",
    "dist.truncated_normal(0, 1, -math.huge, 0.5)",
    "dist.student_t(9, 1, 2)",
    "dist.half_student_t(9, 2)",
    "dist.laplace(1, 2)",
    "dist.logistic(1, 2)",
    "dist.gumbel(1, 2)",
    "dist.exponential(2)",
    "dist.gamma(3, 2)",
    "dist.inverse_gamma(9, 2)",
    "dist.weibull(1.5, 2)",
    "dist.beta(2, 5)",
    "dist.bernoulli(0.3)",
    "dist.bernoulli_logit(1)",
    "dist.binomial(40, 0.3)",
    "dist.binomial_logit(10, -1)",
    "dist.poisson(0.4)",
    "dist.poisson_log(12)",
    "dist.categorical(K{0.2, 0, 0.8})",
    "dist.categorical_logit(K{-1, 1, -math.huge, 0})",
    "dist.ordered_logistic(0.5, K{-1, 0, 2})",
    "dist.dirichlet(K{2, 3, 5})",
    "dist.mvn_cholesky(K{1, 2, 3}, L)",
    "dist.lkj_cholesky(1.5, {i = 4}, 'j')",
    "dist.gamma(3, 2):affine(1, -2)",
    "dist.mvn_cholesky(0, L):affine(1, K{1, -2, 3})",
};

/* Those with a covariance along k. */
static const char *const vectors[] = {
    "dist.dirichlet(K{2, 3, 5})",
    "dist.multinomial(12, K{0.2, 0.5, 0.3})",
    "dist.mvn_cholesky(1, L):affine(0, K{1, -2, 3})",
    "dist.normal(0, K{1, 2}):independent()",
    "dist.mixture({0.3,0.7}, {dist.mvn_cholesky(0, L), dist.normal(K{3,0,-3}, 1):independent()})",
};

/* Those with a divergence. */
static const char *const pairs[] = {
    "dist.normal(1, 2), dist.normal(0, 3)",
    "dist.half_normal(2), dist.half_normal(3)",
    "dist.log_normal(1, 2), dist.log_normal(0, 3)",
    "dist.cauchy(1, 2), dist.cauchy(-2, 0.5)",
    "dist.half_cauchy(2), dist.half_cauchy(0.5)",
    "dist.laplace(1, 2), dist.laplace(-1, 3)",
    "dist.gumbel(1, 2), dist.gumbel(0, 3)",
    "dist.weibull(2, 1.5), dist.weibull(1.2, 2)",
    "dist.exponential(2), dist.exponential(0.7)",
    "dist.gamma(3, 2), dist.gamma(1.5, 0.7)",
    "dist.inverse_gamma(3, 2), dist.inverse_gamma(1.5, 0.7)",
    "dist.beta(2, 5), dist.beta(3, 1)",
    "dist.uniform(0, 1), dist.uniform(-1, 3)",
    "dist.truncated_normal(1, 2, 0, 3), dist.truncated_normal(0, 1, -1, 4)",
    "dist.laplace(1, 2), dist.normal(0, 3)",
    "dist.gamma(3, 2), dist.exponential(1)",
    "dist.beta(2, 5), dist.half_normal(1)",
    "dist.bernoulli(0.3), dist.bernoulli_logit(1)",
    "dist.binomial(10, 0.3), dist.binomial_logit(14, 0.2)",
    "dist.poisson(3), dist.poisson_log(2)",
    "dist.categorical(K{0.2, 0, 0.8}), dist.ordered_logistic(0, K{-1, 1})",
    "dist.multinomial(9, K{0.2, 0.5, 0.3}), dist.multinomial_logit(9, K{1, 0, 0})",
    "dist.dirichlet(K{2, 3, 5}), dist.dirichlet(1, {k = 3})",
    "dist.lkj_cholesky(3, {i = 3}, 'j'), dist.lkj_cholesky(0.7, {i = 3}, 'j')",
    "dist.mvn_cholesky(K{1, 2, 3}, L), dist.mvn_cholesky(0, L * K{1, 2, 3})",
    "dist.normal(K{0, 1}, 2):over{k = 2}, dist.normal(0, 3):over{k = 2}",
};

static void moments_modes_and_entropies_agree_with_draws(void **state)
{
    for (int i = 0; i < WF_COUNT(complete); i++)
        assert_runs(state, wf_format("check_all(%s)", complete[i]).text);
    assert_runs(
        state,
        "check_entropy(dist.cauchy(1, 2))\n"
        "check_entropy(dist.half_cauchy(2))\n"
        "for _, d in ipairs{dist.uniform(-1, 2), dist.multinomial_logit(12, K{1, 0, -1})} do\n"
        "  check_moments(d)\n"
        "  check_entropy(d)\n"
        "end\n"
        "check_moments(dist.normal_mixture(0, K{-2, 3}, 1):affine(1, 2))\n"
        "check_moments(dist.neg_binomial_2(7, 3))\n"
        "check_mode(dist.neg_binomial_2(7, 3))\n"
        "check_moments(dist.normal_mixture(K{0, 1}, K{-2, 3}, 0.5))\n"
        "check_moments(dist.mixture(K{0.2, 0.8}, dist.gamma(K{1, 9}, 2)))\n"
        "check_moments(dist.mixture_logit({0, 1}, {dist.poisson(0), dist.binomial(9, 0.5)}))\n"
        "near(dist.binomial(1, 0.3):entropy(), dist.bernoulli(0.3):entropy())\n");
}

static void covariances_agree_with_draws(void **state)
{
    for (int i = 0; i < WF_COUNT(vectors); i++)
        assert_runs(state, wf_format("check_covariance(%s)", vectors[i]).text);
}

static void divergences_agree_with_draws(void **state)
{
    for (int i = 0; i < WF_COUNT(pairs); i++)
        assert_runs(state, wf_format("check_divergence(%s)", pairs[i]).text);
    assert_runs(state, "near(dist.normal(1, 2):exp():kl(dist.normal(0, 3):exp()),\n"
                       "     dist.log_normal(1, 2):kl(dist.log_normal(0, 3)))\n");
}

static void what_does_not_exist_is_nan_and_what_diverges_is_infinite(void **state)
{
    assert_gives(state, "dist.cauchy(0, 1):mean():item()", "\"nan\"");
    assert_gives(state, "dist.student_t(1, 0, 1):variance():item()", "\"nan\"");
    assert_gives(state, "dist.student_t(2, 0, 1):variance():item()", "\"inf\"");
    assert_gives(state, "dist.half_cauchy(1):mean():item()", "\"inf\"");
    assert_gives(state, "dist.inverse_gamma(0.5, 1):mean():item()", "\"inf\"");
    assert_gives(state, "dist.beta(0.5, 2):mode():item()", "\"nan\"");
    assert_gives(state, "dist.cauchy(0, 1):kl(dist.normal(0, 1)):item()", "\"inf\"");
    assert_gives(state, "dist.uniform(0, 2):kl(dist.uniform(1, 3)):item()", "\"inf\"");
    assert_gives(state, "dist.binomial(9000, 0.1):kl(dist.binomial(8999, 0.1)):item()", "\"inf\"");
    assert_refuses(state, "dist.neg_binomial_2(1, 1):entropy()",
                   "no closed form for the entropy of neg_binomial_2");
    assert_refuses(state, "dist.normal(0, 1):sigmoid():mean()",
                   "no closed form for the mean of a map by sigmoid");
    assert_refuses(state, "dist.normal(0, 1):kl(dist.logistic(0, 1))",
                   "KL divergence of normal and logistic");
    assert_refuses(state, "dist.normal(0, 1):bounded(0, nil):mean()", "is not normalised");
    assert_refuses(state, "dist.normal_mixture(0, K{1, 2}, 1):affine(0, 2):mode()",
                   "no closed form");
    assert_refuses(state, "dist.normal(0, 1):exp():covariance()", "no closed form");
    assert_refuses(state, "dist.normal(0, -1):mean()", "scale is -1");
}

static void maps_have_the_density_of_the_family_that_they_make(void **state)
{
    assert_runs(
        state,
        "local x = tensor({0.01, 0.4, 0.9}, 'i')\n"
        "near(dist.normal(1, 2):exp():log_prob(x), dist.log_normal(1, 2):log_prob(x))\n"
        "near(dist.normal(0, 1):affine(1, -2):log_prob(x), dist.normal(1, 2):log_prob(x))\n"
        "near(dist.logistic(0, 1):sigmoid():log_prob(x), 0)\n"
        "near(dist.logistic(0, 1):softplus():log_prob(x), dist.exponential(1):log_prob(x))\n"
        "local weibull = dist.exponential(1):transform(function(e, k) return e ^ (1 / k) end,\n"
        "                                              function(w, k) return w ^ k end, K{1.5, "
        "3})\n"
        "near(weibull:log_prob(x), dist.weibull(K{1.5, 3}, 1):log_prob(x))\n"
        "averages(draws(weibull), dist.weibull(K{1.5, 3}, 1):mean(), 'weibull')\n"
        "assert(dist.exponential(1):exp():log_prob(0.5):item() == -math.huge)\n"
        "assert(draws(dist.normal(0, 1):bounded(-1, nil):exp()):min():item() >= math.exp(-1))\n");
    assert_refuses(state,
                   "dist.normal(0, 1):transform(function(x) return x * x end, function(y) return "
                   "y:sqrt() end):sample()",
                   "must be monotone");
    assert_refuses(
        state,
        "dist.normal(0, 1):transform(function(x) return x + L end, function(y) return y end)",
        "pass that as an argument");
    assert_refuses(state, "dist.poisson(1):exp()", "use derived");
}

static void a_mixture_sums_out_its_choice(void **state)
{
    assert_runs(
        state,
        "local zeros = dist.mixture({0.3, 0.7}, {dist.poisson(0), dist.poisson(4)})\n"
        "near(zeros:log_prob(K{0, 1}):exp(), K{0.3 + 0.7 * math.exp(-4), 2.8 * math.exp(-4)})\n"
        "near(dist.mixture_logit(K{0, 1}, dist.normal(K{-1, 2}, 3)):log_prob(0.5),\n"
        "     dist.normal_mixture(K{0, 1}, K{-1, 2}, 3):log_prob(0.5))\n"
        "local m = joint.named{p = dist.flat(), x = function(p)\n"
        "  return dist.mixture({p, 1 - p}, {dist.log_normal(0, 1), dist.normal(0, 1)}) end}\n"
        "near(m:grad{p = 0.25, x = -1}.p, -1 / 0.75)\n"
        "near(m:grad{p = 0.25, x = -1}.x, 1)\n"
        "near(m:distributions{p = 0.25, x = 1}.x:log_prob(1), m:log_prob{p = 0.25, x = 1})\n");
    assert_refuses(state, "dist.mixture({0.5, 0.5}, {dist.poisson(1), dist.normal(0, 1)})",
                   "all discrete or all continuous");
    assert_refuses(state, "dist.mixture({0.5, 0.5}, {dist.flat(), dist.normal(0, 1)})",
                   "must be normalised");
    assert_refuses(state, "dist.mixture({1}, {dist.poisson(1), dist.poisson(2)})",
                   "but 2 components");
    assert_refuses(state, "dist.mixture({0.5, 0.6}, dist.normal(K{0, 1}, 1)):sample()", "sum to 1");
}

static void own_dimensions_are_inferred_or_named(void **state)
{
    assert_runs(
        state,
        "near(dist.categorical(K{0.2, 0.8}):log_prob(K{1, 0, 1}):exp(), K{0.8, 0.2, 0.8})\n"
        "assert(dist.categorical_logit(L, 'j'):sample():size('k') == 3)\n"
        "near(dist.dirichlet(1):over{k = 3}:over{row = 2}:sample():sum('k'), 1)\n"
        "near(dist.dirichlet(1, 'k'):over{k = 3, row = 2}:log_prob(1 / 3), 2 * math.log(2))\n"
        "for _, x in ipairs{-1, 0.5, 2, math.huge} do\n"
        "  assert(dist.categorical(K{0.2, 0.8}):log_prob(x):item() == -math.huge)\n"
        "end\n"
        "assert(dist.dirichlet(K{1, 1}):log_prob(K{0.5, 0.6}):item() == -math.huge)\n"
        "assert(dist.multinomial(3, K{0.5, 0.5}):log_prob(K{1, 1}):item() == -math.huge)\n");
    assert_refuses(state, "dist.categorical_logit(L)", "name it after the arguments");
    assert_refuses(state, "dist.dirichlet(1):sample()", "add :over{k = 3}");
    assert_refuses(state, "dist.lkj_cholesky(1, 'i', 'j'):over{i = 2, j = 3}",
                   "two names and one size");
    assert_refuses(state, "dist.lkj_cholesky(1, {row = 3, col = 3})", "which are the rows");
    assert_refuses(state, "dist.lkj_cholesky(1):over{row = 3, col = 3}", "which are the rows");
    assert_refuses(state, "dist.mvn_cholesky(0, L + 1):sample()", "scale_tril[1,2] is 1");
    assert_refuses(state, "dist.ordered_logistic(0, K{1, 0}):sample()", "cutpoints[2] is 0");
    assert_refuses(state,
                   "infer(joint.named{p = dist.dirichlet(K{1, 1}), y = function(p) return "
                   "dist.categorical(p) end}:given{y = 2})",
                   "counting from 0");
    assert_refuses(state, "infer(joint.named{z = dist.categorical(K{0.5, 0.5})})", "dist.mixture");
}

static void nuts_recovers_each_constrained_prior(void **state)
{
    assert_runs(
        state,
        "local entries = {\n"
        "  a = dist.dirichlet(K{2, 3, 5}):over{g = 2}, b = dist.lkj_cholesky(2, {i = 3}, 'j'),\n"
        "  c = dist.gamma(3, 2):affine(1, -2), d = dist.mvn_cholesky(1, L),\n"
        "  e = dist.mixture({0.5, 0.5}, {dist.uniform(0, 2), dist.beta(2, 2)}),\n"
        "  f = dist.flat():over{k = 3}:ordered('k'):bounded(0, 4), g = dist.flat_simplex{k = 3},\n"
        "  h = dist.normal(0, 1):over{two = 2}:ordered('two'):bounded(nil, 0)}\n"
        "entries.i = dist.truncated_normal(0, 1, K{0, -math.huge, -1}, K{math.huge, 0, 1})\n"
        "entries.j = dist.mixture({0.5, 0.5}, {dist.beta(2, 2), dist.normal(0, 1)})\n"
        "local summary = infer(joint.named(entries), {chains = 1, warmup = 300, draws = "
        "1200}):summary()\n"
        "local means = {\n"
        "  ['a[2,3]'] = 0.5, ['b[3,3]'] = entries.b:mean():at{i = 3, j = 3}:item(), c = -2, "
        "['d[3]'] = 1,\n"
        "  e = 0.75, ['f[1]'] = 1, ['f[3]'] = 3, ['g[3]'] = 1 / 3, ['h[1]'] = -2 / "
        "math.sqrt(math.pi)}\n"
        "means['i[1]'], means['i[2]'] = math.sqrt(2 / math.pi), -math.sqrt(2 / math.pi)\n"
        "means['i[3]'], means.j = 0, 0.25\n"
        "for name, mean in pairs(means) do near(summary[name].mean, mean, 4.5 * "
        "summary[name].mcse) end\n");
}

static void labels_outlast_the_transforms(void **state)
{
    assert_runs(
        state,
        "local file = io.open('kinds.csv', 'w') file:write('kind\\nash\\nelm\\n') file:close()\n"
        "local kinds = data.table('kinds.csv').kind:levels()\n"
        "local m = joint.named{p = dist.dirichlet(1):over(kinds),\n"
        "  o = dist.normal(0, 1):over(kinds):ordered('kind'):bounded(-1, 1)}\n"
        "local summary = infer(m, {chains = 1, warmup = 20, draws = 10}):summary()\n"
        "near(summary['p[ash]'].mean + summary['p[elm]'].mean, 1)\n"
        "assert(summary['o[ash]'].mean < summary['o[elm]'].mean)\n"
        "near(m:sample().o:at{kind = 'elm'}, m:sample().o:max())\n");
}

static void the_layout_changes_no_event(void **state)
{
    assert_runs(
        state,
        "local m = joint.coroutine(function()\n"
        "  local p = sample('p', dist.dirichlet(2, {k = 3}):over{n = 5})\n"
        "  local r = sample('r', dist.lkj_cholesky(2, {k = 3}, 'j'))\n"
        "  sample('c', dist.categorical(p, 'k'))\n"
        "  sample('counts', dist.multinomial(7, p, 'k'))\n"
        "  sample('o', dist.ordered_logistic(sample('x', dist.mvn_cholesky(p, r)):sum('k'), K{0, "
        "1, 2}))\n"
        "  sample('y', dist.mixture(p, dist.normal(K{-1, 0, 1}, 1), 'k'))\n"
        "end)\n"
        "local x, y = m:sample(), m:sample{seed = 2}\n"
        "for _, layout in ipairs{'n:a', 'k:a', 'n:a;j:b'} do\n"
        "  local options = {mesh = layout:find('b') and 'a:2;b:2' or 'a:2', layout = layout}\n"
        "  for name, value in pairs(m:sample(options)) do near(value, x[name]) end\n"
        "  for name, slope in pairs(m:grad(x, options)) do near(slope, m:grad(x)[name], 1e-8) end\n"
        "  near(joint.log_prob_ratio(m, x, m, y, options), m:log_prob(x) - m:log_prob(y), 1e-8)\n"
        "end\n");
}

static void a_joint_has_statistics_only_without_dependence(void **state)
{
    assert_runs(
        state,
        "p = joint.named{a = dist.normal(1, 2), b = dist.gamma(3, 2):over{i = 2}}\n"
        "local q = joint.sequential{dist.normal(0, 1), dist.gamma(3, 2):over{i = 2}}\n"
        "near(p:mean().b, 1.5)\n"
        "near(p:stddev().a, 2)\n"
        "near(p:covariance().b, tensor({{0.75, 0}, {0, 0.75}}, 'i', 'i2'))\n"
        "near(p:entropy(), dist.normal(1, 2):entropy() + 2 * dist.gamma(3, 2):entropy())\n"
        "near(p:kl(q), 2 - math.log(2))\n"
        "near(p:cross_entropy(q, {mesh = 'data:2', layout = 'i:data'}), p:entropy() + p:kl(q))\n"
        "p:add('c', function(a) return dist.normal(a + 1, 1) end)\n"
        "near(p:given{a = 4}:mode().c, 5)\n");
    assert_refuses(state, "p:mean()", "'c' depends on 'a'");
    assert_refuses(state, "p:given{c = 1}:entropy()", "infer(m)");
    assert_refuses(
        state, "joint.coroutine(function() factor('f', sample('x', dist.normal(0, 1))) end):mean()",
        "the factor 'f'");
}

static void terms_come_for_each_draw_or_each_device(void **state)
{
    assert_runs(
        state,
        "m = joint.named{w = dist.normal(0, 1):root(),\n"
        "                x = function(w) return dist.normal(w, 1):over{i = 4}:sharded('i:data') "
        "end}\n"
        "local many = m:sample{draws = 3}\n"
        "local last = {w = many.w:at{draw = 3}, x = many.x:at{draw = 3}}\n"
        "near(m:log_prob(many):at{draw = 3}, m:log_prob(last))\n"
        "near(m:grad(many).x:at{draw = 3}, m:grad(last).x)\n"
        "near(m:log_prob_parts{w = last.w, x = many.x}.x:at{draw = 3}, m:log_prob_parts(last).x)\n"
        "local options = {mesh = 'data:2', reduce_over_shards = false}\n"
        "local terms = dist.normal(last.w, 1):log_prob(last.x)\n"
        "near(m:log_prob_parts(last, options).x:at{data = 2}, terms:slice{i = {3, 4}}:sum())\n"
        "local other = {w = last.w, x = 0}\n"
        "near(joint.log_prob_ratio(m, last, m, other, options).x:sum(),\n"
        "     joint.log_prob_ratio(m, last, m, other))\n");
    assert_refuses(state, "m:log_prob{w = m:sample{draws = 2}.w, x = m:sample{draws = 3}.x}",
                   "they must be the same");
    assert_refuses(state, "m:log_prob_parts(m:sample(), {reduce_over_shards = false})",
                   "needs a mesh");
}

#define with_helpers(test) cmocka_unit_test_setup_teardown(test, open_with_helpers, close_lua)

static void a_closed_form_warns_only_of_rules_that_miss_the_model(void **state)
{
    (void)state;
    const char *err = weft_ok("-e", "p = joint.named{x = dist.normal(0, 1):over{i = 4}}\n"
                                    "p:cross_entropy(p, {mesh = 'data:2', layout = 'i:data'})\n"
                                    "p:cross_entropy(p, {mesh = 'data:2', layout = 'j:data'})")
                          .err;
    assert_null(strstr(err, "i:data"));
    assert_contains(err, "j:data has no effect");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_closed_form_warns_only_of_rules_that_miss_the_model),
        with_helpers(moments_modes_and_entropies_agree_with_draws),
        with_helpers(covariances_agree_with_draws),
        with_helpers(divergences_agree_with_draws),
        with_helpers(what_does_not_exist_is_nan_and_what_diverges_is_infinite),
        with_helpers(maps_have_the_density_of_the_family_that_they_make),
        with_helpers(a_mixture_sums_out_its_choice),
        with_helpers(own_dimensions_are_inferred_or_named),
        with_helpers(nuts_recovers_each_constrained_prior),
        with_helpers(labels_outlast_the_transforms),
        with_helpers(the_layout_changes_no_event),
        with_helpers(a_joint_has_statistics_only_without_dependence),
        with_helpers(terms_come_for_each_draw_or_each_device),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
