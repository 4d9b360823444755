#include "src/decode/analysis.h"

#include <stdlib.h>

#include "src/data/dataset.h"
#include "src/graph/build.h"
#include "src/graph/op.h"
#include "src/graph/ragged.h"

static bool has_dim(const wf_value *x, const char *name)
{
    return wf_shape_find(&x->shape, name) >= 0;
}

bool wf_has_positions(const wf_analysis *a, const wf_value *x)
{
    return wf_shape_common(&a->positions, &x->shape).rank > 0;
}

wf_attention_spec wf_attention_of(const wf_node *node)
{
    wf_attention_spec spec = {0};
    wf_neighbourhood near;
    if (wf_local_attention_read(node, &near, &spec.scale)) {
        spec.queries = spec.keys = near.positions.dims[near.positions.rank - 1].name;
        spec.causal = true;
    }
    wf_attention_read(node, node->inputs, &spec);
    return spec;
}

static bool is_attention(const wf_node *node)
{
    return wf_attention_of(node).queries != NULL;
}

/* Whether it is int32 [batch, positions...], with positions as local.h has them. */
static bool holds_ids(const wf_value *x)
{
    const int positions = x->shape.rank - 1;
    const wf_shape row = wf_shape_without(&x->shape, WF_NAMES(WF_BATCH));
    return x->dtype == WF_INT32 && (positions == 1 || positions == 2 || positions == 4) &&
           wf_same(x->shape.dims[0].name, WF_BATCH) && wf_shape_count(&row) > 0;
}

static wf_value *find_ids(const wf_graph *g, const char *name)
{
    for (int id = 0; id < wf_graph_node_count(g); id++) {
        wf_value *x = wf_graph_node(g, id)->outputs;
        if (wf_value_is_input(x) && wf_same(wf_value_name(x), name) && x->shape.rank == 2 &&
            holds_ids(x))
            return x;
    }
    return NULL;
}

static bool scores_tokens(const wf_value *logits, const wf_value *tokens)
{
    wf_shape each = logits->shape;
    each.rank = tokens->shape.rank;
    return wf_dtype_is_real(logits->dtype) && logits->shape.rank == each.rank + 1 &&
           logits->shape.dims[each.rank].size >= 2 && wf_shape_equal(&each, &tokens->shape);
}

static bool find_ends(wf_analysis *a, wf_error *err)
{
    wf_value *exported = wf_graph_exported(a->graph, "tokens");
    a->logits = wf_graph_exported(a->graph, "logits");
    a->tokens = exported && holds_ids(exported) ? exported : find_ids(a->graph, "tokens");
    a->source = find_ids(a->graph, "source");
    a->history = wf_graph_exported(a->graph, "history");
    if (!a->logits || !a->tokens || !scores_tokens(a->logits, a->tokens))
        return wf_fail(err, "this is not a language model, so it cannot write text; train one "
                            "such as moe_tiny");
    a->positions = wf_shape_without(&a->tokens->shape, WF_NAMES(WF_BATCH));
    a->length = a->positions.dims[a->positions.rank - 1].name;
    return true;
}

/* Whether decoding feeds it, in place of computing it. */
static bool is_fed(const wf_analysis *a, const wf_node *node)
{
    return node->outputs == a->tokens || node->outputs == a->history;
}

/* Its rows are those of the positions that a step has, even if no token sways its choices. */
static bool routes_positions(const wf_analysis *a, const wf_node *node)
{
    return wf_same(node->op->name, "route") && wf_has_positions(a, node->inputs[0]);
}

static void mark_sources(const wf_analysis *a)
{
    for (int id = 0; id < wf_graph_node_count(a->graph); id++) {
        const wf_node *node = wf_graph_node(a->graph, id);
        if (is_fed(a, node) || routes_positions(a, node))
            a->marks[id] = OF_TOKENS;
        if (node->outputs == a->source)
            a->marks[id] = OF_SOURCE;
        if (wf_value_is_variable(node->outputs) || wf_value_is_input(node->outputs))
            a->marks[id] |= OF_WEIGHTS;
        for (int i = 0; i < node->input_count; i++)
            a->marks[id] |= a->marks[node->inputs[i]->node->id];
        const wf_value *counts = wf_ragged_of_node(node).counts; /* Rows depend on their routing. */
        if (counts)
            a->marks[id] |= a->marks[counts->node->id];
    }
}

/* A table that is made of weights or conditions would be made again at every step, for all
 * positions. This says whether a step can make only its own row of one. */
static bool has_cheaper_row(const wf_analysis *a, const wf_node *node)
{
    const bool looks_up =
        wf_same(node->op->name, "gather") && !wf_has_positions(a, node->inputs[0]);
    return a->marks[node->id] == (NEEDED | OF_WEIGHTS) && wf_has_positions(a, node->outputs) &&
           (looks_up || wf_same(node->op->name, "cast") || node->op->flags & WF_OP_ELEMENTWISE);
}

/* From the logits back to the tokens. */
static void mark_needed(const wf_analysis *a)
{
    a->marks[a->logits->node->id] |= NEEDED;
    for (int id = wf_graph_node_count(a->graph) - 1; id >= 0; id--) {
        const wf_node *node = wf_graph_node(a->graph, id);
        if (!(a->marks[id] & NEEDED) || is_fed(a, node))
            continue;
        if (has_cheaper_row(a, node))
            a->marks[id] |= OF_TOKENS;
        for (int i = 0; i < node->input_count; i++)
            a->marks[node->inputs[i]->node->id] |= NEEDED | (wf_is_stepped(a, id) ? 0 : IN_A_TABLE);
    }
}

bool wf_is_stepped(const wf_analysis *a, int id)
{
    return a->marks[id] & NEEDED && a->marks[id] & OF_TOKENS &&
           !is_fed(a, wf_graph_node(a->graph, id));
}

static bool attention_can_step(const wf_analysis *a, const wf_node *node)
{
    const wf_attention_spec spec = wf_attention_of(node);
    const int marks =
        a->marks[node->inputs[KEYS]->node->id] | a->marks[node->inputs[VALUES]->node->id];
    return wf_same(spec.queries, a->length) && has_dim(node->outputs, WF_BATCH) &&
           (spec.causal || (marks & (OF_TOKENS | OF_SOURCE)) == OF_SOURCE);
}

/* Whether the node treats each place along a dimension by itself. */
static bool keeps_apart(const wf_node *node, const char *dim)
{
    const wf_names joined = wf_node_dims_in_role(node, WF_DIM_WHOLE | WF_DIM_HALO);
    bool loses = false;
    for (int i = 0; i < node->input_count; i++)
        loses |= has_dim(node->inputs[i], dim) && !has_dim(node->outputs, dim);
    return (!loses || node->op->flags & WF_OP_VIEW) && !wf_names_has(&joined, dim);
}

static bool can_step(const wf_analysis *a, const wf_node *node)
{
    if (is_attention(node))
        return attention_can_step(a, node);
    if (wf_ragged_of_node(node).counts || routes_positions(a, node))
        return true; /* Tokens are sorted by expert, and put back in their places. */
    bool can = true;
    for (int i = 0; i < node->input_count; i++)
        can &= !wf_is_marked(a, node->inputs[i], OF_SOURCE) ||
               wf_is_marked(a, node->inputs[i], OF_TOKENS);
    for (int i = 0; i < a->positions.rank; i++)
        can &= keeps_apart(node, a->positions.dims[i].name);
    return can;
}

static bool list_attentions(wf_analysis *a, bool causal, wf_error *err)
{
    for (int id = 0; id < wf_graph_node_count(a->graph); id++) {
        const wf_node *node = wf_graph_node(a->graph, id);
        if (wf_is_stepped(a, id) && is_attention(node) && wf_attention_of(node).causal == causal &&
            !wf_list_add(&a->attentions, node, err))
            return false;
    }
    if (causal)
        a->causal_count = a->attentions.count;
    return true;
}

/* All caches share their slots and paths, so all attentions must see the same positions. */
static bool find_neighbourhood(wf_analysis *a, wf_error *err)
{
    for (int64_t i = 0; i < a->attentions.count; i++) {
        const wf_node *node = a->attentions.items[i];
        wf_neighbourhood near = {0};
        const bool local = wf_local_attention_read(node, &near, &(double){0});
        if (i == 0)
            a->near = near;
        if (near.window != a->near.window || near.positions.rank != a->near.positions.rank ||
            (local ? !wf_shape_equal(&near.positions, &a->positions) : a->positions.rank > 1))
            return wf_fail(err,
                           "the model cannot write one token at a time: its attention in '%s' "
                           "sees other positions than the rest of it does",
                           node->scope);
    }
    return true;
}

/* Only under local attention does a row have one sequence, and no more of it than the context. */
static bool check_history(const wf_analysis *a, wf_error *err)
{
    const wf_value *x = a->history;
    return !x ||
           (holds_ids(x) && x->shape.rank == 2 && a->near.positions.rank > 0 &&
            x->shape.dims[1].size == wf_shape_count(&a->positions)) ||
           wf_fail(err, "the model cannot write one token at a time: its history must be all its "
                        "tokens, and its attention local");
}

static bool list_conditions(wf_analysis *a, wf_error *err)
{
    for (int id = 0; id < wf_graph_node_count(a->graph); id++) {
        const wf_value *x = wf_graph_node(a->graph, id)->outputs;
        if (!wf_value_is_input(x) || !wf_is_marked(a, x, NEEDED) || x == a->tokens ||
            x == a->source)
            continue;
        if (x->dtype != WF_INT32 || x->shape.rank != 1 || !has_dim(x, WF_BATCH) ||
            a->conditions.count == WF_MAX_RANK)
            return wf_fail(err,
                           "the model cannot write one token at a time: it reads the input '%s' "
                           "%s, but beside its tokens may read only a few ids for each example",
                           wf_value_name(x), wf_shape_text(&x->shape).text);
        a->conditions.names[a->conditions.count++] = wf_value_name(x);
    }
    return true;
}

bool wf_analyze(wf_analysis *a, const wf_graph *model, wf_error *err)
{
    *a = (wf_analysis){.graph = model};
    a->marks = find_ends(a, err) ? wf_alloc_array(wf_graph_node_count(model), 1, err) : NULL;
    if (!a->marks)
        return false;
    mark_sources(a);
    mark_needed(a);
    for (int id = 0; id < wf_graph_node_count(model); id++) {
        const wf_node *node = wf_graph_node(model, id);
        if (wf_is_stepped(a, id) && !can_step(a, node))
            return wf_fail(err,
                           "the model cannot write one token at a time: its op '%s' in '%s' "
                           "joins positions, which only causal attention may do",
                           node->op->name, node->scope);
    }
    return list_attentions(a, true, err) && list_attentions(a, false, err) &&
           find_neighbourhood(a, err) && check_history(a, err) && list_conditions(a, err);
}

void wf_analysis_clear(const wf_analysis *a)
{
    free(a->marks);
    free(a->attentions.items);
}
