/* The programs that were used last, for a caller whose sizes change from call to call. They take
 * turns in one working memory, so a new one seldom waits for fresh pages. */
#ifndef WF_ENGINE_SHELF_H
#define WF_ENGINE_SHELF_H

#include "src/engine/engine.h"

enum { WF_SHELF_PROGRAMS = 64, WF_SHELF_KEY = 8 };

/* All that decides a program, in the caller's terms. */
typedef struct {
    int64_t words[WF_SHELF_KEY];
} wf_shelf_key;

typedef struct {
    wf_shelf_key key;
    wf_executable *program;
} wf_shelved;

/* Start from {0}. It serves one engine, in one process, which owns the programs. */
typedef struct {
    int count;
    wf_shelved items[WF_SHELF_PROGRAMS]; /* the latest first */
} wf_shelf;

/* NULL if it is not there. Either function's result is valid until the next is loaded. */
wf_executable *wf_shelf_find(wf_shelf *shelf, const wf_shelf_key *key);
/* As wf_engine_load. A full shelf loses the program that has gone unused for longest, and one that
 * needs more memory than the others have replaces them all. */
wf_executable *wf_shelf_load(wf_shelf *shelf, wf_engine *engine, const wf_shelf_key *key,
                             const wf_request *request, wf_error *err);

#endif
