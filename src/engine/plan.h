/* What a program would do on a mesh, worked out without threads or memory for it. */
#ifndef WF_ENGINE_PLAN_H
#define WF_ENGINE_PLAN_H

#include <jansson.h>

#include "src/shard/mesh.h"
#include "src/shard/request.h"

/* Returns a new reference to an object like this, or NULL if the layout is illegal:
 *
 *   {"mesh": "data:2", "layout": "batch:data",
 *    "devices": [{"device": 0, "coordinates": {"data": 0}, "flops": 1.2e9,
 *                 "variable_bytes": 1024, "working_bytes": 4096, "sent_bytes": 512}],
 *    "tensors": [{"name": "tokens", "role": "input" | "weight" | "state", "dtype": "int32",
 *                 "shape": [["batch", 5], ["length", 8]],
 *                 "split": [{"dim": "batch", "axis": "data", "bounds": [0, 2, 5]}]}],
 *    "collectives": [{"kind": "all-reduce" | "all-gather" | "all-to-all", "axes": ["data"],
 *                     "times": 1, "sent_bytes": 512, "bound": false,
 *                     "tensors": [{"name": "layer0/attention product",
 *                                  "slice": [["d_model", 4]], "why": "sum over batch"}]}],
 *    "warnings": ["..."]}
 *
 * Collectives are in the order in which they run, each `times` a call (more than once in a scan).
 * Their slices and bytes are those of the last device, whose stripes are the largest. With
 * `bound`, the bytes depend on the routing and the figure is the most that they can be. */
json_t *wf_plan(const wf_request *request, const wf_sharding *sharding, wf_error *err);

#endif
