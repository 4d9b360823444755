/* The plan is read from the very programs that an engine would run. */
#include "src/engine/plan.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "src/base/system.h"
#include "src/engine/cost.h"
#include "src/engine/devices.h"
#include "src/engine/outline.h"
#include "src/graph/build.h"
#include "src/graph/save.h"

/* Of a larger mesh, only a few devices are looked at. */
enum { MOST_EXAMINED = 64, FEW_EXAMINED = 8 };

typedef struct {
    const wf_outline *outline;
    const wf_sharding *sharding;
    const wf_machine *machine;
    int examined;
    wf_burden burdens[MOST_EXAMINED];
} subject;

/* They are evenly spaced, from the first to the last. */
static int examined_device(const subject *s, int index)
{
    return index == 0 ? 0 : (wf_device_count(s->sharding) - 1) * index / (s->examined - 1);
}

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

static json_t *describe_place(const wf_sharding *sharding, int device)
{
    json_t *coordinates = json_object();
    for (int axis = 0; axis < sharding->mesh.rank; axis++)
        json_object_set_new(coordinates, sharding->mesh.dims[axis].name,
                            json_integer(wf_coordinate(sharding, device, axis)));
    return json_pack("{si so}", "device", device, "coordinates", coordinates);
}

static json_t *describe_figures(const subject *s, int index)
{
    const wf_work *work = s->outline->work;
    const wf_burden *burden = &s->burdens[index];
    double sent = 0;
    for (int i = 0; i < work->count; i++)
        if (work->times[i] > 0)
            sent +=
                (double)wf_routine_sent_bytes(s->outline->routines[i], examined_device(s, index)) *
                work->times[i];
    return json_pack("{sf sI sI sI}", "flops", burden->flops, "variable_bytes",
                     (json_int_t)burden->weights + burden->state, "working_bytes",
                     (json_int_t)burden->working, "sent_bytes", (json_int_t)round(sent));
}

static json_t *describe_devices(const subject *s)
{
    json_t *devices = json_array();
    for (int device = 0; device < wf_device_count(s->sharding); device++)
        devices = append(devices, describe_place(s->sharding, device));
    for (int i = 0; i < s->examined; i++)
        json_object_update_new(json_array_get(devices, (size_t)examined_device(s, i)),
                               describe_figures(s, i));
    return devices;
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
    for (int64_t i = 0; i < s->outline->leaves_in_step; i++)
        tensors = append(tensors, describe_tensor(s->sharding, s->outline->leaves.items[i]));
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
    for (int i = 0; i < s->outline->work->count; i++)
        add_owners(owners, s->outline->programs[i]);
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

static json_t *describe_operand(const wf_program *program, const wf_step *step, int index,
                                int device)
{
    const wf_view slice = wf_buffer_slice(program, step->in[index], device);
    wf_text why = {0};
    for (int axis = 0; axis < WF_MAX_MESH_AXES; axis++)
        if (wf_axes_has(step->axes, axis))
            explain_axis(&why, step->in[index]->placement.along[axis],
                         step->out[index]->placement.along[axis]);
    json_t *operand = json_pack("{ss so ss}", "name", wf_value_title(step->out[index]->value).text,
                                "slice", wf_shape_save(&slice.shape), "why", wf_text_string(&why));
    wf_text_clear(&why);
    return operand;
}

/* The last of those that send most. */
static int busiest_device(const subject *s, const wf_routine *routine, int64_t position)
{
    int busiest = wf_device_count(s->sharding) - 1;
    int64_t most = 0;
    for (int i = s->examined - 1; i >= 0; i--) {
        const int64_t bytes = wf_step_sent_bytes(routine, position, examined_device(s, i));
        busiest = bytes > most ? examined_device(s, i) : busiest;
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

json_t *wf_times_json(double times)
{
    return fabs(times - round(times)) < 1e-9 && times > 0.5 ? json_integer(llround(times))
                                                            : json_real(times);
}

static json_t *describe_collective(const subject *s, const wf_routine *routine, int64_t position,
                                   double times)
{
    const wf_program *program = routine->program;
    const wf_step *step = &program->steps.items[position];
    const int device = busiest_device(s, routine, position);
    json_t *tensors = json_array();
    bool ragged = false;
    for (int i = 0; i < step->in_count; i++) {
        tensors = append(tensors, describe_operand(program, step, i, device));
        ragged |= step->in[i]->counts != NULL;
    }
    return json_pack("{ss so so sI sb si so}", "kind", wf_meeting_name(step), "axes",
                     wf_meeting_axes(program, step), "times", wf_times_json(times), "sent_bytes",
                     (json_int_t)wf_step_sent_bytes(routine, position, device), "bound", ragged,
                     "pack", step->pack, "tensors", tensors);
}

static json_t *add_collectives(const subject *s, json_t *list, const wf_routine *routine,
                               double times)
{
    for (int64_t i = 0; i < routine->program->steps.count; i++) {
        const wf_step *step = &routine->program->steps.items[i];
        if (wf_step_is_collective(step))
            list = append(list, describe_collective(s, routine, i, times));
        else if (step->kind == WF_STEP_SCAN)
            list = add_collectives(s, list, routine->bodies[i].routine,
                                   times * (double)wf_scan_turns(step));
    }
    return list;
}

/* Far beyond any machine, so that sums of absurd sizes cannot overflow. */
static json_int_t bytes_of(double bytes)
{
    return (json_int_t)fmin(round(bytes), 0x1p60);
}

static int ranks_in_use(const subject *s)
{
    return s->machine ? (int)wf_min_i64(s->machine->ranks, wf_device_count(s->sharding)) : 1;
}

static json_t *describe_memory(const subject *s)
{
    const double each = (double)wf_device_count(s->sharding) / s->examined;
    double weights = 0;
    double state = 0;
    double working = 0;
    for (const wf_burden *b = s->burdens; b < s->burdens + s->examined; b++) {
        weights += each * (double)b->weights;
        state += each * (double)b->state;
        working += each * (double)b->working;
    }
    const int64_t available = s->machine ? s->machine->memory * ranks_in_use(s) : wf_memory_bytes();
    return json_pack("{sI sI sI sI sI}", "weights", bytes_of(weights), "state", bytes_of(state),
                     "working", bytes_of(working), "total",
                     bytes_of(weights) + bytes_of(state) + bytes_of(working), "available",
                     (json_int_t)available);
}

/* The first program's warnings stand for all. */
static json_t *describe(const subject *s, wf_error *err)
{
    const wf_outline *outline = s->outline;
    json_t *collectives = json_array();
    for (int i = 0; i < outline->work->count; i++)
        if (outline->work->times[i] > 0)
            collectives =
                add_collectives(s, collectives, outline->routines[i], outline->work->times[i]);
    json_t *warnings = json_array();
    for (int64_t i = 0; i < outline->programs[0]->warnings.count; i++)
        warnings = append(warnings, json_string(outline->programs[0]->warnings.items[i]));
    json_t *plan =
        json_pack("{so so so so so so so so}", "mesh", take_string(wf_mesh_text(s->sharding, err)),
                  "layout", take_string(wf_layout_text(s->sharding, err)), "devices",
                  describe_devices(s), "tensors", describe_tensors(s), "owners", describe_owners(s),
                  "collectives", collectives, "memory", describe_memory(s), "warnings", warnings);
    if (!plan)
        wf_error_set(err, WF_FAILED, "writing the plan: a name is not UTF-8, or memory ran out");
    return plan;
}

static bool add_estimate(const subject *s, json_t *plan, wf_error *err)
{
    const wf_machine *machine = s->machine;
    const int devices = wf_device_count(s->sharding);
    wf_estimate all;
    if (!wf_outline_estimate(s->outline, machine, &all, err))
        return false;
    wf_estimate alone = all;
    if (devices > 1 && !wf_work_estimate(s->outline->work, &(wf_sharding){0}, machine, &alone, err))
        return false;
    const int cores = (int)wf_min_i64(devices, (int64_t)machine->ranks * machine->cores);
    const double speedup = all.seconds > 0 ? alone.seconds / all.seconds : 1;
    json_t *estimate = json_pack(
        "{sf sf sf sf si sf sI sI so}", "seconds", all.seconds, "communicating", all.communicating,
        "one_device_seconds", alone.seconds, "speedup", speedup, "cores", cores, "efficiency",
        speedup / cores, "rank_memory",
        bytes_of((double)all.memory * wf_machine_devices_in_rank(machine, devices)),
        "network_bytes", bytes_of(all.network_bytes), "machine", wf_machine_describe(machine));
    return json_object_set_new(plan, "estimate", estimate) == 0 ||
           wf_fail(err, "out of memory while writing the plan");
}

static bool examine(subject *s, wf_error *err)
{
    const int devices = wf_device_count(s->sharding);
    s->examined = devices <= MOST_EXAMINED ? devices : FEW_EXAMINED;
    for (int i = 0; i < s->examined; i++)
        if (!wf_outline_burden(s->outline, examined_device(s, i), &s->burdens[i], err))
            return false;
    return true;
}

json_t *wf_plan_work(const wf_work *work, const wf_sharding *sharding, const wf_machine *machine,
                     wf_error *err)
{
    wf_outline outline;
    subject s = {&outline, &outline.sharding, machine};
    json_t *plan = wf_outline_open(&outline, work, sharding, err) && examine(&s, err)
                       ? describe(&s, err)
                       : NULL;
    if (plan && machine && !add_estimate(&s, plan, err)) {
        json_decref(plan);
        plan = NULL;
    }
    wf_outline_close(&outline);
    return plan;
}

json_t *wf_plan(const wf_request *request, const wf_sharding *sharding, wf_error *err)
{
    return wf_plan_work(&(wf_work){1, {request}, {1}}, sharding ? sharding : &(wf_sharding){0},
                        NULL, err);
}
