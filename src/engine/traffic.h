/* What a program's collectives send, worked out from shapes alone, for any deal of the devices to
 * ranks. It needs no ranks, no engine and no memory, and equals what the engine counts. */
#ifndef WF_ENGINE_TRAFFIC_H
#define WF_ENGINE_TRAFFIC_H

#include "src/engine/party.h"
#include "src/shard/program.h"

typedef struct {
    int64_t within_bytes;  /* that devices read from the memory of others in their rank */
    int64_t between_bytes; /* that leave the rank */
    int64_t messages;      /* in which those leave */
    int64_t trips;         /* how often a group waits for the network, one time after another */
} wf_sending;

/* How to count the experts' ragged rows, whose number the routing decides. */
typedef enum { WF_ROWS_AT_MOST, WF_ROWS_EXPECTED } wf_row_guess;

/* One collective step, from all the devices of a rank. Its groups work side by side, so `trips` is
 * the most that any makes. It takes a time in proportion to the operands and the devices of those
 * groups, so with many ranks ask for only a few: the last has the largest stripes. */
wf_sending wf_rank_sending(const wf_program *program, const wf_step *step, wf_deal deal, int rank,
                           wf_row_guess guess);
/* The same from one device. The first of a group's devices in a rank has all its messages and
 * trips. */
wf_sending wf_device_sending(const wf_program *program, const wf_step *step, wf_deal deal,
                             int device, wf_row_guess guess);

#endif
