/* Running a collective, as rounds.h describes it. The members of a station meet, read each other's
 * slices, write only their own, and meet again before anyone may change what the others were
 * reading. If the group has other stations, a round starts with a trip: the members pack their
 * parcels, and the first sends them all. */
#include <assert.h>

#include "src/engine/member.h"

static_assert(WF_COUNT(((wf_traffic){0}).collectives) == WF_COLLECTIVE_KINDS, "one count a kind");

/* Totals are spread from result to result. */
static void pack_copy(const wf_member *me, wf_round round, const wf_packet *packet)
{
    const wf_parcel *parcel = &packet->parcel;
    const int source = parcel->operand + (round.kind == WF_ROUND_SPREAD ? me->c.step->in_count : 0);
    const wf_view *slice = &wf_member_task(&me->c, me->number)->call.in[source];
    const wf_box held = wf_held_box(&me->c, source, me->number);
    wf_move_overlap(parcel->rounded ? WF_MOVE_NARROW : WF_MOVE_COPY, slice->dtype,
                    (wf_block){packet->data, &parcel->box}, (wf_block){slice->data, &held});
}

/* Only a ring has parcels for the same operand in successive rounds of a sum. */
static void pack(const wf_member *me, wf_round round, const wf_trip *trip)
{
    for (int i = 0; i < trip->out.packet_count; i++) {
        const wf_packet *packet = &trip->out.packets[i];
        if (packet->parcel.packer != me->number)
            continue;
        me->device->traffic.between_bytes += wf_network_bytes(&me->c, round, &packet->parcel);
        if (packet->in_slice)
            continue;
        if (round.kind != WF_ROUND_SUM)
            pack_copy(me, round, packet);
        else
            wf_pack_sum(me, packet,
                        round.index > 0 ? trip[-1].arrivals[packet->parcel.operand] : NULL);
    }
}

bool wf_send_mail(const wf_member *me, const wf_mail *out, const wf_mail *in)
{
    me->device->traffic.messages += out->message_count;
    return wf_device_exchange(me->device, out->messages, out->message_count, in->messages,
                              in->message_count);
}

static bool sum_natively(const wf_member *me, wf_round round, const wf_trip *trip)
{
    const wf_dtype dtype = wf_native_dtype(round);
    const wf_native_sum sum = {dtype, (int)(trip->out.bytes / wf_dtype_size(dtype)), trip->out.room,
                               trip->in.room,
                               me->c.step->kind == WF_STEP_REDUCE_SCATTER ? trip->stripes : NULL};
    me->device->traffic.messages++;
    return wf_device_sum_natively(me->device, me->post->circle, &sum);
}

static bool travel(const wf_member *me, wf_round round, const wf_trip *trip)
{
    return wf_round_is_native(&me->c, round) ? sum_natively(me, round, trip)
                                             : wf_send_mail(me, &trip->out, &trip->in);
}

static bool make_trip(const wf_member *me, wf_round round, const wf_trip *trip)
{
    pack(me, round, trip);
    if (!wf_member_meet(me))
        return false;
    if (trip->out.message_count + trip->in.message_count == 0)
        return true;
    return (!wf_member_leads(me) || travel(me, round, trip)) && wf_member_meet(me);
}

/* A member's result, while it takes what it wants of one operand. */
typedef struct {
    const wf_member *me;
    wf_round round;
    int operand;
    wf_move move;
    const wf_view *slice;
    wf_box box;
} taking;

/* Those that givers before `end` sent. Returns the rest. */
static const wf_packet *take_packets(const taking *t, const wf_packet *packet, int end)
{
    for (; packet && packet->parcel.packer < end; packet = packet->next)
        if (!packet->in_slice || packet->parcel.taker != t->me->number)
            wf_move_overlap(packet->parcel.rounded ? WF_MOVE_WIDEN : t->move, t->slice->dtype,
                            (wf_block){t->slice->data, &t->box},
                            (wf_block){packet->data, &packet->parcel.box});
    return packet;
}

static void take_from(const taking *t, int giver)
{
    const wf_collective *c = &t->me->c;
    if (giver == t->me->number && c->step->in[t->operand]->root == c->step->out[t->operand]->root)
        return;
    const wf_view *slice = &wf_member_task(c, giver)->call.in[t->operand];
    const wf_box offered = wf_offered_box(c, t->round, t->operand, giver);
    const int64_t count =
        wf_move_overlap(t->move, slice->dtype, (wf_block){t->slice->data, &t->box},
                        (wf_block){slice->data, &offered});
    wf_count_read(t->me, giver, count * wf_dtype_size(slice->dtype));
}

/* These are flat, and often only a few, so they are not worth boxes. */
static void take_totals(const wf_member *me, int operand)
{
    const wf_collective *c = &me->c;
    const wf_span here = wf_members_here(c);
    const wf_view *own = &wf_member_task(c, me->number)->call.out[operand];
    const int64_t count = wf_shape_count(&own->shape);
    for (int giver = here.first; giver < here.first + here.count; giver++) {
        if (giver == me->number)
            continue;
        const wf_stripe share = wf_share_of_totals(c, operand, count, giver);
        const int64_t bytes = share.size * wf_dtype_size(own->dtype);
        memcpy(wf_view_at(own, share.first),
               wf_view_at(&wf_member_task(c, giver)->call.out[operand], share.first),
               (size_t)bytes);
        wf_count_read(me, giver, bytes);
    }
}

/* In the order of the givers, so the bits of a halo sum do not vary. */
static void take_boxes(const wf_member *me, wf_round round, int operand, const wf_packet *arrivals)
{
    const wf_collective *c = &me->c;
    const wf_span here = wf_members_here(c);
    const taking t = {me,
                      round,
                      operand,
                      round.kind == WF_ROUND_ADD ? WF_MOVE_ADD : WF_MOVE_COPY,
                      &wf_member_task(c, me->number)->call.out[operand],
                      wf_wanted_box(c, round, operand, me->number)};
    if (round.kind == WF_ROUND_ADD)
        wf_view_fill(t.slice, 0);
    arrivals = take_packets(&t, arrivals, here.first);
    if (round.kind != WF_ROUND_SPREAD)
        for (int giver = here.first; giver < here.first + here.count; giver++)
            take_from(&t, giver);
    take_packets(&t, arrivals, c->party->size);
}

static void take(const wf_member *me, wf_round round, const wf_trip *trip)
{
    const wf_collective *c = &me->c;
    const bool local = wf_round_is_local(c, round);
    const bool sums = round.kind == WF_ROUND_SUM && (local || wf_round_is_native(c, round));
    const bool spreads = round.kind == WF_ROUND_SPREAD;
    for (int i = 0; i < c->step->in_count; i++) {
        const wf_packet *arrivals = trip ? trip->arrivals[i] : NULL;
        if (sums && (!trip || wf_round_has(c, round, i)))
            wf_take_sum(me, i, arrivals);
        if (spreads && local)
            take_totals(me, i);
        if (spreads ? arrivals != NULL : round.kind != WF_ROUND_SUM)
            take_boxes(me, round, i, arrivals);
    }
}

static bool run_within_rank(const wf_member *me)
{
    const wf_collective *c = &me->c;
    for (wf_round round = wf_first_round(c); round.index < round.count;
         round = wf_next_round(c, round)) {
        take(me, round, NULL);
        if (!wf_member_meet(me))
            return false;
    }
    return true;
}

static bool readdress_rows(const wf_member *me)
{
    if (wf_member_leads(me))
        wf_post_address(me->post, &me->c);
    return wf_member_meet(me);
}

static bool run_across_ranks(const wf_member *me)
{
    const wf_collective *c = &me->c;
    if (wf_member_task(c, me->number)->rows && !readdress_rows(me))
        return false;
    const wf_trip *trip = me->post->trips;
    for (wf_round round = wf_first_round(c); round.index < round.count;
         round = wf_next_round(c, round), trip++) {
        if (!make_trip(me, round, trip))
            return false;
        take(me, round, trip);
    }
    return wf_member_meet(me);
}

static bool run(const wf_member *me)
{
    if (wf_step_moves_rows(me->c.step))
        return wf_exchange_rows(me);
    return me->post ? run_across_ranks(me) : run_within_rank(me);
}

bool wf_run_collective(wf_device *device, const wf_routine *routine, int64_t position)
{
    const wf_task *task = &routine->instances[device->number].tasks[position];
    const wf_seat *seat = &device->seats[task->step->axes];
    wf_member me = {
        wf_collective_of(routine->program, task->step, &seat->group->party, seat->member), device,
        seat->member, task->post};
    me.c.instances = routine->instances;
    if (!wf_meet(device, seat))
        return false;
    device->traffic.collectives[task->step->kind]++;
    device->in_collective = true;
    const bool done = run(&me);
    device->in_collective = false;
    return done;
}
