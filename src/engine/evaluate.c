/* Single calls from outside a driver, on whole tensors. */
#include <stdlib.h>

#include "src/base/system.h"
#include "src/engine/devices.h"
#include "src/graph/build.h"
#include "src/graph/copy.h"
#include "src/graph/ops/rows.h"

typedef struct {
    const wf_executable *executable;
    const wf_bundle *feeds;
    wf_key key;
    wf_tensor *const *outputs;
} single_call;

static bool check_feed(const wf_value *input, const wf_bundle *feeds, wf_error *err)
{
    const char *name = wf_value_name(input);
    const wf_tensor *t = wf_bundle_get(feeds, name);
    if (!t)
        return wf_fail(err, "no value is given for the input '%s' %s", name,
                       wf_shape_text(&input->shape).text);
    if (wf_tensor_dtype(t) != input->dtype || !wf_shape_equal(wf_tensor_shape(t), &input->shape))
        return wf_fail(err, "the input '%s' is %s %s, but is given %s %s", name,
                       wf_dtype_name(input->dtype), wf_shape_text(&input->shape).text,
                       wf_dtype_name(wf_tensor_dtype(t)), wf_shape_text(wf_tensor_shape(t)).text);
    return true;
}

static bool call_once(wf_device *device, void *context, wf_error *err)
{
    const single_call *call = context;
    const wf_program *program = call->executable->program;
    for (int i = 0; i < program->inputs.count; i++) {
        const char *name = wf_value_name(program->inputs.items[i]->value);
        wf_device_feed(device, call->executable, i,
                       wf_tensor_data(wf_bundle_get(call->feeds, name)));
    }
    if (!wf_device_attempt(device, call->executable, call->key, err))
        return false;
    for (int i = 0; !device->engine->ranks && i < program->outputs.count; i++)
        wf_device_fetch(device, call->executable, i, wf_tensor_edit(call->outputs[i]));
    return true;
}

/* Within a scope of the ranks. */
static bool call_into(wf_engine *engine, single_call *call, wf_error *err)
{
    const wf_program *program = call->executable->program;
    bool ok = true;
    for (int64_t i = 0; ok && i < program->inputs.count; i++)
        ok = check_feed(program->inputs.items[i]->value, call->feeds, err);
    ok = ok && wf_run_teams(engine, 1, call_once, call, err);
    for (int i = 0; ok && engine->ranks && i < program->outputs.count; i++)
        ok = wf_gather_output(call->executable, i, wf_tensor_edit(call->outputs[i]), err);
    return ok;
}

bool wf_engine_call_into(wf_engine *engine, const wf_executable *executable, const wf_bundle *feeds,
                         wf_key key, wf_tensor *const *outputs, wf_error *err)
{
    wf_ranks_begin(engine->ranks);
    const bool ok = call_into(engine, &(single_call){executable, feeds, key, outputs}, err);
    return wf_ranks_agree(engine->ranks, ok, err);
}

bool wf_engine_call(wf_engine *engine, const wf_executable *executable, const wf_bundle *feeds,
                    wf_key key, wf_tensor **outputs, wf_error *err)
{
    const wf_program *program = executable->program;
    wf_ranks_begin(engine->ranks);
    bool ok = true;
    for (int64_t i = 0; i < program->outputs.count; i++) {
        const wf_value *y = program->outputs.items[i]->value;
        outputs[i] = ok ? wf_tensor_new(y->dtype, &y->shape, NULL, err) : NULL;
        ok = outputs[i] != NULL;
    }
    ok = ok && call_into(engine, &(single_call){executable, feeds, key, outputs}, err);
    ok = wf_ranks_agree(engine->ranks, ok, err);
    for (int64_t i = 0; !ok && i < program->outputs.count; i++) {
        wf_tensor_unref(outputs[i]);
        outputs[i] = NULL;
    }
    return ok;
}

typedef struct {
    wf_write *items;
    int count;
} write_list;

/* One initial value may be made from another variable, which then means its initial value. */
static bool write_initial_value(wf_copy *copy, const wf_node *node, wf_value *const *inputs,
                                wf_value **outputs)
{
    if (node->op != &wf_op_variable)
        return false;
    write_list *writes = copy->context;
    wf_value *variable = wf_variable(copy->to, wf_value_name(node->outputs), inputs[0], false);
    writes->items[writes->count++] = (wf_write){variable, inputs[0]};
    *outputs = inputs[0];
    return true;
}

/* Builds in `to` a write of its initial value for each of those variables of `g`, and for any that
 * they start from. Returns how many. */
static int list_initial_writes(const wf_graph *g, wf_graph *to, wf_value **values, int count,
                               wf_write *writes)
{
    write_list list = {writes};
    wf_copy copy = {.from = g, .to = to, .rewrite = write_initial_value, .context = &list};
    wf_copy_values(&copy, values, count, values);
    wf_copy_finish(&copy);
    return list.count;
}

static bool write_everywhere(wf_device *device, void *context, wf_error *err)
{
    const single_call *call = context;
    return wf_device_call(device, call->executable, call->key, err);
}

static bool run_initial_writes(wf_engine *engine, const wf_request *request, uint64_t seed,
                               wf_error *err)
{
    wf_executable *executable = wf_engine_load(engine, request, err);
    if (!executable)
        return false;
    const wf_buffers *inputs = &executable->program->inputs;
    const bool ok =
        inputs->count == 0
            ? wf_engine_run(engine, write_everywhere,
                            &(single_call){.executable = executable, .key = {.seed = seed}}, err)
            : wf_fail(err, "a variable cannot start from the input '%s'; start it from a tensor",
                      wf_value_name(inputs->items[0]->value));
    wf_executable_free(executable);
    return ok;
}

bool wf_engine_initialize_rest(wf_engine *engine, const wf_graph *g, uint64_t seed,
                               wf_variable_test *given, const void *context, wf_error *err)
{
    const int64_t most = wf_graph_node_count(g);
    wf_ranks_begin(engine->ranks);
    wf_graph *starts = wf_graph_new(wf_graph_real(g), err);
    wf_value **values = wf_alloc_array(most, sizeof *values, err);
    wf_write *writes = wf_alloc_array(most, sizeof *writes, err);
    bool ok = starts && values && writes;
    int wanted = 0;
    for (int id = 0; ok && id < most; id++) {
        wf_value *x = wf_graph_node(g, id)->outputs;
        const char *name = wf_value_is_variable(x) ? wf_value_name(x) : NULL;
        if (name && !(given && wf_engine_find(engine, name) >= 0 && given(context, name)))
            values[wanted++] = x;
    }
    if (ok) {
        const int count = list_initial_writes(g, starts, values, wanted, writes);
        const wf_request request = {.graph = starts,
                                    .writes = writes,
                                    .write_count = count,
                                    .writes_early = true,
                                    .original = g};
        ok = run_initial_writes(engine, &request, seed, err);
    }
    wf_graph_free(starts);
    free(values);
    free(writes);
    return wf_ranks_agree(engine->ranks, ok, err);
}

bool wf_engine_initialize(wf_engine *engine, const wf_graph *g, uint64_t seed, wf_error *err)
{
    return wf_engine_initialize_rest(engine, g, seed, NULL, NULL, err);
}

bool wf_evaluate(const wf_request *request, const wf_sharding *sharding, const wf_bundle *feeds,
                 wf_key key, wf_tensor **outputs, wf_error *err)
{
    for (int i = 0; i < request->output_count; i++)
        outputs[i] = NULL;
    wf_engine *engine = wf_engine_new(sharding, 1, err);
    /* What depends on no input is computed on loading, which must be open to interrupts too. */
    for (int i = 0; engine && i < wf_engine_device_count(engine); i++)
        engine->devices[i].interrupt = wf_interrupt_flag();
    const wf_executable *executable = engine ? wf_engine_load(engine, request, err) : NULL;
    const bool ok = executable &&
                    (engine->variables.count == 0 ||
                     wf_engine_initialize(engine, request->graph, key.seed, err)) &&
                    wf_engine_call(engine, executable, feeds, key, outputs, err);
    wf_engine_free(engine);
    return ok;
}
