/* Vectors of all the weights, and the blocks as one matrix that acts on them. */
#include "src/graph/keep.h"
#include "src/optim/kfac/descent.h"

wf_value **wf_vector_new(const wf_descent *d)
{
    return wf_graph_alloc(d->g, d->objective->count, sizeof(wf_value *));
}

wf_vector wf_vector_mix(const wf_descent *d, wf_value *x, wf_vector u, wf_value *y, wf_vector v)
{
    wf_value **mix = u ? wf_vector_new(d) : NULL;
    for (int i = 0; mix && i < d->objective->count; i++) {
        mix[i] = wf_step_times(d->s, u[i], x);
        if (v)
            mix[i] = wf_add(d->g, mix[i], wf_step_times(d->s, v[i], y));
    }
    return mix;
}

static wf_value *dot(wf_graph *g, wf_value *u, wf_value *v)
{
    return wf_cast(g, wf_dot(g, u, v, NULL), WF_FLOAT64);
}

/* The terms are made before any is added, so that one collective can sum them all. */
wf_value *wf_vector_dot(const wf_descent *d, wf_vector u, wf_vector v)
{
    if (!u || !v)
        return NULL;
    for (int i = 0; i < d->objective->count; i++)
        wf_dot(d->g, u[i], v[i], NULL);
    wf_value *total = dot(d->g, u[0], v[0]);
    for (int i = 1; i < d->objective->count; i++)
        total = wf_add(d->g, total, dot(d->g, u[i], v[i]));
    return total;
}

wf_vector wf_vector_hold(const wf_descent *d, const char *name, wf_vector v)
{
    const wf_objective *o = d->objective;
    wf_value **held = v ? wf_vector_new(d) : NULL;
    for (int i = 0; held && i < o->count; i++)
        held[i] = wf_update_hold(d->g, &o->batches, d->s->update,
                                 wf_format("%s/%s", name, wf_value_name(o->weights[i])).text, v[i]);
    return held;
}

void wf_descent_log(const wf_descent *d, const char *name, wf_value *value)
{
    wf_update_remark(d->g, d->s->update, (wf_remark){name, NULL, value});
}

void wf_descent_require(const wf_descent *d, const char *what, wf_value *value)
{
    const char *advice =
        wf_kfac_has_qmodel(d->s->config)
            ? "unless the data has huge values, train again with a higher kfac_damping"
            : "unless the data has huge values, train again with a higher kfac_damping, or a lower "
              "kfac_norm_constraint or learning_rate";
    wf_update_remark(d->g, d->s->update, (wf_remark){what, advice, value});
}

/* The batches of a step are towers, whose sums add up. */
static wf_block_values sums_of_step(const wf_descent *d, const wf_block_values *variables,
                                    wf_block_values sums)
{
    for (int i = 0; i < sums.count && i < variables->count && variables->values[i]; i++)
        sums.values[i] = wf_batches_sum(d->g, &d->objective->batches, d->s->update->sums,
                                        wf_value_name(variables->values[i]), sums.values[i]);
    return sums;
}

static void require_factors(const wf_descent *d, const wf_block *block,
                            const wf_block_values *averages)
{
    wf_value *total = wf_block_size(d->g, block, averages);
    wf_descent_require(d, wf_format("a K-FAC factor of the layer '%s'", block->name).text, total);
}

void wf_descent_measure(wf_descent *d, double decay)
{
    const wf_block_values *sums = wf_kfac_measure(d->model);
    for (int i = 0; sums && i < d->model->block_count; i++) {
        const wf_block *block = &d->model->blocks[i];
        const wf_block_values all = sums_of_step(d, &d->averages[i], sums[i]);
        const wf_block_values next =
            wf_block_average(d->g, block, &all, wf_step_number(d->s, decay));
        wf_block_assign(d->g, &d->averages[i], &next, d->s->update);
        d->averages[i] = next;
    }
    for (int i = 0; i < d->model->block_count; i++)
        require_factors(d, &d->model->blocks[i], &d->averages[i]);
}

void wf_descent_invert(wf_descent *d)
{
    const int count = d->model->block_count;
    wf_block_values *next = wf_graph_alloc(d->g, count, sizeof *next);
    if (!next)
        return;
    wf_blocks_invert(d->g, d->model->blocks, count, d->averages, d->damping, next);
    for (int i = 0; i < count; i++)
        wf_block_assign(d->g, &d->inverses[i], &next[i], d->s->update);
    d->inverses = next;
}

/* Where a block's weight or bias is in a vector; -1 if it has none. */
static int place_of(const wf_descent *d, const wf_value *variable)
{
    for (int i = 0; variable && i < d->objective->count; i++)
        if (wf_same(wf_value_name(d->objective->weights[i]), wf_value_name(variable)))
            return i;
    return -1;
}

static wf_block_vector part_of(const wf_descent *d, const wf_block *block, wf_vector v)
{
    const int weight = place_of(d, block->weight);
    const int bias = place_of(d, block->bias);
    return (wf_block_vector){weight < 0 ? NULL : v[weight], bias < 0 ? NULL : v[bias]};
}

static void put(const wf_descent *d, wf_value **v, const wf_value *variable, wf_value *value)
{
    const int place = place_of(d, variable);
    if (place >= 0)
        v[place] = wf_shared(d->g, value, wf_value_name(variable));
}

static void put_part(const wf_descent *d, const wf_block *block, wf_value **v, wf_block_vector part)
{
    put(d, v, block->weight, part.weight);
    put(d, v, block->bias, part.bias);
}

/* These products are terms of <u, v>, which every type of momentum needs. */
static void require_update(const wf_descent *d, const wf_block *block, wf_block_vector u,
                           wf_block_vector v)
{
    wf_value *total = u.weight ? dot(d->g, u.weight, v.weight) : wf_step_number(d->s, 0);
    if (u.bias)
        total = wf_add(d->g, total, dot(d->g, u.bias, v.bias));
    wf_descent_require(d, wf_format("K-FAC's update of the layer '%s'", block->name).text, total);
}

wf_vector wf_descent_solve(const wf_descent *d, wf_vector v)
{
    const wf_block *blocks = d->model->blocks;
    wf_value **u = v ? wf_vector_new(d) : NULL;
    for (int i = 0; u && i < d->model->block_count; i++)
        put_part(d, &blocks[i], u,
                 wf_block_solve(d->g, &blocks[i], &d->inverses[i], part_of(d, &blocks[i], v)));
    wf_vector_dot(d, u, v);
    for (int i = 0; u && i < d->model->block_count; i++)
        require_update(d, &blocks[i], part_of(d, &blocks[i], u), part_of(d, &blocks[i], v));
    return u;
}

wf_vector wf_descent_multiply(const wf_descent *d, wf_vector v)
{
    const wf_block *blocks = d->model->blocks;
    wf_value **product = v ? wf_vector_new(d) : NULL;
    for (int i = 0; product && i < d->model->block_count; i++)
        put_part(d, &blocks[i], product,
                 wf_block_multiply(d->g, &blocks[i], &d->averages[i], d->damping,
                                   part_of(d, &blocks[i], v)));
    return product;
}
