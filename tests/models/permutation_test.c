/* XLNet's pre-training: its examples, what a target can see, and its memory. */
#include <math.h>

#include "src/data/texts.h"
#include "src/data/tokenizer.h"
#include "src/graph/variables.h"
#include "src/models/saved.h"
#include "tests/support/training.h"

#define SMALL                                                                                    \
    "hidden_size=16, d_ff=24, vocab_size=64, length=24, reuse_len=8, mem_len=12, num_predict=7," \
    "dropout=0.1, batch_size=4, eval_examples=4, train_steps=8, warmup_steps=1, "                \
    "initializer_range=0.2"

enum { LENGTH = 24, REUSED = 8, MEMORY = 12, TARGETS = 7, ROWS = 4 };

/* A run that is prepared, with one of its graphs and the data for it. */
typedef struct {
    training t;
    wf_config *config;
    wf_dataset *data;
    wf_vocab *vocab;
    wf_graph *g;
    wf_form form;
    wf_split split;
} setup;

static wf_config *small_xlnet(const char *overrides)
{
    wf_config *config = preset_config("xlnet_tiny", SMALL);
    wf_error err = {0};
    assert_ok(wf_config_set(config, overrides, &err), err);
    return config;
}

static setup *begin(const char *overrides, wf_split split)
{
    setup *s = test_calloc(1, sizeof *s);
    wf_error err = {0};
    wf_config *config = small_xlnet(overrides);
    assert_ok(training_prepare(&s->t, config, NULL, (wf_train_options){0}), s->t.error);
    wf_config_free(config);
    s->split = split;
    s->config = wf_train_config(&s->t.recipe, &err);
    s->data = s->config ? wf_saved_data(&s->t.recipe, s->config, NULL, &err) : NULL;
    s->vocab = s->data ? wf_train_vocab(&s->t.recipe, &err) : NULL;
    s->g = s->vocab ? wf_saved_graph(&s->t.recipe, split == WF_SPLIT_TRAIN, &err) : NULL;
    assert_ok(s->g && wf_form_of_graph(s->g, &s->form, &(int64_t){0}, &err), err);
    return s;
}

static void end(setup *s)
{
    wf_graph_free(s->g);
    wf_vocab_free(s->vocab);
    wf_dataset_free(s->data);
    wf_config_free(s->config);
    training_clear(&s->t);
    test_free(s);
}

/* Of the step that follows `done` others. */
static wf_bundle batch_of(const setup *s, uint64_t seed, int64_t done)
{
    wf_bundle feeds = {0};
    wf_error err = {0};
    assert_ok(wf_dataset_batch(s->data, &s->form, (wf_example){seed, s->split, done * ROWS}, ROWS,
                               &feeds, &err),
              err);
    return feeds;
}

static int32_t *row_of(const wf_bundle *feeds, const char *name, int64_t row)
{
    wf_tensor *t = wf_bundle_get(feeds, name);
    require(t);
    return (int32_t *)wf_tensor_edit(t) + row * (wf_tensor_count(t) / ROWS);
}

/* Examples */

/* Whether ids are in the split's text, which is a ring, from `origin` on in steps of `way`. */
static bool stand_at(const setup *s, const int32_t *ids, int64_t count, int64_t origin, int64_t way)
{
    const wf_tokens *tokens = wf_dataset_tokens(s->data, s->split);
    const int64_t size = wf_tokens_count(tokens);
    for (int64_t i = 0; i < count; i++) {
        int32_t id;
        wf_tokens_read(tokens, ((origin + way * i) % size + size) % size, 1, &id);
        if (id != ids[i])
            return false;
    }
    return true;
}

static void each_row_walks_its_own_stretch_and_half_walk_back(void **state)
{
    (void)state;
    enum { STEPS = 12, WALKED = STEPS * REUSED };
    setup *s = begin("", WF_SPLIT_TRAIN);
    int32_t walked[ROWS][WALKED];
    for (int64_t step = 0; step < STEPS; step++) {
        wf_bundle feeds = batch_of(s, 5, step);
        for (int64_t row = 0; row < ROWS; row++) {
            memcpy(walked[row] + step * REUSED, row_of(&feeds, "tokens", row),
                   REUSED * sizeof(int32_t));
            assert_int_equal(*row_of(&feeds, "reversed", row), row >= ROWS / 2);
        }
        wf_bundle_clear(&feeds);
    }
    const int64_t size = wf_tokens_count(wf_dataset_tokens(s->data, s->split));
    int64_t origin = 0;
    while (origin < size && !stand_at(s, walked[0], WALKED, origin, 1))
        origin++;
    require(origin < size);
    assert_true(stand_at(s, walked[1], WALKED, origin + size / 2, 1));
    assert_true(stand_at(s, walked[2], WALKED, origin + size / 2 - 1, -1));
    assert_true(stand_at(s, walked[3], WALKED, origin - 1, -1));
    end(s);
}

static int64_t first_separator(const setup *s, const int32_t *tokens)
{
    int64_t at = 0;
    while (at < LENGTH && tokens[at] != wf_vocab_special(s->vocab, WF_SPECIAL_SEP))
        at++;
    return at;
}

static void check_frame(const setup *s, const wf_bundle *feeds, int64_t row)
{
    const int32_t *tokens = row_of(feeds, "tokens", row);
    const int64_t cut = first_separator(s, tokens);
    assert_in_range(cut, REUSED + 1, LENGTH - 4);
    assert_int_equal(tokens[LENGTH - 2], wf_vocab_special(s->vocab, WF_SPECIAL_SEP));
    assert_int_equal(tokens[LENGTH - 1], wf_vocab_special(s->vocab, WF_SPECIAL_CLS));
    for (int64_t i = 0; i < LENGTH; i++)
        assert_int_equal(row_of(feeds, "segments", row)[i], i == LENGTH - 1 ? 2 : i > cut);
    const int32_t *picks = row_of(feeds, "picks", row);
    for (int64_t i = 0; i < TARGETS; i++) {
        assert_int_equal(row_of(feeds, "counted", row)[i], 1);
        assert_int_equal(picks[i] < REUSED, i < (TARGETS + 1) / 2);
        assert_true((i == 0 || picks[i] > picks[i - 1]) && picks[i] != cut &&
                    picks[i] < LENGTH - 2);
    }
}

static void examples_are_framed_and_half_have_a_text_from_elsewhere(void **state)
{
    (void)state;
    enum { STEPS = 100 };
    setup *s = begin("", WF_SPLIT_TRAIN);
    int following = 0;
    for (int64_t step = 0; step < STEPS; step++) {
        wf_bundle now = batch_of(s, 1, step);
        wf_bundle next = batch_of(s, 1, step + 1);
        wf_bundle third = batch_of(s, 1, step + 2);
        for (int64_t row = 0; row < ROWS; row++) {
            check_frame(s, &now, row);
            int32_t text[2 * REUSED];
            memcpy(text, row_of(&next, "tokens", row), sizeof text / 2);
            memcpy(text + REUSED, row_of(&third, "tokens", row), sizeof text / 2);
            const int32_t *a = row_of(&now, "tokens", row) + REUSED;
            const size_t cut = (size_t)first_separator(s, a - REUSED) - REUSED;
            assert_memory_equal(a, text, cut * sizeof *a);
            following += !memcmp(a + cut + 1, text + cut, (LENGTH - REUSED - 3 - cut) * sizeof *a);
        }
        wf_bundle_clear(&now);
        wf_bundle_clear(&next);
        wf_bundle_clear(&third);
    }
    assert_in_range(following, 170, 250); /* of 400; a short B may also match by chance */
    end(s);
}

/* Spans stop only at the count, and then at most a word's worth of single tokens tops them up. */
static void targets_are_whole_words_in_either_direction(void **state)
{
    (void)state;
    enum { LONG = 192, MANY = 48 };
    setup *s =
        begin("length=192, reuse_len=96, mem_len=0, num_predict=48, mask_alpha=2", WF_SPLIT_TRAIN);
    int joints[ROWS] = {0};
    int broken[ROWS] = {0};
    for (int64_t step = 0; step < 10; step++) {
        wf_bundle feeds = batch_of(s, 2, step);
        for (int64_t row = 0; row < ROWS; row++) {
            bool marked[LONG] = {false};
            for (int64_t i = 0; i < MANY; i++)
                marked[row_of(&feeds, "picks", row)[i]] = true;
            for (int64_t i = 1; i < LONG / 2; i++) {
                const int32_t later = row_of(&feeds, "tokens", row)[row < ROWS / 2 ? i : i - 1];
                const char first = wf_vocab_token(s->vocab, later)[0];
                const bool within = first >= 'a' && first <= 'z';
                joints[row] += within && (marked[i - 1] || marked[i]);
                broken[row] += within && marked[i - 1] != marked[i];
            }
        }
        wf_bundle_clear(&feeds);
    }
    for (int row = 0; row < ROWS; row++)
        assert_true(joints[row] > 50 && broken[row] < joints[row] / 8);
    end(s);
}

static bool same_examples(const setup *s, uint64_t seed, uint64_t other)
{
    wf_bundle a = batch_of(s, seed, 1);
    wf_bundle b = batch_of(s, other, 1);
    bool same = true;
    for (const char *const *name = WF_WORDS("tokens", "order"); *name; name++)
        same = same &&
               !memcmp(row_of(&a, *name, 0), row_of(&b, *name, 0), sizeof(int32_t[ROWS][LENGTH]));
    wf_bundle_clear(&a);
    wf_bundle_clear(&b);
    return same;
}

static void the_seed_chooses_examples_for_training_and_none_that_are_held_out(void **state)
{
    (void)state;
    setup *s = begin("", WF_SPLIT_TRAIN);
    assert_true(same_examples(s, 3, 3));
    assert_false(same_examples(s, 3, 4));
    s->split = WF_SPLIT_EVAL;
    assert_true(same_examples(s, 3, 4));
    end(s);
}

/* Sight */

static wf_tensor *compute_export(const setup *s, const char *name, const wf_bundle *feeds)
{
    wf_value *value = wf_graph_exported(s->g, name);
    wf_tensor *t;
    compute_on(NULL, NULL, &(wf_request){s->g, &value, 1}, NULL, feeds, &t);
    return t;
}

/* Whether two results differ in one of their `parts` equal parts. */
static bool differ_in(const wf_tensor *a, const wf_tensor *b, int64_t part, int64_t parts)
{
    const int64_t size = wf_tensor_count(a) / parts;
    for (int64_t i = part * size; i < (part + 1) * size; i++)
        if (wf_tensor_get(a, i) != wf_tensor_get(b, i))
            return true;
    return false;
}

static void toggle_target(const wf_bundle *feeds, int64_t pick)
{
    for (int64_t row = 0; row < ROWS; row++)
        row_of(feeds, "tokens", row)[row_of(feeds, "picks", row)[pick]] ^= 1;
}

static void check_sight(const char *overrides, wf_split split)
{
    setup *s = begin(overrides, split);
    const int64_t targets = wf_config_integer(s->config, "num_predict");
    wf_bundle feeds = batch_of(s, 7, 1);
    wf_tensor *before = compute_export(s, "target_logits", &feeds);
    for (int64_t changed = 0; changed < targets; changed++) {
        toggle_target(&feeds, changed);
        wf_tensor *after = compute_export(s, "target_logits", &feeds);
        toggle_target(&feeds, changed);
        for (int64_t i = 0; i < ROWS * targets; i++) {
            const int32_t *order = row_of(&feeds, "order", i / targets);
            const int32_t *picks = row_of(&feeds, "picks", i / targets);
            assert_int_equal(differ_in(before, after, i, ROWS * targets),
                             order[picks[i % targets]] > order[picks[changed]]);
        }
        wf_tensor_unref(after);
    }
    wf_tensor_unref(before);
    wf_bundle_clear(&feeds);
    end(s);
}

static void a_target_sees_those_before_it_in_the_order_and_never_itself(void **state)
{
    (void)state;
    check_sight("dropout=0, num_hidden_layers=3", WF_SPLIT_TRAIN);
    check_sight("", WF_SPLIT_EVAL);
    /* All of the first part are targets, so one of them sees nothing at all. */
    check_sight("dropout=0, mem_len=0, reuse_len=2, num_predict=4", WF_SPLIT_TRAIN);
}

/* The second part holds the next step's first, with its targets. */
static void memory_knows_nothing_of_the_second_part(void **state)
{
    (void)state;
    setup *s = begin("", WF_SPLIT_TRAIN);
    wf_bundle feeds = batch_of(s, 7, 0);
    wf_tensor *before = compute_export(s, "update/" WF_TRAINING_STATE "memory1", &feeds);
    for (int64_t i = REUSED; i < LENGTH; i++)
        row_of(&feeds, "tokens", 0)[i] ^= 1;
    row_of(&feeds, "tokens", 1)[0] ^= 1;
    wf_tensor *after = compute_export(s, "update/" WF_TRAINING_STATE "memory1", &feeds);
    assert_false(differ_in(before, after, 0, ROWS));
    assert_true(differ_in(before, after, 1, ROWS));
    wf_tensor_unref(before);
    wf_tensor_unref(after);
    wf_bundle_clear(&feeds);
    end(s);
}

static void evaluation_remembers_only_the_held_out_text_before_an_example(void **state)
{
    (void)state;
    setup *s = begin("", WF_SPLIT_EVAL);
    assert_null(wf_graph_variable(s->g, WF_TRAINING_STATE "memory0"));
    wf_bundle feeds = batch_of(s, 0, 0);
    int32_t text[MEMORY + REUSED];
    memcpy(text, row_of(&feeds, "earlier", 1), MEMORY * sizeof *text);
    memcpy(text + MEMORY, row_of(&feeds, "tokens", 1), REUSED * sizeof *text);
    const int64_t windows = s->data->kind->count(s->data, &s->form, s->split);
    const int64_t item = wf_example_item((wf_example){0, s->split, 1}, windows);
    assert_true(stand_at(s, text, WF_COUNT(text), item * LENGTH - MEMORY, 1));
    wf_tensor *before = compute_export(s, "task_loss", &feeds);
    row_of(&feeds, "earlier", 1)[0] ^= 1;
    wf_tensor *after = compute_export(s, "task_loss", &feeds);
    assert_true(differ_in(before, after, 1, ROWS));
    wf_tensor_unref(before);
    wf_tensor_unref(after);
    wf_bundle_clear(&feeds);
    end(s);
}

/* Runs */

static void train(training *t, const char *overrides, int64_t steps, wf_arrangement where)
{
    wf_config *config = small_xlnet(overrides);
    assert_ok(training_start(t, config, NULL, (wf_train_options){steps, .where = where, .seed = 3}),
              t->error);
    wf_config_free(config);
}

static void assert_same_losses(const training *got, const training *want, double tolerance)
{
    for (int64_t step = 1; step <= want->checkpoint_step; step++)
        assert_close(training_metric(got, "loss", step), training_metric(want, "loss", step),
                     tolerance, 0);
    assert_close(training_metric(got, "eval/loss", want->checkpoint_step),
                 training_metric(want, "eval/loss", want->checkpoint_step), tolerance, 0);
}

static void a_run_resumes_with_its_memory_to_the_bit(void **state)
{
    (void)state;
    const wf_arrangement two = {"data:2", "batch:data"};
    training runs[3] = {0};
    train(&runs[0], "", 6, two);
    train(&runs[1], "", 3, two);
    train(&runs[2], "", 3, two);
    wf_tensor *memory = wf_bundle_get(&runs[2].checkpoint, WF_TRAINING_STATE "memory1");
    require(memory && wf_tensor_count(memory) == (int64_t)ROWS * MEMORY * 16);
    memset(wf_tensor_edit(memory), 0, (size_t)wf_tensor_bytes(memory));
    for (int i = 1; i < WF_COUNT(runs); i++)
        assert_ok(training_resume(&runs[i], 6), runs[i].error);
    assert_same_losses(&runs[1], &runs[0], 0);
    for (int64_t i = 0; i < runs[0].checkpoint.count; i++) {
        const wf_named_tensor *item = &runs[0].checkpoint.items[i];
        assert_tensors_close(wf_bundle_get(&runs[1].checkpoint, item->name), item->tensor, 0, 0);
    }
    assert_true(training_metric(&runs[2], "loss", 4) != training_metric(&runs[0], "loss", 4));
    for (int i = 0; i < WF_COUNT(runs); i++)
        training_clear(&runs[i]);
}

static void a_run_goes_on_from_mesh_to_mesh_as_on_one_device(void **state)
{
    (void)state;
    static const wf_arrangement later[] = {
        {"data:2;model:2", "batch:data;heads:model;d_ff:model;vocab:model"},
        {"a:2", "length:a"},
        {"a:3", "d_model:a"},
    };
    training whole = {0};
    training moved = {0};
    train(&whole, "precision=float64, clamp_len=9", 8, (wf_arrangement){"", ""});
    train(&moved, "precision=float64, clamp_len=9", 2, (wf_arrangement){"data:3", "batch:data"});
    for (int i = 0; i < WF_COUNT(later); i++)
        assert_ok(wf_train_arrange(&moved.recipe, &later[i], NULL, &moved.error) &&
                      training_resume(&moved, 4 + 2 * i),
                  moved.error);
    assert_same_losses(&moved, &whole, 1e-9);
    training_clear(&moved);
    training_clear(&whole);
}

static void accumulated_batches_each_keep_a_memory(void **state)
{
    (void)state;
    training one = {0};
    training two = {0};
    const wf_arrangement alone = {"", ""};
    train(&one, "precision=float64, dropout=0, bi_data=false", 4, alone);
    train(&two, "precision=float64, dropout=0, bi_data=false, batch_size=2, accumulate_steps=2", 4,
          alone);
    assert_same_losses(&two, &one, 1e-9);
    training_clear(&one);
    training_clear(&two);
}

static void the_loss_falls_on_shakespeare(void **state)
{
    (void)state;
    const test_path text = data_path("tinyshakespeare/input.txt");
    wf_config *config = preset_config(
        "xlnet_tiny", "hidden_size=32, d_ff=64, num_hidden_layers=1, vocab_size=128, length=32,"
                      "batch_size=16, learning_rate=1e-2, train_steps=300, eval_every=30");
    training t = {0};
    assert_ok(training_start(&t, config, text.text, (wf_train_options){.where = {"", ""}}),
              t.error);
    assert_close(training_metric(&t, "loss", 1), log(128), 0.02, 0);
    /* By step 30 it knows how common each token is, and what it gains later is from context. */
    assert_true(training_metric(&t, "eval/loss", 300) < training_metric(&t, "eval/loss", 30) - 0.3);
    training_clear(&t);
    wf_config_free(config);
}

static void sizes_that_do_not_fit_are_named(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"perm_size=3", "perm_size is 3, but must divide both reuse_len (8) and the rest"},
        {"reuse_len=0", "reuse_len is 0, but must be at least 1"},
        {"reuse_len=20", "leave 5 tokens of the length of 24"},
        {"num_predict=17", "there is room for 16"},
        {"architecture=bert", "only XLNet learns by permutations, but this model is BERT"},
        {"mem_len=60000, hidden_size=2, num_heads=2",
         "but needs 60,048, which is mem_len and twice the length"},
    };
    for (int i = 0; i < WF_COUNT(cases); i++) {
        wf_config *config = small_xlnet(cases[i][0]);
        training t = {0};
        assert_false(training_start(&t, config, NULL, (wf_train_options){1}));
        assert_contains(t.error.message, cases[i][1]);
        training_clear(&t);
        wf_config_free(config);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_row_walks_its_own_stretch_and_half_walk_back),
        cmocka_unit_test(examples_are_framed_and_half_have_a_text_from_elsewhere),
        cmocka_unit_test(targets_are_whole_words_in_either_direction),
        cmocka_unit_test(the_seed_chooses_examples_for_training_and_none_that_are_held_out),
        cmocka_unit_test(a_target_sees_those_before_it_in_the_order_and_never_itself),
        cmocka_unit_test(memory_knows_nothing_of_the_second_part),
        cmocka_unit_test(evaluation_remembers_only_the_held_out_text_before_an_example),
        cmocka_unit_test(a_run_resumes_with_its_memory_to_the_bit),
        cmocka_unit_test(a_run_goes_on_from_mesh_to_mesh_as_on_one_device),
        cmocka_unit_test(accumulated_batches_each_keep_a_memory),
        cmocka_unit_test(the_loss_falls_on_shakespeare),
        cmocka_unit_test(sizes_that_do_not_fit_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
