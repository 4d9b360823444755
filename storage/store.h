/* The store: one SQLite file that holds every run. docs/store.md gives its schema.
 * Any thread may call these functions, and several processes may use one file at once. */
#ifndef WF_STORAGE_STORE_H
#define WF_STORAGE_STORE_H

#include "src/base/memory.h"
#include "src/run/recorder.h"

typedef struct wf_store wf_store;

/* Touches no file. The first use opens it and the first write creates it; until then it reads as
 * a store with no runs. A file that is no store, or a newer one, fails each use and is left alone.
 */
wf_store *wf_store_open(const char *path, wf_error *err);
/* All its recordings must have been freed. Accepts NULL. */
void wf_store_close(wf_store *store);
const char *wf_store_path(const wf_store *store);

/* Writing. */

/* The right to write one run, which one holder in all processes has at a time. */
typedef struct wf_recording wf_recording;

/* For the run `id`, or with 0 for a new run, which comes to be when its recorder begins. */
wf_recording *wf_recording_new(wf_store *store, int64_t id, wf_error *err);
/* For a new run that begins from a checkpoint of `parent`, of which it gets a copy. */
wf_recording *wf_recording_fork(wf_store *store, int64_t parent, wf_error *err);
/* Gives up the right. The recorder is then of no use, but the id can still be read. */
void wf_recording_release(wf_recording *recording);
/* Releases it too. Accepts NULL. */
void wf_recording_free(wf_recording *recording);
/* Valid for as long as the recording. */
wf_recorder wf_recording_recorder(wf_recording *recording);
/* 0 until a new run has begun. */
int64_t wf_recording_id(const wf_recording *recording);

/* Runs. */

typedef enum {
    WF_RUN_RUNNING,
    WF_RUN_DONE,
    WF_RUN_INTERRUPTED, /* by the user, or because its process died */
    WF_RUN_FAILED,
    WF_RUN_PAUSED,
} wf_run_status;

/* Whether some process holds the run, so that it may still change. */
static inline bool wf_run_is_live(wf_run_status status)
{
    return status == WF_RUN_RUNNING || status == WF_RUN_PAUSED;
}

const char *wf_run_status_name(wf_run_status status);

typedef struct {
    const char *name;
    int64_t step;
    double value;
} wf_last_point;

/* What a listing shows of a run. No string is NULL; what is absent is "". */
typedef struct {
    int64_t id;
    const char *name;
    const char *kind;
    const char *model;
    wf_run_status status;
    const char *message; /* why it failed or stopped */
    int64_t step;        /* reached */
    int64_t steps;       /* to reach */
    const char *mesh;
    const char *layout;
    const char *teamwork;
    const char *created; /* "2026-03-14T09:26:53Z" */
    double seconds;      /* spent computing */
    int64_t parent;      /* the run that it was forked from, or 0 */
    int64_t parent_step;
    const char *tags; /* in order, with a space between two */
    const char *notes;
    const wf_last_point *figures; /* the last point of each metric, by name */
    int64_t figure_count;
} wf_run_info;

/* Start from {0}. */
typedef struct {
    wf_run_info *items;
    int64_t count;
    int64_t capacity;
    wf_arena arena;
} wf_run_list;

/* `reference` is an id, "last", or a name, which means the newest run that has it. */
bool wf_store_find_run(wf_store *store, const char *reference, int64_t *id, wf_error *err);
/* Lists the run `id`, which must exist, or with 0 every run, oldest first. */
bool wf_store_list_runs(wf_store *store, int64_t id, wf_run_list *list, wf_error *err);
/* Every run, with the figures only of metrics whose names occur somewhere in `mentions`. Each
 * figure costs a page of the file. */
bool wf_store_list_briefly(wf_store *store, const char *mentions, wf_run_list *list, wf_error *err);
void wf_run_list_clear(wf_run_list *list);
/* NULL if the run never logged the metric. */
const wf_last_point *wf_run_figure(const wf_run_info *run, const char *name);

/* Fills an empty recipe. Steps, mesh and layout are those of the latest resume, and the changes
 * are all that have been made. */
bool wf_store_read_recipe(wf_store *store, int64_t id, wf_recipe *recipe, wf_error *err);
/* A new reference to [{"from_step": 0, "steps": 500, "mesh": "data:2", "layout": "batch:data",
 * "version": "0.1.0", "kernels": "avx2", "plugins": {"maze": "1.0"} or null, "started":
 * "2026-03-14T09:26:53Z"}]: how the run began, and then each resume. */
json_t *wf_store_list_stretches(wf_store *store, int64_t id, wf_error *err);
/* A new reference to the run's changes of settings (src/run/changes.h), by step. */
json_t *wf_store_list_changes(wf_store *store, int64_t id, wf_error *err);
/* A new reference to [{"name": "loss"}]: the metrics that the recipe gives, without the user's own.
 */
json_t *wf_store_list_computed_metrics(wf_store *store, int64_t id, wf_error *err);

/* Metrics. */

/* Every point of a metric, by step. Start from {0}. */
typedef struct {
    int64_t *steps;
    double *values;
    int64_t count;
} wf_curve;

/* A metric that the run never logged is an error that suggests the nearest. */
bool wf_store_read_curve(wf_store *store, int64_t id, const char *name, wf_curve *curve,
                         wf_error *err);
/* Appends the points after the curve's last step, at a cost in proportion to them. A metric that is
 * not logged yet adds none. Resuming drops points, so start again if the run's step goes back. */
bool wf_store_extend_curve(wf_store *store, int64_t id, const char *name, wf_curve *curve,
                           wf_error *err);
void wf_curve_clear(wf_curve *curve);
/* Sets a metric at the step that the run has reached, such as a score that was computed later. */
bool wf_store_log(wf_store *store, int64_t id, const char *name, double value, wf_error *err);

enum { WF_LATEST = -1 };

/* Gauges: "throughput/UNIT", "time/arithmetic", "time/collectives", "time/waiting" and
 * "load/LAYER". wf_reading, in src/run/recorder.h, says what they hold. */

/* Start from {0}. */
typedef struct {
    wf_reading *items;
    int64_t count;
    int64_t capacity;
    wf_arena arena;
} wf_reading_list;

/* Appends the readings after the step `after`, or with WF_LATEST the last one, of each gauge whose
 * name starts with `prefix`. They come gauge by gauge, layers in their order, and then by step. */
bool wf_store_read_gauges(wf_store *store, int64_t id, const char *prefix, int64_t after,
                          wf_reading_list *list, wf_error *err);
void wf_reading_list_clear(wf_reading_list *list);

/* Checkpoints. */

/* A new reference to [{"step": 500, "tensors": 40, "bytes": 1024, "best": true, "needed": false}],
 * by step. The best has the lowest eval/loss. One that is needed is the start of a fork, which
 * holds its own copy: it must stay for as long as that run does, and no run needs another's. */
json_t *wf_store_list_checkpoints(wf_store *store, int64_t id, wf_error *err);
/* Adds the tensors of the checkpoint at `step` to an empty bundle. Damage is an error. */
bool wf_store_read_checkpoint(wf_store *store, int64_t id, int64_t step, wf_bundle *tensors,
                              wf_error *err);

/* Adds the recorded play (src/data/tape.h) of the run's checkpoints, if they have any. */
bool wf_store_read_rollouts(wf_store *store, int64_t id, wf_bundle *tensors, wf_error *err);

/* A checkpoint that stays in the store, and is read a piece at a time. */
typedef struct {
    wf_store *store;
    int64_t run;
    int64_t step;
} wf_stored_checkpoint;

/* It borrows the argument. */
wf_stream wf_stored_checkpoint_stream(const wf_stored_checkpoint *checkpoint);
/* Reads all of it against its checksums. */
bool wf_stored_checkpoint_verify(const wf_stored_checkpoint *checkpoint, wf_error *err);

/* Media. A language model records the text "sample" at each evaluation. */

/* A new reference to [{"name": "summary", "step": 500, "kind": "text" | "image" | "clip",
 * "shape": [["time", 8], ...], "fps": 10, "bytes": 1024}], by name and then step. */
json_t *wf_store_list_media(wf_store *store, int64_t id, wf_error *err);

/* Reads what was recorded under `name` at `step`, or WF_LATEST. Release it with wf_media_clear. */
bool wf_store_read_media(wf_store *store, int64_t id, const char *name, int64_t step,
                         wf_media *media, wf_error *err);
void wf_media_clear(wf_media *media);

/* The user's own SQL. */

typedef enum {
    WF_CELL_NULL,
    WF_CELL_INTEGER,
    WF_CELL_REAL,
    WF_CELL_TEXT,
    WF_CELL_BLOB
} wf_cell_type;

typedef struct {
    wf_cell_type type;
    int64_t integer;
    double real;
    const char *bytes; /* of text, which also ends in a zero, or of a blob */
    int64_t length;
} wf_cell;

/* `columns` is called once, then `row` for each row. Arguments are borrowed for the call, which
 * must not use the store. */
typedef struct {
    void *context;
    bool (*columns)(void *context, const char *const *names, int count, wf_error *err);
    bool (*row)(void *context, const wf_cell *cells, int count, wf_error *err);
} wf_row_reader;

/* Runs one statement, which may only read. An interrupt stops it. */
bool wf_store_query(wf_store *store, const char *sql, const wf_row_reader *reader, wf_error *err);

#endif
