/* Finding the answers to questions in their passages. */
#include <inttypes.h>
#include <stdlib.h>

#include "src/models/pretrained/span_head.h"
#include "src/models/pretrained/task_parts.h"

#define STATED_OPTIONS "answering" /* an object in a config file */

typedef struct {
    wf_task_work work;
    const wf_architecture *architecture;
    wf_reply_options options; /* filled */
    const wf_stand_in *stand_in;
    wf_reply *replies;
    wf_arena scratch;
    wf_question_windows *cuts; /* one for each question */
    wf_span_logits *logits;    /* one for each row, so question after question */
} answerer;

/* Options */

static void fill(int64_t *option, int64_t usual)
{
    if (*option <= 0)
        *option = usual;
}

/* Short inputs get a shorter stride and question than the usual, so that windows still overlap. */
wf_reply_options wf_reply_options_filled(wf_reply_options options,
                                         const wf_architecture *architecture, int64_t length)
{
    enum { STEPWISE_TOP = 5, STEPWISE_ANSWER_LENGTH = 64 };
    const wf_windowing usual = WF_USUAL_WINDOWING;
    fill(&options.stride, wf_divide_up(wf_min_i64(length, 3 * usual.stride), 3));
    fill(&options.question_length, wf_divide_up(wf_min_i64(length, 2 * usual.question_length), 2));
    if (architecture->stepwise) {
        fill(&options.start_n_top, STEPWISE_TOP);
        fill(&options.search.end_n_top, STEPWISE_TOP);
        fill(&options.search.n_best, STEPWISE_TOP);
        fill(&options.search.answer_length, STEPWISE_ANSWER_LENGTH);
    } else {
        options.start_n_top = options.search.end_n_top = 0;
    }
    fill(&options.search.n_best, WF_USUAL_SPAN_SEARCH.n_best);
    fill(&options.search.answer_length, WF_USUAL_SPAN_SEARCH.answer_length);
    if (options.no_answer_threshold <= 0)
        options.no_answer_threshold = 1;
    return options;
}

wf_windowing wf_reply_windowing(const wf_reply_options *options,
                                const wf_architecture *architecture, int64_t length)
{
    return (wf_windowing){length, options->stride, options->question_length,
                          .passage_first = architecture->stepwise != NULL};
}

static bool state(json_t *object, const char *key, int64_t value)
{
    return value == 0 || json_object_set_new(object, key, json_integer(value)) == 0;
}

/* The numbers of starts and ends are where the transformers library has them. */
bool wf_reply_options_state(const wf_reply_options *options, int64_t length, json_t *file,
                            wf_error *err)
{
    json_t *own = json_pack("{sf}", "no_answer_threshold", options->no_answer_threshold);
    const bool ok = json_object_set_new(file, STATED_OPTIONS, own) == 0 &&
                    state(own, "length", length) && state(own, "stride", options->stride) &&
                    state(own, "question_length", options->question_length) &&
                    state(own, "n_best", options->search.n_best) &&
                    state(own, "answer_length", options->search.answer_length) &&
                    state(file, "start_n_top", options->start_n_top) &&
                    state(file, "end_n_top", options->search.end_n_top);
    return ok || wf_fail(err, "out of memory");
}

/* Fills an option with what the file states of it, if anything. */
static bool take(const json_t *object, const char *key, int64_t *option, wf_error *err)
{
    const json_t *value = json_object_get(object, key);
    if (!value || json_is_null(value))
        return true;
    const int64_t whole = json_integer_value(value);
    if (whole < 1 || whole > INT32_MAX)
        return wf_fail(err, "%s must be a whole number from 1 to %" PRId32, key, INT32_MAX);
    fill(option, whole);
    return true;
}

/* A stride and a question's length suit only the length that they were stated for. */
static bool take_windowing(const json_t *own, wf_reply_options *options, int64_t *length,
                           wf_error *err)
{
    int64_t stated = 0;
    if (!take(own, "length", &stated, err))
        return false;
    fill(length, stated);
    return *length != stated || (take(own, "stride", &options->stride, err) &&
                                 take(own, "question_length", &options->question_length, err));
}

static bool take_stated(const wf_model_folder *folder, wf_reply_options *options, int64_t *length,
                        wf_error *err)
{
    const json_t *own = json_object_get(folder->config, STATED_OPTIONS);
    const json_t *tops = folder->architecture->stepwise ? folder->config : NULL;
    if (!take_windowing(own, options, length, err) ||
        !take(own, "n_best", &options->search.n_best, err) ||
        !take(own, "answer_length", &options->search.answer_length, err) ||
        !take(tops, "start_n_top", &options->start_n_top, err) ||
        !take(tops, "end_n_top", &options->search.end_n_top, err)) {
        wf_error_prefix(err, "the config of %s", folder->name);
        return false;
    }
    fill(length, wf_min_i64(WF_USUAL_WINDOWING.length, folder->sizes.positions));
    if (options->no_answer_threshold <= 0)
        options->no_answer_threshold =
            json_number_value(json_object_get(own, "no_answer_threshold"));
    return true;
}

/* Windows */

static bool add_window(answerer *a, const wf_question_windows *cut, int64_t window, wf_error *err)
{
    wf_inputs *inputs = &a->work.inputs;
    const int64_t before = inputs->tokens.count;
    if (!wf_question_input(a->work.vocab, cut, window, &inputs->tokens, err))
        return false;
    for (int64_t i = 0; a->architecture->stepwise && i < inputs->tokens.count - before; i++) {
        const bool inside = i >= cut->offset && i < cut->offset + cut->windows.items[window].count;
        if (!wf_list_add(&inputs->allowed, inside || i == wf_question_nowhere(cut, window), err))
            return false;
    }
    return wf_inputs_end_row(inputs, err);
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
        if (!add_window(a, cut, w, err))
            return false;
    return true;
}

/* Padding is left out, so that it cannot take a place among the best positions. */
static bool read_logits(void *context, int64_t row, const float *edges, wf_error *err)
{
    answerer *a = context;
    return wf_span_logits_read(edges, a->work.inputs.rows.items[row].count, a->options.start_n_top,
                               &a->scratch, &a->logits[row], err);
}

static bool score_windows(answerer *a, wf_error *err)
{
    const wf_task *task = a->work.task;
    const wf_windowing windowing = wf_reply_windowing(&a->options, a->architecture, task->length);
    for (int64_t i = 0; i < task->count; i++)
        if (!add_question(a, i, &windowing, err))
            return false;
    wf_task_warn_of_cuts(&a->work, "question", windowing.question_length,
                         "the end is left out; the question comes first, and then the passage");
    a->logits = wf_arena_alloc(&a->scratch, a->work.inputs.rows.count, sizeof *a->logits, err);
    const wf_row_reader reader = {WF_HEAD_SPAN, read_logits, a, a->options.start_n_top,
                                  a->stand_in};
    return a->logits && wf_inputs_run(&a->work.inputs, task->model, &reader, task->watcher, err);
}

/* Answers */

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

static bool search_windows(const answerer *a, wf_error *err)
{
    const wf_task *task = a->work.task;
    const wf_span_logits *logits = a->logits;
    wf_found_answers found = {0};
    bool ok = true;
    for (int64_t i = 0; ok && i < task->count; logits += a->replies[i++].windows) {
        wf_reply *reply = &a->replies[i];
        ok = wf_find_answers(&a->cuts[i], task->second[i], logits, &a->options.search, &found,
                             err) &&
             keep_answers(&found, task->results, reply, err);
        reply->no_answer = wf_no_answer_probability(&a->cuts[i], logits, &found);
        reply->abstains = reply->no_answer > a->options.no_answer_threshold;
    }
    wf_found_answers_clear(&found);
    return ok;
}

static wf_reply *answer(answerer *a, wf_error *err)
{
    const wf_task *task = a->work.task;
    a->replies = wf_arena_alloc(task->results, task->count, sizeof *a->replies, err);
    a->cuts = wf_arena_alloc(&a->scratch, task->count, sizeof *a->cuts, err);
    const bool ok = a->replies && a->cuts && score_windows(a, err) && search_windows(a, err);
    for (int64_t i = 0; a->cuts && i < task->count; i++)
        wf_question_windows_clear(&a->cuts[i]);
    wf_inputs_clear(&a->work.inputs);
    wf_arena_clear(&a->scratch);
    return ok ? a->replies : NULL;
}

static bool check_options(const wf_model_folder *folder, const wf_reply_options *options,
                          wf_error *err)
{
    if (folder->architecture->stepwise)
        return wf_model_folder_require(folder, WF_HEAD_NO_ANSWER, err) &&
               (options->start_n_top <= WF_MOST_TRIED ||
                wf_fail(err, "start_n_top is %" PRId64 ", but may be at most %d",
                        options->start_n_top, WF_MOST_TRIED));
    return (options->start_n_top == 0 && options->search.end_n_top == 0) ||
           wf_fail(err,
                   "%s scores starts and ends apart, so it has no start_n_top or end_n_top; "
                   "n_best says how many of each are tried",
                   folder->architecture->title);
}

wf_reply *wf_task_answer(const wf_task *task, const wf_reply_options *options, wf_error *err)
{
    const wf_model_folder *folder = wf_pretrained_folder(task->model);
    answerer a = {.architecture = folder->architecture, .options = *options};
    wf_task sized = *task;
    if (!take_stated(folder, &a.options, &sized.length, err))
        return NULL;
    if (!wf_task_begin(&a.work, &sized, WF_HEAD_SPAN, err) ||
        !check_options(folder, &a.options, err))
        return NULL;
    a.options = wf_reply_options_filled(a.options, a.architecture, sized.length);
    return answer(&a, err);
}

wf_reply *wf_task_answer_by(const wf_stand_in *stand_in, const wf_architecture *architecture,
                            const wf_vocab *vocab, const wf_task *task,
                            const wf_reply_options *options, wf_error *err)
{
    return answer(&(answerer){{task, .vocab = vocab}, architecture, *options, stand_in}, err);
}

const char *wf_reply_text(const wf_reply *reply)
{
    return reply->count > 0 && !reply->abstains ? reply->answers[0].text : "";
}
