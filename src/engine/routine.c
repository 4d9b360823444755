#include "src/engine/routine.h"

#include <stdlib.h>

#include "src/engine/scan.h"
#include "src/engine/tiles.h"
#include "src/graph/build.h"
#include "src/graph/op.h"

static const wf_kernels *kernels_for(const wf_step *step, const wf_graph *g)
{
    const int count = step->in_count + step->out_count;
    wf_dtype dtype = wf_graph_real(g);
    for (int i = count - 1; i >= 0; i--) { /* The first real output wins, or else input. */
        const wf_value *x = wf_step_operand(step, (step->in_count + i) % count)->value;
        dtype = wf_dtype_is_real(x->dtype) ? x->dtype : dtype;
    }
    const wf_kernel_set *set = wf_kernel_set_active();
    const bool rounded = step->kind == WF_STEP_KERNEL && step->node->rounded;
    if (rounded && dtype == WF_FLOAT32 && set->bfloat16)
        return set->bfloat16;
    return wf_kernels_for(set, dtype);
}

static bool describe_rows(wf_instance *instance, wf_task *task, int operand, wf_error *err)
{
    const wf_step *step = task->step;
    const wf_buffer *buffer = wf_step_operand(step, operand);
    if (!task->rows)
        task->rows = wf_arena_alloc(&instance->arena, step->in_count + step->out_count,
                                    sizeof *task->rows, err);
    if (!task->rows)
        return false;
    const wf_ragged_part part =
        wf_buffer_rows(instance->routine->program, buffer, instance->device);
    task->rows[operand] = (wf_groups){part.experts.first, part.experts.size, part.most};
    task->call.groups = task->rows[operand];
    return true;
}

static bool prepare_kernel(wf_instance *instance, wf_task *task, wf_error *err)
{
    const wf_op *op = task->step->node->op;
    task->call.node = task->step->node;
    task->call.attrs = task->step->node->attrs;
    task->call.plan = wf_arena_alloc(&instance->arena, 1, op->plan_bytes, err);
    if (!task->call.plan)
        return false;
    task->passes_by = wf_step_passes_by(instance->routine->program, task->step, instance->device);
    if (task->passes_by)
        return true;
    const int64_t scratch = op->prepare ? op->prepare(&task->call) : 0;
    if (task->step->chain) /* Its tiles are what runs; this plan only gives the cost. */
        return true;
    instance->scratch_bytes = wf_max_i64(instance->scratch_bytes, scratch);
    task->kernel = task->rows ? NULL : op->kernel;
    return true;
}

static bool is_local(const wf_instance *instance)
{
    const wf_routine *routine = instance->routine;
    return routine->instance_count == 0 ||
           wf_range_has(routine->local, (int)(instance - routine->instances));
}

static bool make_task(wf_instance *instance, const wf_step *step, wf_task *task, wf_error *err)
{
    const wf_program *program = instance->routine->program;
    const int count = step->in_count + step->out_count;
    wf_view *views = wf_arena_alloc(&instance->arena, count, sizeof *views, err);
    if (!views)
        return false;
    task->step = step;
    task->call = (wf_call){.in = views,
                           .out = views + step->in_count,
                           .kernels = kernels_for(step, program->graph),
                           .key = &instance->key};
    for (int i = 0; i < count; i++) {
        const wf_buffer *buffer = wf_step_operand(step, i);
        views[i] = wf_buffer_slice(program, buffer, instance->device);
        if (buffer->counts && !describe_rows(instance, task, i, err))
            return false;
    }
    return step->kind != WF_STEP_KERNEL || !is_local(instance) ||
           prepare_kernel(instance, task, err);
}

static wf_view *slices_of(wf_instance *instance, const wf_buffers *buffers, wf_error *err)
{
    wf_view *views = wf_arena_alloc(&instance->arena, buffers->count, sizeof *views, err);
    for (int64_t i = 0; views && i < buffers->count; i++)
        views[i] = wf_buffer_slice(instance->routine->program, buffers->items[i], instance->device);
    return views;
}

bool wf_instance_make(wf_instance *instance, wf_error *err)
{
    const wf_program *program = instance->routine->program;
    instance->inputs = slices_of(instance, &program->inputs, err);
    instance->outputs = slices_of(instance, &program->outputs, err);
    instance->tasks =
        wf_arena_alloc(&instance->arena, program->steps.count, sizeof *instance->tasks, err);
    bool ok = instance->inputs && instance->outputs && instance->tasks;
    for (int64_t i = 0; ok && i < program->steps.count; i++)
        ok = make_task(instance, &program->steps.items[i], &instance->tasks[i], err);
    for (int64_t i = 0; ok && is_local(instance) && i < program->steps.count; i++) {
        const wf_chain *chain = program->steps.items[i].chain;
        if (chain && chain->first == i) {
            instance->tasks[i].tiles = wf_tiles_new(instance, chain, err);
            ok = instance->tasks[i].tiles != NULL;
        }
    }
    return ok;
}

static bool make_parts(wf_routine *routine, int teams, wf_error *err)
{
    const wf_program *program = routine->program;
    const int devices = wf_device_count(&program->sharding);
    routine->bodies = wf_alloc_array(program->steps.count, sizeof *routine->bodies, err);
    routine->instances =
        wf_alloc_aligned((int64_t)sizeof *routine->instances * teams * devices, err);
    bool ok =
        routine->bodies && routine->instances && wf_plan_memory(program, &routine->memory, err);
    for (int64_t i = 0; ok && i < program->steps.count; i++) {
        const wf_program *body = program->steps.items[i].body;
        routine->bodies[i].routine = body ? wf_routine_new(body, teams, routine->local, err) : NULL;
        ok = !body || routine->bodies[i].routine;
    }
    while (ok && routine->instance_count < teams * devices) {
        const int number = routine->instance_count++;
        routine->instances[number] = (wf_instance){.routine = routine, .device = number % devices};
        ok = wf_instance_make(&routine->instances[number], err);
    }
    return ok;
}

wf_routine *wf_routine_new(const wf_program *program, int teams, wf_device_range local,
                           wf_error *err)
{
    wf_routine *routine = wf_alloc_array(1, sizeof *routine, err);
    if (!routine)
        return NULL;
    routine->program = program;
    routine->local = local;
    if (make_parts(routine, teams, err))
        return routine;
    wf_routine_free(routine);
    return NULL;
}

void wf_routine_free(wf_routine *routine)
{
    if (!routine)
        return;
    for (int64_t i = 0; routine->bodies && i < routine->program->steps.count; i++) {
        wf_routine_free(routine->bodies[i].routine);
        free(routine->bodies[i].loops);
    }
    for (int i = 0; i < routine->instance_count; i++)
        wf_arena_clear(&routine->instances[i].arena);
    free(routine->bodies);
    free(routine->instances);
    free(routine->memory.offsets);
    free(routine);
}

static int64_t own_bytes(const wf_routine *routine, int instance)
{
    return routine->memory.bytes + wf_align(routine->instances[instance].scratch_bytes);
}

int64_t wf_routine_bytes(const wf_routine *routine, int instance)
{
    int64_t bytes = own_bytes(routine, instance);
    for (int64_t i = 0; i < routine->program->steps.count; i++)
        if (routine->bodies[i].routine)
            bytes += wf_routine_bytes(routine->bodies[i].routine, instance);
    return bytes;
}

typedef struct {
    wf_instance *instance;
    int number;
    wf_variable_finder *find;
    void *context;
} binder;

/* An alias of a constant may be a stripe of it, which is then one stretch of its memory. */
static void *address_in_constant(const wf_instance *instance, const wf_buffer *buffer)
{
    const wf_value *x = buffer->root->value;
    const wf_view all =
        wf_view_whole(x->dtype, &x->shape, wf_tensor_data(x->node->attrs[0].tensor));
    const wf_view slice = wf_buffer_slice(instance->routine->program, buffer, instance->device);
    return wf_view_bytes(&slice) > 0 ? wf_view_at(&all, wf_view_position(&slice, 0)) : all.data;
}

static void *address_in_variable(const binder *b, const wf_buffer *buffer)
{
    const wf_program *program = b->instance->routine->program;
    void *data = b->find(b->context, wf_value_name(buffer->root->value), b->number);
    if (!buffer->stretch)
        return data;
    wf_view stripe = wf_buffer_slice(program, buffer->stretch, b->instance->device);
    stripe.data = data;
    return wf_view_at(&stripe,
                      stripe.first[0] * wf_shape_stride(&stripe.shape, stripe.shape.dims[0].name));
}

static void *address_of(const binder *b, const wf_buffer *buffer)
{
    const wf_buffer *root = buffer->root;
    if (root->kind == WF_BUFFER_VARIABLE)
        return address_in_variable(b, buffer);
    if (root->kind == WF_BUFFER_CONSTANT)
        return address_in_constant(b->instance, buffer);
    if (root->kind == WF_BUFFER_UNREAD)
        return NULL;
    return b->instance->memory + b->instance->routine->memory.offsets[root->id];
}

static void bind_task(const binder *b, wf_task *task)
{
    const wf_step *step = task->step;
    task->call.scratch = b->instance->memory + b->instance->routine->memory.bytes;
    for (int i = 0; i < step->in_count + step->out_count; i++) {
        const wf_buffer *buffer = wf_step_operand(step, i);
        task->call.in[i].data = address_of(b, buffer);
        if (buffer->counts) {
            const int32_t *counts = address_of(b, buffer->counts);
            task->rows[i].counts = counts + task->rows[i].first;
            task->call.groups = task->rows[i];
        }
    }
    if (task->kernel)
        task->direct = wf_map_direct(&task->call);
}

static void bind_instance(const binder *b)
{
    wf_instance *instance = b->instance;
    const wf_program *program = instance->routine->program;
    for (int64_t i = 0; i < program->steps.count; i++)
        bind_task(b, &instance->tasks[i]);
    for (int64_t i = 0; i < program->outputs.count; i++)
        instance->outputs[i].data = address_of(b, program->outputs.items[i]);
    for (int64_t i = 0; i < program->inputs.count; i++) {
        instance->inputs[i].data = address_of(b, program->inputs.items[i]);
        wf_view_fill(&instance->inputs[i], 0);
    }
}

static void bind_with_bodies(wf_routine *routine, binder b, char *memory)
{
    b.instance = &routine->instances[b.number];
    b.instance->memory = memory;
    bind_instance(&b);
    memory += own_bytes(routine, b.number);
    for (int64_t i = 0; i < routine->program->steps.count; i++) {
        wf_routine *body = routine->bodies[i].routine;
        if (body) {
            bind_with_bodies(body, b, memory);
            memory += wf_routine_bytes(body, b.number);
        }
    }
}

static bool plan_scans(wf_routine *routine, wf_error *err)
{
    bool ok = true;
    for (int64_t i = 0; ok && i < routine->program->steps.count; i++)
        if (routine->bodies[i].routine)
            ok = plan_scans(routine->bodies[i].routine, err) && wf_plan_scan(routine, i, err);
    return ok;
}

bool wf_routine_bind(wf_routine *routine, char *const *memory, wf_variable_finder *find,
                     void *context, wf_error *err)
{
    for (int i = routine->local.first; i < routine->local.end; i++)
        bind_with_bodies(routine, (binder){NULL, i, find, context}, memory[i]);
    return plan_scans(routine, err);
}
