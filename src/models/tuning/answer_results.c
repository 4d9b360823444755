/* A run's answers: scored while it trains, and predicted afterwards. */
#include <stdlib.h>

#include "src/decode/score.h"
#include "src/graph/copy.h"
#include "src/models/pretrained/parts.h"
#include "src/models/pretrained/task_parts.h"
#include "src/models/saved.h"
#include "src/models/text_sample.h"
#include "src/models/tuning/answer.h"

enum { SHOWN_ANSWERS = 4 };

/* Questions and their replies. Start from {0}, and clear it whatever the outcome. */
typedef struct {
    wf_question_list questions;
    wf_reply *replies;
    wf_arena arena;
} quiz;

static void clear_quiz(quiz *q)
{
    free(q->questions.items);
    wf_arena_clear(&q->arena);
}

static bool pose(quiz *q, wf_task *task, wf_error *err)
{
    const int64_t count = q->questions.count;
    const char **texts = wf_arena_alloc(&q->arena, 2 * count, sizeof *texts, err);
    if (!texts)
        return false;
    for (int64_t i = 0; i < count; i++) {
        texts[i] = q->questions.items[i]->question;
        texts[count + i] = q->questions.items[i]->passage;
    }
    *task =
        (wf_task){.first = texts, .second = texts + count, .count = count, .results = &q->arena};
    return true;
}

/* Over the questions that do not keep their answers back, which `count` is set to. */
static bool score(quiz *q, wf_answer_scores *scores, int64_t *count, wf_error *err)
{
    wf_attempt *attempts = wf_arena_alloc(&q->arena, q->questions.count, sizeof *attempts, err);
    *count = 0;
    for (int64_t i = 0; attempts && i < q->questions.count; i++) {
        const wf_question *question = q->questions.items[i];
        if (question->answers)
            attempts[(*count)++] = (wf_attempt){wf_reply_text(&q->replies[i]), question->answers,
                                                question->answer_count};
    }
    return attempts && (*count == 0 || wf_score_answers(attempts, *count, scores, err));
}

static void show_some(const quiz *q, wf_text *text)
{
    for (int64_t i = 0; i < wf_min_i64(q->questions.count, SHOWN_ANSWERS); i++) {
        const char *answer = wf_reply_text(&q->replies[i]);
        wf_text_add(text, "%s\n→ %s\n", q->questions.items[i]->question,
                    *answer ? answer : "(no answer)");
    }
}

/* In training */

static wf_tensor *score_windows(const void *context, const wf_token_batch *batch, wf_error *err)
{
    const wf_snapshot *snapshot = context;
    wf_graph *g = wf_graph_resize(
        snapshot->graph, WF_SHAPE({WF_BATCH, batch->rows}, {WF_LENGTH, batch->length}), err);
    wf_value *output = g ? wf_graph_exported(g, WF_SPAN_SCORES) : NULL;
    if (g && !output)
        wf_error_set(err, WF_FAILED, "the recipe is damaged: its graph has no scores of spans");
    wf_executable *program =
        output ? wf_engine_load(snapshot->engine, &(wf_request){g, &output, 1}, err) : NULL;
    wf_bundle feeds = {0};
    wf_tensor *scores = NULL;
    const bool ok = program && wf_token_batch_feed(batch, &feeds, err) &&
                    wf_engine_call(snapshot->engine, program, &feeds, (wf_key){0}, &scores, err);
    wf_bundle_clear(&feeds);
    wf_executable_free(program);
    wf_graph_free(g);
    return ok ? scores : NULL;
}

/* A fair sample of at most eval_examples. */
static bool choose_held_out(const wf_snapshot *snapshot, quiz *q, wf_error *err)
{
    wf_question_list all = {0};
    bool ok = wf_questions_of_split(snapshot->data, wf_config_real(snapshot->config, "eval_share"),
                                    WF_SPLIT_EVAL, &all, err);
    const int64_t count =
        wf_min_i64(all.count, wf_config_integer(snapshot->config, "eval_examples"));
    for (int64_t i = 0; ok && i < count; i++) {
        const int64_t item = wf_example_item((wf_example){0, WF_SPLIT_EVAL, i}, all.count);
        ok = wf_list_add(&q->questions, all.items[item], err);
    }
    free(all.items);
    return ok;
}

static bool answer_by_snapshot(const wf_snapshot *snapshot, quiz *q, wf_error *err)
{
    const wf_architecture *architecture =
        wf_tuning_sizes(snapshot->config, &(wf_model_sizes){0}, err);
    wf_vocab *vocab = architecture ? wf_vocab_load(&snapshot->recipe->tensors, err) : NULL;
    wf_task task;
    if (vocab && pose(q, &task, err)) {
        const wf_reply_options options = wf_answer_options(snapshot->config, architecture);
        task.length = wf_tuning_length(snapshot->config);
        q->replies = wf_task_answer_by(&(wf_stand_in){score_windows, snapshot}, architecture, vocab,
                                       &task, &options, err);
    }
    wf_vocab_free(vocab);
    return q->replies != NULL;
}

static bool record(const wf_snapshot *snapshot, quiz *q, wf_error *err)
{
    const wf_recorder *r = snapshot->recorder;
    wf_answer_scores scores = {0};
    wf_text text = {0};
    show_some(q, &text);
    const bool ok =
        score(q, &scores, &(int64_t){0}, err) &&
        r->metric(r->context, "eval/exact_match", snapshot->step, scores.exact_match, err) &&
        r->metric(r->context, "eval/f1", snapshot->step, scores.f1, err) &&
        wf_record_sample(snapshot, &text, err);
    wf_text_clear(&text);
    return ok;
}

bool wf_answer_evaluate(const wf_snapshot *snapshot, wf_error *err)
{
    quiz q = {0};
    const bool ok = choose_held_out(snapshot, &q, err) && answer_by_snapshot(snapshot, &q, err) &&
                    record(snapshot, &q, err);
    clear_quiz(&q);
    return ok;
}

/* Predicting */

static bool add_all(quiz *q, const wf_questions *questions, wf_error *err)
{
    for (int64_t i = 0; i < questions->list.count; i++)
        if (!wf_list_add(&q->questions, &questions->list.items[i], err))
            return false;
    return true;
}

/* Of the run's own data, those that it held out; without any, those that it learned from. */
static bool gather(quiz *q, const wf_text_request *p, const wf_dataset *data, wf_error *err)
{
    const bool own = !p->from && !p->data;
    if (own && !wf_questions_of_split(data, wf_config_real(p->config, "eval_share"), WF_SPLIT_EVAL,
                                      &q->questions, err))
        return false;
    if (!own && wf_questions_file(data, WF_SPLIT_EVAL))
        return wf_fail(err, "the data '%s' is two files; give one to answer", data->source);
    return q->questions.count > 0 || add_all(q, wf_questions_file(data, WF_SPLIT_TRAIN), err);
}

static bool answer_by_checkpoint(const wf_text_request *p, quiz *q, wf_error *err)
{
    wf_task task = {0};
    if (!pose(q, &task, err))
        return false;
    task.model = wf_tuning_model("the model", p->recipe, p->checkpoint, p->mesh, p->layout, err);
    task.watcher = p->watcher;
    q->replies = task.model ? wf_task_answer(&task, &(wf_reply_options){0}, err) : NULL;
    wf_pretrained_free(task.model);
    return q->replies != NULL;
}

static bool report(quiz *q, const wf_text_request *p, wf_error *err)
{
    wf_answer_scores scores = {0};
    int64_t count;
    if (!score(q, &scores, &count, err))
        return false;
    if (!p->to)
        show_some(q, p->report);
    if (count > 0)
        wf_text_add(p->report, "exact match %.2f, F1 %.2f, on %s question%s\n", scores.exact_match,
                    scores.f1, wf_format_count(count).text, count == 1 ? "" : "s");
    if (!p->result)
        return true;
    json_t *figures =
        count > 0 ? json_pack("{sfsf}", "exact_match", scores.exact_match, "f1", scores.f1) : NULL;
    *p->result = json_pack("{soso*}", "predictions", wf_answers_json(&q->questions, q->replies),
                           "scores", figures);
    return *p->result || wf_fail(err, "out of memory for the answers");
}

static bool predict(const wf_text_request *p, const wf_dataset *data, wf_error *err)
{
    quiz q = {0};
    bool ok = gather(&q, p, data, err);
    if (ok && p->checkpoint)
        ok = answer_by_checkpoint(p, &q, err) && report(&q, p, err) &&
             (!p->to || wf_answers_write(&q.questions, q.replies, p->to, p->report, err));
    clear_quiz(&q);
    return ok;
}

bool wf_answer_predict(const wf_text_request *p, wf_error *err)
{
    if (p->to && !wf_answers_check_target(p->to, err))
        return false;
    if (p->data)
        return predict(p, p->data, err);
    if (!p->from && !p->checkpoint)
        return true;
    wf_dataset *data = p->from ? wf_dataset_open(p->from, wf_questions_data.content, err)
                               : wf_saved_source(p->recipe, p->config, err);
    const bool ok = data && predict(p, data, err);
    wf_dataset_free(data);
    return ok;
}
