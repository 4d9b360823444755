/* A sweep trains one run, its trial, for each combination of some settings and seeds. It has no
 * state of its own: a trial's recipe names the sweep, so doing it again finds what is left. */
#ifndef WF_UI_COMMANDS_SWEEP_H
#define WF_UI_COMMANDS_SWEEP_H

#include "src/models/train.h"
#include "ui/commands/organize.h"

/* All is borrowed. */
typedef struct {
    const char *name;
    const wf_config *config;
    const wf_dataset *data;
    /* A setting or "seed" → a list of values, typed or as text. The last changes fastest. */
    json_t *over;
    int64_t seeds; /* unless 0, "seed" is added to `over`, with the values from 0 to seeds - 1 */
    wf_train_options options; /* but for the name and the seed */
    /* Optional: a new config that builds the model for a trial's settings, as a network's must be
     * traced for them. */
    wf_config *(*trace)(void *context, const wf_config *settings, wf_error *err);
    void *context;
} wf_sweep;

/* Start from {0}. */
typedef struct {
    wf_run_ids runs;    /* of the trials, in their order */
    int64_t unfinished; /* those that failed, or that another process is computing */
    wf_text table;
} wf_sweep_result;

/* Checks every trial, and then computes what the store lacks. It goes on past a trial that fails.
 * Clear the result whatever the outcome. */
bool wf_session_sweep(wf_session *session, const wf_sweep *sweep, wf_sweep_result *result,
                      wf_error *err);
void wf_sweep_result_clear(wf_sweep_result *result);

/* Adds the axes of "dropout=0,0.1;seed=1,2" to the object `over`. Accepts NULL. */
bool wf_sweep_parse(const char *text, json_t *over, wf_error *err);

#endif
