/* The windows of a data set's questions, as examples. */
#include <inttypes.h>
#include <stdlib.h>

#include "src/base/system.h"
#include "src/data/question_set.h"
#include "src/graph/labels.h"

/* Positions are in its input. */
typedef struct {
    int64_t first_token;
    int32_t count;
    int32_t passage_begin;
    int32_t passage_end;
    int32_t start;
    int32_t end;
    int32_t nowhere;
} window;

/* Making it ready */

typedef struct {
    wf_question_set *set;
    const wf_questions_use *use;
    const char *passage; /* that `cut` holds */
    wf_question_windows cut;
    wf_token_list input;
    int64_t long_count;
    const char *first_long;
} cutter;

static bool add_window(cutter *c, const wf_question *q, int64_t index, wf_spool *windows,
                       wf_error *err)
{
    c->input.count = 0;
    if (!wf_question_input(c->use->vocab, &c->cut, index, &c->input, err))
        return false;
    const wf_answer_target target = wf_question_target(&c->cut, index, q->place);
    const window w = {
        .first_token = c->set->ids.size / (int64_t)sizeof(int32_t),
        .count = (int32_t)c->input.count,
        .passage_begin = (int32_t)c->cut.offset,
        .passage_end = (int32_t)(c->cut.offset + c->cut.windows.items[index].count),
        .start = (int32_t)target.start,
        .end = (int32_t)target.end,
        .nowhere = (int32_t)wf_question_nowhere(&c->cut, index),
    };
    for (const wf_token *t = c->input.items; t < c->input.items + c->input.count; t++)
        if (!wf_spool_add(&c->set->ids, &t->id, sizeof t->id, err) ||
            !wf_spool_add(&c->set->segments, &t->segment, sizeof t->segment, err))
            return false;
    return wf_spool_add(windows, &w, sizeof w, err);
}

static bool add_question(cutter *c, const wf_question *q, wf_spool *windows, wf_error *err)
{
    const wf_questions_use *use = c->use;
    if (wf_interrupt_requested())
        return wf_fail_as(err, WF_INTERRUPTED, "interrupted");
    bool ok =
        q->passage == c->passage
            ? wf_question_cut_again(use->vocab, q->question, &use->windowing, &c->cut, err)
            : wf_question_cut(use->vocab, q->question, q->passage, &use->windowing, &c->cut, err);
    c->passage = q->passage;
    ok = ok && (c->cut.question.count > 0 || wf_fail(err, "it is empty"));
    if (!ok && err->status != WF_INTERRUPTED)
        wf_error_prefix(err, "the question %s", wf_quoted(q->id).text);
    if (c->cut.question_is_cut && c->long_count++ == 0)
        c->first_long = q->id;
    const bool lost = q->answer_count > 0 && q->place.end == 0;
    for (int64_t w = 0; ok && !lost && w < c->cut.windows.count; w++)
        ok = add_window(c, q, w, windows, err);
    return ok;
}

static bool add_split(const wf_dataset *data, cutter *c, wf_split split, wf_error *err)
{
    wf_spool *windows = &c->set->windows[split];
    wf_question_list questions = {0};
    bool ok = wf_questions_of_split(data, c->use->share, split, &questions, err);
    for (int64_t i = 0; ok && i < questions.count; i++)
        ok = add_question(c, questions.items[i], windows, err);
    free(questions.items);
    return ok && (windows->size > 0 || questions.count == 0 ||
                  wf_fail(err,
                          "no %s question has an answer that its passage contains; an answer "
                          "must be copied from it",
                          wf_question_split_title(split)));
}

bool wf_questions_ready(wf_dataset *data, const wf_questions_use *use, wf_text *warnings,
                        wf_error *err)
{
    cutter c = {wf_question_set_of(data), use};
    wf_question_set_forget(c.set);
    const bool ok =
        add_split(data, &c, WF_SPLIT_TRAIN, err) && add_split(data, &c, WF_SPLIT_EVAL, err);
    if (ok && c.long_count > 0)
        wf_text_add(warnings, "%s %s cut to question_length=%" PRId64 " tokens, first %s\n",
                    wf_format_count(c.long_count).text,
                    c.long_count == 1 ? "question is" : "questions are",
                    use->windowing.question_length, wf_quoted(c.first_long).text);
    data->holds_none_out = c.set->windows[WF_SPLIT_EVAL].size == 0;
    wf_question_windows_clear(&c.cut);
    free(c.input.items);
    return ok;
}

/* Examples */

enum { TOKENS, SEGMENTS, MASK, ALLOWED, START, END, NOWHERE, PRESENT, FIELDS };

static int field_named(const char *name)
{
    static const char *const names[FIELDS] = {"tokens", "segments", "mask",    "allowed",
                                              "start",  "end",      "nowhere", "present"};
    int field = 0;
    while (field < FIELDS && !wf_same(name, names[field]))
        field++;
    return field;
}

bool wf_question_set_check(const wf_dataset *data, const wf_form *form, wf_error *err)
{
    (void)data;
    const int64_t length = wf_form_sequence(form, "tokens");
    for (const wf_field *f = form->fields; f < form->fields + form->count; f++) {
        const int field = field_named(f->name);
        const bool fits = field <= ALLOWED ? length > 0 && wf_form_sequence(form, f->name) == length
                                           : f->dtype == WF_INT32 && f->shape.rank == 0;
        if (field == FIELDS || !fits)
            return wf_fail(err, "the model reads '%s' as %s, but questions have no such field",
                           f->name, wf_shape_text(&f->shape).text);
    }
    return true;
}

int64_t wf_question_set_count(const wf_dataset *data, const wf_form *form, wf_split split)
{
    (void)form;
    return wf_question_set_of(data)->windows[split].size / (int64_t)sizeof(window);
}

static void read_windows(const wf_dataset *data, wf_split split, int64_t first, int64_t count,
                         window *windows)
{
    const int64_t size = sizeof *windows;
    wf_spool_read(&wf_question_set_of(data)->windows[split], first * size, count * size, windows);
}

void wf_question_set_measure(const wf_dataset *data, wf_split split, int64_t first, int count,
                             wf_lengths *lengths)
{
    window windows[WF_MEASURED_AT_ONCE];
    read_windows(data, split, first, count, windows);
    for (int i = 0; i < count; i++)
        lengths[i] = (wf_lengths){.target = windows[i].count};
}

void wf_question_set_fill(const wf_dataset *data, const wf_form *form, wf_example example,
                          void *const *fields)
{
    const wf_question_set *set = wf_question_set_of(data);
    window w;
    read_windows(data, example.split, example.index, 1, &w);
    const int32_t scalars[FIELDS] = {
        [START] = w.start, [END] = w.end, [NOWHERE] = w.nowhere, [PRESENT] = 1};
    const int64_t count = wf_min_i64(w.count, wf_form_sequence(form, "tokens"));
    for (int i = 0; i < form->count; i++) {
        const int field = field_named(form->fields[i].name);
        int32_t *values = fields[i];
        memset(values, 0, (size_t)wf_field_bytes(&form->fields[i]));
        if (field > ALLOWED)
            *values = scalars[field];
        else if (field <= SEGMENTS)
            wf_spool_read(field == TOKENS ? &set->ids : &set->segments,
                          w.first_token * (int64_t)sizeof *values, count * (int64_t)sizeof *values,
                          values);
        else
            for (int64_t t = 0; t < count; t++)
                values[t] =
                    field == MASK || t == w.nowhere || (t >= w.passage_begin && t < w.passage_end);
    }
}
