/* Boxes of a value's elements, and copying them between arrays that hold larger boxes. */
#ifndef WF_ENGINE_BOX_H
#define WF_ENGINE_BOX_H

#include "src/graph/call.h"

/* The elements from `first` on, in the coordinates of the whole value. Any size may be 0. */
typedef struct {
    int rank;
    int64_t first[WF_MAX_RANK];
    int64_t size[WF_MAX_RANK];
} wf_box;

wf_box wf_box_of(const wf_view *view);
int64_t wf_box_count(const wf_box *box);
wf_box wf_box_overlap(const wf_box *a, const wf_box *b);
/* Where a box starts in a row-major array of a box that contains it. */
int64_t wf_box_offset(const wf_box *box, const wf_box *within);
/* Whether it is one stretch of that array. */
bool wf_box_is_stretch(const wf_box *box, const wf_box *within);

/* A box as runs of elements that are neighbours in two such arrays. In array i, the run at a cursor
 * of the loop begins at start[i] + offset[i]. */
typedef struct {
    wf_loop loop;
    int64_t length;
    int64_t start[2];
} wf_runs;

void wf_find_runs(wf_runs *runs, const wf_box *box, const wf_box *first, const wf_box *second);

/* A row-major array of a box. */
typedef struct {
    void *data;
    const wf_box *box;
} wf_block;

/* What to do with a run of elements. */
typedef enum {
    WF_MOVE_COPY,
    WF_MOVE_ADD,    /* of a real type */
    WF_MOVE_NARROW, /* from float32 to bfloat16 */
    WF_MOVE_WIDEN,  /* and back */
} wf_move;

void wf_move_run(wf_move move, wf_dtype dtype, int64_t count, void *to, const void *from);
/* Moves the elements that both have, and returns their number. */
int64_t wf_move_overlap(wf_move move, wf_dtype dtype, wf_block to, wf_block from);

#endif
