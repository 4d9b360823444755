#include "src/decode/rewrite.h"

#include "src/data/dataset.h"
#include "src/decode/analysis.h"
#include "src/graph/build.h"
#include "src/graph/cache.h"
#include "src/graph/copy.h"

#define BEAM "beam"
#define SLOT "slot"

/* [batch, `tokens`, the other dimensions of `x`], where `x` calls its tokens `positions`. */
static wf_shape in_rows(const wf_value *x, const char *positions, wf_dim tokens)
{
    const wf_shape row = wf_shape_without(&x->shape, WF_NAMES(WF_BATCH, positions));
    wf_shape shape = {2, {{WF_BATCH, wf_shape_size(&x->shape, WF_BATCH)}, tokens}};
    for (int i = 0; i < row.rank; i++)
        shape.dims[shape.rank++] = row.dims[i];
    return shape;
}

static wf_dim vocab_of(const wf_analysis *a)
{
    return a->logits->shape.dims[a->logits->shape.rank - 1];
}

/* The positions in each place along the first of their dimensions. */
static int64_t granule_of(const wf_analysis *a)
{
    return wf_shape_stride(&a->positions, a->positions.dims[0].name);
}

bool wf_outline_model(const wf_graph *model, wf_model_outline *outline, wf_error *err)
{
    wf_analysis a;
    const bool ok = wf_analyze(&a, model, err);
    if (ok)
        *outline = (wf_model_outline){
            .context = wf_shape_count(&a.positions),
            .granule = a.source ? 1 : granule_of(&a),
            .source_context = a.source ? a.source->shape.dims[1].size : 0,
            .vocab = vocab_of(&a).size,
            .conditions = a.conditions,
            .near = a.near,
            .growing_caches = 2 * (int)a.causal_count,
            .caches = 2 * (int)a.attentions.count,
        };
    for (int64_t i = 0; ok && i < a.attentions.count; i++) {
        const wf_value *y = a.attentions.items[i]->outputs;
        const wf_shape row = wf_shape_minus(&y->shape, &a.tokens->shape);
        *(i < a.causal_count ? &outline->slot_bytes : &outline->source_bytes) +=
            2 * wf_shape_count(&row) * wf_dtype_size(y->dtype);
    }
    wf_analysis_clear(&a);
    return ok;
}

wf_phrase wf_cache_name(int cache)
{
    return wf_format("cache%d", cache);
}

/* Rebuilding */

typedef struct {
    wf_analysis model;
    wf_graph *g;
    int64_t rows;
    wf_shape positions; /* the model's, as the new graph has them */
    wf_shape sizes;
    wf_copy copy;
    const wf_step_sizes *step;
} builder;

/* End with finish, whatever the outcome. */
static bool begin(builder *b, const wf_graph *model, wf_error *err)
{
    b->g = wf_analyze(&b->model, model, err) ? wf_graph_new(wf_graph_real(model), err) : NULL;
    b->copy = (wf_copy){.from = model, .to = b->g, .sizes = &b->sizes, .context = b};
    return b->g != NULL;
}

static wf_graph *finish(builder *b, wf_error *err)
{
    wf_copy_finish(&b->copy);
    wf_analysis_clear(&b->model);
    if (!b->g || wf_graph_check(b->g, err))
        return b->g;
    wf_graph_free(b->g);
    return NULL;
}

/* `dims` are the source's or the positions. */
static void resize(builder *b, const wf_shape *dims)
{
    wf_shape sizes = *WF_SHAPE({WF_BATCH, b->rows});
    for (int i = 0; i < dims->rank; i++)
        sizes.dims[sizes.rank++] = dims->dims[i];
    b->sizes = wf_sizes_with_renamed(b->model.graph, sizes);
}

/* Between the position dimensions and one sequence, which has the name of the last of them. */
static wf_value *cut(const builder *b, wf_value *x)
{
    return wf_to_blocks(b->g, x, b->model.length, &b->positions);
}

static wf_value *joined(const builder *b, wf_value *x)
{
    return b->positions.rank > 1 ? wf_from_blocks(b->g, x, &b->positions, b->model.length) : x;
}

/* `x` in the order of in_rows, with its positions named `name`. */
static wf_value *as_rows(const builder *b, wf_value *x, const char *positions, const char *name)
{
    x = joined(b, x);
    if (!x)
        return NULL;
    const wf_dim tokens = {positions, wf_shape_size(&x->shape, positions)};
    const wf_shape shape = in_rows(x, positions, tokens);
    return wf_rename(b->g, wf_broadcast(b->g, x, &shape), WF_NAMES(positions), WF_NAMES(name));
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

/* The rows of a table that has some of the model's position dimensions, at full size. */
static wf_value *look_up(const builder *b, wf_value *table, wf_value *places)
{
    const wf_analysis *a = &b->model;
    if (!table)
        return NULL;
    wf_shape full = table->shape;
    wf_error err;
    if (!wf_shape_merge(&full, &a->positions, &err))
        return wf_graph_fail(b->g, "%s", err.message);
    table = wf_from_blocks(b->g, wf_broadcast(b->g, table, &full), &a->positions, a->length);
    return cut(b, wf_gather(b->g, table, places, a->length));
}

/* What depends on no token keeps its full length, and is looked up at `positions`. */
static void bind_tables(builder *b, wf_value *positions)
{
    const wf_analysis *a = &b->model;
    const wf_dim length = {a->length, wf_shape_count(&b->positions)};
    positions = wf_broadcast(b->g, positions, WF_SHAPE({WF_BATCH, b->rows}, length));
    wf_copy tables = {.from = a->graph, .to = b->g, .sizes = WF_SHAPE({WF_BATCH, b->rows})};
    for (int id = 0; id < wf_graph_node_count(a->graph); id++) {
        const wf_node *node = wf_graph_node(a->graph, id);
        for (int i = 0; wf_is_stepped(a, id) && i < node->input_count; i++) {
            wf_value *x = node->inputs[i];
            if (wf_is_marked(a, x, OF_TOKENS | OF_SOURCE))
                continue;
            wf_value *table = copy_value(&tables, x);
            wf_copy_bind(&b->copy, x,
                         wf_has_positions(a, x) ? look_up(b, table, positions) : table);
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
                        as_rows(b, x, wf_attention_of(attention).keys, SLOT));
    }
}

static void build_start(builder *b, int64_t length)
{
    const wf_analysis *a = &b->model;
    const char *dim = a->source ? a->source->shape.dims[1].name : a->length;
    wf_value *ids = ids_input(b, "ids", (wf_dim){"token", length}, dim);
    if (a->source) {
        resize(b, WF_SHAPE({dim, length}));
        wf_copy_bind(&b->copy, a->source, ids);
        export_caches(b, a->causal_count, a->attentions.count);
        return;
    }
    b->positions = a->positions;
    b->positions.dims[0] = (wf_dim){a->positions.dims[0].name, length / granule_of(a)};
    resize(b, &b->positions);
    wf_copy_bind(&b->copy, a->tokens, cut(b, ids));
    if (a->history)
        wf_copy_bind(
            &b->copy, a->history,
            ids_input(b, "ids", (wf_dim){"token", length}, a->history->shape.dims[1].name));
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
    in->k = as_rows(b, inputs[KEYS], keys, BEAM);
    in->v = as_rows(b, inputs[VALUES], keys, BEAM);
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
    const wf_analysis *a = &b->model;
    int index = 0;
    while (index < a->attentions.count && a->attentions.items[index] != node)
        index++;
    if (index == a->attentions.count)
        return false;
    const wf_attention_spec spec = wf_attention_of(node);
    wf_cached_inputs in = {.q = as_rows(b, inputs[QUERIES], a->length, a->length)};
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
    wf_value *read = cut(b, wf_cached_attention(b->g, &in, spec.scale));
    *outputs = wf_broadcast(b->g, read, &inputs[QUERIES]->shape);
    return true;
}

/* A step reads the encoder's results from caches, so it must not copy the encoder. */
static void cut_off_encoder(builder *b)
{
    const wf_analysis *a = &b->model;
    for (int64_t i = a->causal_count; i < a->attentions.count; i++)
        for (int input = KEYS; input <= MASK; input++)
            if (wf_is_marked(a, a->attentions.items[i]->inputs[input], OF_SOURCE))
                wf_copy_bind(&b->copy, a->attentions.items[i]->inputs[input], wf_scalar(b->g, 0));
}

/* The beams take the place of the positions, all in one block. */
static void build_step(builder *b)
{
    const wf_analysis *a = &b->model;
    b->positions.rank = a->positions.rank;
    for (int i = 0; i < a->positions.rank; i++)
        b->positions.dims[i] = (wf_dim){a->positions.dims[i].name, 1};
    b->positions.dims[a->positions.rank - 1].size = b->step->beams;
    resize(b, &b->positions);
    b->copy.rewrite = attend_to_cache;
    wf_copy_bind(&b->copy, a->tokens, cut(b, beam_input(b, "ids")));
    if (a->history)
        wf_copy_bind(&b->copy, a->history,
                     ids_input(b, "history", (wf_dim){"token", wf_shape_count(&a->positions)},
                               a->history->shape.dims[1].name));
    bind_tables(b, row_input(b, "positions"));
    cut_off_encoder(b);
    wf_value *logits = as_rows(b, copy_value(&b->copy, a->logits), a->length, BEAM);
    wf_graph_export(b->g, "logits",
                    wf_rename(b->g, logits, WF_NAMES(vocab_of(a).name), WF_NAMES("candidate")));
    export_caches(b, 0, a->causal_count);
}

wf_graph *wf_step_graph(const wf_graph *model, const wf_step_sizes *sizes, wf_error *err)
{
    builder b = {.rows = sizes->rows, .step = sizes};
    if (begin(&b, model, err))
        build_step(&b);
    return finish(&b, err);
}
