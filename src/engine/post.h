/* The messages of one collective in one station, worked out when its program is loaded. Parcels
 * that cannot go straight from slice to slice wait in the scratch of the station's first member. */
#ifndef WF_ENGINE_POST_H
#define WF_ENGINE_POST_H

#include "src/engine/ranks.h"
#include "src/engine/rounds.h"

/* A parcel, and where it is. */
typedef struct wf_packet {
    wf_parcel parcel;
    void *data;
    bool in_slice;                /* of its packer or its taker, so that one need not copy it */
    const struct wf_packet *next; /* of those that arrive for its operand, by their givers */
} wf_packet;

/* All that goes one way in a round. */
typedef struct {
    wf_packet *packets;
    int packet_count;
    wf_message *messages;
    int message_count;
    char *room;
    int64_t bytes; /* of that, in use */
} wf_mail;

typedef struct {
    wf_mail out;
    wf_mail in;
    const wf_packet **arrivals; /* the first, by operand */
    int *stripes; /* in a native round: the elements of `out` that are for each station */
} wf_trip;

struct wf_post {
    int channel;
    wf_circle *circle; /* if some round is native */
    wf_trip *trips;    /* one for each round */
    int64_t out_bytes; /* of the scratch; what arrives has the rest */
    int64_t bytes;
    struct wf_row_post *rows; /* in place of trips, for the experts' rows */
};

/* For a collective without instances. The result lives in the arena. */
wf_post *wf_post_new(const wf_collective *c, wf_ranks *ranks, int channel, wf_arena *arena,
                     wf_error *err);
/* Fills in the trips, once the slices have memory, and again whenever ragged rows have changed. */
void wf_post_address(wf_post *post, const wf_collective *c);

#endif
