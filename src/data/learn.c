#include "src/data/learn.h"

#include <assert.h>
#include <stdlib.h>

#include "src/base/names.h"
#include "src/base/system.h"
#include "src/data/words.h"

enum {
    SAMPLE_BYTES = 8 << 20,
    MOST_SYMBOLS = 3 << 19, /* each costs about 60 bytes in all */
    NONE = -1,
};

/* One token of a distinct word. Each word is a list of them, which merges shorten. */
typedef struct {
    int32_t id; /* NONE once it is merged into the one before */
    int32_t previous;
    int32_t next;
    int32_t weight; /* how often its word occurs */
} symbol;

/* A symbol at which a pair began at some time. */
typedef struct {
    int32_t symbol;
    int32_t next; /* of the same pair */
} sighting;

/* All its sightings are made while one merge is applied, and afterwards its count only falls. */
typedef struct {
    wf_merge merge;
    int32_t count;
    int32_t first;
    int32_t last;
} pair;

typedef struct {
    int32_t count; /* when it was queued: an upper bound */
    int32_t pair;
} candidate;

/* From distinct hashes to numbers above 0, by open addressing. */
typedef struct {
    struct slot {
        uint64_t hash;
        int32_t value;
    } * slots;
    int64_t size;
    int64_t used;
} map;

typedef struct {
    WF_LIST(symbol) symbols;
    WF_LIST(sighting) sightings;
    WF_LIST(pair) pairs;
    map numbers; /* of the pairs, plus 1 */
    WF_LIST(candidate) heap;
    int64_t queued; /* the pairs before this have been put in the heap */
    int32_t first;  /* the id of the first merge */
    wf_merges merges;
} learner;

/* The map */

static struct slot *probe(const map *m, uint64_t hash)
{
    for (uint64_t i = hash >> 32;; i++) {
        struct slot *slot = &m->slots[i & (uint64_t)(m->size - 1)];
        if (!slot->value || slot->hash == hash)
            return slot;
    }
}

static bool grow(map *m, wf_error *err)
{
    map larger = {.size = wf_max_i64(2 * m->size, 1024), .used = m->used};
    larger.slots = wf_alloc_array(larger.size, sizeof *larger.slots, err);
    if (!larger.slots)
        return false;
    for (int64_t i = 0; i < m->size; i++)
        if (m->slots[i].value)
            *probe(&larger, m->slots[i].hash) = m->slots[i];
    free(m->slots);
    *m = larger;
    return true;
}

/* The place of a hash's value. If that is 0, the caller sets it. */
static int32_t *entry(map *m, uint64_t hash, wf_error *err)
{
    if (2 * m->used >= m->size && !grow(m, err))
        return NULL;
    struct slot *slot = probe(m, hash);
    m->used += !slot->value;
    slot->hash = hash;
    return &slot->value;
}

/* Words */

static bool add_word(learner *l, const int32_t *word, int length, wf_error *err)
{
    for (int i = 0; i < length; i++) {
        const int32_t at = (int32_t)l->symbols.count;
        const symbol s = {word[i], i > 0 ? at - 1 : NONE, i + 1 < length ? at + 1 : NONE};
        if (!wf_list_add(&l->symbols, s, err))
            return false;
    }
    return true;
}

/* Words are told apart by their hashes: a collision would only miscount one. */
static bool count_word(learner *l, map *starts, const int32_t *word, int length, wf_error *err)
{
    int32_t *start = entry(starts, wf_hash(word, (size_t)length * sizeof *word, 0), err);
    if (!start)
        return false;
    if (!*start) {
        *start = (int32_t)l->symbols.count + 1;
        if (!add_word(l, word, length, err))
            return false;
    }
    assert(l->symbols.items);
    for (int32_t at = *start - 1; at != NONE; at = l->symbols.items[at].next)
        l->symbols.items[at].weight++;
    return true;
}

static bool count_bytes(learner *l, map *starts, const char *bytes, int length, wf_error *err)
{
    int32_t word[WF_WORD_REACH];
    assert(length <= WF_COUNT(word));
    for (int i = 0; i < length; i++)
        word[i] = WF_FIRST_BYTE + (uint8_t)bytes[i];
    return count_word(l, starts, word, length, err);
}

/* Stops when there are too many symbols. */
static bool count_sample(learner *l, const wf_corpus *corpus, int64_t bytes, wf_error *err)
{
    wf_text sample = {0};
    map starts = {0};
    bool ok = wf_corpus_sample(corpus, bytes, &sample, err);
    const int64_t end = wf_min_i64(sample.length, 2 * bytes);
    for (int64_t at = 0; ok && at < end && l->symbols.count <= MOST_SYMBOLS;) {
        const int length = wf_word_length(sample.bytes + at, end - at);
        ok = length == 1 || count_bytes(l, &starts, sample.bytes + at, length, err);
        at += length;
    }
    free(starts.slots);
    wf_text_clear(&sample);
    return ok;
}

/* Where few words repeat, as in scripts without spaces, the sample must be smaller. */
static bool count_words(learner *l, const wf_corpus *corpus, wf_error *err)
{
    for (int64_t bytes = SAMPLE_BYTES;; bytes /= 2) {
        l->symbols.count = 0;
        if (!count_sample(l, corpus, bytes, err))
            return false;
        if (l->symbols.count <= MOST_SYMBOLS)
            return true;
    }
}

static bool count_listed(learner *l, const wf_ids *words, wf_error *err)
{
    map starts = {0};
    bool ok = true;
    int64_t begin = 0;
    for (int64_t at = 0; ok && at < words->count && l->symbols.count <= MOST_SYMBOLS; at++) {
        if (words->items[at] != WF_WORD_END)
            continue;
        ok = at == begin || count_word(l, &starts, words->items + begin, (int)(at - begin), err);
        begin = at + 1;
    }
    free(starts.slots);
    return ok;
}

/* Pairs */

/* Of the pair that begins at a symbol. The factor is odd, so no two pairs share a hash. */
static uint64_t pair_hash(const learner *l, int32_t at)
{
    const symbol *s = &l->symbols.items[at];
    const uint64_t key = (uint64_t)s->id * WF_MAX_VOCAB + (uint64_t)l->symbols.items[s->next].id;
    return key * UINT64_C(0x9e3779b97f4a7c15);
}

static bool begins_pair(const learner *l, int32_t at)
{
    return at != NONE && l->symbols.items[at].next != NONE;
}

static bool count_pair(learner *l, int32_t at, wf_error *err)
{
    if (!begins_pair(l, at))
        return true;
    const symbol *s = &l->symbols.items[at];
    const int32_t seen = (int32_t)l->sightings.count;
    int32_t *number = entry(&l->numbers, pair_hash(l, at), err);
    if (!number || !wf_list_add(&l->sightings, ((sighting){at, NONE}), err))
        return false;
    if (!*number) {
        const pair first = {{s->id, l->symbols.items[s->next].id}, s->weight, seen, seen};
        *number = (int32_t)l->pairs.count + 1;
        return wf_list_add(&l->pairs, first, err);
    }
    pair *p = &l->pairs.items[*number - 1];
    p->count += s->weight;
    l->sightings.items[p->last].next = seen;
    p->last = seen;
    return true;
}

static void discount_pair(learner *l, int32_t at)
{
    if (begins_pair(l, at))
        l->pairs.items[probe(&l->numbers, pair_hash(l, at))->value - 1].count -=
            l->symbols.items[at].weight;
}

static bool join(learner *l, int32_t at, int32_t id, wf_error *err)
{
    symbol *left = &l->symbols.items[at];
    symbol *right = &l->symbols.items[left->next];
    discount_pair(l, left->previous);
    discount_pair(l, at);
    discount_pair(l, left->next);
    left->id = id;
    left->next = right->next;
    right->id = NONE;
    if (left->next != NONE)
        l->symbols.items[left->next].previous = at;
    return count_pair(l, left->previous, err) && count_pair(l, at, err);
}

static bool apply(learner *l, pair chosen, wf_error *err)
{
    const int32_t id = l->first + (int32_t)l->merges.count;
    for (int32_t seen = chosen.first; seen != NONE; seen = l->sightings.items[seen].next) {
        const int32_t at = l->sightings.items[seen].symbol;
        const symbol *s = &l->symbols.items[at];
        if (s->id == chosen.merge.left && s->next != NONE &&
            l->symbols.items[s->next].id == chosen.merge.right && !join(l, at, id, err))
            return false;
    }
    return wf_list_add(&l->merges, chosen.merge, err);
}

/* The heap */

static bool is_better(candidate a, candidate b)
{
    return a.count != b.count ? a.count > b.count : a.pair < b.pair;
}

static bool push(learner *l, int32_t number, wf_error *err)
{
    const candidate c = {l->pairs.items[number].count, number};
    if (c.count < 2)
        return true;
    if (!wf_list_add(&l->heap, c, err))
        return false;
    candidate *heap = l->heap.items;
    int64_t at = l->heap.count - 1;
    for (; at > 0 && is_better(c, heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = c;
    return true;
}

static candidate pop(learner *l)
{
    candidate *heap = l->heap.items;
    const candidate best = heap[0];
    const candidate last = heap[--l->heap.count];
    int64_t at = 0;
    for (int64_t child = 1; child < l->heap.count; child = 2 * at + 1) {
        child += child + 1 < l->heap.count && is_better(heap[child + 1], heap[child]);
        if (!is_better(heap[child], last))
            break;
        heap[at] = heap[child];
        at = child;
    }
    heap[at] = last;
    return best;
}

static bool queue_new_pairs(learner *l, wf_error *err)
{
    for (; l->queued < l->pairs.count; l->queued++)
        if (!push(l, (int32_t)l->queued, err))
            return false;
    return true;
}

static bool learn(learner *l, int64_t merges, wf_error *err)
{
    bool ok = true;
    for (int32_t at = 0; ok && at < l->symbols.count; at++)
        ok = count_pair(l, at, err);
    ok = ok && queue_new_pairs(l, err);
    while (ok && l->merges.count < merges && l->heap.count > 0) {
        if (wf_interrupt_requested())
            return wf_fail_as(err, WF_INTERRUPTED, "interrupted");
        const candidate best = pop(l);
        const pair chosen = l->pairs.items[best.pair];
        if (chosen.count < best.count)
            ok = push(l, best.pair, err);
        else
            ok = apply(l, chosen, err) && queue_new_pairs(l, err);
    }
    return ok;
}

/* All but its merges. */
static void clear(learner *l)
{
    free(l->symbols.items);
    free(l->sightings.items);
    free(l->pairs.items);
    free(l->numbers.slots);
    free(l->heap.items);
}

wf_vocab *wf_vocab_learn(const wf_corpus *corpus, int64_t size, wf_error *err)
{
    learner l = {.first = WF_FIRST_SUBWORD};
    wf_vocab *vocab = NULL;
    if (count_words(&l, corpus, err) && learn(&l, size - l.first, err))
        vocab = wf_vocab_subwords(l.merges.items, l.merges.count, corpus->paired, err);
    clear(&l);
    free(l.merges.items);
    return vocab;
}

bool wf_merges_learn(const wf_ids *words, int32_t first, int64_t size, wf_merges *merges,
                     int64_t *uses, wf_error *err)
{
    learner l = {.first = first};
    const bool ok = count_listed(&l, words, err) && learn(&l, size - first, err);
    for (int64_t at = 0; ok && at < l.symbols.count; at++)
        if (l.symbols.items[at].id != NONE)
            uses[l.symbols.items[at].id] += l.symbols.items[at].weight;
    clear(&l);
    *merges = l.merges;
    return ok;
}
