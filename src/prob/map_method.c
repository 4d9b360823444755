/* The posterior's mode, without the Jacobians, and Laplace's approximation around it: the normal
 * distribution of the unconstrained values that has the same curvature there. The first draw is the
 * mode itself. Steps that are left once the search has ended do nothing. */
#include <math.h>

#include "src/prob/chain.h"
#include "src/prob/factor.h"
#include "src/prob/lbfgs.h"

/* The lasting vectors. A draw is the mode plus a normal multiple of each of the axes. */
enum { MODE = WF_CHAIN_OWN, AXES };

enum { CALM_STEPS = 3 };

/* The noise of each BLOCK draws has exactly the moments that it should, if there are few enough
 * axes for that to leave it normal. */
enum { BLOCK = 1000, MOST_BALANCED_AXES = 200 };

#define CALM_PROMISE 1e-12 /* a rise in log density: about a millionth of a deviation is left */
#define STUCK_PROMISE 1e-6 /* as much may be lost in rounding */
#define FAR_AWAY 1e15

typedef struct {
    wf_lbfgs_scalars lbfgs;
    double outcome; /* a wf_fit_outcome */
    double steps;
    double calm_steps; /* in a row */
    double promise;    /* of the last step that had pairs to go by */
    double log_prob;
    double too_large;
    double curved;         /* 1 if the axes are known */
    double log_normalizer; /* of the approximation */
} progress;

typedef struct {
    wf_lbfgs lbfgs;
    int64_t axes;
    double *hessian; /* [axes, axes], negated; every device has all of it */
    double *column;  /* [axes] */
    double *noise;   /* [axes, BLOCK]; NULL if there are too many axes */
    int64_t block;   /* that `noise` is of, from 1 */
} tools;

static int64_t axis_count(int64_t size)
{
    return size <= WF_LAPLACE_MAX_SIZE ? size : 0;
}

static wf_state_size state_size(const wf_infer_options *options, int64_t size)
{
    (void)options;
    return (wf_state_size){AXES + axis_count(size), WF_LBFGS_VECTORS, WF_SCALARS_IN(progress)};
}

static bool equip(wf_chain *chain, wf_error *err)
{
    const wf_density *density = chain->density;
    const int64_t axes = axis_count(density->whole_size);
    tools *own = wf_arena_alloc(&chain->memory, 1, sizeof *own, err);
    double *scratch =
        wf_arena_alloc(&chain->memory, WF_LBFGS_SCRATCH * density->size, sizeof *scratch, err);
    double *hessian = wf_arena_alloc(&chain->memory, (axes + 1) * axes, sizeof *hessian, err);
    if (!own || !scratch || !hessian)
        return false;
    progress *p = chain->scalars;
    *own = (tools){{density, &p->lbfgs, wf_chain_warmup_row(chain, 0), scratch},
                   axes,
                   hessian,
                   hessian + axes * axes};
    chain->tools = own;
    if (axes == 0 || axes > MOST_BALANCED_AXES)
        return true;
    own->noise = wf_arena_alloc(&chain->memory, axes * BLOCK, sizeof *own->noise, err);
    return own->noise != NULL;
}

static bool begin(wf_chain *chain, wf_error *err)
{
    (void)err;
    progress *p = chain->scalars;
    p->outcome = WF_FIT_UNFINISHED;
    p->too_large = axis_count(chain->density->whole_size) == 0;
    return true;
}

/* The curvature */

/* Sets row j of the negated Hessian, by central differences of the gradient. */
static bool differentiate(const wf_chain *chain, int64_t j, double step, wf_error *err)
{
    const wf_density *density = chain->density;
    const tools *own = chain->tools;
    double *row = own->hessian + j * own->axes;
    wf_point beside = {own->lbfgs.scratch, own->lbfgs.scratch + density->size};
    memset(row, 0, (size_t)own->axes * sizeof *row);
    for (int sign = -1; sign <= 1; sign += 2) {
        for (int64_t i = 0; i < density->size; i++)
            beside.u[i] = chain->point.u[i] + (density->positions[i] == j ? sign * step : 0);
        if (!wf_density_evaluate(density, &beside, err))
            return false;
        for (int64_t i = 0; i < density->counted; i++)
            row[density->positions[i]] -= sign * beside.gradient[i] / (2 * step);
    }
    return wf_density_sum(density, row, own->axes, err);
}

/* A first difference finds each element's scale, to which the second is fitted. */
static bool find_hessian(const wf_chain *chain, wf_error *err)
{
    const tools *own = chain->tools;
    const int64_t n = own->axes;
    for (int64_t j = 0; j < n; j++) {
        if (!differentiate(chain, j, 1e-5, err))
            return false;
        const double curvature = own->hessian[j * n + j];
        if (curvature > 0 && !differentiate(chain, j, 1e-3 / sqrt(curvature), err))
            return false;
        for (int64_t i = 0; i < j; i++)
            own->hessian[j * n + i] = (own->hessian[j * n + i] + own->hessian[i * n + j]) / 2;
    }
    return true;
}

/* With the negated Hessian L L', the axes are the rows of the inverse of L. */
static void invert_factor(wf_chain *chain)
{
    const wf_density *density = chain->density;
    const tools *own = chain->tools;
    progress *p = chain->scalars;
    p->log_normalizer = (double)own->axes * log(2 * M_PI) / 2;
    for (int64_t j = 0; j < own->axes; j++) {
        const double *factor = own->hessian + j * own->axes;
        double *axis = wf_chain_row(chain, AXES + j);
        for (int64_t i = 0; i < density->size; i++)
            axis[i] = density->positions[i] == j ? -1 : 0;
        wf_density_combine(density, wf_chain_row(chain, AXES), j, factor, axis);
        for (int64_t i = 0; i < density->size; i++)
            axis[i] /= -factor[j];
        p->log_normalizer -= log(factor[j]);
    }
}

/* A pivot that is only rounding means that the density is level in some direction. */
static bool factor_hessian(const wf_chain *chain)
{
    const tools *own = chain->tools;
    const int64_t n = own->axes;
    for (int64_t j = 0; j < n; j++)
        own->column[j] = own->hessian[j * n + j];
    bool curved = n > 0 && wf_factor_cholesky(chain->density->kernels, n, own->hessian);
    for (int64_t j = 0; curved && j < n; j++)
        curved = own->hessian[j * n + j] > 1e-5 * sqrt(own->column[j]);
    return curved;
}

static bool settle(wf_chain *chain, wf_error *err)
{
    progress *p = chain->scalars;
    wf_density_copy(chain->density, wf_chain_row(chain, MODE), chain->point.u);
    if (!find_hessian(chain, err))
        return false;
    p->log_prob = chain->point.log_prob;
    p->curved = factor_hessian(chain);
    if (p->curved != 0)
        invert_factor(chain);
    return true;
}

/* Noise */

/* Gives `row` mean 0, no correlation with the `earlier` rows before it, and variance 1. Its
 * elements before `first` are 0, and stay so. */
static void balance_row(const wf_density *density, double *row, int64_t earlier, int64_t first)
{
    double sum = 0;
    for (int64_t t = first; t < BLOCK; t++)
        sum += row[t];
    for (int64_t t = first; t < BLOCK; t++)
        row[t] -= sum / (double)(BLOCK - first);
    for (const double *other = row - earlier * BLOCK; other < row; other += BLOCK) {
        const double share = density->kernels->dot(BLOCK, row, other) / (BLOCK - 1);
        for (int64_t t = first; t < BLOCK; t++)
            row[t] -= share * other[t];
    }
    const double scale = sqrt((BLOCK - 1) / density->kernels->dot(BLOCK, row, row));
    for (int64_t t = first; t < BLOCK; t++)
        row[t] *= scale;
}

/* The first draw of all is the mode, which has no noise. */
static void fill_block(const wf_chain *chain, int64_t block)
{
    tools *own = chain->tools;
    const wf_key key = wf_chain_key(chain, chain->options->warmup + block);
    const int64_t first = block == 1;
    wf_noise(key, wf_random_site("map/block"), NULL, own->axes * BLOCK, own->noise);
    for (int64_t j = 0; j < own->axes; j++) {
        if (first)
            own->noise[j * BLOCK] = 0;
        balance_row(chain->density, own->noise + j * BLOCK, j, first);
    }
    own->block = block;
}

/* Sets the column to the multiples of the axes in a step's draw. */
static void choose_noise(const wf_chain *chain, int64_t step)
{
    const tools *own = chain->tools;
    const int64_t index = step - chain->options->warmup - 1;
    if (!own->noise) {
        wf_noise(wf_chain_key(chain, step), wf_random_site("map/draw"), NULL, own->axes,
                 own->column);
        return;
    }
    if (own->block != index / BLOCK + 1)
        fill_block(chain, index / BLOCK + 1);
    for (int64_t j = 0; j < own->axes; j++)
        own->column[j] = own->noise[j * BLOCK + index % BLOCK];
}

/* Steps */

static bool judge(wf_chain *chain, const wf_lbfgs_step *step, bool had_pairs, wf_error *err)
{
    progress *p = chain->scalars;
    double square;
    if (!wf_density_products(chain->density, chain->point.u, 1, chain->point.u, &square, err))
        return false;
    p->promise = had_pairs || p->steps == 1 ? step->promise : p->promise;
    p->calm_steps = step->promise < CALM_PROMISE ? p->calm_steps + 1 : 0;
    if (square > FAR_AWAY * FAR_AWAY)
        p->outcome = WF_FIT_STUCK;
    else if (p->calm_steps >= CALM_STEPS)
        p->outcome = WF_FIT_CONVERGED;
    else if (!step->moved && !had_pairs)
        p->outcome = fabs(p->promise) < STUCK_PROMISE ? WF_FIT_CONVERGED : WF_FIT_STUCK;
    return true;
}

static bool climb(wf_chain *chain, int64_t step, double *figures, wf_error *err)
{
    progress *p = chain->scalars;
    const tools *own = chain->tools;
    const bool had_pairs = p->lbfgs.pairs > 0;
    wf_lbfgs_step taken;
    p->steps = (double)step;
    if (!wf_lbfgs_climb(&own->lbfgs, &chain->point, &taken, err) ||
        !judge(chain, &taken, had_pairs, err))
        return false;
    figures[WF_LOG_PROB] = chain->point.log_prob;
    figures[WF_STEP_SIZE] = taken.length;
    figures[WF_LEAPFROGS] = taken.gradients;
    return (p->outcome == WF_FIT_UNFINISHED && step < chain->options->warmup) || settle(chain, err);
}

static bool draw(wf_chain *chain, int64_t step, double *figures, wf_error *err)
{
    const wf_density *density = chain->density;
    const progress *p = chain->scalars;
    const tools *own = chain->tools;
    const int64_t axes = p->curved != 0 && step > chain->options->warmup + 1 ? own->axes : 0;
    if (axes > 0)
        choose_noise(chain, step);
    wf_density_copy(density, chain->point.u, wf_chain_row(chain, MODE));
    wf_density_combine(density, wf_chain_row(chain, AXES), axes, own->column, chain->point.u);
    figures[WF_ENERGY] =
        p->log_normalizer + density->kernels->dot(axes, own->column, own->column) / 2;
    figures[WF_LOG_PROB] = p->log_prob;
    return axes == 0 ||
           density->measure(density->context, chain->point.u, &figures[WF_LOG_PROB], err);
}

static bool take_step(wf_chain *chain, int64_t step, double *figures, wf_error *err)
{
    const progress *p = chain->scalars;
    if (step > chain->options->warmup)
        return draw(chain, step, figures, err);
    if (p->outcome == WF_FIT_UNFINISHED)
        return climb(chain, step, figures, err);
    for (int i = 0; i < WF_SAMPLER_FIGURES; i++)
        figures[i] = NAN;
    return true;
}

static void report(const void *scalars, wf_fit_report *fit)
{
    const progress *p = scalars;
    *fit = (wf_fit_report){.kind = WF_FIT_MODE,
                           .outcome = (wf_fit_outcome)wf_chain_count(p->outcome, WF_FIT_STUCK),
                           .steps = wf_chain_count(p->steps, INT32_MAX),
                           .objective = p->log_prob,
                           .spread = p->curved != 0,
                           .too_large = p->too_large != 0};
}

const wf_method wf_map_method = {
    .name = "map",
    .options = WF_WORDS("steps"),
    .steps = 5000,
    .logged = {{"log_prob", WF_LOG_PROB}, {"step_size", WF_STEP_SIZE}, {"gradients", WF_LEAPFROGS}},
    .state_size = state_size,
    .equip = equip,
    .begin = begin,
    .step = take_step,
    .report = report,
};
