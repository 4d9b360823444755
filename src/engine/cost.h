/* What a routine's steps cost a device, worked out from shapes alone. */
#ifndef WF_ENGINE_COST_H
#define WF_ENGINE_COST_H

#include "src/engine/routine.h"

/* How often a scan's body runs each time that the scan does. */
int64_t wf_scan_turns(const wf_step *scan);

/* What a device sends in one collective, within one process; traffic.h has other deals. For ragged
 * rows it is the most that it can be. */
int64_t wf_step_sent_bytes(const wf_routine *routine, int64_t position, int device);

typedef struct {
    double flops; /* ragged rows count as spread evenly over the experts */
    int64_t sent_bytes;
} wf_cost;

/* Of one call. */
wf_cost wf_routine_cost(const wf_routine *routine, int device);

#endif
