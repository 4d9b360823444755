/* How long one device takes over one step that it runs alone. */
#ifndef WF_ENGINE_PACE_H
#define WF_ENGINE_PACE_H

#include "src/engine/machine.h"
#include "src/engine/routine.h"

/* A core at work on some programs. */
typedef struct {
    const wf_machine *machine;
    double far_rate; /* bytes a second, of operands too long to have stayed near it */
} wf_pace;

/* `footprint` is the bytes that the devices of one rank go through in a step. */
wf_pace wf_pace_of(const wf_machine *machine, double footprint);

/* Gives each ragged slice of the instance the rows to reckon with, and not the most. */
void wf_expect_rows(wf_instance *instance);

/* Of a kernel or a copy. */
double wf_task_seconds(const wf_pace *pace, const wf_program *program, const wf_task *task);

#endif
