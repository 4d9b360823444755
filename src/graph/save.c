/* A graph is {"real": type, "nodes": [node...], "exports": [[name, value]...]}, and a node is
 * {"op", "version", "inputs": [value...], "attrs": {name: ...}, "scope"}, with "rounded": true if
 * it is. Values are numbered in the order in which the nodes make them. */
#include "src/graph/save.h"

#include <inttypes.h>
#include <math.h>

#include "src/graph/copy.h"
#include "src/graph/labels.h"
#include "src/graph/nodes.h"

/* Adds `item` to an array, or if either is missing drops both. */
static json_t *append(json_t *array, json_t *item)
{
    if (json_array_append_new(array, item) == 0)
        return array;
    json_decref(array);
    return NULL;
}

static json_t *save_dim(const wf_dim *dim)
{
    json_t *saved = json_pack("[sI]", dim->name, (json_int_t)dim->size);
    if (!wf_dim_labels(dim))
        return saved;
    json_t *labels = json_array();
    for (int64_t i = 0; i < dim->size; i++)
        labels = append(labels, json_string(wf_labels_at(dim->labels, i)));
    return append(saved, labels);
}

json_t *wf_shape_save(const wf_shape *shape)
{
    json_t *saved = json_array();
    for (int i = 0; i < shape->rank; i++)
        saved = append(saved, save_dim(&shape->dims[i]));
    return saved;
}

static json_t *save_names(const wf_names *names)
{
    json_t *saved = json_array();
    for (int i = 0; i < names->count; i++)
        saved = append(saved, json_string(names->names[i]));
    return saved;
}

static json_t *save_tensor(wf_tensor *t, wf_bundle *tensors, wf_error *err)
{
    const wf_shape *shape = wf_tensor_shape(t);
    uint64_t hash = wf_hash(wf_tensor_data(t), (size_t)wf_tensor_bytes(t), wf_tensor_dtype(t));
    for (const wf_dim *dim = shape->dims; dim < shape->dims + shape->rank; dim++) {
        hash += wf_dim_labels(dim) ? wf_labels_hash(dim->labels) : 0;
        hash = wf_hash(dim->name, strlen(dim->name), hash + (uint64_t)dim->size);
    }
    const wf_phrase name = wf_format("constant/%016" PRIx64, hash);
    return wf_bundle_put(tensors, name.text, t, err) ? json_string(name.text) : NULL;
}

static json_t *save_attr(wf_attr_kind kind, const wf_attr *attr, wf_bundle *tensors, wf_error *err)
{
    switch (kind) {
    case WF_ATTR_INTEGER:
        return json_integer(attr->integer);
    case WF_ATTR_REAL: /* JSON has no infinities. */
        return isfinite(attr->real) ? json_real(attr->real)
                                    : json_string(wf_format_real(attr->real).text);
    case WF_ATTR_DTYPE:
        return json_string(wf_dtype_name(attr->dtype));
    case WF_ATTR_NAME:
        return json_string(attr->name);
    case WF_ATTR_NAMES:
        return save_names(attr->names);
    case WF_ATTR_SHAPE:
        return wf_shape_save(attr->shape);
    case WF_ATTR_TENSOR:
        return save_tensor(attr->tensor, tensors, err);
    case WF_ATTR_GRAPH:
        break;
    }
    return wf_graph_save(attr->graph, tensors, err);
}

static json_t *save_node(const wf_node *node, wf_bundle *tensors, wf_error *err)
{
    const wf_op *op = node->op;
    json_t *inputs = json_array();
    for (int i = 0; i < node->input_count; i++)
        inputs = append(inputs, json_integer(node->inputs[i]->id));
    json_t *attrs = json_object();
    bool saved = true;
    for (int i = 0; saved && i < wf_attr_count(op); i++) {
        json_t *attr = save_attr(op->attrs[i].kind, &node->attrs[i], tensors, err);
        saved = json_object_set_new(attrs, op->attrs[i].name, attr) == 0;
    }
    json_t *scope = json_string(node->scope); /* Only a label: one that is not UTF-8 is dropped. */
    json_t *result = !saved ? NULL
                            : json_pack("{ss si sO sO sO* so*}", "op", op->name, "version",
                                        op->version, "inputs", inputs, "attrs", attrs, "scope",
                                        scope, "rounded", node->rounded ? json_true() : NULL);
    json_decref(inputs);
    json_decref(attrs);
    json_decref(scope);
    return result;
}

json_t *wf_graph_save(const wf_graph *g, wf_bundle *tensors, wf_error *err)
{
    wf_graph *live = wf_graph_resize(g, WF_SCALAR, err);
    if (!live)
        return NULL;
    wf_error cause = {0};
    json_t *nodes = json_array();
    for (int64_t i = 0; nodes && i < live->nodes.count; i++)
        nodes = append(nodes, save_node(live->nodes.items[i], tensors, &cause));
    json_t *exports = json_array();
    for (int64_t i = 0; i < live->exports.count; i++) {
        const wf_export *item = &live->exports.items[i];
        exports = append(exports, json_pack("[si]", item->name, item->value->id));
    }
    json_t *saved =
        json_pack("{ss sO sO}", "real", wf_dtype_name(g->real), "nodes", nodes, "exports", exports);
    json_decref(nodes);
    json_decref(exports);
    wf_graph_free(live);
    if (!saved)
        wf_error_set(err, WF_FAILED, "saving a graph: %s",
                     cause.status ? cause.message : "a name is not UTF-8, or memory ran out");
    return saved;
}
