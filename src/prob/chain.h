/* One chain of any method of inference: some steps that prepare, and then a step for each draw.
 * All that it carries from step to step is vectors and scalars, which are saved here, so a method
 * has no code for checkpoints or for meshes. */
#ifndef WF_PROB_CHAIN_H
#define WF_PROB_CHAIN_H

#include "src/prob/draws.h"
#include "src/prob/options.h"
#include "src/run/config.h"

typedef struct {
    int64_t vectors;        /* the first is the position */
    int64_t warmup_vectors; /* dropped once the draws begin */
    int64_t scalars;
} wf_state_size;

enum { WF_CHAIN_OWN = 1 }; /* the first of a method's own vectors */

#define WF_SCALARS_IN(type) ((int64_t)(sizeof(type) / sizeof(double)))

/* One device's part of whichever chain its team is running. */
typedef struct {
    const wf_density *density;
    const wf_infer_options *options;
    wf_state_size size;
    uint64_t seed;
    wf_point point;  /* after a step that draws, its position is the draw */
    double *vectors; /* and then those of warm-up */
    void *scalars;   /* doubles, the same on every device; a checkpoint may give any values */
    void *tools;     /* the method's working memory, which carries nothing from step to step */
    wf_arena memory;
} wf_chain;

enum { WF_MOST_LOGGED = 4 };

struct wf_method {
    const char *name;
    const char *const *options; /* those that not every method has */
    int64_t steps;              /* for an approximation, of optimising by default */
    bool markov;   /* each draw grows out of the last; otherwise they come from an approximation */
    bool jacobian; /* whether the density that it follows has the Jacobians */
    /* Metrics, as means over the chains, unless NaN. An approximation logs none for its draws. */
    struct {
        const char *name;
        int figure;
    } logged[WF_MOST_LOGGED];

    /* For a whole vector of that size. */
    wf_state_size (*state_size)(const wf_infer_options *options, int64_t size);
    bool (*equip)(wf_chain *chain, wf_error *err);
    /* The point has a finite density and gradient, and the rest of the state is zeros. */
    bool (*begin)(wf_chain *chain, wf_error *err);
    /* Takes the step of this number, from 1, and sets any of WF_SAMPLER_FIGURES zeros. */
    bool (*step)(wf_chain *chain, int64_t step, double *figures, wf_error *err);
    /* Optional: how the preparation went, from the scalars. */
    void (*report)(const void *scalars, wf_fit_report *fit);
};

/* For methods. */

static inline double *wf_chain_row(const wf_chain *chain, int64_t index)
{
    return chain->vectors + index * chain->density->size;
}

static inline double *wf_chain_warmup_row(const wf_chain *chain, int64_t index)
{
    return wf_chain_row(chain, chain->size.vectors + index);
}

static inline wf_key wf_chain_key(const wf_chain *chain, int64_t step)
{
    return (wf_key){chain->seed, (uint64_t)step};
}

/* A scalar as a count that is safe to index by. */
static inline int64_t wf_chain_count(double scalar, int64_t most)
{
    return scalar >= 0 && scalar <= (double)most ? (int64_t)scalar : 0;
}

/* For the run. */

/* A chain's state: whole, so that any team on any mesh can take it up, or one device's part. */
typedef struct {
    double *vectors;
    double *warmup_vectors; /* NULL once the draws have begun */
    double *scalars;
} wf_chain_state;

/* Borrows both. */
wf_chain *wf_chain_new(const wf_density *density, const wf_infer_options *options, wf_error *err);
/* Accepts NULL. */
void wf_chain_free(wf_chain *chain);

enum { WF_START_TRIES = 100 };

/* Starts afresh at a point with a finite density and gradient. `wanted` is a whole vector, with NaN
 * for the elements to draw at random. If none is `found`, the position is the last that it tried.
 */
bool wf_chain_start(wf_chain *chain, uint64_t seed, const double *wanted, bool *found,
                    wf_error *err);
/* Between blocks of steps a device puts its part of the state down, as it may have other chains. */
void wf_chain_put_down(const wf_chain *chain, const wf_chain_state *part);
bool wf_chain_take_up(wf_chain *chain, uint64_t seed, const wf_chain_state *part, wf_error *err);

/* A part lies in one array, whose last numbers are those of warm-up. */
int64_t wf_part_numbers(wf_state_size size, int64_t elements, bool warming);
wf_chain_state wf_part_in(double *numbers, wf_state_size size, int64_t elements, bool warming);
/* These need only the sizes and positions of the device's density. Pasting the parts of a team, or
 * any one if it splits no latent variable, gives the whole. */
void wf_part_cut(const wf_density *density, wf_state_size size, const wf_chain_state *whole,
                 const wf_chain_state *part);
void wf_part_paste(const wf_density *density, wf_state_size size, const wf_chain_state *part,
                   const wf_chain_state *whole);

#endif
