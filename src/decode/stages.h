/* The programs of decoding, loaded on an engine, and the caches that pass between them.
 *
 * Caches are inputs of the step, which keep their values from call to call. So decoding adds no
 * variable to an engine, and can borrow one that is training. The devices along the batch's mesh
 * axis are lanes with equally many rows; a row's caches never leave their lane. */
#ifndef WF_DECODE_STAGES_H
#define WF_DECODE_STAGES_H

#include "src/decode/rewrite.h"
#include "src/engine/engine.h"

/* Start from {0}. */
typedef struct {
    wf_executable *executable;
    int64_t rows;   /* of all the lanes */
    int64_t length; /* of a start's prompts or sources */
    int *caches;    /* a step's: which input each is */
} wf_stage;

int64_t wf_lane_count(const wf_engine *engine);

bool wf_stage_load_start(wf_stage *stage, wf_engine *engine, const wf_graph *model, int64_t rows,
                         int64_t length, wf_error *err);
bool wf_stage_load_step(wf_stage *stage, wf_engine *engine, const wf_graph *model,
                        const wf_step_sizes *sizes, int caches, wf_error *err);
void wf_stage_clear(wf_stage *stage);

/* For drivers. Rows are numbered over all the lanes. */

/* The rows that a device has of a stage. */
typedef struct {
    int64_t first;
    int64_t end;
} wf_row_span;

wf_row_span wf_stage_rows(const wf_stage *stage, const wf_engine *engine, const wf_device *device);
/* The device's rows of an int32 input; NULL if the program does not read it. */
int32_t *wf_stage_ids(const wf_stage *stage, wf_device *device, const char *name);
const wf_view *wf_stage_cache(const wf_stage *step, wf_device *device, int cache);

/* A place in a view [batch, slot, ...]. */
typedef struct {
    const wf_view *view;
    int64_t row;
    int64_t slot;
} wf_slots;

void *wf_slots_address(wf_slots slots);
void wf_slots_copy(wf_slots to, wf_slots from, int64_t count);

#endif
