/* A chain of NUTS: its warm-up and its draws.
 *
 * Warm-up follows nutpie. The step size is tuned by dual averaging. The diagonal metric is
 * sqrt(var(u) / var(gradient)) over a recent window of draws, which is exact for independent normal
 * variables after a few of them. Now and then the later half of the draws is searched for
 * correlations, and while it has any, the metric that was learnt from them is used instead. */
#include <assert.h>
#include <math.h>

#include "src/prob/chain.h"
#include "src/prob/nuts.h"

/* The lasting vectors, which end with the metric's directions. */
enum { SCALE = WF_CHAIN_OWN, DIRECTIONS };
/* Those of warm-up, which end with the ring of draws. The background estimator is the younger. */
enum { MEAN_U, SQUARES_U, MEAN_GRADIENT, SQUARES_GRADIENT, ESTIMATOR_ROWS };
enum { FOREGROUND = 0, BACKGROUND = ESTIMATOR_ROWS, RING = 2 * ESTIMATOR_ROWS };

enum { EARLY_WINDOW = 10, FIRST_WINDOW = 80, FEWEST_DRAWS = 3, FEWEST_TURNS = 10 };
enum { FIRST_LESSON = 20, LESSON_GAP = 10, FIRST_DEPTH = 4 };

#define EARLY_SHARE 0.3   /* of warm-up: windows and trajectories are short */
#define METRIC_SHARE 0.85 /* after this, the metric is fixed */

#define FROZEN_STEP 1e-4

#define RARE 0.004 /* the share of transitions that may diverge without raising the target */
#define CAUTION_STEP 0.5
#define MOST_CAUTION 2.3 /* it takes a target of 0.8 to 0.98 */

/* The scalars, which end with the metric's stretches. */
typedef struct {
    double step_size;
    double centre; /* of dual averaging: the log step size that it shrinks towards */
    double error;  /* the mean shortfall in acceptance */
    double log_average;
    double turns;
    double caution; /* the log of the factor by which fewer rejections are aimed at */
    double foreground_draws;
    double background_draws;
    double window;    /* after the early part of warm-up */
    double estimated; /* 1 once the metric comes from draws */
    double observed;  /* draws put in the ring */
    double next_lesson;
    double rank;
    double stretches[];
} tuning;

typedef struct {
    wf_nuts *nuts;
    wf_metric_learner *learner;
    wf_metric_room room;
    wf_metric metric;
    uint64_t jitter_site;
} tools;

static wf_state_size state_size(const wf_infer_options *options, int64_t size)
{
    const wf_metric_room room = wf_metric_room_for(options->metric, size, options->warmup);
    return (wf_state_size){DIRECTIONS + room.rank, RING + 2 * room.draws,
                           WF_SCALARS_IN(tuning) + room.rank};
}

static bool equip(wf_chain *chain, wf_error *err)
{
    const wf_infer_options *options = chain->options;
    tools *own = wf_arena_alloc(&chain->memory, 1, sizeof *own, err);
    if (!own)
        return false;
    chain->tools = own;
    own->room = wf_metric_room_for(options->metric, chain->density->whole_size, options->warmup);
    own->nuts = wf_nuts_new(chain->density, (int)options->max_depth, &chain->memory, err);
    own->learner =
        wf_metric_learner_new(chain->density, options->metric, own->room, &chain->memory, err);
    own->metric = (wf_metric){.scale = wf_chain_row(chain, SCALE),
                              .directions = wf_chain_row(chain, DIRECTIONS),
                              .stretches = ((tuning *)chain->scalars)->stretches};
    own->jitter_site = wf_random_site("nuts/jitter");
    return own->nuts && own->learner;
}

/* Under a poor metric, long trajectories cost much and teach no more than short ones. */
static int depth_limit(const wf_infer_options *options, int64_t step)
{
    const double progress = (double)step / (EARLY_SHARE * (double)options->warmup);
    if (!(progress < 1) || options->max_depth <= FIRST_DEPTH)
        return (int)options->max_depth;
    return FIRST_DEPTH + (int)(progress * (double)(options->max_depth - FIRST_DEPTH));
}

static wf_nuts_move move_at(wf_chain *chain, int64_t step)
{
    const tuning *t = chain->scalars;
    tools *own = chain->tools;
    own->metric.rank = wf_chain_count(t->rank, own->room.rank);
    return (wf_nuts_move){wf_chain_key(chain, step), t->step_size, &own->metric,
                          depth_limit(chain->options, step)};
}

/* The step size */

static bool restart_step_size(wf_chain *chain, int64_t step, wf_error *err)
{
    const tools *own = chain->tools;
    wf_nuts_move move = move_at(chain, step);
    move.step_size = 1;
    if (!wf_nuts_find_step_size(own->nuts, &move, &chain->point, err))
        return false;
    tuning *t = chain->scalars;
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

/* Dual averaging tries long steps on purpose, but if a step of the usual length diverges, then the
 * posterior has a part that is too narrow for it. While that is common, the target rises. */
static void heed_divergence(tuning *t, bool divergent)
{
    if (t->step_size <= 1.25 * exp(t->log_average))
        t->caution = fmin(fmax(t->caution + CAUTION_STEP * (divergent - RARE), 0), MOST_CAUTION);
}

/* The first few turns of dual averaging try steps that are far too long, on purpose. If warm-up
 * ends among them, use at most half the size that the search found, as that may have overshot. */
static double final_step_size(const tuning *t)
{
    const double searched = exp(t->centre) / 10;
    return t->turns < FEWEST_TURNS ? fmin(exp(t->log_average), searched / 2) : exp(t->log_average);
}

/* The metric */

static double scale_of(double variance)
{
    return sqrt(variance < 1e-20 ? 1e-20 : variance > 1e20 ? 1e20 : variance);
}

/* Welford's update of a row of means and the row of summed squares after it. */
static void accumulate(wf_chain *chain, int mean_row, const double *x, double count)
{
    double *mean = wf_chain_warmup_row(chain, mean_row);
    double *squares = wf_chain_warmup_row(chain, mean_row + 1);
    const double share = 1 / count;
    for (int64_t i = 0; i < chain->density->size; i++) {
        const double offset = x[i] - mean[i];
        mean[i] += offset * share;
        squares[i] += offset * (x[i] - mean[i]);
    }
}

static void observe_point(wf_chain *chain)
{
    tuning *t = chain->scalars;
    const tools *own = chain->tools;
    const int estimators[] = {FOREGROUND, BACKGROUND};
    const double counts[] = {++t->foreground_draws, ++t->background_draws};
    for (int i = 0; i < WF_COUNT(estimators); i++) {
        accumulate(chain, estimators[i] + MEAN_U, chain->point.u, counts[i]);
        accumulate(chain, estimators[i] + MEAN_GRADIENT, chain->point.gradient, counts[i]);
    }
    if (own->room.draws == 0)
        return;
    const int64_t place = wf_chain_count(t->observed++, INT32_MAX) % own->room.draws;
    wf_density_copy(chain->density, wf_chain_warmup_row(chain, RING + 2 * place), chain->point.u);
    wf_density_copy(chain->density, wf_chain_warmup_row(chain, RING + 2 * place + 1),
                    chain->point.gradient);
}

static void switch_estimators(wf_chain *chain)
{
    tuning *t = chain->scalars;
    const size_t bytes = (size_t)(ESTIMATOR_ROWS * chain->density->size) * sizeof(double);
    memcpy(wf_chain_warmup_row(chain, FOREGROUND), wf_chain_warmup_row(chain, BACKGROUND), bytes);
    memset(wf_chain_warmup_row(chain, BACKGROUND), 0, bytes);
    t->foreground_draws = t->background_draws;
    t->background_draws = 0;
}

/* An element whose gradient has not varied keeps its scale. */
static void estimate_diagonal(wf_chain *chain)
{
    const double *of_u = wf_chain_warmup_row(chain, FOREGROUND + SQUARES_U);
    const double *of_gradient = wf_chain_warmup_row(chain, FOREGROUND + SQUARES_GRADIENT);
    double *scale = wf_chain_row(chain, SCALE);
    for (int64_t i = 0; i < chain->density->size; i++) {
        const double estimate = sqrt(of_u[i] / of_gradient[i]);
        if (isfinite(estimate) && estimate > 0)
            scale[i] = scale_of(estimate);
    }
}

/* Lessons grow rarer as the metric settles, and the last comes just before it is fixed. */
static bool learn_correlations(wf_chain *chain, int64_t step, wf_error *err)
{
    tuning *t = chain->scalars;
    tools *own = chain->tools;
    const double last = floor(METRIC_SHARE * (double)chain->options->warmup);
    const double gap = fmax(LESSON_GAP, (double)step / 4);
    t->next_lesson = (double)step + 1.5 * gap > last ? last : (double)step + gap;
    const int64_t observed = wf_chain_count(t->observed, INT32_MAX);
    const int64_t count = wf_min_i64(observed / 2, own->room.draws);
    const wf_metric_window window = {wf_chain_warmup_row(chain, RING), observed - count, count};
    if (!wf_metric_learn(own->learner, &window, &own->metric, err))
        return false;
    t->rank = (double)own->metric.rank;
    return true;
}

/* A metric that fits allows steps near 1. Directions learnt far out in a steep tail can instead
 * freeze the chain, whose draws then teach no better ones. So the diagonal has another turn. */
static bool forget_if_frozen(wf_chain *chain, int64_t step)
{
    tuning *t = chain->scalars;
    if (t->rank == 0 || t->step_size > FROZEN_STEP)
        return false;
    t->rank = 0;
    t->next_lesson = fmax(t->next_lesson, 2 * (double)step);
    return true;
}

/* Learns from a step of warm-up. Once no more windows fit, the step size is tuned by the steadier
 * measure. */
static bool adapt(wf_chain *chain, int64_t step, const wf_transition *transition, wf_error *err)
{
    tuning *t = chain->scalars;
    const double warmup = (double)chain->options->warmup;
    const double left = METRIC_SHARE * warmup - (double)step;
    const bool early = (double)step <= EARLY_SHARE * warmup;
    const double next_window = early ? EARLY_WINDOW : 1.5 * t->window;
    const bool late = next_window > left;
    if (!early)
        heed_divergence(t, transition->divergent);
    const double target = 1 - (1 - chain->options->target_accept) * exp(-t->caution);
    tune_step_size(t, target - (late ? transition->steadiness : transition->accept));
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
    const bool forgot = forget_if_frozen(chain, step);
    if ((double)step >= t->next_lesson && !learn_correlations(chain, step, err))
        return false;
    if (t->rank == 0)
        estimate_diagonal(chain);
    const bool anew = forgot || t->estimated == 0;
    t->estimated = 1;
    return !anew || restart_step_size(chain, step, err);
}

/* The method */

static bool begin(wf_chain *chain, wf_error *err)
{
    tuning *t = chain->scalars;
    t->window = FIRST_WINDOW;
    t->next_lesson = FIRST_LESSON;
    /* With no warm-up to mend it, a guess from one gradient would do harm. */
    for (int64_t i = 0; i < chain->density->size; i++) {
        const double slope = chain->options->warmup > 0 ? fabs(chain->point.gradient[i]) : 0;
        wf_chain_row(chain, SCALE)[i] = slope > 0 ? scale_of(1 / slope) : 1;
    }
    observe_point(chain);
    return restart_step_size(chain, 0, err);
}

static bool take_step(wf_chain *chain, int64_t step, double *figures, wf_error *err)
{
    const tools *own = chain->tools;
    const bool warm = step > chain->options->warmup;
    wf_nuts_move move = move_at(chain, step);
    if (warm)
        move.step_size = final_step_size(chain->scalars);
    wf_random jitter = wf_random_start(move.key, own->jitter_site, 0);
    move.step_size *= 0.9 + 0.2 * wf_random_uniform(&jitter);
    wf_transition transition;
    if (!wf_nuts_transition(own->nuts, &move, &chain->point, &transition, err))
        return false;
    figures[WF_LOG_PROB] = chain->point.log_prob;
    figures[WF_ACCEPT] = transition.accept;
    figures[WF_STEP_SIZE] = move.step_size;
    figures[WF_DEPTH] = transition.depth;
    figures[WF_LEAPFROGS] = transition.leapfrogs;
    figures[WF_DIVERGENT] = transition.divergent;
    figures[WF_ENERGY] = transition.energy;
    return warm || adapt(chain, step, &transition, err);
}

const wf_method wf_nuts_method = {
    .name = "nuts",
    .options = WF_WORDS("chains", "warmup", "target_accept", "max_depth", "metric"),
    .markov = true,
    .jacobian = true,
    .logged = {{"log_prob", WF_LOG_PROB},
               {"accept", WF_ACCEPT},
               {"step_size", WF_STEP_SIZE},
               {"leapfrogs", WF_LEAPFROGS}},
    .state_size = state_size,
    .equip = equip,
    .begin = begin,
    .step = take_step,
};
