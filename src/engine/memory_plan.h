/* Where each buffer of a program lies in a device's working memory. Buffers whose lives do not
 * overlap share memory. One plan serves all devices: it is made for the largest stripes. */
#ifndef WF_ENGINE_MEMORY_PLAN_H
#define WF_ENGINE_MEMORY_PLAN_H

#include "src/shard/program.h"

typedef struct {
    int64_t *offsets; /* by the id of a work or input buffer; for free() */
    int64_t bytes;
} wf_memory_plan;

bool wf_plan_memory(const wf_program *program, wf_memory_plan *plan, wf_error *err);

#endif
