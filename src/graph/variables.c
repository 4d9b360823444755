#include "src/graph/variables.h"

#include "src/graph/build.h"
#include "src/graph/copy.h"
#include "src/graph/nodes.h"
#include "src/graph/ops/rows.h"

wf_graph *wf_graph_outermost(wf_graph *g)
{
    while (g->parent)
        g = g->parent;
    return g;
}

static bool refuse_turns(wf_copy *copy, const wf_node *node, wf_value *const *inputs,
                         wf_value **outputs)
{
    (void)inputs;
    (void)outputs;
    if (node->op == &wf_op_input)
        wf_graph_fail(copy->to, "a variable cannot start from a value of one turn of a scan");
    return node->op == &wf_op_input;
}

wf_value *wf_graph_lift(wf_value *x)
{
    while (x && x->node->graph->parent) {
        const wf_graph *body = x->node->graph;
        wf_copy copy = {body, body->parent, .rewrite = refuse_turns};
        for (int64_t i = 0; i < body->captures.count; i++)
            wf_copy_bind(&copy, body->captures.items[i].inner, body->captures.items[i].outer);
        wf_copy_values(&copy, &x, 1, &x);
        wf_copy_finish(&copy);
    }
    return x;
}

wf_value *wf_graph_variable(const wf_graph *g, const char *name)
{
    if (g->parent)
        g = wf_graph_outermost(g->parent);
    wf_node *node = wf_graph_named(g, &wf_op_variable, name);
    return node ? node->outputs : NULL;
}

bool wf_name_is_under(const char *name, const char *part)
{
    const size_t length = strlen(part);
    return wf_starts_with(name, part) && (name[length] == '\0' || name[length] == '/');
}
