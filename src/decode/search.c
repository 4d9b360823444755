#include "src/decode/search.h"

#include <math.h>
#include <stdlib.h>

#include "src/base/memory.h"
#include "src/kernels/kernels.h"

#define DIVERGED                                                                       \
    "the model's scores are not finite, so its training had diverged; train it again " \
    "with a lower learning_rate"

enum { BLOCK = 128 };

/* Sequences share their beginnings: each is a token and a link to the sequence before it. */
typedef struct {
    int64_t before; /* -1 for the empty one */
    int32_t token;
} link;

typedef struct {
    int64_t link;
    double log_probability;
    wf_extension extension;
} beam;

struct wf_search {
    wf_search_spec spec;
    int64_t step;
    WF_LIST(link) links;
    beam *alive; /* best first */
    beam *next;
    int64_t alive_count;
    wf_ranked *finished; /* the scores and the links */
    int64_t finished_count;
    wf_ranked *ranked; /* scratch */
    double *row;       /* scratch for the logits to draw from */
};

wf_search *wf_search_new(const wf_search_spec *spec, wf_error *err)
{
    wf_search *s = wf_alloc_array(1, sizeof *s, err);
    if (!s)
        return NULL;
    const int64_t width = wf_max_i64(spec->beam, 1);
    *s = (wf_search){
        .spec = *spec,
        .alive = wf_alloc_array(width, sizeof *s->alive, err),
        .next = wf_alloc_array(width, sizeof *s->next, err),
        .alive_count = 1,
        .finished = wf_alloc_array(width, sizeof *s->finished, err),
        .ranked = wf_alloc_array(spec->beam ? 2 * width : spec->vocab, sizeof *s->ranked, err),
        .row = wf_alloc_array(spec->beam ? 0 : spec->vocab, sizeof *s->row, err),
    };
    if (s->alive && s->next && s->finished && s->ranked && s->row) {
        s->alive[0].link = -1;
        return s;
    }
    wf_search_free(s);
    return NULL;
}

void wf_search_free(wf_search *search)
{
    if (!search)
        return;
    free(search->links.items);
    free(search->alive);
    free(search->next);
    free(search->finished);
    free(search->ranked);
    free(search->row);
    free(search);
}

static double length_penalty(const wf_search *s, int64_t length)
{
    return s->spec.beam ? pow((5 + (double)length) / 6, s->spec.alpha) : 1;
}

/* No alive sequence can score more than its log-probability under the greatest penalty. */
bool wf_search_done(const wf_search *search)
{
    if (search->step == search->spec.steps || search->alive_count == 0)
        return true;
    const int64_t needed = search->spec.stop_early ? 1 : wf_max_i64(search->spec.beam, 1);
    return search->finished_count >= needed &&
           search->finished[needed - 1].value >
               search->alive[0].log_probability / length_penalty(search, search->spec.steps);
}

int64_t wf_search_steps(const wf_search *search)
{
    return search->step;
}

int64_t wf_search_alive(const wf_search *search)
{
    return search->alive_count;
}

wf_extension wf_search_extension(const wf_search *search, int64_t rank)
{
    return search->alive[rank].extension;
}

int64_t wf_search_recall(const wf_search *search, int64_t rank, int64_t most, int32_t *end)
{
    const link *links = search->links.items;
    int64_t count = 0;
    for (int64_t at = search->alive[rank].link; at >= 0 && count < most; at = links[at].before)
        *(end - ++count) = links[at].token;
    return count;
}

/* One alive sequence's logits. */
typedef struct {
    wf_dtype dtype;
    const wf_kernels *kernels;
    const char *logits;
    double base; /* a token's logit plus this is the log-probability of the longer sequence */
} scored_row;

static bool read_row(const wf_search *s, wf_dtype dtype, const void *logits, int64_t rank,
                     scored_row *row, wf_error *err)
{
    *row = (scored_row){
        dtype,
        wf_kernels_for(wf_kernel_set_active(), dtype),
        (const char *)logits + rank * s->spec.vocab * wf_dtype_size(dtype),
    };
    const double log_total = row->kernels->log_total(s->spec.vocab, row->logits);
    row->base = s->alive[rank].log_probability - log_total;
    return isfinite(log_total) || wf_fail(err, DIVERGED);
}

/* Candidates have a log-probability, and the id rank * vocab + token. */

static bool draw_candidate(wf_search *s, wf_dtype dtype, const void *logits, int64_t *count,
                           wf_error *err)
{
    scored_row row;
    if (!read_row(s, dtype, logits, 0, &row, err))
        return false;
    wf_elements_convert(s->spec.vocab, WF_FLOAT64, s->row, dtype, logits);
    wf_random random =
        wf_random_start(s->spec.key, wf_random_site("decode/sample"), (uint64_t)s->step);
    const int64_t token =
        wf_sample_token(s->row, s->spec.vocab, &s->spec.sampling, &random, s->ranked);
    if (token < 0)
        return wf_fail(err, DIVERGED);
    s->ranked[0] = (wf_ranked){row.base + s->row[token], token};
    *count = 1;
    return true;
}

/* Most blocks of tokens hold no candidate, which their largest logit shows at once. */
static void rank_row(wf_search *s, const scored_row *row, int64_t rank, int64_t *count)
{
    const int64_t most = 2 * s->spec.beam;
    double least = *count == most ? s->ranked[most - 1].value : -INFINITY; /* to be beaten */
    for (int64_t first = 0; first < s->spec.vocab; first += BLOCK) {
        const int64_t size = wf_min_i64(BLOCK, s->spec.vocab - first);
        const void *block = row->logits + first * wf_dtype_size(row->dtype);
        if (row->base + row->kernels->max(size, block) <= least)
            continue;
        double logits[BLOCK];
        wf_elements_convert(size, WF_FLOAT64, logits, row->dtype, block);
        for (int64_t i = 0; i < size; i++) {
            if (row->base + logits[i] <= least)
                continue;
            wf_rank(s->ranked, count, most,
                    (wf_ranked){row->base + logits[i], rank * s->spec.vocab + first + i});
            if (*count == most)
                least = s->ranked[most - 1].value;
        }
    }
}

/* At most half of them end in EOS, so a full beam of others remains. */
static bool rank_candidates(wf_search *s, wf_dtype dtype, const void *logits, int64_t *count,
                            wf_error *err)
{
    for (int64_t rank = 0; rank < s->alive_count; rank++) {
        scored_row row;
        if (!read_row(s, dtype, logits, rank, &row, err))
            return false;
        rank_row(s, &row, rank, count);
    }
    return true;
}

static bool take_candidates(wf_search *s, int64_t count, wf_error *err)
{
    const int64_t width = wf_max_i64(s->spec.beam, 1);
    const double penalty = length_penalty(s, s->step + 1);
    int64_t kept = 0;
    for (const wf_ranked *c = s->ranked; c < s->ranked + count; c++) {
        const wf_extension extension = {c->id / s->spec.vocab, (int32_t)(c->id % s->spec.vocab)};
        const bool ends = extension.token == s->spec.eos;
        if (!ends && kept == width)
            continue;
        const link made = {s->alive[extension.parent].link, extension.token};
        const int64_t index = s->links.count;
        if (!wf_list_add(&s->links, made, err))
            return false;
        if (ends)
            wf_rank(s->finished, &s->finished_count, width, (wf_ranked){c->value / penalty, index});
        else
            s->next[kept++] = (beam){index, c->value, extension};
    }
    beam *const old = s->alive;
    s->alive = s->next;
    s->next = old;
    s->alive_count = kept;
    s->step++;
    return true;
}

bool wf_search_advance(wf_search *search, wf_dtype dtype, const void *logits, wf_error *err)
{
    int64_t count = 0;
    return (search->spec.beam ? rank_candidates(search, dtype, logits, &count, err)
                              : draw_candidate(search, dtype, logits, &count, err)) &&
           take_candidates(search, count, err);
}

static bool spell(const wf_search *s, int64_t last, wf_hypothesis *hypothesis, wf_error *err)
{
    for (int64_t at = last; at >= 0; at = s->links.items[at].before)
        hypothesis->count++;
    hypothesis->tokens = wf_alloc_array(hypothesis->count, sizeof *hypothesis->tokens, err);
    int64_t position = hypothesis->count;
    for (int64_t at = last; hypothesis->tokens && at >= 0; at = s->links.items[at].before)
        hypothesis->tokens[--position] = s->links.items[at].token;
    return hypothesis->tokens != NULL;
}

bool wf_search_results(const wf_search *search, wf_hypotheses *results, wf_error *err)
{
    const bool finished = search->finished_count > 0;
    const int64_t count = finished ? search->finished_count : search->alive_count;
    *results = (wf_hypotheses){wf_alloc_array(count, sizeof *results->items, err)};
    bool ok = results->items != NULL;
    while (ok && results->count < count) {
        const int64_t i = results->count++;
        const beam *alive = &search->alive[i];
        const wf_ranked found =
            finished ? search->finished[i] : (wf_ranked){alive->log_probability, alive->link};
        results->items[i] = (wf_hypothesis){.score = found.value, .finished = finished};
        ok = spell(search, found.id, &results->items[i], err);
    }
    if (!ok)
        wf_hypotheses_clear(results);
    return ok;
}

void wf_hypotheses_clear(wf_hypotheses *hypotheses)
{
    for (int64_t i = 0; i < hypotheses->count; i++)
        free(hypotheses->items[i].tokens);
    free(hypotheses->items);
    *hypotheses = (wf_hypotheses){0};
}
