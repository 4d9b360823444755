#include "src/decode/score.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "src/decode/segment.h"

enum { CHRF_ORDERS = 6, CHRF_BETA = 2 };

/* N-grams */

typedef struct {
    const char *bytes;
    int64_t length;
    bool matched;
} gram;

typedef WF_LIST(gram) gram_list;

/* A sentence, and its n-grams of each order, sorted. */
typedef struct {
    wf_segment segment;
    gram_list grams[CHRF_ORDERS];
} sentence;

static int by_bytes(const void *first, const void *second)
{
    const gram *a = first;
    const gram *b = second;
    if (a->length != b->length)
        return a->length < b->length ? -1 : 1;
    return memcmp(a->bytes, b->bytes, (size_t)a->length);
}

static bool list_grams(sentence *s, int orders, wf_error *err)
{
    const int64_t *ends = s->segment.ends.items;
    for (int n = 0; n < orders; n++) {
        gram_list *grams = &s->grams[n];
        grams->count = 0;
        for (int64_t i = 0; i + n < s->segment.ends.count; i++) {
            const int64_t start = i > 0 ? ends[i - 1] : 0;
            const gram g = {s->segment.text.bytes + start, ends[i + n] - start};
            if (!wf_list_add(grams, g, err))
                return false;
        }
        if (grams->count > 0)
            qsort(grams->items, (size_t)grams->count, sizeof(gram), by_bytes);
    }
    return true;
}

/* Pairs off equal n-grams, marks the hypothesis's, and returns how many were not marked before. Of
 * equal ones the first are marked, so several references give the most that any one allows. */
static int64_t match(gram_list *hypothesis, const gram_list *reference)
{
    int64_t fresh = 0;
    for (int64_t i = 0, j = 0; i < hypothesis->count && j < reference->count;) {
        const int order = by_bytes(&hypothesis->items[i], &reference->items[j]);
        if (order == 0) {
            fresh += !hypothesis->items[i].matched;
            hypothesis->items[i].matched = true;
        }
        i += order <= 0;
        j += order >= 0;
    }
    return fresh;
}

static void sentence_clear(sentence *s)
{
    wf_segment_clear(&s->segment);
    for (int n = 0; n < CHRF_ORDERS; n++)
        free(s->grams[n].items);
}

/* Counts over a corpus */

typedef struct {
    int64_t hypothesis[CHRF_ORDERS];
    int64_t reference[CHRF_ORDERS];
    int64_t matches[CHRF_ORDERS];
} tally;

typedef struct {
    bool (*cut)(wf_segment *segment, const char *text, wf_error *err);
    int orders;
    /* Revises a hypothesis's counts for one more of its references. */
    void (*compare)(sentence *hypothesis, const sentence *reference, bool first, tally *counts);
} measure;

static bool read_sentence(const measure *m, sentence *s, const char *text, wf_error *err)
{
    return m->cut(&s->segment, text, err) && list_grams(s, m->orders, err);
}

static void add_tally(tally *total, const tally *counts)
{
    for (int n = 0; n < CHRF_ORDERS; n++) {
        total->hypothesis[n] += counts->hypothesis[n];
        total->reference[n] += counts->reference[n];
        total->matches[n] += counts->matches[n];
    }
}

static bool count_all(const measure *m, const wf_translations *t, tally *total, wf_error *err)
{
    sentence hypothesis = {0};
    sentence reference = {0};
    bool ok = true;
    for (int64_t i = 0; ok && i < t->count; i++) {
        tally counts = {0};
        ok = read_sentence(m, &hypothesis, t->hypotheses[i], err);
        for (int64_t set = 0; ok && set < wf_max_i64(t->sets, 1); set++) {
            ok = read_sentence(m, &reference, t->references[set * t->count + i], err);
            if (ok)
                m->compare(&hypothesis, &reference, set == 0, &counts);
        }
        add_tally(total, &counts);
    }
    sentence_clear(&hypothesis);
    sentence_clear(&reference);
    return ok;
}

/* BLEU (Papineni et al. 2002) */

/* The reference's length is the nearest to the hypothesis's; of two as near, the shorter. */
static void compare_words(sentence *hypothesis, const sentence *reference, bool first,
                          tally *counts)
{
    for (int n = 0; n < WF_BLEU_ORDERS; n++) {
        counts->hypothesis[n] = hypothesis->grams[n].count;
        counts->matches[n] += match(&hypothesis->grams[n], &reference->grams[n]);
    }
    const int64_t length = reference->grams[0].count;
    const int64_t gain =
        llabs(counts->reference[0] - counts->hypothesis[0]) - llabs(length - counts->hypothesis[0]);
    if (first || gain > 0 || (gain == 0 && length < counts->reference[0]))
        counts->reference[0] = length;
}

static double brevity_penalty(int64_t hypothesis, int64_t reference)
{
    if (hypothesis >= reference)
        return 1;
    return hypothesis > 0 ? exp(1 - (double)reference / (double)hypothesis) : 0;
}

bool wf_score_bleu(const wf_translations *translations, wf_bleu *bleu, wf_error *err)
{
    static const measure words = {wf_segment_words, WF_BLEU_ORDERS, compare_words};
    tally total = {0};
    if (!count_all(&words, translations, &total, err))
        return false;
    *bleu = (wf_bleu){
        .brevity_penalty = brevity_penalty(total.hypothesis[0], total.reference[0]),
        .hypothesis_length = total.hypothesis[0],
        .reference_length = total.reference[0],
    };
    double smoothed = 1; /* each order without a match counts half as many as the last such */
    double product = 1;
    for (int n = 0; n < WF_BLEU_ORDERS; n++) {
        smoothed /= total.matches[n] > 0 ? 1 : 2;
        const double matches = total.matches[n] > 0 ? (double)total.matches[n] : smoothed;
        if (total.matches[0] > 0 && total.hypothesis[n] > 0)
            bleu->precisions[n] = 100 * matches / (double)total.hypothesis[n];
        product *= bleu->precisions[n];
    }
    bleu->score = bleu->brevity_penalty * pow(product, 1.0 / WF_BLEU_ORDERS);
    return true;
}

/* chrF (Popović 2015) */

/* Precision and recall are means over the orders that both sides have. */
static double f_score(const tally *counts)
{
    double precision = 0;
    double recall = 0;
    int orders = 0;
    for (int n = 0; n < CHRF_ORDERS; n++)
        if (counts->hypothesis[n] > 0 && counts->reference[n] > 0) {
            precision += (double)counts->matches[n] / (double)counts->hypothesis[n];
            recall += (double)counts->matches[n] / (double)counts->reference[n];
            orders++;
        }
    if (precision == 0)
        return 0;
    precision /= orders;
    recall /= orders;
    const double weight = CHRF_BETA * CHRF_BETA;
    return 100 * ((1 + weight) * precision * recall / (weight * precision + recall));
}

/* Only the best reference counts, and only in the orders that it is long enough for. */
static void compare_characters(sentence *hypothesis, const sentence *reference, bool first,
                               tally *counts)
{
    tally these = {0};
    for (int n = 0; n < CHRF_ORDERS && reference->grams[n].count > 0; n++) {
        gram_list *grams = &hypothesis->grams[n];
        for (int64_t i = 0; i < grams->count; i++)
            grams->items[i].matched = false;
        these.hypothesis[n] = grams->count;
        these.reference[n] = reference->grams[n].count;
        these.matches[n] = match(grams, &reference->grams[n]);
    }
    if (first || f_score(&these) > f_score(counts))
        *counts = these;
}

bool wf_score_chrf(const wf_translations *translations, double *chrf, wf_error *err)
{
    static const measure characters = {wf_segment_characters, CHRF_ORDERS, compare_characters};
    tally total = {0};
    if (!count_all(&characters, translations, &total, err))
        return false;
    *chrf = f_score(&total);
    return true;
}

/* Exact match and F1 (Rajpurkar et al. 2016) */

static bool same_words(const wf_text *a, const wf_text *b)
{
    return a->length == b->length &&
           memcmp(wf_text_string(a), wf_text_string(b), (size_t)a->length) == 0;
}

static double word_f1(gram_list *given, const gram_list *gold)
{
    for (int64_t i = 0; i < given->count; i++)
        given->items[i].matched = false;
    const int64_t shared = match(given, gold);
    return shared > 0 ? 2 * (double)shared / (double)(given->count + gold->count) : 0;
}

/* From 0 to 1. The sentences are scratch. */
static bool score_attempt(const wf_attempt *attempt, sentence *given, sentence *gold,
                          wf_answer_scores *best, wf_error *err)
{
    static const measure words = {wf_segment_answer, 1, NULL};
    if (!read_sentence(&words, given, attempt->given, err))
        return false;
    if (attempt->gold_count == 0 && given->grams[0].count == 0)
        *best = (wf_answer_scores){1, 1};
    for (int64_t i = 0; i < attempt->gold_count; i++) {
        if (!read_sentence(&words, gold, attempt->golds[i], err))
            return false;
        if (same_words(&given->segment.text, &gold->segment.text))
            best->exact_match = 1;
        best->f1 = fmax(best->f1, word_f1(&given->grams[0], &gold->grams[0]));
    }
    return true;
}

bool wf_score_answers(const wf_attempt *attempts, int64_t count, wf_answer_scores *scores,
                      wf_error *err)
{
    sentence given = {0};
    sentence gold = {0};
    wf_answer_scores total = {0};
    bool ok = true;
    for (int64_t i = 0; ok && i < count; i++) {
        wf_answer_scores best = {0};
        ok = !attempts[i].given || score_attempt(&attempts[i], &given, &gold, &best, err);
        total.exact_match += best.exact_match;
        total.f1 += best.f1;
    }
    sentence_clear(&given);
    sentence_clear(&gold);
    scores->exact_match = 100 * total.exact_match / (double)count;
    scores->f1 = 100 * total.f1 / (double)count;
    return ok;
}
