#include "src/engine/rounds.h"

enum {
    /* Up to this many elements times ranks, a second trip costs more than sending all to all. */
    MOST_REPEATED_ELEMENTS = 2048,
    /* From this size on, copying a parcel costs more than another message does. */
    LEAST_LONE_BYTES = 1 << 15,
};

/* With the native algorithm, each type that MPI sums has a round, and the rest share one. */
enum { OTHERS_ROUND, FLOAT32_ROUND, FLOAT64_ROUND, NATIVE_ROUNDS };

static bool other_groups_have_copies(const wf_shape *mesh, const wf_step *step)
{
    for (int i = 0; i < step->in_count; i++)
        for (int axis = 0; axis < mesh->rank; axis++)
            if (mesh->dims[axis].size > 1 &&
                step->in[i]->placement.along[axis].spread == WF_REPLICATED)
                return true;
    return false;
}

wf_collective wf_collective_of(const wf_program *program, const wf_step *step,
                               const wf_party *party, int member)
{
    wf_collective c = {program, step, party, party->stations[member]};
    if (party->is_regular || !other_groups_have_copies(&program->sharding.mesh, step)) {
        c.algorithm = program->sharding.teamwork.all_reduce;
        c.bfloat16 = program->sharding.teamwork.bfloat16;
    }
    return c;
}

/* Operands */

wf_map_id wf_operand_join(const wf_collective *c, int operand)
{
    for (int axis = 0; axis < WF_MAX_MESH_AXES; axis++)
        if (c->step->in[operand]->placement.along[axis].spread == WF_PARTIAL_MAX)
            return WF_MAP_MAXIMUM;
    return WF_MAP_ADD;
}

static bool reduces(const wf_collective *c)
{
    return c->step->kind == WF_STEP_ALL_REDUCE || c->step->kind == WF_STEP_REDUCE_SCATTER;
}

static bool between_ranks(const wf_collective *c, wf_all_reduce algorithm)
{
    return c->party->station_count > 1 && c->algorithm == algorithm && reduces(c);
}

wf_all_reduce wf_operand_algorithm(const wf_collective *c, int operand)
{
    const wf_all_reduce asked = c->algorithm;
    if (asked != WF_ALL_REDUCE_NATIVE)
        return asked;
    const bool real_sum =
        wf_dtype_is_real(wf_operand_dtype(c, operand)) && wf_operand_join(c, operand) == WF_MAP_ADD;
    return real_sum && between_ranks(c, asked) ? asked : WF_ALL_REDUCE_TREE;
}

bool wf_operand_is_rounded(const wf_collective *c, int operand)
{
    const wf_value *x = c->step->in[operand]->value;
    return c->bfloat16 && reduces(c) && x->dtype == WF_FLOAT32 &&
           wf_operand_join(c, operand) == WF_MAP_ADD &&
           wf_shape_count(&x->shape) > WF_MOST_EXACT_ELEMENTS &&
           c->algorithm != WF_ALL_REDUCE_NATIVE;
}

bool wf_collective_falls_back(const wf_collective *c)
{
    wf_collective asked = *c;
    asked.algorithm = c->program->sharding.teamwork.all_reduce;
    asked.bfloat16 = c->program->sharding.teamwork.bfloat16;
    for (int i = 0; reduces(c) && i < c->step->in_count; i++)
        if (wf_operand_algorithm(&asked, i) != wf_operand_algorithm(c, i) ||
            wf_operand_is_rounded(&asked, i) != wf_operand_is_rounded(c, i))
            return true;
    return false;
}

/* Whether each station of an all-reduce makes all the totals, so that none travels. */
static bool is_repeated(const wf_collective *c, int operand)
{
    if (c->party->station_count == 1 || c->step->kind != WF_STEP_ALL_REDUCE)
        return false;
    const wf_all_reduce algorithm = wf_operand_algorithm(c, operand);
    const int64_t count = wf_shape_count(&c->step->in[operand]->value->shape);
    return algorithm == WF_ALL_REDUCE_NATIVE ||
           (algorithm != WF_ALL_REDUCE_RING &&
            count <= MOST_REPEATED_ELEMENTS / c->party->station_count);
}

/* Rounds */

/* A stripe comes to its station from both sides of a ring, and its total leaves the same way. */
static int hops(const wf_collective *c)
{
    return between_ranks(c, WF_ALL_REDUCE_RING) ? c->party->station_count / 2 : 1;
}

wf_round wf_first_round(const wf_collective *c)
{
    if (reduces(c))
        return (wf_round){WF_ROUND_SUM, 0,
                          between_ranks(c, WF_ALL_REDUCE_NATIVE) ? NATIVE_ROUNDS : hops(c)};
    return (wf_round){c->step->kind == WF_STEP_HALO_SUM ? WF_ROUND_ADD : WF_ROUND_COPY, 0, 1};
}

wf_round wf_next_round(const wf_collective *c, wf_round round)
{
    round.index++;
    if (round.index == round.count && round.kind == WF_ROUND_SUM &&
        c->step->kind == WF_STEP_ALL_REDUCE)
        return (wf_round){WF_ROUND_SPREAD, 0, hops(c)};
    return round;
}

bool wf_round_is_native(const wf_collective *c, wf_round round)
{
    return round.index != OTHERS_ROUND && between_ranks(c, WF_ALL_REDUCE_NATIVE);
}

wf_dtype wf_native_dtype(wf_round round)
{
    return round.index == FLOAT32_ROUND ? WF_FLOAT32 : WF_FLOAT64;
}

bool wf_round_has(const wf_collective *c, wf_round round, int operand)
{
    if (round.kind != WF_ROUND_SUM || !between_ranks(c, WF_ALL_REDUCE_NATIVE))
        return true;
    if (wf_operand_algorithm(c, operand) != WF_ALL_REDUCE_NATIVE)
        return round.index == OTHERS_ROUND;
    return round.index != OTHERS_ROUND && wf_native_dtype(round) == wf_operand_dtype(c, operand);
}

bool wf_round_is_local(const wf_collective *c, wf_round round)
{
    if (!between_ranks(c, WF_ALL_REDUCE_RING))
        return !wf_round_is_native(c, round);
    return round.index == (round.kind == WF_ROUND_SUM ? round.count - 1 : 0);
}

/* Boxes */

/* The members of a group have the same ragged rows, so those elsewhere are as many as here. */
static wf_box box_elsewhere(const wf_collective *c, int index, int member)
{
    const wf_buffer *buffer = wf_step_operand(c->step, index);
    const int device = c->party->devices[member] % wf_device_count(&c->program->sharding);
    const wf_view slice = wf_buffer_slice(c->program, buffer, device);
    wf_box box = wf_box_of(&slice);
    if (buffer->counts && c->instances)
        box.size[0] =
            wf_member_task(c, wf_members_here(c).first)->call.in[index].shape.dims[0].size;
    return box;
}

static int64_t term_count(const wf_collective *c, int operand)
{
    const int first = wf_members_here(c).first;
    if (c->instances)
        return wf_shape_count(&wf_member_task(c, first)->call.in[operand].shape);
    const wf_box terms = box_elsewhere(c, operand, first);
    return wf_box_count(&terms);
}

wf_box wf_held_box(const wf_collective *c, int index, int member)
{
    if (c->step->kind == WF_STEP_ALL_REDUCE)
        return (wf_box){.rank = 1, .size = {term_count(c, index)}};
    if (c->instances && c->party->stations[member] == c->station)
        return wf_box_of(&wf_member_task(c, member)->call.in[index]);
    return box_elsewhere(c, index, member);
}

static wf_stripe part_of(wf_stripe all, wf_span among, int member)
{
    const int64_t first = wf_stripe_start(all.size, among.count, member - among.first);
    const int64_t end = wf_stripe_start(all.size, among.count, member - among.first + 1);
    return (wf_stripe){all.first + first, end - first};
}

/* Of a ring's n stripes, number s has (count + s) / n elements, and its centre is n / 2 further on.
 */
static wf_stripe ring_stripe(int64_t count, int n, int centre)
{
    const int s = (centre + n - n / 2) % n;
    return (wf_stripe){count / n * s + wf_max_i64(s - (n - count % n), 0), (count + s) / n};
}

wf_stripe wf_share_of_totals(const wf_collective *c, int operand, int64_t count, int member)
{
    const wf_party *party = c->party;
    const int station = party->stations[member];
    if (is_repeated(c, operand))
        return part_of((wf_stripe){0, count}, wf_station_members(party, station), member);
    if (c->algorithm != WF_ALL_REDUCE_RING)
        return part_of((wf_stripe){0, count}, (wf_span){0, party->size}, member);
    if (party->station_count == 1)
        return ring_stripe(count, party->size, member);
    return part_of(ring_stripe(count, party->station_count, station),
                   wf_station_members(party, station), member);
}

/* Fewer ragged rows may be cut so that a member gets one element more. */
static wf_box share_of(const wf_collective *c, int operand, int member)
{
    const wf_stripe share = wf_share_of_totals(c, operand, term_count(c, operand), member);
    const bool varies = !c->instances && c->step->in[operand]->counts;
    return (wf_box){1, {share.first}, {share.size + varies}};
}

wf_box wf_offered_box(const wf_collective *c, wf_round round, int operand, int member)
{
    if (round.kind == WF_ROUND_SPREAD)
        return share_of(c, operand, member);
    return wf_held_box(c, operand, member);
}

wf_box wf_wanted_box(const wf_collective *c, wf_round round, int operand, int member)
{
    if (round.kind == WF_ROUND_SUM && c->step->kind == WF_STEP_ALL_REDUCE)
        return share_of(c, operand, member);
    return wf_held_box(c, c->step->in_count + operand, member);
}

/* A subtree of the fixed tree starts at a multiple of a power of two, and has that many members or
 * else all that are left. */
wf_span wf_summed_together(const wf_collective *c, int operand, int member)
{
    const int size = c->party->size;
    const int end = c->party->starts[c->party->stations[member] + 1];
    if (wf_operand_algorithm(c, operand) != WF_ALL_REDUCE_TREE)
        return (wf_span){member, end - member};
    int width = 1;
    while (width < size && member % (2 * width) == 0 && (member + 2 * width <= end || end == size))
        width *= 2;
    return (wf_span){member, (int)wf_min_i64(width, size - member)};
}

/* Parcels */

typedef struct {
    const wf_collective *c;
    wf_round round;
    wf_span from;
    wf_span to;
    wf_parcel_visitor *visit;
    void *context;
    int operand;
    int64_t width; /* of its elements on the way */
} walk;

static void emit(const walk *w, const wf_box *box, wf_span givers, int taker)
{
    const int64_t bytes = wf_box_count(box) * w->width;
    const bool rounded = wf_operand_is_rounded(w->c, w->operand);
    const wf_parcel parcel = {
        .operand = w->operand,
        .box = *box,
        .givers = givers,
        .packer = givers.first + (taker + w->operand) % givers.count,
        .taker = taker,
        .bytes = bytes,
        .rounded = rounded,
        .alone = bytes >= LEAST_LONE_BYTES && givers.count == 1 && !rounded &&
                 !wf_round_is_native(w->c, w->round),
    };
    if (bytes > 0)
        w->visit(w->context, &parcel);
}

static void emit_sums(const walk *w, wf_span takers)
{
    for (int taker = takers.first; taker < takers.first + takers.count; taker++) {
        const wf_box box = wf_wanted_box(w->c, w->round, w->operand, taker);
        for (int giver = w->from.first; giver < w->from.first + w->from.count;) {
            const wf_span givers = wf_summed_together(w->c, w->operand, giver);
            emit(w, &box, givers, taker);
            giver += givers.count;
        }
    }
}

/* Totals that were made elsewhere are passed on from the result of the station's first member. */
static void emit_totals(const walk *w, wf_span makers)
{
    for (int maker = makers.first; maker < makers.first + makers.count; maker++) {
        const wf_box box = wf_offered_box(w->c, w->round, w->operand, maker);
        const int giver = wf_span_has(w->from, maker) ? maker : w->from.first;
        emit(w, &box, (wf_span){giver, 1}, w->to.first);
    }
}

/* Emits the parts of a box that no taker from `earlier` on, and before this one, has been sent. */
static void emit_rest(const walk *w, wf_box box, int giver, int earlier, int taker)
{
    if (earlier == taker || wf_box_count(&box) == 0) {
        emit(w, &box, (wf_span){giver, 1}, taker);
        return;
    }
    const wf_box wanted = wf_wanted_box(w->c, w->round, w->operand, earlier);
    const wf_box sent = wf_box_overlap(&box, &wanted);
    if (wf_box_count(&sent) == 0) {
        emit_rest(w, box, giver, earlier + 1, taker);
        return;
    }
    for (int i = 0; i < box.rank; i++) {
        const int64_t end = box.first[i] + box.size[i];
        box.size[i] = sent.first[i] - box.first[i];
        emit_rest(w, box, giver, earlier + 1, taker);
        box.first[i] = sent.first[i] + sent.size[i];
        box.size[i] = end - box.first[i];
        emit_rest(w, box, giver, earlier + 1, taker);
        box.first[i] = sent.first[i];
        box.size[i] = sent.size[i];
    }
}

/* The members of an all-gather all want the same, and those of a halo partly. */
static void emit_overlaps(const walk *w)
{
    const wf_step_kind kind = w->c->step->kind;
    const int end = w->to.first + (kind == WF_STEP_ALL_GATHER ? 1 : w->to.count);
    for (int giver = w->from.first; giver < w->from.first + w->from.count; giver++) {
        const wf_box offered = wf_offered_box(w->c, w->round, w->operand, giver);
        for (int taker = w->to.first; taker < end; taker++) {
            const wf_box wanted = wf_wanted_box(w->c, w->round, w->operand, taker);
            emit_rest(w, wf_box_overlap(&offered, &wanted), giver,
                      kind == WF_STEP_HALO ? w->to.first : taker, taker);
        }
    }
}

/* The station whose stripe passes between two of a ring, or -1. A stripe has n / 2 stations before
 * its centre, and the others after. */
static int centre_in_ring(wf_round round, int n, int from, int to)
{
    const bool inward = round.kind == WF_ROUND_SUM;
    const int distance = inward ? round.count - round.index : round.index + 1;
    const int far = inward ? from : to;
    const int near = inward ? to : from;
    if ((far + 1) % n == near)
        return (far + distance) % n;
    if ((near + 1) % n == far && distance < n - n / 2)
        return (far + n - distance) % n;
    return -1;
}

/* The station that makes the totals which a reduction's parcels are for or from; -1 if none pass.
 */
static int centre_of(const wf_collective *c, wf_round round, int from, int to)
{
    if (wf_round_is_native(c, round))
        return c->step->kind == WF_STEP_REDUCE_SCATTER || from == to ? to : -1;
    if (from == to)
        return -1;
    if (between_ranks(c, WF_ALL_REDUCE_RING))
        return centre_in_ring(round, c->party->station_count, from, to);
    return round.kind == WF_ROUND_SUM ? to : from;
}

static int64_t width_of(const wf_collective *c, int operand)
{
    return wf_operand_is_rounded(c, operand) ? 2 : wf_dtype_size(wf_operand_dtype(c, operand));
}

void wf_visit_parcels(const wf_collective *c, wf_round round, int from, int to,
                      wf_parcel_visitor *visit, void *context)
{
    const int centre = centre_of(c, round, from, to);
    if (centre < 0)
        return;
    walk w = {c,     round,  wf_station_members(c->party, from), wf_station_members(c->party, to),
              visit, context};
    for (w.width = sizeof(double); w.width > 0; w.width /= 2) {
        for (w.operand = 0; w.operand < c->step->in_count; w.operand++) {
            if (width_of(c, w.operand) != w.width || !wf_round_has(c, round, w.operand))
                continue;
            if (round.kind == WF_ROUND_SUM)
                emit_sums(&w, wf_station_members(c->party, centre));
            else if (round.kind != WF_ROUND_SPREAD)
                emit_overlaps(&w);
            else if (!is_repeated(c, w.operand))
                emit_totals(&w, wf_station_members(c->party, centre));
        }
    }
}

int64_t wf_network_bytes(const wf_collective *c, wf_round round, const wf_parcel *parcel)
{
    const int n = c->party->station_count;
    if (!wf_round_is_native(c, round) || c->party->stations[parcel->taker] != c->station)
        return parcel->bytes;
    return c->step->kind == WF_STEP_ALL_REDUCE ? parcel->bytes * 2 * (n - 1) / n : 0;
}
