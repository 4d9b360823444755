/* What a run has recorded, kept in memory and brought up to date by reading only what is new. */
#ifndef WF_UI_DASHBOARD_RECORDS_H
#define WF_UI_DASHBOARD_RECORDS_H

#include "src/prob/summary.h"
#include "storage/store.h"

typedef struct {
    const char *name;
    wf_curve curve;
} wf_metric_record;

typedef struct {
    const char *name;
    WF_LIST(wf_reading) readings; /* by step */
} wf_gauge_record;

/* Start from {0}. */
typedef WF_LIST(wf_media) wf_media_list;

/* Adds what a run recorded under a name at a step. */
bool wf_media_list_read(wf_media_list *list, wf_store *store, int64_t id, const char *name,
                        int64_t step, wf_error *err);
void wf_media_list_clear(wf_media_list *list);

/* Start from {store, id}; the store is borrowed. */
typedef struct {
    wf_store *store;
    int64_t id;
    wf_run_list runs; /* of one, once it has been read */
    int64_t stretches;
    WF_LIST(wf_metric_record) metrics;
    WF_LIST(wf_gauge_record) gauges;
    int64_t gauge_step; /* the last that has a reading */
    wf_arena readings;  /* their values */
    json_t *media;      /* as wf_store_list_media gives it */
    json_t *changes;    /* as wf_store_list_changes does */
    wf_media_list texts;
    wf_media_list pictures;
    wf_draws draws;     /* of a fit, as of its latest checkpoint; it has no chains otherwise */
    int64_t draws_step; /* of that checkpoint */
    int64_t checkpoint_seen;
} wf_records;

/* Reads what is new, and sets `changed` if anything was. After a failure it can be called again. */
bool wf_records_update(wf_records *records, bool *changed, wf_error *err);
void wf_records_clear(wf_records *records);

/* NULL until an update has succeeded, which the rest need. */
const wf_run_info *wf_records_run(const wf_records *records);
/* Sets `texts` and `pictures` to the latest of each kind up to a step. */
bool wf_records_load_samples(wf_records *records, int64_t step, wf_error *err);

/* Whether it recorded a text, or else a picture, at any step. */
bool wf_records_have_samples(const wf_records *records, bool text);

/* How many points or readings there are up to a step. */
int64_t wf_metric_count_to(const wf_metric_record *metric, int64_t step);
int64_t wf_gauge_count_to(const wf_gauge_record *gauge, int64_t step);

#endif
