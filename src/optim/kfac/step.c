/* A step of K-FAC: the duties that are due, the move, and the adaptation of the damping. */
#include <math.h>

#include "src/graph/keep.h"
#include "src/graph/op.h"
#include "src/graph/substitute.h"
#include "src/optim/kfac/descent.h"

#define LEAST_DAMPING 1e-8

static bool adapts(const wf_config *config)
{
    return wf_config_integer(config, "kfac_adapt_every") > 0;
}

static void check_products(wf_graph *g, const wf_config *config, const wf_kfac_model *model)
{
    if (!adapts(config) || !wf_config_is(config, "kfac_momentum_type", "regular"))
        return;
    for (const wf_block *b = model->blocks; b < model->blocks + model->block_count; b++)
        if (!wf_block_multiplies(b))
            wf_graph_fail(g,
                          "the layer '%s' has the approximation %s, which offers only its inverse, "
                          "but kfac_momentum_type=regular with kfac_adapt_every needs the "
                          "curvature itself; use kfac_momentum_type=adam or qmodel, or kron_indep",
                          b->name, wf_block_approximation(b));
}

void wf_kfac_study(wf_graph *g, wf_objective *objective)
{
    wf_error err;
    if (!wf_kfac_check(objective->config, &err))
        wf_graph_reject(g, &err);
    const wf_kfac_find_options options = wf_kfac_options(objective->config);
    const wf_kfac_model *model = wf_kfac_find(g, objective->loss, &options);
    objective->model = model;
    if (!model)
        return;
    objective->loss = model->loss;
    check_products(g, objective->config, model);
}

/* The log of the damping over its setting, so that it starts at 0 and the setting can be steered.
 */
static wf_value *damping_state(const wf_stepping *s)
{
    return wf_variable(s->g, WF_OPTIMIZER_PREFIX "kfac/log_damping", wf_step_number(s, 0), false);
}

static wf_value *damping_of(const wf_stepping *s, wf_value *state)
{
    return wf_scale(s->g, wf_exp(s->g, state), wf_config_real(s->config, "kfac_damping"));
}

static bool begin(wf_descent *d)
{
    const wf_stepping *s = d->s;
    const int count = d->model->block_count;
    d->gradient = wf_vector_mix(d, s->clipping, d->objective->gradients, NULL, NULL);
    d->damping = damping_of(s, adapts(s->config) ? damping_state(s) : wf_step_number(s, 0));
    d->averages = wf_graph_alloc(d->g, count, sizeof *d->averages);
    d->inverses = wf_graph_alloc(d->g, count, sizeof *d->inverses);
    if (!d->averages || !d->inverses)
        return false;
    for (int i = 0; i < count; i++) {
        d->averages[i] = wf_block_averages(d->g, &d->model->blocks[i]);
        d->inverses[i] = wf_block_inverses(d->g, &d->model->blocks[i]);
    }
    return true;
}

static wf_vector move_weights(const wf_descent *d, wf_vector change)
{
    const wf_stepping *s = d->s;
    wf_value **moved = change ? wf_vector_new(d) : NULL;
    for (int i = 0; moved && i < d->objective->count; i++) {
        wf_value *weight = d->objective->weights[i];
        wf_value *kept = wf_shared(d->g, weight, wf_value_name(weight));
        const double decay = wf_step_decay(s->config, weight);
        if (decay > 0)
            kept = wf_step_times(s, kept, wf_offset(d->g, wf_scale(d->g, s->rate, -decay), 1));
        moved[i] = wf_step_assign(s, weight, wf_add(d->g, kept, change[i]));
    }
    return moved;
}

/* The model's forward pass again, on the same batches and with the same random numbers. */
static wf_value *loss_at(const wf_descent *d, wf_vector weights)
{
    const wf_objective *o = d->objective;
    wf_update *update = d->s->update;
    wf_value *loss = wf_substitute(d->g, o->loss, o->weights, weights, o->count);
    return wf_batches_mean(d->g, &o->batches, &update->sums[update->pass], "kfac/loss", loss);
}

static wf_value *change_in_loss(const wf_descent *d, wf_vector moved)
{
    wf_graph *g = d->g;
    const wf_objective *o = d->objective;
    wf_value *after = wf_cast(g, loss_at(d, moved), WF_FLOAT64);
    wf_descent_require(d, "the loss after K-FAC's update", after);
    wf_value *change = wf_sub(g, after, wf_cast(g, o->step_loss, WF_FLOAT64));
    const double l2 = wf_config_real(o->config, "l2");
    if (l2 == 0)
        return change;
    wf_vector difference = wf_vector_mix(d, NULL, moved, wf_step_number(d->s, -1), o->weights);
    wf_vector sum = wf_vector_mix(d, NULL, moved, NULL, o->weights);
    return wf_add(g, change, wf_scale(g, wf_vector_dot(d, difference, sum), l2 / 2));
}

/* Levenberg and Marquardt's rule. A step that was to change nothing, as at a rate of 0, tells
 * nothing. Returns the new damping. */
static wf_value *adapt(const wf_descent *d, wf_value *change, wf_value *prediction)
{
    wf_graph *g = d->g;
    const wf_stepping *s = d->s;
    wf_value *zero = wf_step_number(s, 0);
    wf_value *tells = wf_gt(g, wf_abs(g, prediction), zero);
    wf_value *rho = wf_where(g, tells, wf_div(g, change, prediction), zero);
    wf_descent_log(d, "kfac/rho", rho);
    wf_value *surprises = wf_mul(g, wf_gt(g, zero, change), wf_gt(g, prediction, zero));
    wf_value *falls = wf_maximum(g, wf_gt(g, rho, wf_step_number(s, 0.75)), surprises);
    wf_value *rises = wf_mul(g, tells, wf_gt(g, wf_step_number(s, 0.25), rho));
    wf_value *turns = wf_where(g, falls, wf_step_number(s, 1), wf_neg(g, rises));

    const double log_omega = (double)wf_config_integer(s->config, "kfac_adapt_every") *
                             log(wf_config_real(s->config, "kfac_adapt_decay"));
    const double least = LEAST_DAMPING + wf_config_real(s->config, "l2");
    wf_value *state = wf_add(g, damping_state(s), wf_scale(g, turns, log_omega));
    state = wf_maximum(g, state,
                       wf_step_number(s, log(least / wf_config_real(s->config, "kfac_damping"))));
    return damping_of(s, wf_step_assign(s, damping_state(s), state));
}

static bool is_due(int occasion, int duty)
{
    return (occasion >> duty & 1) != 0;
}

static void take_step(wf_descent *d, int occasion)
{
    const wf_config *config = d->s->config;
    const wf_batches *batches = &d->objective->batches;
    if (is_due(occasion, WF_KFAC_MEASURES))
        wf_descent_measure(d, pow(wf_config_real(config, "kfac_cov_decay"),
                                  (double)wf_config_integer(config, "kfac_cov_every")));
    if (is_due(occasion, WF_KFAC_INVERTS))
        wf_descent_invert(d);
    wf_move move = wf_descent_move(d, is_due(occasion, WF_KFAC_ADAPTS));
    wf_vector moved = move_weights(d, move.change);
    if (moved && is_due(occasion, WF_KFAC_ADAPTS)) {
        wf_update_next_pass(d->g, batches, d->s->update);
        moved = wf_vector_hold(d, "kfac/moved", moved);
        move.prediction =
            wf_update_hold(d->g, batches, d->s->update, "kfac/prediction", move.prediction);
        d->damping = moved ? adapt(d, change_in_loss(d, moved), move.prediction) : NULL;
    }
    wf_descent_log(d, "kfac/damping", d->damping);
}

void wf_kfac_step(const wf_stepping *s, const wf_objective *objective, int occasion)
{
    wf_descent d = {s, s->g, objective, objective->model};
    if (!begin(&d))
        return;
    /* A burn-in forgets nothing, unless there is an identity to forget. */
    const bool forgets = wf_config_boolean(s->config, "kfac_identity_start");
    if (occasion == WF_LEAD_IN)
        wf_descent_measure(&d, forgets ? wf_config_real(s->config, "kfac_cov_decay") : 1);
    else
        take_step(&d, occasion);
}
