#include "src/engine/post.h"

#include <inttypes.h>
#include <limits.h>

#include "src/engine/rows.h"

/* Lays out one way of a trip. Without instances it only counts. */
typedef struct {
    const wf_collective *c;
    wf_round round;
    bool outward;
    wf_mail *mail;
    int channel;
    int peer;          /* a station */
    int64_t shared_at; /* in the room: the rest of the message that its small parcels share */
} sorter;

static void visit(sorter *s, wf_parcel_visitor *visitor, void *context)
{
    const int here = s->c->station;
    wf_visit_parcels(s->c, s->round, s->outward ? here : s->peer, s->outward ? s->peer : here,
                     visitor, context);
}

static void *in_room(const sorter *s, int64_t offset)
{
    return s->c->instances ? s->mail->room + offset : NULL;
}

static int64_t take_room(const sorter *s, int64_t bytes)
{
    const int64_t offset = s->mail->bytes;
    s->mail->bytes += wf_round_is_native(s->c, s->round) ? bytes : wf_align(bytes);
    return offset;
}

static void add_message(const sorter *s, void *data, int64_t bytes)
{
    if (s->c->instances)
        s->mail->messages[s->mail->message_count] =
            (wf_message){wf_station_rank(s->c->party, s->peer), s->channel, data, bytes};
    s->mail->message_count++;
}

/* Whether a parcel can be sent from a slice, or received into one; if so it is put there. Ragged
 * rows may be few enough to share a message, so they always have room. */
static bool place_in_slice(const sorter *s, wf_packet *packet)
{
    const wf_parcel *parcel = &packet->parcel;
    const wf_step *step = s->c->step;
    const bool is_added = s->round.kind == WF_ROUND_SUM || s->round.kind == WF_ROUND_ADD;
    if (!parcel->alone || (is_added && !s->outward) ||
        (!s->c->instances && step->in[parcel->operand]->counts) ||
        (s->outward && s->round.kind == WF_ROUND_SUM && s->round.index > 0))
        return false;
    const bool in_result = !s->outward || s->round.kind == WF_ROUND_SPREAD;
    const int index = parcel->operand + (in_result ? step->in_count : 0);
    const int member = s->outward ? parcel->packer : parcel->taker;
    const wf_box held = wf_held_box(s->c, index, member);
    if (!wf_box_is_stretch(&parcel->box, &held))
        return false;
    if (s->c->instances)
        packet->data = wf_view_at(&wf_member_task(s->c, member)->call.in[index],
                                  wf_box_offset(&parcel->box, &held));
    return true;
}

static void add_packet(void *context, const wf_parcel *parcel)
{
    sorter *s = context;
    wf_packet packet = {*parcel};
    packet.in_slice = place_in_slice(s, &packet);
    if (!packet.in_slice)
        packet.data = in_room(s, parcel->alone ? take_room(s, parcel->bytes) : s->shared_at);
    if (parcel->alone)
        add_message(s, packet.data, parcel->bytes);
    else
        s->shared_at += parcel->bytes;
    if (s->c->instances)
        s->mail->packets[s->mail->packet_count] = packet;
    s->mail->packet_count++;
}

static void add_if_shared(void *bytes, const wf_parcel *parcel)
{
    *(int64_t *)bytes += parcel->alone ? 0 : parcel->bytes;
}

static void sort_mail(sorter s, int *stripes)
{
    s.mail->packet_count = s.mail->message_count = 0;
    s.mail->bytes = 0;
    for (s.peer = 0; s.peer < s.c->party->station_count; s.peer++) {
        int64_t shared = 0;
        visit(&s, add_if_shared, &shared);
        s.shared_at = take_room(&s, shared);
        if (shared > 0)
            add_message(&s, in_room(&s, s.shared_at), shared);
        if (stripes)
            stripes[s.peer] = (int)(shared / wf_dtype_size(wf_native_dtype(s.round)));
        visit(&s, add_packet, &s);
    }
}

static void sort_trip(wf_trip *trip, const wf_collective *c, wf_round round, int channel)
{
    sort_mail((sorter){c, round, true, &trip->out, channel}, trip->stripes);
    sort_mail((sorter){c, round, false, &trip->in, channel}, NULL);
}

static bool give_lists(wf_mail *mail, wf_arena *arena, wf_error *err)
{
    mail->packets = wf_arena_alloc(arena, mail->packet_count, sizeof *mail->packets, err);
    mail->messages = wf_arena_alloc(arena, mail->packet_count, sizeof *mail->messages, err);
    return mail->packets && mail->messages;
}

static bool make_trip(wf_trip *trip, const wf_collective *c, wf_round round, wf_arena *arena,
                      wf_error *err)
{
    sort_trip(trip, c, round, 0);
    trip->arrivals = wf_arena_alloc(arena, c->step->in_count, sizeof *trip->arrivals, err);
    if (!trip->arrivals || !give_lists(&trip->out, arena, err) ||
        !give_lists(&trip->in, arena, err))
        return false;
    if (!wf_round_is_native(c, round))
        return true;
    const int64_t count = trip->out.bytes / wf_dtype_size(wf_native_dtype(round));
    if (count > INT_MAX)
        return wf_fail(err,
                       "a sum has %" PRId64 " elements, but MPI's own takes %d at most; "
                       "use another all-reduce than native",
                       count, INT_MAX);
    trip->stripes = wf_arena_alloc(arena, c->party->station_count, sizeof *trip->stripes, err);
    return trip->stripes != NULL;
}

/* A round packs what the one before it received, so the two ways never share room. Fewer ragged
 * rows may leave the messages less well aligned, which costs at most a line each. */
static bool make_trips(wf_post *post, const wf_collective *c, wf_arena *arena, wf_error *err)
{
    int count = 0;
    for (wf_round r = wf_first_round(c); r.index < r.count; r = wf_next_round(c, r))
        count++;
    wf_trip *trip = post->trips = wf_arena_alloc(arena, count, sizeof *post->trips, err);
    if (!trip)
        return false;
    int64_t in_bytes = 0;
    for (wf_round r = wf_first_round(c); r.index < r.count; r = wf_next_round(c, r), trip++) {
        if (!make_trip(trip, c, r, arena, err))
            return false;
        const int64_t slack = (int64_t)WF_ALIGNMENT * c->party->station_count;
        post->out_bytes = wf_max_i64(post->out_bytes, wf_align(trip->out.bytes) + slack);
        in_bytes = wf_max_i64(in_bytes, trip->in.bytes + slack);
    }
    post->bytes = post->out_bytes + in_bytes;
    return true;
}

static bool find_circle(wf_post *post, const wf_collective *c, wf_ranks *ranks, wf_error *err)
{
    bool needed = false;
    for (wf_round r = wf_first_round(c); r.index < r.count; r = wf_next_round(c, r))
        needed |= wf_round_is_native(c, r);
    if (!needed)
        return true;
    int members[WF_MAX_DEVICES];
    for (int station = 0; station < c->party->station_count; station++)
        members[station] = wf_station_rank(c->party, station);
    post->circle = wf_ranks_circle(ranks, post->channel, members, c->party->station_count, err);
    return post->circle != NULL;
}

wf_post *wf_post_new(const wf_collective *c, wf_ranks *ranks, int channel, wf_arena *arena,
                     wf_error *err)
{
    wf_post *post = wf_arena_alloc(arena, 1, sizeof *post, err);
    if (!post)
        return NULL;
    post->channel = channel;
    const bool made = wf_step_moves_rows(c->step) ? wf_plan_rows(post, c, arena, err)
                                                  : make_trips(post, c, arena, err);
    return made && find_circle(post, c, ranks, err) ? post : NULL;
}

static void link_arrivals(const wf_trip *trip, int operands)
{
    for (int i = 0; i < operands; i++)
        trip->arrivals[i] = NULL;
    for (int i = trip->in.packet_count - 1; i >= 0; i--) {
        wf_packet *packet = &trip->in.packets[i];
        packet->next = trip->arrivals[packet->parcel.operand];
        trip->arrivals[packet->parcel.operand] = packet;
    }
}

void wf_post_address(wf_post *post, const wf_collective *c)
{
    char *scratch = wf_member_task(c, wf_members_here(c).first)->call.scratch;
    wf_trip *trip = post->trips;
    for (wf_round r = wf_first_round(c); trip && r.index < r.count; r = wf_next_round(c, r)) {
        trip->out.room = scratch;
        trip->in.room = scratch + post->out_bytes;
        sort_trip(trip, c, r, post->channel);
        link_arrivals(trip++, c->step->in_count);
    }
}
