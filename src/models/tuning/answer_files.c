/* Answers as JSON, and in files. */
#include <stdlib.h>

#include "src/base/draft.h"
#include "src/data/cells.h"
#include "src/models/tuning/answer.h"

static json_t *best_of(const wf_reply *reply)
{
    json_t *best = json_array();
    for (const wf_found_answer *a = reply->answers; a < reply->answers + reply->count; a++)
        if (json_array_append_new(best, json_pack("{sssfsfsf}", "text", a->text, "probability",
                                                  a->probability, "start_logit", a->start_logit,
                                                  "end_logit", a->end_logit)) != 0) {
            json_decref(best);
            return NULL;
        }
    return best;
}

static json_t *answer_of(const wf_reply *reply)
{
    return json_string(wf_reply_text(reply));
}

/* An object with a member for each question's id. */
static bool write_json(const wf_question_list *questions, const wf_reply *replies,
                       json_t *(*member)(const wf_reply *), const char *path, wf_error *err)
{
    json_t *all = json_object();
    bool ok = true;
    for (int64_t i = 0; ok && i < questions->count; i++)
        ok = json_object_set_new(all, questions->items[i]->id, member(&replies[i])) == 0;
    char *text = ok ? json_dumps(all, JSON_INDENT(1) | JSON_REAL_PRECISION(7)) : NULL;
    ok = (text || wf_fail(err, "out of memory for the answers")) &&
         wf_write_spans(path, (wf_span[]){{text, strlen(text)}, {"\n", 1}}, 2, err);
    free(text);
    json_decref(all);
    return ok;
}

static double probability_of(const wf_reply *reply)
{
    return *wf_reply_text(reply) ? reply->answers->probability : 0;
}

json_t *wf_answers_json(const wf_question_list *questions, const wf_reply *replies)
{
    json_t *all = json_array();
    for (int64_t i = 0; i < questions->count; i++) {
        const wf_reply *reply = &replies[i];
        json_t *one = json_pack("{sssssfsfso}", "id", questions->items[i]->id, "answer",
                                wf_reply_text(reply), "probability", probability_of(reply),
                                "no_answer", reply->no_answer, "best", best_of(reply));
        if (json_array_append_new(all, one) != 0) {
            json_decref(all);
            return NULL;
        }
    }
    return all;
}

static void add_cell(wf_text *table, const char *text, char end)
{
    wf_cell_write(table, '\t', text);
    wf_text_add_bytes(table, &end, 1);
}

static bool write_table(const wf_question_list *questions, const wf_reply *replies, const char *to,
                        wf_error *err)
{
    wf_text table = {0};
    wf_text_add(&table, "id\tanswer\tprobability\tno_answer\tquestion\n");
    for (int64_t i = 0; i < questions->count; i++) {
        const wf_reply *reply = &replies[i];
        add_cell(&table, questions->items[i]->id, '\t');
        add_cell(&table, wf_reply_text(reply), '\t');
        wf_text_add(&table, "%.6g\t%.6g\t", probability_of(reply), reply->no_answer);
        add_cell(&table, questions->items[i]->question, '\n');
    }
    const bool ok = (!table.failed || wf_fail(err, "out of memory for the answers")) &&
                    wf_write_file(to, table.bytes, (size_t)table.length, err);
    wf_text_clear(&table);
    return ok;
}

static bool is_json(const char *path)
{
    return wf_ends_with(path, ".json");
}

bool wf_answers_check_target(const char *path, wf_error *err)
{
    return is_json(path) || wf_ends_with(path, ".tsv") ||
           wf_fail_as(err, WF_BAD_USAGE, "answers go to a .json or .tsv file, not to '%s'", path);
}

bool wf_answers_write(const wf_question_list *questions, const wf_reply *replies, const char *path,
                      wf_text *report, wf_error *err)
{
    if (!is_json(path))
        return write_table(questions, replies, path, err);
    wf_text name = {0};
    wf_text_add(&name, "%.*s.nbest.json", (int)(strlen(path) - strlen(".json")), path);
    char *lists = wf_text_take(&name, err);
    const bool ok = lists && write_json(questions, replies, best_of, lists, err) &&
                    write_json(questions, replies, answer_of, path, err);
    if (ok)
        wf_text_add(report, "each question's best answers are in %s\n", lists);
    free(lists);
    return ok;
}
