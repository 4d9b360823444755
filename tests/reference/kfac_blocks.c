/* One block at a time, fed with given inputs and gradients. */
#include "src/graph/symmetric.h"
#include "tests/reference/kfac_cases.h"
#include "tests/support/blocks.h"

enum { MOST_TOWERS = 8, MOST_USES = 16 };

typedef enum { TIME_MAJOR, BATCH_MAJOR, LISTED } use_form;

typedef struct {
    const char *mesh;
    const char *layout;
    wf_dtype real;
    use_form form;
} variant;

typedef struct {
    const json_t *c;
    use_form form;
    block_trial t;
} checking;

static int64_t listed_number(const json_t *c, const char *key, size_t index)
{
    return json_integer_value(json_array_get(json_object_get(c, key), index));
}

static void describe_block(checking *k)
{
    const char *kind = json_string_value(json_object_get(k->c, "kind"));
    const json_t *vector = json_object_get(k->c, "vector");
    const bool has_bias = json_is_true(json_object_get(k->c, "bias"));
    const wf_dim out = {"out", (int64_t)json_array_size(json_array_get(vector, 0))};
    wf_shape shape = *WF_SHAPE({"in", (int64_t)json_array_size(vector) - has_bias}, out);
    wf_block *block = &k->t.block;
    *block =
        (wf_block){"layer", .repeated = json_object_get(k->c, "num_uses"), .inputs = {1, {"in"}}};
    if (wf_starts_with(kind, "embedding"))
        block->kind = WF_BLOCK_EMBEDDING;
    if (wf_starts_with(kind, "conv")) {
        block->kind = WF_BLOCK_CONVOLUTION;
        shape = *WF_SHAPE({"kh", listed_number(k->c, "filter_shape", 0)},
                          {"kw", listed_number(k->c, "filter_shape", 1)},
                          {"in", listed_number(k->c, "filter_shape", 2)}, out);
    }
    block->options.approximation =
        strstr(kind, wf_ends_with(kind, "diagonal") ? "diagonal" : "kron");
    block->weight = wf_fill(k->t.g, wf_graph_real(k->t.g), &shape, 0);
    block->bias = has_bias ? wf_fill(k->t.g, wf_graph_real(k->t.g), WF_SHAPE(out), 0) : NULL;
}

static wf_value *read_rows(checking *k, const json_t *lists, const char *feature)
{
    const wf_block *block = &k->t.block;
    wf_names names = {block->repeated, {"time"}};
    names.names[names.count++] = "batch";
    if (block->kind == WF_BLOCK_CONVOLUTION) {
        names.names[names.count++] = "y";
        names.names[names.count++] = "x";
    }
    const bool are_ids = block->kind == WF_BLOCK_EMBEDDING && wf_same(feature, "in");
    if (!are_ids)
        names.names[names.count++] = feature;
    wf_value *x = block_fed(
        &k->t, reference_tensor(lists, are_ids ? WF_INT32 : wf_graph_real(k->t.g), &names));
    if (!block->repeated || k->form != BATCH_MAJOR)
        return x;
    wf_shape swapped = x->shape;
    swapped.dims[0] = x->shape.dims[1];
    swapped.dims[1] = x->shape.dims[0];
    return wf_broadcast(k->t.g, x, &swapped);
}

/* Pads the image as far as the windows of the response reach, with any odd cell at the end. */
static void pad_image(checking *k, wf_block_use *use)
{
    const char *const sides[] = {"y", "x"};
    use->convolution = (wf_convolution_spec){"y", "x", listed_number(k->c, "strides", 0)};
    require(use->convolution.stride == listed_number(k->c, "strides", 1));
    for (size_t i = 0; i < 2; i++) {
        const int64_t more =
            (wf_shape_size(&use->g->shape, sides[i]) - 1) * use->convolution.stride +
            listed_number(k->c, "filter_shape", i) - wf_shape_size(&use->a->shape, sides[i]);
        if (more > 0)
            use->a = wf_pad(k->t.g, use->a, sides[i], more / 2, more - more / 2, 0);
    }
}

static wf_value *at_step(wf_graph *g, wf_value *x, int step)
{
    return wf_gather(g, x, wf_fill(g, WF_INT32, WF_SCALAR, step), "time");
}

static wf_block_rows read_tower(checking *k, const json_t *batch, size_t tower, wf_block_use *uses)
{
    wf_graph *g = k->t.g;
    wf_block_use all = {
        read_rows(k, json_array_get(json_object_get(batch, "inputs"), tower), "in"),
        read_rows(k, json_array_get(json_object_get(batch, "grads"), tower), "out")};
    if (k->t.block.kind == WF_BLOCK_CONVOLUTION)
        pad_image(k, &all);
    wf_block_rows rows = {uses,
                          1,
                          k->t.block.repeated ? "time" : NULL,
                          {1, {"batch"}},
                          wf_size(g, all.g, WF_NAMES("batch"))};
    uses[0] = all;
    if (k->form != LISTED)
        return rows;
    rows.along = NULL;
    rows.use_count = (int)wf_shape_size(&all.g->shape, "time");
    require(rows.use_count <= MOST_USES);
    for (int i = 0; i < rows.use_count; i++)
        uses[i] = (wf_block_use){at_step(g, all.a, i), at_step(g, all.g, i), NULL, all.convolution};
    return rows;
}

static void update(checking *k, const json_t *batch)
{
    wf_block_use uses[MOST_TOWERS][MOST_USES];
    wf_block_rows towers[MOST_TOWERS];
    const size_t count = json_array_size(json_object_get(batch, "inputs"));
    require(count <= MOST_TOWERS);
    for (size_t i = 0; i < count; i++)
        towers[i] = read_tower(k, batch, i, uses[i]);
    wf_error err = {0};
    assert_ok(block_update(&k->t, towers, (int)count, reference_member(k->c, "decay"),
                           reference_member(k->c, "damping"), &err),
              err);
}

/* What the block makes of one of the names that a case expects. */
static wf_value *result_of(checking *k, const char *name)
{
    wf_graph *g = k->t.g;
    wf_block_plan p;
    require(wf_block_plan_for(g, &k->t.block, &p));
    const wf_block_values averages = wf_block_averages(g, &k->t.block);
    const wf_moments means = wf_block_means(&p, &averages);
    const int side = strchr(name, 'A') ? WF_SIDE_A : WF_SIDE_G;
    const wf_side *s = &p.sides[side];
    if (wf_same(name, "D"))
        return wf_join_vector(&p, (wf_block_vector){means.of[0].moment, means.of[1].moment});
    if (wf_starts_with(name, "damping")) {
        wf_value *damping = wf_block_number(&p, reference_member(k->c, "damping"));
        return wf_damp_factors(&p, &means, damping).ridges[side];
    }
    if (wf_ends_with(name, "1"))
        return means.of[side].lag;
    if (wf_same(name, s->letter))
        return s->diagonal
                   ? means.of[side].moment
                   : wf_unpack_symmetric(g, means.of[side].moment, s->pairs, s->row, s->column);
    require(wf_same(name, "inverse_times_vector"));
    const wf_names *names = WF_NAMES(p.sides[WF_SIDE_A].row.name, s->row.name);
    wf_value *v =
        block_fed(&k->t, reference_tensor(json_object_get(k->c, "vector"), p.dtype, names));
    return wf_join_vector(&p, block_solved(&k->t, wf_part_vector(&p, v)));
}

static void check_case(const json_t *file, const json_t *c, const variant *how)
{
    checking k = {c, how->form, block_trial_new(how->real, how->mesh, how->layout)};
    describe_block(&k);
    const json_t *batches = json_object_get(c, "batches");
    for (size_t i = 0; i < json_array_size(batches); i++)
        update(&k, json_array_get(batches, i));
    wf_value *got[8];
    wf_value *want[8];
    int count = 0;
    const char *name;
    json_t *expected;
    json_object_foreach(json_object_get(c, "expect"), name, expected)
    {
        require(count < WF_COUNT(got));
        got[count] = result_of(&k, name);
        wf_error err = {0};
        assert_ok(wf_graph_check(k.t.g, &err), err);
        const wf_names names = wf_shape_names(&got[count]->shape);
        want[count++] = block_fed(&k.t, reference_tensor(expected, WF_FLOAT64, &names));
    }
    const json_t *tolerance =
        json_object_get(json_object_get(file, "tolerance"), wf_dtype_name(how->real));
    assert_block_values(&k.t, got, want, count, reference_member(tolerance, "rel"),
                        reference_member(tolerance, "abs"));
    block_trial_free(&k.t);
}

static void check_file(const char *path, const variant *variants, int count)
{
    json_t *file = reference_read(path);
    const json_t *cases = json_object_get(file, "cases");
    require(json_array_size(cases) > 0);
    for (size_t i = 0; i < json_array_size(cases); i++)
        for (int j = 0; j < count; j++)
            check_case(file, json_array_get(cases, i), &variants[j]);
    json_decref(file);
}

void blocks_match_whole_and_split(void **state)
{
    (void)state;
    static const variant variants[] = {
        {"", "", WF_FLOAT64},           {"", "", WF_FLOAT32},
        {"p:3", "batch:p", WF_FLOAT64}, {"p:2", "batch:p", WF_FLOAT32},
        {"p:2", "in:p", WF_FLOAT64},    {"p:2;q:2", "batch:p;out:q", WF_FLOAT32},
        {"p:2", "y:p", WF_FLOAT64},
    };
    check_file("kfac/blocks.json", variants, WF_COUNT(variants));
}

void repeated_uses_match_in_every_form(void **state)
{
    (void)state;
    static const variant variants[] = {
        {"", "", WF_FLOAT64, TIME_MAJOR},
        {"", "", WF_FLOAT64, BATCH_MAJOR},
        {"", "", WF_FLOAT64, LISTED},
        {"", "", WF_FLOAT32, TIME_MAJOR},
        {"p:3", "time:p", WF_FLOAT64, BATCH_MAJOR},
        {"p:2", "batch:p", WF_FLOAT32, LISTED},
        {"p:2;q:2", "time:p;in:q", WF_FLOAT64, TIME_MAJOR},
        {"p:2;q:2", "batch:p;out:q", WF_FLOAT32, BATCH_MAJOR},
    };
    check_file("kfac/multi_use.json", variants, WF_COUNT(variants));
}
