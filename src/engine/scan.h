/* A scan made ready for one device: the copies that join its body to the rest of the program. */
#ifndef WF_ENGINE_SCAN_H
#define WF_ENGINE_SCAN_H

#include "src/engine/engine.h"
#include "src/engine/routine.h"

/* Sets body->loops, for the scan at `position`. Both routines must have their memory. */
bool wf_plan_scan(wf_routine *routine, int64_t position, wf_error *err);
/* As wf_run_routine. */
bool wf_run_scan(wf_device *device, const wf_task *task, const wf_body *body);

#endif
