/* A plugin's op as a row of the op table. Its attributes are the names that the user gave to its
 * own dimensions, which come last in every operand. */
#ifndef WF_PLUGINS_OP_H
#define WF_PLUGINS_OP_H

#include "plugins/weft_plugin.h"
#include "src/base/plugin.h"
#include "src/graph/op.h"

enum { WF_MAX_PLUGIN_INPUTS = 5, WF_MAX_PLUGIN_DIMS = 4 };

typedef struct wf_plugin_op wf_plugin_op;
struct wf_plugin_op {
    wf_op row;
    weft_op form; /* as the plugin gave it, but with "" for no letters */
    char letters[WF_MAX_PLUGIN_DIMS + 1];
    const char *dims[WF_MAX_PLUGIN_INPUTS + 1]; /* the letters of each input, then the result's */
    const wf_plugin_op *slopes;                 /* the op that computes `form.slopes` */
    const wf_plugin_op *function;               /* of that op: the one whose slopes they are */

    /* For a part of a distribution. */
    double (*draw)(const double *in, weft_random *random); /* reads the inputs but the first */
    bool guarded; /* the plugin sees only inputs that are in their domains and bounds */
    int low;      /* the inputs that bound the first, or 0 */
    int high;
};

/* NULL for a built-in op. */
const wf_plugin_op *wf_plugin_op_of(const wf_op *op);

/* A builder. `dims` names the op's own dimensions, which the inputs may have in any order. */
wf_value *wf_plugin_op_apply(wf_graph *g, const wf_plugin_op *op, wf_value *const *inputs,
                             const wf_names *dims);
/* A draw of this shape, which has all the dimensions of the parameters. */
wf_value *wf_plugin_op_draw(wf_graph *g, const wf_plugin_op *op, const char *site,
                            const wf_shape *shape, wf_value *const *parameters);

/* Its letters, as the names of dimensions. */
wf_names wf_plugin_op_letters(const wf_plugin_op *op);
/* Small inputs that lie around their examples, each made from one value of `noise`, which must lie
 * from -1 to 1. The op's own dimensions are named by their letters. */
void wf_plugin_op_inputs(wf_graph *g, const wf_plugin_op *op,
                         wf_value *(*noise)(wf_graph *g, const wf_shape *shape), wf_value **inputs);

/* For adapters. */

/* Counts a list of up to `most`, and checks its names, domains and examples. NULL is empty. */
bool wf_check_plugin_inputs(const weft_input *inputs, const char *what, int most, int *count,
                            wf_error *err);
/* Checks `op->form`, and fills the letters, the dims and the row's inputs and attributes. */
bool wf_plugin_op_read(wf_plugin_op *op, wf_error *err);
/* Adds a distribution's op as "owner.part", which users do not see. `draft` has its form, whose
 * first input is the value, and the members from `draw` on. */
const wf_plugin_op *wf_adapt_part(wf_plugin *plugin, wf_plugin_op draft, const char *part,
                                  wf_error *err);
bool wf_is_in_plugin_domain(int64_t domain, double x);

static inline int wf_letter_index(const char *letters, char letter)
{
    const char *at = strchr(letters, letter);
    return at ? (int)(at - letters) : -1;
}

/* Members of the row. */
wf_value *wf_plugin_op_example(wf_graph *g, const wf_op *row);
extern const size_t wf_plugin_op_plan_bytes;
int64_t wf_plugin_op_prepare(wf_call *call);
void wf_plugin_op_kernel(const wf_call *call);

#endif
