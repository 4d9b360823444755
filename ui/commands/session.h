/* What the shell and the prompt share. Commands and Lua bindings both do their work through these
 * functions. Results go to standard output, and progress and notes to standard error. */
#ifndef WF_UI_COMMANDS_SESSION_H
#define WF_UI_COMMANDS_SESSION_H

#include "src/run/arrangement.h"
#include "src/run/run.h"
#include "storage/store.h"

typedef struct {
    wf_store *store;    /* never NULL; its file is opened at the first use */
    wf_text typed;      /* the command, or the lines typed so far: the `source` of each new run */
    bool at_prompt;     /* advice then reads ":show 3" rather than "weft show 3" */
    bool path_given;    /* the store was named with --db, which advice then repeats */
    bool quiet;         /* no closing line and no advice after a run; progress is still shown */
    bool run_is_result; /* the closing line goes to standard output, not standard error */
    bool told_of_precision;     /* that this CPU cannot give a stored run its own */
    _Atomic bool computing;     /* a run is in the foreground; any thread may ask */
    struct lua_State *lua;      /* the state that is open on the session, or NULL */
    struct wf_job *jobs;        /* the runs in the background: see jobs.h */
    int job_news;               /* a descriptor that can be read when one of them has ended */
    struct wf_prompt *prompt;   /* that is reading a terminal or a pipe, or NULL */
    wf_ranks *ranks;            /* that follow this process, or NULL: see spreading.h */
    wf_vitals *vitals;          /* of their runs */
    const wf_recording *spread; /* the latest of those */
} wf_session;

/* The store is at `path`; if that is NULL, at $WEFT_DB or else ./weft.db. */
bool wf_session_open(wf_session *session, const char *path, wf_error *err);
/* Stops the runs in the background first. */
void wf_session_close(wf_session *session);

/* Adds a line, or a whole script, to what was typed. */
void wf_session_add_source(wf_session *session, const char *text);
/* What is typed before a command here: "weft " or ":". */
const char *wf_session_prefix(const wf_session *session);
/* "weft show 3" or ":show 3", for "show %d": a command as the user would type it here. */
wf_phrase wf_session_advice(const wf_session *session, const char *format, ...) WF_PRINTF(2, 3);

/* Computes the recipe as a new, recorded run, with progress on the terminal and a closing line.
 * It fills in the recipe's `source`, `version` and `kernels` where they are NULL. `id` is the
 * run's, even if it then fails or is interrupted, and 0 if it was refused. */
bool wf_session_start(wf_session *session, wf_recipe *recipe, int64_t *id, wf_error *err);
/* The same, or with `background` it takes over the recipe, and returns once the run has begun. */
bool wf_session_launch(wf_session *session, wf_recipe *recipe, bool background, int64_t *id,
                       wf_error *err);

/* An arrangement that asks for nothing, and says what the session has to run on. */
wf_arrangement wf_session_arrangement(const wf_session *session);

/* What a resume changes; {0} keeps all as it was. */
typedef struct {
    int64_t steps; /* the step to reach */
    wf_arrangement where;
    const char *data; /* where the data is now */
    bool background;
} wf_resume_options;

/* Fails for a run that only holds what was logged into it, or whose plugins are not loaded. */
bool wf_check_computes(const wf_recipe *recipe, wf_error *err);
/* wf_run_check_recipe, with a note if that could do only a part for lack of a plugin. */
bool wf_check_stored_recipe(const wf_recipe *recipe, wf_error *err);
bool wf_resume_options_apply(const wf_resume_options *options, wf_recipe *recipe, wf_error *err);

/* Goes on from the run's latest checkpoint, or from the start if it has none. A paused run goes on
 * in the background. */
bool wf_session_resume(wf_session *session, int64_t id, const wf_resume_options *options,
                       wf_error *err);

/* A stored run, ready to be decoded, summarised or resumed. Start from {0}. */
typedef struct {
    wf_recipe recipe;
    wf_bundle checkpoint;
    int64_t step;                /* of the checkpoint */
    wf_stored_checkpoint stored; /* to go on from, with no need for the bundle */
} wf_loaded_run;

/* Reads the recipe and the latest whole checkpoint, with a warning for each damaged one that it
 * passes over; or the best, if the run stops early. A run with no checkpoint is an error. A run in
 * the background gives its state now. */
bool wf_session_load(wf_session *session, int64_t id, wf_loaded_run *run, wf_error *err);
/* The same, to compute with its weights. Says so once if that cannot be in the run's precision. */
bool wf_session_load_model(wf_session *session, int64_t id, wf_loaded_run *run, wf_error *err);
/* Finds the latest whole checkpoint, and leaves it in the store. Its step is 0 if the run has none.
 */
bool wf_session_find_latest(wf_session *session, int64_t id, wf_stored_checkpoint *latest,
                            wf_error *err);
/* Computes from `from->stored`. It takes over the recording and `from`, whatever the outcome. */
bool wf_session_go_on(wf_session *session, wf_recording *recording, wf_loaded_run *from,
                      bool background, int64_t *id, wf_error *err);
/* A stretch that goes on from `run->stored`, with no recorder yet. */
wf_run wf_run_from(const wf_loaded_run *run);
void wf_loaded_run_clear(wf_loaded_run *run);

/* Prints the closing line of a run that is done, with `pace` in brackets, and what to try next. */
bool wf_session_close_run(wf_session *session, int64_t id, const wf_recipe *recipe,
                          const char *pace, wf_error *err);
/* Adds the run's id to the error that ended it, and how to go on. */
void wf_session_explain(const wf_session *session, int64_t id, wf_error *err);

#endif
