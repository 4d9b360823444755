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
    free(cut->owners);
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

static bool frame(const wf_vocab *vocab, const wf_question_windows *cut, wf_token_span part,
                  wf_token_list *input, wf_error *err)
{
    const wf_token_span question = {cut->question.items, cut->question.count};
    if (cut->passage_first)
        return wf_vocab_frame(vocab, &part, &question, 0, input, err);
    return wf_vocab_frame(vocab, &question, &part, 0, input, err);
}

/* The frame is the vocabulary's affair, so this looks at one, around a token like no other. */
static bool find_landmarks(const wf_vocab *vocab, wf_question_windows *cut, wf_error *err)
{
    const wf_token marker = {.id = WF_NO_TOKEN, .end = 1};
    wf_token_list input = {0};
    const bool ok = frame(vocab, cut, (wf_token_span){&marker, 1}, &input, err);
    cut->nowhere = 0;
    for (int64_t i = 0; i < input.count; i++)
        if (input.items[i].id == marker.id)
            cut->offset = i;
        else if (input.items[i].id == wf_vocab_special(vocab, WF_SPECIAL_CLS) &&
                 input.items[i].end == 0)
            cut->nowhere = i;
    free(input.items);
    return ok;
}

bool wf_question_cut(const wf_vocab *vocab, const char *question, const char *passage,
                     const wf_windowing *windowing, wf_question_windows *cut, wf_error *err)
{
    wf_question_windows_clear(cut);
    return wf_vocab_tokenize(vocab, passage, (int64_t)strlen(passage), &cut->passage, err) &&
           wf_question_cut_again(vocab, question, windowing, cut, err);
}

bool wf_question_cut_again(const wf_vocab *vocab, const char *question,
                           const wf_windowing *windowing, wf_question_windows *cut, wf_error *err)
{
    assert(windowing->stride > 0 && windowing->question_length > 0);
    cut->question.count = 0;
    cut->windows.count = 0;
    cut->passage_first = windowing->passage_first;
    if (!wf_vocab_tokenize(vocab, question, (int64_t)strlen(question), &cut->question, err))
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
           find_owners(cut, err) && find_landmarks(vocab, cut, err);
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
    return frame(vocab, cut, (wf_token_span){cut->passage.items + w->first, w->count}, input, err);
}

int64_t wf_question_nowhere(const wf_question_windows *cut, int64_t window)
{
    return cut->nowhere + (cut->nowhere > cut->offset ? cut->windows.items[window].count - 1 : 0);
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
    const int64_t nowhere = wf_question_nowhere(cut, window);
    wf_answer_target target = {nowhere, nowhere};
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
