/* K-FAC's blocks of experts, against one dense block for each expert that plain loops work out. */
#include <math.h>

#include "src/nn/averages.h"
#include "src/nn/experts.h"
#include "src/nn/losses.h"
#include "src/nn/router.h"
#include "src/optim/kfac/find.h"
#include "tests/support/graphs.h"
#include "tests/support/training.h"

enum { BATCH = 6, LENGTH = 5, TOKENS = BATCH * LENGTH, WIDTH = 3, HIDDEN = 4, EXPERTS = 4 };
enum { MOST = HIDDEN + 1, UP = 0, DOWN, LAYERS, STEPS = 3 };

#define DECAY 0.8
#define DAMPING 0.03
#define TOKEN_SHAPE      \
    {"batch", BATCH},    \
    {                    \
        "length", LENGTH \
    }

/* For each step, the experts that are open. The last never is, and the second is only once. */
static const double open_at[STEPS][EXPERTS] = {{1, 0, 1, 0}, {1, 1, 1, 0}, {1, 0, 1, 0}};

static const char *const layer_names[LAYERS] = {"experts/up", "experts/down"};
static const int inputs_of[LAYERS] = {WIDTH, HIDDEN};
static const int outputs_of[LAYERS] = {HIDDEN, WIDTH};

/* What the program gives. Each of the last four is a weight and then a bias, for each layer. */
enum {
    IDS,
    GATES,
    RESIDUALS,
    WEIGHTS,
    DIRECTIONS = WEIGHTS + 2 * LAYERS,
    SOLVED = DIRECTIONS + 2 * LAYERS,
    MULTIPLIED = SOLVED + 2 * LAYERS,
    OUTPUTS = MULTIPLIED + 2 * LAYERS,
};

typedef struct {
    const char *router;
    int64_t k;
    double capacity_factor;
    const char *estimation;
} setup;

typedef struct {
    wf_graph *g;
    wf_value *outputs[OUTPUTS];
    const wf_block *blocks[LAYERS];
    int write_count;
    wf_write writes[LAYERS * WF_BLOCK_MOST_VALUES];
} program;

/* The product's way */

static const wf_feed_forward_spec network = {"d", {"hidden", HIDDEN}, wf_tanh, true, 1};

static wf_value *x_input(wf_graph *g)
{
    return wf_input(g, "x", WF_FLOAT64, WF_SHAPE(TOKEN_SHAPE, {"d", WIDTH}));
}

static wf_value *real_input(wf_graph *g)
{
    return wf_input(g, "real", WF_FLOAT64, WF_SHAPE(TOKEN_SHAPE));
}

static wf_value *build_loss(program *p, const setup *s)
{
    wf_graph *g = p->g;
    wf_value *x = x_input(g);
    wf_value *target = wf_input(g, "target", WF_FLOAT64, &x->shape);
    wf_value *real = real_input(g);
    wf_value *open = wf_input(g, "open", WF_FLOAT64, WF_SHAPE({WF_CHOICE, EXPERTS}));
    const wf_router_spec spec = {"router", x,    real, "length",           "d",
                                 EXPERTS,  s->k, true, s->capacity_factor, .gate_scale = 1};
    wf_decision d = wf_router_named(s->router)->decide(g, &spec);
    d.kept = wf_masked(g, wf_gather(g, open, d.picks, WF_CHOICE), d.kept);
    const wf_choices choices = wf_nn_kept_choices(g, &spec, &d, "experts");
    wf_value *y = wf_nn_experts(g, "experts", x, &choices, &network);

    p->outputs[IDS] = choices.routing.ids;
    p->outputs[GATES] = wf_broadcast(g, choices.gates, &choices.routing.ids->shape);
    p->outputs[RESIDUALS] = wf_sub(g, y, target);
    const wf_loss_spec over = {*WF_NAMES("d"), real};
    return wf_mean(g, wf_nn_squared_error(g, y, target, 1, &over).loss, NULL);
}

static void put_vector(program *p, int first, int layer, wf_block_vector v)
{
    p->outputs[first + 2 * layer] = v.weight;
    p->outputs[first + 2 * layer + 1] = v.bias;
}

static void add_writes(program *p, wf_block_values variables, const wf_block_values *values)
{
    for (int i = 0; i < variables.count; i++)
        p->writes[p->write_count++] = (wf_write){variables.values[i], values->values[i]};
}

static void build_block(program *p, int layer, const wf_block *block, const wf_block_values *sums)
{
    wf_graph *g = p->g;
    wf_value *damping = wf_scalar(g, DAMPING);
    const wf_block_values averages = wf_block_average(g, block, sums, wf_scalar(g, DECAY));
    const wf_block_values inverses = wf_block_invert(g, block, &averages, damping);
    require(block->bias);
    const wf_block_vector v = {wf_normal(g, "v", &block->weight->shape),
                               wf_normal(g, "v", &block->bias->shape)};
    put_vector(p, WEIGHTS, layer,
               (wf_block_vector){block->weight->node->outputs, block->bias->node->outputs});
    put_vector(p, DIRECTIONS, layer, v);
    put_vector(p, SOLVED, layer, wf_block_solve(g, block, &inverses, v));
    put_vector(p, MULTIPLIED, layer, wf_block_multiply(g, block, &averages, damping, v));
    add_writes(p, wf_block_averages(g, block), &averages);
    p->blocks[layer] = block;
}

static program build_program(const setup *s)
{
    wf_error err = {0};
    program p = {new_graph(WF_FLOAT64)};
    const wf_kfac_model *model =
        wf_kfac_find(p.g, build_loss(&p, s), &(wf_kfac_find_options){s->estimation});
    const wf_block_values *sums = wf_kfac_measure(model);
    assert_ok(wf_graph_check(p.g, &err), err);
    for (int i = 0; i < model->block_count; i++)
        for (int layer = 0; layer < LAYERS; layer++)
            if (wf_same(model->blocks[i].name, layer_names[layer]))
                build_block(&p, layer, &model->blocks[i], &sums[i]);
    assert_ok(wf_graph_check(p.g, &err), err);
    require(p.blocks[UP] && p.blocks[DOWN]);
    return p;
}

/* The plain way. A bias is the last row of its weight. */

typedef struct {
    double at[MOST][MOST];
} matrix;

typedef struct {
    matrix a, g;
    double rows, terms;
} plain_block;

static matrix matrix_of(wf_tensor *const *got, int first, int layer, int expert)
{
    const int in = inputs_of[layer];
    const int out = outputs_of[layer];
    matrix m = {0};
    for (int j = 0; j < out; j++) {
        for (int i = 0; i < in; i++)
            m.at[i][j] = wf_tensor_get(got[first + 2 * layer], (expert * in + i) * out + j);
        m.at[in][j] = wf_tensor_get(got[first + 2 * layer + 1], expert * out + j);
    }
    return m;
}

static void add_outer(matrix *m, const double *x)
{
    for (int i = 0; i < MOST; i++)
        for (int j = 0; j < MOST; j++)
            m->at[i][j] += x[i] * x[j];
}

static matrix scaled(matrix m, double factor, double diagonal)
{
    for (int i = 0; i < MOST; i++)
        for (int j = 0; j < MOST; j++)
            m.at[i][j] = factor * m.at[i][j] + (i == j ? diagonal : 0);
    return m;
}

static matrix product(matrix a, matrix b)
{
    matrix c = {0};
    for (int i = 0; i < MOST; i++)
        for (int j = 0; j < MOST; j++)
            for (int k = 0; k < MOST; k++)
                c.at[i][j] += a.at[i][k] * b.at[k][j];
    return c;
}

static double trace(const matrix *m)
{
    double sum = 0;
    for (int i = 0; i < MOST; i++)
        sum += m->at[i][i];
    return sum;
}

static matrix times_fisher(const plain_block *b, int layer, matrix v)
{
    if (b->rows == 0)
        return scaled(v, DAMPING, 0);
    const double r = b->rows / b->terms;
    const double pi =
        sqrt(trace(&b->a) / (inputs_of[layer] + 1) / (trace(&b->g) / outputs_of[layer]));
    const matrix a = scaled(b->a, 1 / b->rows, pi * sqrt(DAMPING / r));
    const matrix g = scaled(b->g, 1 / b->rows, sqrt(DAMPING / r) / pi);
    return scaled(product(product(a, v), g), r, 0);
}

/* One token's row in both layers of an expert. `residual` is NULL for the exact Fisher. */
static void add_row(plain_block *blocks, const matrix *up, const matrix *down, const double *x,
                    double gate, const double *residual)
{
    double a[LAYERS][MOST] = {{x[0], x[1], x[2], 1}, {[HIDDEN] = 1}};
    for (int j = 0; j < HIDDEN; j++) {
        for (int i = 0; i <= WIDTH; i++)
            a[DOWN][j] += a[UP][i] * up->at[i][j];
        a[DOWN][j] = tanh(a[DOWN][j]);
    }
    for (int layer = 0; layer < LAYERS; layer++) {
        add_outer(&blocks[layer].a, a[layer]);
        blocks[layer].rows++;
    }
    for (int pass = 0; pass < (residual ? 1 : WIDTH); pass++) {
        double g[LAYERS][MOST] = {0};
        for (int i = 0; i < WIDTH; i++) {
            g[DOWN][i] = gate * (residual ? residual[i] : i == pass);
            for (int j = 0; j < HIDDEN; j++)
                g[UP][j] += down->at[j][i] * g[DOWN][i] * (1 - a[DOWN][j] * a[DOWN][j]);
        }
        for (int layer = 0; layer < LAYERS; layer++)
            add_outer(&blocks[layer].g, g[layer]);
    }
}

static void add_batch(plain_block *blocks, int expert, const wf_bundle *feeds,
                      wf_tensor *const *got, bool exact)
{
    const double *x = wf_tensor_data(wf_bundle_get(feeds, "x"));
    const double *residuals = wf_tensor_data(got[RESIDUALS]);
    for (plain_block *b = blocks; b < blocks + LAYERS; b++) {
        *b = (plain_block){scaled(b->a, DECAY, 0), scaled(b->g, DECAY, 0), DECAY * b->rows,
                           DECAY * b->terms};
        for (int token = 0; token < TOKENS; token++)
            b->terms += wf_tensor_get(wf_bundle_get(feeds, "real"), token);
    }
    const matrix up = matrix_of(got, WEIGHTS, UP, expert);
    const matrix down = matrix_of(got, WEIGHTS, DOWN, expert);
    const int64_t picks = wf_tensor_count(got[IDS]);
    for (int64_t i = 0; i < picks; i++) {
        const int64_t at = i / (picks / TOKENS) * WIDTH;
        if (wf_tensor_get(got[IDS], i) == expert)
            add_row(blocks, &up, &down, x + at, wf_tensor_get(got[GATES], i),
                    exact ? NULL : residuals + at);
    }
}

/* Comparing */

static void assert_matrices_close(matrix got, matrix want)
{
    for (int i = 0; i < MOST; i++)
        for (int j = 0; j < MOST; j++)
            assert_close(got.at[i][j], want.at[i][j], 1e-9, 1e-10);
}

static void check_block(const plain_block *b, int layer, int expert, wf_tensor *const *got)
{
    const matrix v = matrix_of(got, DIRECTIONS, layer, expert);
    assert_matrices_close(matrix_of(got, MULTIPLIED, layer, expert), times_fisher(b, layer, v));
    assert_matrices_close(times_fisher(b, layer, matrix_of(got, SOLVED, layer, expert)), v);
}

static void feed(wf_bundle *feeds, const char *name, wf_tensor *t)
{
    wf_error err = {0};
    assert_ok(wf_bundle_put(feeds, name, t, &err), err);
    wf_tensor_unref(t);
}

/* Each step has other tokens, and another amount of padding. */
static wf_bundle feeds_at(int step)
{
    wf_error err = {0};
    wf_bundle feeds = {0};
    const wf_shape *shape = WF_SHAPE(TOKEN_SHAPE, {"d", WIDTH});
    double real[TOKENS];
    for (int i = 0; i < TOKENS; i++)
        real[i] = i % LENGTH < LENGTH - (i / LENGTH % 2) * (step + 1);
    feed(&feeds, "x", seeded_tensor(WF_FLOAT64, shape, wf_format("x%d", step).text));
    feed(&feeds, "target", seeded_tensor(WF_FLOAT64, shape, wf_format("y%d", step).text));
    feed(&feeds, "real", wf_tensor_new(WF_FLOAT64, WF_SHAPE(TOKEN_SHAPE), real, &err));
    feed(&feeds, "open",
         wf_tensor_new(WF_FLOAT64, WF_SHAPE({WF_CHOICE, EXPERTS}), open_at[step], &err));
    return feeds;
}

static wf_engine *engine_for(const program *p, const char *mesh, const char *layout,
                             const wf_request *request, const wf_executable **loaded)
{
    wf_error err = {0};
    const wf_sharding sharding = sharding_of(mesh, layout);
    wf_engine *engine = wf_engine_new(&sharding, 1, &err);
    *loaded = engine ? wf_engine_load(engine, request, &err) : NULL;
    assert_ok(*loaded && wf_engine_initialize(engine, p->g, 1, &err), err);
    return engine;
}

static void check_steps(const program *p, const setup *s, const char *mesh, const char *layout)
{
    wf_error err = {0};
    const wf_request request = {p->g, p->outputs, OUTPUTS, .writes = p->writes,
                                .write_count = p->write_count};
    const wf_executable *loaded = NULL;
    wf_engine *engine = engine_for(p, mesh, layout, &request, &loaded);
    plain_block blocks[EXPERTS][LAYERS] = {0};
    for (int step = 0; step < STEPS; step++) {
        wf_bundle feeds = feeds_at(step);
        wf_tensor *got[OUTPUTS];
        assert_ok(wf_engine_call(engine, loaded, &feeds, (wf_key){1, (uint64_t)step}, got, &err),
                  err);
        for (int expert = 0; expert < EXPERTS; expert++) {
            add_batch(blocks[expert], expert, &feeds, got, wf_same(s->estimation, "exact"));
            for (int layer = 0; layer < LAYERS; layer++)
                check_block(&blocks[expert][layer], layer, expert, got);
        }
        for (int i = 0; i < OUTPUTS; i++)
            wf_tensor_unref(got[i]);
        wf_bundle_clear(&feeds);
    }
    assert_true(blocks[0][UP].rows > 0 && blocks[1][UP].rows > 0 && blocks[3][UP].rows == 0);
    wf_engine_free(engine);
}

static void each_expert_is_a_dense_block_over_the_rows_that_it_processed(void **state)
{
    (void)state;
    static const setup setups[] = {
        {"mixtral", 2, 0, "empirical"},       {"mixtral", 2, 0.6, "exact"},
        {"switch", 1, 0.5, "empirical"},      {"gshard", 2, 0.8, "exact"},
        {"expert_choice", 0, 1, "empirical"}, {"vq", 1, 0, "empirical"},
    };
    static const char *const shardings[][2] = {
        {"", ""},
        {"data:2", "batch:data"},
        {"data:3", "batch:data;experts:data"},
        {"model:2", "experts:model"},
        {"data:2;model:2", "batch:data;experts:data;hidden:model"},
    };
    for (int i = 0; i < WF_COUNT(setups); i++) {
        const program p = build_program(&setups[i]);
        for (int k = 0; k < WF_COUNT(shardings); k++)
            check_steps(&p, &setups[i], shardings[k][0], shardings[k][1]);
        wf_graph_free(p.g);
    }
}

static void factors_are_inverted_and_applied_where_their_expert_is(void **state)
{
    (void)state;
    wf_error err = {0};
    program p = build_program(&(setup){"mixtral", 2, 0, "gradients"});
    wf_graph *g = p.g;
    const wf_block *block = p.blocks[UP];
    const wf_block_values averages = wf_block_averages(g, block);
    const wf_block_values stored = wf_block_inverses(g, block);
    const wf_block_values inverses = wf_block_invert(g, block, &averages, wf_scalar(g, DAMPING));
    const wf_block_vector v = {p.outputs[WEIGHTS], p.outputs[WEIGHTS + 1]};
    const wf_block_vector solved = wf_block_solve(g, block, &stored, v);
    p.write_count = 0;
    add_writes(&p, stored, &inverses);
    add_writes(&p, (wf_block_values){2, {v.weight, v.bias}},
               &(wf_block_values){2, {solved.weight, solved.bias}});

    const wf_request request = {g, .writes = p.writes, .write_count = p.write_count};
    const wf_executable *loaded = NULL;
    wf_engine *engine = engine_for(&p, "data:2", "batch:data;experts:data", &request, &loaded);
    assert_ok(wf_engine_call(engine, loaded, NULL, (wf_key){1, 1}, NULL, &err), err);
    assert_int_equal(wf_engine_rank_traffic(engine, 0).within_bytes, 0);
    wf_engine_free(engine);
    wf_graph_free(g);
}

/* F^-1 of ones, for the weight of each block that `y` has. */
static int solve_all(wf_graph *g, wf_value *y, wf_value *real, const char *mesh, const char *layout,
                     wf_tensor **solved)
{
    wf_error err = {0};
    const wf_loss_spec over = {*WF_NAMES("d"), real};
    wf_value *target = wf_input(g, "target", WF_FLOAT64, &y->shape);
    wf_value *loss = wf_mean(g, wf_nn_squared_error(g, y, target, 1, &over).loss, NULL);
    const wf_kfac_model *model = wf_kfac_find(g, loss, &(wf_kfac_find_options){0});
    const wf_block_values *sums = wf_kfac_measure(model);
    assert_ok(wf_graph_check(g, &err), err);
    require(model->block_count <= LAYERS);
    wf_value *outputs[LAYERS];
    for (int i = 0; i < model->block_count; i++) {
        const wf_block *b = &model->blocks[i];
        const wf_block_values averages = wf_block_average(g, b, &sums[i], wf_scalar(g, DECAY));
        const wf_block_values inverses = wf_block_invert(g, b, &averages, wf_scalar(g, DAMPING));
        const wf_block_vector ones = {wf_fill(g, WF_FLOAT64, &b->weight->shape, 1),
                                      b->bias ? wf_fill(g, WF_FLOAT64, &b->bias->shape, 1) : NULL};
        outputs[i] = wf_block_solve(g, b, &inverses, ones).weight;
    }
    wf_bundle feeds = feeds_at(1);
    compute_on(mesh, layout, &(wf_request){g, outputs, model->block_count}, NULL, &feeds, solved);
    wf_bundle_clear(&feeds);
    return model->block_count;
}

static void removing_padding_leaves_the_blocks_of_a_masked_loss(void **state)
{
    (void)state;
    wf_tensor *solved[2][LAYERS];
    for (int removed = 0; removed < 2; removed++) {
        wf_graph *g = new_graph(WF_FLOAT64);
        wf_value *real = real_input(g);
        wf_value *y = wf_nn_feed_forward(g, "ffn", x_input(g), removed ? real : NULL, &network);
        assert_int_equal(solve_all(g, y, real, "data:2", "batch:data", solved[removed]), LAYERS);
        wf_graph_free(g);
    }
    for (int layer = 0; layer < LAYERS; layer++) {
        assert_tensors_close(solved[1][layer], solved[0][layer], 1e-9, 1e-10);
        wf_tensor_unref(solved[0][layer]);
        wf_tensor_unref(solved[1][layer]);
    }
}

static void the_bias_of_frozen_experts_has_a_block_of_its_own(void **state)
{
    wf_graph *g = *state;
    wf_value *real = real_input(g);
    const wf_routing routing = wf_nn_pad_remover(g, "one", real);
    const wf_shape *each = WF_SHAPE({"unpadded", 1}, {"d", WIDTH});
    wf_value *rows = wf_sum(g, wf_dispatch(g, &routing, x_input(g)), WF_NAMES("d"));
    rows = wf_grouped_affine(g, rows, wf_fill(g, WF_FLOAT64, each, 1),
                             wf_nn_filled_weight(g, "experts", "bias", each, 0));
    wf_tensor *solved[LAYERS];
    assert_int_equal(solve_all(g, wf_nn_restore_padding(g, &routing, rows), real, "", "", solved),
                     1);
    for (int i = 0; i < WIDTH; i++)
        assert_true(wf_tensor_get(solved[0], i) > 0 && wf_tensor_get(solved[0], i) < 1 / DAMPING);
    wf_tensor_unref(solved[0]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_expert_is_a_dense_block_over_the_rows_that_it_processed),
        cmocka_unit_test(factors_are_inverted_and_applied_where_their_expert_is),
        cmocka_unit_test(removing_padding_leaves_the_blocks_of_a_masked_loss),
        GRAPH_TEST(the_bias_of_frozen_experts_has_a_block_of_its_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
