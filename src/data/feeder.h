/* Giving a program its batches. Each device makes only the examples of its own stripe. */
#ifndef WF_DATA_FEEDER_H
#define WF_DATA_FEEDER_H

#include "src/data/dataset.h"
#include "src/engine/engine.h"

/* Read-only once started. */
typedef struct {
    const wf_dataset *data;
    const wf_executable *program;
    wf_form form;
    int64_t batch;
    int inputs[WF_MAX_FIELDS]; /* the program's, for each field; -1 if it does not read it */
    int64_t example_bytes;
    char *examples; /* room for one on each device */
} wf_feeder;

/* `program` was loaded into `engine` from `graph`. Fails unless the data fits the graph's inputs.
 * The data and the program must outlive the feeder. */
bool wf_feeder_start(wf_feeder *feeder, const wf_dataset *data, const wf_graph *graph,
                     const wf_engine *engine, const wf_executable *program, wf_error *err);
/* Fills the device's slices of the batch that begins with `first`. */
void wf_feeder_feed(const wf_feeder *feeder, wf_device *device, wf_example first);
/* Accepts a feeder that is {0}. */
void wf_feeder_clear(wf_feeder *feeder);

#endif
