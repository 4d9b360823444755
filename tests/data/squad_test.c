#include "src/data/squad.h"

#include <string.h>

#include "src/base/draft.h"
#include "src/base/text.h"
#include "tests/support/support.h"

static bool read_text(const char *text, wf_questions *questions, wf_error *err)
{
    const test_path path = scratch_path("dev: 100% café.json");
    assert_ok(wf_write_file(path.text, text, strlen(text), err), *err);
    return wf_squad_read(path.text, questions, err);
}

#define ABOUT_CAFE(qas)                                                                        \
    "{\"data\": [{\"title\": \"T\", \"paragraphs\": [{\"context\": \"Café é cat, é cat\", " \
    "\"qas\": [" qas "]}]}]}"
#define ANSWERED(answer) \
    ABOUT_CAFE("{\"id\": \"a\", \"question\": \"?\", \"answers\": [" answer "]}")

static void places_count_characters_in_the_file_and_bytes_here(void **state)
{
    (void)state;
    wf_questions questions = {0};
    wf_error err = {0};
    const char *text = "\xef\xbb\xbf" ANSWERED("{\"text\": \"Café\"}, "
                                               "{\"text\": \"é cat\", \"answer_start\": 12.0}, "
                                               "{\"text\": \"cat\", \"answer_start\": 7}");
    assert_ok(read_text(text, &questions, &err), err);
    const wf_question *q = &questions.list.items[0];
    assert_string_equal(q->title, "T");
    assert_int_equal(q->answer_count, 3);
    assert_string_equal(q->answers[2], "cat");
    assert_int_equal(q->place.begin, 14);
    assert_int_equal(q->place.end, 20);
    wf_questions_clear(&questions);
}

static void answers_kept_back_differ_from_having_none(void **state)
{
    (void)state;
    wf_questions questions = {0};
    wf_error err = {0};
    const char *text = ABOUT_CAFE("{\"id\": 7, \"question\": \"?\", \"answers\": []}, "
                                  "{\"id\": \"b\", \"question\": \"?\"}");
    assert_ok(read_text(text, &questions, &err), err);
    assert_string_equal(questions.list.items[0].id, "7");
    assert_non_null(questions.list.items[0].answers);
    assert_null(questions.list.items[1].answers);
    wf_questions_clear(&questions);
}

static void faults_are_named_with_their_place(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", "café.json': it is empty"},
        {"{\"data\": [\n{\"title\"", "line 2, column"},
        {"[1]", "it has no \"data\"; expected {"},
        {"{\"data\": []}", "it has no questions"},
        {"{\"data\": [3]}", "data[0]: it is a number, but must be an object"},
        {"{\"data\": [{\"paragraphs\": [{}]}]}", "data[0].paragraphs[0]: it has no \"context\""},
        {ABOUT_CAFE("{\"id\": \"a\", \"question\": null}"), "\"question\" is null, but must be a"},
        {ABOUT_CAFE("{\"id\": 1, \"question\": \"?\"}, {\"id\": \"1\"}"), "qas[1]: an earlier"},
        {ANSWERED("{\"text\": \"\"}"), "answers[0]: its \"text\" is empty"},
        {ANSWERED("{\"text\": \"cat\", \"answer_start\": \"7\"}"), "must be a whole number"},
    };
    for (int i = 0; i < WF_COUNT(cases); i++) {
        wf_questions questions = {0};
        wf_error err = {0};
        assert_false(read_text(cases[i][0], &questions, &err));
        assert_contains(err.message, cases[i][1]);
        wf_questions_clear(&questions);
    }
}

static void a_misplaced_answer_moves_to_its_nearest_occurrence_and_is_counted(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        int64_t begin;
        const char *flaw;
    } cases[] = {
        {ANSWERED("{\"text\": \"cat\", \"answer_start\": 17}"), 17,
         "17, but the text begins at "
         "character 14"},
        {ANSWERED("{\"text\": \"cat\", \"answer_start\": 9}"), 9, "at character 7"},
        {ANSWERED("{\"text\": \"cat\", \"answer_start\": 999}"), 17, "at character 14"},
        {ANSWERED("{\"text\": \"Café\", \"answer_start\": -1}"), 0, "at character 0"},
        {ANSWERED("{\"text\": \"dog\", \"answer_start\": null}, {\"text\": \"cat\"}"), 9,
         "answers[1]: it has no"},
    };
    for (int i = 0; i < WF_COUNT(cases); i++) {
        wf_questions questions = {0};
        wf_error err = {0};
        assert_ok(read_text(cases[i].text, &questions, &err), err);
        assert_int_equal(questions.list.items[0].place.begin, cases[i].begin);
        assert_int_equal(questions.mended.count, 1);
        assert_int_equal(questions.lost.count, 0);
        assert_contains(questions.mended.first.text, cases[i].flaw);
        wf_questions_clear(&questions);
    }
}

static void an_answer_that_its_passage_lacks_has_no_place(void **state)
{
    (void)state;
    wf_questions questions = {0};
    wf_error err = {0};
    assert_ok(read_text(ANSWERED("{\"text\": \"dog\", \"answer_start\": 0}"), &questions, &err),
              err);
    assert_int_equal(questions.list.items[0].place.end, 0);
    assert_int_equal(questions.lost.count, 1);
    assert_contains(questions.lost.first.text, "data[0].paragraphs[0].qas[0].answers[0]");
    wf_questions_clear(&questions);
}

static void the_published_set_is_read_whole(void **state)
{
    (void)state;
    wf_questions questions = {0};
    wf_error err = {0};
    assert_ok(wf_squad_read(data_path("squad/dev-v1.1-half.json").text, &questions, &err), err);
    assert_int_equal(questions.list.count, 5397);
    for (int64_t i = 0; i < questions.list.count; i++) {
        const wf_question *q = &questions.list.items[i];
        assert_int_equal(q->place.end - q->place.begin, strlen(q->answers[0]));
        assert_memory_equal(q->passage + q->place.begin, q->answers[0], strlen(q->answers[0]));
    }
    wf_questions_clear(&questions);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(places_count_characters_in_the_file_and_bytes_here),
        cmocka_unit_test(answers_kept_back_differ_from_having_none),
        cmocka_unit_test(faults_are_named_with_their_place),
        cmocka_unit_test(a_misplaced_answer_moves_to_its_nearest_occurrence_and_is_counted),
        cmocka_unit_test(an_answer_that_its_passage_lacks_has_no_place),
        cmocka_unit_test(the_published_set_is_read_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
