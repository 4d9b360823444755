/* Names: keeping them for good, and suggesting the one that the user meant. */
#ifndef WF_BASE_NAMES_H
#define WF_BASE_NAMES_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "src/base/error.h"

/* A copy that lasts as long as the process; equal names share one. Any thread may call it. */
const char *wf_intern(const char *name, wf_error *err);

/* A hash that is the same on every machine and in every version. */
uint64_t wf_hash(const void *bytes, size_t count, uint64_t seed);

static inline bool wf_same(const char *a, const char *b)
{
    return a == b || strcmp(a, b) == 0;
}

static inline bool wf_starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static inline bool wf_ends_with(const char *text, const char *end)
{
    return strlen(text) >= strlen(end) && wf_same(text + strlen(text) - strlen(end), end);
}

/* Finds the known name nearest to an unknown one. Start from {.unknown = name}, offer every known
 * name, then call wf_suggestion_fail. */
typedef struct {
    const char *unknown;
    const char *best;
    int distance;
    int offered;
    char listed[200];
} wf_suggestion;

void wf_suggestion_offer(wf_suggestion *suggestion, const char *known);
/* Sets "unknown <what> 'x'; did you mean 'y'?", or lists the choices if none is near.
 * Returns false. */
bool wf_suggestion_fail(const wf_suggestion *suggestion, const char *what, wf_error *err);

#endif
