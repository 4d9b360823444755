/* What a program would do on a mesh, worked out without threads or memory for it. */
#ifndef WF_ENGINE_PLAN_H
#define WF_ENGINE_PLAN_H

#include <jansson.h>

#include "src/engine/engine.h"
#include "src/engine/estimate.h"

/* Returns a new reference to an object like this, or NULL if the layout is illegal:
 *
 *   {"mesh": "data:2", "layout": "batch:data",
 *    "devices": [{"device": 0, "coordinates": {"data": 0}, "flops": 1.2e9,
 *                 "variable_bytes": 1024, "working_bytes": 4096, "sent_bytes": 512}],
 *    "tensors": [{"name": "tokens", "role": "input" | "weight" | "state", "dtype": "int32",
 *                 "shape": [["batch", 5], ["length", 8]],
 *                 "split": [{"dim": "batch", "axis": "data", "bounds": [0, 2, 5]}],
 *                 "shared": [the same, for stripes that replicas keep instead of copies],
 *                 "owner": {"data": 1}, along the axes where one replica keeps it for all}],
 *    "owners": {"head/weight": {"coordinates": {"data": 1}, "numbers": 4096}},
 *    "collectives": [{"kind": "all-reduce" | "reduce-scatter" | "all-gather" | "all-to-all" |
 *                             "halo" | "halo-sum",
 *                     "axes": ["data"], "times": 1, "sent_bytes": 512, "bound": false,
 *                     "pack": its number among the packs of gradients, or 0,
 *                     "tensors": [{"name": "layer0/attention product",
 *                                  "slice": [["d_model", 4]], "why": "sum over batch"}]}],
 *    "memory": {"weights": 512, "state": 512, "working": 4096, "total": 5120, "available": 8e9},
 *    "warnings": ["..."]}
 *
 * Collectives are in the order in which they run, each `times` a call (more than once in a scan).
 * Their slices and bytes are those of the device that sends most. With `bound`, the bytes depend on
 * the routing and the figure is the most that they can be. Of more than 64 devices, only 8 have
 * figures, and stand for all. */
json_t *wf_plan(const wf_request *request, const wf_sharding *sharding, wf_error *err);
/* The same for a step of several programs. With a machine, the memory available is that of the
 * ranks in use, and there is also
 *
 *    "estimate": {"seconds": 0.015, "communicating": 0.001, "one_device_seconds": 0.028,
 *                 "speedup": 1.87, "cores": 2, "efficiency": 0.93, "rank_memory": 2.8e7,
 *                 "network_bytes": 0, "machine": {as wf_machine_describe has it}} */
json_t *wf_plan_work(const wf_work *work, const wf_sharding *sharding, const wf_machine *machine,
                     wf_error *err);
/* A new reference to a value for "times": a whole number, unless only some steps have the call. */
json_t *wf_times_json(double times);

#endif
