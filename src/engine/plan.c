/* The plan is read from the very routine that an engine would run. */
#include "src/engine/plan.h"

#include <stdlib.h>

#include "src/engine/cost.h"
#include "src/graph/build.h"
#include "src/graph/save.h"

/* Adds an item, which it takes over. If either is NULL or adding fails, both are dropped. */
static json_t *append(json_t *list, json_t *item)
{
    if (json_array_append_new(list, item) == 0)
        return list;
    json_decref(list);
    return NULL;
}

static json_t *take_string(char *text)
{
    json_t *string = text ? json_string(text) : NULL;
    free(text);
    return string;
}

static int64_t variable_bytes(const wf_program *program, int device)
{
    int64_t bytes = 0;
    for (int64_t i = 0; i < program->buffers.count; i++) {
        if (program->buffers.items[i]->kind != WF_BUFFER_VARIABLE)
            continue;
        const wf_view slice = wf_buffer_slice(program, program->buffers.items[i], device);
        bytes += wf_view_bytes(&slice);
    }
    return bytes;
}

static json_t *describe_device(const wf_routine *routine, int device)
{
    const wf_sharding *sharding = &routine->program->sharding;
    json_t *coordinates = json_object();
    for (int axis = 0; axis < sharding->mesh.rank; axis++)
        json_object_set_new(coordinates, sharding->mesh.dims[axis].name,
                            json_integer(wf_coordinate(sharding, device, axis)));
    const wf_cost cost = wf_routine_cost(routine, device);
    return json_pack(
        "{si so sf sI sI sI}", "device", device, "coordinates", coordinates, "flops", cost.flops,
        "variable_bytes", (json_int_t)variable_bytes(routine->program, device), "working_bytes",
        (json_int_t)wf_routine_bytes(routine, device), "sent_bytes", (json_int_t)cost.sent_bytes);
}

static json_t *describe_split(wf_dim dim, wf_dim axis)
{
    json_t *bounds = json_array();
    for (int64_t i = 0; i <= axis.size; i++)
        bounds = append(bounds, json_integer(wf_stripe_start(dim.size, axis.size, i)));
    return json_pack("{ss ss so}", "dim", dim.name, "axis", axis.name, "bounds", bounds);
}

static const char *role_of(const wf_value *x)
{
    if (wf_value_is_input(x))
        return "input";
    return wf_value_is_trainable(x) ? "weight" : "state";
}

static json_t *describe_tensor(const wf_sharding *sharding, const wf_buffer *buffer)
{
    const wf_value *x = buffer->value;
    json_t *splits = json_array();
    for (int i = 0; i < x->shape.rank; i++) {
        const int axis = wf_placement_axis(&buffer->placement, x->shape.dims[i].name);
        if (axis >= 0)
            splits = append(splits, describe_split(x->shape.dims[i], sharding->mesh.dims[axis]));
    }
    return json_pack("{ss ss ss so so}", "name", wf_value_name(x), "role", role_of(x), "dtype",
                     wf_dtype_name(x->dtype), "shape", wf_shape_save(&x->shape), "split", splits);
}

static json_t *describe_tensors(const wf_program *program)
{
    json_t *tensors = json_array();
    for (int64_t i = 0; i < program->buffers.count; i++) {
        const wf_buffer *buffer = program->buffers.items[i];
        if (buffer->kind == WF_BUFFER_INPUT || buffer->kind == WF_BUFFER_VARIABLE)
            tensors = append(tensors, describe_tensor(&program->sharding, buffer));
    }
    return tensors;
}

static void explain_axis(wf_text *why, wf_share from, wf_share to)
{
    if (why->length > 0)
        wf_text_add(why, ", ");
    if (from.spread != WF_SPLIT)
        wf_text_add(why, "%s over %s", from.spread == WF_PARTIAL_MAX ? "maximum" : "sum", from.dim);
    else if (to.spread == WF_SPLIT)
        wf_text_add(why, "split by %s, needed by %s", from.dim, to.dim);
    else
        wf_text_add(why, "all of %s is needed", from.dim);
}

static json_t *describe_operand(const wf_task *task, int index)
{
    const wf_step *step = task->step;
    wf_text why = {0};
    for (int axis = 0; axis < WF_MAX_MESH_AXES; axis++)
        if (wf_axes_has(step->axes, axis))
            explain_axis(&why, step->in[index]->placement.along[axis],
                         step->out[index]->placement.along[axis]);
    json_t *operand =
        json_pack("{ss so ss}", "name", wf_value_title(step->in[index]->value).text, "slice",
                  wf_shape_save(&task->call.in[index].shape), "why", wf_text_string(&why));
    wf_text_clear(&why);
    return operand;
}

static json_t *describe_collective(const wf_routine *routine, int64_t position, int64_t times)
{
    static const char *const kinds[WF_COLLECTIVE_KINDS] = {
        [WF_STEP_ALL_REDUCE] = "all-reduce",
        [WF_STEP_ALL_GATHER] = "all-gather",
        [WF_STEP_ALL_TO_ALL] = "all-to-all",
    };
    const int last = routine->instance_count - 1;
    const wf_task *task = &routine->instances[last].tasks[position];
    const wf_shape *mesh = &routine->program->sharding.mesh;
    json_t *axes = json_array();
    for (int axis = 0; axis < mesh->rank; axis++)
        if (wf_axes_has(task->step->axes, axis))
            axes = append(axes, json_string(mesh->dims[axis].name));
    json_t *tensors = json_array();
    for (int i = 0; i < task->step->in_count; i++)
        tensors = append(tensors, describe_operand(task, i));
    return json_pack("{ss so sI sI sb so}", "kind", kinds[task->step->kind], "axes", axes, "times",
                     (json_int_t)times, "sent_bytes",
                     (json_int_t)wf_step_sent_bytes(routine, position, last), "bound",
                     task->rows != NULL, "tensors", tensors);
}

static json_t *add_collectives(json_t *list, const wf_routine *routine, int64_t times)
{
    for (int64_t i = 0; i < routine->program->steps.count; i++) {
        const wf_step *step = &routine->program->steps.items[i];
        if (wf_step_is_collective(step))
            list = append(list, describe_collective(routine, i, times));
        else if (step->kind == WF_STEP_SCAN)
            list = add_collectives(list, routine->bodies[i].routine, times * wf_scan_turns(step));
    }
    return list;
}

static json_t *describe(const wf_routine *routine, wf_error *err)
{
    const wf_program *program = routine->program;
    json_t *devices = json_array();
    for (int device = 0; device < routine->instance_count; device++)
        devices = append(devices, describe_device(routine, device));
    json_t *warnings = json_array();
    for (int64_t i = 0; i < program->warnings.count; i++)
        warnings = append(warnings, json_string(program->warnings.items[i]));
    json_t *plan =
        json_pack("{so so so so so so}", "mesh", take_string(wf_mesh_text(&program->sharding, err)),
                  "layout", take_string(wf_layout_text(&program->sharding, err)), "devices",
                  devices, "tensors", describe_tensors(program), "collectives",
                  add_collectives(json_array(), routine, 1), "warnings", warnings);
    if (!plan)
        wf_error_set(err, WF_FAILED, "writing the plan: a name is not UTF-8, or memory ran out");
    return plan;
}

json_t *wf_plan(const wf_request *request, const wf_sharding *sharding, wf_error *err)
{
    wf_program *program = wf_lower(request, sharding ? sharding : &(wf_sharding){0}, err);
    wf_routine *routine = program ? wf_routine_new(program, 1, err) : NULL;
    json_t *plan = routine ? describe(routine, err) : NULL;
    wf_routine_free(routine);
    wf_program_free(program);
    return plan;
}
