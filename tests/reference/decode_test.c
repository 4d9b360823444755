#include "tests/support/training.h"

#include <stdlib.h>

#include "src/data/dataset.h"
#include "src/decode/generate.h"
#include "src/graph/build.h"
#include "src/nn/layers.h"

/* The model's logits are table[step mod period][last token]. */
static void search_table(wf_search *search, const wf_tensor *table, const wf_search_spec *spec,
                         int64_t initial)
{
    const int64_t vocab = spec->vocab;
    const int64_t period = wf_shape_size(wf_tensor_shape(table), "period");
    float *logits = calloc((size_t)(spec->beam * vocab), sizeof *logits);
    require(logits);
    for (int64_t step = 0; !wf_search_done(search); step++) {
        for (int64_t rank = 0; rank < wf_search_alive(search); rank++) {
            const int64_t last = step == 0 ? initial : wf_search_extension(search, rank).token;
            memcpy(logits + rank * vocab,
                   (const float *)wf_tensor_data(table) + (step % period * vocab + last) * vocab,
                   (size_t)vocab * sizeof *logits);
        }
        wf_error err = {0};
        assert_ok(wf_search_advance(search, WF_FLOAT32, logits, &err), err);
    }
    free(logits);
}

static void check_results(const wf_hypotheses *got, const json_t *expect, const json_t *tolerance)
{
    const json_t *hypotheses = json_object_get(expect, "hypotheses");
    assert_int_equal(got->count, json_array_size(hypotheses));
    for (int64_t i = 0; i < got->count; i++) {
        const wf_hypothesis *found = &got->items[i];
        const json_t *want = json_array_get(hypotheses, (size_t)i);
        const json_t *tokens = json_object_get(want, "tokens");
        assert_int_equal(found->finished, json_is_true(json_object_get(expect, "any_finished")));
        assert_int_equal(found->count, json_array_size(tokens));
        for (int64_t j = 0; j < found->count; j++)
            assert_int_equal(found->tokens[j],
                             json_integer_value(json_array_get(tokens, (size_t)j)));
        assert_close(found->score, reference_member(want, "score"),
                     reference_member(tolerance, "rel"), reference_member(tolerance, "abs"));
    }
}

/* The same model as a graph, whose table is a variable that a layout can split. */
static wf_graph *table_model(wf_tensor *table, int64_t steps)
{
    wf_error err = {0};
    wf_graph *g = wf_graph_new(WF_FLOAT32, &err);
    assert_ok(g, err);
    const wf_dim length = {"length", wf_max_i64(steps, 1)};
    const double period = (double)wf_shape_size(wf_tensor_shape(table), "period");
    wf_value *step = wf_range(g, length);
    wf_value *turns = wf_floor(g, wf_scale(g, wf_offset(g, step, 0.5), 1 / period));
    wf_value *phase = wf_sub(g, step, wf_scale(g, turns, period));
    wf_value *rows =
        wf_gather(g, wf_variable(g, "table", wf_constant(g, table), true), phase, "period");
    wf_value *tokens = wf_input(g, "tokens", WF_INT32, WF_SHAPE({WF_BATCH, 1}, length));
    wf_graph_export(g, "logits", wf_gather(g, rows, tokens, "last"));
    return g;
}

/* Copies of the input pass through a batch that has fewer rows. */
static void check_on_mesh(const wf_graph *g, wf_search_spec spec, int32_t initial,
                          const char *layout, const json_t *expect, const json_t *tolerance)
{
    enum { COPIES = 3 };
    wf_error err = {0};
    wf_sharding sharding;
    assert_ok(wf_sharding_parse(&sharding, "a:2;b:2", layout, &err), err);
    wf_engine *engine = wf_engine_new(&sharding, 1, &err);
    assert_ok(engine && wf_engine_initialize(engine, g, 0, &err), err);
    const wf_token_input input = {&initial, 1, spec.steps};
    const wf_token_input inputs[COPIES] = {input, input, input};
    wf_hypotheses results[COPIES] = {0};
    assert_ok(wf_generate(&(wf_generation){engine, g, spec, 2, inputs, COPIES}, results, &err),
              err);
    for (int i = 0; i < COPIES; i++) {
        check_results(&results[i], expect, tolerance);
        wf_hypotheses_clear(&results[i]);
    }
    wf_engine_free(engine);
}

static void check_run(const json_t *file, const json_t *c, wf_tensor *table, const json_t *run)
{
    const wf_search_spec spec = {
        .vocab = wf_shape_size(wf_tensor_shape(table), "vocab"),
        .steps = (int64_t)reference_member(run, "decode_length"),
        .eos = (int32_t)reference_member(c, "eos_id"),
        .beam = (int64_t)reference_member(run, "beam_size"),
        .alpha = reference_member(run, "alpha"),
        .stop_early = json_is_true(json_object_get(run, "stop_early")),
    };
    const json_t *expect = json_object_get(run, "expect");
    wf_error err = {0};
    wf_search *search = wf_search_new(&spec, &err);
    assert_ok(search, err);
    search_table(search, table, &spec, (int64_t)reference_member(run, "initial_id"));
    assert_int_equal(wf_search_steps(search), (int64_t)reference_member(expect, "steps"));
    wf_hypotheses results = {0};
    assert_ok(wf_search_results(search, &results, &err), err);
    check_results(&results, expect, json_object_get(file, "tolerance"));
    wf_hypotheses_clear(&results);
    wf_search_free(search);

    static const char *const layouts[] = {"batch:a;vocab:b", "vocab:a;last:b"};
    wf_graph *g = table_model(table, spec.steps);
    for (int i = 0; i < WF_COUNT(layouts); i++)
        check_on_mesh(g, spec, (int32_t)reference_member(run, "initial_id"), layouts[i], expect,
                      json_object_get(file, "tolerance"));
    wf_graph_free(g);
}

static void beam_search_finds_the_same_hypotheses(void **state)
{
    (void)state;
    json_t *file = reference_read("decode/beam_search.json");
    const json_t *cases = json_object_get(file, "cases");
    assert_true(json_array_size(cases) > 0);
    for (size_t i = 0; i < json_array_size(cases); i++) {
        const json_t *c = json_array_get(cases, i);
        const json_t *runs = json_object_get(c, "runs");
        wf_tensor *table = reference_tensor(json_object_get(c, "logits"), WF_FLOAT32,
                                            WF_NAMES("period", "last", "vocab"));
        for (size_t j = 0; j < json_array_size(runs); j++)
            check_run(file, c, table, json_array_get(runs, j));
        wf_tensor_unref(table);
    }
    json_decref(file);
}

static void check_timing_signal(const json_t *c, const json_t *tolerance)
{
    wf_error err = {0};
    wf_graph *g = wf_graph_new(WF_FLOAT32, &err);
    assert_ok(g, err);
    const wf_dim length = {"length", (int64_t)reference_member(c, "length")};
    const wf_dim width = {"width", (int64_t)reference_member(c, "channels")};
    wf_value *positions = wf_offset(g, wf_range(g, length), reference_member(c, "start_index"));
    wf_value *signal = wf_nn_timing_signal(g, positions, width);
    wf_tensor *got = compute_value(g, wf_broadcast(g, signal, WF_SHAPE(length, width)));
    wf_tensor *want =
        reference_tensor(json_object_get(c, "expect"), WF_FLOAT32, WF_NAMES("length", "width"));
    assert_tensors_close(got, want, reference_member(tolerance, "rel"),
                         reference_member(tolerance, "abs"));
    wf_tensor_unref(got);
    wf_tensor_unref(want);
    wf_graph_free(g);
}

static void timing_signal_is_the_same(void **state)
{
    (void)state;
    json_t *file = reference_read("decode/timing_signal.json");
    const json_t *cases = json_object_get(file, "cases");
    assert_true(json_array_size(cases) > 0);
    for (size_t i = 0; i < json_array_size(cases); i++)
        check_timing_signal(json_array_get(cases, i), json_object_get(file, "tolerance"));
    json_decref(file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(beam_search_finds_the_same_hypotheses),
        cmocka_unit_test(timing_signal_is_the_same),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
