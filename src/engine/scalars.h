/* A scan's body as one list of instructions on single numbers. On a handful of elements, calling a
 * kernel costs many times its arithmetic, and a body pays that in every turn. So its small float64
 * maps, reductions, products and copies are spelled out; other steps run as they are. */
#ifndef WF_ENGINE_SCALARS_H
#define WF_ENGINE_SCALARS_H

#include "src/engine/engine.h"
#include "src/engine/routine.h"

typedef struct wf_instruction wf_instruction;

/* For an instance that has its memory, in whose arena they live. */
const wf_instruction *wf_spell_out(wf_instance *instance, wf_error *err);
/* As wf_run_routine, with the key that the instance has. */
bool wf_run_instructions(wf_device *device, const wf_routine *routine, const wf_instruction *list);

#endif
