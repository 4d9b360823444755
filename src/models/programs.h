/* The two programs of training, made from a model's forward graphs. `plan` and the trainer both
 * start here, so what is shown is what runs. */
#ifndef WF_MODELS_PROGRAMS_H
#define WF_MODELS_PROGRAMS_H

#include "src/optim/optimizer.h"

typedef WF_LIST(wf_value *) wf_value_list;

/* The first outputs of a step. An evaluation has only the first. */
enum { WF_OUTPUT_LOSS, WF_OUTPUT_GRAD_NORM };

/* Start from {0}. Every device gets all of each output. */
typedef struct {
    wf_request request;
    wf_value_list outputs;
    WF_LIST(const char *) names; /* that each output is logged as */
    int gauge_count;             /* the last outputs of a step are gauges, and the rest metrics */
    wf_update update;
} wf_model_program;

/* Adds gradients and the optimizer to a graph for training. The metrics are scalars, and nothing is
 * written unless the first two are finite. */
bool wf_step_program(wf_model_program *program, wf_graph *g, const wf_config *config,
                     wf_error *err);
/* From a graph for evaluation. The outputs are scalars or [batch]. */
bool wf_eval_program(wf_model_program *program, wf_graph *g, wf_error *err);
void wf_model_program_clear(wf_model_program *program);

/* Adds the variables of `g` to the list, in the order of their creation. */
bool wf_model_variables(const wf_graph *g, bool only_trainable, wf_value_list *list, wf_error *err);

#endif
