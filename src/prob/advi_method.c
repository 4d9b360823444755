/* Mean-field ADVI: independent normal distributions for the unconstrained values, fitted by Adam.
 *
 * A step takes the gradient at a draw and at its mirror image, on one minibatch. For a normal
 * posterior that cancels the noise in the means' gradient, which lets Adam follow narrow ridges.
 * The fit is the average of the last quarter of the steps. */
#include <math.h>

#include "src/prob/chain.h"

/* The parameters are a mean and a log deviation for each element. */
enum { MEAN, LOG_SD, PARAMETERS };
/* The lasting vectors, and those of the optimisation. */
enum { FIT = WF_CHAIN_OWN, LASTING = FIT + PARAMETERS };
enum {
    CURRENT = 0,
    MOMENT = CURRENT + PARAMETERS,
    SQUARE = MOMENT + PARAMETERS,
    DRIFT = SQUARE + PARAMETERS, /* the sum of the means, with its earlier half negated */
    SLOPE,                       /* the sum of their gradients */
    PASSING
};

enum { MOST_FAULTS = 100 };

#define FIRST_SD 0.1
#define BETA1 0.95
#define BETA2 0.99 /* low, to forget the huge gradients of the start */
#define LAST_RATE 0.01
#define AVERAGED_SHARE 0.25

typedef struct {
    double updates;
    double faults; /* steps in a row whose gradient was not finite */
    double averaged;
    double halves;    /* the sum of the signs in DRIFT */
    double elbo;      /* the sum over the averaged steps */
    double unsettled; /* elements */
} progress;

typedef struct {
    double *noise;
    double *gradients; /* [PARAMETERS, element] */
    uint64_t site;
} tools;

static wf_state_size state_size(const wf_infer_options *options, int64_t size)
{
    (void)options;
    (void)size;
    return (wf_state_size){LASTING, PASSING, WF_SCALARS_IN(progress)};
}

static bool equip(wf_chain *chain, wf_error *err)
{
    const int64_t size = chain->density->size;
    tools *own = wf_arena_alloc(&chain->memory, 1, sizeof *own, err);
    double *vectors = wf_arena_alloc(&chain->memory, (1 + PARAMETERS) * size, sizeof *vectors, err);
    if (!own || !vectors)
        return false;
    *own = (tools){vectors, vectors + size, wf_random_site("advi/noise")};
    chain->tools = own;
    return true;
}

static bool begin(wf_chain *chain, wf_error *err)
{
    (void)err;
    wf_density_copy(chain->density, wf_chain_warmup_row(chain, CURRENT + MEAN), chain->point.u);
    for (int64_t i = 0; i < chain->density->size; i++)
        wf_chain_warmup_row(chain, CURRENT + LOG_SD)[i] = log(FIRST_SD);
    return true;
}

/* Puts the chain at mean + sign sd noise. */
static void place(wf_chain *chain, const double *parameters, double sign)
{
    const tools *own = chain->tools;
    const int64_t size = chain->density->size;
    for (int64_t i = 0; i < size; i++)
        chain->point.u[i] = parameters[i] + sign * exp(parameters[size + i]) * own->noise[i];
}

static double half_log_two_pi(const wf_density *density)
{
    return (double)density->whole_size * log(2 * M_PI) / 2;
}

/* Fitting */

/* Estimates the ELBO and its gradient. The ELBO is NaN unless both are finite. */
static bool estimate(wf_chain *chain, int64_t step, double *elbo, wf_error *err)
{
    const wf_density *density = chain->density;
    const tools *own = chain->tools;
    const int64_t size = density->size;
    const double *current = wf_chain_warmup_row(chain, CURRENT);
    wf_point *at = &chain->point;
    double log_prob = 0;
    for (int64_t i = 0; i < size; i++) {
        own->gradients[i] = 0;
        own->gradients[size + i] = 1;
    }
    for (int sign = -1; sign <= 1; sign += 2) {
        place(chain, current, sign);
        if (!density->evaluate(density->context, wf_chain_key(chain, step), at->u, &at->log_prob,
                               at->gradient, err))
            return false;
        log_prob += at->log_prob / 2;
        for (int64_t i = 0; i < size; i++) {
            own->gradients[i] += at->gradient[i] / 2;
            own->gradients[size + i] += at->gradient[i] * (at->u[i] - current[i]) / 2;
        }
    }
    double entropy = 0;
    for (int64_t i = 0; i < density->counted; i++) {
        const double slope = fabs(own->gradients[i]) + fabs(own->gradients[size + i]);
        entropy += isfinite(slope * slope) ? current[size + i] + 0.5 : NAN;
    }
    const bool met = wf_density_sum(density, &entropy, 1, err);
    *elbo = isfinite(log_prob) ? log_prob + entropy + half_log_two_pi(density) : NAN;
    return met;
}

/* Adam. A mean that is known only roughly takes steps in proportion. */
static void update(wf_chain *chain, double rate)
{
    progress *p = chain->scalars;
    const tools *own = chain->tools;
    const int64_t size = chain->density->size;
    double *current = wf_chain_warmup_row(chain, CURRENT);
    double *moment = wf_chain_warmup_row(chain, MOMENT);
    double *square = wf_chain_warmup_row(chain, SQUARE);
    p->updates++;
    const double unbiased = rate * sqrt(1 - pow(BETA2, p->updates)) / (1 - pow(BETA1, p->updates));
    for (int64_t i = 0; i < PARAMETERS * size; i++) {
        const double g = own->gradients[i];
        const double reach = i < size && current[size + i] > 0 ? exp(current[size + i]) : 1;
        moment[i] += (1 - BETA1) * (g - moment[i]);
        square[i] += (1 - BETA2) * (g * g - square[i]);
        current[i] += unbiased * reach * moment[i] / (sqrt(square[i]) + 1e-30);
    }
}

static void average(wf_chain *chain, double elbo, bool later_half)
{
    const wf_density *density = chain->density;
    progress *p = chain->scalars;
    const tools *own = chain->tools;
    const double *current = wf_chain_warmup_row(chain, CURRENT);
    density->kernels->axpy(PARAMETERS * density->size, 1, current, wf_chain_row(chain, FIT));
    wf_density_add(density, later_half ? 1 : -1, current, wf_chain_warmup_row(chain, DRIFT));
    wf_density_add(density, 1, own->gradients, wf_chain_warmup_row(chain, SLOPE));
    p->halves += later_half ? 1 : -1;
    p->averaged++;
    p->elbo += elbo;
}

/* A mean has settled if it neither moved between the halves of the averaged steps, nor was pulled,
 * by as much as its deviation. */
static bool conclude(wf_chain *chain, wf_error *err)
{
    const wf_density *density = chain->density;
    progress *p = chain->scalars;
    double *fit = wf_chain_row(chain, FIT);
    for (int64_t i = 0; i < PARAMETERS * density->size; i++)
        fit[i] = p->averaged > 0 ? fit[i] / p->averaged : wf_chain_warmup_row(chain, CURRENT)[i];
    for (int64_t i = 0; i < density->counted; i++) {
        const double sd = exp(fit[density->size + i]);
        const double drift = 2 * (wf_chain_warmup_row(chain, DRIFT)[i] - p->halves * fit[i]) / sd;
        const double pull = wf_chain_warmup_row(chain, SLOPE)[i] * sd;
        p->unsettled += !(fabs(drift) < p->averaged && fabs(pull) < p->averaged);
    }
    return wf_density_sum(density, &p->unsettled, 1, err);
}

static bool optimize(wf_chain *chain, int64_t step, double *figures, wf_error *err)
{
    progress *p = chain->scalars;
    const double done = (double)step / (double)chain->options->warmup;
    const double decay = (1 + cos(M_PI * fmin(done / (1 - AVERAGED_SHARE), 1))) / 2;
    const double rate = chain->options->learning_rate * (LAST_RATE + (1 - LAST_RATE) * decay);
    double elbo;
    if (!estimate(chain, step, &elbo, err))
        return false;
    figures[WF_LOG_PROB] = elbo;
    figures[WF_STEP_SIZE] = rate;
    p->faults = isfinite(elbo) ? 0 : p->faults + 1;
    if (p->faults >= MOST_FAULTS)
        return wf_fail(err,
                       "the density or its gradient was not finite in %d steps in a row; lower "
                       "learning_rate, and check that the posterior is proper and that each "
                       "variable's support keeps what depends on it valid",
                       MOST_FAULTS);
    if (isfinite(elbo))
        update(chain, rate);
    if (isfinite(elbo) && done > 1 - AVERAGED_SHARE)
        average(chain, elbo, done > 1 - AVERAGED_SHARE / 2);
    return step < chain->options->warmup || conclude(chain, err);
}

/* Drawing */

static bool draw(wf_chain *chain, double *figures, wf_error *err)
{
    const wf_density *density = chain->density;
    const tools *own = chain->tools;
    double energy = wf_density_term(density, own->noise, own->noise) / 2 +
                    density->kernels->sum(density->counted, wf_chain_row(chain, FIT + LOG_SD));
    place(chain, wf_chain_row(chain, FIT), 1);
    if (!wf_density_sum(density, &energy, 1, err))
        return false;
    figures[WF_ENERGY] = energy + half_log_two_pi(density);
    return density->measure(density->context, chain->point.u, &figures[WF_LOG_PROB], err);
}

static bool take_step(wf_chain *chain, int64_t step, double *figures, wf_error *err)
{
    const wf_density *density = chain->density;
    const tools *own = chain->tools;
    wf_noise(wf_chain_key(chain, step), own->site, density->positions, density->size, own->noise);
    return step > chain->options->warmup ? draw(chain, figures, err)
                                         : optimize(chain, step, figures, err);
}

static void report(const void *scalars, wf_fit_report *fit)
{
    const progress *p = scalars;
    *fit = (wf_fit_report){.kind = WF_FIT_VARIATIONAL,
                           .outcome = p->unsettled == 0 ? WF_FIT_CONVERGED : WF_FIT_UNFINISHED,
                           .steps = wf_chain_count(p->updates, INT32_MAX),
                           .objective = p->elbo / p->averaged,
                           .spread = true};
}

const wf_method wf_advi_method = {
    .name = "advi",
    .options = WF_WORDS("steps", "learning_rate", "batch_size", "batch_dim"),
    .steps = 10000,
    .jacobian = true,
    .logged = {{"elbo", WF_LOG_PROB}, {"learning_rate", WF_STEP_SIZE}},
    .state_size = state_size,
    .equip = equip,
    .begin = begin,
    .step = take_step,
    .report = report,
};
