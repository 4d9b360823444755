/* A model of a step's time, on the programs that would run. Between two meetings the slowest device
 * sets the pace, and nothing overlaps with a collective. */
#ifndef WF_ENGINE_ESTIMATE_H
#define WF_ENGINE_ESTIMATE_H

#include "src/engine/machine.h"
#include "src/engine/work.h"
#include "src/shard/mesh.h"

typedef struct wf_outline wf_outline;

/* Of one step of all the jobs. */
typedef struct {
    double seconds;
    double communicating; /* the part of those that goes to collectives */
    int64_t memory;       /* bytes on the fullest device */
    double sent_bytes;    /* by the busiest device; the experts' rows count as evenly spread */
    double network_bytes; /* from the busiest rank to others */
    double axis_bytes[WF_MAX_MESH_AXES]; /* of `sent_bytes`, along each axis of a team's mesh */
} wf_estimate;

bool wf_outline_estimate(const wf_outline *outline, const wf_machine *machine,
                         wf_estimate *estimate, wf_error *err);
/* Lowers the work first, and so fails on an illegal layout. */
bool wf_work_estimate(const wf_work *work, const wf_sharding *sharding, const wf_machine *machine,
                      wf_estimate *estimate, wf_error *err);

#endif
