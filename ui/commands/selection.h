/* Choosing runs, their order and their columns. A column is one of a run's own fields, a setting,
 * or a metric, perhaps after "last:", "min:" or "max:". docs/organizing.md gives the syntax. */
#ifndef WF_UI_COMMANDS_SELECTION_H
#define WF_UI_COMMANDS_SELECTION_H

#include "storage/store.h"

/* {0} is every run, oldest first. */
typedef struct {
    const char *where;   /* "status=done,loss<2" */
    const char *sort;    /* "loss,-id" */
    const char *columns; /* "name,dropout,min:eval/loss" */
    int64_t limit;
    const int64_t *among; /* unless NULL, the ids to start from, in their order */
    int64_t among_count;
    bool brief; /* the runs need only the main figures, and those that the query names */
} wf_run_query;

typedef struct {
    const char *name;
    const wf_cell *cells; /* one for each of `runs`; WF_CELL_NULL where it has no value */
} wf_run_column;

/* Start from {0}. */
typedef struct {
    wf_run_list runs;
    WF_LIST(int64_t) rows; /* the places in `runs` of those chosen, in order */
    /* Those asked for; or else, with `extra`, those that the query tests or sorts by. */
    WF_LIST(wf_run_column) columns;
    bool extra;
    json_t *settings; /* read only if a column needs them */
} wf_selection;

/* Clear the selection whatever the outcome. A column that no run has is WF_BAD_USAGE. */
bool wf_select_runs(wf_store *store, const wf_run_query *query, wf_selection *selection,
                    wf_error *err);
void wf_selection_clear(wf_selection *selection);

/* A setting's value, borrowed. A list or an object counts as no value. */
wf_cell wf_cell_of_json(const json_t *value);
/* Returns a new reference, or NULL without memory. */
json_t *wf_cell_json(const wf_cell *cell);

#endif
