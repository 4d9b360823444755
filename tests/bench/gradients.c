/* The time of one gradient of a model in densities.lua, as a sampler calls for it. */
#include <inttypes.h>
#include <unistd.h>

#include "src/base/system.h"
#include "src/engine/engine.h"
#include "src/graph/autodiff.h"
#include "src/prob/target.h"
#include "tests/bench/bench.h"
#include "tests/support/lua.h"
#include "ui/lua/joint.h"

enum { BATCHES = 15, MOST_LATENTS = 8 };

static const double batch_seconds = 0.02;

typedef struct {
    const wf_target *target;
    const wf_executable *gradient;
    int64_t calls; /* in a batch */
    int batches;
    samples seconds;
} timing;

static bool time_batches(wf_device *device, void *context, wf_error *err)
{
    timing *t = context;
    for (int i = 0; i < t->target->free.count; i++) {
        const char *name = t->target->free.names[i];
        wf_view_fill(wf_device_input(device, t->gradient, wf_executable_input(t->gradient, name)),
                     0.1);
    }
    for (int batch = 0; batch < t->batches; batch++) {
        const double start = wf_seconds();
        for (int64_t i = 0; i < t->calls; i++)
            if (!wf_device_call(device, t->gradient, (wf_key){0}, err))
                return false;
        if (wf_device_index(device) == 0)
            samples_add(&t->seconds, (wf_seconds() - start) / (double)t->calls);
    }
    return true;
}

static double time_on(wf_engine *engine, const wf_target *target, wf_error *err)
{
    const wf_target_list *latents = &target->free;
    wf_value *outputs[1 + MOST_LATENTS] = {target->log_prob};
    require(latents->count <= MOST_LATENTS);
    wf_gradients(target->graph, outputs, NULL, 1, latents->values, latents->count, outputs + 1);
    const wf_request request = {target->graph, outputs, 1 + latents->count};
    timing trial = {target, wf_engine_load(engine, &request, err), 1, 3};
    if (!trial.gradient || !wf_engine_run(engine, time_batches, &trial, err))
        return 0;
    const double calls = batch_seconds / samples_quantile(&trial.seconds, 0);
    timing t = {target, trial.gradient, 1 + (int64_t)calls, BATCHES};
    return wf_engine_run(engine, time_batches, &t, err) ? samples_quantile(&t.seconds, 0.5) : 0;
}

static double time_target(const wf_target *target, int devices, wf_error *err)
{
    wf_sharding sharding;
    if (!wf_sharding_parse(&sharding, wf_format("data:%d", devices).text, "case:data", err))
        return 0;
    wf_engine *engine = wf_engine_new(&sharding, 1, err);
    const double seconds = engine ? time_on(engine, target, err) : 0;
    wf_engine_free(engine);
    return seconds;
}

static wf_graph *build_target(const char *model, int64_t rows, wf_error *err)
{
    void *state = NULL;
    if (open_lua(&state) != 0) {
        wf_error_set(err, WF_FAILED, "cannot start Lua");
        return NULL;
    }
    lua_State *L = state;
    lua_pushstring(L, source_path("tests/bench/densities.lua").text);
    lua_setglobal(L, "path");
    const wf_phrase code = wf_format("model = dofile(path).%s(%" PRId64 ")", model, rows);
    wf_graph *g = NULL;
    if (wf_lua_run_chunk(L, &(wf_lua_chunk){.name = "bench", .code = code.text}, err)) {
        lua_getglobal(L, "model");
        g = wf_joint_target(wf_lua_check_joint(L, -1), err);
    }
    close_lua(&state);
    return g;
}

wf_graph *bench_density(const char *model, int64_t rows, wf_error *err)
{
    test_path folder; /* Lua moves to the scratch folder, and other paths may be relative. */
    if (!getcwd(folder.text, sizeof folder.text)) {
        wf_error_set(err, WF_FAILED, "cannot name the current folder");
        return NULL;
    }
    wf_graph *g = build_target(model, rows, err);
    if (chdir(folder.text) == 0)
        return g;
    wf_error_set(err, WF_FAILED, "cannot return to '%s'", folder.text);
    wf_graph_free(g);
    return NULL;
}

bool bench_gradient(const char *model, int64_t rows, int devices, double *seconds, wf_error *err)
{
    wf_target target;
    bool ok = wf_target_open(&target, bench_density(model, rows, err), err);
    for (int i = 0; ok && i < devices; i++) {
        seconds[i] = time_target(&target, i + 1, err);
        ok = seconds[i] > 0;
    }
    wf_target_close(&target);
    return ok;
}
