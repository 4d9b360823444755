/* Sums over devices: each algorithm's order, bfloat16 messages, and what crosses between ranks. */
#include <math.h>

#include "src/graph/build.h"
#include "src/shard/placement.h"
#include "tests/support/ranks.h"
#include "tests/support/trial.h"

enum { MOST_DEVICES = 9, MOST_COUNT = 4100 };

static const wf_share terms = {WF_PARTIAL_SUM, "terms"};
static const wf_share stripes = {WF_SPLIT, "i"};

/* A vector goes from one placement to another, along one axis. */
typedef struct {
    int devices;
    int count;
    wf_teamwork teamwork;
    wf_share from;
    wf_share to;
    int copies;       /* of the group, along an earlier axis; they have the same terms */
    int failing_call; /* if above 0, the last device fails in its place, and then all start again */
    float in[MOST_DEVICES][MOST_COUNT]; /* by device, at the positions in the whole */
    float out[MOST_DEVICES][MOST_COUNT];
    int64_t between_bytes; /* from rank 0 */
} trip;

static trip *new_trip(int devices, int count, wf_teamwork teamwork)
{
    static trip t;
    t = (trip){devices, count, teamwork, terms, .copies = 1};
    wf_random random = wf_random_start((wf_key){.seed = 3}, 0, 0);
    for (int device = 0; device < devices; device++)
        for (int i = 0; i < count; i++)
            t.in[device][i] = (float)wf_random_normal(&random);
    return &t;
}

typedef struct {
    trip *t;
    const wf_executable *executable;
    int failing_call;
} driving;

static bool drive(wf_device *device, void *context, wf_error *err)
{
    const driving *d = context;
    const int index = wf_device_index(device);
    wf_device_feed(device, d->executable, 0, d->t->in[index % d->t->devices]);
    for (int call = 1; call == 1 || call <= d->failing_call; call++) {
        if (call == d->failing_call && index == d->t->devices - 1)
            return wf_fail(err, "out of luck");
        if (!wf_device_call(device, d->executable, (wf_key){0}, err))
            return false;
    }
    const wf_view *out = wf_device_output(device, d->executable, 0);
    memcpy(d->t->out[index] + out->first[0], out->data, (size_t)wf_view_bytes(out));
    return true;
}

static const wf_executable *load(wf_engine *engine, const trip *t, wf_error *err)
{
    wf_graph *g = wf_graph_new(WF_FLOAT32, err);
    wf_value *x = g ? wf_input(g, "x", WF_FLOAT32, WF_SHAPE({"i", t->count})) : NULL;
    const wf_placement from = {{{0}, t->from}};
    const wf_placement to = {{{0}, t->to}};
    const wf_request request = {g, &x, 1, .arrival = &from, .departure = &to};
    const wf_executable *executable = g ? wf_engine_load(engine, &request, err) : NULL;
    wf_graph_free(g);
    return executable;
}

static bool travel(wf_ranks *ranks, void *context, wf_error *err)
{
    trip *t = context;
    const wf_sharding sharding = {.mesh = {2, {{"copy", t->copies}, {"a", t->devices}}},
                                  .teamwork = t->teamwork};
    wf_engine *engine = wf_engine_new_across(ranks, &sharding, 1, err);
    driving d = {t, engine ? load(engine, t, err) : NULL, t->failing_call};
    bool ok = d.executable != NULL;
    if (ok && d.failing_call > 0)
        ok = wf_engine_run(engine, drive, &d, err) ? wf_fail(err, "it should have failed")
                                                   : strstr(err->message, "out of luck") != NULL;
    d.failing_call = 0;
    ok = ok && wf_engine_run(engine, drive, &d, err);
    if (ok && wf_ranks_index(ranks) == 0)
        t->between_bytes = wf_engine_rank_traffic(engine, 0).between_bytes;
    wf_engine_free(engine);
    return ok;
}

static void all_reduce(trip *t, int ranks)
{
    run_ranks(ranks, travel, t);
    for (int device = 1; device < t->copies * t->devices; device++)
        assert_memory_equal(t->out[device], t->out[0], (size_t)t->count * sizeof(float));
}

static double relative_error(const trip *t)
{
    double error = 0;
    double size = 0;
    for (int i = 0; i < t->count; i++) {
        double exact = 0;
        for (int device = 0; device < t->devices; device++)
            exact += t->in[device][i];
        error += pow(t->out[0][i] - exact, 2);
        size += exact * exact;
    }
    return sqrt(error / size);
}

/* The figures were measured on Tensor2Tensor's ring, to two digits and on other draws. There a
 * device does not round the one stripe in n whose centre it is. Here it does, which adds that part
 * of the squared error of one rounding. */
static void the_ring_has_the_errors_of_the_original(void **state)
{
    (void)state;
    static const double errors[2][3] = {{2.7e-8, 4.0e-8, 4.9e-8}, {1.7e-3, 2.2e-3, 2.8e-3}};
    const double one_rounding = 1.66e-3; /* of standard normal values to bfloat16 */
    for (int rounded = 0; rounded < 2; rounded++) {
        for (int i = 0; i < 3; i++) {
            trip *t = new_trip(2 << i, 4096, (wf_teamwork){WF_ALL_REDUCE_RING, rounded});
            all_reduce(t, 1);
            const double centre = rounded ? one_rounding / sqrt(t->devices) : 0;
            assert_close(relative_error(t), hypot(errors[rounded][i], centre), 0.05, 0);
        }
    }
}

/* Eight significant bits, for normal numbers. */
static float sent(const trip *t, float x)
{
    int exponent;
    const float significand = frexpf(x, &exponent);
    return t->teamwork.bfloat16 ? ldexpf(rintf(significand * 256), exponent - 8) : x;
}

/* The total of element i at the centre of a ring that starts at a device. */
static float ring_total(const trip *t, int start, int i)
{
    const int n = t->devices;
    float held[MOST_DEVICES] = {0};
    for (int j = 0; j < n; j++)
        held[j] = t->in[(start + j) % n][i];
    for (int j = n - 2; j >= n / 2; j--)
        held[j] += sent(t, held[j + 1]);
    for (int j = 0; j < n / 2; j++)
        held[j + 1] += sent(t, held[j]);
    return held[n / 2];
}

static void check_ring(int n, bool rounded, int ranks)
{
    trip *t = new_trip(n, 1100 + n / 2, (wf_teamwork){WF_ALL_REDUCE_RING, rounded});
    all_reduce(t, ranks);
    for (int stripe = 0, i = 0; stripe < n; stripe++)
        for (const int end = i + (t->count + stripe) / n; i < end; i++)
            assert_true(t->out[0][i] == sent(t, ring_total(t, stripe, i)));
    t->to = stripes;
    run_ranks(ranks, travel, t);
    for (int device = 0; device < n; device++)
        for (int i = device * t->count / n; i < (device + 1) * t->count / n; i++)
            assert_true(t->out[device][i] == ring_total(t, (device + n - n / 2) % n, i));
}

static void a_ring_of_threads_or_of_ranks_sums_inward_from_both_ends(void **state)
{
    (void)state;
    for (int n = 2; n <= 6; n++) {
        check_ring(n, n % 3 == 0, 1);
        check_ring(n, n % 3 != 0, 1);
        check_ring(n, n < 5, n);
    }
}

static float sum_of_three(const trip *t, int first, int i)
{
    return t->in[first][i] + t->in[first + 1][i] + t->in[first + 2][i];
}

static void two_levels_sum_subgroups_or_else_ranks_first(void **state)
{
    (void)state;
    trip *t = new_trip(9, 300, (wf_teamwork){WF_ALL_REDUCE_HIERARCHICAL});
    all_reduce(t, 1);
    for (int i = 0; i < t->count; i++)
        assert_true(t->out[0][i] ==
                    sum_of_three(t, 0, i) + sum_of_three(t, 3, i) + sum_of_three(t, 6, i));
    t = new_trip(6, 300, t->teamwork);
    t->to = stripes;
    run_ranks(2, travel, t);
    for (int i = 0; i < t->count; i++)
        assert_true(t->out[i / 50][i] == sum_of_three(t, 0, i) + sum_of_three(t, 3, i));
}

/* The transport of these tests sums in float64. */
static void the_native_sum_between_ranks_is_the_transports_own(void **state)
{
    (void)state;
    trip *t = new_trip(9, 300, (wf_teamwork){WF_ALL_REDUCE_NATIVE});
    for (int scatters = 0; scatters < 2; scatters++) {
        t->to = scatters ? stripes : (wf_share){0};
        memset(t->out, 0, sizeof t->out);
        run_ranks(3, travel, t);
        for (int device = 0; device < 9; device++)
            for (int i = device * 300 / 9; i < (device + 1) * 300 / 9; i++)
                assert_true(t->out[device][i] ==
                            (float)((double)sum_of_three(t, 6, i) + sum_of_three(t, 3, i) +
                                    sum_of_three(t, 0, i)));
    }
}

/* Of two groups of four, three ranks cut one in halves, and the other in one and three. */
static void replicas_stay_alike_when_the_ranks_cut_their_groups_differently(void **state)
{
    (void)state;
    static const wf_teamwork ways[] = {{WF_ALL_REDUCE_NATIVE},
                                       {WF_ALL_REDUCE_RING},
                                       {WF_ALL_REDUCE_HIERARCHICAL},
                                       {.bfloat16 = true}};
    for (int i = 0; i < WF_COUNT(ways); i++) {
        trip *t = new_trip(4, 2000, ways[i]);
        t->copies = 2;
        all_reduce(t, 3);
    }
}

static float with_bits(uint32_t bits)
{
    float x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

static void bfloat16_rounds_ties_to_even_and_keeps_nan(void **state)
{
    (void)state;
    static const uint32_t cases[][2] = {
        {0x3f808000, 0x3f800000}, {0x3f818000, 0x3f820000}, {0x3f808001, 0x3f810000},
        {0xbf807fff, 0xbf800000}, {0x7f7fffff, 0x7f800000}, {0xff800000, 0xff800000},
    };
    for (int ranks = 1; ranks <= 2; ranks++) {
        trip *t = new_trip(2, 2000, (wf_teamwork){.bfloat16 = true});
        memset(t->in, 0, sizeof t->in);
        for (int i = 0; i < WF_COUNT(cases); i++)
            t->in[1][i] = with_bits(cases[i][0]);
        t->in[1][10] = with_bits(0x7f800001);
        t->in[1][11] = with_bits(0xffffffff);
        all_reduce(t, ranks);
        for (int i = 0; i < WF_COUNT(cases); i++)
            assert_true(t->out[0][i] == with_bits(cases[i][1]));
        assert_true(isnan(t->out[0][10]) && isnan(t->out[0][11]));
    }
}

static void bfloat16_leaves_short_sums_and_gathered_values_exact(void **state)
{
    (void)state;
    trip *t = new_trip(2, 1024, (wf_teamwork){WF_ALL_REDUCE_RING, true});
    all_reduce(t, 2);
    for (int i = 0; i < t->count; i++)
        assert_true(t->out[0][i] == t->in[0][i] + t->in[1][i]);
    t = new_trip(2, 4000, t->teamwork);
    t->from = stripes;
    all_reduce(t, 2);
    for (int i = 0; i < t->count; i++)
        assert_true(t->out[0][i] == t->in[i / 2000][i]);
}

static int64_t elements_from_rank_0(int devices, wf_teamwork teamwork, wf_share from, wf_share to)
{
    trip *t = new_trip(devices, 2400, teamwork);
    t->from = from;
    t->to = to;
    run_ranks(2, travel, t);
    return t->between_bytes / (int64_t)sizeof(float);
}

static void a_rank_sums_first_and_sends_what_several_need_once(void **state)
{
    (void)state;
    const wf_share whole = {0};
    const wf_teamwork tree = {0};
    assert_int_equal(elements_from_rank_0(8, tree, terms, stripes), 1200);
    assert_int_equal(elements_from_rank_0(8, tree, terms, whole), 2400);
    assert_int_equal(elements_from_rank_0(8, (wf_teamwork){.bfloat16 = true}, terms, whole), 1200);
    assert_int_equal(elements_from_rank_0(8, tree, stripes, whole), 1200);
    /* Three devices are two subtrees of the fixed tree. */
    assert_int_equal(elements_from_rank_0(6, tree, terms, stripes), 2400);
    const wf_teamwork levels = {WF_ALL_REDUCE_HIERARCHICAL};
    assert_int_equal(elements_from_rank_0(6, levels, terms, stripes), 1200);
    /* With stripes of 300, this halo reaches into rank 0 from three devices. */
    const wf_share halo = {WF_HALO, "i", {2400, 1, 700, 0}};
    assert_int_equal(elements_from_rank_0(8, tree, stripes, halo), 700);
}

static void a_failure_leaves_no_sum_hanging_and_the_ranks_usable(void **state)
{
    (void)state;
    for (int i = 0; i < 8; i++) {
        const wf_all_reduce algorithm = i < 4 ? (wf_all_reduce)i : WF_ALL_REDUCE_NATIVE;
        trip *t = new_trip(3 + i % 4, 3000, (wf_teamwork){algorithm});
        t->failing_call = 1 + i % 3;
        all_reduce(t, 3);
        assert_true(relative_error(t) < 1e-6);
    }
}

typedef struct {
    atomic_bool has_given_up;
    double totals[2][2]; /* by rank: of the sum that fails, and of the next */
} half_started;

/* Rank 2 fails. Rank 1 hears of it while it waits to meet rank 0, which then finds that rank 1 has
 * been there, and starts the sum alone. */
static bool start_alone(wf_ranks *ranks, void *context, wf_error *err)
{
    half_started *h = context;
    const int own = wf_ranks_index(ranks);
    wf_ranks_begin(ranks);
    wf_circle *circle = own < 2 ? wf_ranks_circle(ranks, 1, (int[]){0, 1}, 2, err) : NULL;
    const bool added = wf_ranks_agree(ranks, own == 2 || circle, err);
    wf_ranks_open_circles(ranks, added);
    if (!added)
        return false;
    const double term = own + 1;
    wf_native_sum sum = {WF_FLOAT64, 1, &term, h->totals[own % 2]};
    wf_ranks_begin(ranks);
    while (own == 0 && !atomic_load(&h->has_given_up))
        sched_yield();
    const bool ok = own < 2 ? wf_ranks_sum(ranks, circle, &sum, err) : wf_fail(err, "out of luck");
    if (own == 1)
        atomic_store(&h->has_given_up, true);
    if (wf_ranks_agree(ranks, ok, err) || ok)
        return wf_fail(err, "it should have failed");
    sum.totals = &h->totals[own % 2][1];
    return own == 2 || wf_ranks_sum(ranks, circle, &sum, err);
}

static void a_native_sum_that_only_some_have_started_is_finished_by_the_rest(void **state)
{
    (void)state;
    half_started h = {0};
    run_ranks(3, start_alone, &h);
    assert_memory_equal(h.totals, ((double[]){3, 3, 3, 3}), sizeof h.totals);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_ring_has_the_errors_of_the_original),
        cmocka_unit_test(a_ring_of_threads_or_of_ranks_sums_inward_from_both_ends),
        cmocka_unit_test(two_levels_sum_subgroups_or_else_ranks_first),
        cmocka_unit_test(the_native_sum_between_ranks_is_the_transports_own),
        cmocka_unit_test(replicas_stay_alike_when_the_ranks_cut_their_groups_differently),
        cmocka_unit_test(bfloat16_rounds_ties_to_even_and_keeps_nan),
        cmocka_unit_test(bfloat16_leaves_short_sums_and_gathered_values_exact),
        cmocka_unit_test(a_rank_sums_first_and_sends_what_several_need_once),
        cmocka_unit_test(a_failure_leaves_no_sum_hanging_and_the_ranks_usable),
        cmocka_unit_test(a_native_sum_that_only_some_have_started_is_finished_by_the_rest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
