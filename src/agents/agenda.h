/* What each step of the loop does. The first collects real play. An epoch is then some steps that
 * each update the world model several times, some that are each an iteration of PPO inside it, and
 * one that collects again. There is no last epoch, so a run can always go on. */
#ifndef WF_AGENTS_AGENDA_H
#define WF_AGENTS_AGENDA_H

#include "src/run/config.h"
#include "src/run/recipe.h"

extern const wf_settings wf_loop_settings;

typedef enum { WF_TASK_COLLECT, WF_TASK_WORLD, WF_TASK_POLICY } wf_agenda_task;

/* How far the loop has come. {0} is its start. */
typedef struct {
    int64_t step;
    int64_t epoch;      /* that is under way, from 1; 0 until the first collection is done */
    int64_t updates;    /* of the world model, in this epoch */
    int64_t iterations; /* of PPO, in this epoch */
} wf_agenda;

/* Each config here has wf_loop_settings. */

/* The updates of the world model in an epoch, and its iterations of PPO. */
int64_t wf_epoch_updates(const wf_config *config, int64_t epoch);
int64_t wf_epoch_iterations(const wf_config *config, int64_t epoch);

wf_agenda_task wf_agenda_next_task(const wf_agenda *at, const wf_config *config);
/* Where it is one step later. */
wf_agenda wf_agenda_after(const wf_agenda *at, const wf_config *config);
/* Whether the step that it has just taken ended an epoch. */
bool wf_agenda_ends_epoch(const wf_agenda *at);
/* The step that will end an epoch; its own if that has ended. */
int64_t wf_agenda_end(const wf_agenda *at, const wf_config *config, int64_t epoch);

/* Where a run is after `step`. A fork may change the lengths of epochs, so its recipe keeps where
 * it began. */
bool wf_agenda_read(wf_agenda *at, const wf_recipe *recipe, const wf_config *config, int64_t step,
                    wf_error *err);
bool wf_agenda_keep(const wf_agenda *at, wf_recipe *recipe, wf_error *err);

#endif
