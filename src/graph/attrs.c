/* Comparing and owning the attributes of nodes. */
#include "src/graph/nodes.h"

int wf_attr_count(const wf_op *op)
{
    int count = 0;
    while (count < WF_MAX_ATTRS && op->attrs[count].name)
        count++;
    return count;
}

static uint64_t hash_shape(const wf_shape *shape, uint64_t hash)
{
    for (int i = 0; i < shape->rank; i++)
        hash = wf_hash(shape->dims[i].name, strlen(shape->dims[i].name),
                       hash + (uint64_t)shape->dims[i].size);
    return hash;
}

static uint64_t hash_attr(wf_attr_kind kind, const wf_attr *attr, uint64_t hash)
{
    switch (kind) {
    case WF_ATTR_INTEGER:
        return wf_hash(&attr->integer, sizeof attr->integer, hash);
    case WF_ATTR_REAL:
        return wf_hash(&attr->real, sizeof attr->real, hash);
    case WF_ATTR_NAME:
        return wf_hash(attr->name, strlen(attr->name), hash);
    case WF_ATTR_SHAPE:
        return hash_shape(attr->shape, hash);
    case WF_ATTR_TENSOR:
        return wf_hash(&attr->tensor, sizeof attr->tensor, hash);
    default:
        return hash; /* The others seldom tell two nodes apart. */
    }
}

uint64_t wf_attrs_hash(const wf_op *op, const wf_attr *attrs)
{
    uint64_t hash = 0;
    for (int i = 0; i < wf_attr_count(op); i++)
        hash = hash_attr(op->attrs[i].kind, &attrs[i], hash);
    return hash;
}

static bool names_equal(const wf_names *a, const wf_names *b)
{
    bool equal = a->count == b->count;
    for (int i = 0; equal && i < a->count; i++)
        equal = wf_same(a->names[i], b->names[i]);
    return equal;
}

static bool shapes_equal(const wf_shape *a, const wf_shape *b)
{
    bool equal = wf_shape_equal(a, b);
    for (int i = 0; equal && i < a->rank; i++)
        equal = a->dims[i].labels == b->dims[i].labels;
    return equal;
}

static bool attr_equal(wf_attr_kind kind, const wf_attr *a, const wf_attr *b)
{
    switch (kind) {
    case WF_ATTR_INTEGER:
    case WF_ATTR_REAL: /* by its bits, so that NaN equals itself and 0 is not -0 */
        return a->integer == b->integer;
    case WF_ATTR_DTYPE:
        return a->dtype == b->dtype;
    case WF_ATTR_NAME:
        return wf_same(a->name, b->name);
    case WF_ATTR_NAMES:
        return names_equal(a->names, b->names);
    case WF_ATTR_SHAPE:
        return shapes_equal(a->shape, b->shape);
    case WF_ATTR_TENSOR:
        return a->tensor == b->tensor;
    case WF_ATTR_GRAPH:
        break;
    }
    return a->graph == b->graph;
}

bool wf_attrs_equal(const wf_op *op, const wf_attr *a, const wf_attr *b)
{
    for (int i = 0; i < wf_attr_count(op); i++)
        if (!attr_equal(op->attrs[i].kind, &a[i], &b[i]))
            return false;
    return true;
}

static bool keep_name(const char **name, wf_error *err)
{
    *name = wf_intern(*name, err);
    return *name != NULL;
}

static bool keep_names(wf_graph *g, wf_attr *attr, wf_error *err)
{
    wf_names *names = wf_arena_copy(&g->arena, attr->names, 1, sizeof *names, err);
    attr->names = names;
    for (int i = 0; names && i < names->count; i++)
        if (!keep_name(&names->names[i], err))
            return false;
    return names != NULL;
}

static bool keep_shape(wf_graph *g, wf_attr *attr, wf_error *err)
{
    wf_shape *shape = wf_arena_copy(&g->arena, attr->shape, 1, sizeof *shape, err);
    attr->shape = shape;
    for (int i = 0; shape && i < shape->rank; i++)
        if (!keep_name(&shape->dims[i].name, err))
            return false;
    return shape && wf_shape_check(shape, err);
}

bool wf_attrs_keep(wf_graph *g, const wf_op *op, wf_attr *attrs, wf_error *err)
{
    bool kept = true;
    for (int i = 0; kept && i < wf_attr_count(op); i++) {
        if (op->attrs[i].kind == WF_ATTR_NAME)
            kept = keep_name(&attrs[i].name, err);
        else if (op->attrs[i].kind == WF_ATTR_NAMES)
            kept = keep_names(g, &attrs[i], err);
        else if (op->attrs[i].kind == WF_ATTR_SHAPE)
            kept = keep_shape(g, &attrs[i], err);
    }
    return kept;
}

void wf_attrs_hold(const wf_op *op, const wf_attr *attrs)
{
    for (int i = 0; i < wf_attr_count(op); i++) {
        if (op->attrs[i].kind == WF_ATTR_TENSOR)
            wf_tensor_ref(attrs[i].tensor);
        else if (op->attrs[i].kind == WF_ATTR_GRAPH)
            wf_graph_ref(attrs[i].graph);
    }
}

void wf_attrs_release(const wf_op *op, const wf_attr *attrs)
{
    for (int i = 0; i < wf_attr_count(op); i++) {
        if (op->attrs[i].kind == WF_ATTR_TENSOR)
            wf_tensor_unref(attrs[i].tensor);
        else if (op->attrs[i].kind == WF_ATTR_GRAPH)
            wf_graph_free(attrs[i].graph);
    }
}

static void add_name(wf_names *names, const char *name)
{
    if (names->count < WF_MAX_RANK && !wf_names_has(names, name))
        names->names[names->count++] = name;
}

wf_names wf_node_dims_in_role(const wf_node *node, unsigned roles)
{
    wf_names names = {0};
    for (int i = 0; i < wf_attr_count(node->op); i++) {
        const wf_attr_spec *spec = &node->op->attrs[i];
        const wf_attr *attr = &node->attrs[i];
        if (!(spec->role & roles))
            continue;
        if (spec->kind == WF_ATTR_NAME)
            add_name(&names, attr->name);
        for (int j = 0; spec->kind == WF_ATTR_NAMES && j < attr->names->count; j++)
            add_name(&names, attr->names->names[j]);
        for (int j = 0; spec->kind == WF_ATTR_SHAPE && j < attr->shape->rank; j++)
            add_name(&names, attr->shape->dims[j].name);
    }
    return names;
}
