/* Finding a layout, and perhaps a mesh, for any work. It knows no dimension by name. */
#ifndef WF_ENGINE_SEARCH_H
#define WF_ENGINE_SEARCH_H

#include "src/engine/ranking.h"

typedef struct {
    const wf_work *work;
    const wf_machine *machine;
    wf_sharding given;    /* its mesh, unless `devices` is set, and its teamwork */
    int devices;          /* meshes of so many, on one axis or two; or 0 */
    bool or_fewer;        /* also of a half, a quarter and so on, and of one device a job */
    int64_t memory_limit; /* bytes a device; 0 for its share of the machine's */
} wf_search;

/* Fails, with the least memory that it found, if no layout fits; or if it is interrupted. */
bool wf_search_layouts(const wf_search *search, wf_ranking *ranking, wf_error *err);

/* The same for a layout that is given: `given` has only its rules, which name one axis or two, and
 * the search is for their sizes. */
bool wf_search_sizes(const wf_search *search, wf_ranking *ranking, wf_error *err);

/* The bytes that each of so many devices may take. */
int64_t wf_search_limit(const wf_search *search, int devices);
/* Sets the error that nothing fits, not even this. Returns false. */
bool wf_search_lacks(const wf_search *search, const wf_choice *leanest, wf_error *err);

#endif
