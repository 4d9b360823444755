#include "src/prob/doubts.h"

#include <math.h>
#include <stdlib.h>

#include "src/prob/diagnostics.h"
#include "src/prob/psis.h"

enum { NAMES_SHOWN = 4, ESS_PER_CHAIN = 100, FEWEST_RATIOS = 25 };

#define RHAT_APART 1.5 /* beyond it, some chains hardly overlap */
#define MOST_RHAT 1.01
#define LEAST_ENERGY_FRACTION 0.3
#define TELLING_SCORE 3.5 /* standard errors */
#define SLIGHT_RANGE 0.1  /* of log ratios: the shape of so short a tail does not matter */

typedef struct {
    const wf_summary *summary;
    const wf_draws *draws;
    const wf_columns *columns;
    int64_t count;    /* of draws, in all chains */
    wf_text warnings; /* a line each */
    wf_text verdict;
} trial;

/* Culprits */

/* How far a row is at fault: higher is worse, and NaN is not at all. */
typedef double fault(const trial *t, int64_t row);

typedef struct {
    int64_t count; /* of rows whose fault is above the limit */
    int64_t rows[NAMES_SHOWN];
    double faults[NAMES_SHOWN];
    double worst; /* of all rows; NaN if none can be judged */
} culprits;

static culprits find_culprits(const trial *t, fault *fault_of, double limit)
{
    culprits found = {.worst = NAN};
    for (int64_t row = 0; row < t->summary->row_count; row++) {
        const double value = fault_of(t, row);
        found.worst = fmax(found.worst, value);
        if (!(value > limit))
            continue;
        int64_t place = wf_min_i64(found.count++, NAMES_SHOWN);
        for (; place > 0 && found.faults[place - 1] < value; place--) {
            if (place < NAMES_SHOWN) {
                found.rows[place] = found.rows[place - 1];
                found.faults[place] = found.faults[place - 1];
            }
        }
        if (place < NAMES_SHOWN) {
            found.rows[place] = row;
            found.faults[place] = value;
        }
    }
    return found;
}

/* "mu, z[1] and 3 more", the worst first. */
static wf_phrase names_of(const trial *t, const culprits *found)
{
    wf_phrase names = {""};
    for (int64_t i = 0; i < wf_min_i64(found->count, NAMES_SHOWN); i++)
        names =
            wf_format("%s%s%s", names.text, i ? ", " : "", t->summary->rows[found->rows[i]].name);
    if (found->count <= NAMES_SHOWN)
        return names;
    return wf_format("%s and %s more", names.text,
                     wf_format_count(found->count - NAMES_SHOWN).text);
}

static const char *worst_name(const trial *t, const culprits *found)
{
    return t->summary->rows[found->rows[0]].name;
}

static const wf_figures *figures_of(const trial *t, int64_t row)
{
    return &t->summary->rows[row].figures;
}

static double draw_of(const trial *t, int64_t row, int64_t draw)
{
    const wf_column *column = &t->columns->items[row];
    return column->data[draw * column->stride];
}

static double disagreement(const trial *t, int64_t row)
{
    return figures_of(t, row)->rhat;
}

static double scarcity(const trial *t, int64_t row)
{
    return -fmin(figures_of(t, row)->ess_bulk, figures_of(t, row)->ess_tail);
}

static double infinitude(const trial *t, int64_t row)
{
    return isnan(figures_of(t, row)->mean);
}

/* How far above its median a row lies in divergent draws, in standard errors. Its quantiles stand
 * in for its ranks. */
static double lean(const trial *t, int64_t row)
{
    const wf_figures *f = figures_of(t, row);
    const double *divergent = wf_draws_figure(t->draws, WF_DIVERGENT);
    double sum = 0;
    for (int64_t i = 0; i < t->count; i++) {
        if (divergent[i] == 0)
            continue;
        const double offset = draw_of(t, row, i) - f->q50;
        const double score = 1.645 * offset / (offset > 0 ? f->q95 - f->q50 : f->q50 - f->q5);
        sum += isnan(score) ? 0 : fmax(fmin(score, 2), -2);
    }
    return sum / sqrt((double)t->summary->divergences);
}

static double lean_either_way(const trial *t, int64_t row)
{
    return fabs(lean(t, row));
}

/* The size of a row's correlation with the energy. */
static double tie_to_energy(const trial *t, int64_t row)
{
    const wf_figures *f = figures_of(t, row);
    const double *energy = wf_draws_figure(t->draws, WF_ENERGY);
    double sum = 0;
    double squares = 0;
    double products = 0;
    for (int64_t i = 0; i < t->count; i++) {
        const double e = energy[i] - energy[0];
        sum += e;
        squares += e * e;
        products += e * (draw_of(t, row, i) - f->mean);
    }
    const double count = (double)t->count;
    return fabs(products) / (f->sd * sqrt((count - 1) * (squares - sum * sum / count)));
}

/* Markov chains. Each of these adds a line if it has a doubt. */

static void doubt_divergences(trial *t)
{
    if (t->summary->divergences == 0)
        return;
    wf_text_add(&t->warnings, "%s of %s transitions diverged",
                wf_format_count(t->summary->divergences).text, wf_format_count(t->count).text);
    const culprits found = find_culprits(t, lean_either_way, TELLING_SCORE);
    if (found.count > 0)
        wf_text_add(&t->warnings, ", mostly where %s is %s", worst_name(t, &found),
                    lean(t, found.rows[0]) < 0 ? "low" : "high");
    wf_text_add(&t->warnings,
                ", so the draws may miss a narrow part of the posterior; raise "
                "target_accept (try 0.95), and write any hierarchy as mu + tau * z\n");
}

static void doubt_depth(trial *t)
{
    const double *depths = wf_draws_figure(t->draws, WF_DEPTH);
    int64_t deepest = 0;
    for (int64_t i = 0; i < t->count; i++)
        deepest += depths[i] >= t->draws->max_depth;
    if (deepest == 0)
        return;
    wf_text_add(&t->warnings,
                "%s of %s transitions reached max_depth = %d, so the chains move slowly",
                wf_format_count(deepest).text, wf_format_count(t->count).text, t->draws->max_depth);
    const culprits found = find_culprits(t, scarcity, -INFINITY);
    if (found.count > 0)
        wf_text_add(&t->warnings, ", above all in %s", worst_name(t, &found));
    wf_text_add(&t->warnings, "; check that the posterior is proper, try metric = \"dense\" with a "
                              "longer warmup, or raise max_depth\n");
}

/* Returns the lowest E-BFMI of any chain. */
static double doubt_energy(trial *t)
{
    const double *energy = wf_draws_figure(t->draws, WF_ENERGY);
    double lowest = NAN;
    for (int64_t c = 0; c < t->draws->chains; c++)
        lowest = fmin(lowest, wf_energy_fraction(energy + c * t->draws->draws, t->draws->draws));
    if (!(lowest < LEAST_ENERGY_FRACTION))
        return lowest;
    const culprits found = find_culprits(t, tie_to_energy, 0.3);
    wf_text_add(
        &t->warnings,
        "E-BFMI is %.2f in one chain, below %g, so the tails%s%s are explored poorly; write "
        "a hierarchy as mu + tau * z, or use priors with lighter tails\n",
        lowest, LEAST_ENERGY_FRACTION, found.count ? " of " : "",
        found.count ? worst_name(t, &found) : "");
    return lowest;
}

static void judge_chains(trial *t)
{
    doubt_divergences(t);
    doubt_depth(t);
    const double energy_fraction = doubt_energy(t);
    const culprits unmixed = find_culprits(t, disagreement, MOST_RHAT);
    const bool apart = unmixed.count > 0 && unmixed.worst > RHAT_APART;
    if (unmixed.count > 0)
        wf_text_add(
            &t->warnings,
            "R-hat is above %g for %s: at %.3f the chains disagree, so do not trust them "
            "yet; %s\n",
            MOST_RHAT, names_of(t, &unmixed).text, unmixed.worst,
            apart ? "look in plot(run, \"trace\") for several modes, which a constraint such as an "
                    "order can remove, or for a drift, which needs proper priors or a longer warmup"
                  : "lengthen warmup and draws, or tighten the priors");
    const culprits scarce = find_culprits(t, scarcity, -ESS_PER_CHAIN * (double)t->draws->chains);
    if (scarce.count > 0)
        wf_text_add(&t->warnings,
                    "the effective sample size is below %d a chain for %s, down to %.0f in all, so "
                    "the figures are rough; %s\n",
                    ESS_PER_CHAIN, names_of(t, &scarce).text, -scarce.worst,
                    apart ? "more draws will help only once the chains agree"
                          : "take more draws, as with run:extend{draws = 1000}");
    if (!isfinite(unmixed.worst) || !isfinite(scarce.worst))
        wf_text_add(&t->verdict, "convergence cannot be judged from so few distinct draws");
    else if (t->warnings.length == 0)
        wf_text_add(&t->verdict,
                    "the chains look sound: R-hat is at most %.3f, ESS at least %s and E-BFMI at "
                    "least %.2f, and no transition diverged or reached max_depth",
                    unmixed.worst, wf_format_count((int64_t)-scarce.worst).text, energy_fraction);
}

/* Approximations */

static void judge_mode(trial *t)
{
    const wf_fit_report *fit = &t->draws->fit;
    const wf_phrase steps = wf_format_count(fit->steps);
    if (fit->outcome == WF_FIT_CONVERGED)
        wf_text_add(&t->verdict, "L-BFGS converged in %s steps, to a log density of %.6g",
                    steps.text, fit->objective);
    else if (fit->outcome == WF_FIT_UNFINISHED)
        wf_text_add(&t->warnings,
                    "L-BFGS had not converged after %s steps, so this is not the mode yet; raise "
                    "steps, or centre and scale the predictors\n",
                    steps.text);
    else
        wf_text_add(&t->warnings,
                    "L-BFGS stopped after %s steps at a point that is not level; the density may "
                    "have a corner there, or rise without bound, as a hierarchy's does when its "
                    "scale goes to 0; use NUTS, or give init\n",
                    steps.text);
    if (fit->too_large)
        wf_text_add(&t->warnings,
                    "there are no standard errors for more than %s elements, so every draw is the "
                    "mode; use NUTS or ADVI for those\n",
                    wf_format_count(WF_LAPLACE_MAX_SIZE).text);
    else if (!fit->spread)
        wf_text_add(&t->warnings,
                    "the density does not curve down in every direction from that point, so there "
                    "are no standard errors and every draw is the mode; it may lie on a bound, or "
                    "the data may not identify a variable; use NUTS, or tighten the priors\n");
}

static void judge_variational(trial *t)
{
    const wf_fit_report *fit = &t->draws->fit;
    if (fit->outcome == WF_FIT_CONVERGED)
        wf_text_add(&t->verdict, "ADVI settled in %s steps, at an ELBO of %.6g",
                    wf_format_count(fit->steps).text, fit->objective);
    else
        wf_text_add(&t->warnings,
                    "ADVI had not settled after %s steps, so its means may be off by more than "
                    "their deviations; raise steps or any batch_size, or give init\n",
                    wf_format_count(fit->steps).text);
}

/* Sets `k` to the Pareto shape of the ratios of the posterior to the approximation. */
static bool doubt_approximation(trial *t, double *k, wf_error *err)
{
    double *ratios = wf_alloc_array(t->count, sizeof *ratios, err);
    const double *log_prob = wf_draws_figure(t->draws, WF_LOG_PROB);
    const double *energy = wf_draws_figure(t->draws, WF_ENERGY);
    double lowest = INFINITY;
    double highest = -INFINITY;
    for (int64_t i = 0; ratios && i < t->count; i++) {
        ratios[i] = isfinite(log_prob[i]) ? log_prob[i] + energy[i] : -INFINITY;
        lowest = fmin(lowest, ratios[i]);
        highest = fmax(highest, ratios[i]);
    }
    const bool ok = ratios && wf_pareto_k(ratios, t->count, k, err);
    free(ratios);
    if (!ok)
        return false;
    const char *lead = t->verdict.length > 0 ? "; " : "";
    const double limit = wf_pareto_k_limit(t->count);
    if (t->count < FEWEST_RATIOS)
        wf_text_add(&t->verdict, "%sthe draws are too few to check the approximation", lead);
    else if (highest - lowest < SLIGHT_RANGE)
        wf_text_add(&t->verdict, "%sthe approximation is all but exact", lead);
    else if (*k <= limit)
        wf_text_add(&t->verdict, "%sPareto k is %.2f, so the approximation is usable", lead, *k);
    else
        wf_text_add(&t->warnings,
                    "Pareto k is %.2f, above %.2f, so the approximation misses part of the "
                    "posterior; do not trust its deviations and intervals, and use NUTS for them\n",
                    *k, limit);
    return true;
}

static char *keep(wf_summary *summary, wf_text *text, wf_error *err)
{
    char *taken = wf_text_take(text, err);
    char *kept =
        taken ? wf_arena_copy(&summary->memory, taken, (int64_t)strlen(taken) + 1, 1, err) : NULL;
    free(taken);
    return kept;
}

bool wf_summary_judge(wf_summary *summary, const wf_draws *draws, const wf_columns *columns,
                      wf_error *err)
{
    trial t = {summary, draws, columns, draws->chains * draws->draws};
    const culprits infinite = find_culprits(&t, infinitude, 0);
    if (infinite.count > 0)
        wf_text_add(
            &t.warnings,
            "some draws of %s are not finite; check the formula, and that the priors are proper\n",
            names_of(&t, &infinite).text);
    if (draws->fit.kind == WF_FIT_SAMPLED)
        judge_chains(&t);
    else if (draws->fit.kind == WF_FIT_MODE)
        judge_mode(&t);
    else
        judge_variational(&t);
    summary->pareto_k = NAN;
    const bool ok = !draws->fit.spread || doubt_approximation(&t, &summary->pareto_k, err);
    char *lines = keep(summary, &t.warnings, err);
    summary->verdict = keep(summary, &t.verdict, err);
    while (lines && *lines && summary->warning_count < WF_COUNT(summary->warnings))
        summary->warnings[summary->warning_count++] = strsep(&lines, "\n");
    return ok && lines && summary->verdict;
}
