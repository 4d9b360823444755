/* The rows of a generation, and what the devices do with them. For generate.c, which decides when.
 */
#ifndef WF_DECODE_POOL_H
#define WF_DECODE_POOL_H

#include "src/decode/generate.h"
#include "src/decode/stages.h"

typedef enum {
    WF_ROW_FREE,
    WF_ROW_WAITING, /* for its caches to be filled */
    WF_ROW_RUNNING,
    WF_ROW_FINISHED,
} wf_row_state;

/* One input's sequences. While a driver runs, only one device of each process writes it. Under
 * local attention the slots are a ring, which the positions take in turn, so it keeps no paths. */
typedef struct {
    wf_row_state state;
    int64_t input;
    wf_search *search;
    int64_t position; /* of the tokens that the next step reads */
    int64_t used;     /* slots of the growing caches */
    int32_t *tokens;  /* [beams] */
    int32_t *paths;   /* [beams, path]: the slots of each sequence before that position */
    int32_t *spare;   /* as large, to reorder them in */
} wf_row;

/* A prompt or a source that a start reads into a row's caches, from `slot` on. */
typedef struct {
    int64_t row;
    int64_t slot;
    int64_t count; /* 0 where a row of the start has nothing to do */
} wf_filling;

typedef struct {
    const wf_generation *generation;
    wf_model_outline model;
    wf_step_sizes sizes;
    wf_stage step;
    wf_row *rows; /* [sizes.rows] */
} wf_pool;

/* Runs a start on `ids` [start->rows, start->length], with one filling for each of its rows, in the
 * same lane. */
bool wf_pool_fill(const wf_pool *pool, const wf_stage *start, const int32_t *ids,
                  const wf_filling *fillings, wf_error *err);
/* Takes up to `steps`, until a row waits or no more than `enough` are running. */
bool wf_pool_advance(wf_pool *pool, int64_t enough, int64_t steps, wf_error *err);
/* Moves the rows that are not free to a step with fewer rows, in which they fit. */
bool wf_pool_shrink(wf_pool *pool, int64_t rows, wf_error *err);

#endif
