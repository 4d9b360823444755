/* The types of momentum: how the gradient and the inverse curvature make a change of weights. */
#include "src/graph/keep.h"
#include "src/optim/kfac/descent.h"

static wf_value *number(const wf_descent *d, double value)
{
    return wf_step_number(d->s, value);
}

static double setting(const wf_descent *d, const char *name)
{
    return wf_config_real(d->s->config, name);
}

static wf_vector slots(const wf_descent *d, const char *kind)
{
    wf_value *const *weights = d->objective->weights;
    wf_value **v = wf_vector_new(d);
    for (int i = 0; v && i < d->objective->count; i++)
        v[i] = wf_step_slot(d->s, kind, weights[i], &weights[i]->shape);
    return v;
}

static wf_vector assign(const wf_descent *d, wf_vector variables, wf_vector values)
{
    for (int i = 0; variables && values && i < d->objective->count; i++)
        wf_step_assign(d->s, variables[i], values[i]);
    return values;
}

/* A loss that adds up many predictions can bear longer steps than one that is a mean. */
static wf_value *norm_limit(const wf_descent *d)
{
    const double for_one_prediction = 0.002;
    if (setting(d, "kfac_norm_constraint") > 0)
        return number(d, setting(d, "kfac_norm_constraint"));
    wf_value *count = wf_batches_mean(d->g, &d->objective->batches, d->s->update->sums,
                                      "kfac/predicted", wf_kfac_predicted(d->model));
    return wf_scale(d->g, wf_sqrt(d->g, wf_maximum(d->g, count, number(d, 1))), for_one_prediction);
}

/* u' F u for u = F^-1 r. A batch gives F no curvature in most directions, so a tiny damping would
 * let a step of any length pass along those; here it counts as no less than a floor. */
static wf_value *square_length(const wf_descent *d, wf_vector u, wf_vector r)
{
    const double least_damping = 1e-4;
    wf_graph *g = d->g;
    wf_value *lack = wf_relu(g, wf_sub(g, number(d, least_damping), d->damping));
    return wf_add(g, wf_vector_dot(d, u, r), wf_mul(g, lack, wf_vector_dot(d, u, u)));
}

/* What the norm constraint leaves of u = F^-1 r; NULL if there is none. */
static wf_value *clip_factor(const wf_descent *d, wf_vector u, wf_vector r)
{
    wf_graph *g = d->g;
    if (setting(d, "kfac_norm_constraint") == 0)
        return NULL;
    wf_value *limit = norm_limit(d);
    wf_value *square = wf_mul(g, wf_square(g, d->s->rate), square_length(d, u, r));
    wf_value *factor = wf_sqrt(g, wf_div(g, limit, wf_maximum(g, square, limit)));
    wf_descent_log(d, "kfac/clip", factor);
    return factor;
}

/* q = curvature / 2 + slope, less the damping in the curvature that is no part of the loss. */
static wf_value *undamped(const wf_descent *d, wf_value *curvature, wf_value *slope,
                          wf_vector change)
{
    wf_graph *g = d->g;
    wf_value *excess = wf_offset(g, d->damping, -setting(d, "l2"));
    curvature = wf_sub(g, curvature, wf_mul(g, excess, wf_vector_dot(d, change, change)));
    return wf_add(g, wf_scale(g, curvature, 0.5), slope);
}

static wf_move move_as_adam(const wf_descent *d, bool predicts)
{
    wf_graph *g = d->g;
    wf_vector before = slots(d, "kfac_mean");
    wf_value *momentum = number(d, setting(d, "momentum"));
    wf_vector v = assign(d, before, wf_vector_mix(d, momentum, before, NULL, d->gradient));
    wf_vector u = wf_descent_solve(d, v);
    wf_value *length = wf_step_times(d->s, d->s->rate, clip_factor(d, u, v));
    wf_move move = {wf_vector_mix(d, wf_neg(g, length), u, NULL, NULL)};
    if (predicts) {
        wf_value *half = wf_mul(g, wf_scale(g, d->s->rate, 0.5), wf_vector_dot(d, u, v));
        move.prediction = wf_mul(g, length, wf_sub(g, half, wf_vector_dot(d, u, d->gradient)));
    }
    return move;
}

static wf_move move_regularly(const wf_descent *d, bool predicts)
{
    wf_vector before = slots(d, "kfac_velocity");
    wf_vector u = wf_descent_solve(d, d->gradient);
    wf_value *clip = clip_factor(d, u, d->gradient);
    wf_value *momentum = number(d, setting(d, "momentum"));
    wf_vector v = assign(d, before, wf_vector_mix(d, momentum, before, clip, u));
    wf_move move = {wf_vector_mix(d, wf_neg(d->g, d->s->rate), v, NULL, NULL)};
    if (predicts)
        move.prediction =
            undamped(d, wf_vector_dot(d, move.change, wf_descent_multiply(d, move.change)),
                     wf_vector_dot(d, move.change, d->gradient), move.change);
    return move;
}

/* The loss in the plane of two directions p: c' x + x' M x / 2. */
typedef struct {
    wf_value *c[2];
    wf_value *m[2][2];
} quadratic;

/* M has the true Fisher of the step's batches, which takes another pass over them. */
static quadratic fit_quadratic(const wf_descent *d, const wf_vector p[2])
{
    const wf_objective *o = d->objective;
    wf_update *update = d->s->update;
    wf_value *products[4] = {0};
    wf_value **directions = wf_graph_alloc(d->g, 2 * (int64_t)o->count, sizeof *directions);
    quadratic q = {0};
    if (!directions || !p[0] || !p[1])
        return q;
    for (int i = 0; i < 2 * o->count; i++)
        directions[i] = p[i / o->count][i % o->count];
    wf_kfac_fisher_products(d->model, o->weights, o->count, directions, 2, products);
    for (int i = 0; i < 2; i++) {
        q.c[i] = wf_vector_dot(d, p[i], d->gradient);
        for (int j = i; j < 2; j++) {
            wf_value *fisher = wf_batches_mean(d->g, &o->batches, &update->sums[update->pass],
                                               wf_format("kfac/fisher%d%d", i, j).text,
                                               wf_cast(d->g, products[2 * i + j], WF_FLOAT64));
            q.m[i][j] =
                wf_add(d->g, fisher, wf_mul(d->g, d->damping, wf_vector_dot(d, p[i], p[j])));
            q.m[j][i] = q.m[i][j];
        }
    }
    return q;
}

/* -a / b, but 0 unless b is above `least`. */
static wf_value *descend(const wf_descent *d, wf_value *a, wf_value *b, wf_value *least)
{
    wf_graph *g = d->g;
    return wf_where(g, wf_gt(g, b, least), wf_neg(g, wf_div(g, a, b)), number(d, 0));
}

/* 0 if there is no earlier change, or if only rounding tells the two directions apart. */
static wf_value *best_beta(const wf_descent *d, const quadratic *q)
{
    wf_graph *g = d->g;
    wf_value *diagonal = wf_mul(g, q->m[0][0], q->m[1][1]);
    wf_value *determinant = wf_sub(g, diagonal, wf_square(g, q->m[0][1]));
    wf_value *top = wf_sub(g, wf_mul(g, q->m[0][0], q->c[1]), wf_mul(g, q->m[0][1], q->c[0]));
    const double rounding = wf_graph_real(g) == WF_FLOAT64 ? 1e-12 : 1e-5;
    return descend(d, top, determinant, wf_scale(g, diagonal, rounding));
}

static wf_value *along(wf_graph *g, wf_value *const row[2], wf_value *alpha, wf_value *beta)
{
    return wf_add(g, wf_mul(g, row[0], alpha), wf_mul(g, row[1], beta));
}

static wf_move move_by_model(const wf_descent *d, bool predicts)
{
    wf_graph *g = d->g;
    wf_vector u = wf_descent_solve(d, d->gradient);
    wf_update_next_pass(g, &d->objective->batches, d->s->update);
    const wf_vector p[] = {wf_vector_hold(d, "kfac/direction", u), slots(d, "kfac_change")};
    const quadratic q = fit_quadratic(d, p);
    wf_descent_require(d, "the curvature along K-FAC's update", wf_add(g, q.m[0][0], q.m[1][1]));
    wf_value *beta =
        wf_kfac_has_momentum(d->s->config) ? number(d, setting(d, "momentum")) : best_beta(d, &q);
    wf_value *slope = wf_add(g, q.c[0], wf_mul(g, beta, q.m[0][1]));
    wf_value *alpha = descend(d, slope, q.m[0][0], number(d, 0));
    wf_descent_log(d, "kfac/alpha", alpha);
    wf_descent_log(d, "kfac/beta", beta);
    wf_move move = {assign(d, p[1], wf_vector_mix(d, alpha, p[0], beta, p[1]))};
    if (predicts) {
        wf_value *const mx[] = {along(g, q.m[0], alpha, beta), along(g, q.m[1], alpha, beta)};
        move.prediction =
            undamped(d, along(g, mx, alpha, beta), along(g, q.c, alpha, beta), move.change);
    }
    return move;
}

wf_move wf_descent_move(const wf_descent *d, bool predicts)
{
    if (wf_kfac_has_qmodel(d->s->config))
        return move_by_model(d, predicts);
    const bool is_regular = wf_config_is(d->s->config, "kfac_momentum_type", "regular");
    return is_regular ? move_regularly(d, predicts) : move_as_adam(d, predicts);
}
