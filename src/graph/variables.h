/* A graph's variables by name. They belong to the outermost graph, even if they are made in the
 * body of a scan. */
#ifndef WF_GRAPH_VARIABLES_H
#define WF_GRAPH_VARIABLES_H

#include "src/graph/graph.h"

/* The graph itself, unless it is the open body of a scan. */
wf_graph *wf_graph_outermost(wf_graph *g);
/* `x` as a value of the outermost graph. It is an error if `x` changes from turn to turn. */
wf_value *wf_graph_lift(wf_value *x);
/* NULL if there is none of that name. */
wf_value *wf_graph_variable(const wf_graph *g, const char *name);
/* Whether `name` is `part`, or starts with it and a '/'. */
bool wf_name_is_under(const char *name, const char *part);

#endif
