/* Moments, entropies and divergences, as methods of distributions and of joints. */
#include "src/graph/build.h"
#include "src/prob/cumulative.h"
#include "src/prob/statistics.h"
#include "ui/lua/dist.h"

static wf_statistic row_statistic(lua_State *L)
{
    return *(const wf_statistic *)wf_lua_row(L)->data;
}

static int l_of_dist(lua_State *L)
{
    const wf_statistic statistic = row_statistic(L);
    const int count = wf_statistic_compares(statistic) ? 2 : 1;
    for (int i = 1; i <= count; i++)
        wf_lua_check(L, i, &wf_lua_dist_type);
    wf_lua_check_at_most(L, count);
    wf_graph *g = wf_lua_dist_begin_op(L);
    wf_dist dists[2];
    for (int i = 0; i < count; i++)
        dists[i] = wf_lua_check_valid_dist(L, g, i + 1);
    return wf_lua_dist_end_op(
        L, g, wf_dist_statistic(g, statistic, &dists[0], count > 1 ? &dists[1] : NULL));
}

typedef enum { CDF, LOG_CDF, SURVIVAL, LOG_SURVIVAL, QUANTILE } cumulative;

static int l_cumulative(lua_State *L)
{
    const cumulative what = *(const cumulative *)wf_lua_row(L)->data;
    wf_lua_check(L, 1, &wf_lua_dist_type);
    wf_lua_check_operand(L, 2, NULL);
    wf_lua_check_at_most(L, 2);
    wf_graph *g = wf_lua_dist_begin_op(L);
    const wf_dist dist = wf_lua_check_valid_dist(L, g, 1);
    wf_value *x = wf_lua_check_value(L, g, 2);
    if (what == QUANTILE)
        return wf_lua_dist_end_op(L, g, wf_dist_quantile(g, &dist, x));
    const wf_tails tails = wf_dist_tails(g, &dist, x);
    wf_value *tail = what == CDF || what == LOG_CDF ? tails.below : tails.above;
    return wf_lua_dist_end_op(L, g, what == CDF || what == SURVIVAL ? wf_exp(g, tail) : tail);
}

static int l_of_joint(lua_State *L)
{
    const wf_statistic statistic = row_statistic(L);
    const wf_joint *p = wf_lua_check_joint(L, 1);
    const wf_joint *q = wf_statistic_compares(statistic) ? wf_lua_check_joint(L, 2) : NULL;
    const wf_query_options options = wf_lua_read_query_options(L, q ? 3 : 2, NULL);
    wf_bundle *answer = wf_lua_hold_bundle(L);
    wf_error err = {0};
    if (!wf_joint_statistic(statistic, p, q, &options, answer, &err))
        wf_lua_raise(L, &err);
    if (statistic < WF_STATISTIC_ENTROPY)
        wf_lua_push_bundle(L, answer);
    else
        lua_pushnumber(L, wf_tensor_get(answer->items[0].tensor, 0));
    return 1;
}

#define OF(statistic) (&(const wf_statistic){WF_STATISTIC_##statistic})

static const wf_lua_function dist_methods[] = {
    {"mean", l_of_dist, "d:mean()",
     "The mean of each element: NaN if it does not exist, and inf if it diverges.",
     "dist.gamma(3, 2):mean()", OF(MEAN)},
    {"mode", l_of_dist, "d:mode()",
     "The most likely value: NaN if the density is level or has no bound.",
     "dist.beta(2, 5):mode()", OF(MODE)},
    {"variance", l_of_dist, "d:variance()",
     "The variance of each element: NaN if it does not exist, and inf if it diverges.",
     "dist.student_t(3, 0, 1):variance()", OF(VARIANCE)},
    {"stddev", l_of_dist, "d:stddev()", "The standard deviation of each element.",
     "dist.poisson(9):stddev()", OF(STDDEV)},
    {"covariance", l_of_dist, "d:covariance()",
     "The covariance of a value that is a vector along k, over k and k2.",
     "dist.dirichlet(2, {k = 3}):covariance()", OF(COVARIANCE)},
    {"entropy", l_of_dist, "d:entropy()", "The entropy in nats, summed as d:log_prob is.",
     "dist.normal(0, 1):over{i = 3}:entropy()", OF(ENTROPY)},
    {"cross_entropy", l_of_dist, "d:cross_entropy(q)",
     "Minus the mean of q:log_prob(x) for x from d, where it has a closed form.",
     "dist.normal(0, 1):cross_entropy(dist.normal(1, 2))", OF(CROSS_ENTROPY)},
    {"kl", l_of_dist, "d:kl(q)",
     "The Kullback-Leibler divergence KL(d || q), where it has a closed form.",
     "dist.gamma(2, 1):kl(dist.gamma(3, 1))", OF(KL)},
    {"cdf", l_cumulative, "d:cdf(x)",
     "The chance that each element is at most x, for a continuous family with a closed form, or a "
     "map of each element of one.",
     "dist.normal(0, 1):exp():cdf(2)", &(const cumulative){CDF}},
    {"log_cdf", l_cumulative, "d:log_cdf(x)", "The log of d:cdf(x), even far in the tail.",
     "dist.normal(0, 1):log_cdf(-50)", &(const cumulative){LOG_CDF}},
    {"survival", l_cumulative, "d:survival(x)", "The chance that each element is above x.",
     "dist.weibull(1.5, 2):survival(3)", &(const cumulative){SURVIVAL}},
    {"log_survival", l_cumulative, "d:log_survival(x)",
     "The log of d:survival(x), even far in the tail: the factor of a censored observation.",
     "dist.exponential(2):log_survival(500)", &(const cumulative){LOG_SURVIVAL}},
    {"quantile", l_cumulative, "d:quantile(p)",
     "The x at which d:cdf(x) is p; NaN unless p is from 0 to 1.",
     "dist.normal(0, 1):quantile(0.975)", &(const cumulative){QUANTILE}},
};

#define INDEPENDENT "No variable may depend on one that is not given."
#define EXAMPLE "local m = joint.named{a = dist.normal(1, 2), b = dist.gamma(3, 2):over{i = 2}}\n"

static const wf_lua_function joint_methods[] = {
    {"mean", l_of_joint, "m:mean({mesh, layout})",
     "The mean of each variable, as tensors by name. " INDEPENDENT, EXAMPLE "return m:mean()",
     OF(MEAN)},
    {"mode", l_of_joint, "m:mode({mesh, layout})",
     "The mode of each variable, as tensors by name. " INDEPENDENT, EXAMPLE "return m:mode()",
     OF(MODE)},
    {"variance", l_of_joint, "m:variance({mesh, layout})",
     "The variance of each variable, as tensors by name. " INDEPENDENT,
     EXAMPLE "return m:variance()", OF(VARIANCE)},
    {"stddev", l_of_joint, "m:stddev({mesh, layout})",
     "The standard deviation of each variable, as tensors by name. " INDEPENDENT,
     EXAMPLE "return m:stddev()", OF(STDDEV)},
    {"covariance", l_of_joint, "m:covariance({mesh, layout})",
     "The covariance of each variable, as tensors by name. " INDEPENDENT,
     EXAMPLE "return m:covariance()", OF(COVARIANCE)},
    {"entropy", l_of_joint, "m:entropy({mesh, layout})",
     "The entropy in nats, as a number. " INDEPENDENT, EXAMPLE "return m:entropy()", OF(ENTROPY)},
    {"cross_entropy", l_of_joint, "m:cross_entropy(q, {mesh, layout})",
     "The cross-entropy with a model of the same length, as a number. " INDEPENDENT,
     EXAMPLE "return m:cross_entropy(m)", OF(CROSS_ENTROPY)},
    {"kl", l_of_joint, "m:kl(q, {mesh, layout})",
     "KL(m || q) for a model of the same length, as a number. " INDEPENDENT,
     EXAMPLE "return m:kl(m)", OF(KL)},
};

void wf_lua_open_statistics(lua_State *L)
{
    wf_lua_add_methods(L, &wf_lua_dist_type, dist_methods, WF_COUNT(dist_methods));
    wf_lua_add_methods(L, &wf_lua_joint_type, joint_methods, WF_COUNT(joint_methods));
}
