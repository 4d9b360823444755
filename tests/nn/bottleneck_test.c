/* The VQ bottleneck, digits and Sinkhorn, where the reference values say nothing. */
#include "src/nn/bottleneck.h"

#include <math.h>

#include "src/graph/autodiff.h"
#include "src/nn/digits.h"
#include "src/nn/sinkhorn.h"
#include "tests/support/graphs.h"
#include "tests/support/training.h"

/* One block of four entries, each a single number. */
static const wf_bottleneck_spec four_entries = {{"d", 1}, 2, 1, .training = true};

static wf_value *column(wf_graph *g, const double *values, int count)
{
    return reals(g, WF_SHAPE({"batch", count}, {"d", 1}), values);
}

/* With the entries 0, 1, 2 and 3, on one device and with the batch and the codebook split. */
static void assert_on_line(wf_graph *g, wf_value *x, double within, const double *want, int count)
{
    static const char *const shardings[][2] = {{"", ""}, {"a:2;b:2", "batch:a;entry:b"}};
    wf_error err = {0};
    wf_bundle weights = {0};
    wf_tensor *line = wf_tensor_new(WF_FLOAT64, WF_SHAPE({"block", 1}, {"entry", 4}, {"part", 1}),
                                    (double[]){0, 1, 2, 3}, &err);
    wf_tensor *ones = wf_tensor_new(WF_FLOAT64, WF_SHAPE({"block", 1}, {"entry", 4}),
                                    (double[]){1, 1, 1, 1}, &err);
    assert_ok(wf_graph_check(g, &err) && wf_bundle_put(&weights, "vq/codes", line, &err) &&
                  wf_bundle_put(&weights, "vq/code_sums", line, &err) &&
                  wf_bundle_put(&weights, "vq/code_counts", ones, &err),
              err);
    for (int i = 0; i < WF_COUNT(shardings); i++) {
        wf_tensor *got = NULL;
        compute_on(shardings[i][0], shardings[i][1], &(wf_request){g, &x, 1}, &weights, NULL, &got);
        assert_int_equal(wf_tensor_count(got), count);
        for (int j = 0; j < count; j++)
            assert_close(wf_tensor_get(got, j), want[j], 0, within);
        wf_tensor_unref(got);
    }
    wf_tensor_unref(line);
    wf_tensor_unref(ones);
    wf_bundle_clear(&weights);
}

static void ties_go_to_the_lowest_entry_across_devices(void **state)
{
    wf_graph *g = *state;
    wf_value *x = column(g, VALUES(0.5, 1.5, 2.5, 1.5));
    assert_on_line(g, wf_nn_bottleneck(g, "vq", x, &four_entries).code, 0, VALUES(0, 1, 2, 1));
}

static void random_top_k_draws_for_each_vector_from_all_k(void **state)
{
    wf_graph *g = *state;
    wf_value *x = wf_fill(g, WF_FLOAT64, WF_SHAPE({"batch", 4000}, {"d", 1}), 1.8);
    wf_bottleneck_spec spec = four_entries;
    spec.options.nearest = 2;
    assert_on_line(g, wf_nn_bottleneck(g, "vq", x, &spec).quantized.counts, 150,
                   VALUES(0, 2000, 2000, 0));
}

static void nothing_is_drawn_or_updated_outside_training(void **state)
{
    wf_graph *g = *state;
    wf_value *x = wf_fill(g, WF_FLOAT64, WF_SHAPE({"batch", 100}, {"d", 1}), 1.8);
    const wf_vq_options options[] = {
        {.nearest = 4}, {.samples = 3}, {.ema = true, .decay = 0.5, .epsilon = 1e-5}};
    for (int i = 0; i < WF_COUNT(options); i++) {
        const wf_bottleneck_spec spec = {{"d", 1}, 2, 1, .options = options[i]};
        assert_on_line(g, wf_nn_bottleneck(g, "vq", x, &spec).quantized.counts, 0,
                       VALUES(0, 0, 100, 0));
    }
    assert_null(wf_graph_exported(g, "update/vq/code_counts"));
}

static void usage_perplexity_and_losses_leave_out_padding(void **state)
{
    wf_graph *g = *state;
    wf_bottleneck_spec spec = four_entries;
    spec.real = reals(g, WF_SHAPE({"batch", 5}), (double[]){1, 1, 1, 1, 0});
    spec.options.beta = 0.25;
    const wf_bottleneck b = wf_nn_bottleneck(g, "vq", column(g, VALUES(0, 0, 1, 2.4, 9)), &spec);
    assert_on_line(g, wf_graph_exported(g, "metric/code_usage/vq"), 0, VALUES(0.75));
    assert_on_line(g, wf_graph_exported(g, "metric/code_perplexity/vq"), 1e-12, VALUES(sqrt(8)));
    assert_on_line(g, b.loss, 1e-12, VALUES(1.25 * 0.16 / 4));
}

static void a_shared_codebook_follows_every_use(void **state)
{
    wf_graph *g = *state;
    wf_bottleneck_spec spec = four_entries;
    spec.options = (wf_vq_options){.ema = true, .decay = 0.75, .epsilon = 1e-5};
    wf_nn_bottleneck(g, "vq", column(g, VALUES(0.2, 1.2)), &spec);
    const wf_bottleneck b = wf_nn_bottleneck(g, "vq", column(g, VALUES(0.6, 4)), &spec);
    assert_false(wf_value_is_trainable(b.book.sums));
    assert_on_line(g, wf_graph_exported(g, "update/vq/code_counts"), 1e-12,
                   VALUES(1, 1.25, 0.75, 1));
    assert_on_line(g, wf_graph_exported(g, "update/vq/code_sums"), 1e-12,
                   VALUES(0.05, 1.2, 1.5, 3.25));
}

static void with_soft_em_the_averages_follow_the_shares_of_the_draws(void **state)
{
    wf_graph *g = *state;
    wf_bottleneck_spec spec = four_entries;
    spec.options = (wf_vq_options){.samples = 20000, .ema = true, .epsilon = 1e-5};
    wf_nn_bottleneck(g, "vq", column(g, VALUES(1.5, 1.5)), &spec);
    const double near = 1 / (1 + exp(-2));
    assert_on_line(g, wf_graph_exported(g, "update/vq/code_sums"), 0.03,
                   VALUES(1.5 * (1 - near), 1.5 * near, 1.5 * near, 1.5 * (1 - near)));
}

/* With 30 bits, smoothing over all joint codes would multiply the entries by a hundred. */
static void a_new_average_keeps_its_unused_entries_in_place(void **state)
{
    wf_graph *g = *state;
    const wf_quantizer q = {"vq",
                            *WF_SHAPE({"block", 5}),
                            {"entry", 64},
                            {"part", 1},
                            .training = true,
                            .options = {.ema = true, .decay = 0.99, .epsilon = 1e-5}};
    const wf_codebook book = wf_nn_codebook(g, &q);
    wf_nn_quantize(g, &q, &book, wf_fill(g, WF_FLOAT64, WF_SHAPE({"block", 5}, {"part", 1}), 0));
    wf_value *next = wf_averaged_codes(g, &q, wf_graph_exported(g, "update/vq/code_counts"),
                                       wf_graph_exported(g, "update/vq/code_sums"));
    wf_tensor *moved = compute_value(g, wf_max(g, wf_abs(g, wf_sub(g, next, book.sums)), NULL));
    wf_tensor *largest = compute_value(g, wf_max(g, wf_abs(g, book.sums), NULL));
    assert_close(wf_tensor_get(moved, 0), 0, 0, 1e-3);
    assert_close(wf_tensor_get(largest, 0), sqrt(3. / (5 * 64)), 0.03, 0);
    wf_tensor_unref(moved);
    wf_tensor_unref(largest);
}

static void a_code_of_31_bits_embeds_as_its_value_to_the_bit(void **state)
{
    (void)state;
    wf_graph *g = new_graph(WF_FLOAT32);
    const wf_bottleneck_spec spec = {{"d", 62}, 31, 31};
    wf_value *x = wf_normal(g, "x", WF_SHAPE({"d", 62}, {"batch", 9}));
    const wf_bottleneck b = wf_nn_bottleneck(g, "vq", x, &spec);
    wf_value *same = wf_eq(g, wf_nn_bottleneck_embed(g, "vq", b.code, &spec), b.value);
    wf_tensor *all = compute_value(g, wf_min(g, same, NULL));
    assert_true(wf_shape_equal(&b.value->shape, &x->shape));
    assert_true(wf_tensor_get(all, 0) == 1);
    wf_tensor_unref(all);
    wf_graph_free(g);
}

static void unsound_sizes_are_refused(void **state)
{
    wf_graph *g = *state;
    wf_value *x = wf_normal(g, "x", WF_SHAPE({"batch", 2}, {"d", 6}));
    const struct {
        wf_bottleneck_spec spec;
        const char *message;
    } cases[] = {
        {{{"d", 6}, 32, 2}, "bits is 32, but must be from 1 to 31"},
        {{{"d", 6}, 4, 3}, "blocks is 3, but must divide both the 4 bits and the 6 entries of 'd'"},
        {{{"d", 6}, 4, 4}, "blocks is 4, but must divide both the 4 bits and the 6 entries of 'd'"},
        {{{"d", 6}, 2, 1, .options.nearest = 5},
         "random_top_k is 5, but must be from 1 to a block's 4 entries"},
    };
    for (int i = 0; i < WF_COUNT(cases); i++)
        assert_refused(g, wf_nn_bottleneck(g, "vq", x, &cases[i].spec).value, cases[i].message);
}

static void digits_are_cut_towards_zero_and_must_fit(void **state)
{
    wf_graph *g = *state;
    wf_value *digits = reals(g, WF_SHAPE({"bit", 3}), (double[]){1.9, -0.9, 1});
    assert_values(g, wf_bit_to_int(g, digits, "bit", 2), VALUES(5));
    assert_refused(g, wf_bit_to_int(g, counting(g, (wf_dim){"bit", 10}), "bit", 10),
                   "bit_to_int: found 10 digits, but int32 has room for 9 in base 10");
}

static void sinkhorn_takes_forbidden_pairs_but_only_squares(void **state)
{
    wf_graph *g = *state;
    wf_value *logits = reals(g, WF_SHAPE({"i", 2}, {"j", 2}), (double[]){0, -INFINITY, 0, 0});
    wf_value *balanced = wf_sinkhorn(g, logits, "i", "j", 1);
    wf_value *corner = wf_slice(g, wf_slice(g, balanced, "i", 0, 1), "j", 0, 1);
    wf_value *gradient = NULL;
    wf_gradients(g, &corner, NULL, 1, &logits, 1, &gradient);
    assert_values(g, balanced, VALUES(2. / 3, 0, 1. / 3, 1));
    assert_values(g, gradient, VALUES(0, 0, -1. / 9, 1. / 9));
    assert_refused(g, wf_sinkhorn(g, wf_slice(g, logits, "i", 0, 1), "i", "j", 1),
                   "sinkhorn: the logits are [i=1, j=2], but 'i' and 'j' must have one size");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GRAPH_TEST(ties_go_to_the_lowest_entry_across_devices),
        GRAPH_TEST(random_top_k_draws_for_each_vector_from_all_k),
        GRAPH_TEST(nothing_is_drawn_or_updated_outside_training),
        GRAPH_TEST(usage_perplexity_and_losses_leave_out_padding),
        GRAPH_TEST(a_shared_codebook_follows_every_use),
        GRAPH_TEST(with_soft_em_the_averages_follow_the_shares_of_the_draws),
        GRAPH_TEST(a_new_average_keeps_its_unused_entries_in_place),
        cmocka_unit_test(a_code_of_31_bits_embeds_as_its_value_to_the_bit),
        GRAPH_TEST(unsound_sizes_are_refused),
        GRAPH_TEST(digits_are_cut_towards_zero_and_must_fit),
        GRAPH_TEST(sinkhorn_takes_forbidden_pairs_but_only_squares),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
