/* What the user adds to the store, and takes out of it. */
#ifndef WF_STORAGE_CATALOG_H
#define WF_STORAGE_CATALOG_H

#include "storage/store.h"

/* The kind of a run that computes nothing, and holds only what the user logs. */
#define WF_LOG_KIND "log"

/* Logging. Each entry is committed before the call returns, and outlasts a resume. A step of
 * WF_LATEST is the one that the run has reached; in a run of WF_LOG_KIND, the one after the name's
 * last. A name that the run computes itself is refused. */

bool wf_store_log_at(wf_store *store, int64_t id, const char *name, int64_t step, double value,
                     wf_error *err);
bool wf_store_log_media(wf_store *store, int64_t id, const wf_media *media, wf_error *err);
/* Logging keeps the store open for the next entry. This lets it be one file again. */
void wf_store_settle(wf_store *store);

/* Labels. */

/* NULL takes the name away. */
bool wf_store_rename(wf_store *store, int64_t id, const char *name, wf_error *err);
/* Adds the tags or removes them, all or none. A tag is one word, with no comma. */
bool wf_store_tag(wf_store *store, int64_t id, const char *const *tags, int count, bool remove,
                  wf_error *err);
/* Adds a line to the run's notes, or replaces them all. */
bool wf_store_note(wf_store *store, int64_t id, const char *text, bool replace, wf_error *err);

/* A new reference to {"3": {"seed": 0, "data": "plays.txt", "dropout": 0.1, ...}, ...}: what the
 * run `id`, or with 0 every run, was computed with. It has the options, and the config as last
 * changed. A path may be any bytes, so a string need not be UTF-8. */
json_t *wf_store_list_settings(wf_store *store, int64_t id, wf_error *err);
/* A new reference to [{"id": 4, "parent": 3, "parent_step": 500}], by id: the run's
 * ancestors and descendants, and the run itself. */
json_t *wf_store_list_lineage(wf_store *store, int64_t id, wf_error *err);

/* Sets the real of each listed run's cell to the least or the greatest value of its metric, passing
 * over NaN. It leaves the cell of a run that has no such metric. */
bool wf_store_read_extremes(wf_store *store, const wf_run_list *runs, const char *name, bool least,
                            wf_cell *cells, wf_error *err);

/* Removing. */

/* Fails if one of the runs is running, or has a fork that is not among them. */
bool wf_store_check_deletion(wf_store *store, const int64_t *ids, int count, wf_error *err);
/* Makes the same check, and deletes all or none. */
bool wf_store_delete(wf_store *store, const int64_t *ids, int count, wf_error *err);

typedef struct {
    int64_t bytes_before;
    int64_t bytes_after;
    int64_t checkpoints; /* that were dropped */
} wf_shrinkage;

/* Gives the file's free pages back to the disk. Refused while a run is running. With `checkpoints`,
 * a run that is done first drops all but its last, its best and what a fork began from. */
bool wf_store_shrink(wf_store *store, bool checkpoints, wf_shrinkage *result, wf_error *err);

#endif
