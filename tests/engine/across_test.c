/* Engines across ranks: all but the collectives of programs. */
#include <math.h>
#include <time.h>

#include "src/base/memory.h"
#include "src/base/system.h"
#include "src/engine/profile.h"
#include "tests/support/graphs.h"
#include "tests/support/ranks.h"

enum { ROWS = 5, COLUMNS = 7, ELEMENTS = ROWS * COLUMNS, MOST_TEAMS = 4, LONG_SUM = 600 };

typedef struct {
    const char *mesh;
    int teams;
    int ranks;
} deal;

/* Uneven, with teams inside a rank and astride, with replicas, and with ranks left over. */
static const deal deals[] = {
    {"a:3", 1, 2},     {"a:2;b:2", 1, 2}, {"a:2", 4, 3},     {"a:1", 3, 2},
    {"a:2;b:3", 2, 3}, {"c:2;b:2", 1, 3}, {"a:5;c:1", 1, 4}, {"a:2", 1, 3},
};

/* What one rank has. Its program adds its input x to the variable v, and gives twice the old v. */
typedef struct {
    wf_ranks *ranks;
    wf_engine *engine;
    const wf_executable *program;
    int team_size;
    int teams;
    test_job *job;
    double fetched[MOST_TEAMS][ELEMENTS];
    bool has_team[MOST_TEAMS];
    int steps;     /* that its leader has seen done */
    int stop_step; /* before which the last device's rank is interrupted */
} bench;

typedef bool bench_work(bench *b, wf_error *err);

typedef struct {
    deal deal;
    wf_sharding sharding;
    wf_request request;
    wf_tensor *start; /* 0, 1, 2, ... */
    bench_work *work;
    test_job job;
} trial_across;

static bool set_up_and_work(wf_ranks *ranks, void *context, wf_error *err)
{
    trial_across *t = context;
    bench b = {ranks, wf_engine_new_across(ranks, &t->sharding, t->deal.teams, err),
               .team_size = wf_device_count(&t->sharding), .teams = t->deal.teams, .job = &t->job};
    b.program = b.engine ? wf_engine_load(b.engine, &t->request, err) : NULL;
    const bool ok = b.program && wf_engine_set(b.engine, "v", t->start, err) && t->work(&b, err);
    wf_engine_free(b.engine);
    return ok;
}

static void on_every_deal(wf_graph *g, bench_work *work)
{
    wf_error err = {0};
    const wf_shape *shape = WF_SHAPE({"i", ROWS}, {"j", COLUMNS});
    wf_value *v = wf_variable(g, "v", wf_fill(g, WF_FLOAT64, shape, 0), true);
    wf_value *old = wf_scale(g, v, 2);
    const wf_write write = {v, wf_add(g, v, wf_input(g, "x", WF_FLOAT64, shape))};
    wf_tensor *start = wf_tensor_new(WF_FLOAT64, shape, NULL, &err);
    assert_ok(start, err);
    for (int i = 0; i < ELEMENTS; i++)
        ((double *)wf_tensor_edit(start))[i] = i;
    for (const deal *d = deals; d < deals + WF_COUNT(deals); d++) {
        trial_across t = {*d,
                          sharding_of(d->mesh, "i:a;j:b"),
                          {g, &old, 1, WF_OUTPUTS_SPLIT, &write, 1},
                          start,
                          work,
                          {d->ranks}};
        if (run_job(&t.job, set_up_and_work, &t) > 0)
            test_fail("%d of %s on %d ranks: %s", d->teams, d->mesh, d->ranks,
                      t.job.errors[0].message);
    }
    wf_tensor_unref(start);
}

static bool is_line(const double *values, int count, double slope, double offset, wf_error *err)
{
    for (int i = 0; i < count; i++)
        if (values[i] != slope * i + offset)
            return wf_fail(err, "element %d is %g, not %g", i, values[i], slope * i + offset);
    return true;
}

static bool variable_is_moved_by(const bench *b, double offset, wf_error *err)
{
    wf_tensor *v = wf_engine_get(b->engine, "v", err);
    const bool ok = v && is_line(wf_tensor_data(v), ELEMENTS, 1, offset, err);
    wf_tensor_unref(v);
    return ok;
}

static bool read_spans(bench *b, wf_error *err)
{
    const bool leads = wf_ranks_index(b->ranks) == 0;
    bool ok = variable_is_moved_by(b, 0, err);
    for (int first = 0; ok && first < ELEMENTS; first += 4) {
        const int count = (int)wf_min_i64(ELEMENTS - first, 17);
        double read[ELEMENTS] = {0};
        double collected[ELEMENTS] = {0};
        ok = wf_engine_read(b->engine, 0, first, count, read, err) &&
             is_line(read, count, 1, first, err) &&
             wf_engine_collect(b->engine, 0, first, count, leads ? collected : NULL, err) &&
             (!leads || is_line(collected, count, 1, first, err));
    }
    return ok;
}

static void variables_are_read_whole_by_all_ranks_or_by_the_first(void **state)
{
    on_every_deal(*state, read_spans);
}

static bool spoil_each_element(bench *b, wf_error *err)
{
    bool ok = wf_engine_check_finite(b->engine, "none", err);
    for (int i = 0; ok && i < ELEMENTS; i += 2) {
        wf_error why = {0};
        wf_engine_write(b->engine, 0, i, 1, &(double){i % 4 ? NAN : INFINITY});
        ok = rank_checks(!wf_engine_check_finite(b->engine, "none", &why), err) &&
             rank_checks(strcmp(why.message, "'v' is no longer finite") == 0, err) &&
             wf_engine_check_finite(b->engine, "v", err);
        wf_engine_write(b->engine, 0, i, 1, &(double){0});
    }
    return ok;
}

static void all_ranks_learn_of_an_element_that_is_not_finite(void **state)
{
    on_every_deal(*state, spoil_each_element);
}

static bool call_from_outside(bench *b, wf_error *err)
{
    wf_tensor *x = wf_engine_get(b->engine, "v", err);
    wf_bundle feeds = {0};
    wf_tensor *doubled = NULL;
    const bool ok = x && wf_bundle_put(&feeds, "x", x, err) &&
                    wf_engine_call(b->engine, b->program, &feeds, (wf_key){0}, &doubled, err) &&
                    is_line(wf_tensor_data(doubled), ELEMENTS, 2, 0, err);
    wf_tensor_unref(doubled);
    wf_tensor_unref(x);
    wf_bundle_clear(&feeds);
    return ok;
}

static void a_call_gives_its_outputs_to_every_rank(void **state)
{
    on_every_deal(*state, call_from_outside);
}

static bool add(const bench *b, wf_device *device, double amount, wf_error *err)
{
    wf_view_fill(wf_device_input(device, b->program, 0), amount);
    return wf_device_attempt(device, b->program, (wf_key){0}, err);
}

static bool add_and_fetch(wf_device *device, void *context, wf_error *err)
{
    bench *b = context;
    const int team = wf_device_team(device);
    if (!add(b, device, team, err) || !add(b, device, 0, err))
        return false;
    wf_device_fetch(device, b->program, 0, b->fetched[team]);
    if (wf_device_leads(device))
        b->has_team[team] = !b->has_team[team];
    return true;
}

static bool fetch_by_teams(bench *b, wf_error *err)
{
    bool ok = wf_engine_run(b->engine, add_and_fetch, b, err);
    const int own = wf_ranks_index(b->ranks);
    for (int team = 0; ok && team < b->teams; team++) {
        const bool is_here = wf_engine_rank_of(b->engine, team * b->team_size) <= own &&
                             wf_engine_rank_of(b->engine, (team + 1) * b->team_size - 1) >= own;
        ok = rank_checks(b->has_team[team] == is_here, err) &&
             (!is_here || is_line(b->fetched[team], ELEMENTS, 2, 2 * team, err));
    }
    for (int i = 0; ok && i < wf_engine_device_count(b->engine); i++)
        ok = rank_checks(wf_engine_busy_time(b->engine, i).arithmetic > 0, err);
    return ok;
}

static void every_rank_of_a_team_has_a_leader_and_fetches_the_whole(void **state)
{
    on_every_deal(*state, fetch_by_teams);
}

/* Of very different sizes, so that the order of adding shows. */
static bool sum_terms(wf_device *device, void *context, wf_error *err)
{
    double(*sums)[LONG_SUM] = context;
    double values[LONG_SUM];
    for (int i = 0; i < LONG_SUM; i++) {
        const int key[] = {wf_device_team(device), wf_device_index(device), i};
        values[i] = 1 / (double)(wf_hash(key, sizeof key, 0) % 1000 + 1);
    }
    if (!wf_device_sum(device, NULL, 0, err) || !wf_device_sum(device, values, LONG_SUM, err))
        return false;
    if (wf_device_leads(device))
        memcpy(sums[wf_device_team(device)], values, sizeof values);
    return true;
}

static bool sum_both_ways(bench *b, wf_error *err)
{
    double across[MOST_TEAMS][LONG_SUM] = {0};
    double alone[MOST_TEAMS][LONG_SUM] = {0};
    wf_engine *threads = wf_engine_new(wf_engine_sharding(b->engine), b->teams, err);
    bool ok = threads && wf_engine_run(threads, sum_terms, alone, err) &&
              wf_engine_run(b->engine, sum_terms, across, err) &&
              wf_ranks_merge(b->ranks, across, sizeof across, err);
    for (int i = 0; ok && i < MOST_TEAMS * LONG_SUM; i++)
        ok = rank_checks(across[i / LONG_SUM][i % LONG_SUM] == alone[i / LONG_SUM][i % LONG_SUM],
                         err);
    wf_engine_free(threads);
    return ok;
}

static void a_sum_has_the_bits_that_it_has_in_threads(void **state)
{
    on_every_deal(*state, sum_both_ways);
}

/* Those that do not fail go on for ever, even in teams that never wait for another rank. */
static bool add_until_one_fails(wf_device *device, void *context, wf_error *err)
{
    const bench *b = context;
    const bool is_last =
        wf_device_team(device) == b->teams - 1 && wf_device_index(device) == b->team_size - 1;
    for (int step = 0; !is_last || step < 3; step++)
        if (!add(b, device, 0, err))
            return false;
    return wf_fail(err, "the last gives up");
}

static bool fail_and_go_on(bench *b, wf_error *err)
{
    const int rank = wf_engine_rank_of(b->engine, wf_engine_device_count(b->engine) - 1);
    wf_error why = {0};
    wf_error expected;
    wf_error_set(&expected, WF_FAILED, "rank %d (on %s): the last gives up", rank,
                 wf_ranks_place(b->ranks, rank).host);
    return rank_checks(!wf_engine_run(b->engine, add_until_one_fails, b, &why), err) &&
           rank_checks(wf_same(why.message, expected.message), err) && fetch_by_teams(b, err);
}

static void a_failure_on_one_device_stops_all_ranks_and_they_recover(void **state)
{
    on_every_deal(*state, fail_and_go_on);
}

static bool add_until_interrupted(wf_device *device, void *context, wf_error *err)
{
    bench *b = context;
    for (int step = 0;; step++) {
        if (step == b->stop_step && wf_device_index(device) == b->team_size - 1)
            atomic_store(&b->job->interrupts[wf_ranks_index(b->ranks)], true);
        if (!add(b, device, 1, err))
            return false;
        if (wf_device_leads(device))
            b->steps++;
    }
}

static bool interrupt_often(bench *b, wf_error *err)
{
    bool ok = true;
    for (int round = 0; ok && b->teams == 1 && round < 30; round++) {
        wf_error why = {0};
        b->stop_step = round % 3;
        wf_engine_run(b->engine, add_until_interrupted, b, &why);
        atomic_store(&b->job->interrupts[wf_ranks_index(b->ranks)], false);
        int steps = b->steps;
        ok = rank_checks(why.status == WF_INTERRUPTED, err) &&
             wf_ranks_broadcast(b->ranks, 0, &steps, sizeof steps, err) &&
             rank_checks(steps == b->steps || wf_ranks_index(b->ranks) >= b->team_size, err) &&
             variable_is_moved_by(b, steps, err);
    }
    return ok;
}

static void after_an_interrupt_all_devices_have_written_or_none(void **state)
{
    on_every_deal(*state, interrupt_often);
}

static bool take_turn(void *context, wf_device *device, int64_t turn, wf_error *err)
{
    (void)turn;
    return add(context, device, 1, err);
}

static double bytes_in(const json_t *profile)
{
    const json_t *ops = json_object_get(profile, "ops");
    double bytes = 0;
    for (size_t i = 0; i < json_array_size(ops); i++)
        bytes += json_number_value(json_object_get(json_array_get(ops, i), "bytes"));
    return bytes;
}

static bool profile_across(wf_ranks *ranks, void *context, wf_error *err)
{
    const trial_across *t = context;
    bench b = {ranks, wf_engine_new_across(ranks, &t->sharding, 1, err)};
    b.program = b.engine ? wf_engine_load(b.engine, &t->request, err) : NULL;
    json_t *profile =
        b.program ? wf_engine_profile(b.engine, &(wf_workload){"step", 3, &b, take_turn}, err)
                  : NULL;
    const json_t *last = json_array_get(json_object_get(profile, "devices"), 2);
    const bool ok = profile &&
                    rank_checks(bytes_in(profile) == 2 * ELEMENTS * sizeof(double), err) &&
                    rank_checks(json_number_value(json_object_get(last, "computing")) > 0, err);
    json_decref(profile);
    wf_engine_free(b.engine);
    return ok;
}

static void a_profile_counts_the_devices_of_all_ranks(void **state)
{
    wf_graph *g = *state;
    wf_value *y = wf_exp(g, wf_input(g, "x", WF_FLOAT64, WF_SHAPE({"i", ELEMENTS})));
    run_ranks(2, profile_across,
              &(trial_across){.sharding = sharding_of("a:3", "i:a"), .request = {g, &y, 1}});
}

static bool need_a_share(bench *b, wf_error *err)
{
    wf_graph *g = wf_graph_new(WF_FLOAT64, err);
    if (!g)
        return false;
    wf_value *w = wf_variable(g, "w", wf_fill(g, WF_FLOAT64, WF_SHAPE({"k", 100}), 0), true);
    wf_executable *program = wf_engine_prepare(b->engine, &(wf_request){g, &w, 1}, err);
    int64_t own = 0;
    for (int i = 0; i < wf_engine_device_count(b->engine); i++)
        own += wf_engine_rank_of(b->engine, i) == wf_ranks_index(b->ranks);
    wf_memory_need need;
    const bool ok = program && wf_engine_need(b->engine, &program, 1, &need, err) &&
                    rank_checks(need.weights == own * 800, err);
    wf_graph_free(g);
    return ok;
}

static void a_rank_needs_memory_only_for_its_own_devices(void **state)
{
    on_every_deal(*state, need_a_share);
}

static bool load_own_program(wf_ranks *ranks, void *context, wf_error *err)
{
    const wf_request *requests = context;
    wf_engine *engine = wf_engine_new_across(ranks, NULL, 2, err);
    const bool ok = engine && wf_engine_load(engine, &requests[wf_ranks_index(ranks)], err);
    wf_engine_free(engine);
    return ok;
}

static void ranks_that_lower_different_programs_load_none(void **state)
{
    wf_graph *g = *state;
    wf_value *x = wf_input(g, "x", WF_FLOAT64, WF_SHAPE({"i", 3}));
    wf_value *outputs[] = {wf_scale(g, x, 2), wf_scale(g, x, 3)};
    test_job job = {2};
    wf_request requests[] = {{g, &outputs[0], 1}, {g, &outputs[1], 1}};
    assert_int_equal(run_job(&job, load_own_program, requests), 2);
    assert_contains(job.errors[0].message, "and rank 0 differ in the program");
}

enum { NAP_NANOSECONDS = 20000000 };

static bool nap_and_call(wf_device *device, void *program, wf_error *err)
{
    nanosleep(&(struct timespec){.tv_nsec = NAP_NANOSECONDS}, NULL);
    wf_view_fill(wf_device_input(device, program, 0), 1);
    return wf_device_call(device, program, (wf_key){0}, err);
}

static bool count_nap(wf_ranks *ranks, void *context, wf_error *err)
{
    const trial_across *t = context;
    wf_engine *engine = wf_engine_new_across(ranks, &t->sharding, 1, err);
    wf_executable *program = engine ? wf_engine_load(engine, &t->request, err) : NULL;
    const bool ok =
        program && wf_engine_run(engine, nap_and_call, program, err) &&
        rank_checks(wf_engine_busy_time(engine, 0).arithmetic >= NAP_NANOSECONDS * 1e-9, err);
    wf_engine_free(engine);
    return ok;
}

static wf_value *sum_of_rows(wf_graph *g)
{
    wf_value *x = wf_input(g, "x", WF_FLOAT32, WF_SHAPE({"i", 4}, {"j", 2000}));
    return wf_sum(g, x, WF_NAMES("i"));
}

static void work_before_a_collective_is_arithmetic_with_one_device_to_a_rank(void **state)
{
    wf_value *total = sum_of_rows(*state);
    trial_across t = {.sharding = sharding_of("a:2", "i:a"),
                      .request = {*state, &total, 1, WF_OUTPUTS_WHOLE}};
    run_ranks(2, count_nap, &t);
}

static bool fail_with_warning(wf_ranks *ranks, void *context, wf_error *err)
{
    const trial_across *t = context;
    wf_engine *engine = wf_engine_new_across(ranks, &t->sharding, 1, err);
    const wf_executable *program = engine ? wf_engine_prepare(engine, &t->request, err) : NULL;
    bool ok = program != NULL;
    for (int i = 0; ok && wf_executable_warning(program, i); i++)
        if (strstr(wf_executable_warning(program, i), "no effect"))
            ok = wf_fail(err, "%s", wf_executable_warning(program, i));
    wf_engine_free(engine);
    return ok;
}

static void a_deal_that_sets_the_teamwork_aside_is_warned_of(void **state)
{
    wf_value *total = sum_of_rows(*state);
    trial_across t = {.sharding = sharding_of("a:2;b:4", "i:b"),
                      .request = {*state, &total, 1, WF_OUTPUTS_WHOLE}};
    run_ranks(3, fail_with_warning, &t);
    const wf_teamwork ways[] = {{WF_ALL_REDUCE_RING}, {WF_ALL_REDUCE_TREE, true}};
    for (int i = 0; i < WF_COUNT(ways); i++) {
        test_job job = {3};
        t.sharding.teamwork = ways[i];
        run_ranks(2, fail_with_warning, &t);
        assert_int_equal(run_job(&job, fail_with_warning, &t), 3);
        assert_contains(job.errors[0].message, i ? "messages has no" : "all_reduce has no");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GRAPH_TEST(variables_are_read_whole_by_all_ranks_or_by_the_first),
        GRAPH_TEST(all_ranks_learn_of_an_element_that_is_not_finite),
        GRAPH_TEST(a_call_gives_its_outputs_to_every_rank),
        GRAPH_TEST(every_rank_of_a_team_has_a_leader_and_fetches_the_whole),
        GRAPH_TEST(a_sum_has_the_bits_that_it_has_in_threads),
        GRAPH_TEST(a_failure_on_one_device_stops_all_ranks_and_they_recover),
        GRAPH_TEST(after_an_interrupt_all_devices_have_written_or_none),
        GRAPH_TEST(a_profile_counts_the_devices_of_all_ranks),
        GRAPH_TEST(a_rank_needs_memory_only_for_its_own_devices),
        GRAPH_TEST(ranks_that_lower_different_programs_load_none),
        GRAPH_TEST(work_before_a_collective_is_arithmetic_with_one_device_to_a_rank),
        GRAPH_TEST(a_deal_that_sets_the_teamwork_aside_is_warned_of),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
