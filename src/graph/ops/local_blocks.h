/* The kernel of local attention and of its gradient. For local_attention.c. */
#ifndef WF_GRAPH_OPS_LOCAL_BLOCKS_H
#define WF_GRAPH_OPS_LOCAL_BLOCKS_H

#include "src/graph/local.h"
#include "src/graph/ops/attention_tiles.h"

/* The attributes. The positions are the dimensions ACROSS blocks, and then those WITHIN one. */
enum { ACROSS, WITHIN, DEPTH, SCALE, WINDOW };

/* The blocks that a slice has: [first, end) of the bands, and of the blocks in each. */
typedef struct {
    int64_t first[2];
    int64_t end[2];
} wf_block_range;

typedef struct {
    wf_tiling tiling;
    wf_blocking blocking;
    int64_t window;
    bool tiled; /* blocks are tiles of a grid, so a neighbourhood is not one stretch of memory */
    wf_block_range queries;
    wf_block_range keys; /* with their halo */
    int64_t row[3];      /* between positions in q, k and v */
    int64_t pack_bytes;  /* of a neighbourhood's keys, copied together */
    wf_loop heads;       /* through q, k and v */
} wf_local_plan;

/* The position dimensions that the attributes name, with their sizes in `shape`, which has them. */
wf_shape wf_local_positions(const wf_attr *attrs, const wf_shape *shape);

int64_t wf_local_prepare(wf_call *call);
void wf_local_kernel(const wf_call *call);
double wf_local_cost(const wf_call *call);
wf_grain wf_local_grain(const wf_call *call);

#endif
