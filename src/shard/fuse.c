/* A pair runs where the first of its nodes did, so no input is kept longer for it. Therefore all
 * that the second reads besides has to be there already. */
#include "src/shard/fuse.h"

#include <stdlib.h>

#include "src/base/memory.h"
#include "src/graph/copy.h"
#include "src/graph/ops/fused.h"
#include "src/graph/ops/rows.h"
#include "src/shard/passes.h"

enum { SHORTEST_ROW = 32 }; /* a product maps its result a row at a time */
enum { MOST_INPUTS = 4 };

typedef enum { ALONE, PRODUCT_AND_SUM, PRODUCT_AND_MAP, NORM_AND_ADD } pairing;

/* What is known of a node. */
typedef struct {
    pairing kind;
    const wf_node *partner;
    const wf_node *first_reader; /* of its first output */
    wf_value *result;            /* of the second of a pair, once the first is copied */
} note;

typedef struct {
    const wf_sharding *sharding;
    const int *uses;
    note *notes;          /* by the id of a node */
    const wf_node **sums; /* by the id of a value: one that reads it */
} fusion;

static bool is_product(const wf_node *node)
{
    return node->op == &wf_op_product || node->op == &wf_op_product_add;
}

static bool is_ready_for(const wf_value *x, const wf_node *node)
{
    return x->node->id < node->id;
}

/* The input of a map that is not `x`; NULL if it has only one. */
static const wf_value *other_input(const wf_node *map, const wf_value *x)
{
    return map->input_count == 1 ? NULL : map->inputs[map->inputs[0] == x];
}

/* Whether the layout leaves whole those dimensions of `x` that `other` lacks. */
static bool is_whole_beyond(const fusion *f, const wf_value *x, const wf_value *other)
{
    for (int i = 0; i < x->shape.rank; i++)
        if (wf_shape_find(&other->shape, x->shape.dims[i].name) < 0 &&
            wf_may_be_split(f->sharding, x, i))
            return false;
    return true;
}

static bool sums_its_factor(const fusion *f, const wf_node *product, const wf_node *sum)
{
    return wf_can_sum_factor(product, sum) && is_ready_for(product->inputs[0], sum) &&
           is_whole_beyond(f, product->inputs[0], product->inputs[1]);
}

static bool maps_its_result(const fusion *f, const wf_node *product, const wf_node *map)
{
    if (!wf_can_map_product(product, map))
        return false;
    const wf_value *a = product->inputs[product->input_count - 2];
    const wf_value *other = other_input(map, product->outputs);
    const wf_shape columns = wf_shape_minus(&product->outputs->shape, &a->shape);
    return wf_shape_count(&columns) >= SHORTEST_ROW && (!other || is_ready_for(other, product)) &&
           is_whole_beyond(f, a, product->outputs);
}

static bool adds_to_its_gradient(const fusion *f, const wf_node *backward, const wf_node *add)
{
    if (add->op != &wf_op_add || f->uses[backward->outputs->id] != 1)
        return false;
    const wf_value *addend = other_input(add, backward->outputs);
    return wf_can_add_to_norm_gradient(backward, addend) && is_ready_for(addend, backward);
}

static bool is_free(const fusion *f, const wf_node *node)
{
    return node && f->notes[node->id].kind == ALONE;
}

static void pair(const fusion *f, pairing kind, const wf_node *one, const wf_node *other)
{
    f->notes[one->id].kind = f->notes[other->id].kind = kind;
    f->notes[one->id].partner = other;
    f->notes[other->id].partner = one;
}

static void find_partner(const fusion *f, const wf_node *node)
{
    const wf_node *sum = node->op == &wf_op_product ? f->sums[node->inputs[1]->id] : NULL;
    const wf_node *reader = f->notes[node->id].first_reader;
    if (is_free(f, sum) && sums_its_factor(f, node, sum))
        pair(f, PRODUCT_AND_SUM, node, sum);
    else if (is_free(f, reader) && maps_its_result(f, node, reader))
        pair(f, PRODUCT_AND_MAP, node, reader);
    else if (is_free(f, reader) && adds_to_its_gradient(f, node, reader))
        pair(f, NORM_AND_ADD, node, reader);
}

static bool may_lead(const wf_node *node)
{
    return node->outputs->dtype == WF_FLOAT32 && (is_product(node) || node->op->forward);
}

static void find_pairs(const fusion *f, const wf_graph *g)
{
    for (int id = wf_graph_node_count(g) - 1; id >= 0; id--) {
        const wf_node *node = wf_graph_node(g, id);
        if (!wf_node_is_used(node, f->uses))
            continue;
        for (int i = 0; i < node->input_count; i++)
            if (node->inputs[i] == node->inputs[i]->node->outputs && wf_node_reads(node, i))
                f->notes[node->inputs[i]->node->id].first_reader = node;
        if (wf_same(node->op->name, "sum"))
            f->sums[node->inputs[0]->id] = node;
    }
    for (int id = 0; id < wf_graph_node_count(g); id++) {
        const wf_node *node = wf_graph_node(g, id);
        if (may_lead(node) && wf_node_is_used(node, f->uses))
            find_partner(f, node);
    }
}

static wf_value *output_of(wf_value *first, int index)
{
    return first ? first + index : NULL;
}

/* Each of these sets the outputs of the pair's first node, and returns that of its second. */

static wf_value *join_sum(wf_copy *copy, const wf_node *first, const wf_node *second,
                          wf_value **outputs)
{
    const bool product_leads = is_product(first);
    const wf_node *product = product_leads ? first : second;
    wf_value *const in[] = {copy->copies[product->inputs[0]->id],
                            copy->copies[product->inputs[1]->id]};
    wf_graph_round(copy->to, product->rounded);
    wf_value *both = wf_product_sum(copy->to, product, in);
    outputs[0] = output_of(both, !product_leads);
    return output_of(both, product_leads);
}

static wf_value *join_map(wf_copy *copy, const wf_node *product, const wf_node *map,
                          wf_value *const *inputs, wf_value **outputs)
{
    const fusion *f = copy->context;
    const wf_value *other = other_input(map, product->outputs);
    const bool kept = f->uses[product->outputs->id] > 1;
    wf_value *in[MOST_INPUTS];
    for (int i = 0; i < product->input_count; i++)
        in[i] = inputs[i];
    in[product->input_count] = other ? copy->copies[other->id] : NULL;
    wf_value *mapped = wf_product_map(copy->to, product, map, in, kept);
    outputs[0] = output_of(mapped, kept); /* If it is not kept, only the map asks for it. */
    return mapped;
}

static wf_value *join_add(wf_copy *copy, const wf_node *backward, const wf_node *add,
                          wf_value *const *inputs, wf_value **outputs)
{
    wf_value *addend = copy->copies[other_input(add, backward->outputs)->id];
    wf_value *first = wf_norm_gradient_add(copy->to, backward, inputs, addend);
    for (int i = 0; i < backward->output_count; i++)
        outputs[i] = output_of(first, i);
    return first;
}

static bool rewrite(wf_copy *copy, const wf_node *node, wf_value *const *inputs, wf_value **outputs)
{
    const fusion *f = copy->context;
    const note *own = &f->notes[node->id];
    if (own->kind == ALONE)
        return false;
    wf_value **later = &f->notes[own->partner->id].result;
    if (own->partner->id < node->id)
        outputs[0] = own->result;
    else if (own->kind == PRODUCT_AND_SUM)
        *later = join_sum(copy, node, own->partner, outputs);
    else if (own->kind == PRODUCT_AND_MAP)
        *later = join_map(copy, node, own->partner, inputs, outputs);
    else
        *later = join_add(copy, node, own->partner, inputs, outputs);
    return true;
}

bool wf_can_fuse(const wf_graph *g)
{
    for (int id = 0; id < wf_graph_node_count(g); id++)
        if (may_lead(wf_graph_node(g, id)))
            return true;
    return false;
}

wf_graph *wf_fuse(const wf_graph *g, const wf_sharding *sharding, wf_value **values, int count,
                  wf_error *err)
{
    int *uses = wf_count_uses(g, values, count, err);
    fusion f = {sharding, uses, wf_alloc_array(wf_graph_node_count(g), sizeof *f.notes, err),
                wf_alloc_array(wf_graph_value_count(g), sizeof *f.sums, err)};
    wf_graph *result = NULL;
    if (uses && f.notes && f.sums) {
        find_pairs(&f, g);
        result = wf_rewrite_values(g, rewrite, &f, values, count, err);
    }
    free(uses);
    free(f.notes);
    free(f.sums);
    return result;
}
