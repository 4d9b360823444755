#include "src/prob/chain.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

#include "src/prob/draws.h"

/* The rows of a state's vectors. An estimator has four; the background one is the younger. */
enum { POSITION, VARIANCE, FOREGROUND, BACKGROUND = FOREGROUND + 4, GRADIENT = BACKGROUND + 4 };
enum { MEAN_U, SQUARES_U, MEAN_GRADIENT, SQUARES_GRADIENT, ESTIMATOR_ROWS };

enum { EARLY_WINDOW = 10, FIRST_WINDOW = 80, FEWEST_DRAWS = 3, FEWEST_TURNS = 10 };

/* A state's scalars. */
typedef struct {
    double step_size;
    double centre; /* of dual averaging: the log step size that it shrinks towards */
    double error;  /* the mean shortfall in acceptance */
    double log_average;
    double turns;
    double foreground_draws;
    double background_draws;
    double window;    /* after the early part of warm-up */
    double estimated; /* 1 once the metric comes from draws */
} tuning;

static_assert(sizeof(tuning) == WF_CHAIN_SCALARS * sizeof(double), "the scalars are saved as is");
static_assert((int)GRADIENT == (int)WF_CHAIN_VECTORS, "the gradient is computed again on loading");

struct wf_chain {
    const wf_density *density;
    wf_chain_settings settings;
    wf_nuts *nuts;
    uint64_t seed;
    uint64_t jitter_site;
    wf_point point;
    tuning tuning;
    double vectors[];
};

static double *row(wf_chain *chain, int index)
{
    return chain->vectors + index * chain->density->size;
}

wf_chain *wf_chain_new(const wf_density *density, const wf_chain_settings *settings, wf_error *err)
{
    const size_t bytes = (size_t)((GRADIENT + 1) * density->size) * sizeof(double);
    wf_chain *chain = wf_alloc_array(1, sizeof *chain + bytes, err);
    if (!chain)
        return NULL;
    chain->density = density;
    chain->settings = *settings;
    chain->jitter_site = wf_random_site("nuts/jitter");
    chain->point = (wf_point){row(chain, POSITION), row(chain, GRADIENT)};
    chain->nuts = wf_nuts_new(density, settings->max_depth, err);
    if (chain->nuts)
        return chain;
    free(chain);
    return NULL;
}

void wf_chain_free(wf_chain *chain)
{
    if (chain)
        wf_nuts_free(chain->nuts);
    free(chain);
}

const double *wf_chain_position(const wf_chain *chain)
{
    return chain->point.u;
}

static wf_nuts_move move_at(wf_chain *chain, int64_t step)
{
    return (wf_nuts_move){
        {chain->seed, (uint64_t)step}, chain->tuning.step_size, row(chain, VARIANCE)};
}

/* The step size */

static bool restart_step_size(wf_chain *chain, int64_t step, wf_error *err)
{
    wf_nuts_move move = move_at(chain, step);
    move.step_size = 1;
    if (!wf_nuts_find_step_size(chain->nuts, &move, &chain->point, err))
        return false;
    tuning *t = &chain->tuning;
    t->step_size = move.step_size;
    t->centre = log(10 * move.step_size);
    t->log_average = log(move.step_size);
    t->error = 0;
    t->turns = 0;
    return true;
}

/* Nesterov's dual averaging, with Hoffman and Gelman's constants. Past pi, a step has crossed a
 * normal posterior that the metric fits. */
static void tune_step_size(tuning *t, double shortfall)
{
    t->turns++;
    t->error += (shortfall - t->error) / (t->turns + 10);
    const double log_step = fmin(t->centre - t->error * sqrt(t->turns) / 0.05, log(M_PI));
    t->log_average += pow(t->turns, -0.75) * (log_step - t->log_average);
    t->step_size = exp(log_step);
}

/* The first few turns of dual averaging try steps that are far too long, on purpose. If warm-up
 * ends among them, use at most half the size that the search found, as that may have overshot. */
static double final_step_size(const tuning *t)
{
    const double searched = exp(t->centre) / 10;
    return t->turns < FEWEST_TURNS ? fmin(exp(t->log_average), searched / 2) : exp(t->log_average);
}

/* The metric */

static double clamp_variance(double variance)
{
    return fmin(fmax(variance, 1e-20), 1e20);
}

/* Welford's update of a row of means and the row of summed squares after it. */
static void accumulate(wf_chain *chain, int mean_row, const double *x, double count)
{
    double *mean = row(chain, mean_row);
    double *squares = row(chain, mean_row + 1);
    for (int64_t i = 0; i < chain->density->size; i++) {
        const double offset = x[i] - mean[i];
        mean[i] += offset / count;
        squares[i] += offset * (x[i] - mean[i]);
    }
}

static void observe_point(wf_chain *chain)
{
    const int estimators[] = {FOREGROUND, BACKGROUND};
    const double counts[] = {++chain->tuning.foreground_draws, ++chain->tuning.background_draws};
    for (int i = 0; i < WF_COUNT(estimators); i++) {
        accumulate(chain, estimators[i] + MEAN_U, chain->point.u, counts[i]);
        accumulate(chain, estimators[i] + MEAN_GRADIENT, chain->point.gradient, counts[i]);
    }
}

static void switch_estimators(wf_chain *chain)
{
    const size_t bytes = (size_t)(ESTIMATOR_ROWS * chain->density->size) * sizeof(double);
    memcpy(row(chain, FOREGROUND), row(chain, BACKGROUND), bytes);
    memset(row(chain, BACKGROUND), 0, bytes);
    chain->tuning.foreground_draws = chain->tuning.background_draws;
    chain->tuning.background_draws = 0;
}

/* An element whose gradient has not varied keeps its variance. */
static void estimate_metric(wf_chain *chain)
{
    const double *of_u = row(chain, FOREGROUND + SQUARES_U);
    const double *of_gradient = row(chain, FOREGROUND + SQUARES_GRADIENT);
    double *variance = row(chain, VARIANCE);
    for (int64_t i = 0; i < chain->density->size; i++) {
        const double estimate = sqrt(of_u[i] / of_gradient[i]);
        if (isfinite(estimate) && estimate > 0)
            variance[i] = clamp_variance(estimate);
    }
}

/* Learns from a step of warm-up. Windows are short in its first 30%, and the metric is fixed in its
 * last 15%. Once no more windows fit, the step size is tuned by the steadier measure. */
static bool adapt(wf_chain *chain, int64_t step, const wf_transition *transition, wf_error *err)
{
    tuning *t = &chain->tuning;
    const double warmup = (double)chain->settings.warmup;
    const double left = 0.85 * warmup - (double)step;
    const bool early = (double)step <= 0.3 * warmup;
    const double next_window = early ? EARLY_WINDOW : 1.5 * t->window;
    const bool late = next_window > left;
    tune_step_size(t, chain->settings.target_accept -
                          (late ? transition->steadiness : transition->accept));
    if (left < 0)
        return true;
    if (transition->moved && !(transition->divergent && transition->leapfrogs <= 4))
        observe_point(chain);
    if (!late && t->background_draws >= (early ? EARLY_WINDOW : t->window)) {
        switch_estimators(chain);
        t->window = early ? t->window : next_window;
    }
    if (t->foreground_draws < FEWEST_DRAWS)
        return true;
    estimate_metric(chain);
    const bool first = t->estimated == 0;
    t->estimated = 1;
    return !first || restart_step_size(chain, step, err);
}

bool wf_chain_step(wf_chain *chain, int64_t step, double *figures, wf_error *err)
{
    wf_nuts_move move = move_at(chain, step);
    if (step > chain->settings.warmup)
        move.step_size = final_step_size(&chain->tuning);
    wf_random jitter = wf_random_start(move.key, chain->jitter_site, 0);
    move.step_size *= 0.9 + 0.2 * wf_random_uniform(&jitter);
    wf_transition transition;
    if (!wf_nuts_transition(chain->nuts, &move, &chain->point, &transition, err))
        return false;
    figures[WF_LOG_PROB] = chain->point.log_prob;
    figures[WF_ACCEPT] = transition.accept;
    figures[WF_STEP_SIZE] = move.step_size;
    figures[WF_DEPTH] = transition.depth;
    figures[WF_LEAPFROGS] = transition.leapfrogs;
    figures[WF_DIVERGENT] = transition.divergent;
    figures[WF_ENERGY] = transition.energy;
    return step > chain->settings.warmup || adapt(chain, step, &transition, err);
}

/* Starting, loading and saving */

static bool evaluate(wf_chain *chain, wf_error *err)
{
    const wf_density *density = chain->density;
    return density->evaluate(density->context, chain->point.u, &chain->point.log_prob,
                             chain->point.gradient, err);
}

static bool try_start(wf_chain *chain, uint64_t attempt, bool *found, wf_error *err)
{
    const wf_density *density = chain->density;
    const uint64_t site = wf_random_site("nuts/start");
    for (int64_t i = 0; i < density->size; i++) {
        wf_random random =
            wf_random_start((wf_key){chain->seed, attempt}, site, (uint64_t)density->positions[i]);
        chain->point.u[i] = 4 * wf_random_uniform(&random) - 2;
    }
    if (!evaluate(chain, err))
        return false;
    double faults = !isfinite(chain->point.log_prob);
    for (int64_t i = 0; i < density->counted; i++)
        faults += !isfinite(chain->point.gradient[i]);
    if (!wf_density_sum(density, &faults, 1, err))
        return false;
    *found = faults == 0;
    return true;
}

bool wf_chain_start(wf_chain *chain, uint64_t seed, bool *found, wf_error *err)
{
    const int64_t size = chain->density->size;
    memset(chain->vectors, 0, (size_t)(WF_CHAIN_VECTORS * size) * sizeof(double));
    chain->seed = seed;
    chain->tuning = (tuning){.window = FIRST_WINDOW};
    *found = false;
    for (uint64_t attempt = 0; attempt < WF_START_TRIES && !*found; attempt++)
        if (!try_start(chain, attempt, found, err))
            return false;
    if (!*found)
        return true;
    /* With no warm-up to mend it, a guess from one gradient would do harm. */
    for (int64_t i = 0; i < size; i++) {
        const double slope = chain->settings.warmup > 0 ? fabs(chain->point.gradient[i]) : 0;
        row(chain, VARIANCE)[i] = slope > 0 ? clamp_variance(1 / slope) : 1;
    }
    observe_point(chain);
    return restart_step_size(chain, 0, err);
}

bool wf_chain_load(wf_chain *chain, uint64_t seed, const wf_chain_state *state, wf_error *err)
{
    const wf_density *density = chain->density;
    chain->seed = seed;
    memcpy(&chain->tuning, state->scalars, sizeof chain->tuning);
    for (int v = 0; v < WF_CHAIN_VECTORS; v++)
        for (int64_t i = 0; i < density->size; i++)
            row(chain, v)[i] = state->vectors[v * state->size + density->positions[i]];
    return evaluate(chain, err);
}

void wf_chain_save(const wf_chain *chain, const wf_chain_state *state, bool first_device)
{
    const wf_density *density = chain->density;
    if (!first_device && !density->sum)
        return;
    if (first_device)
        memcpy(state->scalars, &chain->tuning, sizeof chain->tuning);
    for (int v = 0; v < WF_CHAIN_VECTORS; v++)
        for (int64_t i = 0; i < density->counted; i++)
            state->vectors[v * state->size + density->positions[i]] =
                chain->vectors[v * density->size + i];
}
