#include "tests/storage/fixture.h"

#include <sqlite3.h>
#include <stdlib.h>

enum { WEIGHTS = 300000 };

int open_store(void **state)
{
    wf_error err = {0};
    *state = wf_store_open(scratch_path("weft.db").text, &err);
    return *state ? remove_store(state) : -1;
}

int close_store(void **state)
{
    wf_store_close(*state);
    return 0;
}

bool run_begin(test_run *run, wf_store *store, int64_t id, int64_t step, const char *name,
               wf_error *err)
{
    wf_recording *recording = wf_recording_new(store, id, err);
    if (!recording)
        return false;
    const wf_recorder recorder = wf_recording_recorder(recording);
    wf_recipe recipe = {
        .kind = strdup("made_up"), .name = name ? strdup(name) : NULL, .steps = 100};
    const bool ok = recorder.begin(recorder.context, &recipe, step, err);
    wf_recipe_clear(&recipe);
    *run = (test_run){recording, recorder, wf_recording_id(recording)};
    if (!ok)
        wf_recording_free(recording);
    return ok;
}

bool save_bundle(test_run *run, int64_t step, wf_bundle *tensors, wf_error *err)
{
    const wf_checkpoint checkpoint = {step, wf_bundle_stream(tensors), WF_KEEP_USUAL};
    return run->recorder.checkpoint(run->recorder.context, &checkpoint, err);
}

bool run_advance(test_run *run, int64_t first, int64_t last, wf_error *err)
{
    for (int64_t step = first; step <= last; step++)
        if (!run->recorder.metric(run->recorder.context, "loss", step, loss_at(step), err))
            return false;
    wf_tensor *weights = weights_at(last);
    wf_bundle tensors = {0};
    const bool ok = weights && wf_bundle_put(&tensors, "weights", weights, err) &&
                    save_bundle(run, last, &tensors, err);
    wf_bundle_clear(&tensors);
    wf_tensor_unref(weights);
    return ok;
}

bool run_end(test_run *run, int64_t step, wf_status status, wf_error *err)
{
    const wf_error outcome = {status, "the made-up cause"};
    const bool ok = run->recorder.end(run->recorder.context, step, &outcome, err);
    wf_recording_free(run->recording);
    return ok;
}

double loss_at(int64_t step)
{
    return 1 / (double)step;
}

wf_tensor *weights_at(int64_t step)
{
    wf_error err = {0};
    wf_tensor *weights = wf_tensor_new(WF_FLOAT32, WF_SHAPE({"i", WEIGHTS}), NULL, &err);
    float *values = weights ? wf_tensor_edit(weights) : NULL;
    for (int64_t i = 0; values && i < WEIGHTS; i++)
        values[i] = (float)(i + step);
    return weights;
}

int64_t store_run(wf_store *store, const char *name, int64_t steps)
{
    wf_error err = {0};
    test_run run;
    assert_ok(run_begin(&run, store, 0, 0, name, &err), err);
    assert_ok(run_advance(&run, 1, steps, &err), err);
    assert_ok(run_end(&run, steps, WF_OK, &err), err);
    return run.id;
}

int64_t assert_losses(wf_store *store, int64_t id)
{
    wf_error err = {0};
    wf_curve curve = {0};
    assert_ok(wf_store_read_curve(store, id, "loss", &curve, &err), err);
    const int64_t count = curve.count;
    for (int64_t i = 0; i < count; i++) {
        assert_int_equal(curve.steps[i], i + 1);
        assert_close(curve.values[i], loss_at(i + 1), 0, 0);
    }
    wf_curve_clear(&curve);
    return count;
}

void assert_same_tensor(const wf_tensor *got, const wf_tensor *want)
{
    require(got && want);
    assert_int_equal(wf_tensor_dtype(got), wf_tensor_dtype(want));
    require(wf_shape_equal(wf_tensor_shape(got), wf_tensor_shape(want)));
    require(memcmp(wf_tensor_data(got), wf_tensor_data(want), (size_t)wf_tensor_bytes(want)) == 0);
}

void assert_weights(wf_store *store, int64_t id, int64_t step)
{
    wf_error err = {0};
    wf_bundle tensors = {0};
    assert_ok(wf_store_read_checkpoint(store, id, step, &tensors, &err), err);
    wf_tensor *want = weights_at(step);
    assert_same_tensor(wf_bundle_get(&tensors, "weights"), want);
    wf_tensor_unref(want);
    wf_bundle_clear(&tensors);
}

int64_t latest_checkpoint(wf_store *store, int64_t id)
{
    wf_error err = {0};
    json_t *list = wf_store_list_checkpoints(store, id, &err);
    assert_ok(list, err);
    const json_t *last = json_array_get(list, json_array_size(list) - 1);
    const int64_t step = json_integer_value(json_object_get(last, "step"));
    json_decref(list);
    return step;
}

wf_run_status status_of(wf_store *store, int64_t id)
{
    wf_error err = {0};
    wf_run_list runs = {0};
    assert_ok(wf_store_list_runs(store, id, &runs, &err), err);
    const wf_run_status status = runs.items[0].status;
    wf_run_list_clear(&runs);
    return status;
}

static int keep_first_column(void *number, int count, char **values, char **names)
{
    (void)count;
    (void)names;
    *(int64_t *)number = values[0] ? strtoll(values[0], NULL, 10) : 0;
    return 0;
}

int64_t raw_sql(const char *statements)
{
    sqlite3 *db = NULL;
    int64_t number = 0;
    if (sqlite3_open(scratch_path("weft.db").text, &db) != SQLITE_OK ||
        sqlite3_exec(db, statements, keep_first_column, &number, NULL) != SQLITE_OK)
        test_fail("%s: %s", statements, sqlite3_errmsg(db));
    sqlite3_close(db);
    return number;
}
