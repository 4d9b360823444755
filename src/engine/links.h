/* How long a collective takes, within a process and between ranks. */
#ifndef WF_ENGINE_LINKS_H
#define WF_ENGINE_LINKS_H

#include "src/engine/machine.h"
#include "src/shard/program.h"

/* How the groups along some axes lie on a machine. */
typedef struct {
    const wf_machine *machine;
    int size;     /* of a group */
    int stations; /* the most ranks that one spans */
    int in_rank;  /* the devices of a rank, in all groups */
} wf_span_of_groups;

wf_span_of_groups wf_span_groups(const wf_machine *machine, const wf_sharding *sharding, int teams,
                                 wf_axes axes);

/* How many devices take turns on the busiest core. */
double wf_crowding(const wf_machine *machine, int devices);

/* What the busiest rank sends to others in a collective. */
typedef struct {
    double bytes;
    double messages;
    double rounds; /* each of which waits for the one before */
} wf_crossing;

/* Worked out as if all stripes were equal, from what one device sends. */
wf_crossing wf_even_crossing(const wf_span_of_groups *span, wf_step_kind kind, double sent_bytes);

/* Of a collective or a guard, once all members have come. */
double wf_meeting_seconds(const wf_span_of_groups *span, wf_step_kind kind, double sent_bytes,
                          const wf_crossing *crossing);

#endif
