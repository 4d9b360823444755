/* Windows and the search for answers, where the reference values do not reach. */
#include "src/decode/spans.h"

#include <math.h>

#include "src/base/text.h"
#include "tests/support/support.h"

static int open_vocab(void **state)
{
    wf_error err = {0};
    *state = wf_vocab_open(source_path("tests/reference/encoders/bert_tiny").text, &err);
    return *state ? 0 : -1;
}

static int close_vocab(void **state)
{
    wf_vocab_free(*state);
    return 0;
}

static wf_question_windows cut_passage(void **state, const char *passage, wf_windowing windowing)
{
    wf_question_windows cut = {0};
    wf_error err = {0};
    assert_ok(wf_question_cut(*state, "Who sat?", passage, &windowing, &cut, &err), err);
    return cut;
}

static void a_token_belongs_to_a_window_that_holds_it(void **state)
{
    wf_text passage = {0};
    for (int i = 0; i < 380; i++)
        wf_text_add(&passage, "cat ");
    wf_question_windows cut = cut_passage(state, passage.bytes, (wf_windowing){384, 999, 64});
    assert_int_equal(cut.windows.count, 2);
    for (int64_t t = 0; t < 380; t++)
        assert_int_equal(cut.owners[t], t >= 378);
    wf_question_windows_clear(&cut);
    wf_text_clear(&passage);
}

static void an_answer_across_an_edge_is_no_target(void **state)
{
    wf_question_windows cut = cut_passage(state, "the cat sat on mat", (wf_windowing){9, 1, 64});
    const wf_extent sat_on = {8, 14};
    const wf_answer_target want[] = {{0, 0}, {6, 7}, {5, 6}};
    assert_int_equal(cut.windows.count, WF_COUNT(want));
    for (int w = 0; w < WF_COUNT(want); w++) {
        const wf_answer_target got = wf_question_target(&cut, w, sat_on);
        assert_memory_equal(&got, &want[w], sizeof got);
        assert_int_equal(wf_question_target(&cut, w, (wf_extent){0}).end, 0);
    }
    wf_question_windows_clear(&cut);
}

static void a_question_must_leave_room(void **state)
{
    wf_question_windows cut = {0};
    wf_error err = {0};
    assert_false(wf_question_cut(*state, "Who sat?", "cat", &(wf_windowing){6, 1, 64}, &cut, &err));
    assert_contains(err.message, "take 6 tokens, and an input has 6");
    wf_question_windows_clear(&cut);
}

static void texts_are_squeezed_and_never_repeated(void **state)
{
    const char *passage = "cat \n\t sat cat sat";
    wf_question_windows cut = cut_passage(state, passage, WF_USUAL_WINDOWING);
    const float start[] = {0, 0, 0, 0, 0, 9, NAN, 8, 0, 0};
    const float end[] = {0, 0, 0, 0, 0, 0, 9, 0, 8, 0};
    const wf_span_logits logits = {start, end, WF_COUNT(start)};
    wf_found_answers answers = {0};
    wf_error err = {0};
    assert_ok(wf_find_answers(&cut, passage, &logits, &(wf_span_search){2, 2}, &answers, &err),
              err);
    assert_int_equal(answers.count, 1);
    assert_string_equal(answers.items[0].text, "cat sat");
    assert_int_equal(answers.items[0].place.end, 10);
    assert_close(answers.items[0].probability, 1, 0, 0);
    wf_found_answers_clear(&answers);
    wf_question_windows_clear(&cut);
}

static void the_passage_may_come_first(void **state)
{
    wf_question_windows cut = cut_passage(state, "the cat sat", (wf_windowing){8, 1, 64, true});
    wf_token_list input = {0};
    wf_error err = {0};
    assert_ok(wf_question_input(*state, &cut, 1, &input, &err), err);
    assert_int_equal(input.items[cut.offset].id, wf_vocab_find(*state, "cat"));
    assert_int_equal(input.items[cut.offset].segment, 0);
    assert_int_equal(wf_question_target(&cut, 1, (wf_extent){8, 11}).start, 2);
    free(input.items);
    wf_question_windows_clear(&cut);
}

static void each_chosen_start_has_ends_of_its_own(void **state)
{
    const char *passage = "the cat sat";
    wf_question_windows cut = cut_passage(state, passage, (wf_windowing){99, 9, 9, true});
    const float start[] = {-9, -1, -2, 0, -9};
    const float ends[] = {-9, -5, -4, -3, -9, /* from "cat" */ -9, -1, -0.5F, -9, -9};
    const wf_span_logits logits = {start, ends, 5, (const int32_t[]){1, 2}, 2, .no_answer = -2};
    wf_found_answers answers = {0};
    wf_error err = {0};
    assert_ok(wf_find_answers(&cut, passage, &logits, &(wf_span_search){9, 9, 2}, &answers, &err),
              err);
    assert_int_equal(answers.count, 3);
    assert_string_equal(answers.items[0].text, "cat");
    assert_string_equal(answers.items[1].text, "the cat sat");
    assert_string_equal(answers.items[2].text, "the cat");
    assert_close(wf_no_answer_probability(&cut, &logits, &answers), 1 / (1 + exp(2)), 1e-12, 0);
    wf_found_answers_clear(&answers);
    wf_question_windows_clear(&cut);
}

static void no_answer_is_judged_by_the_window_that_is_surest_of_one(void **state)
{
    const char *passage = "cat sat";
    wf_question_windows cut = cut_passage(state, passage, (wf_windowing){7, 1, 64});
    const float lacking[] = {9, 0, 0, 0, 0, 0, 0};
    const float having[] = {1, 0, 0, 0, 0, 2, 0};
    const wf_span_logits logits[] = {{lacking, lacking, 7}, {having, having, 7}};
    wf_found_answers answers = {0};
    wf_error err = {0};
    assert_ok(wf_find_answers(&cut, passage, logits, &WF_USUAL_SPAN_SEARCH, &answers, &err), err);
    assert_string_equal(answers.items[0].text, "sat");
    assert_close(wf_no_answer_probability(&cut, logits, &answers), 1 / (1 + exp(2)), 1e-12, 0);
    wf_found_answers_clear(&answers);
    wf_question_windows_clear(&cut);
}

static void an_empty_passage_has_no_answer(void **state)
{
    wf_question_windows cut = cut_passage(state, " ", WF_USUAL_WINDOWING);
    wf_found_answers answers = {0};
    wf_error err = {0};
    assert_ok(wf_find_answers(&cut, " ", NULL, &WF_USUAL_SPAN_SEARCH, &answers, &err), err);
    assert_int_equal(answers.count, 0);
    wf_question_windows_clear(&cut);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_token_belongs_to_a_window_that_holds_it),
        cmocka_unit_test(an_answer_across_an_edge_is_no_target),
        cmocka_unit_test(a_question_must_leave_room),
        cmocka_unit_test(texts_are_squeezed_and_never_repeated),
        cmocka_unit_test(the_passage_may_come_first),
        cmocka_unit_test(each_chosen_start_has_ends_of_its_own),
        cmocka_unit_test(no_answer_is_judged_by_the_window_that_is_surest_of_one),
        cmocka_unit_test(an_empty_passage_has_no_answer),
    };
    return cmocka_run_group_tests(tests, open_vocab, close_vocab);
}
