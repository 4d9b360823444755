#include "src/graph/substitute.h"

#include "src/graph/copy.h"
#include "src/graph/nodes.h"
#include "src/graph/ragged.h"

/* Tokens may now be routed otherwise, so each ragged dimension needs a new name. */
static const char *renamed(const wf_copy *copy, const char *name)
{
    if (!name || !wf_ragged_named(copy->from, name).counts)
        return name;
    wf_error err;
    const char *fresh = wf_intern(wf_format("%s#%d", name, *(int *)copy->context).text, &err);
    if (!fresh)
        wf_graph_reject(copy->to, &err);
    return fresh ? fresh : name;
}

static bool rename_rows(wf_copy *copy, const wf_node *node, wf_value *const *inputs,
                        wf_value **outputs)
{
    wf_attr attrs[WF_MAX_ATTRS];
    wf_shape shapes[WF_MAX_ATTRS];
    wf_names lists[WF_MAX_ATTRS];
    memcpy(attrs, node->attrs, sizeof attrs);
    for (int i = 0; i < wf_attr_count(node->op); i++) {
        if (node->op->attrs[i].kind == WF_ATTR_NAME) {
            attrs[i].name = renamed(copy, attrs[i].name);
        } else if (node->op->attrs[i].kind == WF_ATTR_NAMES) {
            lists[i] = *attrs[i].names;
            for (int j = 0; j < lists[i].count; j++)
                lists[i].names[j] = renamed(copy, lists[i].names[j]);
            attrs[i].names = &lists[i];
        } else if (node->op->attrs[i].kind == WF_ATTR_SHAPE) {
            shapes[i] = *attrs[i].shape;
            for (int j = 0; j < shapes[i].rank; j++)
                shapes[i].dims[j].name = renamed(copy, shapes[i].dims[j].name);
            attrs[i].shape = &shapes[i];
        }
    }
    wf_value *first = wf_apply(copy->to, node->op, inputs, node->input_count, attrs);
    for (int i = 0; first && i < node->output_count; i++)
        outputs[i] = first + i;
    return true;
}

wf_value *wf_substitute(wf_graph *g, wf_value *x, wf_value *const *originals,
                        wf_value *const *replacements, int count)
{
    if (!wf_graph_check(g, &(wf_error){0}))
        return NULL;
    int tag = replacements[0]->id;
    wf_copy copy = {g, g, .rewrite = rename_rows, .context = &tag};
    wf_value *result = NULL;
    for (int i = 0; i < count; i++)
        wf_copy_bind(&copy, originals[i], replacements[i]);
    wf_copy_values(&copy, &x, 1, &result);
    wf_copy_finish(&copy);
    return result;
}
