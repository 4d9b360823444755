/* Collectives across ranks give the bits of one process, and send what was predicted. */
#include "src/engine/cost.h"
#include "src/engine/traffic.h"
#include "src/graph/build.h"
#include "tests/support/growing.h"
#include "tests/support/ranks.h"

enum { MOST_DEVICES = 24, CALLS = 2 };

/* A program that is called on seeded inputs, and what came of it. */
typedef struct {
    const wf_request *request;
    wf_sharding sharding;
    int teams;
    bool whole_numbers;             /* so small that no order and no rounding changes their sums */
    uint64_t digests[MOST_DEVICES]; /* of each device's outputs */
    wf_traffic traffic[MOST_DEVICES];
    wf_traffic rank_traffic[MOST_TEST_RANKS];
} outing;

typedef struct {
    outing *o;
    const wf_executable *executable;
    const wf_program *program;
} driving;

static void fill(const outing *o, const wf_view *slice, uint64_t seed)
{
    const bool whole = o->whole_numbers || !wf_dtype_is_real(slice->dtype);
    const int64_t count = wf_shape_count(&slice->shape);
    for (int64_t i = 0; i < count; i++) {
        const int64_t position = o->request->arrival ? i : wf_view_position(slice, i);
        const uint64_t mixed = ((uint64_t)position + seed) * UINT64_C(0x9e3779b97f4a7c15);
        const double u = (double)((mixed ^ mixed >> 32) % 1000003) / 1000003;
        wf_element_set(slice->dtype, slice->data, i, whole ? (int)(8 * u) : 2 * u - 1);
    }
}

/* Inputs that arrive in a placement of the test's choosing differ from device to device. */
static bool drive(wf_device *device, void *context, wf_error *err)
{
    const driving *d = context;
    outing *o = d->o;
    const int number =
        wf_device_team(device) * wf_device_count(&o->sharding) + wf_device_index(device);
    for (int call = 0; call < CALLS; call++) {
        for (int i = 0; i < d->program->inputs.count; i++) {
            const int site[] = {call, i, o->request->arrival ? number : wf_device_team(device)};
            fill(o, wf_device_input(device, d->executable, i), wf_hash(site, sizeof site, 0));
        }
        if (!wf_device_call(device, d->executable, (wf_key){7, (uint64_t)call}, err))
            return false;
        for (int i = 0; i < o->request->output_count; i++) {
            const wf_view *out = wf_device_output(device, d->executable, i);
            o->digests[number] = wf_hash(out->data, (size_t)wf_view_bytes(out), o->digests[number]);
        }
    }
    return true;
}

static bool go_out(wf_ranks *ranks, void *context, wf_error *err)
{
    driving d = *(driving *)context;
    outing *o = d.o;
    wf_engine *engine = wf_engine_new_across(ranks, &o->sharding, o->teams, err);
    d.executable = engine ? wf_engine_load(engine, o->request, err) : NULL;
    const bool ok = d.executable && wf_engine_run(engine, drive, &d, err);
    if (ok && wf_ranks_index(ranks) == 0) {
        for (int device = 0; device < wf_engine_device_count(engine); device++)
            o->traffic[device] = wf_engine_traffic(engine, device);
        for (int rank = 0; rank < wf_ranks_count(ranks); rank++)
            o->rank_traffic[rank] = wf_engine_rank_traffic(engine, rank);
    }
    wf_engine_free(engine);
    return ok;
}

typedef wf_sending predictor(const wf_program *, const wf_step *, wf_deal, int, wf_row_guess);

typedef struct {
    predictor *predict;
    wf_deal deal;
    int sender;
    wf_traffic traffic;
    bool is_bound;
} forecast;

/* The steps of the setup run only in the first call. */
static void add_program(forecast *f, const wf_program *program, int64_t calls)
{
    for (int64_t i = 0; i < program->steps.count; i++) {
        const wf_step *step = &program->steps.items[i];
        const int64_t times = i < program->setup_count ? 1 : calls;
        if (step->body)
            add_program(f, step->body, times * wf_scan_turns(step));
        if (!wf_step_is_collective(step))
            continue;
        const wf_sending sent = f->predict(program, step, f->deal, f->sender, WF_ROWS_AT_MOST);
        f->traffic.within_bytes += sent.within_bytes * times;
        f->traffic.between_bytes += sent.between_bytes * times;
        f->traffic.messages += sent.messages * times;
        for (int operand = 0; operand < step->in_count; operand++)
            f->is_bound |= step->in[operand]->counts != NULL;
    }
}

static void check_forecast(forecast f, const wf_program *program, const wf_traffic *counted,
                           const char *name)
{
    add_program(&f, program, CALLS);
    const int64_t got[] = {counted->within_bytes, counted->between_bytes, counted->messages};
    const int64_t want[] = {f.traffic.within_bytes, f.traffic.between_bytes, f.traffic.messages};
    static const char *const what[] = {"bytes within", "bytes between", "messages"};
    for (int i = 0; i < WF_COUNT(got); i++)
        if (f.is_bound ? got[i] > want[i] : got[i] != want[i])
            test_fail("%s on %d ranks: sender %d counted %d %s, and not %d", name, f.deal.ranks,
                      f.sender, (int)got[i], what[i], (int)want[i]);
}

static outing run_on(outing o, const wf_program *program, int ranks, const char *name)
{
    const int devices = o.teams * wf_device_count(&o.sharding);
    require(devices <= MOST_DEVICES);
    run_ranks(ranks, go_out, &(driving){&o, NULL, program});
    const wf_deal deal = {devices, ranks < devices ? ranks : devices};
    for (int device = 0; device < devices; device++)
        check_forecast((forecast){wf_device_sending, deal, device}, program, &o.traffic[device],
                       name);
    for (int rank = 0; rank < deal.ranks; rank++)
        check_forecast((forecast){wf_rank_sending, deal, rank}, program, &o.rank_traffic[rank],
                       name);
    return o;
}

/* How many collectives of each kind have crossed between ranks. */
typedef struct {
    int64_t kinds[WF_COLLECTIVE_KINDS];
} coverage;

static void assert_all_kinds_crossed(const coverage *seen)
{
    for (int kind = 0; kind < WF_COLLECTIVE_KINDS; kind++)
        assert_true(seen->kinds[kind] > 0);
}

/* Compares the ranks with one process that has the default teamwork. Returns false if the layout is
 * illegal. */
static bool compare(outing o, const int *ranks, int count, const char *name, coverage *seen)
{
    outing plain = o;
    plain.sharding.teamwork = (wf_teamwork){0};
    wf_error err = {0};
    wf_program *plain_program = wf_lower(o.request, &plain.sharding, &err);
    if (!plain_program) {
        assert_contains(err.message, "illegal layout");
        return false;
    }
    wf_program *program = wf_lower(o.request, &o.sharding, &err);
    assert_ok(program, err);
    plain = run_on(plain, plain_program, 1, name);
    for (int i = 0; i < count; i++) {
        const outing got = run_on(o, program, ranks[i], name);
        if (memcmp(got.digests, plain.digests, sizeof got.digests) != 0)
            test_fail("%s: %d ranks differ from one process", name, ranks[i]);
        for (int kind = 0; got.rank_traffic->between_bytes > 0 && kind < WF_COLLECTIVE_KINDS;
             kind++)
            seen->kinds[kind] += got.traffic->collectives[kind];
    }
    wf_program_free(plain_program);
    wf_program_free(program);
    return true;
}

static void random_graphs_agree_to_the_bit_on_any_number_of_ranks(void **state)
{
    (void)state;
    static const char *const meshes[] = {"a:2", "a:3", "a:2;b:2", "a:3;b:2", "a:5"};
    coverage seen = {0};
    for (uint64_t seed = 0; seed < 60; seed++) {
        grower w = new_grower(seed % 2 ? WF_FLOAT32 : WF_FLOAT64, seed, seed % 6 == 0 ? 4 : 1);
        const wf_phrase name = wf_format("graph %d", (int)seed);
        test_trial trial = random_trial(&w, name.text);
        const wf_request request = trial_request(&trial);
        const dim_list dims = dims_of(trial.g);
        const char *mesh = meshes[seed % WF_COUNT(meshes)];
        for (bool legal = false; !legal;) {
            const wf_phrase layout = random_layout(&w, &dims, sharding_of(mesh, "").mesh.rank);
            const outing o = {&request, sharding_of(mesh, layout.text), 1};
            legal = compare(o, (int[]){2, 3}, 2, name.text, &seen);
        }
        trial_free(&trial);
    }
    assert_all_kinds_crossed(&seen);
}

/* Several values go from one placement to another, so that lowering joins them in its steps. */
typedef struct {
    wf_graph *g;
    wf_value *values[4];
    wf_placement arrival;
    wf_placement departure;
    wf_request request;
} move;

enum { ALL_REDUCE, REDUCE_SCATTER, GATHER, HALO, HALO_SUM, ALL_TO_ALL, MAXIMUM, WAYS };

static void place(move *m, grower *w, int axis, wf_dim dim, int way)
{
    const wf_share split = {WF_SPLIT, dim.name};
    const wf_share terms = {WF_PARTIAL_SUM, "terms"};
    const wf_halo halo = {dim.size, 1, below(w, 4), below(w, 6)};
    const wf_share ways[WAYS][2] = {
        [ALL_REDUCE] = {terms},
        [REDUCE_SCATTER] = {terms, split},
        [GATHER] = {split},
        [HALO] = {split, {WF_HALO, dim.name, halo}},
        [HALO_SUM] = {{WF_HALO_SUM, dim.name, halo}, split},
        [ALL_TO_ALL] = {split, {WF_SPLIT, "w"}},
        [MAXIMUM] = {{WF_PARTIAL_MAX, "terms"}},
    };
    m->arrival.along[axis] = ways[way][0];
    m->departure.along[axis] = ways[way][1];
}

/* Two axes often go the same way, and so form one group. */
static void start_move(move *m, grower *w, int axes)
{
    const wf_dim dims[] = {{"u", 1 + below(w, 12)}, {"v", 1 + below(w, 9)}};
    const int way = below(w, axes == 1 ? WAYS : MAXIMUM);
    *m = (move){w->g};
    place(m, w, 0, dims[0], way);
    if (axes > 1)
        place(m, w, 1, dims[1], way < ALL_TO_ALL && below(w, 2) ? way : below(w, ALL_TO_ALL));
    const bool adds_halos =
        m->arrival.along[0].spread == WF_HALO_SUM || m->arrival.along[1].spread == WF_HALO_SUM;
    const int count = 1 + below(w, WF_COUNT(m->values));
    for (int i = 0; i < count; i++) {
        const wf_dim last = {"w", i == 0 && below(w, 3) == 0 ? 1500 : 1 + below(w, 60)};
        const wf_shape *shape =
            below(w, 3) ? WF_SHAPE(dims[0], dims[1], last) : WF_SHAPE(last, dims[1], dims[0]);
        const wf_dtype dtype = (wf_dtype)below(w, adds_halos ? 2 : 4);
        m->values[i] = wf_input(m->g, wf_format("x%d", i).text, dtype, shape);
    }
    m->request =
        (wf_request){m->g, m->values, count, .arrival = &m->arrival, .departure = &m->departure};
}

static void try_moves(uint64_t first_seed, int count, wf_teamwork teamwork, coverage *seen)
{
    static const char *const meshes[] = {"a:2", "a:5", "a:7", "a:2;b:3", "a:3;b:3", "a:4;b:2"};
    for (uint64_t seed = first_seed; seed < first_seed + (uint64_t)count; seed++) {
        grower w = new_grower(WF_FLOAT64, seed, 1);
        move m;
        outing o = {&m.request, sharding_of(meshes[below(&w, WF_COUNT(meshes))], ""),
                    1 + (below(&w, 5) == 0), teamwork.all_reduce || teamwork.bfloat16};
        o.sharding.teamwork = teamwork;
        start_move(&m, &w, o.sharding.mesh.rank);
        const int ranks[] = {2 + below(&w, 5), 1};
        require(compare(o, ranks, 1 + o.whole_numbers, wf_format("move %d", (int)seed).text, seen));
        wf_graph_free(m.g);
    }
}

static void each_collective_agrees_to_the_bit_on_any_deal(void **state)
{
    (void)state;
    coverage seen = {0};
    try_moves(0, 70, (wf_teamwork){0}, &seen);
    assert_all_kinds_crossed(&seen);
}

static void each_algorithm_gets_exact_sums_right_and_sends_what_was_predicted(void **state)
{
    (void)state;
    static const wf_teamwork ways[] = {
        {WF_ALL_REDUCE_TREE, true},         {WF_ALL_REDUCE_RING},
        {WF_ALL_REDUCE_RING, true},         {WF_ALL_REDUCE_HIERARCHICAL},
        {WF_ALL_REDUCE_HIERARCHICAL, true}, {WF_ALL_REDUCE_NATIVE},
    };
    for (int i = 0; i < WF_COUNT(ways); i++) {
        coverage seen = {0};
        try_moves(1000 * (uint64_t)(i + 1), 20, ways[i], &seen);
        assert_true(seen.kinds[WF_STEP_ALL_REDUCE] > 0 && seen.kinds[WF_STEP_REDUCE_SCATTER] > 0);
    }
}

/* Replicas update their stripes, and gather them into the variable itself. */
static void new_weights_are_gathered_in_place(void **state)
{
    (void)state;
    wf_graph *g = new_graph(WF_FLOAT32);
    wf_value *x = wf_input(g, "x", WF_FLOAT32, WF_SHAPE({"batch", 5}, {"in", 301}));
    wf_value *y = wf_input(g, "y", WF_FLOAT32, WF_SHAPE({"batch", 5}, {"out", 160}));
    wf_value *gradient = wf_dot(g, x, y, WF_NAMES("batch"));
    wf_value *weights =
        wf_variable(g, "weights", wf_fill(g, WF_FLOAT32, &gradient->shape, 0), true);
    const wf_write write = {
        weights, wf_add(g, wf_shared(g, weights, "weights"), wf_shared(g, gradient, "weights"))};
    const wf_request request = {g, &weights, 1, WF_OUTPUTS_WHOLE, &write, 1};
    coverage seen = {0};
    require(compare((outing){&request, sharding_of("a:5", "batch:a"), 1}, (int[]){2, 3, 5}, 3,
                    "an update", &seen));
    assert_true(seen.kinds[WF_STEP_REDUCE_SCATTER] > 0 && seen.kinds[WF_STEP_ALL_GATHER] > 0);
    wf_graph_free(g);
}

/* Device 0 has experts 0 and 1, and the first half of the tokens, of which one in three goes to
 * expert 2. */
static void only_the_rows_that_were_routed_travel(void **state)
{
    (void)state;
    enum { TOKENS = 600, FEATURES = 100 };
    wf_graph *g = new_graph(WF_FLOAT32);
    wf_error err = {0};
    wf_tensor *ids = wf_tensor_new(WF_INT32, WF_SHAPE({"token", TOKENS}, {"k", 1}), NULL, &err);
    assert_ok(ids, err);
    for (int i = 0; i < TOKENS; i++)
        wf_element_set(WF_INT32, wf_tensor_edit(ids), i, i % 3);
    const wf_routing routing =
        wf_route(g, wf_constant(g, ids), (wf_dim){"choice", 4}, "experts", "rows", 0);
    wf_value *x = wf_input(g, "x", WF_FLOAT32, WF_SHAPE({"token", TOKENS}, {"in", FEATURES}));
    wf_value *weights =
        wf_input(g, "w", WF_FLOAT32, WF_SHAPE({"experts", 4}, {"in", FEATURES}, {"out", FEATURES}));
    wf_value *y =
        wf_combine(g, &routing, wf_grouped_product(g, wf_dispatch(g, &routing, x), weights),
                   wf_fill(g, WF_FLOAT32, wf_tensor_shape(ids), 1));
    const wf_request request = {g, &y, 1};
    outing o = {&request, sharding_of("a:2", "token:a;experts:a"), 1};
    wf_program *program = wf_lower(&request, &o.sharding, &err);
    assert_ok(program, err);
    o = run_on(o, program, 2, "routed rows");
    const int64_t rows = TOKENS / 2 / 3 + TOKENS / 2 * 2 / 3; /* its own go, and the other's back */
    const int64_t bytes = CALLS * rows * FEATURES * (int64_t)sizeof(float);
    assert_in_range(o.traffic->between_bytes, bytes, bytes + 100); /* with the counts */
    for (int i = 0; i < 2; i++) { /* Experts that split their features sum or gather ragged rows. */
        const char *layout = i ? "token:b;experts:b;in:a" : "token:b;experts:b;out:a";
        require(compare((outing){&request, sharding_of("a:2;b:2", layout), 1}, (int[]){2, 3}, 2,
                        layout, &(coverage){0}));
    }
    wf_program_free(program);
    wf_tensor_unref(ids);
    wf_graph_free(g);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_graphs_agree_to_the_bit_on_any_number_of_ranks),
        cmocka_unit_test(each_collective_agrees_to_the_bit_on_any_deal),
        cmocka_unit_test(each_algorithm_gets_exact_sums_right_and_sends_what_was_predicted),
        cmocka_unit_test(new_weights_are_gathered_in_place),
        cmocka_unit_test(only_the_rows_that_were_routed_travel),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
