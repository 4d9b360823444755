#include "src/engine/memory_plan.h"

#include <stdlib.h>

#include "src/graph/op.h"

#define FOREVER INT64_MAX

/* A stretch of memory that is in use from one step to another: by a buffer, and then by those that
 * are written over it. */
typedef struct {
    int64_t bytes;
    int64_t first_step;
    int64_t last_step;
    int64_t offset;
    const wf_placement *placement; /* of the first */
} block;

typedef struct {
    const wf_program *program;
    int64_t *last_step; /* by the id of a root */
    block **homes;      /* likewise; NULL if it needs no working memory */
    block *blocks;
    int64_t block_count;
    int64_t position; /* of the step whose outputs are being given blocks */
} planner;

static void note_use(const planner *p, const wf_buffer *buffer, int64_t step)
{
    const wf_buffer *root = buffer->root;
    const bool lasts = root->fixed && step >= p->program->setup_count;
    p->last_step[root->id] = wf_max_i64(p->last_step[root->id], lasts ? FOREVER : step);
    if (buffer->counts)
        note_use(p, buffer->counts, step);
}

/* Whether a chain needs an operand's memory from its first step to its last. */
static bool outlasts_tile(const wf_step *step, int operand)
{
    return step->chain && !wf_step_operand(step, operand)->root->chain;
}

static void find_lives(const planner *p)
{
    const wf_program *program = p->program;
    for (int64_t s = 0; s < program->steps.count; s++) {
        const wf_step *step = &program->steps.items[s];
        for (int i = 0; i < step->in_count + step->out_count; i++)
            note_use(p, wf_step_operand(step, i),
                     outlasts_tile(step, i) ? step->chain->end - 1 : s);
    }
    for (int64_t i = 0; i < program->inputs.count; i++)
        note_use(p, program->inputs.items[i], FOREVER);
    for (int64_t i = 0; i < program->outputs.count; i++)
        note_use(p, program->outputs.items[i], FOREVER);
}

static int64_t bytes_of(const planner *p, const wf_buffer *buffer)
{
    if (!buffer->chain)
        return wf_align(wf_max_i64(wf_buffer_most_bytes(p->program, buffer), 1));
    const int last_device = wf_device_count(&p->program->sharding) - 1;
    const wf_view tile = wf_buffer_tile(p->program, buffer, last_device, buffer->chain->rows);
    return wf_align(wf_max_i64(wf_view_bytes(&tile), 1));
}

static void take_memory(planner *p, const wf_buffer *buffer)
{
    block *taken = &p->blocks[p->block_count++];
    *taken = (block){bytes_of(p, buffer), p->position, p->last_step[buffer->id],
                     .placement = &buffer->placement};
    p->homes[buffer->id] = taken;
}

static void take_over(const planner *p, const wf_buffer *old, const wf_buffer *buffer)
{
    p->homes[buffer->id] = p->homes[old->id];
    p->homes[buffer->id]->last_step = p->last_step[buffer->id];
}

static bool is_elementwise(const wf_step *step)
{
    return step->kind == WF_STEP_KERNEL && step->node->op->flags & WF_OP_ELEMENTWISE;
}

static bool may_write_over(const wf_step *step, int input, int output)
{
    const wf_value *x = step->in[input]->value;
    const wf_value *y = step->out[output]->value;
    const bool in_place = step->kind == WF_STEP_ALL_REDUCE ||
                          (step->kind == WF_STEP_KERNEL && step->node->op->flags & WF_OP_IN_PLACE);
    if (step->chain &&
        (outlasts_tile(step, input) || step->in[input]->turned != step->out[output]->turned))
        return false;
    return in_place && (input == output || is_elementwise(step)) && x->dtype == y->dtype &&
           wf_shape_equal(&x->shape, &y->shape);
}

/* Whether the step also reads an input's bytes in some other way. */
static bool is_read_elsewhere(const wf_step *step, int input)
{
    const wf_buffer *buffer = step->in[input];
    for (int i = 0; i < step->in_count; i++) {
        const wf_buffer *other = step->in[i];
        const bool harmless = i == input || (other == buffer && is_elementwise(step));
        if ((other->root == buffer->root && !harmless) ||
            (other->counts && other->counts->root == buffer->root))
            return true;
    }
    return false;
}

/* An input that dies in this step, and whose memory the output can have; or NULL. */
static const wf_buffer *dying_input(const planner *p, int64_t position, int output)
{
    const wf_step *step = &p->program->steps.items[position];
    for (int i = 0; i < step->in_count; i++) {
        const wf_buffer *root = step->in[i]->root;
        if (root->kind == WF_BUFFER_WORK && p->last_step[root->id] == position &&
            may_write_over(step, i, output) && !is_read_elsewhere(step, i))
            return root;
    }
    return NULL;
}

/* Whether each tile of `old` has been read for the last time when that step writes its own. */
static bool is_spent_by(const planner *p, const wf_buffer *old, int64_t position)
{
    const wf_step *steps = p->program->steps.items;
    const wf_chain *chain = steps[position].chain;
    const bool in_place =
        is_elementwise(&steps[position]) && steps[position].node->op->flags & WF_OP_IN_PLACE;
    for (int64_t s = chain->first; s < chain->end; s++) {
        const bool early = s < position || (s == position && in_place);
        for (int i = 0; i < steps[s].in_count; i++)
            if (steps[s].in[i]->root == old && (steps[s].in[i] != old || !early))
                return false;
    }
    return true;
}

static bool has_same_tiles(const wf_buffer *a, const wf_buffer *b, const wf_chain *chain)
{
    return a->value->dtype == b->value->dtype && a->turned == b->turned &&
           wf_shape_equal(&a->value->shape, &b->value->shape) &&
           wf_shape_find(&a->value->shape, chain->dim) == 0 &&
           wf_placement_equal(&a->placement, &b->placement);
}

/* A whole input that dies in the chain, and that the step's result can replace tile by tile; or
 * NULL. */
static const wf_buffer *dying_in_chain(const planner *p, int64_t position)
{
    const wf_step *steps = p->program->steps.items;
    const wf_chain *chain = steps[position].chain;
    for (int64_t s = chain->first; s <= position; s++) {
        for (int i = 0; i < steps[s].in_count; i++) {
            const wf_buffer *old = steps[s].in[i]->root;
            if (old->kind == WF_BUFFER_WORK && !old->chain &&
                p->last_step[old->id] == chain->end - 1 &&
                has_same_tiles(old, steps[position].out[0], chain) && is_spent_by(p, old, position))
                return old;
        }
    }
    return NULL;
}

static void place_chain_results(planner *p, const wf_chain *chain)
{
    for (int64_t i = chain->first; i < chain->end; i++) {
        const wf_step *step = &p->program->steps.items[i];
        if (!outlasts_tile(step, step->in_count))
            continue;
        const wf_buffer *old = dying_in_chain(p, i);
        if (old) {
            take_over(p, old, step->out[0]);
            p->last_step[old->id] = i - 1; /* so that no other result takes it too */
        } else {
            take_memory(p, step->out[0]);
        }
    }
}

static void place_outputs(planner *p, int64_t position)
{
    const wf_step *step = &p->program->steps.items[position];
    if (step->chain && step->chain->first == position)
        place_chain_results(p, step->chain);
    for (int i = 0; i < step->out_count; i++) {
        if (step->out[i]->kind != WF_BUFFER_WORK || outlasts_tile(step, step->in_count + i))
            continue;
        const wf_buffer *old = dying_input(p, position, i);
        if (old)
            take_over(p, old, step->out[i]);
        else
            take_memory(p, step->out[i]);
    }
}

static int compare_largest_first(const void *first, const void *second)
{
    const block *a = *(block *const *)first;
    const block *b = *(block *const *)second;
    if (a->bytes != b->bytes)
        return a->bytes > b->bytes ? -1 : 1;
    return (a > b) - (a < b);
}

/* Whether some device needs both at once. None needs what two different owners have. */
static bool clash(const block *a, const block *b)
{
    if (a->first_step > b->last_step || b->first_step > a->last_step)
        return false;
    for (int axis = 0; axis < WF_MAX_MESH_AXES; axis++) {
        const wf_share *in_a = &a->placement->along[axis];
        const wf_share *in_b = &b->placement->along[axis];
        if (in_a->spread == WF_OWNED && in_b->spread == WF_OWNED && in_a->owner != in_b->owner)
            return false;
    }
    return true;
}

/* Gives the block after the first `placed`, which are sorted by offset, the lowest gap that is free
 * for all its life. That is also the likeliest to be in the cache. */
static void place_block(block **order, int64_t placed)
{
    block *next = order[placed];
    int64_t i = 0;
    for (; i < placed && order[i]->offset < next->offset + next->bytes; i++)
        if (clash(order[i], next))
            next->offset = wf_max_i64(next->offset, order[i]->offset + order[i]->bytes);
    while (i > 0 && order[i - 1]->offset > next->offset)
        i--;
    memmove(order + i + 1, order + i, (size_t)(placed - i) * sizeof *order);
    order[i] = next;
}

/* The largest go first, since small ones fill the gaps that large ones leave, but not the reverse.
 */
static void place_blocks(const planner *p, block **order, wf_memory_plan *plan)
{
    for (int64_t i = 0; i < p->block_count; i++)
        order[i] = &p->blocks[i];
    qsort(order, (size_t)p->block_count, sizeof *order, compare_largest_first);
    for (int64_t i = 0; i < p->block_count; i++)
        place_block(order, i);
    for (int64_t id = 0; id < p->program->buffers.count; id++) {
        const block *home = p->homes[id];
        if (home) {
            plan->offsets[id] = home->offset;
            plan->bytes = wf_max_i64(plan->bytes, home->offset + home->bytes);
        }
    }
}

bool wf_plan_memory(const wf_program *program, wf_memory_plan *plan, wf_error *err)
{
    const int64_t count = program->buffers.count;
    *plan = (wf_memory_plan){.offsets = wf_alloc_array(count, sizeof *plan->offsets, err)};
    planner p = {
        .program = program,
        .last_step = wf_alloc_array(count, sizeof *p.last_step, err),
        .homes = wf_alloc_array(count, sizeof *p.homes, err),
        .blocks = wf_alloc_array(count, sizeof *p.blocks, err),
    };
    block **order = wf_alloc_array(count, sizeof *order, err);
    const bool ok = plan->offsets && p.last_step && p.homes && p.blocks && order;
    if (ok) {
        find_lives(&p);
        for (int64_t i = 0; i < program->inputs.count; i++)
            take_memory(&p, program->inputs.items[i]);
        for (; p.position < program->steps.count; p.position++)
            place_outputs(&p, p.position);
        place_blocks(&p, order, plan);
    }
    free(p.last_step);
    free(p.homes);
    free(p.blocks);
    free(order);
    return ok;
}
