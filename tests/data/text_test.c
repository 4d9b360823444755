#include "tests/support/program.h"

#include "src/data/text.h"

enum { SIZE = 250, HELD_OUT = SIZE / 10, LENGTH = 8 };

static const wf_form form = {2,
                             {{"tokens", WF_INT32, {1, {{"length", LENGTH}}}},
                              {"targets", WF_INT32, {1, {{"length", LENGTH}}}}}};

/* Each byte is its own position. */
static wf_dataset *counting_text(int64_t size)
{
    uint8_t bytes[SIZE];
    for (int i = 0; i < SIZE; i++)
        bytes[i] = (uint8_t)i;
    wf_error err = {0};
    wf_dataset *data = wf_dataset_from_memory("counting", "text", bytes, size, &err);
    assert_ok(data, err);
    return data;
}

static int window_start(const wf_dataset *data, wf_example example)
{
    int32_t tokens[LENGTH];
    int32_t targets[LENGTH];
    data->kind->fill(data, &form, example, (void *[]){tokens, targets});
    for (int i = 0; i < LENGTH; i++) {
        assert_int_equal(tokens[i], tokens[0] + i);
        assert_int_equal(targets[i], tokens[i] + 1);
    }
    return tokens[0];
}

static void every_epoch_is_a_permutation_of_its_own(void **state)
{
    (void)state;
    static const int64_t counts[] = {1, 2, 5, 64, 65, 1000};
    for (int c = 0; c < WF_COUNT(counts); c++) {
        const int64_t count = counts[c];
        bool seen[1000] = {false};
        int64_t repeats = 0;
        for (int64_t i = 0; i < count; i++) {
            const int64_t item = wf_example_item((wf_example){7, WF_SPLIT_TRAIN, i}, count);
            require(item >= 0 && item < count && !seen[item]);
            seen[item] = true;
            repeats += item == wf_example_item((wf_example){7, WF_SPLIT_TRAIN, i + count}, count);
            repeats += item == wf_example_item((wf_example){8, WF_SPLIT_TRAIN, i}, count);
        }
        assert_true(repeats <= 10);
    }
}

static void training_reaches_all_but_the_last_tenth(void **state)
{
    (void)state;
    wf_dataset *data = counting_text(SIZE);
    bool starts[SIZE] = {false};
    for (int64_t i = 0; i < 5000; i++)
        starts[window_start(data, (wf_example){1, WF_SPLIT_TRAIN, i})] = true;
    for (int start = 0; start < SIZE; start++)
        assert_int_equal(starts[start], start + LENGTH < SIZE - HELD_OUT);
    wf_dataset_free(data);
}

static void held_out_windows_tile_the_last_tenth_whatever_the_seed(void **state)
{
    (void)state;
    wf_dataset *data = counting_text(SIZE);
    assert_int_equal(data->kind->count(data, &form, WF_SPLIT_EVAL), 3);
    unsigned seen = 0;
    for (int64_t i = 0; i < 3; i++) {
        const int start = window_start(data, (wf_example){1, WF_SPLIT_EVAL, i});
        assert_int_equal(window_start(data, (wf_example){2, WF_SPLIT_EVAL, i + 3}), start);
        require(start >= SIZE - HELD_OUT);
        seen |= 1U << (start - (SIZE - HELD_OUT));
    }
    assert_int_equal(seen, 1U | 1U << LENGTH | 1U << 2 * LENGTH);
    wf_dataset_free(data);
}

static void batch_holds_consecutive_examples(void **state)
{
    (void)state;
    wf_dataset *data = counting_text(SIZE);
    wf_bundle feeds = {0};
    wf_error err = {0};
    assert_ok(wf_dataset_batch(data, &form, (wf_example){1, WF_SPLIT_TRAIN, 5}, 3, &feeds, &err),
              err);
    for (int row = 0; row < 3; row++)
        assert_close(wf_tensor_get(wf_bundle_get(&feeds, "targets"), row * LENGTH),
                     window_start(data, (wf_example){1, WF_SPLIT_TRAIN, 5 + row}) + 1, 0, 0);
    wf_bundle_clear(&feeds);
    wf_dataset_free(data);
}

static void text_too_short_for_a_window_is_refused_with_both_sizes(void **state)
{
    (void)state;
    wf_error err = {0};
    wf_dataset *data = counting_text(89);
    assert_false(data->kind->check(data, &form, &err));
    assert_contains(err.message, "has 8 bytes in its held-out tenth, but needs 9");
    wf_dataset_free(data);
    data = counting_text(90);
    assert_ok(data->kind->check(data, &form, &err), err);
    assert_int_equal(window_start(data, (wf_example){0, WF_SPLIT_EVAL, 0}), 81);
    wf_dataset_free(data);
}

static void unusable_file_is_named_with_a_remedy(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"absent.txt",
         "absent.txt': No such file or directory; give the path of a file or a folder"},
        {"empty.txt", "empty.txt' is empty; give a file with some text in it"},
    };
    scratch_write("empty.txt", "");
    for (int i = 0; i < WF_COUNT(cases); i++) {
        wf_error err = {0};
        assert_null(wf_dataset_open(scratch_path(cases[i][0]).text, "text", &err));
        assert_contains(err.message, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_epoch_is_a_permutation_of_its_own),
        cmocka_unit_test(training_reaches_all_but_the_last_tenth),
        cmocka_unit_test(held_out_windows_tile_the_last_tenth_whatever_the_seed),
        cmocka_unit_test(batch_holds_consecutive_examples),
        cmocka_unit_test(text_too_short_for_a_window_is_refused_with_both_sizes),
        cmocka_unit_test(unusable_file_is_named_with_a_remedy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
