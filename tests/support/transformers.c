#include "tests/support/transformers.h"

#include <math.h>
#include <stdlib.h>

#include "src/data/vocab.h"
#include "src/graph/autodiff.h"
#include "src/graph/build.h"
#include "src/models/programs.h"

wf_graph *tiny_transformer(const char *overrides, bool to_train)
{
    wf_config *config = preset_config(
        "translate_tiny",
        "precision=float64, vocabulary=bytes, batch_tokens=0, batch_size=3,"
        "length=7, num_hidden_layers=2, hidden_size=8, num_heads=2, d_ff=6, dropout=0");
    wf_error err = {0};
    assert_ok(wf_config_set(config, overrides, &err), err);
    wf_graph *g = wf_model_build(config, to_train, &err);
    if (!g)
        test_fail("%s: %s", overrides, err.message);
    wf_config_free(config);
    return g;
}

static int32_t id_at(const char *sentence, int64_t position)
{
    const int64_t length = (int64_t)strlen(sentence);
    if (position < 0 || position > length || length == 0)
        return WF_PAD;
    return position == length ? WF_EOS : WF_FIRST_BYTE + sentence[position];
}

static void add_feed(wf_bundle *feeds, const wf_value *input, const test_pair *pairs)
{
    const char *name = wf_value_name(input);
    const int64_t length = input->shape.dims[1].size;
    wf_error err = {0};
    wf_tensor *t = wf_tensor_new(WF_INT32, &input->shape, NULL, &err);
    assert_ok(t, err);
    int32_t *ids = wf_tensor_edit(t);
    for (int64_t i = 0; i < wf_tensor_count(t); i++) {
        const test_pair *pair = &pairs[i / length];
        ids[i] = id_at(wf_same(name, "source") ? pair->source : pair->target,
                       i % length - wf_same(name, "tokens"));
    }
    assert_ok(wf_bundle_put(feeds, name, t, &err), err);
    wf_tensor_unref(t);
}

wf_bundle pair_feeds(const wf_graph *g, const test_pair *pairs)
{
    wf_bundle feeds = {0};
    for (int id = 0; id < wf_graph_node_count(g); id++)
        if (wf_value_is_input(wf_graph_node(g, id)->outputs))
            add_feed(&feeds, wf_graph_node(g, id)->outputs, pairs);
    return feeds;
}

differentiated differentiate(wf_graph *g)
{
    wf_error err = {0};
    wf_value_list weights = {0};
    assert_ok(wf_model_variables(g, true, &weights, &err), err);
    require(weights.count <= MOST_WEIGHTS);
    differentiated d = {g, (int)weights.count, .outputs = {wf_graph_exported(g, "loss")}};
    for (int i = 0; i < d.weight_count; i++)
        d.weights[i] = weights.items[i];
    free(weights.items);
    wf_gradients(g, d.outputs, NULL, 1, d.weights, d.weight_count, d.outputs + 1);
    assert_ok(wf_graph_check(g, &err), err);
    return d;
}

static void clear_values(differentiated *d)
{
    for (int i = 0; i <= d->weight_count; i++)
        wf_tensor_unref(d->values[i]);
}

void compute_gradients(differentiated *d, const char *mesh, const char *layout,
                       const wf_bundle *weights, const test_pair *pairs)
{
    wf_bundle feeds = pair_feeds(d->g, pairs);
    clear_values(d);
    compute_on(mesh, layout, &(wf_request){d->g, d->outputs, 1 + d->weight_count}, weights, &feeds,
               d->values);
    wf_bundle_clear(&feeds);
}

void assert_same_gradients(const differentiated *got, const differentiated *want, const char *what)
{
    assert_int_equal(got->weight_count, want->weight_count);
    for (int i = 0; i <= want->weight_count; i++) {
        require(wf_tensor_count(got->values[i]) == wf_tensor_count(want->values[i]));
        for (int64_t j = 0; j < wf_tensor_count(want->values[i]); j++) {
            const double a = wf_tensor_get(got->values[i], j);
            const double b = wf_tensor_get(want->values[i], j);
            if (!(fabs(a - b) <= 1e-11 * (1 + fabs(b))))
                test_fail("%s: %s has %.17g for %.17g", what,
                          i ? wf_value_name(want->weights[i - 1]) : "the loss", a, b);
        }
    }
}

void differentiated_clear(differentiated *d)
{
    clear_values(d);
    wf_graph_free(d->g);
}
