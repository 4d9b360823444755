#include "tests/support/training.h"

#include <math.h>

#include "src/base/system.h"
#include "src/decode/sample.h"
#include "src/graph/build.h"

enum { DRAWS = 20000 };

static double share_of_first(const double *logits, int64_t count, double temperature)
{
    wf_random random = wf_random_start((wf_key){1}, 0, 0);
    int firsts = 0;
    for (int i = 0; i < DRAWS; i++)
        firsts += wf_sample_token(logits, count, temperature, &random) == 0;
    return (double)firsts / DRAWS;
}

static void draws_follow_the_tempered_softmax(void **state)
{
    (void)state;
    const double logits[] = {1000 + log(3), -INFINITY, 1000};
    assert_close(share_of_first(logits, 3, 1), 0.75, 0, 0.01);
    assert_close(share_of_first(logits, 3, 0.5), 0.9, 0, 0.01);
    assert_close(share_of_first(logits, 3, 1e-300), 1, 0, 0);
}

static void greedy_takes_the_first_of_the_best_and_refuses_nan(void **state)
{
    (void)state;
    assert_int_equal(wf_sample_token((double[]){1, 4, 4, 2}, 4, 0, NULL), 1);
    assert_int_equal(wf_sample_token((double[]){1, NAN}, 2, 0, NULL), -1);
    assert_int_equal(wf_sample_token((double[]){1, INFINITY}, 2, 0, NULL), -1);
}

/* It sees three bytes, and gives the logit `confidence` to one more than the oldest of them. */
static wf_graph *oldest_plus_one(double confidence)
{
    wf_error err = {0};
    wf_graph *g = wf_graph_new(WF_FLOAT32, &err);
    assert_ok(g, err);
    const wf_shape *shape = WF_SHAPE({WF_BATCH, 4}, {"length", 3});
    wf_value *oldest = wf_slice(g, wf_input(g, "tokens", WF_INT32, shape), "length", 0, 1);
    wf_value *next = wf_offset(g, wf_sum(g, wf_cast(g, oldest, WF_FLOAT32), WF_NAMES("length")), 1);
    wf_value *logits = wf_scale(g, wf_one_hot(g, next, (wf_dim){"vocab", 256}), confidence);
    wf_graph_export(
        g, "logits",
        wf_broadcast(g, logits, WF_SHAPE(shape->dims[0], shape->dims[1], {"vocab", 256})));
    return g;
}

static void collect(void *context, const char *bytes, int64_t count)
{
    wf_text_add_bytes(context, bytes, count);
}

/* The continuation, or the message if decoding fails. */
static wf_phrase decoded(double confidence, wf_decoding decoding)
{
    wf_graph *g = oldest_plus_one(confidence);
    wf_text text = {0};
    wf_error err = {0};
    decoding.emit = collect;
    decoding.context = &text;
    const bool ok = wf_decode(g, &(wf_bundle){0}, &decoding, &err);
    const wf_phrase result = wf_format("%s", ok ? wf_text_string(&text) : err.message);
    wf_text_clear(&text);
    wf_graph_free(g);
    return result;
}

static void window_fills_and_then_slides(void **state)
{
    (void)state;
    assert_string_equal(decoded(1, (wf_decoding){"a", 7}).text, "bbbcccd");
    assert_string_equal(decoded(1, (wf_decoding){"zzzzamx", 6}).text, "bnycoz");
    assert_string_equal(decoded(1, (wf_decoding){NULL, 1}).text, "\v"); /* follows '\n' */
}

static void seed_decides_the_sample(void **state)
{
    (void)state;
    const wf_phrase first = decoded(1, (wf_decoding){"a", 8, 1, .seed = 1});
    assert_string_equal(decoded(1, (wf_decoding){"a", 8, 1, .seed = 1}).text, first.text);
    assert_string_not_equal(decoded(1, (wf_decoding){"a", 8, 1, .seed = 2}).text, first.text);
}

static void bad_request_or_model_is_explained(void **state)
{
    (void)state;
    assert_contains(decoded(1, (wf_decoding){"a", 4, -1}).text, "must be 0 (greedy) or more");
    assert_contains(decoded(1, (wf_decoding){"a", -4}).text, "the length is -4");
    assert_contains(decoded(NAN, (wf_decoding){"a", 4}).text, "not finite");
    wf_interrupt_set(true);
    const wf_phrase stopped = decoded(1, (wf_decoding){"a", 4});
    wf_interrupt_set(false);
    assert_string_equal(stopped.text, "interrupted");
}

static void trained_model_finishes_its_words(void **state)
{
    (void)state;
    training t = {0};
    assert_ok(train_small(&t, "learning_rate=0.01", (wf_train_options){150, .mesh = ""}), t.error);
    wf_text text = {0};
    const wf_decoding decoding = {"A fool greets his sh", 6, .emit = collect, .context = &text};
    assert_ok(wf_train_decode(&t.recipe, &t.checkpoint, &decoding, &t.error), t.error);
    assert_string_equal(wf_text_string(&text), "adow.\n");
    wf_text_clear(&text);
    training_clear(&t);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(draws_follow_the_tempered_softmax),
        cmocka_unit_test(greedy_takes_the_first_of_the_best_and_refuses_nan),
        cmocka_unit_test(window_fills_and_then_slides),
        cmocka_unit_test(seed_decides_the_sample),
        cmocka_unit_test(bad_request_or_model_is_explained),
        cmocka_unit_test(trained_model_finishes_its_words),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
