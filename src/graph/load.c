/* Reading the form that save.c writes. */
#include <stdlib.h>

#include "src/graph/labels.h"
#include "src/graph/nodes.h"
#include "src/graph/save.h"

typedef struct {
    wf_graph *g;
    const wf_bundle *tensors;
    int depth;
    WF_LIST(wf_value *) values; /* by their saved numbers */
} loader;

/* What an attribute points at until its node is made. */
typedef struct {
    wf_names names;
    wf_shape shape;
    wf_graph *graph;
} attr_storage;

static wf_graph *load_graph(const json_t *saved, const wf_bundle *tensors, int depth,
                            wf_error *err);

static bool load_name(const json_t *saved, const char **name, wf_error *err)
{
    if (!json_is_string(saved))
        return wf_fail(err, "a name is missing");
    *name = wf_intern(json_string_value(saved), err);
    return *name != NULL;
}

static bool check_list(const json_t *saved, wf_error *err)
{
    if (json_is_array(saved) && json_array_size(saved) <= WF_MAX_RANK)
        return true;
    return wf_fail(err, "expected a list of at most %d dimensions", WF_MAX_RANK);
}

static bool load_labels(const json_t *saved, wf_dim *dim, wf_error *err)
{
    if (!json_is_array(saved) || (int64_t)json_array_size(saved) != dim->size)
        return wf_fail(err, "the labels of '%s' do not match its size", dim->name);
    const char **texts = wf_alloc_array(dim->size, sizeof *texts, err);
    bool ok = texts != NULL;
    for (int64_t i = 0; ok && i < dim->size; i++) {
        texts[i] = json_string_value(json_array_get(saved, (size_t)i));
        ok = texts[i] || wf_fail(err, "a label of '%s' is not text", dim->name);
    }
    dim->labels = ok ? wf_labels_intern(texts, dim->size, err) : NULL;
    free(texts);
    return dim->labels != NULL;
}

bool wf_shape_load(const json_t *saved, wf_shape *shape, wf_error *err)
{
    if (!check_list(saved, err))
        return false;
    *shape = (wf_shape){.rank = (int)json_array_size(saved)};
    for (int i = 0; i < shape->rank; i++) {
        const json_t *dim = json_array_get(saved, (size_t)i);
        if (!load_name(json_array_get(dim, 0), &shape->dims[i].name, err))
            return false;
        if (!json_is_integer(json_array_get(dim, 1)))
            return wf_fail(err, "the dimension '%s' has no size", shape->dims[i].name);
        shape->dims[i].size = json_integer_value(json_array_get(dim, 1));
        if (json_array_size(dim) > 2 && !load_labels(json_array_get(dim, 2), &shape->dims[i], err))
            return false;
    }
    return wf_shape_check(shape, err);
}

static bool load_names(const json_t *saved, wf_names *names, wf_error *err)
{
    if (!check_list(saved, err))
        return false;
    names->count = (int)json_array_size(saved);
    for (int i = 0; i < names->count; i++)
        if (!load_name(json_array_get(saved, (size_t)i), &names->names[i], err))
            return false;
    return true;
}

static bool load_real(const json_t *saved, double *real, wf_error *err)
{
    *real = json_number_value(saved);
    if (json_is_number(saved) ||
        (json_is_string(saved) && wf_parse_real(json_string_value(saved), real)))
        return true;
    return wf_fail(err, "expected a number");
}

static bool load_dtype(const json_t *saved, wf_dtype *dtype, wf_error *err)
{
    const char *name = NULL;
    return load_name(saved, &name, err) && wf_dtype_parse(name, dtype, err);
}

static bool load_tensor(const loader *in, const json_t *saved, wf_tensor **tensor, wf_error *err)
{
    const char *name = NULL;
    if (!load_name(saved, &name, err))
        return false;
    *tensor = wf_bundle_get(in->tensors, name);
    return *tensor ? true : wf_fail(err, "the tensor '%s' is missing", name);
}

static bool load_attr(const loader *in, wf_attr_kind kind, const json_t *saved, wf_attr *attr,
                      attr_storage *storage, wf_error *err)
{
    switch (kind) {
    case WF_ATTR_INTEGER:
        attr->integer = json_integer_value(saved);
        return json_is_integer(saved) ? true : wf_fail(err, "expected a whole number");
    case WF_ATTR_REAL:
        return load_real(saved, &attr->real, err);
    case WF_ATTR_DTYPE:
        return load_dtype(saved, &attr->dtype, err);
    case WF_ATTR_NAME:
        return load_name(saved, &attr->name, err);
    case WF_ATTR_NAMES:
        attr->names = &storage->names;
        return load_names(saved, &storage->names, err);
    case WF_ATTR_SHAPE:
        attr->shape = &storage->shape;
        return wf_shape_load(saved, &storage->shape, err);
    case WF_ATTR_TENSOR:
        return load_tensor(in, saved, &attr->tensor, err);
    case WF_ATTR_GRAPH:
        break;
    }
    storage->graph = load_graph(saved, in->tensors, in->depth + 1, err);
    attr->graph = storage->graph;
    return attr->graph != NULL;
}

static wf_value *load_value(const loader *in, const json_t *saved)
{
    const json_int_t number = json_integer_value(saved);
    if (!json_is_integer(saved) || number < 0 || number >= in->values.count)
        return wf_graph_fail(in->g, "it uses a value that no earlier node made");
    return in->values.items[number];
}

static const wf_op *load_op(const json_t *saved, wf_error *err)
{
    const char *name = NULL;
    if (!load_name(json_object_get(saved, "op"), &name, err))
        return NULL;
    const wf_op *op = wf_registry_find(wf_ops(), name, err);
    const json_int_t version = json_integer_value(json_object_get(saved, "version"));
    if (!op || version == op->version)
        return op;
    wf_error_set(err, WF_FAILED,
                 "it has version %lld of '%s', but this weft has version %d; use "
                 "the weft that stored it, or a later one",
                 version, name, op->version);
    return NULL;
}

static wf_value *apply_saved(const loader *in, const wf_op *op, const json_t *saved,
                             const wf_attr *attrs)
{
    const json_t *numbers = json_object_get(saved, "inputs");
    const int count = (int)json_array_size(numbers);
    wf_value **inputs = wf_graph_alloc(in->g, count, sizeof *inputs);
    if (!inputs)
        return NULL;
    for (int i = 0; i < count; i++)
        inputs[i] = load_value(in, json_array_get(numbers, (size_t)i));
    const char *scope = json_string_value(json_object_get(saved, "scope"));
    wf_graph_scope(in->g, scope ? scope : "");
    wf_graph_round(in->g, json_is_true(json_object_get(saved, "rounded")));
    return wf_apply(in->g, op, inputs, count, attrs);
}

static bool load_node(loader *in, const json_t *saved, wf_error *err)
{
    const wf_op *op = load_op(saved, err);
    wf_attr attrs[WF_MAX_ATTRS] = {0};
    attr_storage storage[WF_MAX_ATTRS] = {0};
    bool ok = op != NULL;
    for (int i = 0; ok && i < wf_attr_count(op); i++) {
        const json_t *attr = json_object_get(json_object_get(saved, "attrs"), op->attrs[i].name);
        ok = load_attr(in, op->attrs[i].kind, attr, &attrs[i], &storage[i], err);
        if (!ok)
            wf_error_prefix(err, "'%s' of %s", op->attrs[i].name, op->name);
    }
    wf_value *first = ok ? apply_saved(in, op, saved, attrs) : NULL;
    for (int i = 0; i < WF_MAX_ATTRS; i++)
        wf_graph_free(storage[i].graph);
    ok = ok && wf_graph_check(in->g, err) && first;
    for (int i = 0; ok && i < first->node->output_count; i++)
        ok = wf_list_add(&in->values, first + i, err);
    return ok;
}

static bool load_contents(loader *in, const json_t *saved, wf_error *err)
{
    const json_t *nodes = json_object_get(saved, "nodes");
    const json_t *exports = json_object_get(saved, "exports");
    if (!json_is_array(nodes) || !json_is_array(exports))
        return wf_fail(err, "its nodes or exports are missing");
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        if (!load_node(in, json_array_get(nodes, i), err)) {
            wf_error_prefix(err, "node %zu", i);
            return false;
        }
    }
    wf_graph_scope(in->g, "");
    wf_graph_round(in->g, false);
    for (size_t i = 0; i < json_array_size(exports); i++) {
        const json_t *item = json_array_get(exports, i);
        const char *name = NULL;
        if (!load_name(json_array_get(item, 0), &name, err))
            return false;
        wf_graph_export(in->g, name, load_value(in, json_array_get(item, 1)));
    }
    return wf_graph_check(in->g, err);
}

static wf_graph *load_graph(const json_t *saved, const wf_bundle *tensors, int depth, wf_error *err)
{
    wf_dtype real = WF_FLOAT32;
    if (depth > WF_MAX_NESTING) {
        wf_error_set(err, WF_FAILED, "scans can be nested at most %d deep", WF_MAX_NESTING);
        return NULL;
    }
    if (!load_dtype(json_object_get(saved, "real"), &real, err))
        return NULL;
    loader in = {.g = wf_graph_new(real, err), .tensors = tensors, .depth = depth};
    const bool loaded = in.g && load_contents(&in, saved, err);
    free(in.values.items);
    if (loaded)
        return in.g;
    wf_graph_free(in.g);
    return NULL;
}

wf_graph *wf_graph_load(const json_t *saved, const wf_bundle *tensors, wf_error *err)
{
    wf_graph *g = load_graph(saved, tensors, 0, err);
    if (!g)
        wf_error_prefix(err, "the stored graph cannot be used");
    return g;
}
