/* Drivers on device threads. They only record what they see, as cmocka asserts on one thread. */
#include "src/engine/shelf.h"
#include "tests/support/graphs.h"

enum { MOST_DEVICES = 32, ROUNDS = 50, LONG_SUM = 1000 };

typedef struct {
    const wf_executable *program;
    int team_size;
    int failing; /* the device that fails half-way, or -1 */
    double seen[MOST_DEVICES];
} job;

static double *seen_by(job *work, const wf_device *device)
{
    return &work->seen[wf_device_team(device) * work->team_size + wf_device_index(device)];
}

/* An engine whose program sums the 35 elements of its input, split over the mesh. */
static wf_engine *start(wf_graph *g, const char *mesh, int teams, wf_output_form form, job *work)
{
    wf_error err = {0};
    const wf_sharding sharding = sharding_of(mesh, "i:a;j:b");
    wf_value *x = wf_input(g, "x", WF_FLOAT64, WF_SHAPE({"i", 5}, {"j", 7}));
    wf_value *total = wf_sum(g, x, NULL);
    wf_engine *engine = wf_engine_new(&sharding, teams, &err);
    assert_ok(engine, err);
    *work = (job){wf_engine_load(engine, &(wf_request){g, &total, 1, form}, &err),
                  wf_device_count(&sharding), -1};
    assert_ok(work->program, err);
    return engine;
}

/* Each round fills x with its number times the team's, both from 1, and adds up the output. */
static bool sum_rounds(wf_device *device, void *context, wf_error *err)
{
    job *work = context;
    *seen_by(work, device) = 0;
    for (int round = 1; round <= ROUNDS; round++) {
        if (round == ROUNDS / 2 && wf_device_index(device) == work->failing)
            return wf_fail(err, "device %d gives up", work->failing);
        wf_view_fill(wf_device_input(device, work->program, 0),
                     round * (wf_device_team(device) + 1));
        if (!wf_device_call(device, work->program, (wf_key){0}, err))
            return false;
        *seen_by(work, device) += *(double *)wf_device_output(device, work->program, 0)->data;
    }
    return true;
}

static const double each_element = ROUNDS * (ROUNDS + 1) / 2.0;

static void thirty_two_devices_agree_though_some_hold_nothing(void **state)
{
    job work;
    wf_error err = {0};
    wf_engine *engine = start(*state, "a:8;b:4", 1, WF_OUTPUTS_SPLIT, &work);
    assert_ok(wf_engine_run(engine, sum_rounds, &work, &err), err);
    for (int i = 0; i < MOST_DEVICES; i++) {
        assert_close(work.seen[i], 35 * each_element, 0, 0);
        assert_int_equal(wf_engine_traffic(engine, i).collectives[0], ROUNDS);
    }
    wf_engine_free(engine);
}

static void teams_keep_their_sums_apart(void **state)
{
    job work;
    wf_error err = {0};
    wf_engine *engine = start(*state, "a:2", 3, WF_OUTPUTS_SPLIT, &work);
    assert_ok(wf_engine_run(engine, sum_rounds, &work, &err), err);
    const double times[] = {1, 1, 2, 2, 3, 3};
    for (int i = 0; i < WF_COUNT(times); i++)
        assert_close(work.seen[i], times[i] * 35 * each_element, 0, 0);
    wf_engine_free(engine);
}

static void an_unreduced_output_is_each_devices_own_term(void **state)
{
    job work;
    wf_error err = {0};
    wf_engine *engine = start(*state, "a:2", 1, WF_OUTPUTS_UNREDUCED, &work);
    assert_ok(wf_engine_run(engine, sum_rounds, &work, &err), err);
    assert_close(work.seen[0], 2 * 7 * each_element, 0, 0);
    assert_close(work.seen[1], 3 * 7 * each_element, 0, 0);
    assert_int_equal(wf_engine_traffic(engine, 0).collectives[0], 0);
    wf_engine_free(engine);
}

static void a_failure_on_any_device_stops_all_and_the_engine_recovers(void **state)
{
    job work;
    wf_engine *engine = start(*state, "a:2;b:3", 1, WF_OUTPUTS_SPLIT, &work);
    for (int failing = 0; failing < work.team_size; failing++) {
        wf_error err = {0};
        work.failing = failing;
        assert_false(wf_engine_run(engine, sum_rounds, &work, &err));
        assert_string_equal(err.message, wf_format("device %d gives up", failing).text);
        work.failing = -1;
        assert_ok(wf_engine_run(engine, sum_rounds, &work, &err), err);
        assert_close(work.seen[failing], 35 * each_element, 0, 0);
    }
    wf_engine_free(engine);
}

/* Terms whose sum depends on the order of adding: as a tree it is 1, and from left to right 2. */
static bool sum_touchy_terms(wf_device *device, void *context, wf_error *err)
{
    static const double terms[] = {1e16, 1, -1e16, 1, 1};
    double values[LONG_SUM];
    for (int i = 0; i < LONG_SUM; i++)
        values[i] = terms[wf_device_index(device)];
    if (!wf_device_sum(device, values, LONG_SUM, err))
        return false;
    for (int i = 0; i < LONG_SUM; i++)
        *seen_by(context, device) += values[i];
    return true;
}

static void a_sum_over_devices_is_one_fixed_tree(void **state)
{
    job work;
    wf_error err = {0};
    wf_engine *engine = start(*state, "a:5", 1, WF_OUTPUTS_SPLIT, &work);
    assert_ok(wf_engine_run(engine, sum_touchy_terms, &work, &err), err);
    for (int i = 0; i < work.team_size; i++)
        assert_close(work.seen[i], LONG_SUM, 0, 0);
    wf_engine_free(engine);
}

static void a_missing_or_misshapen_feed_is_named(void **state)
{
    job work;
    wf_error err = {0};
    wf_bundle feeds = {0};
    wf_tensor *total = NULL;
    wf_engine *engine = start(*state, "a:2", 1, WF_OUTPUTS_SPLIT, &work);
    assert_false(wf_engine_call(engine, work.program, &feeds, (wf_key){0}, &total, &err));
    assert_contains(err.message, "no value is given for the input 'x'");
    wf_tensor *x = seeded_tensor(WF_FLOAT64, WF_SHAPE({"i", 5}), "x");
    assert_ok(wf_bundle_put(&feeds, "x", x, &err), err);
    assert_false(wf_engine_call(engine, work.program, &feeds, (wf_key){0}, &total, &err));
    assert_contains(err.message, "[i=5, j=7], but is given float64 [i=5]");
    wf_tensor_unref(x);
    wf_bundle_clear(&feeds);
    wf_engine_free(engine);
}

typedef struct {
    wf_executable *programs[2];
    double seen[4];
} turns;

static bool take_turns(wf_device *device, void *context, wf_error *err)
{
    turns *t = context;
    for (int i = 0; i < WF_COUNT(t->seen); i++) {
        wf_view_fill(wf_device_input(device, t->programs[i % 2], 0), i + 1);
        if (!wf_device_call(device, t->programs[i % 2], (wf_key){0}, err))
            return false;
        if (wf_device_index(device) == 0)
            t->seen[i] = *(const double *)wf_device_output(device, t->programs[i % 2], 0)->data;
    }
    return true;
}

/* Each sums x times a table that its setup makes, which the other's then overwrites. */
static void programs_that_take_turns_need_the_memory_of_the_larger(void **state)
{
    (void)state;
    wf_error err = {0};
    const wf_sharding sharding = sharding_of("a:2", "i:a");
    wf_engine *engine = wf_engine_new(&sharding, 1, &err);
    assert_ok(engine, err);
    turns t = {0};
    wf_memory_need needs[2];
    for (int i = 0; i < 2; i++) {
        wf_graph *g = new_graph(WF_FLOAT64);
        const wf_dim dim = {"i", i == 0 ? 100 : 300};
        wf_value *table = wf_offset(g, wf_range(g, dim), i);
        wf_value *total = wf_dot(g, wf_input(g, "x", WF_FLOAT64, WF_SHAPE(dim)), table, NULL);
        t.programs[i] =
            wf_engine_prepare(engine, &(wf_request){g, &total, 1, WF_OUTPUTS_WHOLE}, &err);
        assert_ok(t.programs[i] && wf_engine_need(engine, t.programs + i, 1, &needs[i], &err), err);
        wf_graph_free(g);
    }
    wf_memory_need both;
    assert_ok(wf_engine_need(engine, t.programs, 2, &both, &err) &&
                  wf_engine_place(engine, t.programs, 2, &err) &&
                  wf_engine_run(engine, take_turns, &t, &err),
              err);
    assert_true(needs[0].working < needs[1].working && both.working == needs[1].working);
    for (int i = 0; i < WF_COUNT(t.seen); i++)
        assert_close(t.seen[i], (i + 1) * (i % 2 ? 45150 : 4950), 0, 0);
    wf_engine_free(engine);
}

/* Checks the sum of size to 2 size - 1, by a program whose setup makes the table. Returns whether
 * the shelf had it. */
static bool sum_from_shelf(wf_shelf *shelf, wf_engine *engine, int64_t size)
{
    wf_error err = {0};
    const wf_shelf_key key = {{size}};
    wf_executable *program = wf_shelf_find(shelf, &key);
    const bool found = program != NULL;
    wf_graph *g = new_graph(WF_FLOAT64);
    wf_value *table = wf_offset(g, wf_range(g, (wf_dim){"i", size}), (double)size);
    wf_value *x = wf_input(g, "x", WF_FLOAT64, WF_SCALAR);
    wf_value *total = wf_sum(g, wf_maximum(g, x, table), WF_NAMES("i"));
    if (!found)
        program = wf_shelf_load(shelf, engine, &key, &(wf_request){g, &total, 1}, &err);
    wf_graph_free(g);
    wf_bundle feeds = {0};
    wf_tensor *zero = wf_tensor_new(WF_FLOAT64, WF_SCALAR, &(double){0}, &err);
    wf_tensor *result = NULL;
    assert_ok(program && zero && wf_bundle_put(&feeds, "x", zero, &err) &&
                  wf_engine_call(engine, program, &feeds, (wf_key){0}, &result, &err),
              err);
    assert_close(*(const double *)wf_tensor_data(result), (double)(size * (3 * size - 1)) / 2, 0,
                 0);
    wf_tensor_unref(result);
    wf_tensor_unref(zero);
    wf_bundle_clear(&feeds);
    return found;
}

static void a_shelf_keeps_the_latest_programs_that_fit_its_memory(void **state)
{
    (void)state;
    wf_error err = {0};
    const wf_sharding sharding = sharding_of("a:2", "i:a");
    wf_engine *engine = wf_engine_new(&sharding, 1, &err);
    assert_ok(engine, err);
    wf_shelf shelf = {0};
    assert_false(sum_from_shelf(&shelf, engine, 10));
    assert_false(sum_from_shelf(&shelf, engine, 500));
    assert_false(sum_from_shelf(&shelf, engine, 10));
    for (int i = 1; i < WF_SHELF_PROGRAMS; i++) {
        assert_false(sum_from_shelf(&shelf, engine, 10 + i));
        assert_true(sum_from_shelf(&shelf, engine, 10));
    }
    assert_true(sum_from_shelf(&shelf, engine, 11));
    assert_false(sum_from_shelf(&shelf, engine, 500));
    assert_true(sum_from_shelf(&shelf, engine, 11));
    wf_engine_free(engine);
}

static bool call_once(wf_device *device, void *program, wf_error *err)
{
    return wf_device_call(device, program, (wf_key){0}, err);
}

/* All 12 tokens choose the first of 4 experts, which has room for `room` * 3. */
static bool send_all_to_one(double room, wf_error *err)
{
    wf_graph *g = new_graph(WF_FLOAT64);
    const wf_shape *pairs = WF_SHAPE({"batch", 12}, {"k", 1});
    wf_value *x = wf_uniform(g, "x", WF_SHAPE({"batch", 12}, {"d", 2}));
    wf_value *ids = wf_cast(g, wf_floor(g, wf_uniform(g, "ids", pairs)), WF_INT32);
    const wf_routing routing = wf_route(g, ids, (wf_dim){"choice", 4}, "experts", "rows", room);
    wf_value *weights = wf_uniform(g, "w", WF_SHAPE({"experts", 4}, {"d", 2}, {"e", 2}));
    wf_value *rows = wf_grouped_product(g, wf_dispatch(g, &routing, x), weights);
    wf_value *y = wf_combine(g, &routing, rows, wf_scalar(g, 1));
    const wf_sharding sharding = sharding_of("a:4", "batch:a;experts:a");
    wf_engine *engine = wf_engine_new(&sharding, 1, err);
    wf_executable *program = engine ? wf_engine_load(engine, &(wf_request){g, &y, 1}, err) : NULL;
    const bool ok = program && wf_engine_run(engine, call_once, program, err);
    wf_engine_free(engine);
    wf_graph_free(g);
    return ok;
}

static void more_rows_than_a_routing_has_room_for_fail_the_call(void **state)
{
    (void)state;
    wf_error err = {0};
    assert_ok(send_all_to_one(4, &err), err);
    assert_false(send_all_to_one(1, &err));
    assert_contains(err.message, "'rows' got more rows than its routing has room for");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GRAPH_TEST(thirty_two_devices_agree_though_some_hold_nothing),
        GRAPH_TEST(teams_keep_their_sums_apart),
        GRAPH_TEST(an_unreduced_output_is_each_devices_own_term),
        GRAPH_TEST(a_failure_on_any_device_stops_all_and_the_engine_recovers),
        GRAPH_TEST(a_sum_over_devices_is_one_fixed_tree),
        GRAPH_TEST(a_missing_or_misshapen_feed_is_named),
        cmocka_unit_test(programs_that_take_turns_need_the_memory_of_the_larger),
        cmocka_unit_test(a_shelf_keeps_the_latest_programs_that_fit_its_memory),
        cmocka_unit_test(more_rows_than_a_routing_has_room_for_fail_the_call),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
