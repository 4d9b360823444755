#include "src/engine/traffic.h"

#include "src/engine/rounds.h"
#include "src/engine/rows.h"

/* The sum of what some members of a station send. */
typedef struct {
    wf_collective c;
    wf_span senders;
    wf_row_guess guess;
    wf_round round;
    bool sharing; /* a parcel has been met that shares its message */
    wf_sending sent;
} tally;

static int device_in_mesh(const wf_collective *c, int member)
{
    return c->party->devices[member] % wf_device_count(&c->program->sharding);
}

/* Turns the most bytes that a member can have of an operand into those that it is taken to have. */
static int64_t guessed(const tally *t, int operand, int member, int64_t bytes)
{
    const wf_buffer *buffer = t->c.step->in[operand];
    if (!buffer->counts || t->guess == WF_ROWS_AT_MOST)
        return bytes;
    const wf_ragged_part rows = wf_buffer_rows(t->c.program, buffer, device_in_mesh(&t->c, member));
    return rows.most > 0 ? (int64_t)((double)bytes * rows.expected / (double)rows.most) : 0;
}

static int64_t count_taken(const tally *t, int operand, const wf_box *offered, int taker)
{
    const wf_box wanted = wf_wanted_box(&t->c, t->round, operand, taker);
    const wf_box taken = t->round.kind == WF_ROUND_SUM ? wanted : wf_box_overlap(offered, &wanted);
    return wf_box_count(&taken);
}

/* The elements of its box that the others of its station read. Two cases need no walk over them:
 * each reads all of it, or they divide it among themselves. */
static int64_t count_read(const tally *t, int operand, int giver)
{
    const wf_span here = wf_members_here(&t->c);
    const wf_step_kind kind = t->c.step->kind;
    const wf_box offered = wf_offered_box(&t->c, t->round, operand, giver);
    if (t->round.kind == WF_ROUND_SPREAD || kind == WF_STEP_ALL_GATHER)
        return wf_box_count(&offered) * (here.count - 1);
    if (here.count == t->c.party->size && kind != WF_STEP_HALO && !t->c.step->in[operand]->counts)
        return wf_box_count(&offered) - count_taken(t, operand, &offered, giver);
    int64_t count = 0;
    for (int taker = here.first; taker < here.first + here.count; taker++)
        count += taker == giver ? 0 : count_taken(t, operand, &offered, taker);
    return count;
}

static void add_reads(tally *t)
{
    for (int operand = 0; operand < t->c.step->in_count; operand++) {
        if (!wf_round_has(&t->c, t->round, operand))
            continue;
        const int64_t size = wf_dtype_size(wf_operand_dtype(&t->c, operand));
        for (int giver = t->senders.first; giver < t->senders.first + t->senders.count; giver++)
            t->sent.within_bytes +=
                guessed(t, operand, giver, count_read(t, operand, giver) * size);
    }
}

static int common_members(wf_span a, wf_span b)
{
    const int64_t end = wf_min_i64(a.first + a.count, b.first + b.count);
    return (int)wf_max_i64(end - wf_max_i64(a.first, b.first), 0);
}

static void add_parcel(void *context, const wf_parcel *parcel)
{
    tally *t = context;
    const bool packs = wf_span_has(t->senders, parcel->packer);
    const int64_t read = wf_box_count(&parcel->box) *
                         wf_dtype_size(wf_operand_dtype(&t->c, parcel->operand)) *
                         (common_members(t->senders, parcel->givers) - packs);
    const int64_t sent = packs ? wf_network_bytes(&t->c, t->round, parcel) : 0;
    t->sent.within_bytes += guessed(t, parcel->operand, parcel->packer, read);
    t->sent.between_bytes += guessed(t, parcel->operand, parcel->packer, sent);
    t->sent.messages += parcel->alone || !t->sharing;
    t->sharing |= !parcel->alone;
}

static void note_parcel(void *found, const wf_parcel *parcel)
{
    (void)parcel;
    *(bool *)found = true;
}

/* A call of MPI's own reduction counts as one message. */
static void add_parcels(tally *t)
{
    const int stations = t->c.party->station_count;
    const int64_t before = t->sent.messages;
    for (int to = 0; to < stations; to++) {
        t->sharing &= to > 0 && wf_round_is_native(&t->c, t->round);
        wf_visit_parcels(&t->c, t->round, t->c.station, to, add_parcel, t);
    }
    bool travels = t->sent.messages > before;
    for (int from = 0; !travels && from < stations; from++)
        wf_visit_parcels(&t->c, t->round, from, t->c.station, note_parcel, &travels);
    t->sent.trips += travels;
}

static void add_boxes(tally *t)
{
    const wf_collective *c = &t->c;
    for (t->round = wf_first_round(c); t->round.index < t->round.count;
         t->round = wf_next_round(c, t->round)) {
        if (wf_round_is_local(c, t->round))
            add_reads(t);
        if (c->party->station_count > 1)
            add_parcels(t);
    }
}

/* All of a member's rows may go to any one other, but they are expected to go to all alike. */
static int64_t rows_to(const tally *t, int member, int others)
{
    const wf_box rows = wf_held_box(&t->c, 0, member);
    const int64_t bytes = wf_box_count(&rows) * wf_dtype_size(wf_operand_dtype(&t->c, 0));
    if (t->guess == WF_ROWS_AT_MOST)
        return others > 0 ? bytes : 0;
    return guessed(t, 0, member, bytes) / t->c.party->size * others;
}

static void add_rows(tally *t)
{
    const wf_span here = wf_members_here(&t->c);
    const int elsewhere = t->c.party->size - here.count;
    const int peers = t->c.party->station_count - 1;
    for (int member = t->senders.first; member < t->senders.first + t->senders.count; member++) {
        t->sent.within_bytes += rows_to(t, member, here.count - 1);
        t->sent.between_bytes += rows_to(t, member, elsewhere);
    }
    if (peers == 0 || t->senders.first != here.first)
        return;
    t->sent.between_bytes += wf_row_count_bytes(&t->c);
    t->sent.messages = peers + (wf_rows_go_to_experts(t->c.step) ? here.count * peers : elsewhere);
    t->sent.trips = 2;
}

static wf_sending sent_by(wf_collective c, wf_span senders, wf_row_guess guess)
{
    tally t = {c, senders, guess};
    if (wf_step_moves_rows(c.step))
        add_rows(&t);
    else
        add_boxes(&t);
    if (senders.first != wf_members_here(&c).first)
        t.sent.messages = t.sent.trips = 0;
    return t.sent;
}

wf_sending wf_device_sending(const wf_program *program, const wf_step *step, wf_deal deal,
                             int device, wf_row_guess guess)
{
    wf_party party;
    const int member = wf_find_party(&party, &program->sharding, step->axes, deal, device);
    const wf_collective c = wf_collective_of(program, step, &party, member);
    return sent_by(c, (wf_span){member, 1}, guess);
}

wf_sending wf_rank_sending(const wf_program *program, const wf_step *step, wf_deal deal, int rank,
                           wf_row_guess guess)
{
    const wf_span devices = wf_devices_of_rank(deal, rank);
    wf_sending all = {0};
    for (int device = devices.first; device < devices.first + devices.count; device++) {
        wf_party party;
        const int member = wf_find_party(&party, &program->sharding, step->axes, deal, device);
        const wf_collective c = wf_collective_of(program, step, &party, member);
        if (member != wf_members_here(&c).first)
            continue;
        const wf_sending group = sent_by(c, wf_members_here(&c), guess);
        all.within_bytes += group.within_bytes;
        all.between_bytes += group.between_bytes;
        all.messages += group.messages;
        all.trips = wf_max_i64(all.trips, group.trips);
    }
    return all;
}
