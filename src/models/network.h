/* A network of the user's own, while it is traced. Its function runs twice, for training and for
 * evaluation, each time on a wf_network. wf_network_finish makes of the two a pair of graphs with
 * the exports of family.h, and with these:
 *
 *   "output/NAME"    in evaluation: a named result, for predictions
 *   "variable/NAME"  every weight and state, so that both graphs keep all of them
 *
 * A graph has as inputs only the fields that its exports need. Functions that take a wf_network and
 * no `err` follow the rules of graph.h, and leave any error in its graph. */
#ifndef WF_MODELS_NETWORK_H
#define WF_MODELS_NETWORK_H

#include "src/data/dataset.h"
#include "src/nn/layers.h"

#define WF_OUTPUT_PREFIX "output/"

/* A scalar that is exported if the function has had the size of the batch as a plain number. */
#define WF_READ_BATCH_SIZE "read_batch_size"

typedef struct wf_network wf_network;

/* What a network is traced for. */
typedef struct {
    const wf_form *form;
    int64_t batch_size;
    wf_dtype real;
    bool rounded; /* see wf_graph_round */
} wf_network_setup;

wf_network *wf_network_new(const wf_network_setup *setup, bool training, wf_error *err);
/* Accepts NULL. */
void wf_network_free(wf_network *net);
/* Borrowed. Layers are built in it, or in the body of one of its scans. */
wf_graph *wf_network_graph(const wf_network *net);
bool wf_network_training(const wf_network *net);
const wf_form *wf_network_form(const wf_network *net);
/* A field of the form, by position, with WF_BATCH first. Reals have the graph's type. */
wf_value *wf_network_field(wf_network *net, int index);
/* The classes or tokens that `x` numbers, if it is a field that has them; otherwise NULL. */
const wf_dim *wf_network_levels(const wf_network *net, const wf_value *x);
/* The step, from 1, as a real scalar. In evaluation it is the last step that was taken. */
wf_value *wf_network_step(wf_network *net);

/* Names */

/* The full name of a layer or weight: `name` after the scope, unless it starts with '/'. Interned;
 * NULL if it is not a valid name. */
const char *wf_network_name(wf_network *net, const char *name);
/* Sets the scope to a full name, or to "" for none. Returns the one that it replaces. */
const char *wf_network_scope(wf_network *net, const char *scope);
/* The site for a draw: the full name at its first use, and one made from that at each later use, so
 * that no two calls draw the same. Interned; NULL after an error. */
const char *wf_network_site(wf_network *net, const char *name);

/* Layers and weights, by their full names */

/* Lists a use of a layer, for wf_network_describe. `kind` must outlive the network. */
void wf_network_note_layer(wf_network *net, const char *name, const char *kind, wf_value *result);
/* What a pattern of freezing.h names will stay as it is. */
void wf_network_freeze(wf_network *net, const char *name);
bool wf_network_is_frozen(const wf_network *net, const char *name);
/* Replaces the first value of a variable by `initial`, which is broadcast to its shape. */
void wf_network_start_at(wf_network *net, wf_value *variable, wf_value *initial);

/* Results. A loss or a logged value is a scalar or [batch]. */

/* A term of the task's loss. If it has a name, it is logged too. */
void wf_network_task_loss(wf_network *net, const char *name, wf_value *loss);
/* A term that training adds, likewise, and that eval/loss leaves out. */
void wf_network_extra_loss(wf_network *net, const char *name, wf_value *loss);
/* Says that `loss` [batch] is a sum over `units` [batch] real positions, divided by the batch's
 * mean of those. If it is the whole of the task's loss, batches then count by their units. */
void wf_network_note_units(wf_network *net, wf_value *loss, wf_value *units);
/* Logs the mean of `x`, whatever its shape. */
void wf_network_log(wf_network *net, const char *name, wf_value *x);
void wf_network_output(wf_network *net, const char *name, wf_value *x);
/* As "warning/TEXT" of family.h, if any element of `condition` is above 0. */
void wf_network_warn(wf_network *net, const char *text, wf_value *condition);

/* A new copy of its graph, whose variables start and are frozen as `training` has said. */
wf_graph *wf_network_settle(const wf_network *net, const wf_network *training, wf_error *err);

/* A network's two graphs. */
typedef struct {
    wf_graph *training;
    wf_graph *evaluation;
} wf_network_graphs;

/* Sets `graphs` to new ones. It is an error if the traces have made different variables. */
bool wf_network_finish(wf_network *training, wf_network *evaluation, wf_network_graphs *graphs,
                       wf_error *err);
void wf_network_graphs_clear(wf_network_graphs *graphs);

/* Counts of numbers. */
typedef struct {
    int64_t trained;
    int64_t frozen;
    int64_t state;
} wf_network_sizes;

wf_network_sizes wf_network_measure(const wf_network *net);
/* Adds a table of the layers of a finished trace, with their shapes and sizes. */
void wf_network_describe(const wf_network *net, wf_text *text);

#endif
