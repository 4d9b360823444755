/* The inside of the trainer, for its own files. */
#ifndef WF_MODELS_TRAINER_H
#define WF_MODELS_TRAINER_H

#include "src/models/family.h"
#include "src/models/phase.h"
#include "src/optim/schedule.h"
#include "src/run/loop.h"

typedef struct {
    wf_run *run;
    const wf_config *config; /* the run's settings */
    const wf_family *family;
    wf_dataset *data;
    wf_schedule schedule;
    bool has_rate;           /* or else the optimizer ignores the schedule */
    int64_t batches;         /* in a step */
    int64_t optimizer_began; /* after this step */
    wf_stepper stepper;
    wf_engine *engine;
    wf_phase training;
    wf_phase evaluation;

    /* Only the first device touches these while a driver runs. */
    double work;      /* real units since this stretch began */
    int64_t *streaks; /* for each output of a step: if it is a warning, for how long it has held */
    WF_LIST(double) gauge_values;
    wf_phrase eval_text;
    double baseline;
    int64_t baseline_examples; /* that it was measured on; 0 until it is */
} wf_trainer;

/* Once the variables are filled: sets those that start from data, and gives the model's notices. */
bool wf_trainer_start(const wf_trainer *t, wf_error *err);

/* Members of its wf_stepper. */
wf_step_result wf_trainer_step(void *trainer, wf_device *device, int64_t step, wf_error *err);
bool wf_trainer_evaluate(void *trainer, double *loss, wf_error *err);
bool wf_trainer_summarize(void *trainer, wf_error *err);

/* What a step computes, with nothing recorded: the turn of a wf_workload. */
bool wf_trainer_rehearse(void *trainer, wf_device *device, int64_t turn, wf_error *err);

bool wf_trainer_record(const wf_trainer *t, const char *name, int64_t step, double value,
                       wf_error *err);
/* `what` has the `value` that is not finite. Returns false. */
bool wf_trainer_diverged(const wf_trainer *t, int64_t step, const char *what, double value,
                         wf_error *err);

/* An element of an output. A scalar serves for every index. */
static inline double wf_output_at(wf_device *device, const wf_executable *program, int output,
                                  int64_t index)
{
    const wf_view *view = wf_device_output(device, program, output);
    return wf_element_get(view->dtype, view->data, view->shape.rank > 0 ? index : 0);
}

#endif
