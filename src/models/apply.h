/* Computing with a trained network's weights: its own outputs, or those of a new function. */
#ifndef WF_MODELS_APPLY_H
#define WF_MODELS_APPLY_H

#include "src/data/fields.h"
#include "src/run/arrangement.h"

/* Start from {0}. */
typedef struct {
    uint64_t seed;        /* of any draws */
    wf_arrangement where; /* its mesh and layout; without them, many examples are split */
} wf_apply_options;

/* A new graph whose exports are the outputs of a trace (network.h), under their own names, and that
 * has nothing else. */
wf_graph *wf_outputs_graph(const wf_graph *traced, wf_error *err);
/* Fails unless the recipe is that of a user's network. */
bool wf_check_traced(const wf_recipe *recipe, wf_error *err);

/* A run's outputs, ready to be computed. Start from {0}, and clear it whatever the outcome. */
typedef struct {
    wf_graph *graph; /* of its outputs in evaluation */
    wf_form form;    /* the fields that they read, with their levels */
    int64_t batch;   /* that the graph has */
} wf_predictor;

bool wf_predictor_open(wf_predictor *predictor, const wf_recipe *recipe, wf_error *err);
void wf_predictor_clear(wf_predictor *predictor);
/* Adds each output to `outputs`, over the data's own dimension of examples. `given` has any number
 * of them, as wf_fields_match takes it, and they are computed a batch at a time. */
bool wf_predictor_run(const wf_predictor *predictor, const wf_bundle *weights,
                      const wf_bundle *given, const wf_apply_options *options, wf_bundle *outputs,
                      wf_error *err);

/* The held-out examples of data that is ready. Each has a field that says which row it is. */
typedef struct {
    const wf_dataset *data;
    const char *field; /* that the graph does not read: the row, from 0 */
    wf_dim rows;
    int64_t batch_size;
} wf_rows_asked;

/* Adds each export [batch] of a graph of outputs as a new float64 tensor over the rows, which is 0
 * where there is no example. Examples of like length are computed together. */
bool wf_apply_rows(const wf_graph *g, const wf_bundle *weights, const wf_rows_asked *asked,
                   const wf_apply_options *options, wf_bundle *outputs, wf_error *err);

/* Gathers the data for a new function, as the run's own was: with the same levels and dimension of
 * examples for fields of the same names. `examples` is as for wf_fields_gather. */
bool wf_apply_gather(wf_fields *fields, const wf_recipe *recipe, const wf_bundle *given,
                     const char *examples, wf_error *err);
/* The same as wf_predictor_run for a graph of outputs that was traced for all the fields' examples,
 * which are one batch. */
bool wf_apply_graph(const wf_graph *g, const wf_bundle *weights, const wf_fields *fields,
                    const wf_apply_options *options, wf_bundle *outputs, wf_error *err);

#endif
