/* A store's one writing connection, and the thread that commits metrics to it in batches. */
#ifndef WF_STORAGE_WRITER_H
#define WF_STORAGE_WRITER_H

#include "storage/sql.h"

typedef struct wf_writer wf_writer;

typedef struct {
    int64_t run;
    const char *name; /* interned */
    int64_t step;
    double value;
    double seconds; /* that the run has computed for */
    int64_t item;   /* 0 for a metric; in a reading of a gauge, the value's position from 1 */
} wf_point;

typedef enum {
    WF_SURVIVES_KILL,      /* but a power cut may undo it */
    WF_SURVIVES_POWER_CUT, /* waits for the disk */
} wf_durability;

wf_writer *wf_writer_new(const char *path, wf_error *err);
/* Points that still wait are dropped: wf_writer_transact is what saves them. Accepts NULL. */
void wf_writer_free(wf_writer *writer);

/* Queues points for one batch, without touching the disk. Fails while batches are failing. */
bool wf_writer_add(wf_writer *writer, const wf_point *points, int64_t count, wf_error *err);
/* Commits the points that wait. */
bool wf_writer_flush(wf_writer *writer, wf_error *err);
/* Commits the points that wait, then does the work in a transaction on the calling thread. */
bool wf_writer_transact(wf_writer *writer, wf_durability durability, wf_sql_work *work,
                        void *context, wf_error *err);
/* Drops the points of a run that could not be written, so they cannot turn up after a resume. */
void wf_writer_forget(wf_writer *writer, int64_t run);

/* The store's writer, which exists while anyone holds it. */
wf_writer *wf_store_hold_writer(wf_store *store, wf_error *err);
void wf_store_release_writer(wf_store *store);
/* Does the work in a transaction if the run exists, without ever creating the store. With `linger`
 * the writer stays until wf_store_settle, since opening one costs far more than a small change. */
bool wf_store_change_run(wf_store *store, int64_t id, bool linger, wf_sql_work *work, void *context,
                         wf_error *err);
/* Lets a reader see all that this process has logged, if it can be written. */
void wf_store_catch_up(wf_store *store);

#endif
