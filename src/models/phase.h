/* Training or evaluation, made ready for an engine: the stages for each bucket of the data. */
#ifndef WF_MODELS_PHASE_H
#define WF_MODELS_PHASE_H

#include "src/data/feeder.h"
#include "src/engine/work.h"
#include "src/models/programs.h"

typedef struct {
    wf_graph *graph; /* the model's, resized */
    wf_model_program program;
    /* Of its stages. Those that read no batch serve all buckets, and only the first has them. */
    wf_executable *executables[WF_MOST_PARTS];
    wf_feeder feeders[WF_MOST_PARTS];
} wf_bucket_program;

/* Set the first three, and leave the rest 0. It owns the graph and the plan. */
typedef struct {
    bool training;
    wf_graph *graph;     /* the model's forward pass */
    wf_batch_plan *plan; /* NULL to plan without data: one bucket, of the longest examples */
    int count;
    wf_bucket_program buckets[WF_MAX_BUCKETS];
} wf_phase;

/* Makes the programs, in place of any that it had, and gives them no memory yet. */
bool wf_phase_prepare(wf_phase *phase, wf_engine *engine, const wf_config *config, wf_error *err);
/* Gives the programs of both phases one working memory. If that and the variables are too much for
 * the machine, it fails before it allocates, and says what to change. */
bool wf_phases_place(const wf_phase *training, const wf_phase *evaluation, wf_engine *engine,
                     const wf_config *config, wf_error *err);
/* Before its engine goes. */
void wf_phase_clear(wf_phase *phase);

/* What the outputs are, which is the same for every bucket. */
const wf_model_program *wf_phase_program(const wf_phase *phase);
/* Feeds the device its part of a batch, if the stage reads one. Returns the program to call. */
const wf_executable *wf_phase_feed(const wf_phase *phase, int stage, wf_device *device,
                                   const wf_batch *batch);

/* Both phases without data or an engine, to plan or search with. A step is one on the longest
 * examples, and evaluation counts only for its memory. It must not be moved. */
typedef struct {
    wf_phase training;
    wf_phase evaluation;
    wf_work work;
} wf_model_work;

/* End with wf_model_work_close, whatever the outcome. */
bool wf_model_work_open(wf_model_work *model, const wf_config *config, wf_error *err);
void wf_model_work_close(wf_model_work *model);

#endif
