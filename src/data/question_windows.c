#include "src/data/question_windows.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static bool lay_windows(wf_question_windows *cut, int64_t room, int64_t stride, wf_error *err)
{
    const int64_t total = cut->passage.count;
    for (int64_t first = 0, end = 0; end < total; first += wf_min_i64(room, stride)) {
        const wf_passage_window window = {first, wf_min_i64(room, total - first)};
        if (!wf_list_add(&cut->windows, window, err))
            return false;
        end = first + window.count;
    }
    return true;
}

/* In hundredths: the tokens on its shorter side, and a little for the window's size. */
static int64_t context_of(const wf_passage_window *window, int64_t token)
{
    const int64_t left = token - window->first;
    return 100 * wf_min_i64(left, window->count - 1 - left) + window->count;
}

static bool find_owners(wf_question_windows *cut, wf_error *err)
{
    cut->owners = wf_alloc_array(cut->passage.count, sizeof *cut->owners, err);
    if (!cut->owners)
        return false;
    const wf_passage_window *windows = cut->windows.items;
    for (int64_t w = 1; w < cut->windows.count; w++)
        for (int64_t t = windows[w].first; t < windows[w].first + windows[w].count; t++) {
            const wf_passage_window *owner = &windows[cut->owners[t]];
            if (t >= owner->first + owner->count ||
                context_of(&windows[w], t) > context_of(owner, t))
                cut->owners[t] = w;
        }
    return true;
}

/* The frame is the vocabulary's affair, so this looks at one. */
static bool find_offset(const wf_vocab *vocab, wf_question_windows *cut, wf_error *err)
{
    if (cut->windows.count == 0)
        return true;
    wf_token_list input = {0};
    const bool ok = wf_question_input(vocab, cut, 0, &input, err);
    int64_t end = input.count;
    while (end > 0 && input.items[end - 1].end == 0)
        end--;
    cut->offset = end - cut->windows.items[0].count;
    free(input.items);
    return ok;
}

bool wf_question_cut(const wf_vocab *vocab, const char *question, const char *passage,
                     const wf_windowing *windowing, wf_question_windows *cut, wf_error *err)
{
    assert(windowing->stride > 0 && windowing->question_length > 0);
    wf_question_windows_clear(cut);
    if (!wf_vocab_tokenize(vocab, question, (int64_t)strlen(question), &cut->question, err) ||
        !wf_vocab_tokenize(vocab, passage, (int64_t)strlen(passage), &cut->passage, err))
        return false;
    cut->question_is_cut = cut->question.count > windowing->question_length;
    cut->question.count = wf_min_i64(cut->question.count, windowing->question_length);
    const int64_t taken = cut->question.count + wf_vocab_frame_size(vocab, true);
    if (taken >= windowing->length)
        return wf_fail(err,
                       "the question and the special tokens take %" PRId64 " tokens, and an input "
                       "has %" PRId64 ", which leaves none for the passage; raise the length or "
                       "shorten the question",
                       taken, windowing->length);
    return lay_windows(cut, windowing->length - taken, windowing->stride, err) &&
           find_owners(cut, err) && find_offset(vocab, cut, err);
}

void wf_question_windows_clear(wf_question_windows *cut)
{
    free(cut->question.items);
    free(cut->passage.items);
    free(cut->windows.items);
    free(cut->owners);
    *cut = (wf_question_windows){0};
}

bool wf_question_input(const wf_vocab *vocab, const wf_question_windows *cut, int64_t window,
                       wf_token_list *input, wf_error *err)
{
    const wf_passage_window *w = &cut->windows.items[window];
    const wf_token_span question = {cut->question.items, cut->question.count};
    const wf_token_span part = {cut->passage.items + w->first, w->count};
    return wf_vocab_frame(vocab, &question, &part, 0, input, err);
}

static bool overlaps(const wf_question_windows *cut, int64_t token, wf_extent answer)
{
    if (token < 0 || token >= cut->passage.count)
        return false;
    const wf_token *t = &cut->passage.items[token];
    return wf_max_i64(t->begin, answer.begin) < wf_min_i64(t->end, answer.end);
}

wf_answer_target wf_question_target(const wf_question_windows *cut, int64_t window,
                                    wf_extent answer)
{
    const wf_passage_window *w = &cut->windows.items[window];
    wf_answer_target target = {0};
    if (overlaps(cut, w->first - 1, answer) || overlaps(cut, w->first + w->count, answer))
        return target;
    bool found = false;
    for (int64_t i = 0; i < w->count; i++)
        if (overlaps(cut, w->first + i, answer)) {
            target.start = found ? target.start : cut->offset + i;
            target.end = cut->offset + i;
            found = true;
        }
    return target;
}
