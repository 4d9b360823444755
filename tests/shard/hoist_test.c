/* Taking scans apart: the answer is that of the unrolled loop, and little is left in the body. */
#include "src/graph/autodiff.h"
#include "src/graph/scan.h"
#include "src/shard/program.h"
#include "tests/support/graphs.h"

enum { TURNS = 4, CARRIES = 2, SCANNED = 2, CAPTURED = 2, MADE = 7, BODIES = 150 };

/* A body is a function of a seed, so that it can be built again for each turn. */
typedef struct {
    wf_graph *g;
    wf_random random;
    int count;
    wf_value *values[CARRIES + SCANNED + CAPTURED + MADE];
} body;

static int64_t below(body *b, int64_t bound)
{
    return wf_random_below(&b->random, bound);
}

static wf_value *some_value(body *b)
{
    return b->values[below(b, b->count)];
}

static bool has(const wf_value *x, const char *name)
{
    return x && wf_shape_find(&x->shape, name) >= 0;
}

static wf_value *grow_along(body *b, wf_value *x, wf_value *y)
{
    wf_graph *g = b->g;
    switch (below(b, 5)) {
    case 0:
        return wf_logsumexp(g, x, WF_NAMES("k"));
    case 1:
        return wf_mean(g, x, WF_NAMES("k"));
    case 2:
        return wf_shift(g, x, "k", 1, 0.5);
    case 3:
        return wf_gather(g, x, wf_gt(g, wf_sum(g, y, NULL), wf_scalar(g, 0)), "k");
    default:
        return has(y, "k") ? wf_dot(g, x, y, WF_NAMES("k")) : wf_cumsum(g, x, "k", false);
    }
}

static wf_value *grow(body *b)
{
    wf_graph *g = b->g;
    wf_value *x = some_value(b);
    wf_value *y = some_value(b);
    switch (below(b, 7)) {
    case 0:
        return wf_add(g, x, y);
    case 1:
        return wf_sub(g, x, y);
    case 2:
        return wf_mul(g, x, wf_tanh(g, y));
    case 3:
        return wf_div(g, x, wf_offset(g, wf_square(g, y), 1));
    case 4:
        return wf_where(g, wf_gt(g, x, wf_scalar(g, 0.05)), wf_log(g, x), y);
    default:
        return has(x, "k") ? grow_along(b, x, y) : wf_neg(g, x);
    }
}

static wf_value *shaped_as(wf_graph *g, wf_value *x, const wf_value *like)
{
    require(x && like);
    const wf_shape extra = wf_shape_minus(&x->shape, &like->shape);
    const wf_names names = wf_shape_names(&extra);
    return wf_broadcast(g, wf_sum(g, x, &names), &like->shape);
}

/* `given` has the carries, which this replaces, then the slices and the captured values. Half of
 * the carries are totals or affine, or else few would be. Returns what the turn emits. */
static wf_value *build_turn(wf_graph *g, uint64_t seed, wf_value **given)
{
    body b = {g, wf_random_start((wf_key){seed}, 0, 0), CARRIES + SCANNED + CAPTURED};
    memcpy(b.values, given, (size_t)b.count * sizeof *given);
    for (; b.count < WF_COUNT(b.values); b.count++)
        b.values[b.count] = grow(&b);
    for (int i = 0; i < CARRIES; i++) {
        wf_value *next = shaped_as(g, some_value(&b), given[i]);
        const int64_t form = below(&b, 4);
        if (form == 0)
            next = wf_add(g, given[i], next);
        if (form == 1)
            next = wf_sub(g, next, wf_mul(g, given[i], given[CARRIES]));
        given[i] = next;
    }
    return some_value(&b);
}

static void make_inputs(wf_graph *g, int64_t width, wf_value **inputs)
{
    const wf_dim t = {"t", TURNS};
    const wf_dim k = {"k", width};
    const wf_shape shapes[] = {
        {0}, {1, {k}}, {1, {t}}, {2, {k, t}}, {0}, {2, {{"j", 2}, k}},
    };
    for (int i = 0; i < WF_COUNT(shapes); i++)
        inputs[i] = wf_input(g, wf_format("x%d", i).text, WF_FLOAT64, &shapes[i]);
}

/* Every result counts, and each emitted turn differently. */
static test_trial trial_of_results(wf_graph *g, wf_value *const *last, wf_value *emitted)
{
    wf_value *weights = wf_sin(g, wf_offset(g, counting(g, (wf_dim){"t", TURNS}), 1));
    wf_value *y = wf_add(g, wf_sum(g, wf_mul(g, emitted, weights), NULL), last[0]);
    return trial_of("a random body", g, wf_add(g, y, last[1]));
}

static test_trial scanned_trial(uint64_t seed, int64_t width, bool reverse)
{
    wf_graph *g = new_graph(WF_FLOAT64);
    wf_value *given[CARRIES + SCANNED + CAPTURED];
    make_inputs(g, width, given);
    wf_scan *scan = wf_scan_begin(g, "t", reverse);
    for (int i = 0; i < CARRIES + SCANNED; i++)
        given[i] = i < CARRIES ? wf_scan_carry(scan, given[i]) : wf_scan_each(scan, given[i]);
    wf_value *emitted = build_turn(wf_scan_body(scan), seed, given);
    wf_scan_end(scan, given, &emitted, 1, given, &emitted);
    return trial_of_results(g, given, emitted);
}

static test_trial unrolled_trial(uint64_t seed, int64_t width, bool reverse)
{
    wf_graph *g = new_graph(WF_FLOAT64);
    wf_value *inputs[CARRIES + SCANNED + CAPTURED];
    wf_value *given[WF_COUNT(inputs)];
    make_inputs(g, width, inputs);
    memcpy(given, inputs, sizeof given);
    wf_value *emitted = wf_scalar(g, 0);
    for (int i = 0; i < TURNS; i++) {
        const int turn = reverse ? TURNS - 1 - i : i;
        wf_value *at = wf_fill(g, WF_INT32, WF_SCALAR, turn);
        for (int j = CARRIES; j < CARRIES + SCANNED; j++)
            given[j] = wf_gather(g, inputs[j], at, "t");
        wf_value *place = wf_one_hot(g, at, (wf_dim){"t", TURNS});
        emitted = wf_add(g, emitted, wf_mul(g, place, build_turn(g, seed, given)));
    }
    return trial_of_results(g, given, emitted);
}

static void random_bodies_agree_with_their_unrolled_loops(void **state)
{
    (void)state;
    const wf_sharding split[] = {sharding_of("a:2", "t:a"), sharding_of("a:2", "k:a")};
    for (uint64_t seed = 0; seed < BODIES; seed++) {
        const int64_t width = seed % 3 ? 3 : 9; /* which puts the turns last, or first */
        test_trial scanned = scanned_trial(seed, width, seed % 2);
        test_trial unrolled = unrolled_trial(seed, width, seed % 2);
        test_results want;
        trial_run(&unrolled, NULL, &want);
        for (int pass = 0; pass < (seed % 5 ? 1 : 3); pass++) {
            test_results got;
            require(trial_run(&scanned, pass ? &split[pass - 1] : NULL, &got));
            assert_results_agree(&scanned, &got, &want, 1e-10, wf_format("%d", (int)seed).text);
            results_free(&got);
        }
        results_free(&want);
        trial_free(&scanned);
        trial_free(&unrolled);
    }
}

/* The steps that run in each turn, in all the loops that a scan and its gradient become. */
static int64_t steps_in_loops(wf_graph *g, wf_value *(*bend)(wf_graph *, wf_value *))
{
    wf_value *inputs[] = {wf_example_input(g, WF_SCALAR), wf_example_input(g, WF_SCALAR)};
    wf_scan *scan = wf_scan_begin(g, "t", false);
    wf_graph *b = wf_scan_body(scan);
    wf_value *level = wf_scan_carry(scan, wf_scalar(g, 1));
    wf_value *x = wf_scan_each(scan, wf_example_input(g, WF_SHAPE({"t", 50})));
    wf_value *shock = wf_square(b, wf_sub(b, x, wf_exp(b, inputs[0])));
    wf_value *next = bend(b, wf_add(b, shock, wf_mul(b, wf_sigmoid(b, inputs[1]), level)));
    wf_value *emitted = wf_log(b, wf_softplus(b, level));
    wf_scan_end(scan, &next, &emitted, 1, &next, &emitted);
    wf_value *outputs[3] = {wf_sum(g, emitted, NULL)};
    wf_gradients(g, outputs, NULL, 1, inputs, 2, outputs + 1);
    wf_error err = {0};
    const wf_sharding one = sharding_of("a:1", "");
    wf_program *program = wf_lower(&(wf_request){g, outputs, 3}, &one, &err);
    assert_ok(program, err);
    int64_t steps = 0;
    for (int64_t i = 0; i < program->steps.count; i++) {
        const wf_program *loop = program->steps.items[i].body;
        steps += loop ? loop->steps.count - loop->setup_count : 0;
    }
    wf_program_free(program);
    return steps;
}

static void a_loop_keeps_only_what_waits_for_the_turn_before(void **state)
{
    assert_in_range(steps_in_loops(*state, wf_tanh), 1, 3); /* multiply, add, tanh */
}

static void an_affine_carry_needs_no_loop(void **state)
{
    assert_int_equal(steps_in_loops(*state, wf_neg), 0);
}

static void a_scan_of_no_turns_gives_its_start(void **state)
{
    wf_graph *g = *state;
    wf_scan *scan = wf_scan_begin(g, "t", true);
    wf_graph *b = wf_scan_body(scan);
    wf_value *carries[3];
    for (int i = 0; i < WF_COUNT(carries); i++)
        carries[i] = wf_scan_carry(scan, wf_scalar(g, i + 1));
    wf_value *x = wf_scan_each(scan, wf_fill(g, WF_FLOAT64, WF_SHAPE({"t", 0}), 0));
    wf_value *next[] = {wf_add(b, carries[0], x), wf_mul(b, carries[1], x), wf_sin(b, carries[2])};
    wf_scan_end(scan, next, NULL, 0, next, NULL);
    for (int i = 0; i < WF_COUNT(next); i++)
        assert_values(g, next[i], VALUES(i + 1));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_bodies_agree_with_their_unrolled_loops),
        GRAPH_TEST(a_loop_keeps_only_what_waits_for_the_turn_before),
        GRAPH_TEST(an_affine_carry_needs_no_loop),
        GRAPH_TEST(a_scan_of_no_turns_gives_its_start),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
