/* How the user asks for a run's devices, and how that becomes its sharding. A recipe keeps only the
 * answer, so a rerun repeats whatever was chosen. */
#ifndef WF_RUN_ARRANGEMENT_H
#define WF_RUN_ARRANGEMENT_H

#include "src/engine/ranking.h"
#include "src/run/recorder.h"

/* Start from {0}. The options are as they were typed, and borrowed; NULL where nothing was said. */
typedef struct {
    const char *mesh;         /* or a number of devices or "auto", for the search */
    const char *layout;       /* or "auto", likewise */
    const char *memory_limit; /* of a device, for the search: "512M" */
    const char *strategy;     /* in place of a mesh and a layout */
    const char *threads;      /* its devices in each process */
    const char *workers;      /* the ranks that there are meant to be */
    const char *tpu_address;
    const char *all_reduce; /* these four give a wf_teamwork */
    const char *packs;
    const char *messages;
    const char *updates;

    /* What there is to run on: so many ranks, with so many cores each. 0 is as this process. */
    int ranks;
    int cores;
    const wf_ranks *job;       /* optional: those ranks, which know the speed of their link */
    const wf_machine *machine; /* optional: to estimate for, in place of measuring this one */
    wf_ranking *ranking;       /* optional: gets what a search finds, in place of the watcher */
} wf_arrangement;

typedef struct {
    const char *name;
    const char *alias; /* optional */
    size_t offset;
    const char *const *choices; /* optional; up to a NULL */
} wf_arrangement_option;

enum { WF_ARRANGEMENT_OPTIONS = 11 };

extern const wf_arrangement_option wf_arrangement_options[WF_ARRANGEMENT_OPTIONS];

/* By its name or its alias; NULL if there is none. */
const wf_arrangement_option *wf_arrangement_find(const char *name);
const char **wf_arrangement_slot(wf_arrangement *asked, const wf_arrangement_option *option);
/* Whether any option is given. */
bool wf_arrangement_given(const wf_arrangement *asked);
/* 1 or more: the ranks, and the cores of them all. */
int wf_arrangement_ranks(const wf_arrangement *asked);
int wf_arrangement_cores(const wf_arrangement *asked);

/* What a search for a mesh or a layout is to keep to. */
typedef struct {
    const wf_arrangement *asked;
    int devices;          /* of the mesh that it is to find; 0 if a mesh is given */
    bool or_fewer;        /* no number was given, so that is only the most */
    bool finds_layout;    /* or else one is given */
    int64_t memory_limit; /* in bytes, for each device; 0 if none is given */
} wf_search_terms;

/* The machine that was stated, or else the one that there is to run on. */
bool wf_arrangement_machine(const wf_arrangement *asked, wf_machine *machine, wf_error *err);
/* The search of an arranger, once it has said what a step computes. `unit` names a step. */
bool wf_find_sharding(const wf_work *work, const char *unit, const wf_search_terms *terms,
                      const wf_watcher *watcher, wf_sharding *sharding, wf_error *err);
/* Whether a mesh and a layout, either of which may be NULL, leave something to the search. */
bool wf_asks_for_search(const char *mesh, const char *layout);

/* What a kind of run adds. Its functions find the teamwork set in `sharding`, and tell the watcher
 * what they choose. */
typedef struct {
    const void *subject;
    const char *dim; /* what a strategy splits, over an axis of that name */
    bool trains;     /* it has weights and their gradients */
    /* Sets the mesh and the layout as asked, and fills in for either that is NULL. */
    bool (*choose)(const void *subject, const wf_arrangement *asked, const wf_watcher *watcher,
                   wf_sharding *sharding, wf_error *err);
    /* Optional. Finds the best of what is open; what is given is in `sharding` already. */
    bool (*search)(const void *subject, const wf_search_terms *terms, const wf_watcher *watcher,
                   wf_sharding *sharding, wf_error *err);
    /* Optional. Fills in a mesh or a layout that the subject's settings ask a search for. */
    void (*complete)(const void *subject, wf_arrangement *asked);
    int64_t most_devices; /* that a split of `dim` can keep busy; 0 if there is no such limit */
} wf_arranger;

/* The watcher, which may be NULL, hears of choices, and of options that have no effect. */
bool wf_arrange(const wf_arrangement *asked, const wf_arranger *arranger, const wf_watcher *watcher,
                wf_sharding *sharding, wf_error *err);
/* The same, into a recipe. One that has a mesh keeps all that is not asked for, unless it is given
 * another mesh, layout or strategy: then it is arranged as a new one is. */
bool wf_arrange_recipe(const wf_arrangement *asked, const wf_arranger *arranger,
                       const wf_watcher *watcher, wf_recipe *recipe, wf_error *err);

/* A recipe's mesh, layout and teamwork. */
bool wf_recipe_sharding(const wf_recipe *recipe, wf_sharding *sharding, wf_error *err);
bool wf_recipe_set_sharding(wf_recipe *recipe, const wf_sharding *sharding, wf_error *err);

#endif
