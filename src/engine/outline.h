/* The programs of a step, lowered for a mesh but on no engine. Devices are looked at one at a time,
 * so a mesh of any size takes the memory of one. */
#ifndef WF_ENGINE_OUTLINE_H
#define WF_ENGINE_OUTLINE_H

#include "src/engine/routine.h"
#include "src/engine/work.h"

typedef struct wf_outline {
    const wf_work *work;
    wf_sharding sharding; /* of one team */
    int teams;            /* that have a job */
    wf_program *programs[WF_MOST_PARTS];
    wf_routine *routines[WF_MOST_PARTS]; /* without instances */
    wf_buffers leaves; /* the inputs and variables, once each; those of a step first */
    int64_t leaves_in_step;
} wf_outline;

/* Fails on an illegal layout. End with wf_outline_close, whatever the outcome. */
bool wf_outline_open(wf_outline *outline, const wf_work *work, const wf_sharding *sharding,
                     wf_error *err);
void wf_outline_close(wf_outline *outline);

/* What one device of a team keeps, in bytes, and computes in a step. */
typedef struct {
    int64_t weights;
    int64_t state;
    int64_t working;
    double flops; /* ragged rows count as spread evenly over the experts */
} wf_burden;

bool wf_outline_burden(const wf_outline *outline, int device, wf_burden *burden, wf_error *err);

#endif
