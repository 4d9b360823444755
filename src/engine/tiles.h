/* Running a chain of steps on one device, tile by tile. */
#ifndef WF_ENGINE_TILES_H
#define WF_ENGINE_TILES_H

#include "src/engine/routine.h"

/* Prepares the kernels of a chain, whose tasks are made, and raises the instance's scratch to what
 * they need. The result lives in the instance's arena. */
wf_tiles *wf_tiles_new(wf_instance *instance, const wf_chain *chain, wf_error *err);
/* Takes the addresses, the error and the interrupt flag that its tasks now have. */
void wf_tiles_bind(wf_tiles *tiles);
/* Returns NULL, or the task at which its error was set. */
const wf_task *wf_tiles_run(const wf_tiles *tiles);

#endif
