#include "src/decode/spans.h"

#include <math.h>
#include <stdlib.h>

#include "src/base/names.h"
#include "src/decode/sample.h"
#include "src/decode/segment.h"

typedef struct {
    const wf_question_windows *cut;
    const wf_span_search *search;
    wf_found_answers spans;   /* without their texts */
    WF_LIST(wf_ranked) order; /* of the spans */
    wf_error *err;
} searcher;

/* Returns how many it kept. */
static int64_t rank_positions(const float *logits, int64_t count, int64_t most, wf_ranked *best)
{
    int64_t kept = 0;
    for (int64_t i = 0; i < count; i++)
        if (isfinite(logits[i]))
            wf_rank(best, &kept, most, (wf_ranked){logits[i], i});
    return kept;
}

/* Adds the span between two positions of an input, if it may be an answer. */
static bool offer(searcher *s, int64_t window, wf_ranked start, wf_ranked end)
{
    const wf_question_windows *cut = s->cut;
    const wf_passage_window *w = &cut->windows.items[window];
    const int64_t first = w->first + start.id - cut->offset;
    const int64_t last = w->first + end.id - cut->offset;
    if (first < w->first || last >= w->first + w->count || last < first ||
        last - first >= s->search->answer_length || cut->owners[first] != window)
        return true;
    const wf_found_answer span = {
        .place = {cut->passage.items[first].begin, cut->passage.items[last].end},
        .start_logit = start.value,
        .end_logit = end.value,
    };
    const wf_ranked rank = {start.value + end.value, s->spans.count};
    return wf_list_add(&s->spans, span, s->err) && wf_list_add(&s->order, rank, s->err);
}

/* Pairs a start with the `most` best of the ends. */
static bool offer_ends(searcher *s, int64_t window, wf_ranked start, const float *logits,
                       int64_t count, int64_t most)
{
    most = wf_min_i64(most, count);
    wf_ranked *ends = wf_alloc_array(most, sizeof *ends, s->err);
    bool ok = ends != NULL;
    const int64_t kept = ok ? rank_positions(logits, count, most, ends) : 0;
    for (int64_t i = 0; ok && i < kept; i++)
        ok = offer(s, window, start, ends[i]);
    free(ends);
    return ok;
}

static bool search_chosen_starts(searcher *s, int64_t window, const wf_span_logits *logits)
{
    for (int64_t i = 0; i < logits->start_count; i++) {
        const int32_t at = logits->starts[i];
        if (at < logits->count &&
            !offer_ends(s, window, (wf_ranked){logits->start[at], at},
                        logits->end + i * logits->count, logits->count, s->search->end_n_top))
            return false;
    }
    return true;
}

static bool search_window(searcher *s, int64_t window, const wf_span_logits *logits)
{
    if (logits->starts)
        return search_chosen_starts(s, window, logits);
    const int64_t most = wf_min_i64(s->search->n_best, logits->count);
    wf_ranked *starts = wf_alloc_array(most, sizeof *starts, s->err);
    bool ok = starts != NULL;
    const int64_t kept = ok ? rank_positions(logits->start, logits->count, most, starts) : 0;
    for (int64_t i = 0; ok && i < kept; i++)
        ok = offer_ends(s, window, starts[i], logits->end, logits->count, most);
    free(starts);
    return ok;
}

static bool keep_if_new(wf_found_answers *answers, wf_found_answer span, const char *passage,
                        wf_error *err)
{
    wf_text text = {0};
    wf_text_add_squeezed(&text, passage + span.place.begin, span.place.end - span.place.begin);
    span.text = wf_text_take(&text, err);
    if (!span.text)
        return false;
    bool known = false;
    for (int64_t i = 0; i < answers->count && !known; i++)
        known = wf_same(answers->items[i].text, span.text);
    if (!known && wf_list_add(answers, span, err))
        return true;
    free(span.text);
    return known;
}

static double score_of(const wf_found_answer *answer)
{
    return answer->start_logit + answer->end_logit;
}

static void share_probability(wf_found_answers *answers)
{
    double total = 0;
    for (int64_t i = 0; i < answers->count; i++) {
        wf_found_answer *answer = &answers->items[i];
        answer->probability = exp(score_of(answer) - score_of(&answers->items[0]));
        total += answer->probability;
    }
    for (int64_t i = 0; i < answers->count; i++)
        answers->items[i].probability /= total;
}

bool wf_find_answers(const wf_question_windows *cut, const char *passage,
                     const wf_span_logits *logits, const wf_span_search *search,
                     wf_found_answers *answers, wf_error *err)
{
    wf_found_answers_clear(answers);
    searcher s = {.cut = cut, .search = search, .err = err};
    bool ok = true;
    for (int64_t w = 0; ok && w < cut->windows.count; w++)
        ok = search_window(&s, w, &logits[w]);
    if (ok && s.order.count > 0)
        wf_rank_all(s.order.items, s.order.count);
    for (int64_t i = 0; ok && i < s.order.count && answers->count < search->n_best; i++)
        ok = keep_if_new(answers, s.spans.items[s.order.items[i].id], passage, err);
    share_probability(answers);
    free(s.spans.items);
    free(s.order.items);
    return ok;
}

void wf_found_answers_clear(wf_found_answers *answers)
{
    for (int64_t i = 0; i < answers->count; i++)
        free(answers->items[i].text);
    free(answers->items);
    *answers = (wf_found_answers){0};
}

double wf_no_answer_probability(const wf_question_windows *cut, const wf_span_logits *logits,
                                const wf_found_answers *answers)
{
    if (answers->count == 0)
        return 1;
    double least = INFINITY;
    for (int64_t w = 0; w < cut->windows.count; w++) {
        const wf_span_logits *l = &logits[w];
        const int64_t nowhere = wf_question_nowhere(cut, w);
        least = fmin(least, l->starts ? l->no_answer
                                      : (double)l->start[nowhere] + l->end[nowhere] -
                                            score_of(answers->items));
    }
    return 1 / (1 + exp(-least));
}
