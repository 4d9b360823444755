#include "tests/support/blocks.h"

#include <stdlib.h>

block_trial block_trial_new(wf_dtype real, const char *mesh, const char *layout)
{
    const wf_sharding sharding = sharding_of(mesh, layout);
    wf_error err = {0};
    const block_trial t = {new_graph(real), wf_engine_new(&sharding, 1, &err)};
    assert_ok(t.engine, err);
    return t;
}

void block_trial_free(block_trial *t)
{
    wf_engine_free(t->engine);
    wf_graph_free(t->g);
    wf_bundle_clear(&t->feeds);
}

wf_value *block_fed(block_trial *t, wf_tensor *tensor)
{
    const wf_phrase name = wf_format("fed %d", (int)t->feeds.count);
    wf_value *x = wf_input(t->g, name.text, wf_tensor_dtype(tensor), wf_tensor_shape(tensor));
    wf_error err = {0};
    assert_ok(wf_bundle_put(&t->feeds, name.text, tensor, &err), err);
    wf_tensor_unref(tensor);
    return x;
}

wf_value *block_seeded(block_trial *t, const char *site, const wf_shape *shape)
{
    return block_fed(t, seeded_tensor(wf_graph_real(t->g), shape, site));
}

static bool call_once(block_trial *t, const wf_request *request, wf_tensor **results, wf_error *err)
{
    wf_executable *program = wf_engine_load(t->engine, request, err);
    const bool ok =
        program && wf_engine_call(t->engine, program, &t->feeds, (wf_key){0}, results, err);
    wf_executable_free(program);
    return ok;
}

bool block_update(block_trial *t, const wf_block_rows *towers, int count, double decay,
                  double damping, wf_error *err)
{
    wf_graph *g = t->g;
    const wf_block_values averages = wf_block_averages(g, &t->block);
    const wf_block_values inverses = wf_block_inverses(g, &t->block);
    if (!t->started && !wf_engine_initialize(t->engine, g, 1, err))
        return false;
    t->started = true;
    wf_block_values sums = {0};
    for (int i = 0; i < count; i++) {
        const wf_block_values more = wf_block_measure(g, &t->block, &towers[i]);
        sums = wf_block_add(g, &sums, &more);
    }
    const wf_block_values next =
        wf_block_average(g, &t->block, &sums, wf_fill(g, WF_FLOAT64, WF_SCALAR, decay));
    const wf_block_values inverted = wf_block_invert(g, &t->block, &next, wf_scalar(g, damping));
    wf_update update = {0};
    wf_block_assign(g, &averages, &next, &update);
    wf_block_assign(g, &inverses, &inverted, &update);
    const wf_request request = {g, .writes = update.writes.items,
                                .write_count = (int)update.writes.count};
    const bool ok = call_once(t, &request, NULL, err);
    free(update.writes.items);
    return ok;
}

wf_block_vector block_solved(block_trial *t, wf_block_vector v)
{
    const wf_block_values inverses = wf_block_inverses(t->g, &t->block);
    return wf_block_solve(t->g, &t->block, &inverses, v);
}

void block_compute(block_trial *t, wf_value *const *values, int count, wf_tensor **results)
{
    wf_error err = {0};
    assert_ok(call_once(t, &(wf_request){t->g, values, count}, results, &err), err);
}

void assert_block_values(block_trial *t, wf_value *const *got, wf_value *const *want, int count,
                         double rel, double abs)
{
    enum { MOST = 16 };
    wf_value *pairs[2 * MOST];
    wf_tensor *results[2 * MOST];
    wf_error err = {0};
    assert_ok(wf_graph_check(t->g, &err), err);
    require(count <= MOST);
    for (int i = 0; i < count; i++) {
        require(got[i] && want[i]);
        pairs[i] = wf_broadcast(t->g, wf_cast(t->g, got[i], want[i]->dtype), &want[i]->shape);
        pairs[count + i] = want[i];
    }
    block_compute(t, pairs, 2 * count, results);
    for (int i = 0; i < count; i++) {
        assert_tensors_close(results[i], results[count + i], rel, abs);
        wf_tensor_unref(results[i]);
        wf_tensor_unref(results[count + i]);
    }
}
