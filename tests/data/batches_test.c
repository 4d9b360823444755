/* Batches of pairs by length. */
#include "src/data/batches.h"

#include "src/data/learn.h"
#include "tests/data/corpora.h"

enum { LENGTH = 64, PAIRS = 3000, TOKENS = 512 };

static wf_form form_of(int64_t length)
{
    return (wf_form){3,
                     {{"source", WF_INT32, {1, {{"source_length", length}}}},
                      {"tokens", WF_INT32, {1, {{"length", length}}}},
                      {"targets", WF_INT32, {1, {{"length", length}}}}}};
}

/* Frees the vocabulary. */
static wf_dataset *encoded(wf_dataset *data, wf_vocab *vocab, wf_error *err)
{
    assert_ok(vocab && wf_dataset_encode(data, vocab, err), *err);
    wf_vocab_free(vocab);
    return data;
}

static wf_dataset *in_bytes(const char *rows)
{
    wf_error err = {0};
    return encoded(corpus_hold("pairs", rows), wf_vocab_bytes(true, &err), &err);
}

/* Each source starts with its number in four digits, and has a target of about its length. */
static int make_numbered(void **state)
{
    wf_random random = wf_random_start((wf_key){3}, 0, 0);
    wf_text rows = {0};
    for (int i = 0; i < PAIRS; i++) {
        const int length = 1 + (int)wf_random_below(&random, 1 + wf_random_below(&random, 50));
        wf_text_add(&rows, "%04d%0*d\t%0*d\n", i, length, 0,
                    length + (int)wf_random_below(&random, 6), 0);
    }
    *state = in_bytes(wf_text_string(&rows));
    wf_text_clear(&rows);
    return 0;
}

static int free_numbered(void **state)
{
    wf_dataset_free(*state);
    return 0;
}

static wf_batch_plan *plan_of(const wf_dataset *data, wf_split split, int64_t length,
                              wf_batch_size size)
{
    const wf_form form = form_of(length);
    wf_error err = {0};
    wf_batch_plan *plan = wf_batch_plan_new(data, &form, split, size, &err);
    assert_ok(plan, err);
    return plan;
}

typedef struct {
    int32_t source[LENGTH];
    int32_t tokens[LENGTH];
    int32_t targets[LENGTH];
} example;

static example row_of(const wf_batch_plan *plan, const wf_batch *batch, int64_t row)
{
    example e = {0};
    wf_batch_plan_fill(plan, batch, row, (void *[]){e.source, e.tokens, e.targets});
    return e;
}

static int number_of(const example *e)
{
    int number = 0;
    for (int i = 0; i < 4; i++)
        number = 10 * number + e->source[i] - WF_FIRST_BYTE - '0';
    require(number >= 0 && number < PAIRS);
    return number;
}

/* Counts each example of a pass, and returns how many there were. */
static int64_t count_pass(const wf_batch_plan *plan, uint64_t seed, int64_t pass, int *times)
{
    const int64_t batches = wf_batch_plan_count(plan);
    int64_t examples = 0;
    for (int64_t i = 0; i < batches; i++) {
        const wf_batch batch = wf_batch_plan_at(plan, seed, pass * batches + i);
        for (int64_t row = 0; row < batch.count; row++) {
            const example e = row_of(plan, &batch, row);
            times[number_of(&e)]++;
        }
        examples += batch.count;
    }
    return examples;
}

/* The share of a pass's tokens that are padding. No batch may have more than `tokens` a side. */
static double padding_of(const wf_batch_plan *plan, int64_t tokens)
{
    int64_t real = 0;
    int64_t all = 0;
    for (int64_t i = 0; i < wf_batch_plan_count(plan); i++) {
        const wf_batch batch = wf_batch_plan_at(plan, 1, i);
        const wf_bucket *bucket = wf_batch_plan_bucket(plan, batch.bucket);
        const int64_t sources = bucket->rows * wf_shape_size(&bucket->sizes, "source_length");
        const int64_t targets = bucket->rows * wf_shape_size(&bucket->sizes, "length");
        assert_true(sources <= tokens && targets <= tokens);
        all += sources + targets;
        for (int64_t row = 0; row < bucket->rows; row++) {
            const example e = row_of(plan, &batch, row);
            for (int j = 0; j < LENGTH; j++)
                real += (e.source[j] != WF_PAD) + (e.targets[j] != WF_PAD);
        }
    }
    return 1 - (double)real / (double)all;
}

static void example_ends_its_sentences_and_shifts_its_targets(void **state)
{
    (void)state;
    enum { A = WF_FIRST_BYTE + 'a', B, C };
    wf_dataset *data = in_bytes("a\tbc\naaa\tb\nheld\tout\n");
    wf_batch_plan *plan = plan_of(data, WF_SPLIT_TRAIN, LENGTH, (wf_batch_size){4});
    const wf_batch batch = wf_batch_plan_at(plan, 0, 0);
    assert_int_equal(batch.count, 2);
    const example expected[] = {
        {{A, WF_EOS}, {WF_PAD, B, C}, {B, C, WF_EOS}},
        {{A, A, A, WF_EOS}, {WF_PAD, B}, {B, WF_EOS}},
    };
    for (int row = 0; row < 4; row++) {
        const example e = row_of(plan, &batch, row);
        assert_memory_equal(&e, row < 2 ? &expected[e.source[1] == A] : &(example){0}, sizeof e);
    }
    wf_batch_plan_free(plan);
    wf_dataset_free(data);
}

static void every_pair_comes_once_in_a_pass_of_one_split(void **state)
{
    const wf_batch_size sizes[] = {{.tokens = TOKENS}, {.examples = 7}};
    for (int s = 0; s < WF_COUNT(sizes); s++) {
        wf_batch_plan *training = plan_of(*state, WF_SPLIT_TRAIN, LENGTH, sizes[s]);
        wf_batch_plan *held_out = plan_of(*state, WF_SPLIT_EVAL, LENGTH, sizes[s]);
        assert_null(wf_batch_plan_warning(training));
        for (int pass = 0; pass < 2; pass++) {
            int times[PAIRS] = {0};
            count_pass(training, 5, pass, times);
            assert_int_equal(count_pass(held_out, 5, pass, times), PAIRS / 10);
            for (int i = 0; i < PAIRS; i++)
                assert_int_equal(times[i], 1);
        }
        wf_batch_plan_free(training);
        wf_batch_plan_free(held_out);
    }
}

static int first_of(const wf_batch_plan *plan, uint64_t seed, int64_t index)
{
    const wf_batch batch = wf_batch_plan_at(plan, seed, index);
    const example e = row_of(plan, &batch, 0);
    return number_of(&e);
}

static void order_depends_on_the_seed_and_the_epoch_alone(void **state)
{
    wf_batch_plan *plan = plan_of(*state, WF_SPLIT_TRAIN, LENGTH, (wf_batch_size){0, TOKENS});
    wf_batch_plan *twin = plan_of(*state, WF_SPLIT_TRAIN, LENGTH, (wf_batch_size){0, TOKENS});
    const int64_t batches = wf_batch_plan_count(plan);
    int repeats = 0;
    for (int64_t i = 0; i < batches; i++) {
        assert_int_equal(first_of(twin, 1, i), first_of(plan, 1, i));
        repeats += first_of(plan, 2, i) == first_of(plan, 1, i);
        repeats += first_of(plan, 1, batches + i) == first_of(plan, 1, i);
    }
    assert_true(repeats <= 2);
    wf_batch_plan_free(twin);
    wf_batch_plan_free(plan);
}

static void buckets_leave_little_padding(void **state)
{
    wf_batch_plan *plan = plan_of(*state, WF_SPLIT_TRAIN, LENGTH, (wf_batch_size){0, TOKENS});
    assert_true(padding_of(plan, TOKENS) < 0.2); /* it is over 0.7 at one length */
    wf_batch_plan_free(plan);
}

static void limited_pass_is_a_sample_of_exactly_that_many(void **state)
{
    wf_batch_plan *plan = plan_of(*state, WF_SPLIT_EVAL, LENGTH, (wf_batch_size){0, TOKENS});
    for (int64_t limit = 1; limit < 1000; limit = 3 * limit + 1) {
        int times[PAIRS] = {0};
        wf_batch_plan_limit(plan, limit);
        assert_int_equal(count_pass(plan, 0, 0, times), wf_min_i64(limit, PAIRS / 10));
        for (int i = 0; i < PAIRS; i++)
            assert_true(times[i] <= 1);
    }
    wf_batch_plan_free(plan);
}

static void pairs_that_are_too_long_are_counted(void **state)
{
    (void)state;
    wf_dataset *data = in_bytes("abc\tabc\nabcd\ta\na\tabcdefgh\nheld\tout\n");
    wf_batch_plan *plan = plan_of(data, WF_SPLIT_TRAIN, 4, (wf_batch_size){4});
    assert_contains(wf_batch_plan_warning(plan), "2 of the 3 training pairs are left out");
    assert_contains(wf_batch_plan_warning(plan), "length=9 would keep all");
    assert_int_equal(wf_batch_plan_at(plan, 0, 0).count, 1);
    const wf_form form = form_of(4);
    wf_error err = {0};
    assert_null(wf_batch_plan_new(data, &form, WF_SPLIT_EVAL, (wf_batch_size){4}, &err));
    assert_contains(err.message, "1 of the 1 held-out pairs");
    assert_null(wf_batch_plan_new(data, &form, WF_SPLIT_TEST, (wf_batch_size){4}, &err));
    assert_contains(err.message, "no examples in its test split");
    wf_batch_plan_free(plan);
    wf_dataset_free(data);
}

static void real_sentences_in_subwords_have_little_padding(void **state)
{
    (void)state;
    wf_dataset *data = corpus_open(data_path("tatoeba_en_de").text, "pairs");
    wf_error err = {0};
    encoded(data, wf_vocab_learn(wf_dataset_corpus(data), 4000, &err), &err);
    wf_batch_plan *plan = plan_of(data, WF_SPLIT_TRAIN, LENGTH, (wf_batch_size){0, 2048});
    const double padding = padding_of(plan, 2048);
    print_message("padding %.3f in %d buckets\n", padding, wf_batch_plan_bucket_count(plan));
    assert_true(padding < 0.2);
    wf_batch_plan_free(plan);
    wf_dataset_free(data);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(example_ends_its_sentences_and_shifts_its_targets),
        cmocka_unit_test(every_pair_comes_once_in_a_pass_of_one_split),
        cmocka_unit_test(order_depends_on_the_seed_and_the_epoch_alone),
        cmocka_unit_test(buckets_leave_little_padding),
        cmocka_unit_test(limited_pass_is_a_sample_of_exactly_that_many),
        cmocka_unit_test(pairs_that_are_too_long_are_counted),
        cmocka_unit_test(real_sentences_in_subwords_have_little_padding),
    };
    return cmocka_run_group_tests(tests, make_numbered, free_numbered);
}
