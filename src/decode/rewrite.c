#include "src/decode/rewrite.h"

#include <stdlib.h>

#include "src/data/dataset.h"
#include "src/graph/build.h"
#include "src/graph/cache.h"
#include "src/graph/copy.h"
#include "src/graph/layers.h"
#include "src/graph/op.h"
#include "src/graph/ragged.h"

#define BEAM "beam"
#define SLOT "slot"

enum { QUERIES, KEYS, VALUES, MASK };              /* the inputs of an attention */
enum { NEEDED = 1, OF_TOKENS = 2, OF_SOURCE = 4 }; /* the marks of a node */

/* What was found out about a model. */
typedef struct {
    const wf_graph *graph;
    wf_value *logits;
    wf_value *tokens;
    wf_value *source; /* may be NULL */
    const char *length;
    uint8_t *marks;                      /* by node */
    WF_LIST(const wf_node *) attentions; /* of the tokens; the causal ones first */
    int64_t causal_count;
} analysis;

static bool is_marked(const analysis *a, const wf_value *x, int mark)
{
    return a->marks[x->node->id] & mark;
}

static bool has_dim(const wf_value *x, const char *name)
{
    return wf_shape_find(&x->shape, name) >= 0;
}

static wf_attention_spec spec_of(const wf_node *attention)
{
    wf_attention_spec spec = {0};
    wf_attention_read(attention, attention->inputs, &spec);
    return spec;
}

static bool is_attention(const wf_node *node)
{
    return spec_of(node).queries != NULL;
}

static wf_value *find_ids(const wf_graph *g, const char *name)
{
    for (int id = 0; id < wf_graph_node_count(g); id++) {
        wf_value *x = wf_graph_node(g, id)->outputs;
        if (wf_value_is_input(x) && wf_same(wf_value_name(x), name) && x->dtype == WF_INT32 &&
            x->shape.rank == 2 && wf_same(x->shape.dims[0].name, WF_BATCH) &&
            x->shape.dims[1].size > 0)
            return x;
    }
    return NULL;
}

static bool find_ends(analysis *a, wf_error *err)
{
    a->logits = wf_graph_exported(a->graph, "logits");
    a->tokens = find_ids(a->graph, "tokens");
    a->source = find_ids(a->graph, "source");
    if (!a->logits || !a->tokens || !wf_dtype_is_real(a->logits->dtype) ||
        a->logits->shape.rank != 3 || a->logits->shape.dims[2].size < 2 ||
        !wf_shape_equal(&(wf_shape){2, {a->logits->shape.dims[0], a->logits->shape.dims[1]}},
                        &a->tokens->shape))
        return wf_fail(err, "this is not a language model, so it cannot write text; train one "
                            "such as moe_tiny");
    a->length = a->tokens->shape.dims[1].name;
    return true;
}

/* Its rows are those of the positions that a step has, even if no token sways its choices. */
static bool routes_positions(const analysis *a, const wf_node *node)
{
    return wf_same(node->op->name, "route") && has_dim(node->inputs[0], a->length);
}

static void mark_nodes(const analysis *a)
{
    const int count = wf_graph_node_count(a->graph);
    for (int id = 0; id < count; id++) {
        const wf_node *node = wf_graph_node(a->graph, id);
        if (node->outputs == a->tokens || routes_positions(a, node))
            a->marks[id] = OF_TOKENS;
        if (node->outputs == a->source)
            a->marks[id] = OF_SOURCE;
        for (int i = 0; i < node->input_count; i++)
            a->marks[id] |= a->marks[node->inputs[i]->node->id];
        const wf_value *counts = wf_ragged_of_node(node).counts; /* Rows depend on their routing. */
        if (counts)
            a->marks[id] |= a->marks[counts->node->id];
    }
    a->marks[a->logits->node->id] |= NEEDED;
    for (int id = count - 1; id >= 0; id--) {
        const wf_node *node = wf_graph_node(a->graph, id);
        for (int i = 0; a->marks[id] & NEEDED && i < node->input_count; i++)
            a->marks[node->inputs[i]->node->id] |= NEEDED;
    }
}

/* Whether a step computes the node: the logits need it, and it depends on the tokens. */
static bool is_stepped(const analysis *a, int id)
{
    return a->marks[id] & NEEDED && a->marks[id] & OF_TOKENS;
}

static bool attention_can_step(const analysis *a, const wf_node *node)
{
    const wf_attention_spec spec = spec_of(node);
    const int marks =
        a->marks[node->inputs[KEYS]->node->id] | a->marks[node->inputs[VALUES]->node->id];
    return wf_same(spec.queries, a->length) && has_dim(node->outputs, WF_BATCH) &&
           (spec.causal || (marks & (OF_TOKENS | OF_SOURCE)) == OF_SOURCE);
}

/* Whether the node treats each position by itself. */
static bool can_step(const analysis *a, const wf_node *node)
{
    if (is_attention(node))
        return attention_can_step(a, node);
    if (wf_ragged_of_node(node).counts || routes_positions(a, node))
        return true; /* Tokens are sorted by expert, and put back in their places. */
    const wf_names whole = wf_node_dims_in_role(node, WF_DIM_WHOLE);
    bool loses_length = false;
    for (int i = 0; i < node->input_count; i++) {
        const wf_value *x = node->inputs[i];
        if (is_marked(a, x, OF_SOURCE) && !is_marked(a, x, OF_TOKENS))
            return false;
        loses_length |= has_dim(x, a->length) && !has_dim(node->outputs, a->length);
    }
    return (!loses_length || node->op->flags & WF_OP_VIEW) && !wf_names_has(&whole, a->length);
}

static bool list_attentions(analysis *a, bool causal, wf_error *err)
{
    for (int id = 0; id < wf_graph_node_count(a->graph); id++) {
        const wf_node *node = wf_graph_node(a->graph, id);
        if (is_stepped(a, id) && is_attention(node) && spec_of(node).causal == causal &&
            !wf_list_add(&a->attentions, node, err))
            return false;
    }
    if (causal)
        a->causal_count = a->attentions.count;
    return true;
}

/* End with clear_analysis, whatever the outcome. */
static bool analyze(analysis *a, const wf_graph *model, wf_error *err)
{
    *a = (analysis){.graph = model};
    a->marks = find_ends(a, err) ? wf_alloc_array(wf_graph_node_count(model), 1, err) : NULL;
    if (!a->marks)
        return false;
    mark_nodes(a);
    for (int id = 0; id < wf_graph_node_count(model); id++) {
        const wf_node *node = wf_graph_node(model, id);
        if (is_stepped(a, id) && !can_step(a, node))
            return wf_fail(err,
                           "the model cannot write one token at a time: its op '%s' in '%s' "
                           "joins positions, which only causal attention may do",
                           node->op->name, node->scope);
    }
    return list_attentions(a, true, err) && list_attentions(a, false, err);
}

static void clear_analysis(const analysis *a)
{
    free(a->marks);
    free(a->attentions.items);
}

/* [batch, `tokens`, the other dimensions of `x`], where `x` calls its tokens `positions`. */
static wf_shape in_rows(const wf_value *x, const char *positions, wf_dim tokens)
{
    const wf_shape row = wf_shape_without(&x->shape, WF_NAMES(WF_BATCH, positions));
    wf_shape shape = {2, {{WF_BATCH, wf_shape_size(&x->shape, WF_BATCH)}, tokens}};
    for (int i = 0; i < row.rank; i++)
        shape.dims[shape.rank++] = row.dims[i];
    return shape;
}

/* `x` in that order, with its positions named `name`. */
static wf_value *as_rows(wf_graph *g, wf_value *x, const char *positions, const char *name)
{
    if (!x)
        return NULL;
    const wf_dim tokens = {positions, wf_shape_size(&x->shape, positions)};
    const wf_shape shape = in_rows(x, positions, tokens);
    return wf_rename(g, wf_broadcast(g, x, &shape), WF_NAMES(positions), WF_NAMES(name));
}

bool wf_outline_model(const wf_graph *model, wf_model_outline *outline, wf_error *err)
{
    analysis a;
    const bool ok = analyze(&a, model, err);
    if (ok)
        *outline = (wf_model_outline){
            .context = a.tokens->shape.dims[1].size,
            .source_context = a.source ? a.source->shape.dims[1].size : 0,
            .vocab = a.logits->shape.dims[2].size,
            .growing_caches = 2 * (int)a.causal_count,
            .caches = 2 * (int)a.attentions.count,
        };
    for (int64_t i = 0; ok && i < a.attentions.count; i++) {
        const wf_value *y = a.attentions.items[i]->outputs;
        const wf_shape row = wf_shape_without(&y->shape, WF_NAMES(WF_BATCH, a.length));
        *(i < a.causal_count ? &outline->slot_bytes : &outline->source_bytes) +=
            2 * wf_shape_count(&row) * wf_dtype_size(y->dtype);
    }
    clear_analysis(&a);
    return ok;
}

wf_phrase wf_cache_name(int cache)
{
    return wf_format("cache%d", cache);
}

/* Rebuilding */

typedef struct {
    analysis model;
    wf_graph *g;
    int64_t rows;
    wf_shape sizes;
    wf_copy copy;
    const wf_step_sizes *step;
} builder;

/* End with finish, whatever the outcome. */
static bool begin(builder *b, const wf_graph *model, wf_error *err)
{
    b->g = analyze(&b->model, model, err) ? wf_graph_new(wf_graph_real(model), err) : NULL;
    b->copy = (wf_copy){.from = model, .to = b->g, .sizes = &b->sizes, .context = b};
    return b->g != NULL;
}

static wf_graph *finish(builder *b, wf_error *err)
{
    wf_copy_finish(&b->copy);
    clear_analysis(&b->model);
    if (!b->g || wf_graph_check(b->g, err))
        return b->g;
    wf_graph_free(b->g);
    return NULL;
}

static void resize(builder *b, const char *dim, int64_t size)
{
    b->sizes = wf_sizes_with_renamed(b->model.graph, *WF_SHAPE({WF_BATCH, b->rows}, {dim, size}));
}

static wf_value *copy_value(wf_copy *copy, wf_value *original)
{
    wf_value *made = NULL;
    wf_copy_values(copy, &original, 1, &made);
    return made;
}

static wf_value *row_input(const builder *b, const char *name)
{
    return wf_input(b->g, name, WF_INT32, WF_SHAPE({WF_BATCH, b->rows}));
}

/* The input [batch, `own`], under the model's name for its second dimension. */
static wf_value *ids_input(const builder *b, const char *name, wf_dim own, const char *dim)
{
    wf_value *x = wf_input(b->g, name, WF_INT32, WF_SHAPE({WF_BATCH, b->rows}, own));
    return wf_rename(b->g, x, WF_NAMES(own.name), WF_NAMES(dim));
}

/* What depends on no token keeps its full length, and is looked up at `positions`. */
static void bind_tables(builder *b, wf_value *positions)
{
    const analysis *a = &b->model;
    const wf_dim length = {a->length, wf_shape_size(&b->sizes, a->length)};
    positions = wf_broadcast(b->g, positions, WF_SHAPE({WF_BATCH, b->rows}, length));
    wf_copy tables = {.from = a->graph, .to = b->g, .sizes = WF_SHAPE({WF_BATCH, b->rows})};
    for (int id = 0; id < wf_graph_node_count(a->graph); id++) {
        const wf_node *node = wf_graph_node(a->graph, id);
        for (int i = 0; is_stepped(a, id) && i < node->input_count; i++) {
            wf_value *x = node->inputs[i];
            if (is_marked(a, x, OF_TOKENS | OF_SOURCE))
                continue;
            wf_value *table = copy_value(&tables, x);
            wf_copy_bind(&b->copy, x,
                         has_dim(x, a->length) ? wf_gather(b->g, table, positions, a->length)
                                               : table);
        }
    }
    wf_copy_finish(&tables);
}

static void export_caches(builder *b, int64_t first, int64_t end)
{
    for (int cache = 2 * (int)first; cache < 2 * end; cache++) {
        const wf_node *attention = b->model.attentions.items[cache / 2];
        wf_value *x = copy_value(&b->copy, attention->inputs[KEYS + cache % 2]);
        wf_graph_export(b->g, wf_cache_name(cache).text,
                        as_rows(b->g, x, spec_of(attention).keys, SLOT));
    }
}

static void build_start(builder *b, int64_t length)
{
    const analysis *a = &b->model;
    const char *dim = a->source ? a->source->shape.dims[1].name : a->length;
    wf_value *ids = ids_input(b, "ids", (wf_dim){"token", length}, dim);
    resize(b, dim, length);
    if (a->source) {
        wf_copy_bind(&b->copy, a->source, ids);
        export_caches(b, a->causal_count, a->attentions.count);
        return;
    }
    wf_copy_bind(&b->copy, a->tokens, ids);
    bind_tables(b, wf_range(b->g, (wf_dim){dim, length}));
    export_caches(b, 0, a->causal_count);
}

wf_graph *wf_start_graph(const wf_graph *model, int64_t rows, int64_t length, wf_error *err)
{
    builder b = {.rows = rows};
    if (begin(&b, model, err))
        build_start(&b, length);
    return finish(&b, err);
}

static wf_value *beam_input(const builder *b, const char *name)
{
    return ids_input(b, name, (wf_dim){BEAM, b->step->beams}, b->model.length);
}

static void see_own_tokens(const builder *b, wf_value *const *inputs, const char *keys,
                           wf_cached_inputs *in)
{
    const wf_shape *paths =
        WF_SHAPE({WF_BATCH, b->rows}, {BEAM, b->step->beams}, {"path", b->step->path});
    in->k = as_rows(b->g, inputs[KEYS], keys, BEAM);
    in->v = as_rows(b->g, inputs[VALUES], keys, BEAM);
    in->used = row_input(b, "used");
    in->extents = beam_input(b, "extents");
    in->paths = wf_rename(b->g, wf_input(b->g, "paths", WF_INT32, paths), WF_NAMES(BEAM),
                          WF_NAMES(b->model.length));
}

/* Every beam's path is the whole source, and the new row comes after the last slot. */
static void see_source(const builder *b, wf_cached_inputs *in)
{
    wf_graph *g = b->g;
    const wf_dim batch = {WF_BATCH, b->rows};
    const wf_dim beams = {b->model.length, b->step->beams};
    const wf_dim path = {"path", b->step->source_slots};
    const wf_shape unused = in_rows(in->q, beams.name, (wf_dim){BEAM, 1});
    wf_value *running = wf_gt(g, beam_input(b, "extents"), wf_scalar(g, 0));
    wf_value *extents = wf_mul(g, running, row_input(b, "lengths"));
    in->k = wf_fill(g, in->q->dtype, &unused, 0);
    in->v = in->k;
    in->used = wf_fill(g, WF_INT32, WF_SHAPE(batch), (double)path.size);
    in->extents = wf_cast(g, extents, WF_INT32);
    in->paths = wf_broadcast(g, wf_range(g, path), WF_SHAPE(batch, beams, path));
}

static bool attend_to_cache(wf_copy *copy, const wf_node *node, wf_value *const *inputs,
                            wf_value **outputs)
{
    const builder *b = copy->context;
    const analysis *a = &b->model;
    int index = 0;
    while (index < a->attentions.count && a->attentions.items[index] != node)
        index++;
    if (index == a->attentions.count)
        return false;
    const wf_attention_spec spec = spec_of(node);
    wf_cached_inputs in = {.q = as_rows(b->g, inputs[QUERIES], a->length, a->length)};
    if (!in.q)
        return true;
    const wf_dim slots = {SLOT, spec.causal ? b->step->slots : b->step->source_slots};
    const wf_shape cache = in_rows(in.q, a->length, slots);
    in.cached_k = wf_input(b->g, wf_cache_name(2 * index).text, in.q->dtype, &cache);
    in.cached_v = wf_input(b->g, wf_cache_name(2 * index + 1).text, in.q->dtype, &cache);
    if (spec.causal)
        see_own_tokens(b, inputs, spec.keys, &in);
    else
        see_source(b, &in);
    *outputs =
        wf_broadcast(b->g, wf_cached_attention(b->g, &in, spec.scale), &inputs[QUERIES]->shape);
    return true;
}

/* A step reads the encoder's results from caches, so it must not copy the encoder. */
static void cut_off_encoder(builder *b)
{
    const analysis *a = &b->model;
    for (int64_t i = a->causal_count; i < a->attentions.count; i++)
        for (int input = KEYS; input <= MASK; input++)
            if (is_marked(a, a->attentions.items[i]->inputs[input], OF_SOURCE))
                wf_copy_bind(&b->copy, a->attentions.items[i]->inputs[input], wf_scalar(b->g, 0));
}

static void build_step(builder *b)
{
    const analysis *a = &b->model;
    resize(b, a->length, b->step->beams);
    b->copy.rewrite = attend_to_cache;
    wf_copy_bind(&b->copy, a->tokens, beam_input(b, "ids"));
    bind_tables(b, row_input(b, "positions"));
    cut_off_encoder(b);
    wf_value *logits = as_rows(b->g, copy_value(&b->copy, a->logits), a->length, BEAM);
    wf_graph_export(
        b->g, "logits",
        wf_rename(b->g, logits, WF_NAMES(a->logits->shape.dims[2].name), WF_NAMES("candidate")));
    export_caches(b, 0, a->causal_count);
}

wf_graph *wf_step_graph(const wf_graph *model, const wf_step_sizes *sizes, wf_error *err)
{
    builder b = {.rows = sizes->rows, .step = sizes};
    if (begin(&b, model, err))
        build_step(&b);
    return finish(&b, err);
}
