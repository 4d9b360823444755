/* The plan is read from the very routine that an engine would run. */
#include "src/engine/plan.h"

#include <inttypes.h>
#include <stdlib.h>

#include "src/base/system.h"
#include "src/engine/cost.h"
#include "src/engine/devices.h"
#include "src/graph/build.h"
#include "src/graph/save.h"

typedef struct {
    const wf_sharding *sharding;
    wf_executable *const *executables;
    const int64_t *times;
    int count;
    WF_LIST(const wf_buffer *) tensors; /* the inputs and variables of a step, once each */
    wf_memory_need need;
} subject;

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

static bool has_tensor(const subject *s, const char *name)
{
    for (int64_t i = 0; i < s->tensors.count; i++)
        if (wf_same(wf_value_name(s->tensors.items[i]->value), name))
            return true;
    return false;
}

static bool list_tensors(subject *s, const wf_program *program, wf_error *err)
{
    for (int64_t i = 0; i < program->buffers.count; i++) {
        const wf_buffer *buffer = program->buffers.items[i];
        if ((buffer->kind == WF_BUFFER_INPUT || buffer->kind == WF_BUFFER_VARIABLE) &&
            !has_tensor(s, wf_value_name(buffer->value)) && !wf_list_add(&s->tensors, buffer, err))
            return false;
    }
    return true;
}

static int64_t variable_bytes(const subject *s, int device)
{
    int64_t bytes = 0;
    for (int64_t i = 0; i < s->tensors.count; i++) {
        const wf_buffer *buffer = s->tensors.items[i];
        const wf_view slice = wf_slice_of(s->sharding, &buffer->placement, buffer->value->dtype,
                                          &buffer->value->shape, device);
        bytes += buffer->kind == WF_BUFFER_VARIABLE ? wf_view_bytes(&slice) : 0;
    }
    return bytes;
}

static json_t *describe_device(const subject *s, int device)
{
    json_t *coordinates = json_object();
    for (int axis = 0; axis < s->sharding->mesh.rank; axis++)
        json_object_set_new(coordinates, s->sharding->mesh.dims[axis].name,
                            json_integer(wf_coordinate(s->sharding, device, axis)));
    wf_cost all = {0};
    for (int i = 0; i < s->count; i++) {
        const wf_cost cost = wf_routine_cost(s->executables[i]->routine, device);
        all.flops += cost.flops * (double)s->times[i];
        all.sent_bytes += cost.sent_bytes * s->times[i];
    }
    return json_pack("{si so sf sI sI sI}", "device", device, "coordinates", coordinates, "flops",
                     all.flops, "variable_bytes", (json_int_t)variable_bytes(s, device),
                     "working_bytes",
                     (json_int_t)wf_working_bytes(s->executables, s->count, device), "sent_bytes",
                     (json_int_t)all.sent_bytes);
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

static json_t *describe_owner(const wf_sharding *sharding, const wf_placement *placement)
{
    json_t *coordinates = json_object();
    for (int axis = 0; axis < sharding->mesh.rank; axis++)
        if (placement->along[axis].spread == WF_OWNED)
            json_object_set_new(coordinates, sharding->mesh.dims[axis].name,
                                json_integer(placement->along[axis].owner));
    return coordinates;
}

static json_t *describe_tensor(const wf_sharding *sharding, const wf_buffer *buffer)
{
    const wf_value *x = buffer->value;
    json_t *splits[2] = {json_array(), json_array()}; /* by the layout, and among replicas */
    for (int i = 0; i < x->shape.rank; i++) {
        const int axis = wf_placement_axis(&buffer->placement, x->shape.dims[i].name);
        if (axis < 0)
            continue;
        json_t **list = &splits[wf_axes_has(buffer->shared, axis)];
        *list = append(*list, describe_split(x->shape.dims[i], sharding->mesh.dims[axis]));
    }
    return json_pack("{ss ss ss so so so so}", "name", wf_value_name(x), "role", role_of(x),
                     "dtype", wf_dtype_name(x->dtype), "shape", wf_shape_save(&x->shape), "split",
                     splits[0], "shared", splits[1], "owner",
                     describe_owner(sharding, &buffer->placement));
}

static json_t *describe_tensors(const subject *s)
{
    json_t *tensors = json_array();
    for (int64_t i = 0; i < s->tensors.count; i++)
        tensors = append(tensors, describe_tensor(s->sharding, s->tensors.items[i]));
    return tensors;
}

static void add_owners(json_t *owners, const wf_program *program)
{
    for (int64_t i = 0; i < program->buffers.count; i++) {
        const wf_buffer *buffer = program->buffers.items[i];
        const wf_value *x = buffer->value;
        const wf_mark mark = wf_mark_of(x);
        if (mark.work > 0 && buffer->shared & wf_owned_axes(&buffer->placement))
            json_object_set_new(owners, mark.group,
                                json_pack("{so sI}", "coordinates",
                                          describe_owner(&program->sharding, &buffer->placement),
                                          "numbers", (json_int_t)wf_shape_count(&x->shape)));
    }
}

static json_t *describe_owners(const subject *s)
{
    json_t *owners = json_object();
    for (int i = 0; i < s->count; i++)
        add_owners(owners, s->executables[i]->routine->program);
    return owners;
}

static void explain_halo(wf_text *why, wf_share share)
{
    const wf_halo *halo = &share.halo;
    if (share.spread == WF_HALO_SUM)
        wf_text_add(why, "sum of ");
    if (halo->before == 0 && halo->after == 0)
        wf_text_add(why, "new stripes");
    if (halo->before > 0)
        wf_text_add(why, "%" PRId64 " before%s", halo->before, halo->after > 0 ? " and " : "");
    if (halo->after > 0)
        wf_text_add(why, "%" PRId64 " after", halo->after);
    wf_text_add(why, " along %s", share.dim);
}

static void explain_axis(wf_text *why, wf_share from, wf_share to)
{
    if (why->length > 0)
        wf_text_add(why, ", ");
    if (wf_share_has_halo(from) || wf_share_has_halo(to))
        explain_halo(why, wf_share_has_halo(from) ? from : to);
    else if (from.spread == WF_OWNED)
        wf_text_add(why, "from its owner");
    else if (from.spread != WF_SPLIT)
        wf_text_add(why, "%s over %s", from.spread == WF_PARTIAL_MAX ? "maximum" : "sum", from.dim);
    else if (to.spread == WF_OWNED)
        wf_text_add(why, "split by %s, needed by its owner", from.dim);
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
        json_pack("{ss so ss}", "name", wf_value_title(step->out[index]->value).text, "slice",
                  wf_shape_save(&task->call.in[index].shape), "why", wf_text_string(&why));
    wf_text_clear(&why);
    return operand;
}

/* The last of those that send most. */
static int busiest_device(const wf_routine *routine, int64_t position)
{
    int busiest = routine->instance_count - 1;
    int64_t most = 0;
    for (int device = busiest; device >= 0; device--) {
        const int64_t bytes = wf_step_sent_bytes(routine, position, device);
        busiest = bytes > most ? device : busiest;
        most = wf_max_i64(most, bytes);
    }
    return busiest;
}

const char *wf_meeting_name(const wf_step *step)
{
    static const char *const kinds[WF_COLLECTIVE_KINDS] = {
        [WF_STEP_ALL_REDUCE] = "all-reduce", [WF_STEP_ALL_GATHER] = "all-gather",
        [WF_STEP_ALL_TO_ALL] = "all-to-all", [WF_STEP_HALO] = "halo",
        [WF_STEP_HALO_SUM] = "halo-sum",     [WF_STEP_REDUCE_SCATTER] = "reduce-scatter",
    };
    if (step->kind == WF_STEP_GUARD)
        return "barrier";
    return wf_step_is_collective(step) ? kinds[step->kind] : NULL;
}

json_t *wf_meeting_axes(const wf_program *program, const wf_step *step)
{
    const wf_shape *mesh = &program->sharding.mesh;
    json_t *axes = json_array();
    for (int axis = 0; axis < mesh->rank; axis++)
        if (wf_axes_has(step->axes, axis))
            axes = append(axes, json_string(mesh->dims[axis].name));
    return axes;
}

static json_t *describe_collective(const wf_routine *routine, int64_t position, int64_t times)
{
    const int device = busiest_device(routine, position);
    const wf_task *task = &routine->instances[device].tasks[position];
    json_t *axes = wf_meeting_axes(routine->program, task->step);
    json_t *tensors = json_array();
    for (int i = 0; i < task->step->in_count; i++)
        tensors = append(tensors, describe_operand(task, i));
    return json_pack("{ss so sI sI sb si so}", "kind", wf_meeting_name(task->step), "axes", axes,
                     "times", (json_int_t)times, "sent_bytes",
                     (json_int_t)wf_step_sent_bytes(routine, position, device), "bound",
                     task->rows != NULL, "pack", task->step->pack, "tensors", tensors);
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

static json_t *describe_memory(const wf_memory_need *need)
{
    return json_pack("{sI sI sI sI sI}", "weights", (json_int_t)need->weights, "state",
                     (json_int_t)need->state, "working", (json_int_t)need->working, "total",
                     (json_int_t)wf_memory_total(need), "available", (json_int_t)wf_memory_bytes());
}

/* The first executable's warnings stand for all. */
static json_t *describe(const subject *s, wf_error *err)
{
    json_t *devices = json_array();
    for (int device = 0; device < wf_device_count(s->sharding); device++)
        devices = append(devices, describe_device(s, device));
    json_t *collectives = json_array();
    for (int i = 0; i < s->count; i++)
        if (s->times[i] > 0)
            collectives = add_collectives(collectives, s->executables[i]->routine, s->times[i]);
    json_t *warnings = json_array();
    const char *text;
    for (int i = 0; (text = wf_executable_warning(s->executables[0], i)); i++)
        warnings = append(warnings, json_string(text));
    json_t *plan =
        json_pack("{so so so so so so so so}", "mesh", take_string(wf_mesh_text(s->sharding, err)),
                  "layout", take_string(wf_layout_text(s->sharding, err)), "devices", devices,
                  "tensors", describe_tensors(s), "owners", describe_owners(s), "collectives",
                  collectives, "memory", describe_memory(&s->need), "warnings", warnings);
    if (!plan)
        wf_error_set(err, WF_FAILED, "writing the plan: a name is not UTF-8, or memory ran out");
    return plan;
}

json_t *wf_plan_together(const wf_engine *engine, wf_executable *const *executables,
                         const int64_t *times, int count, wf_error *err)
{
    subject s = {&engine->sharding, executables, times, count};
    bool ok = wf_engine_need(engine, executables, count, &s.need, err);
    for (int i = 0; ok && i < count; i++)
        ok = times[i] == 0 || list_tensors(&s, executables[i]->program, err);
    json_t *plan = ok ? describe(&s, err) : NULL;
    free(s.tensors.items);
    return plan;
}

json_t *wf_plan(const wf_request *request, const wf_sharding *sharding, wf_error *err)
{
    wf_engine *engine = wf_engine_new(sharding, 1, err);
    wf_executable *executable = engine ? wf_engine_prepare(engine, request, err) : NULL;
    json_t *plan = executable ? wf_plan_together(engine, &executable, &(int64_t){1}, 1, err) : NULL;
    wf_engine_free(engine);
    return plan;
}
