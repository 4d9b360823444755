#include "src/engine/pace.h"

#include <math.h>

#include "src/engine/cost.h"
#include "src/graph/op.h"

enum {
    NEAR_BYTES = 128 << 10, /* an operand this short is still in the core's own cache */
    TILE_SPEEDUP = 3,       /* of the first level of the cache, where a chain keeps its tiles */
    /* In calls of a kernel that has nothing to do: */
    STEP_CALLS = 8,     /* starting a kernel that is not a plain map */
    PRODUCT_CALLS = 30, /* starting a matrix product */
    RUN_CALLS = 2,      /* starting on a row */
    /* Products fill the multipliers. Other arithmetic reaches this fraction of their rate. */
    PLAIN_SLOWDOWN = 4,
};

#define LOAD_SPREAD 0.3 /* how far the load of one expert typically lies from the mean */

wf_pace wf_pace_of(const wf_machine *machine, double footprint)
{
    /* Much is read soon after it was written, however large the whole is. */
    const double missed = 0.5 * fmax(1 - (double)machine->cache / fmax(footprint, 1), 0);
    const wf_core_rates *rates = &machine->rates;
    return (wf_pace){machine,
                     1 / (missed / rates->memory_bytes + (1 - missed) * 2 / rates->cache_bytes)};
}

/* Routers are not even, and the device whose experts are in favour keeps the others waiting. */
static int64_t rows_to_expect(const wf_program *program, const wf_buffer *buffer, int device)
{
    const wf_ragged_part part = wf_buffer_rows(program, buffer, device);
    const bool has_all = part.experts.size == wf_ragged_of(buffer->value).experts.size;
    const double excess = has_all ? 0 : LOAD_SPREAD / sqrt(fmax((double)part.experts.size, 1));
    return wf_min_i64((int64_t)ceil(part.expected * (1 + excess)), part.most);
}

void wf_expect_rows(wf_instance *instance)
{
    const wf_program *program = instance->routine->program;
    for (wf_task *task = instance->tasks; task < instance->tasks + program->steps.count; task++) {
        const wf_step *step = task->step;
        for (int i = 0; task->rows && i < step->in_count + step->out_count; i++) {
            const wf_buffer *buffer = wf_step_operand(step, i);
            if (buffer->counts)
                task->call.in[i].shape.dims[0].size =
                    rows_to_expect(program, buffer, instance->device);
        }
        if (task->rows && step->kind == WF_STEP_KERNEL && step->node->op->prepare)
            step->node->op->prepare(&task->call);
    }
}

/* Whether an earlier step of its chain has brought each tile of an operand into the cache. */
static bool is_in_tile(const wf_program *program, const wf_step *step, const wf_buffer *buffer)
{
    if (!step->chain)
        return false;
    for (const wf_step *s = program->steps.items + step->chain->first; s < step; s++)
        for (int i = 0; i < s->in_count + s->out_count; i++)
            if (wf_step_operand(s, i)->root == buffer->root)
                return true;
    return buffer->chain != NULL;
}

/* A lookup reads of its table no more than it writes. */
static double bytes_touched(const wf_task *task, int operand, double flops)
{
    const wf_view *view = &task->call.in[operand];
    const double count = (double)wf_shape_count(&view->shape);
    return (operand < task->step->in_count ? fmin(count, flops) : count) *
           (double)wf_dtype_size(view->dtype);
}

static double moving_seconds(const wf_pace *pace, const wf_program *program, const wf_task *task,
                             double flops)
{
    const wf_step *step = task->step;
    const double near_rate = pace->machine->rates.cache_bytes;
    double seconds = 0;
    for (int i = 0; i < step->in_count + step->out_count; i++) {
        const wf_buffer *buffer = wf_step_operand(step, i);
        if (buffer->kind == WF_BUFFER_UNREAD)
            continue;
        const double bytes = bytes_touched(task, i, flops);
        const bool near = bytes <= NEAR_BYTES && buffer->root->kind == WF_BUFFER_WORK;
        seconds += bytes / (is_in_tile(program, step, buffer) ? TILE_SPEEDUP * near_rate
                            : near                            ? near_rate
                                                              : pace->far_rate);
    }
    return seconds;
}

/* In float32 numbers: a vector holds half as many of float64. */
static double width_of(const wf_task *task)
{
    return task->call.kernels == wf_kernel_set_active()->float64 ? 2 : 1;
}

static double round_up(double size, double multiple)
{
    return ceil(size / multiple) * multiple;
}

/* The results are made in whole vectors along one side, or as dot products if that wastes less. */
static double padded_terms(const wf_grain *g, double lanes)
{
    const double by_rows = g->m * round_up(g->n, lanes) * g->k;
    const double by_columns = round_up(g->m, lanes) * g->n * g->k;
    const double by_dots = g->m * g->n * (round_up(g->k, lanes) + lanes);
    return fmin(by_rows, 2 * fmin(by_columns, by_dots));
}

/* Each product also packs or reads its factors, and writes its result, in the cache. */
static double product_seconds(const wf_machine *machine, const wf_task *task, double flops)
{
    const wf_core_rates *rates = &machine->rates;
    const wf_grain g = task->step->node->op->grain(&task->call);
    if (g.m * g.n * g.k <= 0)
        return 0;
    const double width = width_of(task);
    const bool rounded = task->call.kernels == wf_kernel_set_active()->bfloat16;
    const double multiplying = 2 * padded_terms(&g, machine->lanes / width) /
                               (rounded ? rates->rounded_flops : rates->flops);
    const double passing = sizeof(float) * (g.m * g.k + g.k * g.n + g.m * g.n) / rates->cache_bytes;
    const double mapping = g.mapped * g.m * g.n * 3 / rates->functions;
    const double starting = (PRODUCT_CALLS + g.mapped * g.m * 4 * RUN_CALLS) / rates->calls;
    return flops / (2 * g.m * g.n * g.k) * (width * (multiplying + passing + mapping) + starting);
}

/* In evaluations of exp. */
static double function_weight(const wf_op *op)
{
    static const double weights[WF_MAP_COUNT] = {
        [WF_MAP_SQRT] = 0.5,     [WF_MAP_DIV] = 0.5,
        [WF_MAP_EXP] = 1,        [WF_MAP_EXPM1] = 1.5,
        [WF_MAP_LOG] = 1.5,      [WF_MAP_LOG1P] = 1.5,
        [WF_MAP_XLOGY] = 1.5,    [WF_MAP_SIN] = 3,
        [WF_MAP_COS] = 3,        [WF_MAP_TANH] = 2,
        [WF_MAP_SIGMOID] = 1.5,  [WF_MAP_SOFTPLUS] = 3,
        [WF_MAP_ERF] = 3,        [WF_MAP_GELU] = 1.5,
        [WF_MAP_GELU_GRAD] = 2,  [WF_MAP_POW] = 5,
        [WF_MAP_LGAMMA] = 8,     [WF_MAP_DIGAMMA] = 8,
        [WF_MAP_EXACT_GELU] = 2, [WF_MAP_EXACT_GELU_GRAD] = 2,
    };
    if (op->flags & WF_OP_RANDOM)
        return 2;
    return op->flags & WF_OP_ELEMENTWISE ? weights[op->map] : 0;
}

static const wf_view *largest_operand(const wf_task *task)
{
    const wf_step *step = task->step;
    const wf_view *largest = task->call.out;
    for (int i = 0; i < step->in_count + step->out_count; i++)
        if (wf_step_operand(step, i)->kind != WF_BUFFER_UNREAD &&
            wf_shape_count(&task->call.in[i].shape) > wf_shape_count(&largest->shape))
            largest = &task->call.in[i];
    return largest;
}

/* The stretches of neighbouring elements that a kernel takes one at a time. */
static double count_runs(const wf_task *task)
{
    const wf_step *step = task->step;
    if (step->chain) /* which turns short rows */
        return 0;
    if (step->kind == WF_STEP_KERNEL && step->node->op->kernel == wf_map_run) {
        const wf_map_plan *plan = task->call.plan;
        return (double)plan->runs.count / (double)wf_max_i64(plan->joined, 1);
    }
    const wf_shape *shape =
        &(step->kind == WF_STEP_COPY ? task->call.out : largest_operand(task))->shape;
    const int64_t last = shape->rank > 0 ? wf_max_i64(shape->dims[shape->rank - 1].size, 1) : 1;
    return STEP_CALLS + (double)wf_shape_count(shape) / (double)last;
}

double wf_task_seconds(const wf_pace *pace, const wf_program *program, const wf_task *task)
{
    if (task->passes_by)
        return 0;
    const wf_core_rates *rates = &pace->machine->rates;
    const double starting = RUN_CALLS * count_runs(task) / rates->calls;
    if (task->step->kind == WF_STEP_COPY)
        return starting +
               moving_seconds(pace, program, task, (double)wf_shape_count(&task->call.out->shape));
    const wf_op *op = task->step->node->op;
    const double flops = wf_task_flops(task);
    const double moving = moving_seconds(pace, program, task, flops);
    if (op->grain) /* It fetches while it multiplies. */
        return fmax(product_seconds(pace->machine, task, flops), moving);
    const double each = PLAIN_SLOWDOWN / rates->flops + function_weight(op) / rates->functions;
    return starting + moving + flops * each * width_of(task);
}
