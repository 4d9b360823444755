/* Sinkhorn, digits and the VQ bottleneck. */
#include <math.h>

#include "src/graph/autodiff.h"
#include "src/nn/bottleneck.h"
#include "src/nn/digits.h"
#include "src/nn/sinkhorn.h"
#include "tests/reference/latent_cases.h"

static int64_t whole(const graph_case *c, const char *key)
{
    return (int64_t)reference_member(c->given, key);
}

static void build_sinkhorn(graph_case *c)
{
    const json_t *first_row = json_array_get(json_object_get(c->given, "logits"), 0);
    const bool stacked = json_is_array(json_array_get(first_row, 0));
    const wf_names names = stacked ? *WF_NAMES("batch", "row", "col") : *WF_NAMES("row", "col");
    wf_value *balanced =
        wf_sinkhorn(c->g, case_given(c, "logits", &names), "row", "col", whole(c, "n_iters"));
    case_expect_tensor(c, balanced, reference_tensor(c->expect, WF_FLOAT64, &names));
}

void sinkhorn_matches(void **state)
{
    (void)state;
    static case_sharding shardings[] = {
        {"a:2", "row:a"}, {"a:3", "col:a"}, {"a:2;b:2", "row:a;col:b"}, {NULL}};
    check_graph_cases("latent/sinkhorn.json", build_sinkhorn, shardings);
}

static void build_digits(graph_case *c)
{
    wf_tensor *values =
        reference_tensor(json_object_get(c->given, "values"), WF_INT32, WF_NAMES("i"));
    wf_value *digits = wf_int_to_bit(c->g, wf_constant(c->g, values),
                                     (wf_dim){"digit", whole(c, "num_digits")}, whole(c, "base"));
    case_expect(c, digits, "digits", WF_NAMES("i", "digit"));
    case_expect(c, wf_bit_to_int(c->g, digits, "digit", whole(c, "base")), "back", WF_NAMES("i"));
    wf_tensor_unref(values);
}

void digits_match_exactly(void **state)
{
    (void)state;
    static case_sharding shardings[] = {{"a:2", "i:a"}, {"a:3", "digit:a"}, {NULL}};
    check_graph_cases("latent/int_bits.json", build_digits, shardings);
}

#define X_NAMES WF_NAMES("batch", "hidden")
#define COUNT_NAMES WF_NAMES("block", "entry")
#define BOOK_NAMES WF_NAMES("block", "entry", "part")

static case_sharding vq_shardings[] = {
    {"a:2", "batch:a"},
    {"a:4", "entry:a"},
    {"a:3", "entry:a"},
    {"a:2", "block:a"},
    {"a:2", "part:a"},
    {"a:2", "hidden:a"},
    {"a:2;b:2", "batch:a;entry:b;filter:b"},
    {NULL},
};

/* Takes over `t`. */
static void put_weight(graph_case *c, const char *variable, wf_tensor *t)
{
    wf_error err = {0};
    assert_ok(wf_bundle_put(&c->weights, variable, t, &err), err);
    wf_tensor_unref(t);
}

static void give_weight(graph_case *c, const char *variable, const char *key, const wf_names *names)
{
    put_weight(c, variable, reference_tensor(json_object_get(c->given, key), WF_FLOAT32, names));
}

/* The layer takes the softmax of its variable, and only the scales' ratios matter. */
static void give_scales(graph_case *c, const json_t *scales)
{
    wf_error err = {0};
    const int64_t count = (int64_t)json_array_size(scales);
    wf_tensor *t = wf_tensor_new(WF_FLOAT32, WF_SHAPE({"block", 1}, {"entry", count}), NULL, &err);
    float *logs = wf_tensor_edit(t);
    for (int64_t i = 0; i < count; i++)
        logs[i] = (float)log(reference_number(json_array_get(scales, (size_t)i)));
    put_weight(c, "vq/scale", t);
}

static wf_bottleneck_spec spec_of(const graph_case *c, const wf_value *x)
{
    return (wf_bottleneck_spec){wf_shape_dim(&x->shape, "hidden"), whole(c, "z_size"),
                                whole(c, "num_blocks"), .training = true};
}

static wf_value *gradient_of(wf_graph *g, wf_value *y, wf_value *x)
{
    wf_value *gradient = NULL;
    wf_gradients(g, &y, NULL, 1, &x, 1, &gradient);
    return gradient;
}

static void build_lookup(graph_case *c)
{
    wf_graph *g = c->g;
    const json_t *scales = json_object_get(c->given, "scales");
    wf_value *x = case_given(c, "x", X_NAMES);
    wf_bottleneck_spec spec = spec_of(c, x);
    spec.filter = (int64_t)json_array_size(json_object_get(c->given, "b1"));
    spec.options.beta = reference_member(c->given, "beta");
    spec.options.scales = json_is_array(scales);
    if (spec.options.scales)
        give_scales(c, scales);
    give_weight(c, "vq/codes", "means", BOOK_NAMES);
    give_weight(c, "vq/output/up/weight", "w1", WF_NAMES("hidden", "filter"));
    give_weight(c, "vq/output/up/bias", "b1", WF_NAMES("filter"));
    give_weight(c, "vq/output/down/weight", "w2", WF_NAMES("filter", "hidden"));
    give_weight(c, "vq/output/down/bias", "b2", WF_NAMES("hidden"));

    const wf_bottleneck b = wf_nn_bottleneck(g, "vq", x, &spec);
    case_expect(c, b.indices, "indices", WF_NAMES("batch", "block"));
    case_expect(c, b.value, "quantized", X_NAMES);
    case_expect(c, b.quantized.codebook_loss, "q_loss", NULL);
    case_expect(c, b.quantized.query_loss, "e_loss", NULL);
    case_expect(c, b.quantized.loss, "loss", NULL);
    case_expect(c, b.code, "code", WF_NAMES("batch"));
    case_expect(c, b.output, "dense", X_NAMES);
    case_expect(c, wf_nn_bottleneck_embed(g, "vq", b.code, &spec), "dense", X_NAMES);
    case_expect(c, gradient_of(g, b.loss, x), "dloss_dx", X_NAMES);
    case_expect(c, gradient_of(g, b.loss, b.book.codes), "dloss_dmeans", BOOK_NAMES);
    case_expect(c, gradient_of(g, wf_sum(g, b.output, NULL), x), "dsum_dense_dx", X_NAMES);
}

void vq_lookup_and_its_gradients_match(void **state)
{
    (void)state;
    check_graph_cases("latent/vq_lookup.json", build_lookup, vq_shardings);
}

static void build_soft_em(graph_case *c)
{
    wf_value *x = case_given(c, "x", X_NAMES);
    wf_bottleneck_spec spec = spec_of(c, x);
    spec.options.samples = whole(c, "num_samples");
    give_weight(c, "vq/codes", "means", BOOK_NAMES);
    case_expect_tensor(
        c, wf_nn_bottleneck(c->g, "vq", x, &spec).quantized.weights,
        reference_tensor(c->expect, WF_FLOAT64, WF_NAMES("batch", "block", "entry")));
}

void vq_soft_em_matches(void **state)
{
    (void)state;
    static case_sharding shardings[] = {{"a:2;b:2", "batch:a;entry:b"}, {NULL}};
    check_graph_cases("latent/vq_soft_em.json", build_soft_em, shardings);
}

/* The file's codes are not the ratio of its sums and counts, so they are given beside them. */
static void build_ema(graph_case *c)
{
    wf_graph *g = c->g;
    wf_value *codes = case_given(c, "means", BOOK_NAMES);
    const wf_dim *dims = codes->shape.dims;
    wf_quantizer q = {"vq", *WF_SHAPE(dims[0]), dims[1], dims[2], .training = true};
    q.options = (wf_vq_options){.beta = reference_member(c->given, "beta"),
                                .ema = true,
                                .decay = reference_member(c->given, "decay"),
                                .epsilon = reference_member(c->given, "epsilon")};
    wf_codebook book = wf_nn_codebook(g, &q);
    book.codes = codes;
    give_weight(c, "vq/code_counts", "ema_count", COUNT_NAMES);
    give_weight(c, "vq/code_sums", "ema_sums", BOOK_NAMES);

    wf_value *blocks =
        wf_reshape(g, case_given(c, "x", X_NAMES), WF_NAMES("hidden"), WF_SHAPE(dims[0], dims[2]));
    case_expect(c, wf_nn_quantize(g, &q, &book, blocks).loss, "loss", NULL);
    wf_value *counts = wf_graph_exported(g, "update/vq/code_counts");
    wf_value *sums = wf_graph_exported(g, "update/vq/code_sums");
    case_expect(c, counts, "ema_count", COUNT_NAMES);
    case_expect(c, sums, "ema_sums", BOOK_NAMES);
    case_expect(c, wf_averaged_codes(g, &q, counts, sums), "means", BOOK_NAMES);
}

void vq_moving_averages_match(void **state)
{
    (void)state;
    check_graph_cases("latent/vq_ema.json", build_ema, vq_shardings);
}
