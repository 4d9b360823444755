/* Where the time goes when devices repeat some work, measured around each step of its programs. */
#ifndef WF_ENGINE_PROFILE_H
#define WF_ENGINE_PROFILE_H

#include <jansson.h>

#include "src/engine/engine.h"

typedef struct {
    const char *unit; /* what one turn is: "step", "gradient" */
    int64_t turns;    /* how many to time; 0 for about a second's worth, and at least 3 */
    void *context;
    /* Called on every device of the first team, as a driver is. Turns count from 0. */
    bool (*take_turn)(void *context, wf_device *device, int64_t turn, wf_error *err);
} wf_workload;

/* Takes some turns to warm up, and times those that follow. Returns a new reference to this:
 *
 *   {"unit": "step", "turns": 5, "seconds": 0.2, "plain_seconds": 0.2, "kernels": "avx2",
 *    "parts": {"ops": 0.17, "collectives": 0.01, "waiting": 0.015, "outside": 0.005},
 *    "ops": [{"op": "product", "calls": 50, "seconds": 0.15, "flops": 4e10, "bytes": 3e8}],
 *    "steps": [{"op": "product", "name": "layer0/attention", "calls": 1, "seconds": 0.01,
 *               "flops": 1e9, "bytes": 1e7, "inputs": [[["batch", 8], ...]], "outputs": [...]}],
 *    "devices": [{"device": 0, "computing": 0.17, "communicating": 0.01, "waiting": 0.02}],
 *    "collectives": [{"op": "all-reduce", "axes": ["data"], "name": "loss", "tensors": 1,
 *                     "calls": 1, "seconds": 0.01, "waiting": 0.01, "sent_bytes": 4}]}
 *
 * All figures are for one turn, and lists but "devices" have the costliest first. Times are means
 * over the devices, and "flops" and "bytes" their totals: the bytes are those of the operands, and
 * only an op with a rule for its cost has "flops". "steps" are the single steps that "ops" add up;
 * a chain or a scan is one step. Shapes and "sent_bytes" are the last device's.
 *
 * The parts add up to "seconds". "outside" is what the driver does between calls, such as making
 * batches. "plain_seconds" is a turn of the warm-up, in which no step reads the clock. */
json_t *wf_engine_profile(wf_engine *engine, const wf_workload *workload, wf_error *err);

#endif
