#include "src/engine/sketch.h"

#include <math.h>
#include <stdlib.h>

#include "src/engine/cost.h"
#include "src/engine/estimate.h"
#include "src/engine/pace.h"
#include "src/graph/build.h"

typedef struct {
    wf_sketch *sketch;
    wf_pace pace;
    wf_error *err;
} drawer;

/* Dimensions */

/* 0 for one that cannot be split, or whose name cannot be written in a layout. */
static wf_dim_set set_of_dim(wf_sketch *sketch, wf_dim dim)
{
    if (dim.size < 2)
        return 0;
    int i = 0;
    while (i < sketch->dim_count && !wf_same(sketch->dims[i].name, dim.name))
        i++;
    if (i == sketch->dim_count) {
        if (i == WF_SKETCH_DIMS || !wf_layout_can_name(dim.name))
            return 0;
        sketch->dims[sketch->dim_count++] = (wf_sketch_dim){dim.name};
    }
    sketch->dims[i].size = wf_max_i64(sketch->dims[i].size, dim.size);
    return UINT64_C(1) << i;
}

static wf_dim_set set_of_shape(wf_sketch *sketch, const wf_shape *shape, int first)
{
    wf_dim_set set = 0;
    for (int i = first; i < shape->rank; i++)
        set |= set_of_dim(sketch, shape->dims[i]);
    return set;
}

/* Ragged rows stand for their parts. */
static wf_dim_set set_of_value(wf_sketch *sketch, const wf_buffer *buffer)
{
    if (!buffer->counts)
        return set_of_shape(sketch, &buffer->value->shape, 0);
    const wf_ragged ragged = wf_ragged_of(buffer->value);
    return set_of_shape(sketch, &buffer->value->shape, 1) | set_of_shape(sketch, ragged.pairs, 0) |
           set_of_dim(sketch, ragged.experts);
}

static int first_of(wf_dim_set set)
{
    return __builtin_ctzll(set);
}

static wf_dim_set needed_whole(const wf_sketch *sketch, const wf_node *node, wf_dim_set dims)
{
    /* A fused op would be left apart. */
    const bool fused = node->op->flags & WF_OP_INTERNAL && node->op->grain && !node->op->forward;
    wf_dim_set whole = 0;
    for (; dims && !fused; dims &= dims - 1)
        if (wf_node_needs_whole(node, sketch->dims[first_of(dims)].name))
            whole |= dims & -dims;
    return whole;
}

static bool may_share_axis(const wf_node *node, const char *a, const char *b)
{
    const wf_sharding both = {*WF_SHAPE({"axis", 2}), 2, {{a, "axis"}, {b, "axis"}}};
    wf_error clash;
    bool legal = wf_divide_node(&both, node, &(wf_division){0}, &clash);
    for (int i = 0; legal && i < node->input_count; i++)
        legal = wf_place_value(&both, node->inputs[i], &(wf_placement){0}, &clash);
    for (int i = 0; legal && i < node->output_count; i++)
        legal = wf_place_value(&both, &node->outputs[i], &(wf_placement){0}, &clash);
    return legal;
}

static void find_rivals(wf_sketch *sketch, const wf_node *node, wf_dim_set dims)
{
    for (wf_dim_set a = dims; a; a &= a - 1) {
        wf_sketch_dim *dim = &sketch->dims[first_of(a)];
        for (wf_dim_set b = a & (a - 1) & ~dim->rivals; b; b &= b - 1) {
            wf_sketch_dim *other = &sketch->dims[first_of(b)];
            if (may_share_axis(node, dim->name, other->name))
                continue;
            dim->rivals |= b & -b;
            other->rivals |= a & -a;
        }
    }
}

/* Pools */

static bool pour(const drawer *d, wf_pools *pools, wf_pool part)
{
    for (wf_pool *p = pools->items; p && p < pools->items + pools->count; p++) {
        if (p->dims == part.dims && p->causes == part.causes && p->cures == part.cures &&
            p->kind == part.kind && p->shared == part.shared) {
            p->amount += part.amount;
            p->count += part.count;
            return true;
        }
    }
    return wf_list_add(pools, part, d->err);
}

static bool add_message(const drawer *d, wf_pool message)
{
    return !message.causes || pour(d, &d->sketch->messages, message);
}

/* The messages that bring an input: where a view has renamed a split dimension, and where the
 * kernel needs one whole. */
static bool add_arrivals(const drawer *d, const wf_task *task, int input, wf_dim_set whole,
                         double calls)
{
    const wf_buffer *x = task->step->in[input];
    if (x->kind == WF_BUFFER_UNREAD || x->root->fixed)
        return true;
    const wf_dim_set dims = set_of_value(d->sketch, x);
    const wf_dim_set made = set_of_value(d->sketch, x->root);
    const double bytes = calls * (double)wf_view_bytes(&task->call.in[input]);
    return add_message(d, (wf_pool){dims, made & ~dims, dims & ~made, WF_STEP_ALL_GATHER, false,
                                    bytes, calls}) &&
           add_message(d, (wf_pool){dims & ~whole, dims & whole, 0, WF_STEP_ALL_GATHER, false,
                                    bytes, calls});
}

/* Those that an output leads to: its terms are summed, and new rows go to their experts. */
static bool add_departures(const drawer *d, const wf_task *task, int output, wf_dim_set divided,
                           double calls)
{
    const wf_buffer *y = task->step->out[output];
    const wf_dim_set dims = set_of_value(d->sketch, y);
    const double bytes = calls * (double)wf_view_bytes(&task->call.out[output]);
    if (y->counts && !task->step->in[0]->counts) {
        const wf_dim_set experts = set_of_dim(d->sketch, wf_ragged_of(y->value).experts);
        /* They come back too. */
        return add_message(
            d, (wf_pool){dims, experts, 0, WF_STEP_ALL_TO_ALL, false, 2 * bytes, 2 * calls});
    }
    return add_message(
        d, (wf_pool){dims, divided & ~dims, 0, WF_STEP_ALL_REDUCE, false, bytes, calls});
}

static bool is_shared(const wf_value *x)
{
    return wf_mark_of(x).kind != WF_MARK_NONE;
}

/* Whether replicas divide a step: it reads a value that is marked as shared, or comes of one. */
static bool follows_shared(const wf_step *step, const bool *shared)
{
    for (int i = 0; i < step->in_count; i++)
        if (is_shared(step->in[i]->value) || shared[step->in[i]->root->id])
            return true;
    return false;
}

static bool add_kernel(const drawer *d, const wf_program *program, const wf_task *task, bool shared,
                       double calls)
{
    wf_sketch *sketch = d->sketch;
    const wf_step *step = task->step;
    wf_dim_set dims = 0;
    for (int i = 0; i < step->in_count + step->out_count; i++)
        if (wf_step_operand(step, i)->kind != WF_BUFFER_UNREAD)
            dims |= set_of_value(sketch, wf_step_operand(step, i));
    find_rivals(sketch, step->node, dims);
    const wf_dim_set whole = needed_whole(sketch, step->node, dims);
    const wf_dim_set gathered = wf_op_decomposes(step->node->op) ? 0 : whole;
    const double seconds = calls * wf_task_seconds(&d->pace, program, task);
    for (wf_dim_set left = dims & ~whole; left; left &= left - 1)
        sketch->dims[first_of(left)].seconds += seconds;
    /* Its decomposition is divided, but is so much slower that nothing is gained. */
    bool ok = pour(d, &sketch->seconds, (wf_pool){dims & ~whole, .shared = shared, seconds, calls});
    for (int i = 0; ok && !shared && i < step->in_count; i++)
        ok = add_arrivals(d, task, i, gathered, calls);
    for (int i = 0; ok && !shared && i < step->out_count; i++)
        ok = add_departures(d, task, i, dims & ~gathered, calls);
    return ok;
}

static bool add_steps(const drawer *d, const wf_routine *routine, double calls)
{
    const wf_program *program = routine->program;
    wf_instance instance = {.routine = routine};
    bool *shared = wf_arena_alloc(&instance.arena, program->buffers.count, sizeof *shared, d->err);
    bool ok = shared && wf_instance_make(&instance, d->err);
    if (ok)
        wf_expect_rows(&instance);
    for (int64_t i = 0; ok && i < program->steps.count; i++) {
        const wf_step *step = &program->steps.items[i];
        const double runs = i < program->setup_count ? 0 : calls;
        const bool follows = follows_shared(step, shared);
        for (int j = 0; j < step->out_count; j++)
            shared[step->out[j]->id] = follows;
        if (step->kind == WF_STEP_SCAN)
            ok = add_steps(d, routine->bodies[i].routine, runs * (double)wf_scan_turns(step));
        else if (step->kind == WF_STEP_KERNEL)
            ok = add_kernel(d, program, &instance.tasks[i], follows, runs);
    }
    wf_arena_clear(&instance.arena);
    return ok;
}

/* Memory */

static bool add_bytes(const drawer *d, const wf_program *program, const wf_buffer *buffer,
                      bool shared)
{
    const wf_dim_set dims = set_of_value(d->sketch, buffer);
    for (wf_dim_set left = dims; left && wf_value_is_trainable(buffer->value); left &= left - 1)
        d->sketch->dims[first_of(left)].of_weights = true;
    const double bytes = (double)wf_buffer_most_bytes(program, buffer);
    return pour(d, &d->sketch->memory, (wf_pool){dims, .shared = shared, bytes, 1});
}

static bool takes_memory(const wf_buffer *buffer)
{
    return buffer->kind == WF_BUFFER_WORK && !buffer->chain;
}

/* `last` has, for each buffer, the last step that uses it. */
static int64_t fullest_step(const wf_program *program, const int64_t *last, int64_t *freed)
{
    int64_t fullest = 0;
    int64_t most = 0;
    int64_t live = 0;
    for (int64_t s = 0; s < program->steps.count; s++) {
        const wf_step *step = &program->steps.items[s];
        for (int i = 0; i < step->out_count; i++) {
            const int64_t bytes =
                takes_memory(step->out[i]) ? wf_buffer_most_bytes(program, step->out[i]) : 0;
            live += bytes;
            freed[last[step->out[i]->id]] += bytes;
        }
        fullest = live > most ? s : fullest;
        most = wf_max_i64(most, live);
        live -= freed[s];
    }
    return fullest;
}

static bool add_working_memory(const drawer *d, const wf_program *program)
{
    int64_t *last =
        wf_alloc_array(program->buffers.count + program->steps.count, sizeof *last, d->err);
    if (!last)
        return false;
    const wf_step *steps = program->steps.items;
    for (int64_t s = 0; s < program->steps.count; s++)
        for (int i = 0; i < steps[s].in_count + steps[s].out_count; i++)
            last[wf_step_operand(&steps[s], i)->root->id] = s;
    const int64_t fullest = fullest_step(program, last, last + program->buffers.count);
    bool ok = true;
    for (int64_t s = 0; s <= fullest && s < program->steps.count; s++)
        for (int i = 0; ok && i < steps[s].out_count; i++)
            if (takes_memory(steps[s].out[i]) && last[steps[s].out[i]->id] >= fullest)
                ok = add_bytes(d, program, steps[s].out[i], false);
    free(last);
    return ok;
}

static bool add_memory(const drawer *d, const wf_outline *outline)
{
    int largest = 0;
    for (int i = 1; i < outline->work->count; i++)
        if (outline->routines[i]->memory.bytes > outline->routines[largest]->memory.bytes)
            largest = i;
    bool ok = add_working_memory(d, outline->programs[largest]);
    for (int64_t i = 0; ok && i < outline->leaves.count; i++) {
        const wf_buffer *leaf = outline->leaves.items[i];
        ok = add_bytes(d, outline->programs[0], leaf, is_shared(leaf->value));
    }
    return ok;
}

bool wf_sketch_draw(wf_sketch *sketch, const wf_work *work, const wf_machine *machine,
                    wf_error *err)
{
    *sketch = (wf_sketch){work};
    drawer d = {.sketch = sketch, .err = err};
    wf_outline outline;
    bool ok = wf_outline_open(&outline, work, &(wf_sharding){0}, err) && add_memory(&d, &outline);
    double footprint = 0;
    for (int64_t i = 0; i < sketch->memory.count; i++)
        footprint += sketch->memory.items[i].amount;
    d.pace = wf_pace_of(machine, footprint / machine->ranks);
    for (int i = 0; ok && i < work->count; i++)
        ok = add_steps(&d, outline.routines[i], work->times[i]);
    wf_outline_close(&outline);
    return ok;
}

void wf_sketch_clear(wf_sketch *sketch)
{
    free(sketch->seconds.items);
    free(sketch->memory.items);
    free(sketch->messages.items);
    *sketch = (wf_sketch){0};
}

/* Judging */

void wf_sketch_prepare(const wf_sketch *sketch, const wf_shape *mesh, const wf_machine *machine,
                       wf_sketch_mesh *prepared)
{
    prepared->mesh = *mesh;
    prepared->crowding = wf_crowding(machine, (int)wf_shape_count(mesh));
    for (int axis = 0; axis < mesh->rank; axis++) {
        prepared->spans[axis] = wf_span_groups(machine, &(wf_sharding){*mesh}, 1, 1U << axis);
        for (int i = 0; i < sketch->dim_count; i++) {
            const int64_t size = sketch->dims[i].size;
            prepared->parts[axis][i] =
                (double)wf_divide_up(size, mesh->dims[axis].size) / (double)size;
        }
    }
}

/* What the fullest device has of a pool, whatever the axis `but` does to it. */
static double part_of(const wf_draft_layout *draft, const wf_pool *pool, int but)
{
    double part = pool->amount;
    for (int axis = 0; axis < draft->mesh->mesh.rank; axis++) {
        const wf_dim_set split = axis == but ? 0 : pool->dims & draft->on[axis];
        if (split)
            part *= draft->mesh->parts[axis][first_of(split)];
        else if (pool->shared)
            part /= (double)draft->mesh->mesh.dims[axis].size;
    }
    return part;
}

static double sum_of(const wf_draft_layout *draft, const wf_pools *pools)
{
    double sum = 0;
    for (int64_t i = 0; i < pools->count; i++)
        sum += part_of(draft, &pools->items[i], -1);
    return sum;
}

/* Small sums wait for each other, so a pool of them counts as few collectives. */
static double sending_seconds(const wf_draft_layout *draft, const wf_pool *pool, int axis)
{
    if (!(pool->causes & draft->on[axis]) || pool->cures & draft->on[axis] || pool->count == 0)
        return 0;
    const wf_span_of_groups *span = &draft->mesh->spans[axis];
    const double collectives =
        pool->kind == WF_STEP_ALL_REDUCE ? sqrt(pool->count) / 2 : pool->count;
    const double copies = pool->kind == WF_STEP_ALL_REDUCE   ? 2
                          : pool->kind == WF_STEP_ALL_TO_ALL ? 1.0 / span->size
                                                             : 1;
    const double sent =
        copies * part_of(draft, pool, axis) * (span->size - 1) / span->size / collectives;
    const wf_crossing crossing = wf_even_crossing(span, pool->kind, sent);
    return collectives * wf_meeting_seconds(span, pool->kind, sent, &crossing);
}

void wf_sketch_judge(const wf_sketch *sketch, wf_draft_layout *draft)
{
    const wf_shape *mesh = &draft->mesh->mesh;
    double seconds = sum_of(draft, &sketch->seconds) * draft->mesh->crowding;
    int64_t teams = 1;
    for (int axis = 0; axis < mesh->rank; axis++) {
        teams *= draft->on[axis] ? 1 : mesh->dims[axis].size;
        for (int64_t i = 0; draft->on[axis] && i < sketch->messages.count; i++)
            seconds += sending_seconds(draft, &sketch->messages.items[i], axis);
    }
    draft->seconds =
        seconds * (double)(sketch->work->job_dim ? wf_divide_up(sketch->work->jobs, teams) : 1);
    draft->memory = sum_of(draft, &sketch->memory);
}
