/* Large arrays with one lifetime, on pages that the system zeroes when they are first touched. So
 * the thread that uses an array pays for it, and neighbours share huge pages. */
#ifndef WF_BASE_PAGES_H
#define WF_BASE_PAGES_H

#include "src/base/memory.h"

typedef struct {
    char *start;
    int64_t bytes;
} wf_mapping;

/* Start from {0}. */
typedef struct {
    WF_LIST(wf_mapping) mappings;
    char *next; /* in the last of them */
    int64_t room;
    int64_t taken;
} wf_pages;

/* Zeroed memory, aligned to WF_ALIGNMENT, that lives until wf_pages_clear. */
void *wf_pages_take(wf_pages *pages, int64_t bytes, wf_error *err);
void wf_pages_clear(wf_pages *pages);

#endif
