/* What carries messages between ranks: a small part of MPI. Only one thread
 * of a rank calls it at a time. No call waits or fails; a link that breaks ends the job. */
#ifndef WF_ENGINE_RANKS_TRANSPORT_H
#define WF_ENGINE_RANKS_TRANSPORT_H

#include <sched.h>

#include "src/engine/ranks.h"

enum { WF_ANY = -1, WF_LAST_TAG = WF_CHANNELS };

typedef struct {
    int peer;
    int tag;
    int bytes;
} wf_envelope;

/* A send or a receive that has begun. Its buffer is in use until a test says that it has ended. */
typedef struct {
    void *handle;
} wf_transfer;

typedef enum {
    WF_TRANSFER_PENDING,
    WF_TRANSFER_DONE,
    WF_TRANSFER_CANCELLED,
    WF_TRANSFER_MISFIT, /* a receive that met a message of another size */
} wf_transfer_state;

/* A receive or a probe meets the oldest message of a peer that fits it. A send may be done at once,
 * or only when it has been received. */
typedef struct {
    void *link; /* the first argument of each function */
    int count;
    int index;
    int piece_bytes; /* longer messages are cut up */
    wf_transfer (*send)(void *link, wf_envelope to, const void *data);
    wf_transfer (*receive)(void *link, wf_envelope from, void *data);
    /* `bytes` is what a receive expects, and WF_ANY for a send. */
    wf_transfer_state (*test)(void *link, wf_transfer *transfer, int bytes);
    /* Only for a receive, which must still be tested, as it may have met its message. */
    void (*cancel)(void *link, wf_transfer *transfer);
    /* Looks for a message that no receive has met, and completes the envelope. Its peer and its tag
     * may be WF_ANY. */
    bool (*probe)(void *link, wf_envelope *envelope);
    /* Unlike the rest this waits, for the other members, which are known to be on their way. */
    void *(*open_circle)(void *link, int channel, const int *members, int count);
    /* Tested like a send. It ends only if all members start it, and cannot be cancelled. */
    wf_transfer (*sum)(void *circle, const wf_native_sum *sum);
    void (*close_circle)(void *circle);
    /* Called only if all ranks are about to, with nothing in flight. */
    void (*close)(void *link);
} wf_transport;

/* The one symbol of the module weft-mpi.so, under the name wf_mpi_module. */
typedef struct {
    bool (*open)(wf_transport *transport, wf_error *err);
    const char *(*version)(void); /* "Open MPI v4.1.4"; it does not start MPI */
} wf_transport_module;

/* Loads it. Fails if weft was built without MPI. */
const wf_transport_module *wf_transport_module_load(wf_error *err);

/* What a rank says of itself at the start. */
typedef struct {
    char version[64];
    char host[72];
    char kernel_sets[8][24]; /* that it offers, fastest first; the rest are empty */
    int64_t host_cores;
    int64_t host_bytes;
    cpu_set_t allowed;
} wf_greeting;

/* This process's own. */
wf_greeting wf_greeting_here(void);
/* What wf_ranks_start does once it has a transport, which this takes over. All ranks call it. */
wf_ranks *wf_ranks_join(const wf_transport *transport, const wf_greeting *own, wf_error *err);
/* Times some messages for wf_ranks_link, in a few milliseconds. All ranks call it. */
bool wf_ranks_measure_link(wf_ranks *ranks, wf_error *err);
/* The first of rank 0's kernel sets that all offered. */
const char *wf_ranks_kernel_set(const wf_ranks *ranks);

#endif
