/* Which approximations each kind of layer has, and how its weight falls into two sides. */
#include <inttypes.h>
#include <math.h>

#include "src/optim/kfac/block_parts.h"

enum { MOST_CHOICES = 4, WIDEST_FACTOR = 1 << 15 };

typedef const wf_approximation *const choices[MOST_CHOICES + 1];

static const struct {
    const char *title;
    bool takes_bias;
    choices once;
    choices repeated;
} kinds[] = {
    [WF_BLOCK_DENSE] = {"a dense layer",
                        true,
                        {&wf_kron, &wf_diagonal_block},
                        {&wf_kron_indep, &wf_kron_series_1, &wf_kron_series_2, &wf_diagonal_block}},
    [WF_BLOCK_CONVOLUTION] = {"a convolution",
                              true,
                              {&wf_kron, &wf_diagonal_block},
                              {&wf_kron_indep, &wf_diagonal_block}},
    [WF_BLOCK_TRANSPOSED] = {"a transposed convolution",
                             false,
                             {&wf_kron, &wf_diagonal_block},
                             {&wf_kron_indep, &wf_diagonal_block}},
    [WF_BLOCK_DEPTHWISE] = {"a depthwise convolution",
                            false,
                            {&wf_diagonal_block},
                            {&wf_diagonal_block}},
    [WF_BLOCK_EMBEDDING] = {"an embedding", false, {&wf_kron}, {&wf_kron_indep}},
    [WF_BLOCK_SCALE_SHIFT] = {"a scale and shift",
                              true,
                              {&wf_full_block, &wf_diagonal_block},
                              {&wf_full_block, &wf_diagonal_block}},
    [WF_BLOCK_GENERIC] = {"a parameter of no known layer",
                          false,
                          {&wf_diagonal_block, &wf_full_block},
                          {&wf_diagonal_block, &wf_full_block}},
};

static const wf_approximation *const *choices_of(const wf_block *block)
{
    return block->repeated ? kinds[block->kind].repeated : kinds[block->kind].once;
}

/* NULL asks for the default. */
static const wf_approximation *look_up(const wf_block *block, const char *name)
{
    const wf_approximation *const *choice = choices_of(block);
    while (name && *choice && !wf_same((*choice)->name, name))
        choice++;
    return *choice;
}

bool wf_block_offers(const wf_block *block, const char *approximation)
{
    return look_up(block, approximation) != NULL;
}

const char *wf_block_approximation(const wf_block *block)
{
    return look_up(block, block->options.approximation)->name;
}

bool wf_block_multiplies(const wf_block *block)
{
    return look_up(block, block->options.approximation)->multiply != NULL;
}

static bool refuse_approximation(const wf_block *block, wf_error *err)
{
    const wf_approximation *const *choice = choices_of(block);
    wf_phrase valid = {""};
    for (; *choice; choice++) {
        const char *joint = choice[1] ? ", " : " or ";
        valid = wf_format("%s%s%s", valid.text, valid.text[0] ? joint : "", (*choice)->name);
    }
    return wf_fail(err, "%s that is used %s has no approximation '%s'; choose %s",
                   kinds[block->kind].title, block->repeated ? "more than once" : "once",
                   block->options.approximation, valid.text);
}

/* The weight's dimensions on the side of the layer's input. */
static bool find_inputs(const wf_block *block, const wf_shape *own, wf_shape *inputs, wf_error *err)
{
    const bool is_filter =
        block->kind == WF_BLOCK_CONVOLUTION || block->kind == WF_BLOCK_TRANSPOSED;
    if (is_filter && own->rank != 4)
        return wf_fail(err, "its filter is %s, but must have a window, inputs and outputs",
                       wf_shape_text(own).text);
    if (block->kind == WF_BLOCK_DEPTHWISE && own->rank < 3)
        return wf_fail(err, "its filter is %s, but must have a window and channels",
                       wf_shape_text(own).text);
    if (block->kind == WF_BLOCK_EMBEDDING && block->inputs.count != 1)
        return wf_fail(err, "an embedding must look up one dimension of %s",
                       wf_shape_text(own).text);
    *inputs = *own;
    if (block->kind == WF_BLOCK_TRANSPOSED)
        *inputs = (wf_shape){1, {own->dims[3]}};
    else if (is_filter || block->kind == WF_BLOCK_DEPTHWISE)
        inputs->rank = 3;
    else if (block->kind == WF_BLOCK_SCALE_SHIFT || block->kind == WF_BLOCK_GENERIC)
        inputs->rank = 0;
    else if (wf_shape_require_all(own, &block->inputs, err))
        *inputs = wf_shape_only(own, &block->inputs);
    else
        return false;
    return true;
}

static bool check_bias(const wf_block_plan *p, wf_error *err)
{
    const wf_value *bias = p->block->bias;
    const wf_shape wanted = wf_batched(p, &p->sides[WF_SIDE_G].features);
    if (bias && !kinds[p->block->kind].takes_bias)
        return wf_fail(err, "the block of %s cannot have a bias; give the bias a block of its own",
                       kinds[p->block->kind].title);
    if (bias && (bias->shape.rank != wanted.rank || !wf_shape_covers(&bias->shape, &wanted)))
        return wf_fail(err, "its bias is %s, but its outputs are %s",
                       wf_shape_text(&bias->shape).text, wf_shape_text(&wanted).text);
    return true;
}

static bool check_options(const wf_block_plan *p, wf_error *err)
{
    const wf_block_options *options = &p->block->options;
    const bool can_cut = p->approximation->factored && p->approximation->multiply;
    if ((options->diagonal_inputs || options->diagonal_outputs) && !can_cut)
        return wf_fail(err, "'%s' has no factor that can be cut to its diagonal, as kron has",
                       p->approximation->name);
    if (!isfinite(options->extra_power))
        return wf_fail(err, "the power of its uses in the damping must be finite");
    for (int i = 0; i < WF_SIDES && p->approximation != &wf_diagonal_block; i++)
        if (!p->sides[i].diagonal && p->sides[i].row.size > WIDEST_FACTOR)
            return wf_fail(err, "it would have to invert %" PRId64 " rows, and %d is the most; %s",
                           p->sides[i].row.size, WIDEST_FACTOR,
                           can_cut ? "cut that factor to its diagonal"
                                   : "choose another approximation");
    return true;
}

static void plan_sides(wf_block_plan *p, const wf_shape *inputs, const wf_shape *outputs)
{
    const wf_block *block = p->block;
    const bool has_one = p->approximation->factored && block->bias;
    const bool has_both = p->approximation == &wf_full_block && block->weight && block->bias;
    p->sides[WF_SIDE_A] = (wf_side){
        .letter = "A",
        .keeper = block->shares ? block->shares : block->name,
        .features = *inputs,
        .has_one = has_one,
        .diagonal = block->options.diagonal_inputs || block->kind == WF_BLOCK_EMBEDDING,
        .row = {"kfac_input", wf_shape_count(inputs) + has_one},
        .column = "kfac_input'",
        .pairs = "kfac_input_pair",
    };
    p->sides[WF_SIDE_G] = (wf_side){
        .letter = "G",
        .keeper = block->name,
        .features = *outputs,
        .diagonal = block->options.diagonal_outputs,
        .row = {"kfac_output", wf_shape_count(outputs) * (has_both ? 2 : 1)},
        .column = "kfac_output'",
        .pairs = "kfac_output_pair",
    };
}

static bool make_plan(const wf_block *block, wf_block_plan *p, wf_error *err)
{
    const bool only_shifts = block->kind == WF_BLOCK_SCALE_SHIFT && !block->weight;
    const wf_value *main = only_shifts ? block->bias : block->weight;
    *p = (wf_block_plan){.block = block};
    p->approximation = look_up(block, block->options.approximation);
    if (!main)
        return wf_fail(err, "its block has no weight");
    if (!p->approximation)
        return refuse_approximation(block, err);
    p->dtype = main->dtype;
    const wf_shape own = wf_shape_without(&main->shape, &block->batch);
    wf_shape inputs;
    if (!wf_shape_pick(&main->shape, &block->batch, &p->batch, err) ||
        !find_inputs(block, &own, &inputs, err))
        return false;
    const wf_shape outputs = wf_shape_minus(&own, &inputs);
    plan_sides(p, &inputs, &outputs);
    return check_bias(p, err) && check_options(p, err);
}

static bool plan_or_blame(const wf_block *block, wf_block_plan *plan, wf_error *err)
{
    if (make_plan(block, plan, err))
        return true;
    wf_error_prefix(err, "layer '%s'", block->name);
    return false;
}

bool wf_block_check(const wf_block *block, wf_error *err)
{
    wf_block_plan plan;
    return plan_or_blame(block, &plan, err);
}

bool wf_block_plan_for(wf_graph *g, const wf_block *block, wf_block_plan *plan)
{
    wf_error err = {0};
    if (!wf_graph_check(g, &err))
        return false;
    if (!plan_or_blame(block, plan, &err)) {
        wf_graph_fail(g, "%s", err.message);
        return false;
    }
    plan->g = g;
    return true;
}

wf_shape wf_rows_shape(const wf_block_plan *p, const wf_value *x, const wf_shape *features)
{
    const wf_shape rest = wf_shape_minus(&x->shape, features);
    return wf_shape_minus(&rest, &p->batch);
}

/* Sharing */

static bool cut_the_same_patches(const wf_convolution_spec *a, const wf_convolution_spec *b)
{
    if (!a->rows || !b->rows)
        return a->rows == b->rows;
    return wf_same(a->rows, b->rows) && wf_same(a->columns, b->columns) && a->stride == b->stride &&
           a->padding == b->padding;
}

static bool uses_read_the_same(const wf_block_use *a, const wf_block_use *b)
{
    return a->a == b->a && a->mask == b->mask &&
           cut_the_same_patches(&a->convolution, &b->convolution);
}

static bool have_one_factor(const wf_block_plan *p, const wf_block_plan *q)
{
    const wf_side *a = &p->sides[WF_SIDE_A];
    const wf_side *b = &q->sides[WF_SIDE_A];
    return p->approximation->factored && p->approximation == q->approximation &&
           p->block->kind == q->block->kind && p->dtype == q->dtype &&
           p->block->options.identity_start == q->block->options.identity_start &&
           wf_shape_equal(&p->batch, &q->batch) && wf_shape_equal(&a->features, &b->features) &&
           a->has_one == b->has_one && a->diagonal == b->diagonal;
}

static bool can_share(const wf_block *blocks, const wf_block_rows *rows, int i, int j)
{
    const char *along = rows[i].along ? rows[i].along : "";
    bool same = rows[i].use_count == rows[j].use_count &&
                wf_same(along, rows[j].along ? rows[j].along : "");
    for (int use = 0; same && use < rows[i].use_count; use++)
        same = uses_read_the_same(&rows[i].uses[use], &rows[j].uses[use]);
    wf_block_plan p;
    wf_block_plan q;
    wf_error refused; /* Building the block reports that. */
    return same && make_plan(&blocks[i], &p, &refused) && make_plan(&blocks[j], &q, &refused) &&
           have_one_factor(&p, &q);
}

void wf_blocks_share(wf_block *blocks, const wf_block_rows *rows, int count)
{
    for (int i = 0; i < count; i++) {
        blocks[i].shares = NULL;
        for (int j = 0; j < i && !blocks[i].shares; j++)
            if (can_share(blocks, rows, i, j))
                blocks[i].shares = blocks[j].name;
    }
}
