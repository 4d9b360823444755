/* What all tasks share, and those that make one row of each text. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "src/base/names.h"
#include "src/models/pretrained/task_parts.h"

bool wf_task_begin(wf_task_work *work, const wf_task *task, wf_head head, wf_error *err)
{
    const wf_model_folder *folder = wf_pretrained_folder(task->model);
    *work = (wf_task_work){
        .task = task,
        .sizes = &folder->sizes,
        .head = head,
        .length = task->length > 0 ? task->length : folder->sizes.positions,
    };
    if (!wf_model_folder_require(folder, head, err))
        return false;
    if (work->length > folder->sizes.positions && !folder->architecture->relative)
        return wf_fail(err, "the length is %" PRId64 ", but %s reads at most %" PRId64 " tokens",
                       work->length, folder->name, folder->sizes.positions);
    work->vocab = wf_pretrained_vocab(task->model, err);
    return work->vocab != NULL;
}

wf_phrase wf_task_item(const wf_task_work *work, const char *noun, int64_t index)
{
    if (work->task->count == 1)
        return wf_format("the %s", noun);
    return wf_format("%s %" PRId64, noun, index + 1);
}

void wf_task_mark_cut(wf_task_work *work, int64_t index)
{
    if (work->cut_count == 0)
        work->first_cut = index;
    work->cut_count++;
}

void wf_task_warn_of_cuts(const wf_task_work *work, const char *noun, int64_t most,
                          const char *outcome)
{
    const wf_watcher *watcher = work->task->watcher;
    if (work->cut_count == 0 || !watcher || !watcher->note)
        return;
    const wf_phrase verb =
        work->cut_count == 1
            ? wf_format("is")
            : wf_format("and %s more are", wf_format_count(work->cut_count - 1).text);
    const wf_phrase warning =
        wf_format("%s %s longer than %" PRId64 " tokens, so %s",
                  wf_task_item(work, noun, work->first_cut).text, verb.text, most, outcome);
    watcher->note(watcher->context, true, warning.text);
}

double wf_task_log_total(const float *logits, int64_t count)
{
    double largest = -INFINITY;
    for (int64_t i = 0; i < count; i++)
        largest = fmax(largest, logits[i]);
    double total = 0;
    for (int64_t i = 0; i < count; i++)
        total += exp(logits[i] - largest);
    return largest + log(total);
}

/* One row for each text */

static bool add_row(wf_task_work *work, int64_t index, bool *cut, wf_error *err)
{
    const char *first = work->task->first[index];
    const char *second = work->task->second ? work->task->second[index] : NULL;
    wf_token_list *tokens = &work->inputs.tokens;
    const int64_t before = tokens->count;
    if (!wf_vocab_input(work->vocab, first, second, 0, tokens, err))
        return false;
    if (tokens->count == before)
        return wf_fail(err, "%s is empty, and this model needs a token or more",
                       wf_task_item(work, "text", index).text);
    *cut = tokens->count - before > work->length;
    if (*cut) {
        wf_task_mark_cut(work, index);
        tokens->count = before;
        if (!wf_vocab_input(work->vocab, first, second, work->length, tokens, err))
            return false;
    }
    return wf_inputs_end_row(&work->inputs, err);
}

static bool run_rows(wf_task_work *work, const wf_row_reader *reader, wf_error *err)
{
    wf_task_warn_of_cuts(work, "text", work->length, "the end is left out");
    return wf_inputs_run(&work->inputs, work->task->model, reader, work->task->watcher, err);
}

/* Classes */

typedef struct {
    wf_task_work work;
    wf_verdict *verdicts;
    bool regresses;
    bool several; /* labels may hold at once */
} classifying;

static bool read_verdict(void *context, int64_t row, const float *logits, wf_error *err)
{
    const classifying *c = context;
    const int64_t labels = c->work.sizes->labels;
    wf_verdict *verdict = &c->verdicts[row];
    verdict->logits = wf_arena_alloc(c->work.task->results, 2 * labels, sizeof(double), err);
    if (!verdict->logits)
        return false;
    double *probabilities = verdict->logits + labels;
    const double total = wf_task_log_total(logits, labels);
    for (int64_t i = 0; i < labels; i++) {
        const double logit = logits[i];
        verdict->logits[i] = logit;
        probabilities[i] = c->several ? 1 / (1 + exp(-logit)) : exp(logit - total);
        if (logits[i] > logits[verdict->best])
            verdict->best = i;
    }
    verdict->probabilities = c->regresses ? NULL : probabilities;
    return true;
}

static bool problem_is(const wf_model_folder *folder, const char *type)
{
    const char *stated = json_string_value(json_object_get(folder->config, "problem_type"));
    return stated && wf_same(stated, type);
}

wf_verdict *wf_task_classify(const wf_task *task, wf_error *err)
{
    const wf_model_folder *folder = wf_pretrained_folder(task->model);
    classifying c = {
        .verdicts = wf_arena_alloc(task->results, task->count, sizeof *c.verdicts, err),
        .several = problem_is(folder, "multi_label_classification"),
    };
    c.regresses = problem_is(folder, "regression") || (folder->sizes.labels == 1 && !c.several);
    bool ok = c.verdicts && wf_task_begin(&c.work, task, WF_HEAD_CLASSIFIER, err);
    for (int64_t i = 0; ok && i < task->count; i++)
        ok = add_row(&c.work, i, &c.verdicts[i].cut, err);
    ok = ok && run_rows(&c.work, &(wf_row_reader){c.work.head, read_verdict, &c}, err);
    wf_inputs_clear(&c.work.inputs);
    return ok ? c.verdicts : NULL;
}

/* Embeddings */

bool wf_pooling_named(const char *name, wf_pooling *pooling, wf_error *err)
{
    static const char *const names[] = {
        [WF_POOL_MEAN] = "mean",
        [WF_POOL_FIRST] = "first",
        [WF_POOL_LAST] = "last",
        [WF_POOL_POOLED] = "pooled",
    };
    wf_suggestion suggestion = {.unknown = name};
    for (int i = 0; i < WF_COUNT(names); i++) {
        if (wf_same(name, names[i])) {
            *pooling = (wf_pooling)i;
            return true;
        }
        wf_suggestion_offer(&suggestion, names[i]);
    }
    return wf_suggestion_fail(&suggestion, "pooling", err);
}

typedef struct {
    wf_task_work work;
    float *vectors;
    wf_pooling pooling;
    bool normalize;
} embedding;

static bool read_vector(void *context, int64_t row, const float *hidden, wf_error *err)
{
    (void)err;
    const embedding *e = context;
    const int64_t width = e->work.sizes->width;
    const int64_t tokens = e->work.inputs.rows.items[row].count;
    const int64_t first = e->pooling == WF_POOL_LAST ? tokens - 1 : 0;
    const int64_t count = e->pooling == WF_POOL_MEAN ? tokens : 1;
    float *vector = e->vectors + row * width;
    double squares = 0;
    for (int64_t d = 0; d < width; d++) {
        double sum = 0;
        for (int64_t t = first; t < first + count; t++)
            sum += hidden[t * width + d];
        vector[d] = (float)(sum / (double)count);
        squares += (double)vector[d] * vector[d];
    }
    for (int64_t d = 0; e->normalize && squares > 0 && d < width; d++)
        vector[d] = (float)(vector[d] / sqrt(squares));
    return true;
}

float *wf_task_embed(const wf_task *task, wf_pooling pooling, bool normalize, wf_error *err)
{
    const int64_t width = wf_pretrained_folder(task->model)->sizes.width;
    embedding e = {
        .vectors = wf_arena_alloc(task->results, task->count * width, sizeof *e.vectors, err),
        .pooling = pooling,
        .normalize = normalize,
    };
    const wf_head head = pooling == WF_POOL_POOLED ? WF_HEAD_POOLED : WF_HEAD_HIDDEN;
    bool ok = e.vectors && wf_task_begin(&e.work, task, head, err);
    bool cut;
    for (int64_t i = 0; ok && i < task->count; i++)
        ok = add_row(&e.work, i, &cut, err);
    ok = ok && run_rows(&e.work, &(wf_row_reader){head, read_vector, &e}, err);
    wf_inputs_clear(&e.work.inputs);
    return ok ? e.vectors : NULL;
}
