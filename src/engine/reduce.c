/* The order in which each algorithm reduces. Between ranks, what a station has summed is an addend.
 * In one process a member reads all the terms itself, in the order and with the rounding that they
 * would have if they travelled. */
#include "src/engine/member.h"
#include "src/engine/sums.h"

typedef struct {
    const wf_member *me;
    int operand;
    const wf_box *box;
    wf_summation summation;
    wf_box held;
    const void *terms[WF_MAX_DEVICES];
    wf_addend addends[WF_MAX_DEVICES];
} sum;

static void begin(sum *s, const wf_member *me, int operand, const wf_box *box)
{
    s->me = me;
    s->operand = operand;
    s->box = box;
    s->held = wf_held_box(&me->c, operand, me->number);
    s->summation = (wf_summation){wf_operand_dtype(&me->c, operand),
                                  wf_operand_join(&me->c, operand), s->terms, &s->held, s->addends};
}

static void append(sum *s, wf_addend addend)
{
    s->addends[s->summation.places] = addend;
    s->summation.places += addend.places;
}

static void add_members(sum *s, wf_span members, int places, bool rounded)
{
    const int64_t bytes = wf_box_count(s->box) * wf_dtype_size(s->summation.dtype);
    for (int member = members.first; member < members.first + members.count; member++) {
        s->terms[member] = wf_member_task(&s->me->c, member)->call.in[s->operand].data;
        wf_count_read(s->me, member, bytes);
    }
    append(s, (wf_addend){NULL, members, places, rounded});
}

static void add_packet(sum *s, const wf_packet *packet, int places)
{
    append(s, (wf_addend){packet->data, {0}, places, packet->parcel.rounded});
}

/* The first from there on that is for a taker, or NULL. */
static const wf_packet *packet_for(const wf_packet *packet, int taker)
{
    while (packet && packet->parcel.taker != taker)
        packet = packet->next;
    return packet;
}

void wf_pack_sum(const wf_member *me, const wf_packet *packet, const wf_packet *carried)
{
    const wf_parcel *parcel = &packet->parcel;
    sum s;
    begin(&s, me, parcel->operand, &parcel->box);
    add_members(&s, parcel->givers, 1, false);
    carried = packet_for(carried, parcel->taker);
    if (carried)
        add_packet(&s, carried, 1);
    s.summation.form = parcel->rounded ? WF_TOTAL_NARROW : WF_TOTAL_EXACT;
    wf_reduce_box(&s.summation, s.box, packet->data);
}

/* In one process */

/* Cuts the members into subgroups, of which all but the taker's own send their totals. */
static void add_subgroups(sum *s, int count, bool rounded)
{
    const int size = s->me->c.party->size;
    for (int i = 0; i < count; i++) {
        const int first = (int)wf_stripe_start(size, count, i);
        const wf_span members = {first, (int)wf_stripe_start(size, count, i + 1) - first};
        add_members(s, members, 1, rounded && !wf_span_has(members, s->me->number));
    }
}

static void add_ring(sum *s, bool rounded)
{
    const int size = s->me->c.party->size;
    for (int place = 0; place < size; place++) {
        const int member = (s->me->number + size - size / 2 + place) % size;
        add_members(s, (wf_span){member, 1}, 1, rounded && member != s->me->number);
    }
    s->summation.order = WF_ORDER_RING;
}

static int root_rounded_up(int n)
{
    int root = 1;
    while (root * root < n)
        root++;
    return root;
}

static void add_threads(sum *s, wf_all_reduce algorithm, bool rounded)
{
    const int size = s->me->c.party->size;
    if (algorithm == WF_ALL_REDUCE_RING)
        add_ring(s, rounded);
    else if (algorithm == WF_ALL_REDUCE_HIERARCHICAL)
        add_subgroups(s, root_rounded_up(size), rounded);
    else if (rounded)
        add_subgroups(s, size, true);
    else
        add_members(s, (wf_span){0, size}, 1, false);
}

/* Between ranks */

/* In the fixed tree, a subtree keeps the places of its members. Otherwise each station has one. */
static void add_stations(sum *s, bool fixed, const wf_packet *arrivals)
{
    const wf_collective *c = &s->me->c;
    for (int member = 0; member < c->party->size;) {
        const wf_span together = wf_summed_together(c, s->operand, member);
        const int places = fixed ? together.count : 1;
        if (c->party->stations[member] == c->station) {
            add_members(s, together, places, false);
        } else {
            arrivals = packet_for(arrivals, s->me->number);
            add_packet(s, arrivals, places);
            arrivals = arrivals->next;
        }
        member += together.count;
    }
}

/* Its own station, then the next one's parcel, and then the previous one's if that is another. */
static void add_neighbours(sum *s, const wf_packet *arrivals)
{
    const wf_party *party = s->me->c.party;
    const int next = (s->me->c.station + 1) % party->station_count;
    const wf_packet *first = packet_for(arrivals, s->me->number);
    const wf_packet *second = packet_for(first->next, s->me->number);
    const bool in_order = party->stations[first->parcel.packer] == next;
    add_members(s, wf_members_here(&s->me->c), 1, false);
    add_packet(s, in_order ? first : second, 1);
    if (second)
        add_packet(s, in_order ? second : first, 1);
}

/* Totals that are sent on rounded are rounded where they are made too, so that all are alike. */
void wf_take_sum(const wf_member *me, int operand, const wf_packet *arrivals)
{
    const wf_collective *c = &me->c;
    const wf_box box = wf_wanted_box(c, (wf_round){WF_ROUND_SUM}, operand, me->number);
    if (wf_box_count(&box) == 0)
        return;
    const wf_all_reduce algorithm = wf_operand_algorithm(c, operand);
    const bool rounded = wf_operand_is_rounded(c, operand);
    const bool spreads = c->step->kind == WF_STEP_ALL_REDUCE;
    sum s;
    begin(&s, me, operand, &box);
    if (!me->post)
        add_threads(&s, algorithm, rounded);
    else if (algorithm == WF_ALL_REDUCE_NATIVE)
        add_packet(&s, packet_for(arrivals, me->number), 1);
    else if (algorithm == WF_ALL_REDUCE_RING)
        add_neighbours(&s, arrivals);
    else
        add_stations(&s, algorithm == WF_ALL_REDUCE_TREE, arrivals);
    s.summation.form = rounded && spreads ? WF_TOTAL_ROUNDED : WF_TOTAL_EXACT;
    const wf_view *out = &wf_member_task(c, me->number)->call.out[operand];
    wf_reduce_box(&s.summation, &box, wf_view_at(out, spreads ? box.first[0] : 0));
}

bool wf_sum_over_team(wf_device *device, double *values, int64_t count)
{
    const wf_seat *seat = wf_team_seat(device);
    const wf_party *team = &seat->group->party;
    const void *terms[WF_MAX_DEVICES];
    for (int member = 0; member < team->size; member++)
        terms[member] = device->engine->devices[team->devices[member]].terms;
    const wf_addend all = {NULL, {0, team->size}, 1};
    do { /* At least once, as a sum of nothing is still a meeting. */
        const wf_box box = {.rank = 1, .size = {wf_min_i64(count, WF_SHARED_SUMS)}};
        for (int64_t i = 0; i < box.size[0]; i++)
            device->terms[i] = values[i];
        if (!wf_share_terms(device, box.size[0]))
            return false;
        wf_reduce_box(&(wf_summation){WF_FLOAT64, WF_MAP_ADD, terms, &box, &all, 1}, &box, values);
        if (!wf_meet(device, seat))
            return false;
        count -= box.size[0];
        values = count > 0 ? values + box.size[0] : NULL;
    } while (count > 0);
    return true;
}
