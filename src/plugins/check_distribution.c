/* A distribution at its example parameters: all that it says is held against its own draws. */
#include <math.h>
#include <stdlib.h>

#include "src/engine/engine.h"
#include "src/graph/build.h"
#include "src/graph/op.h"
#include "src/plugins/check.h"
#include "src/plugins/distribution.h"
#include "src/prob/cumulative.h"

enum { DRAWS = 20000, CELLS = 4000, MOST_COUNTS = 1000000, STANDARD_ERRORS = 5 };

static const double levels[] = {0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98};

typedef struct {
    wf_graph *g;
    wf_dist dist;
    const weft_distribution *given;
    wf_tensor *draws; /* in order */
} subject;

static wf_tensor *compute(wf_graph *g, wf_value *x, wf_error *err)
{
    wf_tensor *t = NULL;
    const wf_request request = {g, &x, 1};
    if (wf_graph_check(g, err) && wf_evaluate(&request, NULL, NULL, (wf_key){.seed = 1}, &t, err))
        return t;
    wf_graph_recover(g);
    return NULL;
}

static bool compute_number(wf_graph *g, wf_value *x, double *number, wf_error *err)
{
    wf_tensor *t = compute(g, x, err);
    const bool ok = t != NULL;
    *number = ok ? wf_tensor_get(t, 0) : NAN;
    wf_tensor_unref(t);
    return ok;
}

static wf_value *draw_along(const subject *s, wf_dim dim)
{
    wf_dist many = s->dist;
    many.shape = *WF_SHAPE(dim);
    return wf_dist_draw(s->g, &many, "x", 1);
}

static wf_value *build_density(wf_graph *g, const void *family, wf_value *const *in)
{
    wf_dist dist = {family};
    memcpy(dist.args, in + 1, sizeof dist.args);
    wf_error err = {0};
    return wf_dist_finish(g, &dist, &err) ? wf_dist_log_density(g, &dist, in[0])
                                          : wf_graph_reject(g, &err);
}

static void judge_density(const subject *s, wf_verdicts *verdicts)
{
    const wf_dist_family *family = s->dist.family;
    const bool has_gradient = s->given->log_density || s->given->slopes;
    wf_trial trial = {build_density, family, wf_dist_arg_count(family) + 1, {"the value"}};
    wf_value *point[WF_TRIAL_INPUTS] = {draw_along(s, (wf_dim){"draw", 8})};
    trial.varies[0] = has_gradient && !wf_dist_is_discrete(&s->dist);
    for (int i = 1; i < trial.count; i++) {
        trial.names[i] = family->args[i - 1].name;
        trial.varies[i] = has_gradient && s->given->parameters[i - 1].domain < WEFT_COUNT;
        point[i] = s->dist.args[i - 1];
    }
    wf_error err = {0};
    if (wf_trial_set_point(&trial, s->g, point, &err))
        wf_trial_judge(&trial, "density", verdicts);
    else
        wf_verdict_add(verdicts, "density")->fault = err;
    wf_bundle_clear(&trial.point);
}

static int compare_reals(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static bool take_draws(subject *s, wf_error *err)
{
    wf_graph *g = s->g;
    wf_value *x = draw_along(s, (wf_dim){"draw", DRAWS});
    wf_tensor *inside = compute(g, wf_dist_inside(g, &s->dist, x), err);
    s->draws = inside ? compute(g, x, err) : NULL;
    bool ok = s->draws != NULL;
    for (int i = 0; ok && i < DRAWS; i++)
        ok = wf_tensor_get(inside, i) != 0 ||
             wf_fail(err, "one is %g, which is outside the support", wf_tensor_get(s->draws, i));
    wf_tensor_unref(inside);
    if (ok)
        qsort(wf_tensor_edit(s->draws), DRAWS, sizeof(double), compare_reals);
    return ok;
}

static double draw_at(const subject *s, double level)
{
    return wf_tensor_get(s->draws, (int64_t)(level * DRAWS));
}

static double share_up_to(const subject *s, double limit)
{
    int count = 0;
    while (count < DRAWS && wf_tensor_get(s->draws, count) <= limit)
        count++;
    return (double)count / DRAWS;
}

static double allowed_in(double share)
{
    return STANDARD_ERRORS * sqrt((share * (1 - share) + 1.0 / DRAWS) / DRAWS);
}

/* Above `low` and up to `high`: of each whole number, or by the midpoint rule. */
static wf_value *mass_between(const subject *s, double low, double high)
{
    wf_graph *g = s->g;
    const bool each = wf_dist_is_discrete(&s->dist) && high - low <= MOST_COUNTS;
    const double width = each ? 1 : (high - low) / CELLS;
    const wf_dim cells = {"cell", each ? (int64_t)(high - low) : CELLS};
    wf_value *x =
        wf_offset(g, wf_scale(g, wf_range(g, cells), width), low + (each ? 1 : width / 2));
    if (wf_dist_is_discrete(&s->dist))
        x = wf_floor(g, x);
    return wf_scale(g, wf_sum(g, wf_exp(g, wf_dist_log_prob(g, &s->dist, x)), NULL), width);
}

/* That tests the normalising constant too. */
static bool check_draws(const subject *s, wf_error *err)
{
    for (int i = 1; i < WF_COUNT(levels); i++) {
        const double low = draw_at(s, levels[i - 1]) - (i == 1 && wf_dist_is_discrete(&s->dist));
        const double high = draw_at(s, levels[i]);
        const double share = share_up_to(s, high) - share_up_to(s, low);
        double mass = 0;
        if (high > low && !compute_number(s->g, mass_between(s, low, high), &mass, err))
            return false;
        if (!(fabs(share - mass) <= allowed_in(share)))
            return wf_fail(err,
                           "%.3g of them lie between %.4g and %.4g, where the density has a mass "
                           "of %.3g",
                           share, low, high, mass);
    }
    return draw_at(s, 0) < draw_at(s, 0.999) || wf_fail(err, "they are all %g", draw_at(s, 0));
}

static bool check_cdf(const subject *s, wf_error *err)
{
    for (int i = 0; i < 2 * WF_COUNT(levels); i++) {
        const double x = draw_at(s, levels[i / 2]);
        const double share = i % 2 ? 1 - share_up_to(s, x) : share_up_to(s, x);
        const wf_tails tails = wf_dist_tails(s->g, &s->dist, wf_scalar(s->g, x));
        double chance = 0;
        if (!compute_number(s->g, wf_exp(s->g, i % 2 ? tails.above : tails.below), &chance, err))
            return false;
        if (!(fabs(chance - share) <= allowed_in(share)))
            return wf_fail(err, "the chance of %s %.4g is %.3g, but of the draws it is %.3g",
                           i % 2 ? "more than" : "at most", x, chance, share);
    }
    return true;
}

static bool check_quantile(const subject *s, wf_error *err)
{
    for (int i = 0; i < WF_COUNT(levels); i++) {
        const double p = levels[i];
        double x = 0;
        if (!compute_number(s->g, wf_dist_quantile(s->g, &s->dist, wf_scalar(s->g, p)), &x, err))
            return false;
        if (!(x >= draw_at(s, p - allowed_in(p)) && x <= draw_at(s, p + allowed_in(p))))
            return wf_fail(err, "at %g it is %.4g, but that of the draws is %.4g", p, x,
                           draw_at(s, p));
    }
    return true;
}

/* The formula is to be the mean of a term for each draw, unless it says that this diverges. */
static bool check_average(wf_graph *g, wf_value *formula, wf_value *terms, wf_error *err)
{
    double stated = 0;
    double mean = 0;
    double variance = 0;
    if (!compute_number(g, formula, &stated, err) ||
        !compute_number(g, wf_mean(g, terms, NULL), &mean, err) ||
        !compute_number(g, wf_mean(g, wf_square(g, wf_offset(g, terms, -mean)), NULL), &variance,
                        err))
        return false;
    const double allowed = STANDARD_ERRORS * sqrt(variance / DRAWS) + 1e-3 * fabs(mean);
    return isinf(stated) || fabs(stated - mean) <= allowed ||
           wf_fail(err, "it is %.4g, but that of the draws is %.4g", stated, mean);
}

static wf_moments moments_of(const subject *s)
{
    return s->dist.family->moments(s->g, &s->dist);
}

static wf_value *density_of_draws(const subject *s)
{
    return wf_dist_log_prob(s->g, &s->dist, wf_constant(s->g, s->draws));
}

static bool check_mean(const subject *s, wf_error *err)
{
    return check_average(s->g, moments_of(s).mean, wf_constant(s->g, s->draws), err);
}

static bool check_variance(const subject *s, wf_error *err)
{
    wf_value *x = wf_constant(s->g, s->draws);
    wf_value *squares = wf_square(s->g, wf_sub(s->g, x, wf_mean(s->g, x, NULL)));
    return check_average(s->g, moments_of(s).variance, squares, err);
}

static bool check_entropy(const subject *s, wf_error *err)
{
    return check_average(s->g, moments_of(s).entropy, wf_neg(s->g, density_of_draws(s)), err);
}

static bool check_mode(const subject *s, wf_error *err)
{
    wf_graph *g = s->g;
    double at_mode = 0;
    double highest = 0;
    return compute_number(g, wf_dist_log_density(g, &s->dist, moments_of(s).mode), &at_mode, err) &&
           compute_number(g, wf_max(g, density_of_draws(s), NULL), &highest, err) &&
           (at_mode >= highest - 1e-9 ||
            wf_fail(err, "its log density is %.6g, but that of a draw is %.6g", at_mode, highest));
}

static void judge_formulas(const subject *s, wf_verdicts *verdicts)
{
    const weft_distribution *given = s->given;
    const struct {
        const char *what;
        bool given;
        bool (*check)(const subject *s, wf_error *err);
    } checks[] = {
        {"cdf", given->log_cdf || given->log_survival, check_cdf},
        {"quantile", given->quantile != NULL, check_quantile},
        {"mean", given->mean != NULL, check_mean},
        {"variance", given->variance != NULL, check_variance},
        {"entropy", given->entropy != NULL, check_entropy},
        {"mode", given->mode != NULL, check_mode},
    };
    for (int i = 0; i < WF_COUNT(checks); i++)
        if (checks[i].given)
            checks[i].check(s, &wf_verdict_add(verdicts, checks[i].what)->fault);
}

void wf_check_distribution(const wf_dist_family *family, wf_verdicts *verdicts)
{
    wf_error *fault = &wf_verdict_add(verdicts, "draws")->fault;
    subject s = {wf_graph_new(WF_FLOAT64, fault), {family}, wf_plugin_distribution_of(family)};
    if (!s.g)
        return;
    for (int i = 0; i < wf_dist_arg_count(family); i++)
        s.dist.args[i] = wf_scalar(s.g, family->args[i].example);
    if (wf_dist_finish(s.g, &s.dist, fault) && take_draws(&s, fault)) {
        check_draws(&s, fault);
        judge_density(&s, verdicts);
        judge_formulas(&s, verdicts);
    }
    wf_tensor_unref(s.draws);
    wf_graph_free(s.g);
}
