/* A run's life. Every kind of run is computed from its recipe alone, by one mechanism, so whatever
 * can be started can be resumed. */
#ifndef WF_RUN_RUN_H
#define WF_RUN_RUN_H

#include "src/base/registry.h"
#include "src/engine/ranks.h"
#include "src/run/config.h"
#include "src/run/monitor.h"

typedef struct wf_control wf_control;

typedef enum {
    WF_STAGE_IDLE,
    WF_STAGE_STARTING,
    WF_STAGE_COMPUTING,
    WF_STAGE_SAVING,
} wf_run_stage;

/* What another thread may know of a rank's runs. A launcher kills a job soon after it asks it to
 * stop, and a rank may have died, so that thread cannot wait to see how a run ends. Start from {0}.
 */
typedef struct {
    _Atomic wf_run_stage stage;
    _Atomic int64_t ended; /* runs, so far */
    wf_phrase advice;      /* rank 0's, from WF_STAGE_COMPUTING on; empty if it has none */
    /* Optional, for rank 0: how to go on with a run that has just begun. */
    wf_phrase (*advise)(const void *context);
    const void *context;
} wf_vitals;

/* One stretch of computing, from the start or from a checkpoint. */
typedef struct {
    const wf_recipe *recipe;
    wf_stream checkpoint; /* {0} at the start; of several ranks, only the first's is read */
    const wf_recorder *recorder;
    const wf_watcher *watcher; /* may be NULL */
    int64_t step;              /* the checkpoint's, or 0; the kind advances it as steps complete */
    bool begun;
    wf_control *control; /* NULL unless it runs in the background */
    int64_t until;       /* for a rerun: it ends after this step and no other, with a checkpoint */
    wf_ranks *ranks;     /* that all execute it; NULL for this process alone */
    wf_vitals *vitals;   /* may be NULL */

    /* The above is borrowed. wf_run_execute makes and frees the rest. */
    json_t *changes;     /* the recipe's, and those made since */
    wf_config *settings; /* with the changes so far; NULL if the kind has none */
    wf_monitor monitor;
} wf_run;

typedef struct {
    const char *name;
    /* Sets up, calls wf_run_begin, and computes up to wf_run_last_step. It leaves a checkpoint at
     * the end, and also when it is interrupted, which it reports as WF_INTERRUPTED. Between steps
     * it calls wf_run_serve. */
    bool (*execute)(wf_run *run, wf_error *err);
    /* Optional, for a kind whose settings can change: a new config with those that the recipe began
     * with, and whether changed ones fit together. */
    wf_config *(*settings)(const wf_recipe *recipe, wf_error *err);
    bool (*check)(const wf_config *settings, wf_error *err);
    /* With those: makes the recipe that of a run that begins with other settings, unless they do
     * not suit its checkpoints. */
    bool (*revise)(wf_recipe *recipe, const wf_config *settings, wf_error *err);
    /* Optional: changes those settings of a fork that follow from the ones that were asked for. */
    bool (*suit)(const wf_config *before, wf_config *after, const wf_watcher *watcher,
                 wf_error *err);
    /* Optional: notes on settings that a fork has changed, and that may not suit the others. */
    void (*advise)(const wf_config *before, const wf_config *after, const wf_watcher *watcher);
    /* Optional: points the recipe to data that has moved. `execute` finds out if it is the same. */
    bool (*move_data)(wf_recipe *recipe, const char *path, wf_error *err);
    /* Optional: whether a stored recipe has all that the kind needs, its data aside. */
    bool (*verify)(const wf_recipe *recipe, wf_error *err);
    /* Optional: sets up as `execute` does, and gives what wf_engine_profile does. */
    json_t *(*profile)(wf_run *run, int64_t turns, wf_error *err);
} wf_run_kind;

/* The rows are wf_run_kind. The program adds the built-in kinds when it starts. */
wf_registry *wf_run_kinds(void);

/* Executes the recipe's kind, and tells the recorder how it ended. All of `run->ranks` call it, or
 * the next, and get one outcome; if the mesh has fewer devices, the rest only wait. See crew.h. */
bool wf_run_execute(wf_run *run, wf_error *err);

/* Times the steps that would come next, as many as `turns` of a wf_workload says. It needs no
 * recorder. Returns a new reference to a profile (src/engine/profile.h), with the recipe's "model",
 * "mesh" and "layout", and the "step" that it began from. */
json_t *wf_run_profile(wf_run *run, int64_t turns, wf_error *err);

/* A new config with the settings that a run began with. Fails if its kind has none. */
wf_config *wf_recipe_settings(const wf_recipe *recipe, wf_error *err);
/* Whether a stored recipe's mesh, settings, changes and graphs load. It needs no data. */
bool wf_run_check_recipe(const wf_recipe *recipe, wf_error *err);

/* Changes settings from the next step on, between two steps. `asked` is an object of values or an
 * override string. Returns a new reference to the changes, once they are recorded. */
json_t *wf_run_change(wf_run *run, const json_t *asked, wf_error *err);

/* Makes a run's recipe that of a fork from `step`: it has the settings that were then in force,
 * with `asked` (as above, or NULL) on top, and no later changes. */
bool wf_run_fork_recipe(wf_recipe *recipe, int64_t step, const json_t *asked,
                        const wf_watcher *watcher, wf_error *err);
bool wf_run_move_data(wf_recipe *recipe, const char *path, wf_error *err);

/* For kinds. */
int64_t wf_run_last_step(const wf_run *run);
/* A run with no engine has no gauges, and shows its progress to the watcher itself. */
bool wf_run_begin(wf_run *run, const wf_engine *engine, wf_error *err);
/* Does what a wf_control has asked of rank 0, and waits while the run is paused. All ranks call it,
 * while no driver runs. */
bool wf_run_serve(wf_run *run, const wf_checkpoint *state, wf_error *err);
/* Gives rank 0's recorder a checkpoint, which all ranks send. */
bool wf_run_save(const wf_run *run, const wf_checkpoint *state, wf_error *err);
/* Shows the progress, and reads the gauges if that is due. */
bool wf_run_progress(wf_run *run, const wf_progress *progress, wf_error *err);

/* Accepts a NULL watcher. */
void wf_watcher_note(const wf_watcher *watcher, bool warning, const char *format, ...)
    WF_PRINTF(3, 4);
/* Warns of each setting that was changed but has no effect. */
void wf_warn_of_idle_settings(const wf_watcher *watcher, const wf_config *config);

#endif
