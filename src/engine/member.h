/* One device's part in a collective that is running. */
#ifndef WF_ENGINE_MEMBER_H
#define WF_ENGINE_MEMBER_H

#include "src/engine/devices.h"
#include "src/engine/post.h"

typedef struct {
    wf_collective c;
    wf_device *device;
    int number;    /* in its group */
    wf_post *post; /* NULL if the group lies in one rank */
} wf_member;

/* The first member of a station sends and receives for all of it. */
static inline bool wf_member_leads(const wf_member *me)
{
    return me->number == wf_members_here(&me->c).first;
}

/* Waits for the rest of its station. */
static inline bool wf_member_meet(const wf_member *me)
{
    return wf_meet(me->device, &me->device->seats[me->c.step->axes]);
}

static inline void wf_count_read(const wf_member *me, int giver, int64_t bytes)
{
    const int local = me->c.party->devices[giver] - me->device->engine->local.first;
    me->device->read_bytes[local] += giver == me->number ? 0 : bytes;
}

/* collectives.c */

/* Sends and receives the messages. False is as for wf_meet. */
bool wf_send_mail(const wf_member *me, const wf_mail *out, const wf_mail *in);

/* reduce.c */

/* Makes a parcel of a sum. `carried` lists what a ring has brought for its operand, or is NULL. */
void wf_pack_sum(const wf_member *me, const wf_packet *packet, const wf_packet *carried);
/* Makes the member's box of the totals, from its station's terms and those that have arrived. */
void wf_take_sum(const wf_member *me, int operand, const wf_packet *arrivals);

/* rows.c */

bool wf_exchange_rows(const wf_member *me);

#endif
