/* What the files that build blocks share. */
#ifndef WF_OPTIM_KFAC_BLOCK_PARTS_H
#define WF_OPTIM_KFAC_BLOCK_PARTS_H

#include "src/graph/build.h"
#include "src/optim/kfac/block.h"

enum { WF_SIDE_A, WF_SIDE_G, WF_SIDES };

/* One factor of a block. Its features are read as one dimension, under a name that no layout
 * splits, so those that are split are gathered. */
typedef struct {
    const char *letter;
    const char *keeper; /* the block in whose name its averages are kept */
    wf_shape features;  /* the weight's dimensions that it stands for */
    bool has_one;       /* a constant 1 follows them, for the bias */
    bool diagonal;
    wf_dim row; /* all of those */
    const char *column;
    const char *pairs;
} wf_side;

typedef struct wf_approximation wf_approximation;

/* A block in the making. */
typedef struct {
    wf_graph *g;
    const wf_block *block;
    const wf_approximation *approximation;
    wf_dtype dtype;
    wf_shape batch;
    wf_side sides[WF_SIDES];
} wf_block_plan;

/* Sums over rows, or their moving averages; NULL where a block has no such thing. The counts and
 * traces are float64, over the block's batch. */
typedef struct {
    wf_value *rows;  /* what moments are divided by */
    wf_value *terms; /* of the loss */
    wf_value *links; /* rows that follow another in time */
    struct {
        wf_value *moment; /* packed, or its diagonal */
        wf_value *trace;
        wf_value *lag; /* [row: the later step, column] */
    } of[WF_SIDES];
} wf_moments;

/* What an inversion leaves for the steps until the next. */
typedef struct {
    int count;
    struct {
        const char *name;
        wf_value *value;
        wf_mark_kind keeping;
    } items[WF_BLOCK_MOST_VALUES];
} wf_inverted;

/* Its products are given means, and not sums: see wf_block_means. Damping is float64. */
struct wf_approximation {
    const char *name;
    bool factored; /* it is A (x) G */
    /* The moments of one row whose F is the identity, which also say what moments it has. */
    wf_moments (*unit)(const wf_block_plan *p);
    wf_moments (*measure)(const wf_block_plan *p, const wf_block_rows *rows);
    /* Optional: builds the part of `invert` in which each side's owner needs nothing of the other.
     */
    void (*factorize)(const wf_block_plan *p, const wf_moments *means, wf_value *damping);
    wf_inverted (*invert)(const wf_block_plan *p, const wf_moments *means, wf_value *damping);
    wf_block_vector (*solve)(const wf_block_plan *p, wf_value *const *inverses, wf_block_vector v);
    /* Optional. */
    wf_block_vector (*multiply)(const wf_block_plan *p, const wf_moments *means, wf_value *damping,
                                wf_block_vector v);
};

extern const wf_approximation wf_kron, wf_kron_indep, wf_kron_series_1, wf_kron_series_2;
extern const wf_approximation wf_diagonal_block, wf_full_block;

/* block_table.c */

/* False if the graph has failed, or now does because the block is refused. */
bool wf_block_plan_for(wf_graph *g, const wf_block *block, wf_block_plan *plan);
/* The dimensions of `x` that number rows. */
wf_shape wf_rows_shape(const wf_block_plan *p, const wf_value *x, const wf_shape *features);

/* block_rows.c */

static inline wf_value *wf_block_number(const wf_block_plan *p, double value)
{
    return wf_fill(p->g, WF_FLOAT64, WF_SCALAR, value);
}

/* a + b, where NULL is nothing. */
wf_value *wf_add_any(wf_graph *g, wf_value *a, wf_value *b);
/* x times a factor of any real type, in the type of x. */
wf_value *wf_times(wf_graph *g, wf_value *x, wf_value *factor);
/* The input or the gradient of a use, with a filter's patches in place of an image. Not masked. */
wf_value *wf_use_side(const wf_block_plan *p, const wf_block_use *use, int side);
/* With zeros in the rows that are padding, whatever those held. */
wf_value *wf_use_masked(const wf_block_plan *p, const wf_block_use *use, wf_value *x);
/* 1 for each of its rows, and 0 for padding. It has the block's batch, too. */
wf_value *wf_use_ones(const wf_block_plan *p, const wf_block_use *use);
/* Sums of ragged rows come by expert. This adds them up if all the experts share the weights. */
wf_value *wf_pool_experts(const wf_block_plan *p, const wf_value *rows, wf_value *sums);
/* The sum of a b over their rows, as [batch..., features...]. `b` may be NULL for 1. */
wf_value *wf_sum_rows(const wf_block_plan *p, wf_value *a, wf_value *b, const wf_shape *features);
/* The sum over all but the block's batch. */
wf_value *wf_block_total(const wf_block_plan *p, wf_value *x);

/* block_side.c */

/* Reads the side's features as one dimension, and back. Neither has the constant. `x` may be NULL.
 */
wf_value *wf_side_flatten(const wf_block_plan *p, const wf_side *side, wf_value *x);
wf_value *wf_side_restore(const wf_block_plan *p, const wf_side *side, wf_value *x);
/* The block's batch, then these. */
wf_shape wf_batched(const wf_block_plan *p, const wf_shape *dims);
wf_value *wf_side_identity(const wf_block_plan *p, const wf_side *side);
/* Of flat rows: their moment, and its diagonal. */
wf_value *wf_side_moment(const wf_block_plan *p, const wf_side *side, wf_value *x);
wf_value *wf_side_squares(const wf_block_plan *p, const wf_side *side, wf_value *x);
/* (mean + ridge I)^-1, as a matrix or a diagonal, in the type of the mean. */
wf_value *wf_side_inverse(const wf_block_plan *p, int side, const wf_moments *means,
                          wf_value *ridge);
/* m' v, along the side's row. A matrix without the side's column is a diagonal. */
wf_value *wf_side_apply(const wf_block_plan *p, const wf_side *side, wf_value *m, wf_value *v);
/* (mean + ridge I) v */
wf_value *wf_side_multiply(const wf_block_plan *p, const wf_side *side, wf_value *mean,
                           wf_value *ridge, wf_value *v);

/* block_kronecker.c, for the series */

/* R, and what is added to the diagonal of each factor. */
typedef struct {
    wf_value *repeats;
    wf_value *ridges[WF_SIDES];
} wf_factor_damping;

wf_factor_damping wf_damp_factors(const wf_block_plan *p, const wf_moments *means,
                                  wf_value *damping);
/* One side of a use as masked rows of flat features, with any constant. */
wf_value *wf_factor_rows(const wf_block_plan *p, const wf_block_use *use, int side);
/* A vector as one matrix over the rows of A and G, with the bias as its last row; and back. */
wf_value *wf_join_vector(const wf_block_plan *p, wf_block_vector v);
wf_block_vector wf_part_vector(const wf_block_plan *p, wf_value *matrix);

/* block.c */

/* Averages over their rows, which are 0 while there are none. Counts stay as they are. */
wf_moments wf_block_means(const wf_block_plan *p, const wf_block_values *averages);

#endif
