/* Writing images with a cache, from small random models with each local attention. */
#include <math.h>

#include "src/decode/generate.h"
#include "src/decode/rewrite.h"
#include "src/engine/plan.h"
#include "src/graph/layers.h"
#include "src/nn/local_attention.h"
#include "tests/support/trial.h"

enum { ROWS = 6, COLUMNS = 8, LENGTH = ROWS * COLUMNS, VOCAB = 7, CLASSES = 3, IMAGES = 5 };

static const wf_locality localities[] = {
    {WF_LOCAL_1D, ROWS, COLUMNS, .block_length = 5},
    {WF_LOCAL_1D_SPATIAL, ROWS, COLUMNS, .block_length = 6},
    {WF_LOCAL_2D_SPATIAL, ROWS, COLUMNS, .block_height = 2, .block_width = 2},
};

static const wf_dim width = {"d_model", 8};

static wf_value *embed(wf_graph *g, const char *name, int64_t size, wf_value *ids)
{
    return wf_gather(g, wf_nn_random_weight(g, name, "table", WF_SHAPE({name, size}, width), 1),
                     ids, name);
}

static wf_value *attend(wf_graph *g, int layer, wf_value *x, const wf_locality *l)
{
    const wf_dense_spec in = {WF_NAMES(width.name), WF_SHAPE({"heads", 2}, {"d_kv", 3}), .gain = 1};
    const wf_dense_spec out = {WF_NAMES("heads", "d_kv"), WF_SHAPE(width), .gain = 2};
    x = wf_nn_norm(g, wf_format("norm%d", layer).text, x, width.name, 1e-6);
    wf_value *parts[3];
    for (int i = 0; i < 3; i++)
        parts[i] = wf_nn_dense(g, wf_format("%c%d", "qkv"[i], layer).text, x, &in);
    x = wf_nn_attend_locally(g, parts[0], parts[1], parts[2], l, "d_kv", 0.8);
    return wf_nn_dense(g, wf_format("out%d", layer).text, x, &out);
}

/* Its second layer has the locality `second`. Also exports the "losses" [batch, length]. */
static wf_graph *new_model(const wf_locality *l, const wf_locality *second)
{
    wf_graph *g = new_graph(WF_FLOAT64);
    const wf_dim batch = {"batch", IMAGES};
    const wf_dim length = {"length", l->rows * l->columns};
    wf_value *image = wf_input(g, "image", WF_INT32, WF_SHAPE(batch, length));
    wf_value *tokens = wf_nn_to_blocks(g, wf_shift(g, image, "length", 1, 0), l);
    wf_value *rows = embed(g, "row", l->rows, wf_nn_grid_rows(g, l));
    wf_value *places = wf_add(g, rows, embed(g, "column", l->columns, wf_nn_grid_columns(g, l)));
    wf_value *x = wf_add(g, embed(g, "vocab", VOCAB, tokens), places);
    x = wf_add(g, x, embed(g, "class", CLASSES, wf_input(g, "label", WF_INT32, WF_SHAPE(batch))));
    x = wf_add(g, x, attend(g, 0, x, l));
    x = wf_add(g, x, attend(g, 1, x, second));
    const wf_dense_spec head = {WF_NAMES(width.name), WF_SHAPE({"output", VOCAB}), true, 0.5};
    wf_value *logits = wf_nn_dense(g, "head", x, &head);
    wf_value *losses = wf_cross_entropy(g, logits, wf_nn_to_blocks(g, image, l), "output");
    wf_graph_export(g, "tokens", tokens);
    wf_graph_export(g, "logits", logits);
    wf_graph_export(g, "losses", wf_nn_from_blocks(g, losses, l));
    wf_error err = {0};
    assert_ok(wf_graph_check(g, &err), err);
    return g;
}

/* Images with more or less given, so rows end at different steps and others take their places. */
typedef struct {
    int32_t ids[IMAGES][1 + LENGTH];
    int32_t labels[IMAGES];
    wf_token_input inputs[IMAGES];
    wf_hypotheses results[IMAGES];
    wf_graph *model;
    wf_generation generation;
} session;

static void begin(session *s, wf_graph *model, const char *mesh, const char *layout)
{
    static const int64_t given[IMAGES] = {0, 3, 24, 37, 47};
    const wf_sharding sharding = sharding_of(mesh, layout);
    wf_error err = {0};
    *s = (session){.model = model};
    s->generation = (wf_generation){
        .engine = wf_engine_new(&sharding, 1, &err),
        .model = model,
        .search = {.eos = -1, .sampling.temperature = 1},
        .rows = 4,
        .inputs = s->inputs,
        .count = IMAGES,
        .conditions = *WF_NAMES("label"),
    };
    assert_ok(s->generation.engine && wf_engine_initialize(s->generation.engine, model, 3, &err),
              err);
    for (int i = 0; i < IMAGES; i++) {
        for (int j = 1; j <= given[i]; j++)
            s->ids[i][j] = (i + j * j) % VOCAB;
        s->labels[i] = i % CLASSES;
        s->inputs[i] = (wf_token_input){s->ids[i], 1 + given[i], LENGTH - given[i],
                                        (wf_key){5, (uint64_t)i}, &s->labels[i]};
    }
}

static void end(session *s)
{
    for (int i = 0; i < IMAGES; i++)
        wf_hypotheses_clear(&s->results[i]);
    wf_engine_free(s->generation.engine);
    wf_graph_free(s->model);
}

static void feed(wf_bundle *feeds, const char *name, const wf_shape *shape, const int32_t *values)
{
    wf_error err = {0};
    wf_tensor *t = wf_tensor_new(WF_INT32, shape, values, &err);
    assert_ok(t && wf_bundle_put(feeds, name, t, &err), err);
    wf_tensor_unref(t);
}

/* Of the finished images, by the whole forward pass. */
static wf_tensor *losses_of(const session *s)
{
    int32_t images[IMAGES][LENGTH];
    for (int i = 0; i < IMAGES; i++) {
        const int64_t given = s->inputs[i].count - 1;
        require(s->results[i].count == 1 && s->results[i].items->count == LENGTH - given);
        for (int64_t j = 0; j < LENGTH; j++)
            images[i][j] = j < given ? s->ids[i][1 + j] : s->results[i].items->tokens[j - given];
    }
    wf_bundle feeds = {0};
    feed(&feeds, "image", WF_SHAPE({"batch", IMAGES}, {"length", LENGTH}), images[0]);
    feed(&feeds, "label", WF_SHAPE({"batch", IMAGES}), s->labels);
    wf_value *output = wf_graph_exported(s->model, "losses");
    wf_tensor *losses = NULL;
    wf_error err = {0};
    wf_engine *engine = s->generation.engine;
    const wf_executable *whole = wf_engine_load(engine, &(wf_request){s->model, &output, 1}, &err);
    assert_ok(whole && wf_engine_call(engine, whole, &feeds, (wf_key){0}, &losses, &err), err);
    wf_bundle_clear(&feeds);
    return losses;
}

/* A score adds up a log-softmax of every step's logits, at values that were drawn at random. */
static void compare_scores(const wf_locality *l, const char *mesh, const char *layout)
{
    session s;
    wf_error err = {0};
    begin(&s, new_model(l, l), mesh, layout);
    assert_ok(wf_generate(&s.generation, s.results, &err), err);
    wf_tensor *losses = losses_of(&s);
    for (int64_t i = 0; i < IMAGES; i++) {
        double score = 0;
        for (int64_t j = s.inputs[i].count - 1; j < LENGTH; j++)
            score -= wf_tensor_get(losses, i * LENGTH + j);
        assert_close(s.results[i].items->score, score, 1e-12, 0);
    }
    wf_tensor_unref(losses);
    end(&s);
}

static void cached_steps_have_the_logits_of_the_whole_forward_pass(void **state)
{
    (void)state;
    for (int i = 0; i < WF_COUNT(localities); i++) {
        compare_scores(&localities[i], "", "");
        compare_scores(&localities[i], "a:2;b:2", "batch:a;heads:b");
    }
    const wf_locality all = {WF_LOCAL_1D, ROWS, COLUMNS, .block_length = LENGTH + 9};
    compare_scores(&all, "", "");
}

static void so_they_have_where_the_positions_are_split(void **state)
{
    (void)state;
    compare_scores(&localities[0], "a:3", "length:a");
    compare_scores(&localities[1], "a:3", "num_wblocks:a");
    compare_scores(&localities[2], "a:2;b:2", "num_h_blocks:a;num_w_blocks:b");
    compare_scores(&localities[2], "a:2", "blocksw:a");
}

typedef struct {
    int64_t early; /* the tokens that were reported before any input finished */
    int64_t last;
} reports;

static void hear(void *context, int64_t finished, int64_t tokens)
{
    reports *heard = context;
    assert_true(tokens >= heard->last);
    heard->early = finished == 0 ? tokens : heard->early;
    heard->last = tokens;
}

static void progress_is_reported_before_any_image_is_finished(void **state)
{
    (void)state;
    session s;
    reports heard = {0};
    wf_error err = {0};
    begin(&s, new_model(&localities[0], &localities[0]), "", "");
    s.generation.count = 1;
    s.generation.context = &heard;
    s.generation.progress = hear;
    assert_ok(wf_generate(&s.generation, s.results, &err), err);
    assert_in_range(heard.early, 1, s.inputs->steps - 1);
    assert_int_equal(heard.last, s.inputs->steps);
    end(&s);
}

static double step_flops(const wf_locality *l)
{
    wf_error err = {0};
    wf_graph *model = new_model(l, l);
    wf_model_outline outline;
    assert_ok(wf_outline_model(model, &outline, &err), err);
    const wf_step_sizes sizes = {1, 1, wf_neighbourhood_span(&outline.near),
                                 wf_neighbourhood_size(&outline.near)};
    wf_graph *step = wf_step_graph(model, &sizes, &err);
    assert_ok(step, err);
    wf_value *logits = wf_graph_exported(step, "logits");
    const wf_sharding one = sharding_of("", "");
    json_t *plan = wf_plan(&(wf_request){step, &logits, 1}, &one, &err);
    assert_ok(plan, err);
    const json_t *device = json_array_get(json_object_get(plan, "devices"), 0);
    const double flops = json_number_value(json_object_get(device, "flops"));
    json_decref(plan);
    wf_graph_free(step);
    wf_graph_free(model);
    return flops;
}

/* All that grows is the count of the tables that a step picks one row from. */
static void a_step_costs_far_less_than_a_pass_over_the_positions(void **state)
{
    (void)state;
    for (int i = 0; i < WF_COUNT(localities); i++) {
        wf_locality large = localities[i];
        large.rows *= 100;
        const double added = step_flops(&large) - step_flops(&localities[i]);
        assert_true(added < 4.0 * (double)(large.rows * large.columns));
    }
}

static void assert_generation_fails(session *s, const char *message)
{
    wf_error err = {0};
    assert_false(wf_generate(&s->generation, s->results, &err));
    assert_contains(err.message, message);
}

static void what_a_local_model_cannot_do_is_refused(void **state)
{
    (void)state;
    session s;
    begin(&s, new_model(&localities[0], &localities[0]), "", "");
    s.inputs[1].steps++;
    assert_generation_fails(&s, "46 values after the 3 given are more than the 48");
    s.generation.search.beam = 2;
    assert_generation_fails(&s, "cannot search with beams");
    s.generation.conditions = *WF_NAMES("label", "style");
    assert_generation_fails(&s, "does not read a 'style'");
    s.generation.conditions.count = 0;
    assert_generation_fails(&s, "needs a 'label'");
    end(&s);

    const wf_locality wider = {WF_LOCAL_1D, ROWS, COLUMNS, .block_length = 6};
    begin(&s, new_model(&localities[0], &wider), "", "");
    assert_generation_fails(&s, "sees other positions");
    end(&s);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cached_steps_have_the_logits_of_the_whole_forward_pass),
        cmocka_unit_test(so_they_have_where_the_positions_are_split),
        cmocka_unit_test(progress_is_reported_before_any_image_is_finished),
        cmocka_unit_test(a_step_costs_far_less_than_a_pass_over_the_positions),
        cmocka_unit_test(what_a_local_model_cannot_do_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
