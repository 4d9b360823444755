/* XLNet from its folders, on one device and on split layouts. */
#include "src/data/permutations.h"
#include "src/graph/formulas.h"
#include "src/models/pretrained/pretrained.h"
#include "src/models/pretrained/xlnet.h"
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
    const json_t *tolerance;
    wf_pretrained *model;
    json_t *config; /* with the case's overrides */
    wf_model_sizes sizes;
    wf_forward f;
} xlnet_case;

static wf_value *constant(const xlnet_case *c, const json_t *lists, wf_dtype dtype,
                          const wf_names *names)
{
    if (!lists)
        return NULL;
    wf_tensor *t = reference_tensor(lists, WF_FLOAT32, names);
    wf_value *value = wf_cast(c->f.g, wf_constant(c->f.g, t), dtype);
    wf_tensor_unref(t);
    return value;
}

static wf_value *given(const xlnet_case *c, const char *key, wf_dtype dtype, const wf_names *names)
{
    return constant(c, json_object_get(c->given, key), dtype, names);
}

/* The files mark what is hidden. */
static wf_value *opposite(const xlnet_case *c, const char *key, const wf_names *names)
{
    wf_value *hidden = given(c, key, WF_FLOAT32, names);
    return hidden ? wf_sub(c->f.g, wf_scalar(c->f.g, 1), hidden) : NULL;
}

/* Where the optional `counted` is 0, nothing is expected. */
static void check(const xlnet_case *c, const json_t *lists, const wf_names *names, wf_value *found,
                  wf_value *counted)
{
    wf_graph *g = c->f.g;
    wf_value *want = constant(c, lists, WF_FLOAT32, names);
    require(want);
    found = wf_broadcast(g, wf_cast(g, found, WF_FLOAT32), &want->shape);
    if (counted)
        found = wf_broadcast(g, wf_where(g, counted, found, want), &want->shape);
    wf_engine *engine = wf_pretrained_engine(c->model);
    wf_error err = {0};
    wf_executable *program = wf_engine_load(engine, &(wf_request){g, &found, 1}, &err);
    wf_tensor *t = NULL;
    assert_ok(program && wf_engine_call(engine, program, NULL, (wf_key){0}, &t, &err), err);
    wf_executable_free(program);
    wf_tensor *wanted = reference_tensor(lists, WF_FLOAT64, names);
    for (int64_t i = 0; i < wf_tensor_count(wanted); i++)
        assert_close(wf_tensor_get(t, i), wf_tensor_get(wanted, i),
                     reference_member(c->tolerance, "rel"), reference_member(c->tolerance, "abs"));
    wf_tensor_unref(wanted);
    wf_tensor_unref(t);
}

static void check_member(const xlnet_case *c, const char *key, const wf_names *names,
                         wf_value *found)
{
    check(c, json_object_get(c->expect, key), names, found, NULL);
}

static int64_t setting(const xlnet_case *c, const char *key)
{
    return json_integer_value(json_object_get(c->config, key));
}

/* Checks the best positions and their log-probabilities, and returns the former. */
static wf_value *check_best(const xlnet_case *c, const char *edge, const wf_names *names,
                            wf_value *logits)
{
    wf_graph *g = c->f.g;
    const wf_dim top = {edge, setting(c, wf_format("%s_n_top", edge).text)};
    wf_value *best = wf_top_k(g, logits, "length", top);
    check_member(c, wf_format("%s_top_index", edge).text, names, best);
    check_member(c, wf_format("%s_top_log_probs", edge).text, names,
                 wf_gather(g, wf_log_softmax(g, logits, "length"), best, "length"));
    return best;
}

static void check_span_head(const xlnet_case *c)
{
    wf_value *allowed = opposite(c, "p_mask", WF_NAMES("batch", "length"));
    wf_value *x = wf_xlnet.body(&c->f);
    wf_value *starts =
        check_best(c, "start", WF_NAMES("batch", "start"), wf_xlnet_starts(&c->f, x, allowed));
    check_best(c, "end", WF_NAMES("batch", "start", "end"),
               wf_xlnet_ends(&c->f, x, starts, allowed));
    check_member(c, "cls_logits", WF_NAMES("batch"), wf_xlnet_no_answer(&c->f, x, allowed));
}

static wf_xlnet_context read_context(const xlnet_case *c, wf_value **memory)
{
    wf_graph *g = c->f.g;
    wf_xlnet_context context = {
        opposite(c, "perm_mask", WF_NAMES("batch", "length", WF_XLNET_KEYS))};
    wf_value *mapping = given(c, "target_mapping", WF_FLOAT32, WF_NAMES("batch", "pick", "length"));
    if (mapping)
        context.targets = wf_cast(g, wf_offset(g, wf_argmax(g, mapping, "length"), -1), WF_INT32);
    const wf_dim batch = c->f.tokens->shape.dims[0];
    if (json_is_true(json_object_get(c->config, "bi_data")))
        context.reversed = wf_ge(g, wf_range(g, batch), wf_scalar(g, (double)batch.size / 2));
    const json_t *mems = json_object_get(c->given, "mems");
    for (size_t layer = 0; layer < json_array_size(mems); layer++) {
        memory[layer] = constant(c, json_array_get(mems, layer), WF_FLOAT32,
                                 WF_NAMES(WF_XLNET_MEMORY, "batch", "d_model"));
        memory[layer] = wf_move_last(g, wf_move_last(g, memory[layer], WF_XLNET_MEMORY), "d_model");
        context.memory = memory;
    }
    return context;
}

static void check_streams(const xlnet_case *c)
{
    wf_value **memory = test_calloc((size_t)c->sizes.layers, sizeof *memory);
    const wf_xlnet_context context = read_context(c, memory);
    const char *along = context.targets ? "pick" : "length";
    wf_value *x = wf_xlnet_streams(&c->f, &context);
    check(c, json_object_get(c->expect, "output"), WF_NAMES("batch", along, "d_model"), x,
          context.targets ? NULL : c->f.mask);
    if (json_object_get(c->expect, "logits"))
        check_member(c, "logits", WF_NAMES("batch", along, "vocab"),
                     wf_architecture_head(&wf_xlnet, &c->f, WF_HEAD_MASKED_LM, x));
    const json_t *next = json_object_get(c->expect, "new_mems");
    for (size_t layer = 0; layer < json_array_size(next); layer++)
        check(c, json_array_get(next, layer), WF_NAMES(WF_XLNET_MEMORY, "batch", "d_model"),
              wf_xlnet_remember(&c->f, &context, (int64_t)layer, setting(c, "reuse_len"),
                                setting(c, "mem_len")),
              NULL);
    test_free(memory);
}

static void check_case(xlnet_case *c, const char *const *where)
{
    const char *name = json_string_value(json_object_get(c->given, "model"));
    wf_error err = {0};
    c->model = wf_pretrained_open(reference_path(wf_format("encoders/%s", name).text).text,
                                  where[0], where[1], &err);
    assert_ok(c->model, err);
    c->config = json_deep_copy(wf_pretrained_folder(c->model)->config);
    json_object_update(c->config, json_object_get(c->given, "config_overrides"));
    assert_ok(wf_architecture_read(c->config, &c->sizes, &err), err);
    c->f = (wf_forward){wf_graph_new(WF_FLOAT32, &err), &c->sizes};
    assert_ok(c->f.g, err);
    c->f.tokens = given(c, "input_ids", WF_INT32, WF_NAMES("batch", "length"));
    c->f.mask = given(c, "attention_mask", WF_INT32, WF_NAMES("batch", "length"));
    c->f.segments = given(c, "token_type_ids", WF_INT32, WF_NAMES("batch", "length"));
    if (json_object_get(c->expect, "cls_logits"))
        check_span_head(c);
    else
        check_streams(c);
    wf_graph_free(c->f.g);
    json_decref(c->config);
    wf_pretrained_free(c->model);
}

void xlnet_gives_its_streams_memory_and_spans(void **state)
{
    (void)state;
    json_t *file = reference_read("encoders/xlnet.json");
    const json_t *cases = json_object_get(file, "cases");
    require(json_array_size(cases) > 0);
    for (size_t i = 0; i < json_array_size(cases); i++) {
        const json_t *one = json_array_get(cases, i);
        xlnet_case c = {one, json_object_get(one, "expect"), json_object_get(file, "tolerance")};
        for (int s = 0; s < WF_COUNT(shardings); s++)
            check_case(&c, shardings[s]);
    }
    json_decref(file);
}

static wf_value *sequence_of(wf_graph *g, wf_dtype dtype, const void *values, int64_t count)
{
    wf_error err = {0};
    wf_tensor *t = wf_tensor_new(dtype, WF_SHAPE({"length", count}), values, &err);
    assert_ok(t, err);
    wf_value *value = wf_constant(g, t);
    wf_tensor_unref(t);
    return value;
}

static void build_permutation(graph_case *c)
{
    enum { CLS = 3, SEP = 4, MOST = 512 };
    const json_t *ids = json_object_get(c->given, "input_ids");
    const json_t *permutation = json_object_get(c->given, "permutation");
    const int64_t count = (int64_t)json_array_size(ids);
    require(count <= MOST && json_array_size(permutation) <= MOST);
    uint8_t roles[MOST];
    float marked[MOST];
    int32_t shuffle[MOST];
    for (size_t i = 0; i < MOST; i++) {
        const json_int_t id = json_integer_value(json_array_get(ids, i));
        const bool masked =
            json_integer_value(json_array_get(json_object_get(c->given, "is_masked"), i));
        roles[i] = masked ? WF_ROLE_TARGET : WF_ROLE_ORDINARY;
        if (id == CLS || id == SEP)
            roles[i] = WF_ROLE_SEPARATOR;
        marked[i] = roles[i] == WF_ROLE_TARGET ? 1 : 0;
        shuffle[i] = (int32_t)json_integer_value(json_array_get(permutation, i));
    }
    int32_t order[MOST];
    wf_permutation_order(roles, count, shuffle, (int64_t)reference_member(c->given, "perm_size"),
                         order);
    wf_value *targets = sequence_of(c->g, WF_FLOAT32, marked, count);
    wf_value *seen = wf_xlnet_sight(c->g, sequence_of(c->g, WF_INT32, order, count), targets);
    case_expect(c, wf_sub(c->g, wf_scalar(c->g, 1), seen), "perm_mask",
                WF_NAMES("length", WF_XLNET_KEYS));
    case_expect(c, targets, "target_mask", WF_NAMES("length"));
}

void permutation_masks_match(void **state)
{
    (void)state;
    static const case_sharding split[] = {{"a:3", "length:a"}, {NULL}};
    check_graph_cases("encoders/xlnet_perm.json", build_permutation, split);
}
