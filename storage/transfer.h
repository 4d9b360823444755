/* Moving runs between stores. A run's `uid` tells that two stores hold the same one. */
#ifndef WF_STORAGE_TRANSFER_H
#define WF_STORAGE_TRANSFER_H

#include "storage/check.h"
#include "storage/store.h"

/* Adds to `tensors` those that the recipe of a run is to gain in the copy, such as its data. */
typedef bool wf_recipe_extras(wf_store *store, int64_t id, wf_bundle *tensors, wf_error *err);

/* Writes a store that holds the run and its ancestors under their ids. It replaces a file only if
 * that is a store that records nothing that this one lacks. `extras` may be NULL. */
bool wf_store_export(wf_store *store, int64_t id, const char *path, wf_recipe_extras *extras,
                     wf_error *err);

/* What a user adds to a run. Notes are counted in lines. */
enum {
    WF_ADDED_POINTS,
    WF_ADDED_MEDIA,
    WF_ADDED_TAGS,
    WF_ADDED_NOTES,
    WF_ADDED_NAME,
    WF_ADDITION_KINDS
};

typedef struct {
    int64_t merged;
    int64_t conflicts; /* the store has something else in their place, and keeps it */
} wf_merge_count;

typedef struct {
    int64_t from; /* its id in the file */
    int64_t id;   /* and in the store */
    bool added;   /* or else the store had it already, at that step or a later one */
    wf_merge_count additions[WF_ADDITION_KINDS];
} wf_arrival;

typedef WF_LIST(wf_arrival) wf_arrival_list;

/* Merges every run of the store at `path`, which is not trusted: all of them or none. Start
 * `arrivals` from {0}, and free its items whatever the outcome. */
bool wf_store_import(wf_store *store, const char *path, wf_recipe_check *check_recipe,
                     wf_arrival_list *arrivals, wf_error *err);

#endif
