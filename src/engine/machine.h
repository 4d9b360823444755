/* A machine, as far as the time of a step depends on it: this one, or one that is only described.
 */
#ifndef WF_ENGINE_MACHINE_H
#define WF_ENGINE_MACHINE_H

#include <jansson.h>

#include "src/engine/ranks.h"

/* What one core does in a second while all are busy, in float32. */
typedef struct {
    double flops;         /* of a large matrix product */
    double rounded_flops; /* the same with bfloat16 factors */
    double functions;     /* elements through exp */
    double calls;         /* of a kernel that has nothing to do */
    double cache_bytes;   /* read and written in the cache */
    double memory_bytes;  /* likewise beyond it */
    double shared_bytes;  /* taken from what another core has just written */
    double meetings;      /* with the other cores of its process */
} wf_core_rates;

/* A plain value. All but `ranks` is of one rank. */
typedef struct {
    int ranks;
    int cores;
    int64_t memory; /* bytes */
    int64_t cache;  /* the bytes that stay in the last level of it */
    int lanes;      /* float32 numbers in a vector */
    wf_core_rates rates;
    double bandwidth; /* bytes a second to the other ranks; 0 if there are none */
    double latency;   /* seconds until a short message has arrived */
    bool stated;      /* it is not the one that this process runs on */
} wf_machine;

/* The machine of these ranks. The first call in a process takes some tens of milliseconds to
 * measure it. */
bool wf_machine_measure(wf_machine *machine, const wf_ranks *ranks, wf_error *err);

/* How another machine differs, in the user's words. {0} and NULL leave a figure as it is. */
typedef struct {
    int64_t ranks;
    int64_t cores;
    const char *bandwidth; /* "10Gbit", "1.25GB/s" */
    const char *latency;   /* "50us" */
    const char *memory;    /* "64GiB" */
    const char *gflops;    /* of a core: "80" */
} wf_machine_changes;

bool wf_machine_change(wf_machine *machine, const wf_machine_changes *changes, wf_error *err);

/* Reads an amount of memory such as "512MiB" or "1.5GB". `what` names it in a message. */
bool wf_parse_memory(const char *what, const char *text, int64_t *bytes, wf_error *err);

/* How many of so many devices the fullest rank has. */
int wf_machine_devices_in_rank(const wf_machine *machine, int devices);

/* Returns a new reference: {"ranks": 2, "cores": 8, "memory": 8e9, "flops": 8e10,
 * "memory_rate": 1e10, "bandwidth": 1.25e9, "latency": 5e-5, "stated": true} */
json_t *wf_machine_describe(const wf_machine *machine);

#endif
