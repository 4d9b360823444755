/* Training without a store: a recorder that keeps a run in memory, and small things to train. */
#ifndef WF_TESTS_SUPPORT_TRAINING_H
#define WF_TESTS_SUPPORT_TRAINING_H

#include "src/base/memory.h"
#include "src/models/train.h"
#include "tests/support/support.h"

typedef struct {
    const char *name;
    int64_t step;
    double value;
} logged_point;

/* Start from {0}, and end with training_clear. */
typedef struct training {
    wf_recipe recipe;
    WF_LIST(logged_point) points;
    wf_bundle checkpoint; /* the latest */
    int64_t checkpoint_step;
    int checkpoint_count;
    bool begun;
    wf_text notes; /* a line each; a warning's begins with "warning: " */
    double work;   /* as last shown */
    int64_t end_step;
    wf_error error;
    int64_t interrupt_at;  /* if set, the user asks to stop when this step is shown */
    uint64_t media_digest; /* of all the media so far */
    wf_ranks *ranks;       /* that follow it */
    /* Optional: comes before the recorder takes a "metric", "media" or "checkpoint", and may fail
     * in its place. */
    bool (*trouble)(struct training *t, const char *what, int64_t step, wf_error *err);
} training;

/* A preset with overrides, for wf_config_free. */
wf_config *preset_config(const char *preset, const char *overrides);
/* moe_tiny made small enough for a test, with overrides on top of that. */
wf_config *small_config(const char *overrides);
/* Sentences of a small grammar, always the same. The string lasts until the program ends. */
const char *sample_text(void);

/* These give the run's outcome, with its message in t->error. */

/* Only makes the recipe, as training_start would. */
bool training_prepare(training *t, const wf_config *config, const char *source,
                      wf_train_options options);
/* Trains on `source`; on sample_text() if that is NULL. */
bool training_start(training *t, const wf_config *config, const char *source,
                    wf_train_options options);
/* small_config on sample_text(). */
bool train_small(training *t, const char *overrides, wf_train_options options);
/* Goes on from the latest checkpoint to `steps`. */
bool training_resume(training *t, int64_t steps);

/* Fails the test unless exactly one value was logged. */
double training_metric(const training *t, const char *name, int64_t step);
int training_metric_count(const training *t, const char *name);
void training_clear(training *t);

/* One call of a graph's values, with variables set from `weights`, or as the seed 1 draws them if
 * that is NULL. Sets `outputs` to new references. */
void compute_on(const char *mesh, const char *layout, const wf_request *request,
                const wf_bundle *weights, const wf_bundle *feeds, wf_tensor **outputs);
/* A value that needs no input, on one device. Returns a new reference. */
wf_tensor *compute_value(wf_graph *g, wf_value *value);

#endif
