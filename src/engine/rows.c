#include "src/engine/rows.h"

#include "src/engine/member.h"

/* A source sends or receives its rows for a whole station as one stretch of its slice. At the
 * holders' end they wait in the scratch, source after source. */
struct wf_row_post {
    wf_stripe *experts; /* by station */
    int32_t *told;      /* [peer, source here, expert there]: the first trip's messages */
    int32_t *heard;     /* [source, expert here] */
    int64_t *waits_at;  /* by source: its first row in the scratch; then the end */
    wf_mail at_sources;
    wf_mail at_holders;
};

bool wf_rows_go_to_experts(const wf_step *step)
{
    const wf_buffer *from = step->in[0];
    return wf_placement_axis(&from->placement, wf_ragged_of(from->value).experts.name) < 0;
}

static wf_ragged_part held_by(const wf_collective *c, int holder)
{
    const int device = c->party->devices[holder] % wf_device_count(&c->program->sharding);
    return wf_buffer_rows(c->program, wf_step_operand(c->step, wf_rows_go_to_experts(c->step)),
                          device);
}

static wf_stripe experts_of(const wf_collective *c, wf_span holders)
{
    const wf_stripe first = held_by(c, holders.first).experts;
    const wf_stripe last = held_by(c, holders.first + holders.count - 1).experts;
    return (wf_stripe){first.first, last.first + last.size - first.first};
}

int64_t wf_row_count_bytes(const wf_collective *c)
{
    const wf_span here = wf_members_here(c);
    const int64_t elsewhere =
        experts_of(c, (wf_span){0, c->party->size}).size - experts_of(c, here).size;
    return here.count * elsewhere * (int64_t)sizeof(int32_t);
}

static int64_t row_bytes(const wf_view *rows)
{
    return wf_shape_stride(&rows->shape, rows->shape.dims[0].name) * wf_dtype_size(rows->dtype);
}

bool wf_plan_rows(wf_post *post, const wf_collective *c, wf_arena *arena, wf_error *err)
{
    const wf_party *party = c->party;
    const wf_span here = wf_members_here(c);
    struct wf_row_post *p = post->rows = wf_arena_alloc(arena, 1, sizeof *p, err);
    if (!p)
        return false;
    p->experts = wf_arena_alloc(arena, party->station_count, sizeof *p->experts, err);
    p->told = wf_arena_alloc(arena, wf_row_count_bytes(c), 1, err);
    p->heard = wf_arena_alloc(arena, party->size * experts_of(c, here).size, sizeof *p->heard, err);
    p->waits_at = wf_arena_alloc(arena, party->size + 1, sizeof *p->waits_at, err);
    p->at_sources.messages =
        wf_arena_alloc(arena, (int64_t)here.count * party->station_count, sizeof(wf_message), err);
    p->at_holders.messages = wf_arena_alloc(arena, party->size, sizeof(wf_message), err);
    if (!p->experts || !p->told || !p->heard || !p->waits_at || !p->at_sources.messages ||
        !p->at_holders.messages)
        return false;
    for (int station = 0; station < party->station_count; station++)
        p->experts[station] = experts_of(c, wf_station_members(party, station));
    for (int holder = here.first; holder < here.first + here.count; holder++) {
        const wf_box held = wf_held_box(c, wf_rows_go_to_experts(c->step), holder);
        post->bytes += wf_box_count(&held) * wf_dtype_size(wf_operand_dtype(c, 0));
    }
    return true;
}

/* Running */

typedef struct {
    const wf_member *me;
    struct wf_row_post *post; /* NULL within one rank */
    wf_span here;
    wf_stripe experts; /* of this station */
    bool to_experts;
    int by_source; /* which operand is split by source; the other is split by expert */
    int64_t row_bytes;
    char *scratch;
    int64_t next_rows[WF_MAX_DEVICES]; /* of each source: in its slice, or else in the scratch */
} mover;

static int64_t sum_counts(const int32_t *counts, int64_t experts)
{
    int64_t rows = 0;
    for (int64_t i = 0; i < experts; i++)
        rows += counts[i];
    return rows;
}

static bool is_here(const mover *m, int source)
{
    return !m->post || wf_span_has(m->here, source);
}

/* Of a source here, for all experts. */
static const int32_t *counts_of(const mover *m, int source)
{
    return wf_member_task(&m->me->c, source)->rows[m->by_source].counts;
}

/* Of any source, for the experts here. */
static const int32_t *counts_here(const mover *m, int source)
{
    return is_here(m, source) ? counts_of(m, source) + m->experts.first
                              : m->post->heard + source * m->experts.size;
}

static char *source_row(const mover *m, int source, int64_t row)
{
    char *rows = is_here(m, source) ? wf_member_task(&m->me->c, source)->call.in[m->by_source].data
                                    : m->scratch;
    return rows + row * m->row_bytes;
}

/* The one that gets the rows moves them, unless that is a source elsewhere. */
static void move_rows(const mover *m, int source, int holder, int64_t holder_row, int64_t rows)
{
    const bool is_near = is_here(m, source);
    if ((m->to_experts || !is_near ? holder : source) != m->me->number)
        return;
    char *at_source = source_row(m, source, m->next_rows[source]);
    char *at_holder = wf_member_task(&m->me->c, holder)->call.in[1 - m->by_source].data;
    at_holder += holder_row * m->row_bytes;
    const int64_t bytes = rows * m->row_bytes;
    memcpy(m->to_experts ? at_holder : at_source, m->to_experts ? at_source : at_holder,
           (size_t)bytes);
    if (is_near)
        wf_count_read(m->me, m->to_experts ? source : holder, bytes);
    else if (!m->to_experts)
        m->me->device->traffic.between_bytes += bytes;
}

static void move_rows_of_holder(mover *m, int holder)
{
    const wf_groups *held = &wf_member_task(&m->me->c, holder)->rows[1 - m->by_source];
    int64_t holder_row = 0;
    for (int64_t expert = held->first; expert < held->first + held->experts; expert++) {
        for (int source = 0; source < m->me->c.party->size; source++) {
            const int64_t rows = counts_here(m, source)[expert - m->experts.first];
            move_rows(m, source, holder, holder_row, rows);
            m->next_rows[source] += rows;
            holder_row += rows;
        }
    }
}

static void move_rows_here(mover *m)
{
    for (int source = 0; source < m->me->c.party->size; source++)
        m->next_rows[source] = is_here(m, source)
                                   ? sum_counts(counts_of(m, source), m->experts.first)
                                   : m->post->waits_at[source];
    for (int holder = m->here.first; holder < m->here.first + m->here.count; holder++)
        move_rows_of_holder(m, holder);
}

static void add_message(const mover *m, wf_mail *mail, int station, void *data, int64_t bytes)
{
    if (bytes > 0)
        mail->messages[mail->message_count++] = (wf_message){
            wf_station_rank(m->me->c.party, station), m->me->post->channel, data, bytes};
}

static bool exchange_counts(const mover *m)
{
    const wf_collective *c = &m->me->c;
    struct wf_row_post *p = m->post;
    const int64_t size = sizeof *p->told;
    int32_t *told = p->told;
    p->at_sources.message_count = p->at_holders.message_count = 0;
    for (int peer = 0; peer < c->party->station_count; peer++) {
        if (peer == c->station)
            continue;
        const wf_stripe experts = p->experts[peer];
        const wf_span sources = wf_station_members(c->party, peer);
        add_message(m, &p->at_sources, peer, told, m->here.count * experts.size * size);
        add_message(m, &p->at_holders, peer, p->heard + sources.first * m->experts.size,
                    sources.count * m->experts.size * size);
        for (int i = 0; i < m->here.count; i++, told += experts.size)
            memcpy(told, counts_of(m, m->here.first + i) + experts.first,
                   (size_t)(experts.size * size));
    }
    m->me->device->traffic.between_bytes += (told - p->told) * size;
    return wf_send_mail(m->me, &p->at_sources, &p->at_holders);
}

static void address_rows_of_source(const mover *m, int source)
{
    const wf_collective *c = &m->me->c;
    int64_t first = 0;
    for (int peer = 0; peer < c->party->station_count; peer++) {
        const wf_stripe experts = m->post->experts[peer];
        const int64_t rows = sum_counts(counts_of(m, source) + experts.first, experts.size);
        if (peer != c->station)
            add_message(m, &m->post->at_sources, peer, source_row(m, source, first),
                        rows * m->row_bytes);
        first += rows;
    }
}

static void address_rows(const mover *m)
{
    const wf_party *party = m->me->c.party;
    struct wf_row_post *p = m->post;
    p->at_sources.message_count = p->at_holders.message_count = 0;
    for (int source = 0; source < party->size; source++) {
        int64_t rows = 0;
        if (is_here(m, source))
            address_rows_of_source(m, source);
        else
            rows = sum_counts(counts_here(m, source), m->experts.size);
        add_message(m, &p->at_holders, party->stations[source],
                    m->scratch + p->waits_at[source] * m->row_bytes, rows * m->row_bytes);
        p->waits_at[source + 1] = p->waits_at[source] + rows;
    }
}

static bool learn_counts(const mover *m)
{
    if (!wf_member_leads(m->me))
        return true;
    if (!exchange_counts(m))
        return false;
    address_rows(m);
    return true;
}

static bool send_to_experts(mover *m)
{
    const wf_member *me = m->me;
    const int64_t rows = wf_member_task(&me->c, me->number)->call.in->shape.dims[0].size;
    const int64_t kept = sum_counts(counts_here(m, me->number), m->experts.size);
    me->device->traffic.between_bytes += (rows - kept) * m->row_bytes;
    if (!learn_counts(m) ||
        (wf_member_leads(me) && !wf_send_mail(me, &m->post->at_sources, &m->post->at_holders)) ||
        !wf_member_meet(me))
        return false;
    move_rows_here(m);
    return true;
}

static bool send_back(mover *m)
{
    const wf_member *me = m->me;
    if (!learn_counts(m) || !wf_member_meet(me))
        return false;
    move_rows_here(m);
    return wf_member_meet(me) &&
           (!wf_member_leads(me) || wf_send_mail(me, &m->post->at_holders, &m->post->at_sources));
}

bool wf_exchange_rows(const wf_member *me)
{
    const wf_collective *c = &me->c;
    struct wf_row_post *post = me->post ? me->post->rows : NULL;
    const bool to_experts = wf_rows_go_to_experts(c->step);
    mover m = {
        .me = me,
        .post = post,
        .here = wf_members_here(c),
        .experts = post ? post->experts[c->station] : (wf_stripe){0},
        .to_experts = to_experts,
        .by_source = !to_experts,
        .row_bytes = row_bytes(wf_member_task(c, me->number)->call.in),
        .scratch = wf_member_task(c, wf_members_here(c).first)->call.scratch,
    };
    if (m.post)
        return (m.to_experts ? send_to_experts(&m) : send_back(&m)) && wf_member_meet(me);
    move_rows_here(&m);
    return wf_member_meet(me);
}
