/* The programs of training, made from a model's forward graphs. `plan` and the trainer both start
 * here, so what is shown is what runs. */
#ifndef WF_MODELS_PROGRAMS_H
#define WF_MODELS_PROGRAMS_H

#include "src/optim/optimizer.h"

typedef WF_LIST(wf_value *) wf_value_list;

/* The first outputs of a step. An evaluation has the first two. */
enum { WF_OUTPUT_LOSS, WF_OUTPUT_WEIGHT, WF_OUTPUT_GRAD_NORM };

/* An input of `gather`, a float64 scalar: 0 for a step's first batch, and 1 for the others. */
#define WF_GATHER_KEEPS "accumulation/keeps"

typedef enum { WF_AS_METRIC, WF_AS_WEIGHT, WF_AS_GAUGE, WF_AS_WARNING } wf_output_use;

typedef struct {
    wf_output_use use;
    const char *name; /* that it is logged as, or the text of a warning */
} wf_output_label;

/* Start from {0}. Every device gets all of each output. */
typedef struct {
    wf_request request;
    /* If gradients are accumulated, this adds one batch to the sums of a step, and `request` reads
     * those in place of any data. Otherwise its graph is NULL. */
    wf_request gather;
    wf_value_list outputs;
    WF_LIST(wf_output_label) labels; /* of the outputs */
    wf_update update;
    WF_LIST(wf_write) sums; /* the writes of `gather` */
} wf_model_program;

/* Adds gradients and the optimizer to a graph for training. All outputs but gauges are scalars, and
 * nothing is written unless the loss and the gradients are finite. */
bool wf_step_program(wf_model_program *program, wf_graph *g, const wf_config *config,
                     wf_error *err);
/* From a graph for evaluation. The weight is [batch], and the other outputs that or scalars. */
bool wf_eval_program(wf_model_program *program, wf_graph *g, const wf_config *config,
                     wf_error *err);
/* The setting accumulate_steps, in which 0 means 1. */
int64_t wf_batches_in_step(const wf_config *config);
/* The one of its requests that reads a batch. */
const wf_request *wf_batch_request(const wf_model_program *program);
void wf_model_program_clear(wf_model_program *program);

/* Adds the variables of `g` to the list, in the order of their creation. */
bool wf_model_variables(const wf_graph *g, bool only_trainable, wf_value_list *list, wf_error *err);

#endif
