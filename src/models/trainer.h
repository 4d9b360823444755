/* The inside of a run of training, for its own files. */
#ifndef WF_MODELS_TRAINER_H
#define WF_MODELS_TRAINER_H

#include "src/models/family.h"
#include "src/models/learner.h"
#include "src/run/loop.h"

typedef struct {
    wf_run *run;
    const wf_config *config; /* the run's settings */
    const wf_family *family;
    wf_dataset *data;
    wf_learner learner; /* whose later steps the run counts */
    wf_stepper stepper;

    /* Only the first device touches these while a driver runs. */
    double work;      /* real units since this stretch began */
    int64_t *streaks; /* for each output of a step: if it is a warning, for how long it has held */
    WF_LIST(double) gauge_values;
    wf_figures figures;
    wf_phrase eval_text;
    double baseline;
    int64_t baseline_examples; /* that it was measured on; 0 until it is */
} wf_trainer;

/* Members of its wf_stepper. */
wf_step_result wf_trainer_step(void *trainer, wf_device *device, int64_t step, wf_error *err);
bool wf_trainer_evaluate(void *trainer, double *loss, wf_error *err);
bool wf_trainer_summarize(void *trainer, wf_error *err);

/* What a step computes, with nothing recorded: the turn of a wf_workload. */
bool wf_trainer_rehearse(void *trainer, wf_device *device, int64_t turn, wf_error *err);

#endif
