/* The Fisher's backward passes, and what each block is given of them. */
#include "src/graph/autodiff.h"
#include "src/graph/build.h"
#include "src/graph/keep.h"
#include "src/graph/layers.h"
#include "src/graph/ops/rows.h"
#include "src/graph/ops/scan.h"
#include "src/graph/ragged.h"
#include "src/optim/kfac/reading.h"

/* Padding. A row is padding if a loss gives its position no weight, or an attention or a cell hides
 * it, and if no gradient reaches it either. So a prompt, which later positions read, keeps its
 * rows. */

enum { DEEPEST_SEARCH = 8 };

/* Whether `x` may differ along a dimension, rather than being broadcast along it. */
static bool differs_along(const wf_value *x, const char *dim, int depth)
{
    const wf_node *node = x->node;
    if (wf_shape_find(&x->shape, dim) < 0 || wf_same(node->op->name, "fill"))
        return false;
    if (depth == 0 ||
        !(node->op->flags & WF_OP_ELEMENTWISE || wf_same(node->op->name, "broadcast")))
        return true;
    for (int i = 0; i < node->input_count; i++)
        if (differs_along(node->inputs[i], dim, depth - 1))
            return true;
    return false;
}

/* Narrows `mask`, which may be NULL, to the rows in which `marks` are above 0 anywhere. */
static wf_value *narrow(wf_graph *g, wf_value *mask, const wf_shape *rows, wf_value *marks)
{
    if (!marks)
        return mask;
    const wf_shape shared = wf_shape_common(&marks->shape, rows);
    bool differs = false;
    for (int i = 0; i < shared.rank; i++)
        differs |= differs_along(marks, shared.dims[i].name, DEEPEST_SEARCH);
    if (!differs || !wf_shape_covers(rows, &shared))
        return mask;
    const wf_shape others = wf_shape_minus(&marks->shape, rows);
    const wf_names names = wf_shape_names(&others);
    wf_value *real = wf_max(g, wf_gt(g, marks, wf_scalar_like(g, marks, 0)), &names);
    return mask ? wf_minimum(g, mask, real) : real;
}

/* A recurrent cell passes over padding with `where`, on a mask that it scans. */
static wf_value *narrow_by_scan(wf_graph *g, wf_value *mask, const wf_shape *rows,
                                const wf_node *scan)
{
    const wf_scan_form form = wf_scan_form_of(scan);
    for (int i = form.carries; i < form.carries + form.scanned; i++) {
        const wf_value *slice = wf_scan_body_input(&form, i);
        bool chooses = false;
        for (int id = 0; id < wf_graph_node_count(form.body); id++) {
            const wf_node *node = wf_graph_node(form.body, id);
            chooses |= wf_same(node->op->name, "where") && node->inputs[0] == slice;
        }
        if (chooses)
            mask = narrow(g, mask, rows, scan->inputs[i]);
    }
    return mask;
}

static wf_value *narrow_by_node(wf_graph *g, wf_value *mask, const wf_shape *rows,
                                const wf_node *node)
{
    if (node->op == &wf_op_scan)
        return narrow_by_scan(g, mask, rows, node);
    wf_attention_spec spec;
    if (!wf_attention_read(node, node->inputs, &spec) || !spec.mask)
        return mask;
    const bool renamed = wf_same(spec.mask->node->op->name, "rename");
    return narrow(g, mask, rows, renamed ? spec.mask->node->inputs[0] : spec.mask);
}

static wf_value *suspected_padding(const wf_kfac_model *model, const wf_layer *layer,
                                   const wf_site *site)
{
    const wf_kfac_reading *reading = model->reading;
    wf_graph *g = reading->g;
    const wf_shape rows = wf_shape_without(&site->s->shape, &site->names);
    wf_value *mask = NULL;
    for (int i = 0; i < reading->loss_count; i++)
        mask = narrow(g, mask, &rows, reading->losses[i].weights);
    for (int id = 0; id < model->loss->node->id; id++)
        mask = narrow_by_node(g, mask, &rows, wf_graph_node(g, id));
    return mask ? wf_layer_arrange(g, layer, site, wf_broadcast(g, mask, &rows)) : NULL;
}

/* A mask is final only once the gradients are known. Until then each is a node of its own, so that
 * blocks with masks share nothing. */
void wf_find_padding(const wf_kfac_model *model, wf_block *blocks)
{
    wf_graph *g = model->reading->g;
    wf_block_rows *rows = wf_graph_alloc(g, model->block_count, sizeof *rows);
    for (int i = 0; rows && i < model->block_count; i++) {
        const wf_layer *layer = &model->reading->layers[i];
        const bool counts_rows =
            blocks[i].kind == WF_BLOCK_DENSE || blocks[i].kind == WF_BLOCK_EMBEDDING;
        for (int k = 0; counts_rows && k < layer->rows.use_count; k++) {
            const wf_site *site = &layer->sites[k];
            wf_value *mask =
                wf_ragged_of(site->s).counts ? NULL : suspected_padding(model, layer, site);
            layer->uses[k].mask = mask ? wf_identity(g, mask) : NULL;
        }
        rows[i] = layer->rows;
    }
    if (rows)
        wf_blocks_share(blocks, rows, model->block_count);
}

/* 1 also for the rows that this gradient reaches. */
static wf_value *widen(wf_graph *g, wf_value *mask, wf_value *gradient)
{
    if (!mask || !gradient)
        return NULL;
    const wf_shape features = wf_shape_minus(&gradient->shape, &mask->shape);
    const wf_names names = wf_shape_names(&features);
    wf_value *largest = wf_max(g, wf_abs(g, gradient), &names);
    return wf_maximum(g, mask, wf_gt(g, largest, wf_scalar_like(g, largest, 0)));
}

/* Passes. The sites of all layers are numbered in a row. */

typedef struct {
    const wf_kfac_model *model;
    int sites;
    int passes;
    wf_value **targets;   /* [sites] */
    wf_value **gradients; /* [passes + 1][sites]; the last are those of the loss itself */
} measurement;

static wf_value **gradients_of(const measurement *m, int pass)
{
    return m->gradients + (ptrdiff_t)pass * m->sites;
}

static void run_pass(const measurement *m, int pass)
{
    const wf_kfac_reading *reading = m->model->reading;
    wf_value **outputs = wf_graph_alloc(reading->g, reading->loss_count, sizeof *outputs);
    wf_value **seeds = wf_graph_alloc(reading->g, reading->loss_count, sizeof *seeds);
    int count = 0;
    for (int i = 0; outputs && seeds && i < reading->loss_count; i++) {
        outputs[count] = reading->losses[i].loss.outputs;
        seeds[count] = wf_pass_seed(reading, m->model->estimation, pass, i);
        count += seeds[count] != NULL;
    }
    wf_gradients(reading->g, outputs, seeds, count, m->targets, m->sites, gradients_of(m, pass));
}

/* This is the pass that training makes anyway, so its nodes are the same. */
static void run_empirical_pass(const measurement *m)
{
    wf_graph *g = m->model->reading->g;
    wf_value **gradients = gradients_of(m, m->passes);
    wf_gradients(g, &m->model->loss, NULL, 1, m->targets, m->sites, gradients);
    for (int i = 0; i < m->sites; i++)
        gradients[i] = wf_mul(g, gradients[i], m->model->reading->terms);
}

static wf_block_values measure_block(const measurement *m, int index, int first_site)
{
    const wf_kfac_reading *reading = m->model->reading;
    const wf_layer *layer = &reading->layers[index];
    wf_graph *g = reading->g;
    const int count = layer->rows.use_count;
    const int first = layer->empirical ? m->passes : 0;
    const int end = layer->empirical ? m->passes + 1 : m->passes;
    wf_block_values sums = {0};
    wf_block_use *uses = wf_graph_alloc(g, count, sizeof *uses);
    if (!uses)
        return sums;
    for (int k = 0; k < count; k++) {
        uses[k] = layer->uses[k];
        for (int pass = first; pass < end; pass++) {
            wf_value **gradient = &gradients_of(m, pass)[first_site + k];
            *gradient = wf_layer_arrange(g, layer, &layer->sites[k], *gradient);
            uses[k].mask = widen(g, uses[k].mask, *gradient);
        }
    }
    wf_block_rows rows = layer->rows;
    rows.uses = uses;
    rows.terms = reading->terms;
    for (int pass = first; pass < end; pass++) {
        for (int k = 0; k < count; k++)
            uses[k].g = gradients_of(m, pass)[first_site + k];
        rows.pass = pass - first;
        const wf_block_values more = wf_block_measure(g, &m->model->blocks[index], &rows);
        sums = wf_block_add(g, &sums, &more);
    }
    return sums;
}

const wf_block_values *wf_kfac_measure(const wf_kfac_model *model)
{
    if (!model)
        return NULL;
    const wf_kfac_reading *reading = model->reading;
    wf_graph *g = reading->g;
    measurement m = {model, .passes = wf_count_passes(reading, model->estimation)};
    bool any_empirical = false;
    for (int i = 0; i < model->block_count; i++) {
        m.sites += reading->layers[i].rows.use_count;
        any_empirical |= reading->layers[i].empirical;
    }
    m.targets = wf_graph_alloc(g, m.sites, sizeof *m.targets);
    m.gradients = wf_graph_alloc(g, (int64_t)(m.passes + 1) * m.sites, sizeof *m.gradients);
    wf_block_values *sums = wf_graph_alloc(g, model->block_count, sizeof *sums);
    if (!m.targets || !m.gradients || !sums)
        return NULL;
    for (int i = 0, site = 0; i < model->block_count; i++)
        for (int k = 0; k < reading->layers[i].rows.use_count; k++)
            m.targets[site++] = reading->layers[i].sites[k].s;
    for (int pass = 0; reading->loss_count > 0 && pass < m.passes; pass++)
        run_pass(&m, pass);
    if (any_empirical)
        run_empirical_pass(&m);
    for (int i = 0, site = 0; i < model->block_count; i++) {
        sums[i] = measure_block(&m, i, site);
        site += reading->layers[i].rows.use_count;
    }
    wf_error err;
    return wf_graph_check(g, &err) ? sums : NULL;
}
