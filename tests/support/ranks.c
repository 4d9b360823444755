#include "tests/support/ranks.h"

#include <stdlib.h>
#include <string.h>

#include "src/base/names.h"
#include "src/base/system.h"
#include "tests/support/support.h"

enum { EAGER_BYTES = 256, USUAL_PIECE_BYTES = 1 << 16 };

/* A send or a receive, which is in one of its receiver's queues until it has met the other. */
typedef struct post {
    struct post *next;
    wf_envelope envelope; /* its peer is the sender */
    wf_transfer_state state;
    const void *from;
    void *to;
    bool is_copy; /* of a small send, which has ended already; no one holds it */
    char copy[EAGER_BYTES];
} post;

typedef struct network network;

/* One member's view of a circle, with the sum that it has started while that waits for the rest. */
typedef struct circle {
    struct circle *next; /* of those that wait */
    network *net;
    uint64_t name;
    int own;
    int count;
    wf_native_sum sum;
    post *ticket;
} circle;

typedef struct {
    network *net;
    int index;
    post *sends; /* to this rank, oldest first */
    post *receives;
    pthread_t thread;
    bool ok;
    bool has_closed;
} station;

struct network {
    pthread_mutex_t lock;
    station stations[MOST_TEST_RANKS];
    circle *waiting;
    test_job *job;
    rank_work *work;
    void *context;
};

static post *new_post(post value)
{
    post *p = malloc(sizeof *p);
    if (!p)
        abort();
    *p = value;
    return p;
}

/* The link to the oldest that fits, or else the end of the queue. */
static post **find(post **link, wf_envelope wanted)
{
    while (*link && !((wanted.peer == WF_ANY || wanted.peer == (*link)->envelope.peer) &&
                      (wanted.tag == WF_ANY || wanted.tag == (*link)->envelope.tag)))
        link = &(*link)->next;
    return link;
}

static void deliver(post *send, post *receive)
{
    const bool fits = send->envelope.bytes == receive->envelope.bytes;
    if (fits && send->envelope.bytes > 0)
        memcpy(receive->to, send->from, (size_t)send->envelope.bytes);
    receive->state = fits ? WF_TRANSFER_DONE : WF_TRANSFER_MISFIT;
    send->state = WF_TRANSFER_DONE;
    if (send->is_copy)
        free(send);
}

static void meet_or_queue(station *at, post *p, bool sends)
{
    pthread_mutex_lock(&at->net->lock);
    post **link = find(sends ? &at->receives : &at->sends, p->envelope);
    post *other = *link;
    if (other) {
        *link = other->next;
        deliver(sends ? p : other, sends ? other : p);
    } else {
        for (link = sends ? &at->sends : &at->receives; *link;)
            link = &(*link)->next;
        *link = p;
    }
    pthread_mutex_unlock(&at->net->lock);
}

static wf_transfer start_send(void *link, wf_envelope to, const void *data)
{
    const station *own = link;
    const bool eager = to.bytes <= EAGER_BYTES;
    post *p =
        new_post((post){NULL, {own->index, to.tag, to.bytes}, .from = data, .is_copy = eager});
    if (eager && to.bytes > 0)
        p->from = memcpy(p->copy, data, (size_t)to.bytes);
    meet_or_queue(&own->net->stations[to.peer], p, true);
    return (wf_transfer){eager ? NULL : p};
}

static wf_transfer start_receive(void *link, wf_envelope from, void *data)
{
    post *p = new_post((post){NULL, from, .to = data});
    meet_or_queue(link, p, false);
    return (wf_transfer){p};
}

static wf_transfer_state test(void *link, wf_transfer *transfer, int bytes)
{
    (void)bytes;
    network *net = ((station *)link)->net;
    post *p = transfer->handle;
    pthread_mutex_lock(&net->lock);
    const wf_transfer_state state = p ? p->state : WF_TRANSFER_DONE;
    pthread_mutex_unlock(&net->lock);
    if (state != WF_TRANSFER_PENDING)
        free(p);
    return state;
}

static void cancel(void *link, wf_transfer *transfer)
{
    station *own = link;
    post *p = transfer->handle;
    pthread_mutex_lock(&own->net->lock);
    for (post **at = &own->receives; *at; at = &(*at)->next) {
        if (*at == p) {
            *at = p->next;
            p->state = WF_TRANSFER_CANCELLED;
            break;
        }
    }
    pthread_mutex_unlock(&own->net->lock);
}

static bool probe(void *link, wf_envelope *envelope)
{
    station *own = link;
    pthread_mutex_lock(&own->net->lock);
    const post *found = *find(&own->sends, *envelope);
    if (found)
        *envelope = found->envelope;
    pthread_mutex_unlock(&own->net->lock);
    return found != NULL;
}

static void *open_circle(void *link, int channel, const int *members, int count)
{
    const station *own = link;
    circle *c = calloc(1, sizeof *c);
    if (!c)
        abort();
    *c = (circle){.net = own->net,
                  .name = wf_hash(members, (size_t)count * sizeof *members, (uint64_t)channel),
                  .count = count};
    while (members[c->own] != own->index)
        c->own++;
    return c;
}

/* In float64, and from the last member to the first: an order that weft does not have. */
static void give_totals(circle *const *members, const circle *to)
{
    const wf_native_sum *sum = &to->sum;
    int first = 0;
    for (int i = 0; sum->stripes && i < to->own; i++)
        first += sum->stripes[i];
    for (int i = 0; i < (sum->stripes ? sum->stripes[to->own] : sum->count); i++) {
        double total = 0;
        for (int member = to->count - 1; member >= 0; member--)
            total += wf_element_get(sum->dtype, members[member]->sum.terms, first + i);
        wf_element_set(sum->dtype, sum->totals, i, total);
    }
    to->ticket->state = WF_TRANSFER_DONE;
}

static void sum_if_all_wait(network *net, const circle *last)
{
    circle *members[MOST_TEST_RANKS];
    int count = 0;
    for (const circle *c = net->waiting; c; c = c->next)
        count += c->name == last->name;
    if (count < last->count)
        return;
    for (circle **link = &net->waiting; *link;) {
        if ((*link)->name == last->name) {
            members[(*link)->own] = *link;
            *link = (*link)->next;
        } else {
            link = &(*link)->next;
        }
    }
    for (int i = 0; i < count; i++)
        give_totals(members, members[i]);
}

static wf_transfer start_sum(void *handle, const wf_native_sum *sum)
{
    circle *c = handle;
    c->sum = *sum;
    c->ticket = new_post((post){0});
    pthread_mutex_lock(&c->net->lock);
    c->next = c->net->waiting;
    c->net->waiting = c;
    sum_if_all_wait(c->net, c);
    pthread_mutex_unlock(&c->net->lock);
    return (wf_transfer){c->ticket};
}

static void close_station(void *link)
{
    ((station *)link)->has_closed = true;
}

static void *be_rank(void *link)
{
    station *own = link;
    test_job *job = own->net->job;
    wf_error *err = &job->errors[own->index];
    const wf_transport transport = {.link = own,
                                    .count = job->count,
                                    .index = own->index,
                                    .piece_bytes =
                                        job->piece_bytes ? job->piece_bytes : USUAL_PIECE_BYTES,
                                    .send = start_send,
                                    .receive = start_receive,
                                    .test = test,
                                    .cancel = cancel,
                                    .probe = probe,
                                    .open_circle = open_circle,
                                    .sum = start_sum,
                                    .close_circle = free,
                                    .close = close_station};
    const wf_greeting greeting = job->greetings ? job->greetings[own->index] : wf_greeting_here();
    wf_ranks *ranks = wf_ranks_join(&transport, &greeting, err);
    if (ranks) {
        wf_ranks_begin(ranks);
        own->ok = wf_ranks_agree(ranks, own->net->work(ranks, own->net->context, err), err);
        wf_ranks_end(ranks);
    }
    return NULL;
}

int run_job(test_job *job, rank_work *work, void *context)
{
    require(job->count >= 1 && job->count <= MOST_TEST_RANKS);
    network net = {PTHREAD_MUTEX_INITIALIZER, .job = job, .work = work, .context = context};
    station *const end = net.stations + job->count;
    for (station *s = net.stations; s < end; s++)
        *s = (station){&net, (int)(s - net.stations)};
    for (station *s = net.stations; s < end; s++)
        require(wf_thread_start(&s->thread, &job->interrupts[s->index], be_rank, s) == 0);
    for (station *s = net.stations; s < end; s++)
        pthread_join(s->thread, NULL);
    require(!net.waiting);
    int failed = 0;
    for (station *s = net.stations; s < end; s++) {
        require(s->has_closed && !s->sends && !s->receives);
        failed += !s->ok;
    }
    return failed;
}

void run_ranks(int count, rank_work *work, void *context)
{
    test_job job = {count};
    if (run_job(&job, work, context) > 0)
        test_fail("on %d ranks: %s", count, job.errors[0].message);
}
