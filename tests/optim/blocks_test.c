/* What the reference values leave out. Most blocks are compared with their definitions, or with
 * another block that must give the same. */
#include "tests/support/blocks.h"

#include <math.h>
#include <stdlib.h>

#include "src/graph/autodiff.h"
#include "src/graph/linalg.h"
#include "src/shard/program.h"
#include "tests/support/graphs.h"

static const double damping = 0.05;
static const wf_dim batch = {"batch", 6};
static const wf_dim steps = {"time", 4};
static const wf_dim in = {"in", 3};
static const wf_dim out = {"out", 2};

static wf_block dense_block(block_trial *t, const char *name, wf_dim inputs,
                            wf_block_options options)
{
    const bool repeated = options.approximation && strchr(options.approximation, '_');
    return (wf_block){name,
                      WF_BLOCK_DENSE,
                      repeated,
                      .weight = block_seeded(t, "weight", WF_SHAPE(inputs, out)),
                      .bias = block_seeded(t, "bias", WF_SHAPE(out)),
                      .inputs = {1, {inputs.name}},
                      .options = options};
}

static wf_value *seeded_like(block_trial *t, const char *site, const wf_value *x)
{
    return x ? block_seeded(t, site, &x->shape) : NULL;
}

static wf_block_vector some_vector(block_trial *t)
{
    return (wf_block_vector){seeded_like(t, "v", t->block.weight),
                             seeded_like(t, "u", t->block.bias)};
}

static wf_block_rows rows_of(block_trial *t, const wf_block_use *use, double terms)
{
    return (wf_block_rows){
        use, 1, t->block.repeated ? "time" : NULL, {1, {"batch"}}, wf_scalar(t->g, terms)};
}

static void update(block_trial *t, const wf_block_rows *towers, int count)
{
    wf_error err = {0};
    assert_ok(block_update(t, towers, count, 0.5, damping, &err), err);
}

/* Makes this the trial's block, with one batch behind it. */
static void start(block_trial *t, wf_block block, const wf_block_use *use, double terms)
{
    t->block = block;
    const wf_block_rows rows = rows_of(t, use, terms);
    update(t, &rows, 1);
}

static wf_block_vector multiplied(block_trial *t, wf_block_vector v)
{
    const wf_block_values averages = wf_block_averages(t->g, &t->block);
    return wf_block_multiply(t->g, &t->block, &averages, wf_scalar(t->g, damping), v);
}

static void assert_vectors_agree(block_trial *t, wf_block_vector got, wf_block_vector want)
{
    const int first = want.weight ? 0 : 1;
    assert_block_values(t, (wf_value *[]){got.weight, got.bias} + first,
                        (wf_value *[]){want.weight, want.bias} + first, (want.bias ? 2 : 1) - first,
                        1e-9, 1e-10);
}

static void assert_solving_undoes_multiplying(block_trial *t)
{
    const wf_block_vector v = some_vector(t);
    assert_vectors_agree(t, block_solved(t, multiplied(t, v)), v);
}

static wf_moments means_of(block_trial *t, wf_block_plan *p)
{
    require(wf_block_plan_for(t->g, &t->block, p));
    const wf_block_values averages = wf_block_averages(t->g, &t->block);
    return wf_block_means(p, &averages);
}

static wf_block_use dense_use(block_trial *t)
{
    return (wf_block_use){block_seeded(t, "a", WF_SHAPE(batch, in)),
                          block_seeded(t, "g", WF_SHAPE(batch, out))};
}

static wf_block_use series_use(block_trial *t)
{
    return (wf_block_use){block_seeded(t, "a", WF_SHAPE(batch, steps, in)),
                          block_seeded(t, "g", WF_SHAPE(batch, steps, out))};
}

static wf_block_use part_of(wf_graph *g, const wf_block_use *use, const char *dim, int64_t first,
                            int64_t count)
{
    return (wf_block_use){wf_slice(g, use->a, dim, first, count),
                          wf_slice(g, use->g, dim, first, count)};
}

static void averages_can_start_from_the_identity(void **state)
{
    (void)state;
    block_trial t = block_trial_new(WF_FLOAT64, "p:2", "batch:p");
    const wf_shape *shape = WF_SHAPE({"batch", 2}, {"in", 2});
    const wf_block_use use = {reals(t.g, shape, (double[]){1, 2, 3, 4}),
                              block_seeded(&t, "g", WF_SHAPE({"batch", 2}, out))};
    start(&t, dense_block(&t, "layer", shape->dims[1], (wf_block_options){.identity_start = true}),
          &use, 2);
    wf_block_plan p;
    const wf_moments means = means_of(&t, &p);
    wf_value *packed =
        reals(t.g, WF_SHAPE({p.sides[WF_SIDE_A].pairs, 6}), (double[]){3, 3.5, 5.5, 1, 1.5, 1});
    assert_block_values(&t, (wf_value *[]){means.of[WF_SIDE_A].moment, means.of[WF_SIDE_A].trace},
                        (wf_value *[]){packed, wf_scalar(t.g, 9.5)}, 2, 1e-14, 0);
    block_trial_free(&t);
}

static void the_damping_follows_its_options(void **state)
{
    (void)state;
    block_trial t = block_trial_new(WF_FLOAT64, "", "");
    const wf_block_use use = series_use(&t);
    const wf_block_options options = {"kron_indep", .without_pi = true, .extra_power = 1};
    start(&t, dense_block(&t, "layer", in, options), &use, 6);
    wf_block_plan p;
    const wf_moments means = means_of(&t, &p);
    const wf_factor_damping d = wf_damp_factors(&p, &means, wf_scalar(t.g, 4));
    wf_value *half = wf_scalar(t.g, 0.5);
    assert_block_values(&t, d.ridges, (wf_value *[]){half, half}, 2, 1e-14, 0);
    assert_solving_undoes_multiplying(&t);
    block_trial_free(&t);
}

static void either_factor_can_be_cut_to_its_diagonal(void **state)
{
    (void)state;
    for (int cut = 0; cut < 4; cut++) {
        block_trial t = block_trial_new(WF_FLOAT64, "p:2", cut % 2 ? "out:p" : "batch:p");
        const wf_block_use use = dense_use(&t);
        const wf_block_options options = {.diagonal_inputs = cut & 1, .diagonal_outputs = cut & 2};
        start(&t, dense_block(&t, "layer", in, options), &use, 6);
        assert_solving_undoes_multiplying(&t);
        wf_block_plan p;
        const wf_moments means = means_of(&t, &p);
        wf_value *const rows[] = {wf_pad(t.g, use.a, "in", 0, 1, 1), use.g};
        for (int side = 0; side < WF_SIDES; side++) {
            wf_value *squares = wf_mean(t.g, wf_square(t.g, rows[side]), WF_NAMES("batch"));
            squares = wf_side_flatten(&p, &p.sides[side], squares);
            if (cut >> side & 1)
                assert_block_values(&t, &means.of[side].moment, &squares, 1, 1e-13, 0);
        }
        block_trial_free(&t);
    }
}

static void unequal_towers_are_one_batch(void **state)
{
    (void)state;
    block_trial t = block_trial_new(WF_FLOAT64, "", "");
    const wf_block_use use = series_use(&t);
    start(&t, dense_block(&t, "whole", in, (wf_block_options){"kron_series_2"}), &use, 6);
    const wf_block_vector want = block_solved(&t, some_vector(&t));
    t.block.name = "towers";
    const wf_block_use parts[] = {part_of(t.g, &use, "batch", 0, 1),
                                  part_of(t.g, &use, "batch", 1, 5)};
    update(&t, (wf_block_rows[]){rows_of(&t, &parts[0], 1), rows_of(&t, &parts[1], 5)}, 2);
    assert_vectors_agree(&t, block_solved(&t, some_vector(&t)), want);
    block_trial_free(&t);
}

static void a_second_pass_adds_only_to_the_gradients_moments(void **state)
{
    (void)state;
    for (const char *const *name = (const char *[]){"kron", "diagonal", NULL}; *name; name++) {
        block_trial t = block_trial_new(WF_FLOAT64, "", "");
        const wf_block_use use = dense_use(&t);
        const wf_block_use doubled = {use.a, wf_scale(t.g, use.g, sqrt(2))};
        start(&t, dense_block(&t, "once", in, (wf_block_options){*name}), &doubled, 6);
        const wf_block_vector want = block_solved(&t, some_vector(&t));
        t.block.name = "twice";
        wf_block_rows passes[] = {rows_of(&t, &use, 6), rows_of(&t, &use, 6)};
        passes[1].pass = 1;
        update(&t, passes, 2);
        assert_vectors_agree(&t, block_solved(&t, some_vector(&t)), want);
        block_trial_free(&t);
    }
}

static void padding_gives_no_rows_whatever_it_holds(void **state)
{
    (void)state;
    static const char *const names[] = {"kron_indep", "kron_series_1", "kron_series_2"};
    for (int i = 0; i < WF_COUNT(names); i++) {
        block_trial t = block_trial_new(WF_FLOAT64, "p:2", "time:p");
        const wf_block_use use = series_use(&t);
        start(&t, dense_block(&t, "plain", in, (wf_block_options){names[i]}), &use, 6);
        const wf_block_vector want = block_solved(&t, some_vector(&t));
        const wf_block_use padded = {
            wf_pad(t.g, use.a, "time", 1, 2, NAN),
            wf_pad(t.g, use.g, "time", 1, 2, 7),
            wf_pad(t.g, wf_fill(t.g, WF_FLOAT64, WF_SHAPE(steps), 1), "time", 1, 2, 0),
        };
        start(&t, dense_block(&t, "padded", in, t.block.options), &padded, 6);
        assert_vectors_agree(&t, block_solved(&t, some_vector(&t)), want);
        block_trial_free(&t);
    }
}

/* With every step alike and little damping, the correlations come close to 1. */
static void a_series_that_never_changes_stays_finite(void **state)
{
    (void)state;
    for (const char *const *name = (const char *[]){"kron_series_1", "kron_series_2", NULL}; *name;
         name++) {
        block_trial t = block_trial_new(WF_FLOAT32, "", "");
        const wf_dim many = {"time", 500};
        const wf_block_use use = {wf_fill(t.g, WF_FLOAT32, WF_SHAPE(many, batch, in), 0.3),
                                  wf_fill(t.g, WF_FLOAT32, WF_SHAPE(many, batch, out), 0.7)};
        t.block = dense_block(&t, "layer", in, (wf_block_options){*name});
        const wf_block_rows rows = rows_of(&t, &use, 6);
        wf_error err = {0};
        assert_ok(block_update(&t, &rows, 1, 0.5, 1e-20, &err), err);
        assert_ok(wf_engine_check_finite(t.engine, "none", &err), err);
        block_trial_free(&t);
    }
}

/* F v from its definition: the mean over examples of u <u, v>, or of u u v, and the damping. */
static wf_block_vector defined_product(wf_graph *g, wf_block_vector u, wf_block_vector v,
                                       bool is_full)
{
    wf_value *const us[] = {u.weight, u.bias};
    wf_value *vs[] = {v.weight, v.bias};
    wf_value *along = wf_scalar(g, 0);
    for (int i = 0; i < 2; i++)
        along = vs[i] ? wf_add(g, along, wf_dot(g, us[i], vs[i], NULL)) : along;
    for (int i = 0; i < 2; i++) {
        if (!vs[i])
            continue;
        wf_value *each = wf_mul(g, us[i], is_full ? along : wf_mul(g, us[i], vs[i]));
        vs[i] = wf_add(g, wf_scale(g, vs[i], damping), wf_mean(g, each, WF_NAMES("batch")));
    }
    return (wf_block_vector){vs[0], vs[1]};
}

static void check_definition(block_trial *t, wf_block_vector u)
{
    const wf_block_vector v = some_vector(t);
    const bool is_full = wf_same(wf_block_approximation(&t->block), "full");
    assert_vectors_agree(t, multiplied(t, v), defined_product(t->g, u, v, is_full));
    assert_solving_undoes_multiplying(t);
}

static void a_scale_and_shift_sums_each_example_over_its_positions(void **state)
{
    (void)state;
    for (int i = 0; i < 6; i++) {
        block_trial t = block_trial_new(WF_FLOAT64, "p:2;q:2", i % 2 ? "time:p;in:q" : "batch:p");
        const wf_block_use use = {block_seeded(&t, "a", WF_SHAPE(batch, steps, in)),
                                  block_seeded(&t, "g", WF_SHAPE(batch, steps, in))};
        const wf_value *like = block_seeded(&t, "w", WF_SHAPE(in));
        const wf_block block = {"norm", WF_BLOCK_SCALE_SHIFT, .weight = i % 3 == 1 ? NULL : like,
                                .bias = i % 3 == 2 ? NULL : like,
                                .options = {i < 3 ? NULL : "diagonal"}};
        start(&t, block, &use, 6);
        check_definition(&t, (wf_block_vector){wf_dot(t.g, use.a, use.g, WF_NAMES("time")),
                                               wf_sum(t.g, use.g, WF_NAMES("time"))});
        block_trial_free(&t);
    }
}

static void a_generic_block_squares_the_gradient_of_the_batch(void **state)
{
    (void)state;
    for (int i = 0; i < 4; i++) {
        block_trial t = block_trial_new(WF_FLOAT64, "p:2", "in:p");
        const wf_block_use use = {.g =
                                      block_seeded(&t, "g", i < 2 ? WF_SHAPE(in, out) : WF_SCALAR)};
        start(&t,
              (wf_block){"gate", WF_BLOCK_GENERIC, .weight = use.g,
                         .options = {i % 2 ? "full" : NULL}},
              &use, 4);
        wf_value *each = wf_mul(t.g, use.g, wf_fill(t.g, WF_FLOAT64, WF_SHAPE(batch), 0.5));
        check_definition(&t, (wf_block_vector){each});
        block_trial_free(&t);
    }
}

/* The gradient of a filter for each example, by autodiff. */
static wf_value *filter_gradients(wf_graph *g, wf_value *output, wf_value *dy, wf_value *filter)
{
    wf_value *all = wf_scalar(g, 0);
    for (int64_t i = 0; i < batch.size; i++) {
        wf_value *picked = wf_eq(g, wf_range(g, batch), wf_scalar(g, (double)i));
        wf_value *loss = wf_dot(g, output, wf_mul(g, dy, picked), NULL);
        wf_value *gradient = NULL;
        wf_gradients(g, &loss, NULL, 1, &filter, 1, &gradient);
        all = wf_add(g, all, wf_mul(g, picked, gradient));
    }
    return all;
}

static void check_filter(wf_block_kind kind, int64_t depth, const char *layout)
{
    block_trial t = block_trial_new(WF_FLOAT64, "p:2", layout);
    wf_graph *g = t.g;
    const wf_convolution_spec spec = {"y", "x", 2, 1};
    const wf_dim channels = {"in", depth};
    wf_shape shape = *WF_SHAPE({"kh", 3}, {"kw", 2}, channels, out);
    shape.rank -= kind == WF_BLOCK_DEPTHWISE;
    wf_value *filter = block_seeded(&t, "filter", &shape);
    wf_value *a = block_seeded(
        &t, "a", WF_SHAPE(batch, {"y", 5}, {"x", 4}, kind == WF_BLOCK_TRANSPOSED ? out : channels));
    wf_value *s = NULL;
    if (kind == WF_BLOCK_DEPTHWISE) {
        s = wf_convolution(g, a, wf_mul(g, filter, wf_eye(g, channels, "out")), &spec);
        s = wf_rename(g, s, WF_NAMES("out"), WF_NAMES("in"));
    } else if (kind == WF_BLOCK_TRANSPOSED) {
        s = wf_convolution_transposed(g, a, filter, &spec);
    } else {
        s = wf_convolution(g, a, filter, &spec);
    }
    const wf_block_use use = {a, seeded_like(&t, "g", s), NULL, spec};
    start(&t, (wf_block){"diagonal", kind, .weight = filter, .options = {"diagonal"}}, &use, 6);
    check_definition(&t, (wf_block_vector){filter_gradients(g, s, use.g, filter)});
    start(&t, (wf_block){"default", kind, .weight = filter}, &use, 6);
    assert_solving_undoes_multiplying(&t);
    block_trial_free(&t);
}

static void every_kind_of_filter_finds_its_patches(void **state)
{
    (void)state;
    for (wf_block_kind kind = WF_BLOCK_CONVOLUTION; kind <= WF_BLOCK_DEPTHWISE; kind++) {
        for (int64_t depth = 3; depth <= 9; depth += 6) {
            check_filter(kind, depth, "y:p");
            check_filter(kind, depth, "in:p");
        }
    }
}

static wf_block_vector of_expert(wf_graph *g, wf_block_vector v, int expert)
{
    wf_value *id = wf_fill(g, WF_INT32, WF_SCALAR, expert);
    return (wf_block_vector){wf_gather(g, v.weight, id, "experts"),
                             wf_gather(g, v.bias, id, "experts")};
}

/* The first expert is a layer on its own tokens, and the last gets none. */
static void check_experts(const char *layout, bool is_ragged, wf_block_options options)
{
    block_trial t = block_trial_new(WF_FLOAT64, "p:2", layout);
    wf_graph *g = t.g;
    const wf_dim experts = {"experts", 3};
    const wf_block_use tokens = dense_use(&t);
    wf_value *ids =
        constant(g, WF_INT32, WF_SHAPE(batch, {"k", 1}), (int32_t[]){0, 0, 0, 0, -1, 1});
    const wf_routing routing = wf_route(g, ids, (wf_dim){"choice", 3}, "experts", "rows", 0);
    wf_block_use use = {wf_dispatch(g, &routing, tokens.a), wf_dispatch(g, &routing, tokens.g)};
    if (!is_ragged)
        use = (wf_block_use){tokens.a, tokens.g,
                             wf_eq(g, wf_sum(g, ids, WF_NAMES("k")), wf_range(g, experts))};
    start(&t,
          (wf_block){"experts", .weight = block_seeded(&t, "w", WF_SHAPE(experts, in, out)),
                     .bias = block_seeded(&t, "b", WF_SHAPE(experts, out)), .inputs = {1, {"in"}},
                     .batch = {1, {"experts"}}, .options = options},
          &use, 6);
    assert_solving_undoes_multiplying(&t);
    const wf_block_vector v = some_vector(&t);
    const wf_block_vector all = block_solved(&t, v);
    const wf_block_vector idle = of_expert(g, v, 2);
    assert_vectors_agree(&t, of_expert(g, all, 2),
                         (wf_block_vector){wf_scale(g, idle.weight, 1 / damping),
                                           wf_scale(g, idle.bias, 1 / damping)});
    const wf_block_use own = part_of(g, &tokens, "batch", 0, 4);
    start(&t, dense_block(&t, "first", in, options), &own, 6);
    if (!options.identity_start)
        assert_vectors_agree(&t, of_expert(g, all, 0), block_solved(&t, of_expert(g, v, 0)));
    block_trial_free(&t);
}

static void each_expert_is_a_block_of_its_own_rows(void **state)
{
    (void)state;
    check_experts("", true, (wf_block_options){0});
    check_experts("batch:p", true, (wf_block_options){0});
    check_experts("batch:p;experts:p", true, (wf_block_options){0});
    check_experts("experts:p", true, (wf_block_options){.diagonal_outputs = true});
    check_experts("experts:p", true, (wf_block_options){"diagonal"});
    check_experts("in:p", true, (wf_block_options){.identity_start = true});
    check_experts("experts:p", false, (wf_block_options){0});
}

static void layers_that_read_one_input_keep_one_factor(void **state)
{
    (void)state;
    block_trial t = block_trial_new(WF_FLOAT64, "", "");
    const wf_block_use use = dense_use(&t);
    const wf_block_use other = {use.a, wf_square(t.g, use.g)};
    const wf_block_use apart = {wf_square(t.g, use.a), use.g};
    wf_block blocks[4];
    for (int i = 0; i < 4; i++)
        blocks[i] = dense_block(&t, (const char *[]){"q", "k", "apart", "unbiased"}[i], in,
                                (wf_block_options){0});
    blocks[3].bias = NULL;
    wf_blocks_share(blocks, (wf_block_rows[]){{&use, 1}, {&other, 1}, {&apart, 1}, {&use, 1}}, 4);
    assert_true(!blocks[0].shares && !blocks[2].shares && !blocks[3].shares);
    start(&t, blocks[1], &other, 6);
    assert_true(wf_engine_find(t.engine, "optimizer/kfac/A/q") >= 0);
    assert_true(wf_engine_find(t.engine, "optimizer/kfac/A/k") < 0);
    wf_update both = {0};
    const wf_block_values kept[] = {wf_block_averages(t.g, &blocks[0]),
                                    wf_block_averages(t.g, &blocks[1])};
    for (int i = 0; i < 2; i++)
        wf_block_assign(t.g, &kept[i], &kept[i], &both);
    assert_int_equal(both.writes.count, 2 * kept[0].count - 2); /* A and its trace */
    free(both.writes.items);
    block_trial_free(&t);
}

static void filters_share_a_factor_only_if_they_cut_the_same_patches(void **state)
{
    (void)state;
    block_trial t = block_trial_new(WF_FLOAT64, "", "");
    wf_value *image = block_seeded(&t, "a", WF_SHAPE(batch, {"y", 4}, {"x", 4}, in));
    wf_value *filter = block_seeded(&t, "filter", WF_SHAPE({"kh", 3}, {"kw", 2}, in, out));
    const wf_block_use along = {image, .convolution = {"y", "x", 1, 0}};
    const wf_block_use across = {image, .convolution = {"x", "y", 1, 0}};
    wf_block blocks[] = {{"first", WF_BLOCK_CONVOLUTION, .weight = filter},
                         {"turned", WF_BLOCK_CONVOLUTION, .weight = filter},
                         {"alike", WF_BLOCK_CONVOLUTION, .weight = filter}};
    wf_blocks_share(blocks, (wf_block_rows[]){{&along, 1}, {&across, 1}, {&along, 1}}, 3);
    assert_null(blocks[1].shares);
    assert_ptr_equal(blocks[2].shares, blocks[0].name);
    block_trial_free(&t);
}

static void the_diagonal_of_a_repeated_dense_layer_adds_up_its_uses(void **state)
{
    (void)state;
    block_trial t = block_trial_new(WF_FLOAT64, "p:2", "time:p");
    wf_graph *g = t.g;
    const wf_block_use use = series_use(&t);
    wf_block block = dense_block(&t, "layer", in, (wf_block_options){"diagonal"});
    block.repeated = true;
    start(&t, block, &use, 6);
    const wf_names *rows = WF_NAMES("batch", "time");
    wf_value *of_weight = wf_sum(g, wf_square(g, wf_mul(g, use.a, use.g)), rows);
    wf_value *of_bias = wf_sum(g, wf_square(g, use.g), rows);
    const wf_block_vector v = some_vector(&t);
    const wf_block_vector want = {
        wf_div(g, v.weight, wf_offset(g, wf_scale(g, of_weight, 1.0 / 6), damping)),
        wf_div(g, v.bias, wf_offset(g, wf_scale(g, of_bias, 1.0 / 6), damping))};
    assert_vectors_agree(&t, block_solved(&t, v), want);
    block_trial_free(&t);
}

/* The owners of a program's steps of one op, in order, with a bar where a collective parts two. */
static wf_phrase owners_of(const wf_program *program, const char *op)
{
    wf_phrase owners = {""};
    bool is_parted = false;
    for (const wf_step *s = program->steps.items; s < program->steps.items + program->steps.count;
         s++) {
        is_parted |= s->kind != WF_STEP_KERNEL && s->kind != WF_STEP_COPY && owners.text[0];
        if (s->kind != WF_STEP_KERNEL || !wf_same(s->node->op->name, op))
            continue;
        const wf_share share = s->out[0]->placement.along[0];
        require(share.spread == WF_OWNED);
        owners = wf_format("%s%s%d", owners.text, is_parted ? "|" : "", share.owner);
        is_parted = false;
    }
    return owners;
}

static void owners_invert_side_by_side_largest_first(void **state)
{
    (void)state;
    static const char *const cases[][2] = {{"kron", "ridge_inverse"}, {"kron_series_2", "eigen"}};
    static const int64_t widths[] = {7, 20, 9};
    for (int i = 0; i < WF_COUNT(cases); i++) {
        block_trial t = block_trial_new(WF_FLOAT32, "p:2", "batch:p");
        wf_block blocks[3];
        wf_block_values averages[3];
        wf_block_values inverses[3];
        for (int j = 0; j < 3; j++) {
            blocks[j] = dense_block(&t, (const char *[]){"a", "b", "c"}[j],
                                    (wf_dim){"in", widths[j]}, (wf_block_options){cases[i][0]});
            averages[j] = wf_block_averages(t.g, &blocks[j]);
        }
        wf_blocks_invert(t.g, blocks, 3, averages, wf_input(t.g, "damping", WF_FLOAT64, WF_SCALAR),
                         inverses);
        wf_update all = {0};
        for (int j = 0; j < 3; j++) {
            const wf_block_values variables = wf_block_inverses(t.g, &blocks[j]);
            wf_block_assign(t.g, &variables, &inverses[j], &all);
        }
        const wf_request request = {t.g, .writes = all.writes.items,
                                    .write_count = (int)all.writes.count};
        wf_error err = {0};
        wf_program *program = wf_lower(&request, wf_engine_sharding(t.engine), &err);
        assert_ok(program, err);
        assert_string_equal(owners_of(program, cases[i][1]).text, "110111");
        wf_program_free(program);
        free(all.writes.items);
        block_trial_free(&t);
    }
}

static double number_of(block_trial *t, wf_value *x)
{
    wf_tensor *result = NULL;
    block_compute(t, &x, 1, &result);
    const double number = wf_tensor_get(result, 0);
    wf_tensor_unref(result);
    return number;
}

/* The step is finite, and goes downhill. */
static void check_recovery(wf_dtype real, int64_t rows, double spread, double tiny)
{
    block_trial t = block_trial_new(real, "p:2", "batch:p");
    const wf_dim wide = {"in", 40};
    wf_value *a = block_seeded(&t, "a", WF_SHAPE({"batch", rows}, wide));
    const wf_block_use use = {
        wf_pad(t.g, wf_offset(t.g, wf_scale(t.g, a, spread), 3), "in", 1, 1, 0),
        block_seeded(&t, "g", WF_SHAPE({"batch", rows}, out))};
    t.block = dense_block(&t, "layer", (wf_dim){"in", wide.size + 2}, (wf_block_options){0});
    const wf_block_rows tower = rows_of(&t, &use, (double)rows);
    wf_error err = {0};
    assert_ok(block_update(&t, &tower, 1, 0.5, tiny, &err), err);
    const wf_block_vector v = {wf_dot(t.g, use.a, use.g, NULL),
                               wf_sum(t.g, use.g, WF_NAMES("batch"))};
    const wf_block_vector u = block_solved(&t, v);
    wf_value *slope =
        wf_add(t.g, wf_dot(t.g, u.weight, v.weight, NULL), wf_dot(t.g, u.bias, v.bias, NULL));
    const double got = number_of(&t, slope);
    assert_true(isfinite(got) && got > 0);
    block_trial_free(&t);
}

static void a_batch_smaller_than_the_layer_recovers(void **state)
{
    (void)state;
    check_recovery(WF_FLOAT32, 1, 1, 1e-3);
    check_recovery(WF_FLOAT32, 3, 1, 1e-8);
}

static void constant_features_recover(void **state)
{
    (void)state;
    check_recovery(WF_FLOAT32, 100, 0, 1e-3);
    check_recovery(WF_FLOAT32, 100, 1e-4, 1e-8);
}

static void tiny_damping_recovers(void **state)
{
    (void)state;
    check_recovery(WF_FLOAT32, 3, 1, 1e-30);
    check_recovery(WF_FLOAT32, 100, 0, 1e-30);
    check_recovery(WF_FLOAT64, 3, 1, 1e-300);
    check_recovery(WF_FLOAT64, 100, 0, 1e-300);
}

/* The step then names the layer, which it could not if a kernel had failed first. */
static void a_factor_that_is_not_finite_shows_in_the_size_of_its_block(void **state)
{
    (void)state;
    static const char *const names[] = {"kron", "diagonal", "kron_series_1", "kron_series_2"};
    for (int i = 0; i < 2 * WF_COUNT(names); i++) {
        block_trial t = block_trial_new(WF_FLOAT32, "p:2", "batch:p");
        wf_block_use use = series_use(&t);
        if (i % 2)
            use.a = wf_scale(t.g, use.a, 1e30);
        else
            use.g = wf_log(t.g, use.g);
        start(&t, dense_block(&t, "hidden", in, (wf_block_options){names[i / 2]}), &use, 6);
        const wf_block_values averages = wf_block_averages(t.g, &t.block);
        require(!isfinite(number_of(&t, wf_block_size(t.g, &t.block, &averages))));
        block_trial_free(&t);
    }
}

static void assert_block_refused(const wf_block *block, const char *message)
{
    wf_error err = {0};
    assert_false(wf_block_check(block, &err));
    assert_contains(err.message, "layer 'hidden': ");
    assert_contains(err.message, message);
}

static void what_a_layer_does_not_have_is_refused(void **state)
{
    (void)state;
    block_trial t = block_trial_new(WF_FLOAT64, "", "");
    wf_block block = dense_block(&t, "hidden", in, (wf_block_options){"full"});
    assert_block_refused(&block, "has no approximation 'full'; choose kron or diagonal");
    block.repeated = true;
    assert_block_refused(&block, "choose kron_indep, kron_series_1, kron_series_2 or diagonal");
    block.options = (wf_block_options){"kron_series_1", .diagonal_inputs = true};
    assert_block_refused(&block, "no factor that can be cut");
    block.options = (wf_block_options){0};
    block.kind = WF_BLOCK_EMBEDDING;
    assert_block_refused(&block, "an embedding cannot have a bias");
    block.kind = WF_BLOCK_DENSE;
    block.weight = wf_fill(t.g, WF_FLOAT64, WF_SHAPE({"in", 50000}, out), 0);
    assert_block_refused(&block, "invert 50001 rows");

    t.block = dense_block(&t, "hidden", in, (wf_block_options){"kron_series_1"});
    assert_false(wf_block_multiplies(&t.block));
    assert_refused(
        t.g, multiplied(&t, some_vector(&t)).weight,
        "layer 'hidden': 'kron_series_1' has an inverse, but no product with the Fisher matrix");
    const wf_block_use use = dense_use(&t);
    const wf_block_rows timeless = rows_of(&t, &use, 6);
    wf_error err = {0};
    assert_false(block_update(&t, &timeless, 1, 0.5, damping, &err));
    assert_contains(err.message,
                    "layer 'hidden': 'kron_series_1' needs uses that follow each other");
    block_trial_free(&t);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(averages_can_start_from_the_identity),
        cmocka_unit_test(the_damping_follows_its_options),
        cmocka_unit_test(either_factor_can_be_cut_to_its_diagonal),
        cmocka_unit_test(unequal_towers_are_one_batch),
        cmocka_unit_test(a_second_pass_adds_only_to_the_gradients_moments),
        cmocka_unit_test(padding_gives_no_rows_whatever_it_holds),
        cmocka_unit_test(a_series_that_never_changes_stays_finite),
        cmocka_unit_test(a_scale_and_shift_sums_each_example_over_its_positions),
        cmocka_unit_test(a_generic_block_squares_the_gradient_of_the_batch),
        cmocka_unit_test(every_kind_of_filter_finds_its_patches),
        cmocka_unit_test(each_expert_is_a_block_of_its_own_rows),
        cmocka_unit_test(layers_that_read_one_input_keep_one_factor),
        cmocka_unit_test(filters_share_a_factor_only_if_they_cut_the_same_patches),
        cmocka_unit_test(the_diagonal_of_a_repeated_dense_layer_adds_up_its_uses),
        cmocka_unit_test(owners_invert_side_by_side_largest_first),
        cmocka_unit_test(a_batch_smaller_than_the_layer_recovers),
        cmocka_unit_test(constant_features_recover),
        cmocka_unit_test(tiny_damping_recovers),
        cmocka_unit_test(a_factor_that_is_not_finite_shows_in_the_size_of_its_block),
        cmocka_unit_test(what_a_layer_does_not_have_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
