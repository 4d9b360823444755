/* Giving a program its batches. Each device makes only the examples of its own stripe. */
#ifndef WF_DATA_FEEDER_H
#define WF_DATA_FEEDER_H

#include "src/data/batches.h"
#include "src/engine/engine.h"

/* Read-only once started. */
typedef struct {
    const wf_batch_plan *plan;
    const wf_bucket *bucket;
    const wf_executable *program;
    int inputs[WF_MAX_FIELDS]; /* the program's, for each field; -1 if it does not read it */
    int64_t example_bytes;
    char *examples; /* room for one on each device */
} wf_feeder;

/* `program` was loaded into `engine` from a graph of the bucket's sizes. The plan and the program
 * must outlive the feeder. */
bool wf_feeder_start(wf_feeder *feeder, const wf_batch_plan *plan, int bucket,
                     const wf_engine *engine, const wf_executable *program, wf_error *err);
/* Fills the device's slices of a batch of the feeder's bucket. */
void wf_feeder_feed(const wf_feeder *feeder, wf_device *device, const wf_batch *batch);
/* Accepts a feeder that is {0}. */
void wf_feeder_clear(wf_feeder *feeder);

#endif
