/* Estimates and the search, on a network whose dimensions have names that weft does not know. */
#include "tests/support/support.h"

#include <math.h>

#include "src/base/system.h"
#include "src/engine/plan.h"
#include "src/engine/search.h"
#include "src/graph/autodiff.h"
#include "src/graph/build.h"
#include "tests/support/machines.h"

/* Two layers and a step of descent. */
typedef struct {
    wf_graph *g;
    wf_write writes[2];
    wf_request request;
    wf_work work;
} network;

static void build(network *n, int64_t cases, int64_t inputs, int64_t units)
{
    wf_error err = {0};
    wf_graph *g = wf_graph_new(WF_FLOAT32, &err);
    assert_ok(g, err);
    wf_value *zeros = wf_fill(g, WF_FLOAT32, WF_SHAPE({"in", inputs}, {"unit", units}), 0);
    wf_value *weights[] = {wf_variable(g, "up", zeros, true), wf_variable(g, "down", zeros, true)};
    wf_value *x = wf_input(g, "x", WF_FLOAT32, WF_SHAPE({"case", cases}, {"in", inputs}));
    wf_value *hidden = wf_relu(g, wf_dot(g, x, weights[0], WF_NAMES("in")));
    wf_value *loss = wf_sum(g, wf_square(g, wf_dot(g, hidden, weights[1], WF_NAMES("unit"))), NULL);
    wf_value *gradients[2];
    wf_gradients(g, &loss, NULL, 1, weights, 2, gradients);
    *n = (network){g, .request = {g, .writes = n->writes, .write_count = 2},
                   .work = {1, {&n->request}, {1}}};
    for (int i = 0; i < 2; i++)
        n->writes[i] = (wf_write){weights[i], wf_sub(g, weights[i], gradients[i])};
    assert_ok(wf_graph_check(g, &err), err);
}

static wf_sharding parsed(const char *mesh, const char *layout)
{
    wf_error err = {0};
    wf_sharding sharding;
    assert_ok(wf_sharding_parse(&sharding, mesh, layout, &err), err);
    return sharding;
}

static wf_estimate estimate_of(const network *n, wf_machine machine, const char *mesh,
                               const char *layout)
{
    wf_error err = {0};
    wf_estimate estimate;
    const wf_sharding sharding = parsed(mesh, layout);
    assert_ok(wf_work_estimate(&n->work, &sharding, &machine, &estimate, &err), err);
    return estimate;
}

static wf_ranking found_by(wf_search search)
{
    wf_error err = {0};
    wf_ranking ranking;
    assert_ok(wf_search_layouts(&search, &ranking, &err), err);
    for (int i = 1; i < ranking.count; i++)
        assert_true(ranking.choices[i - 1].estimate.seconds <= ranking.choices[i].estimate.seconds);
    return ranking;
}

static void assert_best(wf_search search, const char *mesh, const char *layout)
{
    const wf_ranking ranking = found_by(search);
    assert_string_equal(wf_mesh_phrase(&ranking.choices->sharding).text, mesh);
    assert_string_equal(wf_layout_phrase(&ranking.choices->sharding).text, layout);
}

static void large_products_run_near_the_peak_and_thin_ones_do_not(void **state)
{
    (void)state;
    const wf_machine machine = stated_machine(1, 4);
    const int64_t inputs[] = {1024, 2};
    double shares[2];
    for (int i = 0; i < 2; i++) {
        network n;
        build(&n, 1024, inputs[i], 1024);
        const double flops = 5 * 2.0 * 1024 * 1024 * (double)inputs[i];
        shares[i] = flops / machine.rates.flops / estimate_of(&n, machine, "", "").seconds;
        wf_graph_free(n.g);
    }
    assert_true(shares[0] > 0.9 && shares[0] < 1);
    assert_true(shares[1] < 0.5);
}

static void the_slowest_device_and_the_cores_set_the_pace(void **state)
{
    (void)state;
    network n;
    build(&n, 4096, 3, 4096);
    const wf_machine machine = stated_machine(1, 4);
    const double one = estimate_of(&n, machine, "", "").seconds;
    assert_close(estimate_of(&n, machine, "a:4", "case:a").seconds, one / 4, 0.2, 0);
    assert_close(estimate_of(&n, machine, "a:16", "case:a").seconds, one / 4, 0.2, 0);
    assert_close(estimate_of(&n, machine, "a:4", "").seconds, one, 0.05, 0);
    assert_close(estimate_of(&n, machine, "a:8", "").seconds, 2 * one, 0.05, 0);
    wf_graph_free(n.g);
    build(&n, 4096, 512, 512);
    assert_true(estimate_of(&n, machine, "a:4", "case:a").seconds <
                estimate_of(&n, machine, "a:3", "case:a").seconds * 0.8);
    wf_graph_free(n.g);
}

static void the_network_costs_its_bytes_and_its_latency(void **state)
{
    (void)state;
    network n;
    build(&n, 64, 256, 512);
    wf_machine machine = stated_machine(2, 2);
    const wf_estimate usual = estimate_of(&n, machine, "a:4", "case:a");
    assert_close(usual.network_bytes, 2 * 256 * 512 * 4, 0, 0);
    assert_close(estimate_of(&n, stated_machine(1, 4), "a:4", "case:a").network_bytes, 0, 0, 0);
    assert_close(estimate_of(&n, machine, "idle:2;a:2", "case:a").network_bytes, 0, 0, 0);
    machine.bandwidth /= 2;
    assert_close(estimate_of(&n, machine, "a:4", "case:a").seconds - usual.seconds,
                 usual.network_bytes / 1.25e9, 1e-6, 0);
    machine = stated_machine(2, 2);
    machine.latency += 1;
    assert_true(estimate_of(&n, machine, "a:4", "case:a").seconds >= usual.seconds + 2);
    wf_graph_free(n.g);
}

static void the_search_splits_whatever_spares_the_most_traffic(void **state)
{
    (void)state;
    const wf_machine machine = stated_machine(1, 4);
    network n;
    build(&n, 4096, 64, 64);
    assert_best((wf_search){&n.work, &machine, parsed("x:4", "")}, "x:4", "case:x");
    wf_graph_free(n.g);
    build(&n, 8, 256, 4096);
    assert_best((wf_search){&n.work, &machine, .devices = 4}, "model:4", "unit:model");
    assert_best((wf_search){&n.work, &machine, .devices = 7}, "model:7", "unit:model");
    wf_graph_free(n.g);
    build(&n, 2, 2, 2);
    assert_best((wf_search){&n.work, &machine, .devices = 4, .or_fewer = true}, "data:1", "none");
    wf_graph_free(n.g);
}

static void no_layout_on_any_mesh_is_estimated_faster_than_the_one_found(void **state)
{
    (void)state;
    static const char *const rules[] = {"case", "in", "unit", "nothing"};
    network n;
    build(&n, 512, 384, 640);
    for (int ranks = 1; ranks <= 4; ranks += 3) {
        const wf_machine machine = stated_machine(ranks, 12 / ranks);
        double best = INFINITY;
        for (int first = 1; first <= 12; first++)
            for (int pair = 0; 12 % first == 0 && pair < 16; pair++)
                if (pair / 4 != pair % 4)
                    best = fmin(
                        best,
                        estimate_of(&n, machine, wf_format("a:%d;b:%d", first, 12 / first).text,
                                    wf_format("%s:a;%s:b", rules[pair / 4], rules[pair % 4]).text)
                            .seconds);
        const wf_ranking ranking = found_by((wf_search){&n.work, &machine, .devices = 12});
        const wf_choice *chosen = ranking.choices;
        assert_close(chosen->estimate.seconds, best, 0.006, 0);
        assert_int_equal(wf_device_count(&chosen->sharding), 12);
        const wf_estimate named = estimate_of(&n, machine, wf_mesh_phrase(&chosen->sharding).text,
                                              wf_layout_phrase(&chosen->sharding).text);
        assert_close(named.seconds, chosen->estimate.seconds, 0.001, 0);
        assert_int_equal(chosen->sharding.mesh.rank, 2);
        assert_true(ranks > 1 || named.axis_bytes[1] >= named.axis_bytes[0]);
    }
    wf_graph_free(n.g);
}

static void a_limit_on_memory_gives_a_leaner_layout_or_the_least_that_there_is(void **state)
{
    (void)state;
    const wf_machine machine = stated_machine(1, 4);
    network n;
    build(&n, 2560, 512, 1024);
    wf_search search = {&n.work, &machine, .devices = 4};
    const wf_estimate fastest = found_by(search).choices->estimate;
    search.memory_limit = fastest.memory - 1;
    const wf_ranking leaner = found_by(search);
    assert_true(leaner.too_large > 0 && leaner.choices->estimate.seconds > fastest.seconds);
    int64_t least = 0;
    wf_error err = {0};
    for (wf_ranking ranking; wf_search_layouts(&search, &ranking, &err);
         search.memory_limit = least - 1) {
        least = ranking.choices->estimate.memory;
        assert_true(least <= search.memory_limit);
    }
    search.memory_limit = 1024;
    assert_false(wf_search_layouts(&search, &(wf_ranking){0}, &err));
    assert_contains(err.message,
                    wf_format("no layout fits in 1.0 KiB a device; the least found is %s",
                              wf_format_bytes(least).text)
                        .text);
    wf_graph_free(n.g);
}

static void jobs_are_dealt_out_before_they_are_split(void **state)
{
    (void)state;
    const wf_machine machine = stated_machine(1, 4);
    network n;
    build(&n, 512, 32, 32);
    n.work.job_dim = "walker";
    const wf_search search = {&n.work, &machine, .devices = 4};
    n.work.jobs = 4;
    assert_best(search, "walker:4", "walker:walker");
    n.work.jobs = 2;
    assert_best(search, "walker:2;data:2", "walker:walker;case:data");
    n.work.jobs = 1;
    assert_best(search, "data:4", "case:data");
    wf_graph_free(n.g);
    build(&n, 2, 2, 2);
    n.work.job_dim = "walker";
    n.work.jobs = 3;
    assert_best((wf_search){&n.work, &machine, .devices = 4, .or_fewer = true}, "walker:3",
                "walker:walker");
    wf_graph_free(n.g);
}

static void a_given_layout_gets_the_best_sizes_for_its_axes(void **state)
{
    (void)state;
    const wf_machine machine = stated_machine(1, 6);
    network n;
    build(&n, 4096, 64, 8);
    wf_error err = {0};
    wf_ranking ranking;
    wf_search search = {&n.work, &machine, parsed("", "unit:u;case:c"), 6};
    assert_ok(wf_search_sizes(&search, &ranking, &err), err);
    assert_string_equal(wf_mesh_phrase(&ranking.choices->sharding).text, "u:1;c:6");
    search.given = parsed("", "unit:u;case:c;in:i");
    assert_false(wf_search_sizes(&search, &ranking, &err));
    assert_contains(err.message, "give the mesh in full");
    wf_graph_free(n.g);
}

static void an_interrupt_ends_the_search(void **state)
{
    (void)state;
    const wf_machine machine = stated_machine(1, 4);
    network n;
    build(&n, 64, 64, 64);
    wf_error err = {0};
    wf_interrupt_set(true);
    const bool found =
        wf_search_layouts(&(wf_search){&n.work, &machine, .devices = 4}, &(wf_ranking){0}, &err);
    wf_interrupt_set(false);
    assert_false(found);
    assert_int_equal(err.status, WF_INTERRUPTED);
    wf_graph_free(n.g);
}

static void figures_are_read_with_their_units(void **state)
{
    (void)state;
    wf_error err = {0};
    wf_machine machine = stated_machine(1, 2);
    assert_ok(wf_machine_change(
                  &machine, &(wf_machine_changes){4, 8, "10Gbit", "50us", "1.5 GiB", "40"}, &err),
              err);
    assert_true(machine.ranks == 4 && machine.cores == 8 && machine.memory == 3 << 29);
    assert_close(machine.bandwidth, 1.25e9, 1e-12, 0);
    assert_close(machine.latency, 50e-6, 1e-12, 0);
    assert_close(machine.rates.flops, 40e9, 1e-12, 0);
    assert_ok(
        wf_machine_change(&machine, &(wf_machine_changes){0, 0, "2.5e2MB/s", "0.2ms", "2GB"}, &err),
        err);
    assert_true(machine.bandwidth == 250e6 && machine.memory == 2000000000);

    static const struct {
        wf_machine_changes changes;
        const char *message;
    } refused[] = {
        {{2, 0, "10", "1us"}, "bandwidth is '10', but must be a number and a unit, such as 10Gbit"},
        {{2, 0, "10Gb/s", "1us"}, "bandwidth is '10Gb/s'"},
        {{2, 0, "0Gbit", "1us"}, "too small"},
        {{2, 0, "1Gbit", "-1us"}, "latency is '-1us', which is too small"},
        {{2, 0, "1Gbit"}, "give both its bandwidth and its latency"},
        {{0, 0, "1Gbit"}, "there is only one; give ranks too"},
        {{.cores = 5000}, "cores is 5000, but must be from 1 to 1024"},
        {{.memory = "lots"}, "memory is 'lots'"},
        {{.gflops = "nan"}, "gflops is 'nan', but must be a number, such as 80"},
    };
    for (int i = 0; i < WF_COUNT(refused); i++) {
        machine = stated_machine(1, 2);
        assert_false(wf_machine_change(&machine, &refused[i].changes, &err));
        assert_int_equal(err.status, WF_BAD_USAGE);
        assert_contains(err.message, refused[i].message);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(large_products_run_near_the_peak_and_thin_ones_do_not),
        cmocka_unit_test(the_slowest_device_and_the_cores_set_the_pace),
        cmocka_unit_test(the_network_costs_its_bytes_and_its_latency),
        cmocka_unit_test(the_search_splits_whatever_spares_the_most_traffic),
        cmocka_unit_test(no_layout_on_any_mesh_is_estimated_faster_than_the_one_found),
        cmocka_unit_test(a_limit_on_memory_gives_a_leaner_layout_or_the_least_that_there_is),
        cmocka_unit_test(jobs_are_dealt_out_before_they_are_split),
        cmocka_unit_test(a_given_layout_gets_the_best_sizes_for_its_axes),
        cmocka_unit_test(an_interrupt_ends_the_search),
        cmocka_unit_test(figures_are_read_with_their_units),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
