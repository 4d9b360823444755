/* The programs of training, made from a model's forward graphs. `plan` and the trainer both start
 * here, so what is shown is what runs. */
#ifndef WF_MODELS_PROGRAMS_H
#define WF_MODELS_PROGRAMS_H

#include "src/engine/work.h"
#include "src/nn/scores.h"
#include "src/optim/optimizer.h"

typedef WF_LIST(wf_value *) wf_value_list;

/* The first outputs of a step. An evaluation has the first two. */
enum { WF_OUTPUT_LOSS, WF_OUTPUT_WEIGHT, WF_OUTPUT_GRAD_NORM };

/* An input of a pass, a float64 scalar: 0 for a step's first batch, and 1 for the others. */
#define WF_GATHER_KEEPS "accumulation/keeps"

typedef enum { WF_AS_METRIC, WF_AS_WEIGHT, WF_AS_GAUGE, WF_AS_WARNING, WF_AS_SCORES } wf_output_use;

typedef struct {
    wf_output_use use;
    const char *name;     /* that it is logged as, or the text of a warning */
    wf_score_kind scores; /* the names of whose figures follow `name` */
} wf_output_label;

/* A part of a step, as update.h has them. */
typedef struct {
    wf_request request;
    bool reads_batch; /* and so runs once for each */
} wf_step_stage;

/* The step of one occasion. The last stage has the outputs: the program's, then the remarks. */
typedef struct {
    int count; /* 0 if no step is of this occasion */
    int stages[2 * WF_MOST_PASSES];
    wf_value_list outputs;
} wf_course;

/* Start from {0}. Every device gets all of each output. An evaluation has only the occasion 0. */
typedef struct {
    wf_value_list outputs;           /* those that every occasion has */
    WF_LIST(wf_output_label) labels; /* of those */
    wf_rhythm rhythm;
    wf_update updates[WF_OCCASIONS];
    wf_course courses[WF_OCCASIONS];
    int stage_count; /* courses share those that are alike */
    wf_step_stage stages[WF_MOST_PARTS];
} wf_model_program;

/* Adds gradients and the optimizer to a graph for training. All outputs but gauges are scalars, and
 * nothing is written unless the loss, the gradients and what the optimizer checks are finite. */
bool wf_step_program(wf_model_program *program, wf_graph *g, const wf_config *config,
                     wf_error *err);
/* From a graph for evaluation. The weight is [batch], and metrics are that or scalars. */
bool wf_eval_program(wf_model_program *program, wf_graph *g, const wf_config *config,
                     wf_error *err);
/* The setting accumulate_steps, in which 0 means 1. */
int64_t wf_batches_in_step(const wf_config *config);
/* How often a stage runs in a step of so many batches, in the long run. */
double wf_stage_calls(const wf_model_program *program, int stage, int64_t batches);
void wf_model_program_clear(wf_model_program *program);

/* Adds the variables of `g` to the list, in the order of their creation. */
bool wf_model_variables(const wf_graph *g, bool only_trainable, wf_value_list *list, wf_error *err);

#endif
