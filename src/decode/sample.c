#include "src/decode/sample.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>

/* For more than this many, a sort is quicker than insertion. */
enum { MOST_INSERTED = 128 };

void wf_rank(wf_ranked *best, int64_t *count, int64_t most, wf_ranked offer)
{
    if (*count == most && offer.value <= best[most - 1].value)
        return;
    int64_t at = *count < most ? (*count)++ : most - 1;
    for (; at > 0 && best[at - 1].value < offer.value; at--)
        best[at] = best[at - 1];
    best[at] = offer;
}

static int compare_ranked(const void *first, const void *second)
{
    const wf_ranked *a = first;
    const wf_ranked *b = second;
    if (a->value != b->value)
        return a->value > b->value ? -1 : 1;
    return (a->id > b->id) - (a->id < b->id);
}

void wf_rank_all(wf_ranked *items, int64_t count)
{
    qsort(items, (size_t)count, sizeof *items, compare_ranked);
}

/* The `most` best tokens, which are in order of rank if `sorted`. */
static void list_tokens(const double *logits, int64_t count, int64_t most, bool sorted,
                        wf_ranked *tokens)
{
    const bool inserts = sorted && most <= MOST_INSERTED;
    int64_t listed = 0;
    for (int64_t i = 0; i < count; i++) {
        if (inserts)
            wf_rank(tokens, &listed, most, (wf_ranked){logits[i], i});
        else
            tokens[i] = (wf_ranked){logits[i], i};
    }
    if (sorted && !inserts)
        wf_rank_all(tokens, count);
}

static int64_t find_best(const double *logits, int64_t count)
{
    int64_t best = 0;
    for (int64_t i = 0; i < count; i++) {
        if (isnan(logits[i]))
            return -1;
        if (logits[i] > logits[best])
            best = i;
    }
    return isinf(logits[best]) ? -1 : best;
}

int64_t wf_sample_token(const double *logits, int64_t count, const wf_token_sampling *sampling,
                        wf_random *random, wf_ranked *scratch)
{
    const int64_t best = find_best(logits, count);
    if (best < 0 || sampling->temperature == 0)
        return best;
    const bool has_nucleus = sampling->top_p > 0 && sampling->top_p < 1;
    int64_t kept = sampling->top_k > 0 && sampling->top_k < count ? sampling->top_k : count;
    list_tokens(logits, count, kept, has_nucleus || kept < count, scratch);
    double total = 0;
    for (int64_t i = 0; i < kept; i++) {
        scratch[i].value = exp((scratch[i].value - logits[best]) / sampling->temperature);
        total += scratch[i].value;
    }
    if (has_nucleus) {
        const double wanted = sampling->top_p * total;
        const int64_t most = kept;
        total = 0;
        for (kept = 0; kept < most && total < wanted; kept++)
            total += scratch[kept].value;
    }
    double left = wf_random_uniform(random) * total;
    for (int64_t i = 0; i < kept; i++) {
        left -= scratch[i].value;
        if (left < 0)
            return scratch[i].id;
    }
    return best; /* Rounding left a sliver. */
}
