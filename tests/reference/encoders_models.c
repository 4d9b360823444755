/* BERT, DistilBERT and GPT-2 from their folders, on one device and on split layouts. */
#include <unistd.h>

#include "src/decode/generate.h"
#include "src/graph/autodiff.h"
#include "src/graph/layers.h"
#include "src/graph/variables.h"
#include "src/models/pretrained/pretrained.h"
#include "tests/reference/encoders_cases.h"
#include "tests/reference/graph_cases.h"

static const case_sharding shardings[] = {
    {NULL, NULL},
    {"data:2;model:2", "batch:data;heads:model;d_ff:model;vocab:model"},
    {"a:3", "length:a"},
    {"a:3", "d_model:a"},
};

typedef struct {
    const json_t *given;
    const json_t *expect;
    double rel;
    double abs;
    wf_pretrained *model;
    wf_bundle inputs;
    wf_token_batch batch;
} model_case;

static const int32_t *read_input(model_case *c, const char *key)
{
    const json_t *lists = json_object_get(c->given, key);
    if (!lists)
        return NULL;
    wf_tensor *t = reference_tensor(lists, WF_INT32, WF_NAMES("batch", "length"));
    wf_error err = {0};
    assert_ok(wf_bundle_put(&c->inputs, key, t, &err), err);
    c->batch.rows = wf_tensor_shape(t)->dims[0].size;
    c->batch.length = wf_tensor_shape(t)->dims[1].size;
    wf_tensor_unref(t);
    return wf_tensor_data(wf_bundle_get(&c->inputs, key));
}

/* With the numbers of `t` from `first` on, `stride` apart. */
static void check_list(const model_case *c, const wf_tensor *t, int64_t first, int64_t stride,
                       const json_t *want)
{
    require(json_array_size(want) > 0);
    for (size_t i = 0; i < json_array_size(want); i++)
        assert_close(wf_tensor_get(t, first + (int64_t)i * stride),
                     reference_number(json_array_get(want, i)), c->rel, c->abs);
}

static const json_t *item(const json_t *list, int64_t index)
{
    return json_array_get(list, (size_t)index);
}

static int64_t last_size(const wf_tensor *t)
{
    return wf_tensor_shape(t)->dims[wf_tensor_shape(t)->rank - 1].size;
}

/* [batch, length, features], but for padding. */
static void check_states(const model_case *c, const wf_tensor *t, const json_t *want)
{
    const wf_token_batch *b = &c->batch;
    for (int64_t i = 0; i < b->rows * b->length; i++)
        if (!b->mask || b->mask[i])
            check_list(c, t, i * last_size(t), 1, item(item(want, i / b->length), i % b->length));
}

static wf_tensor *run_head(const model_case *c, wf_head head, const wf_token_batch *batch)
{
    wf_error err = {0};
    wf_tensor *t = wf_pretrained_logits(c->model, head, batch, &err);
    assert_ok(t, err);
    return t;
}

/* Of a head that gives one list for each row. */
static void check_rows(const model_case *c, wf_head head, const wf_token_batch *batch,
                       const char *key)
{
    wf_tensor *t = run_head(c, head, batch);
    for (int64_t row = 0; row < batch->rows; row++)
        check_list(c, t, row * last_size(t), 1, item(json_object_get(c->expect, key), row));
    wf_tensor_unref(t);
}

/* The test's own graph, on the model's engine. */

static wf_forward begin_graph(const model_case *c)
{
    wf_error err = {0};
    wf_graph *g = wf_graph_new(WF_FLOAT32, &err);
    assert_ok(g, err);
    wf_tensor *mask = wf_bundle_get(&c->inputs, "attention_mask");
    wf_tensor *segments = wf_bundle_get(&c->inputs, "token_type_ids");
    return (wf_forward){
        .g = g,
        .sizes = &wf_pretrained_folder(c->model)->sizes,
        .tokens = wf_constant(g, wf_bundle_get(&c->inputs, "input_ids")),
        .mask = mask ? wf_constant(g, mask) : NULL,
        .segments = segments ? wf_constant(g, segments) : NULL,
    };
}

static const wf_architecture *architecture_of(const model_case *c)
{
    return wf_pretrained_folder(c->model)->architecture;
}

static wf_tensor *compute(const model_case *c, wf_graph *g, wf_value *value)
{
    wf_engine *engine = wf_pretrained_engine(c->model);
    wf_error err = {0};
    wf_executable *program = wf_engine_load(engine, &(wf_request){g, &value, 1}, &err);
    wf_tensor *t = NULL;
    assert_ok(program && wf_engine_call(engine, program, NULL, (wf_key){0}, &t, &err), err);
    wf_executable_free(program);
    return t;
}

static void check_hidden_states(const model_case *c, wf_graph *g, wf_value *last)
{
    const json_t *states = json_object_get(c->expect, "hidden_states");
    const int count = (int)json_array_size(states);
    assert_int_equal(count, wf_pretrained_folder(c->model)->sizes.layers + 1);
    for (int i = 0; i < count; i++) {
        wf_value *x = i < count - 1 ? wf_graph_exported(g, wf_format("hidden/%d", i).text) : last;
        wf_tensor *t = compute(c, g, x);
        check_states(c, t, item(states, i));
        wf_tensor_unref(t);
    }
}

static void check_loss(const model_case *c, wf_graph *g, wf_value *loss)
{
    wf_tensor *t = compute(c, g, loss);
    assert_close(wf_tensor_get(t, 0), reference_member(c->expect, "loss"), c->rel, c->abs);
    wf_tensor_unref(t);
}

static void check_gradients(const model_case *c, wf_graph *g, wf_value *loss)
{
    const json_t *want = json_object_get(c->expect, "grad_norms");
    const wf_architecture *architecture = architecture_of(c);
    wf_engine *engine = wf_pretrained_engine(c->model);
    const int count = (int)json_object_size(want);
    require(count > 0 && wf_engine_variable(engine, count - 1) &&
            !wf_engine_variable(engine, count));
    wf_value **values = test_calloc(2 * (size_t)count, sizeof *values);
    for (int i = 0; i < count; i++)
        values[i] = wf_graph_variable(g, wf_engine_variable(engine, i));
    wf_gradients(g, &loss, NULL, 1, values, count, values + count);
    wf_value *norms = NULL;
    for (int i = 0; i < count; i++) {
        wf_value *norm = wf_sqrt(g, wf_sum(g, wf_square(g, values[count + i]), NULL));
        norm = wf_broadcast(g, norm, WF_SHAPE({"weight", 1}));
        norms = i > 0 ? wf_concat(g, norms, norm, "weight") : norm;
    }
    wf_tensor *t = compute(c, g, norms);
    for (int i = 0; i < count; i++) {
        wf_stored_place place;
        require(wf_architecture_place(architecture, wf_value_name(values[i]), &values[i]->shape,
                                      &place));
        const wf_phrase name =
            wf_format("%s%s", place.layer->outside ? "" : architecture->prefix, place.name.text);
        assert_close(wf_tensor_get(t, i), reference_member(want, name.text), c->rel, c->abs);
    }
    wf_tensor_unref(t);
    test_free(values);
}

static wf_value *given_ids(const model_case *c, wf_graph *g, const char *key, const wf_names *names)
{
    wf_tensor *t = reference_tensor(json_object_get(c->given, key), WF_INT32, names);
    wf_value *value = wf_constant(g, t);
    wf_tensor_unref(t);
    return value;
}

static wf_value *mean_cross_entropy(wf_graph *g, wf_value *logits, wf_value *labels,
                                    const char *dim)
{
    return wf_mean(g, wf_cross_entropy(g, logits, labels, dim), NULL);
}

/* The architectures */

static void check_bert(const model_case *c)
{
    check_rows(c, WF_HEAD_POOLED, &c->batch, "pooled");
    check_rows(c, WF_HEAD_NEXT_SENTENCE, &c->batch, "nsp_logits");
    const wf_forward f = begin_graph(c);
    wf_graph *g = f.g;
    wf_value *x = architecture_of(c)->body(&f);
    check_hidden_states(c, g, x);

    wf_value *pairs = given_ids(c, g, "masked_positions", WF_NAMES("pick", "pair"));
    wf_value *rows = wf_gather(g, pairs, wf_fill(g, WF_INT32, WF_SCALAR, 0), "pair");
    wf_value *places = wf_gather(g, pairs, wf_fill(g, WF_INT32, WF_SCALAR, 1), "pair");
    wf_value *picked = wf_gather(g, wf_gather(g, x, rows, "batch"), places, "length");
    wf_value *words = wf_architecture_head(architecture_of(c), &f, WF_HEAD_MASKED_LM, picked);
    wf_tensor *t = compute(c, g, words);
    for (int64_t i = 0; i < wf_tensor_shape(t)->dims[0].size; i++)
        check_list(c, t, i * last_size(t), 1, item(json_object_get(c->expect, "mlm_logits"), i));
    wf_tensor_unref(t);

    wf_value *follows = wf_architecture_head(architecture_of(c), &f, WF_HEAD_NEXT_SENTENCE, x);
    wf_value *loss = wf_add(
        g, mean_cross_entropy(g, words, given_ids(c, g, "masked_ids", WF_NAMES("pick")), "vocab"),
        mean_cross_entropy(g, follows, given_ids(c, g, "next_sentence_label", WF_NAMES("batch")),
                           "label"));
    check_loss(c, g, loss);
    check_gradients(c, g, loss);
    wf_graph_free(g);
}

static void check_distilbert(const model_case *c)
{
    wf_tensor *t = run_head(c, WF_HEAD_HIDDEN, &c->batch);
    check_states(c, t, json_object_get(c->expect, "last_hidden_state"));
    wf_tensor_unref(t);
    if (json_object_get(c->expect, "logits")) {
        check_rows(c, WF_HEAD_CLASSIFIER, &c->batch, "logits");
        return;
    }
    t = run_head(c, WF_HEAD_SPAN, &c->batch);
    const int64_t length = c->batch.length;
    for (int64_t i = 0; i < wf_tensor_count(t); i++) {
        const json_t *want = json_object_get(c->expect, i % 2 ? "end_logits" : "start_logits");
        if (c->batch.mask[i / 2])
            assert_close(wf_tensor_get(t, i),
                         reference_number(item(item(want, i / 2 / length), i / 2 % length)), c->rel,
                         c->abs);
    }
    wf_tensor_unref(t);
}

static void check_greedy(const model_case *c, int64_t row)
{
    const json_t *want = item(json_object_get(c->expect, "greedy"), row);
    const wf_token_input input = {c->batch.ids + row * c->batch.length, c->batch.length,
                                  (int64_t)json_array_size(want)};
    wf_error err = {0};
    wf_graph *g = wf_pretrained_decoding_graph(c->model, &err);
    const wf_generation generation = {wf_pretrained_engine(c->model), g, .search.eos = -1,
                                      .inputs = &input, .count = 1};
    wf_hypotheses found = {0};
    assert_ok(g && wf_generate(&generation, &found, &err), err);
    assert_int_equal(found.items[0].count, input.steps);
    for (int64_t i = 0; i < input.steps; i++)
        assert_int_equal(found.items[0].tokens[i], json_integer_value(item(want, i)));
    wf_hypotheses_clear(&found);
    wf_graph_free(g);
}

static void check_gpt2(const model_case *c)
{
    wf_token_batch last = c->batch;
    int32_t *picks = test_calloc((size_t)last.rows, sizeof *picks);
    for (int64_t row = 0; row < last.rows; row++) {
        picks[row] = (int32_t)last.length - 1;
        check_greedy(c, row);
    }
    last.picks = picks;
    last.pick_count = 1;
    check_rows(c, WF_HEAD_NEXT_TOKEN, &last, "last_logits");
    test_free(picks);

    const wf_forward f = begin_graph(c);
    wf_graph *g = f.g;
    wf_value *x = architecture_of(c)->body(&f);
    check_hidden_states(c, g, x);
    wf_value *logits = wf_architecture_head(architecture_of(c), &f, WF_HEAD_NEXT_TOKEN, x);
    check_loss(c, g,
               mean_cross_entropy(g, wf_slice(g, logits, "length", 0, last.length - 1),
                                  wf_slice(g, f.tokens, "length", 1, last.length - 1), "vocab"));
    wf_graph_free(g);
}

/* `suffix` follows the name of each case's folder. */
static void check_file(const char *path, const char *suffix, void (*check)(const model_case *c))
{
    json_t *file = reference_read(path);
    const json_t *cases = json_object_get(file, "cases");
    const json_t *tolerance = json_object_get(file, "tolerance");
    require(json_array_size(cases) > 0);
    for (int i = 0; i < (int)json_array_size(cases) * WF_COUNT(shardings); i++) {
        const json_t *given = item(cases, i / WF_COUNT(shardings));
        const char *const *where = shardings[i % WF_COUNT(shardings)];
        const char *name = json_string_value(json_object_get(given, "model"));
        const test_path folder = reference_path(wf_format("encoders/%s%s", name, suffix).text);
        if (*suffix && access(folder.text, F_OK) != 0)
            continue;
        model_case c = {given, json_object_get(given, "expect"), reference_member(tolerance, "rel"),
                        reference_member(tolerance, "abs")};
        wf_error err = {0};
        c.model = wf_pretrained_open(folder.text, where[0], where[1], &err);
        assert_ok(c.model, err);
        c.batch.ids = read_input(&c, "input_ids");
        c.batch.mask = read_input(&c, "attention_mask");
        c.batch.segments = read_input(&c, "token_type_ids");
        check(&c);
        wf_bundle_clear(&c.inputs);
        wf_pretrained_free(c.model);
    }
    json_decref(file);
}

void bert_gives_its_states_logits_and_gradients(void **state)
{
    (void)state;
    check_file("encoders/bert.json", "", check_bert);
    check_file("encoders/bert.json", "_legacy", check_bert);
}

void distilbert_gives_its_classes_and_spans(void **state)
{
    (void)state;
    check_file("encoders/distilbert.json", "", check_distilbert);
}

void gpt2_gives_its_states_logits_and_greedy_tokens(void **state)
{
    (void)state;
    check_file("encoders/gpt2.json", "", check_gpt2);
}
