/* Finding the answers to questions in their passages. */
#include <stdlib.h>

#include "src/models/pretrained/task_parts.h"

typedef struct {
    wf_task_work work;
    wf_reply *replies;
    wf_arena scratch;
    wf_question_windows *cuts; /* one for each question */
    wf_span_logits *logits;    /* one for each row, so question after question */
} answerer;

static int64_t given_or(int64_t given, int64_t usual)
{
    return given > 0 ? given : usual;
}

/* Short inputs get a shorter stride and question than the usual, so that windows still overlap. */
static wf_windowing choose_windowing(const wf_task_work *work, const wf_reply_options *options)
{
    const wf_windowing usual = WF_USUAL_WINDOWING;
    const int64_t length = given_or(work->task->length, wf_min_i64(usual.length, work->length));
    return (wf_windowing){
        .length = length,
        .stride = given_or(options->stride, wf_min_i64(usual.stride, wf_divide_up(length, 3))),
        .question_length = given_or(options->question_length,
                                    wf_min_i64(usual.question_length, wf_divide_up(length, 2))),
    };
}

static bool add_question(answerer *a, int64_t index, const wf_windowing *windowing, wf_error *err)
{
    wf_task_work *work = &a->work;
    wf_question_windows *cut = &a->cuts[index];
    if (!wf_question_cut(work->vocab, work->task->first[index], work->task->second[index],
                         windowing, cut, err)) {
        if (work->task->count > 1 && err->status != WF_INTERRUPTED)
            wf_error_prefix(err, "%s", wf_task_item(work, "question", index).text);
        return false;
    }
    if (cut->question.count == 0)
        return wf_fail(err, "%s is empty", wf_task_item(work, "question", index).text);
    a->replies[index] = (wf_reply){.windows = cut->windows.count, .cut = cut->question_is_cut};
    if (cut->question_is_cut)
        wf_task_mark_cut(work, index);
    for (int64_t w = 0; w < cut->windows.count; w++)
        if (!wf_question_input(work->vocab, cut, w, &work->inputs.tokens, err) ||
            !wf_inputs_end_row(&work->inputs, err))
            return false;
    return true;
}

/* Padding is left out, so that it cannot take a place among the best positions. */
static bool read_logits(void *context, int64_t row, const float *edges, wf_error *err)
{
    answerer *a = context;
    const int64_t count = a->work.inputs.rows.items[row].count;
    float *both = wf_arena_alloc(&a->scratch, 2 * count, sizeof *both, err);
    if (!both)
        return false;
    for (int64_t i = 0; i < count; i++) {
        both[i] = edges[2 * i];
        both[count + i] = edges[2 * i + 1];
    }
    a->logits[row] = (wf_span_logits){both, both + count, count};
    return true;
}

static bool score_windows(answerer *a, const wf_reply_options *options, wf_error *err)
{
    const wf_task *task = a->work.task;
    const wf_windowing windowing = choose_windowing(&a->work, options);
    for (int64_t i = 0; i < task->count; i++)
        if (!add_question(a, i, &windowing, err))
            return false;
    wf_task_warn_of_cuts(&a->work, "question", windowing.question_length,
                         "the end is left out; the question comes first, and then the passage");
    a->logits = wf_arena_alloc(&a->scratch, a->work.inputs.rows.count, sizeof *a->logits, err);
    const wf_row_reader reader = {a->work.head, read_logits, a};
    return a->logits && wf_inputs_run(&a->work.inputs, task->model, &reader, task->watcher, err);
}

static bool keep_answers(const wf_found_answers *found, wf_arena *arena, wf_reply *reply,
                         wf_error *err)
{
    reply->answers = wf_arena_alloc(arena, found->count, sizeof *reply->answers, err);
    if (!reply->answers)
        return false;
    for (; reply->count < found->count; reply->count++) {
        wf_found_answer answer = found->items[reply->count];
        answer.text = wf_arena_copy(arena, answer.text, (int64_t)strlen(answer.text) + 1, 1, err);
        if (!answer.text)
            return false;
        reply->answers[reply->count] = answer;
    }
    return true;
}

static bool search_windows(const answerer *a, const wf_reply_options *options, wf_error *err)
{
    const wf_task *task = a->work.task;
    const wf_span_search search = {
        .n_best = given_or(options->search.n_best, WF_USUAL_SPAN_SEARCH.n_best),
        .answer_length =
            given_or(options->search.answer_length, WF_USUAL_SPAN_SEARCH.answer_length),
    };
    const wf_span_logits *logits = a->logits;
    wf_found_answers found = {0};
    bool ok = true;
    for (int64_t i = 0; ok && i < task->count; logits += a->replies[i++].windows)
        ok = wf_find_answers(&a->cuts[i], task->second[i], logits, &search, &found, err) &&
             keep_answers(&found, task->results, &a->replies[i], err);
    wf_found_answers_clear(&found);
    return ok;
}

wf_reply *wf_task_answer(const wf_task *task, const wf_reply_options *options, wf_error *err)
{
    answerer a = {.replies = wf_arena_alloc(task->results, task->count, sizeof *a.replies, err)};
    a.cuts = wf_arena_alloc(&a.scratch, task->count, sizeof *a.cuts, err);
    const bool ok = a.replies && a.cuts && wf_task_begin(&a.work, task, WF_HEAD_SPAN, err) &&
                    score_windows(&a, options, err) && search_windows(&a, options, err);
    for (int64_t i = 0; a.cuts && i < task->count; i++)
        wf_question_windows_clear(&a.cuts[i]);
    wf_inputs_clear(&a.work.inputs);
    wf_arena_clear(&a.scratch);
    return ok ? a.replies : NULL;
}
