/* What a program is to compute. */
#ifndef WF_SHARD_REQUEST_H
#define WF_SHARD_REQUEST_H

#include "src/graph/graph.h"

typedef struct {
    wf_value *variable;
    wf_value *value; /* of the variable's shape and type */
} wf_write;

typedef enum {
    WF_OUTPUTS_SPLIT,     /* each device has its stripe, as the layout says */
    WF_OUTPUTS_WHOLE,     /* each device has all of each, so a driver can branch on them */
    WF_OUTPUTS_UNREDUCED, /* split, and a sum over devices is left as each device's own term */
} wf_output_form;

/* Borrowed only while the program is made: it keeps a copy of what it needs of the graph. If
 * building the graph failed, making the program fails with that error. */
typedef struct {
    const wf_graph *graph;
    wf_value *const *outputs;
    int output_count;
    wf_output_form form;
    /* Writes come last, so everything else sees the old values. */
    const wf_write *writes;
    int write_count;
    /* Or else each comes where its variable is in the graph, which must be after its value, so
     * that not all values are held at once. Only for a program that reads no variable. */
    bool writes_early;
    /* Optional: a real scalar. Unless it is finite, no device writes. */
    wf_value *guard;
    /* Optional: the graph that this one is made from. Its marks then decide the owners. */
    const wf_graph *original;
    /* Optional: where every input arrives and every output is left, whatever the layout says. */
    const struct wf_placement *arrival;
    const struct wf_placement *departure;
} wf_request;

#endif
