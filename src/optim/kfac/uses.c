/* The uses of a layer: which of its rows are examples and which are time, whether that is a
 * dimension, the turns of a scan, repeated calls, or folded in with the examples. */
#include <inttypes.h>

#include "src/data/dataset.h"
#include "src/graph/build.h"
#include "src/graph/keep.h"
#include "src/graph/op.h"
#include "src/graph/ragged.h"
#include "src/optim/kfac/reading.h"

#define FOLDED_USES "kfac_use"

wf_value *wf_layer_arrange(wf_graph *g, const wf_layer *layer, const wf_site *site, wf_value *x)
{
    wf_names from = {0};
    wf_names to = {0};
    for (int i = 0; x && i < site->names.count; i++) {
        const char *own = site->weight->shape.dims[i].name;
        if (wf_shape_find(&x->shape, site->names.names[i]) >= 0 &&
            !wf_same(own, site->names.names[i])) {
            from.names[from.count++] = site->names.names[i];
            to.names[to.count++] = own;
        }
    }
    if (from.count > 0)
        x = wf_rename(g, x, &from, &to);
    const wf_folding *folding = &layer->folding;
    return folding->dim ? wf_reshape(g, x, WF_NAMES(folding->dim), &folding->parts) : x;
}

/* Without the positions of an image, which are no uses. */
wf_shape wf_layer_rows(const wf_layer *layer, const wf_site *site)
{
    wf_shape rows = wf_shape_without(&site->s->shape, &site->names);
    if (site->convolution.rows)
        rows = wf_shape_without(&rows, WF_NAMES(site->convolution.rows, site->convolution.columns));
    if (!layer->folding.dim)
        return rows;
    rows = wf_shape_without(&rows, WF_NAMES(layer->folding.dim));
    for (int i = 0; i < layer->folding.parts.rank && rows.rank < WF_MAX_RANK; i++)
        rows.dims[rows.rank++] = layer->folding.parts.dims[i];
    return rows;
}

static wf_value *normalized(wf_graph *g, const wf_site *site)
{
    const wf_node *norm = site->norm;
    const wf_shape *features = &norm->inputs[1]->shape;
    wf_value *inputs[] = {site->a, wf_fill(g, site->a->dtype, features, 1),
                          wf_fill(g, site->a->dtype, features, 0)};
    return wf_apply(g, norm->op, inputs, norm->input_count, norm->attrs);
}

static wf_value *input_of(wf_graph *g, const wf_layer *layer, const wf_site *site)
{
    if (!site->a)
        return NULL;
    wf_value *a = site->norm ? normalized(g, site) : site->a;
    if (site->gain != 1)
        a = wf_scale(g, a, site->gain);
    if (site->kind == WF_BLOCK_SCALE_SHIFT)
        a = wf_broadcast(g, a, &site->s->shape);
    if (site->kind == WF_BLOCK_EMBEDDING) {
        const wf_shape features = wf_shape_only(&site->s->shape, &site->names);
        const wf_shape outputs = wf_shape_without(&features, &site->batch);
        const wf_shape rows = wf_shape_minus(&site->s->shape, &outputs);
        a = wf_broadcast(g, a, &rows);
    }
    return wf_layer_arrange(g, layer, site, a);
}

/* The batch if the rows have it; otherwise all that is not known to be time. */
static wf_shape examples_of(const wf_layer *layer, const wf_site *site, const char *uses)
{
    const wf_shape rows = wf_layer_rows(layer, site);
    if (wf_ragged_of(site->s).counts)
        return (wf_shape){0};
    if (wf_shape_find(&rows, WF_BATCH) >= 0)
        return wf_shape_only(&rows, WF_NAMES(WF_BATCH));
    const wf_shape rest = wf_shape_without(&rows, &site->turns);
    return wf_shape_without(&rest, WF_NAMES(FOLDED_USES, uses ? uses : FOLDED_USES));
}

/* The dimensions along which one example has several rows at a site. */
static wf_shape repeats_of(const wf_layer *layer, const wf_site *site, const char *uses)
{
    const wf_shape rows = wf_layer_rows(layer, site);
    const wf_shape examples = examples_of(layer, site, uses);
    return wf_shape_minus(&rows, &examples);
}

static const char *time_of(const wf_layer *layer, const wf_site *site, const char *uses)
{
    if (uses || layer->folding.dim)
        return uses ? uses : FOLDED_USES;
    if (site->turns.count > 0)
        return site->turns.names[0];
    const wf_shape repeats = repeats_of(layer, site, NULL);
    return repeats.rank == 1 && !wf_ragged_of(site->s).counts ? repeats.dims[0].name : NULL;
}

static bool check_named_uses(const wf_layer *layer, const char *uses, wf_error *err)
{
    if (uses && wf_same(uses, WF_BATCH))
        return wf_fail(err,
                       "its uses are said to lie along '%s', which counts the examples; name "
                       "another dimension, or give num_uses and order",
                       uses);
    for (int i = 0; uses && i < layer->rows.use_count; i++) {
        const wf_shape rows = wf_layer_rows(layer, &layer->sites[i]);
        if (wf_shape_find(&rows, uses) < 0)
            return wf_fail(err, "its uses are said to lie along '%s', but its rows are %s", uses,
                           wf_shape_text(&rows).text);
    }
    return true;
}

static bool unfold(wf_layer *layer, const wf_kfac_choice *choice, wf_error *err)
{
    const int64_t uses = *choice->num_uses;
    const wf_shape rows = wf_layer_rows(layer, layer->sites);
    if (rows.rank != 1)
        return wf_fail(err, "num_uses is %" PRId64 ", but its rows are %s, and not one dimension",
                       uses, wf_shape_text(&rows).text);
    if (uses < 1 || rows.dims[0].size % uses != 0)
        return wf_fail(err, "its rows %s cannot be divided among num_uses = %" PRId64 " uses",
                       wf_shape_text(&rows).text, uses);
    if (!choice->order)
        return wf_fail(err,
                       "%" PRId64 " uses are folded into its rows %s, in an unknown order; say "
                       "order = \"time_major\" if each step's examples are together, or "
                       "\"batch_major\" if each example's steps are",
                       uses, wf_shape_text(&rows).text);
    const wf_dim time = {FOLDED_USES, uses};
    const wf_dim examples = {rows.dims[0].name, rows.dims[0].size / uses};
    const bool time_major = wf_same(choice->order, "time_major");
    layer->folding = (wf_folding){examples.name, time_major ? *WF_SHAPE(time, examples)
                                                            : *WF_SHAPE(examples, time)};
    return true;
}

/* Compares num_uses with the graph, or takes that many out of the rows. */
static bool read_num_uses(wf_layer *layer, const wf_kfac_choice *choice, wf_error *err)
{
    int64_t found = 0;
    for (int i = 0; i < layer->rows.use_count; i++) {
        const wf_shape repeats = repeats_of(layer, &layer->sites[i], choice->uses);
        found += choice->uses ? wf_shape_size(&repeats, choice->uses) : wf_shape_count(&repeats);
    }
    const wf_shape rows = wf_layer_rows(layer, layer->sites);
    const bool may_be_folded =
        layer->rows.use_count == 1 && repeats_of(layer, layer->sites, choice->uses).rank == 0;
    if (choice->order && !may_be_folded)
        return wf_fail(err,
                       "its order is said to be %s, but its %" PRId64
                       " uses are not folded into its rows %s; leave the order out",
                       choice->order, found, wf_shape_text(&rows).text);
    if (choice->order && !choice->num_uses)
        return wf_fail(err, "its rows %s are said to be %s, but num_uses is missing",
                       wf_shape_text(&rows).text, choice->order);
    if (!choice->num_uses || (*choice->num_uses == found && !choice->order))
        return true;
    if (may_be_folded)
        return unfold(layer, choice, err);
    return wf_fail(err,
                   "num_uses is %" PRId64 ", but an example uses it %" PRId64
                   " times, in %d call%s; leave num_uses out, and they are counted",
                   *choice->num_uses, found, layer->rows.use_count,
                   layer->rows.use_count == 1 ? "" : "s");
}

static void read_rows(wf_block *block, wf_layer *layer, const char *uses)
{
    wf_block_rows *rows = &layer->rows;
    block->repeated = rows->use_count > 1;
    rows->along = time_of(layer, layer->sites, uses);
    for (int i = 0; i < rows->use_count; i++) {
        const wf_site *site = &layer->sites[i];
        const wf_shape examples = examples_of(layer, site, uses);
        const char *time = time_of(layer, site, uses);
        block->repeated |= repeats_of(layer, site, uses).rank > 0;
        if (rows->along && !(time && wf_same(time, rows->along)))
            rows->along = NULL;
        for (int k = 0; k < examples.rank && rows->examples.count < WF_MAX_RANK; k++)
            if (!wf_names_has(&rows->examples, examples.dims[k].name))
                rows->examples.names[rows->examples.count++] = examples.dims[k].name;
    }
}

wf_kfac_choice wf_block_choice(wf_graph *g, const wf_block *block)
{
    const char *name = block->name;
    const wf_kfac_choice own = wf_kfac_chosen(g, name);
    const bool is_part = wf_ends_with(name, "/bias") || wf_ends_with(name, "/weight") ||
                         wf_ends_with(name, "/scale");
    if (own.approximation || own.uses || own.num_uses || own.order || !is_part)
        return own;
    return wf_kfac_chosen(g, wf_format("%.*s", (int)(strrchr(name, '/') - name), name).text);
}

void wf_layer_read_uses(wf_graph *g, wf_block *block, wf_layer *layer)
{
    layer->uses = wf_graph_alloc(g, layer->rows.use_count, sizeof *layer->uses);
    layer->rows.uses = layer->uses;
    const wf_kfac_choice choice = wf_block_choice(g, block);
    if (block->kind == WF_BLOCK_GENERIC && (choice.uses || choice.num_uses || choice.order))
        wf_graph_fail(
            g,
            "layer '%s' is used in two ways, or in none that K-FAC knows, so its block is "
            "generic and has no uses; leave out uses, num_uses and order",
            block->name);
    if (!layer->uses || block->kind == WF_BLOCK_GENERIC)
        return;
    wf_error err;
    if (!check_named_uses(layer, choice.uses, &err) || !read_num_uses(layer, &choice, &err)) {
        wf_graph_fail(g, "layer '%s': %s", block->name, err.message);
        return;
    }
    read_rows(block, layer, choice.uses);
    for (int i = 0; i < layer->rows.use_count; i++)
        layer->uses[i] = (wf_block_use){.a = input_of(g, layer, &layer->sites[i]),
                                        .convolution = layer->sites[i].convolution};
}
