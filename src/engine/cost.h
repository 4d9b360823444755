/* What a routine's steps cost a device, worked out from shapes alone. */
#ifndef WF_ENGINE_COST_H
#define WF_ENGINE_COST_H

#include "src/engine/routine.h"

/* How often a scan's body runs each time that the scan does. */
int64_t wf_scan_turns(const wf_step *scan);

/* What a device sends in one collective, within one process; traffic.h has other deals. For ragged
 * rows it is the most that it can be. */
int64_t wf_step_sent_bytes(const wf_routine *routine, int64_t position, int device);
/* The same in all of one call. */
int64_t wf_routine_sent_bytes(const wf_routine *routine, int device);

/* The arithmetic of a kernel, on the rows that its slices now have. */
double wf_task_flops(const wf_task *task);
/* The part of the bound on a step's ragged rows that a device can expect; 1 if it has none. */
double wf_expected_share(const wf_program *program, const wf_step *step, int device);

#endif
