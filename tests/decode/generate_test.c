/* Cached decoding against the full forward pass, of untrained models in float64. */
#include "tests/support/training.h"

#include <math.h>

#include "src/base/system.h"
#include "src/decode/generate.h"
#include "src/graph/build.h"
#include "src/graph/formulas.h"

enum { CONTEXT = 12, INPUTS = 9, LONGEST = 64 };

#define TOLERANCE 1e-9
#define PAIRS "architecture=encoder_decoder,"

static const int32_t ids[] = {40,  7, 99, 200, 3,  3, 71, 150, 18, 64, 5,
                              230, 9, 12, 77,  31, 8, 90, 2,   4,  6};

typedef struct {
    wf_graph *graph; /* with a batch of one */
    bool translates;
    wf_engine *engine;
    wf_value *log_probabilities;
    wf_executable *forward;
} model;

static wf_engine *start_engine(const wf_graph *g, const char *mesh, const char *layout)
{
    wf_error err = {0};
    wf_sharding sharding;
    assert_ok(wf_sharding_parse(&sharding, mesh, layout, &err), err);
    wf_engine *engine = wf_engine_new(&sharding, 1, &err);
    assert_ok(engine && wf_engine_initialize(engine, g, 1, &err), err);
    return engine;
}

static model open_model(const char *overrides)
{
    wf_error err = {0};
    wf_config *config = small_config("precision=float64,batch_size=1,num_experts=4");
    assert_ok(wf_config_set(config, overrides, &err), err);
    model m = {wf_model_build(config, false, &err), strstr(overrides, PAIRS) != NULL};
    assert_ok(m.graph, err);
    wf_config_free(config);
    m.engine = start_engine(m.graph, NULL, NULL);
    m.log_probabilities = wf_log_softmax(m.graph, wf_graph_exported(m.graph, "logits"), "vocab");
    m.forward = wf_engine_load(m.engine, &(wf_request){m.graph, &m.log_probabilities, 1}, &err);
    assert_ok(m.forward, err);
    return m;
}

static void close_model(const model *m)
{
    wf_engine_free(m->engine);
    wf_graph_free(m->graph);
}

static void feed(wf_bundle *feeds, const char *name, const char *dim, const int32_t *values,
                 int64_t count)
{
    wf_error err = {0};
    int32_t padded[CONTEXT] = {0};
    memcpy(padded, values, (size_t)count * sizeof *values);
    wf_tensor *t = wf_tensor_new(WF_INT32, WF_SHAPE({WF_BATCH, 1}, {dim, CONTEXT}), padded, &err);
    assert_ok(t && wf_bundle_put(feeds, name, t, &err), err);
    wf_tensor_unref(t);
}

/* Of each token after `count` others, by the whole model. Returns a new reference. */
static wf_tensor *predict(const model *m, const wf_token_input *input, const int32_t *tokens,
                          int64_t count)
{
    wf_error err = {0};
    wf_bundle feeds = {0};
    feed(&feeds, "tokens", "length", tokens, count);
    if (m->translates)
        feed(&feeds, "source", "source_length", input->ids, input->count);
    wf_tensor *result = NULL;
    assert_ok(wf_engine_call(m->engine, m->forward, &feeds, (wf_key){0}, &result, &err), err);
    wf_bundle_clear(&feeds);
    return result;
}

static double log_probability_at(const wf_tensor *predicted, int64_t position, int32_t token)
{
    const int64_t vocab = wf_shape_size(wf_tensor_shape(predicted), "vocab");
    return ((const double *)wf_tensor_data(predicted))[position * vocab + token];
}

/* A full context gives way to its last three quarters. */
static double full_score(const model *m, const wf_token_input *input, const wf_hypothesis *found)
{
    int32_t text[LONGEST] = {0};
    const int64_t given = m->translates ? 1 : input->count;
    if (!m->translates)
        memcpy(text, input->ids, (size_t)given * sizeof *text);
    memcpy(text + given, found->tokens, (size_t)found->count * sizeof *text);
    const int64_t end = given + found->count;
    double score = 0;
    for (int64_t first = 0, next = given; next < end; first = next - CONTEXT * 3 / 4) {
        wf_tensor *predicted = predict(m, input, text + first, wf_min_i64(CONTEXT, end - first));
        for (; next < end && next - first <= CONTEXT; next++)
            score += log_probability_at(predicted, next - first - 1, text[next]);
        wf_tensor_unref(predicted);
    }
    return score;
}

/* They differ in length, and end at different steps. */
static void make_inputs(const model *m, wf_token_input *inputs)
{
    for (int64_t i = 0; i < INPUTS; i++) {
        const int64_t steps = m->translates ? CONTEXT - i : 3 * i + 1;
        inputs[i] = (wf_token_input){ids + i, 1 + (i * 5 + 1) % CONTEXT, steps, {7, (uint64_t)i}};
    }
}

static void generate(wf_generation generation, wf_hypotheses *results)
{
    wf_error err = {0};
    generation.search.eos = -1;
    assert_ok(wf_generate(&generation, results, &err), err);
}

static void check_scores(const model *m, wf_search_spec search)
{
    wf_token_input inputs[INPUTS];
    wf_hypotheses results[INPUTS] = {0};
    make_inputs(m, inputs);
    generate((wf_generation){m->engine, m->graph, search, 4, inputs, INPUTS}, results);
    for (int i = 0; i < INPUTS; i++) {
        assert_int_equal(results[i].count, wf_max_i64(search.beam, 1));
        for (const wf_hypothesis *h = results[i].items; h < results[i].items + results[i].count;
             h++) {
            assert_int_equal(h->count, inputs[i].steps);
            assert_close(h->score, full_score(m, &inputs[i], h), 0, TOLERANCE);
        }
        wf_hypotheses_clear(&results[i]);
    }
}

/* One step of a beam as wide as the vocabulary lists every token's log-probability. */
static void check_all_logits(const model *m)
{
    const int64_t vocab = wf_shape_size(&m->log_probabilities->shape, "vocab");
    const wf_token_input input = {ids, 7, 1};
    wf_hypotheses results = {0};
    generate((wf_generation){m->engine, m->graph, {.beam = vocab}, 0, &input, 1}, &results);
    const int64_t seen = m->translates ? 1 : input.count;
    wf_tensor *want = predict(m, &input, m->translates ? (int32_t[]){0} : ids, seen);
    assert_int_equal(results.count, vocab);
    for (int64_t i = 0; i < vocab; i++)
        assert_close(results.items[i].score,
                     log_probability_at(want, seen - 1, results.items[i].tokens[0]), 0, TOLERANCE);
    wf_tensor_unref(want);
    wf_hypotheses_clear(&results);
}

static void check_model(const char *overrides)
{
    const model m = open_model(overrides);
    check_all_logits(&m);
    check_scores(&m, (wf_search_spec){.sampling = {1}});
    check_scores(&m, (wf_search_spec){.beam = 3});
    close_model(&m);
}

static void check_each_choice(const char *setting)
{
    wf_error err = {0};
    wf_config *config = small_config("");
    const wf_setting *row = wf_config_setting(config, wf_config_find(config, setting, &err));
    for (const char *const *choice = row->choices; *choice; choice++) {
        check_model(wf_format("%s=%s", setting, *choice).text);
        check_model(wf_format(PAIRS "%s=%s", setting, *choice).text);
    }
    wf_config_free(config);
}

static void cache_equals_the_full_pass_for_every_kind_of_position(void **state)
{
    (void)state;
    check_each_choice("positions");
}

static void cache_equals_the_full_pass_for_every_router(void **state)
{
    (void)state;
    check_each_choice("router");
    check_model("shared_experts=2");
    check_model(PAIRS "shared_experts=1");
}

static void cache_equals_the_full_pass_for_other_blocks(void **state)
{
    (void)state;
    check_model("num_experts=0,norm_type=rms,activation=swiglu,use_bias=true,tie_embeddings=true");
    check_model(
        PAIRS
        "use_bias=true,layer_preprocess_sequence=none,layer_postprocess_sequence=dan,dropout=0.3");
}

static void check_same(const wf_hypotheses *got, const wf_hypotheses *want)
{
    assert_int_equal(got->count, want->count);
    for (int64_t i = 0; i < want->count; i++) {
        assert_int_equal(got->items[i].count, want->items[i].count);
        assert_memory_equal(got->items[i].tokens, want->items[i].tokens,
                            (size_t)want->items[i].count * sizeof(int32_t));
        assert_close(got->items[i].score, want->items[i].score, 0, TOLERANCE);
    }
}

static void check_everywhere(const char *overrides, wf_search_spec search)
{
    static const struct {
        const char *mesh;
        const char *layout;
        int64_t rows;
    } places[] = {
        {"", "", 0},
        {"", "", 2},
        {"a:2", "batch:a;experts:a", 0},
        {"a:3", "batch:a", 4},
        {"a:2;b:3", "batch:a;heads:b;d_ff:b;vocab:b", 5},
        {"a:2;b:2", "experts:a;d_model:b", 0},
        {"a:2;b:2", "length:a;source_length:a;d_kv:b", 0},
    };
    const model m = open_model(overrides);
    wf_token_input inputs[INPUTS];
    wf_hypotheses alone[INPUTS] = {0};
    make_inputs(&m, inputs);
    for (int i = 0; i < INPUTS; i++)
        generate((wf_generation){m.engine, m.graph, search, 0, &inputs[i], 1}, &alone[i]);
    for (int p = 0; p < WF_COUNT(places); p++) {
        wf_engine *engine = start_engine(m.graph, places[p].mesh, places[p].layout);
        wf_hypotheses results[INPUTS] = {0};
        generate((wf_generation){engine, m.graph, search, places[p].rows, inputs, INPUTS}, results);
        for (int i = 0; i < INPUTS; i++) {
            check_same(&results[i], &alone[i]);
            wf_hypotheses_clear(&results[i]);
        }
        wf_engine_free(engine);
    }
    for (int i = 0; i < INPUTS; i++)
        wf_hypotheses_clear(&alone[i]);
    close_model(&m);
}

static void input_decodes_the_same_alone_in_any_batch_and_on_any_mesh(void **state)
{
    (void)state;
    check_everywhere("", (wf_search_spec){.sampling = {0.9, 50, 0.9}});
    check_everywhere("positions=learned", (wf_search_spec){.beam = 2});
    check_everywhere(PAIRS, (wf_search_spec){.beam = 3});
}

static void interrupt_stops_it_and_leaves_the_engine_usable(void **state)
{
    (void)state;
    const model m = open_model("");
    const wf_token_input input = {ids, 3, 1000000000};
    wf_hypotheses results = {0};
    wf_error err = {0};
    wf_interrupt_set(true);
    assert_false(
        wf_generate(&(wf_generation){m.engine, m.graph, {0}, 0, &input, 1}, &results, &err));
    wf_interrupt_set(false);
    assert_int_equal(err.status, WF_INTERRUPTED);
    check_all_logits(&m);
    close_model(&m);
}

/* The error of a model whose logits are its one-hot tokens, changed by `change`. */
static wf_phrase refusal(wf_value *(*change)(wf_graph *g, wf_value *x))
{
    wf_error err = {0};
    wf_graph *g = wf_graph_new(WF_FLOAT32, &err);
    assert_ok(g, err);
    wf_value *tokens = wf_input(g, "tokens", WF_INT32, WF_SHAPE({WF_BATCH, 2}, {"length", 4}));
    wf_graph_export(g, "logits", change(g, wf_one_hot(g, tokens, (wf_dim){"vocab", 256})));
    wf_engine *engine = start_engine(g, NULL, NULL);
    wf_hypotheses results = {0};
    const wf_token_input input = {ids, 2, 2};
    assert_false(wf_generate(&(wf_generation){engine, g, {0}, 0, &input, 1}, &results, &err));
    wf_engine_free(engine);
    wf_graph_free(g);
    return wf_format("%s", err.message);
}

static wf_value *add_up(wf_graph *g, wf_value *x)
{
    return wf_cumsum(g, x, "length", false);
}

static wf_value *spoil(wf_graph *g, wf_value *x)
{
    return wf_scale(g, x, NAN);
}

static void model_that_cannot_be_decoded_is_explained(void **state)
{
    (void)state;
    assert_contains(refusal(add_up).text, "its op 'cumsum'");
    assert_contains(refusal(spoil).text, "not finite");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cache_equals_the_full_pass_for_every_kind_of_position),
        cmocka_unit_test(cache_equals_the_full_pass_for_every_router),
        cmocka_unit_test(cache_equals_the_full_pass_for_other_blocks),
        cmocka_unit_test(input_decodes_the_same_alone_in_any_batch_and_on_any_mesh),
        cmocka_unit_test(interrupt_stops_it_and_leaves_the_engine_usable),
        cmocka_unit_test(model_that_cannot_be_decoded_is_explained),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
