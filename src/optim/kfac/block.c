/* What all blocks have in common: their variables, and the moving averages. */
#include "src/graph/ops/rows.h"
#include "src/optim/kfac/block_parts.h"

/* While a block is built, nodes are labelled by its layer, and products do not round. */
typedef struct {
    wf_block_plan plan;
    const char *scope;
    bool rounded;
} building;

static bool begin(wf_graph *g, const wf_block *block, building *b)
{
    if (!wf_block_plan_for(g, block, &b->plan))
        return false;
    b->scope = wf_graph_scope(g, wf_format("kfac/%s", block->name).text);
    b->rounded = wf_graph_round(g, false);
    return true;
}

static void end(const building *b)
{
    wf_graph_round(b->plan.g, b->rounded);
    wf_graph_scope(b->plan.g, b->scope);
}

/* The members of wf_moments, in the order of a wf_block_values. */
enum { COUNTS = 3, OF_EACH_SIDE = 3, MEMBERS = COUNTS + WF_SIDES * OF_EACH_SIDE };

static wf_value **member(wf_moments *m, int index)
{
    if (index < COUNTS)
        return (wf_value * *[]){&m->rows, &m->terms, &m->links}[index];
    const int side = (index - COUNTS) / OF_EACH_SIDE;
    wf_value **parts[] = {&m->of[side].moment, &m->of[side].trace, &m->of[side].lag};
    return parts[(index - COUNTS) % OF_EACH_SIDE];
}

static const wf_side *side_of(const wf_block_plan *p, int index)
{
    return index < COUNTS ? NULL : &p->sides[(index - COUNTS) / OF_EACH_SIDE];
}

static wf_phrase member_name(const wf_block_plan *p, int index)
{
    static const char *const counts[] = {"rows", "terms", "links"};
    static const char *const endings[] = {"", "_trace", "_lag"};
    const wf_side *side = side_of(p, index);
    if (!side)
        return wf_format(WF_OPTIMIZER_PREFIX "kfac/%s/%s", counts[index], p->block->name);
    return wf_format(WF_OPTIMIZER_PREFIX "kfac/%s%s/%s", side->letter,
                     endings[(index - COUNTS) % OF_EACH_SIDE], side->keeper);
}

static wf_block_values listed(const wf_block_plan *p, wf_moments m)
{
    wf_moments unit = p->approximation->unit(p);
    wf_block_values list = {0};
    for (int i = 0; i < MEMBERS; i++)
        if (*member(&unit, i))
            list.values[list.count++] = *member(&m, i);
    return list;
}

static wf_moments unlisted(const wf_block_plan *p, const wf_block_values *list)
{
    wf_moments m = p->approximation->unit(p);
    int next = 0;
    for (int i = 0; i < MEMBERS; i++)
        if (*member(&m, i))
            *member(&m, i) = next < list->count ? list->values[next++] : NULL;
    return m;
}

/* Replicas each keep a stripe of a moment. */
static wf_value *kept(const wf_block_plan *p, int index, wf_value *x)
{
    const wf_side *side = side_of(p, index);
    return side && x && x->shape.rank > p->batch.rank ? wf_shared(p->g, x, side->keeper) : x;
}

static wf_moments average_variables(const wf_block_plan *p)
{
    wf_moments m = p->approximation->unit(p);
    for (int i = 0; i < MEMBERS; i++) {
        wf_value *start = *member(&m, i);
        if (!start)
            continue;
        if (!side_of(p, i) || !p->block->options.identity_start)
            start = wf_fill(p->g, start->dtype, &start->shape, 0);
        *member(&m, i) = wf_variable(p->g, member_name(p, i).text, kept(p, i, start), false);
    }
    return m;
}

wf_block_values wf_block_averages(wf_graph *g, const wf_block *block)
{
    building b;
    if (!begin(g, block, &b))
        return (wf_block_values){0};
    const wf_block_values variables = listed(&b.plan, average_variables(&b.plan));
    end(&b);
    return variables;
}

static bool check_rows(const wf_block_plan *p, const wf_block_rows *rows)
{
    const bool needs_inputs = p->block->weight && p->block->kind != WF_BLOCK_GENERIC;
    bool complete = rows->use_count > 0 && rows->terms;
    for (int i = 0; i < rows->use_count; i++)
        complete = complete && rows->uses[i].g && (rows->uses[i].a || !needs_inputs);
    if (!complete)
        wf_graph_fail(p->g, "layer '%s' needs a use, with its input and gradient, and a loss",
                      p->block->name);
    return complete;
}

/* In the shapes and types of the averages. */
static wf_moments measure(const wf_block_plan *p, const wf_block_rows *rows)
{
    wf_moments sums = p->approximation->measure(p, rows);
    wf_moments unit = p->approximation->unit(p);
    for (int i = 0; i < MEMBERS; i++) {
        const wf_value *like = *member(&unit, i);
        const bool is_from_g =
            side_of(p, i) == &p->sides[WF_SIDE_G] || (side_of(p, i) && !p->approximation->factored);
        wf_value **sum = member(&sums, i);
        if (like && (is_from_g || rows->pass == 0))
            *sum = wf_broadcast(p->g, wf_cast(p->g, *sum, like->dtype), &like->shape);
        else
            *sum = NULL;
    }
    return sums;
}

wf_block_values wf_block_measure(wf_graph *g, const wf_block *block, const wf_block_rows *rows)
{
    building b;
    wf_block_values sums = {0};
    if (!begin(g, block, &b))
        return sums;
    if (check_rows(&b.plan, rows))
        sums = listed(&b.plan, measure(&b.plan, rows));
    end(&b);
    return sums;
}

wf_block_values wf_block_add(wf_graph *g, const wf_block_values *a, const wf_block_values *b)
{
    wf_block_values sums = {a->count > b->count ? a->count : b->count};
    for (int i = 0; i < sums.count; i++)
        sums.values[i] = wf_add_any(g, a->values[i], b->values[i]);
    return sums;
}

void wf_block_assign(wf_graph *g, const wf_block_values *variables, const wf_block_values *values,
                     wf_update *update)
{
    for (int i = 0; i < variables->count; i++) {
        const wf_write write = {variables->values[i], values->values[i]};
        bool is_new = true;
        for (int64_t j = 0; j < update->writes.count; j++)
            is_new = is_new && update->writes.items[j].variable != write.variable;
        wf_error err;
        if (is_new && !wf_list_add(&update->writes, write, &err))
            wf_graph_reject(g, &err);
    }
}

/* 1 / count, and 0 for none. */
static wf_value *share_of_each(const wf_block_plan *p, wf_value *count)
{
    wf_value *zero = wf_block_number(p, 0);
    return wf_where(p->g, wf_gt(p->g, count, zero), wf_div(p->g, wf_block_number(p, 1), count),
                    zero);
}

/* From nothing, an average is a decaying sum, and so is the count that it is divided by. From the
 * identity it is a mean already, which a batch without rows leaves alone. */
static wf_moments average(const wf_block_plan *p, wf_moments sums, wf_value *decay)
{
    wf_graph *g = p->g;
    wf_value *old_share = decay;
    wf_value *new_share = NULL;
    if (p->block->options.identity_start) {
        wf_value *one = wf_block_number(p, 1);
        old_share = wf_where(g, wf_gt(g, sums.rows, wf_block_number(p, 0)), decay, one);
        new_share = wf_mul(g, wf_sub(g, one, decay), share_of_each(p, sums.rows));
    }
    wf_moments next = average_variables(p);
    for (int i = 0; i < MEMBERS; i++) {
        wf_value **value = member(&next, i);
        if (!*value)
            continue;
        wf_value *sum = kept(p, i, *member(&sums, i));
        if (new_share && side_of(p, i))
            sum = wf_times(g, sum, new_share);
        wf_value *left = wf_cast(g, side_of(p, i) ? old_share : decay, (*value)->dtype);
        *value = wf_map(g, &wf_op_mul_add, (wf_value *[]){*value, left, sum});
    }
    return next;
}

wf_block_values wf_block_average(wf_graph *g, const wf_block *block, const wf_block_values *sums,
                                 wf_value *decay)
{
    building b;
    if (!begin(g, block, &b))
        return (wf_block_values){0};
    const wf_block_plan *p = &b.plan;
    const wf_block_values next =
        listed(p, average(p, unlisted(p, sums), wf_cast(g, decay, WF_FLOAT64)));
    end(&b);
    return next;
}

/* No element of a moment exceeds its trace, so that overflows first in the moment's type. */
wf_value *wf_block_size(wf_graph *g, const wf_block *block, const wf_block_values *averages)
{
    building b;
    if (!begin(g, block, &b))
        return NULL;
    const wf_moments m = unlisted(&b.plan, averages);
    wf_value *traces = wf_add_any(g, m.of[WF_SIDE_A].trace, m.of[WF_SIDE_G].trace);
    wf_value *size = wf_sum(g, wf_cast(g, wf_cast(g, traces, b.plan.dtype), WF_FLOAT64), NULL);
    end(&b);
    return size;
}

wf_moments wf_block_means(const wf_block_plan *p, const wf_block_values *averages)
{
    wf_moments means = unlisted(p, averages);
    wf_value *share = p->block->options.identity_start
                          ? wf_gt(p->g, means.rows, wf_block_number(p, 0))
                          : share_of_each(p, means.rows);
    for (int i = COUNTS; i < MEMBERS; i++)
        *member(&means, i) = wf_times(p->g, *member(&means, i), share);
    return means;
}

/* Inverting has stages. Each builds those before it again, and so finds their nodes if they exist.
 */
typedef enum { DEALT, FACTORIZED, INVERTED, RETURNED } stage;

/* Gives each matrix to the device that inverts it. */
static wf_moments dealt(const wf_block_plan *p, wf_moments means)
{
    for (int i = 0; i < WF_SIDES && p->approximation != &wf_diagonal_block; i++) {
        const wf_side *side = &p->sides[i];
        const double n = (double)side->row.size;
        const wf_phrase group = wf_format("kfac/%s/%s", side->letter, p->block->name);
        const wf_mark mark = {WF_MARK_OWNED, group.text,
                              (double)wf_shape_count(&p->batch) * n * n * n};
        if (means.of[i].moment && !side->diagonal)
            means.of[i].moment = wf_marked(p->g, means.of[i].moment, mark);
        if (means.of[i].lag)
            means.of[i].lag = wf_marked(p->g, means.of[i].lag, mark);
    }
    return means;
}

/* Where its variable keeps a part of an inverse. */
static wf_value *placed(const wf_block_plan *p, wf_value *x, wf_mark_kind keeping)
{
    const double work = x ? (double)wf_shape_count(&x->shape) : 0;
    return wf_marked(p->g, x, (wf_mark){keeping, p->block->name, work});
}

static wf_inverted invert_until(const wf_block_plan *p, const wf_block_values *averages,
                                wf_value *damping, stage last)
{
    const wf_moments means = dealt(p, wf_block_means(p, averages));
    damping = wf_cast(p->g, damping, WF_FLOAT64);
    if (last == FACTORIZED && p->approximation->factorize)
        p->approximation->factorize(p, &means, damping);
    if (last < INVERTED)
        return (wf_inverted){0};
    wf_inverted parts = p->approximation->invert(p, &means, damping);
    for (int i = 0; last == RETURNED && i < parts.count; i++)
        parts.items[i].value = placed(p, parts.items[i].value, parts.items[i].keeping);
    return parts;
}

static wf_inverted invert(wf_graph *g, const wf_block *block, const wf_block_values *averages,
                          wf_value *damping, stage last)
{
    building b;
    if (!begin(g, block, &b))
        return (wf_inverted){0};
    const wf_inverted parts = invert_until(&b.plan, averages, damping, last);
    end(&b);
    return parts;
}

wf_block_values wf_block_invert(wf_graph *g, const wf_block *block, const wf_block_values *averages,
                                wf_value *damping)
{
    const wf_inverted parts = invert(g, block, averages, damping, RETURNED);
    wf_block_values inverses = {parts.count};
    for (int i = 0; i < parts.count; i++)
        inverses.values[i] = parts.items[i].value;
    return inverses;
}

void wf_blocks_invert(wf_graph *g, const wf_block *blocks, int count,
                      const wf_block_values *averages, wf_value *damping, wf_block_values *inverses)
{
    for (stage last = DEALT; last < RETURNED; last++)
        for (int i = 0; i < count; i++)
            invert(g, &blocks[i], &averages[i], damping, last);
    for (int i = 0; i < count; i++)
        inverses[i] = wf_block_invert(g, &blocks[i], &averages[i], damping);
}

/* The variables take their shapes from an inversion that is never computed. */
wf_block_values wf_block_inverses(wf_graph *g, const wf_block *block)
{
    const wf_block_values averages = wf_block_averages(g, block);
    building b;
    wf_block_values variables = {0};
    if (!begin(g, block, &b))
        return variables;
    const wf_inverted parts =
        invert_until(&b.plan, &averages, wf_block_number(&b.plan, 1), INVERTED);
    for (int i = 0; i < parts.count && parts.items[i].value; i++) {
        const wf_value *like = parts.items[i].value;
        const wf_phrase name =
            wf_format(WF_OPTIMIZER_PREFIX "kfac/%s/%s", parts.items[i].name, block->name);
        wf_value *zeros = wf_fill(g, like->dtype, &like->shape, 0);
        variables.values[variables.count++] =
            wf_variable(g, name.text, placed(&b.plan, zeros, parts.items[i].keeping), false);
    }
    end(&b);
    return variables;
}

static wf_value *shaped_like(wf_graph *g, wf_value *x, const wf_value *like)
{
    return like ? wf_broadcast(g, wf_cast(g, x, like->dtype), &like->shape) : NULL;
}

static wf_block_vector shaped(const wf_block_plan *p, wf_block_vector v)
{
    return (wf_block_vector){shaped_like(p->g, v.weight, p->block->weight),
                             shaped_like(p->g, v.bias, p->block->bias)};
}

wf_block_vector wf_block_solve(wf_graph *g, const wf_block *block, const wf_block_values *inverses,
                               wf_block_vector v)
{
    building b;
    if (!begin(g, block, &b))
        return (wf_block_vector){0};
    const wf_block_plan *p = &b.plan;
    v = shaped(p, p->approximation->solve(p, inverses->values, shaped(p, v)));
    end(&b);
    return v;
}

wf_block_vector wf_block_multiply(wf_graph *g, const wf_block *block,
                                  const wf_block_values *averages, wf_value *damping,
                                  wf_block_vector v)
{
    building b;
    wf_block_vector product = {0};
    if (!begin(g, block, &b))
        return product;
    const wf_block_plan *p = &b.plan;
    const wf_moments means = wf_block_means(p, averages);
    if (p->approximation->multiply)
        product = shaped(p, p->approximation->multiply(p, &means, wf_cast(g, damping, WF_FLOAT64),
                                                       shaped(p, v)));
    else
        wf_graph_fail(g, "layer '%s': '%s' has an inverse, but no product with the Fisher matrix",
                      block->name, p->approximation->name);
    end(&b);
    return product;
}
