/* A graph as a plugin's formulas see it. */
#ifndef WF_PLUGINS_FORMULA_H
#define WF_PLUGINS_FORMULA_H

#include "plugins/weft_plugin.h"
#include "src/graph/graph.h"

/* Pass `&formula.face`. */
typedef struct {
    weft_graph face;
    wf_graph *g;
    wf_dtype real;       /* of its numbers */
    const char *letters; /* by which it knows `dims` */
    wf_names dims;
    bool sound; /* the graph had no error when it began */
} wf_formula;

wf_formula wf_formula_begin(wf_graph *g, wf_dtype real, const char *letters, const wf_names *dims);
/* The result, which may be NULL. If it made an error, that says "the <what> of '<owner>'". */
wf_value *wf_formula_end(wf_formula *formula, weft_value *result, const char *what,
                         const char *owner);

static inline weft_value *wf_lend_value(wf_value *x)
{
    return (weft_value *)x;
}

/* Whether formulas know a built-in function by this name, other than as a row of the op table. */
bool wf_formula_reserves(const char *name);

#endif
