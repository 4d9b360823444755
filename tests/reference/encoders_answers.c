/* Question answering: windows, the best spans and the scores. */
#include <stdlib.h>

#include "src/decode/score.h"
#include "src/decode/segment.h"
#include "src/decode/spans.h"
#include "tests/reference/encoders_cases.h"
#include "tests/support/support.h"

static const char *string_of(const json_t *object, const char *key)
{
    const char *string = json_string_value(json_object_get(object, key));
    require(string);
    return string;
}

static int64_t integer_of(const json_t *object, const char *key)
{
    return (int64_t)reference_member(object, key);
}

static int64_t item_of(const json_t *object, const char *key, int64_t index)
{
    return (int64_t)reference_number(json_array_get(json_object_get(object, key), (size_t)index));
}

/* Through a file, so that its reader turns code points into bytes. */
static void read_question(const json_t *c, wf_questions *questions)
{
    json_t *file =
        json_pack("{s:[{s:[{s:s, s:[{s:s, s:s, s:[{s:s, s:I}]}]}]}]}", "data", "paragraphs",
                  "context", string_of(c, "context"), "qas", "id", "q", "question",
                  string_of(c, "question"), "answers", "text", string_of(c, "answer_text"),
                  "answer_start", (json_int_t)integer_of(c, "answer_start"));
    const test_path path = scratch_path("question.json");
    require(json_dump_file(file, path.text, 0) == 0);
    json_decref(file);
    wf_error err = {0};
    assert_ok(wf_squad_read(path.text, questions, &err), err);
}

static void check_input(const wf_vocab *vocab, const wf_question_windows *cut, int64_t window,
                        int64_t length, const json_t *want)
{
    wf_token_list input = {0};
    wf_error err = {0};
    assert_ok(wf_question_input(vocab, cut, window, &input, &err), err);
    assert_true(input.count <= length);
    const wf_token padding = {.id = wf_vocab_special(vocab, WF_SPECIAL_PAD)};
    for (int64_t i = 0; i < length; i++) {
        const wf_token *token = i < input.count ? &input.items[i] : &padding;
        assert_int_equal(token->id, item_of(want, "input_ids", i));
        assert_int_equal(token->segment, item_of(want, "segment_ids", i));
        assert_int_equal(i < input.count, item_of(want, "input_mask", i));
    }
    free(input.items);
}

static void check_owned(const wf_question_windows *cut, int64_t window, const json_t *want)
{
    int64_t owned = 0;
    for (int64_t t = 0; t < cut->passage.count; t++)
        if (cut->owners[t] == window) {
            const int64_t position = cut->offset + t - cut->windows.items[window].first;
            assert_int_equal(position, item_of(want, "max_context_positions", owned));
            owned++;
        }
    assert_int_equal(owned, json_array_size(json_object_get(want, "max_context_positions")));
}

static void find_answers(const json_t *c, const wf_question_windows *cut, wf_found_answers *answers)
{
    const int64_t length = integer_of(c, "max_seq_length");
    wf_error err = {0};
    wf_arena arena = {0};
    wf_span_logits *logits = wf_arena_alloc(&arena, cut->windows.count, sizeof *logits, &err);
    for (int64_t w = 0; w < cut->windows.count; w++) {
        float *both = wf_arena_alloc(&arena, 2 * length, sizeof *both, &err);
        assert_ok(logits && both, err);
        for (int64_t i = 0; i < 2 * length; i++) {
            const json_t *rows = json_object_get(c, i < length ? "start_logits" : "end_logits");
            const json_t *row = json_array_get(rows, (size_t)w);
            both[i] = (float)reference_number(json_array_get(row, (size_t)(i % length)));
        }
        logits[w] = (wf_span_logits){both, both + length, length};
    }
    const wf_span_search search = {integer_of(c, "n_best_size"),
                                   integer_of(c, "max_answer_length")};
    assert_ok(wf_find_answers(cut, string_of(c, "context"), logits, &search, answers, &err), err);
    wf_arena_clear(&arena);
}

static void check_answers(const json_t *c, const wf_question_windows *cut, double tolerance)
{
    wf_found_answers answers = {0};
    find_answers(c, cut, &answers);
    const json_t *list = json_object_get(json_object_get(c, "expect"), "nbest");
    assert_int_equal(answers.count, json_array_size(list));
    for (int64_t i = 0; i < answers.count; i++) {
        const json_t *want = json_array_get(list, (size_t)i);
        const wf_found_answer *got = &answers.items[i];
        assert_string_equal(got->text, string_of(want, "text"));
        assert_close(got->probability, reference_member(want, "probability"), 0, tolerance);
        assert_close(got->start_logit, reference_member(want, "start_logit"), 0, tolerance);
        assert_close(got->end_logit, reference_member(want, "end_logit"), 0, tolerance);
    }
    wf_found_answers_clear(&answers);
}

static void check_question(const wf_vocab *vocab, const json_t *c, double tolerance)
{
    wf_questions questions = {0};
    read_question(c, &questions);
    const wf_question *q = &questions.list.items[0];
    const wf_windowing windowing = {integer_of(c, "max_seq_length"), integer_of(c, "doc_stride"),
                                    integer_of(c, "max_query_length")};
    wf_question_windows cut = {0};
    wf_error err = {0};
    assert_ok(wf_question_cut(vocab, q->question, q->passage, &windowing, &cut, &err), err);
    const json_t *features = json_object_get(json_object_get(c, "expect"), "features");
    assert_int_equal(cut.windows.count, json_array_size(features));
    for (int64_t w = 0; w < cut.windows.count; w++) {
        const json_t *want = json_array_get(features, (size_t)w);
        check_input(vocab, &cut, w, windowing.length, want);
        check_owned(&cut, w, want);
        const wf_answer_target target = wf_question_target(&cut, w, q->place);
        assert_int_equal(target.start, integer_of(want, "start_position"));
        assert_int_equal(target.end, integer_of(want, "end_position"));
    }
    check_answers(c, &cut, tolerance);
    wf_question_windows_clear(&cut);
    wf_questions_clear(&questions);
}

void windows_targets_and_best_answers_match(void **state)
{
    (void)state;
    wf_error err = {0};
    wf_vocab *vocab = wf_vocab_open(source_path("tests/reference/encoders/bert_tiny").text, &err);
    assert_ok(vocab, err);
    json_t *file = reference_read("encoders/squad_features.json");
    const double tolerance = reference_member(json_object_get(file, "tolerance"), "abs");
    const json_t *cases = json_object_get(file, "cases");
    assert_true(json_array_size(cases) > 0);
    for (size_t i = 0; i < json_array_size(cases); i++)
        check_question(vocab, json_array_get(cases, i), tolerance);
    json_decref(file);
    wf_vocab_free(vocab);
}

static void check_scores(const json_t *c, double tolerance)
{
    const json_t *want = json_object_get(c, "expect");
    const json_t *list = json_object_get(c, "answers");
    wf_error err = {0};
    const char **golds = wf_alloc_array((int64_t)json_array_size(list), sizeof *golds, &err);
    assert_ok(golds, err);
    for (size_t i = 0; i < json_array_size(list); i++)
        golds[i] = json_string_value(json_array_get(list, i));
    const wf_attempt attempt = {string_of(c, "prediction"), golds, (int64_t)json_array_size(list)};
    wf_answer_scores scores;
    assert_ok(wf_score_answers(&attempt, 1, &scores, &err), err);
    assert_close(scores.exact_match / 100, reference_member(want, "exact"), 0, tolerance);
    assert_close(scores.f1 / 100, reference_member(want, "f1"), 0, tolerance);
    free(golds);

    wf_segment words = {0};
    wf_text normalized = {0};
    assert_ok(wf_segment_answer(&words, attempt.given, &err), err);
    wf_text_add_squeezed(&normalized, words.text.bytes, words.text.length);
    assert_string_equal(wf_text_string(&normalized), string_of(want, "normalized"));
    wf_text_clear(&normalized);
    wf_segment_clear(&words);
}

void exact_match_and_f1_match(void **state)
{
    (void)state;
    json_t *file = reference_read("encoders/squad_metrics.json");
    const double tolerance = reference_member(json_object_get(file, "tolerance"), "abs");
    const json_t *cases = json_object_get(file, "cases");
    assert_true(json_array_size(cases) > 0);
    for (size_t i = 0; i < json_array_size(cases); i++)
        check_scores(json_array_get(cases, i), tolerance);
    json_decref(file);
}
