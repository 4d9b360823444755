/* Gathering the steps that walk one long dimension into chains, which run tile by tile. A tile is
 * to a chain what a stripe is to a device: each step maps the dimension, or reduces it. */
#include <stdlib.h>

#include "src/graph/op.h"
#include "src/shard/lowering.h"
#include "src/shard/simplify.h"

enum {
    TILE_ELEMENTS = 4096, /* of the widest operand: as float64, a first-level cache of them */
    MOST_ROWS = 1024,
    ROW_MULTIPLE = 32, /* whole vectors in every kernel set */
    WIDEST_ROW = 256,
    SHORT_ROW = 16, /* below this, kernels are faster along the tile than along a row */
};

static bool is(const wf_step *step, const char *op)
{
    return wf_same(step->node->op->name, op);
}

static bool is_map(const wf_step *step)
{
    return step->node->op->flags & WF_OP_ELEMENTWISE || is(step, "broadcast");
}

static bool is_reduction(const wf_step *step)
{
    return is(step, "sum") || is(step, "max");
}

static bool is_product(const wf_step *step)
{
    return is(step, "product") || is(step, "product_add");
}

/* Kernels with one float64 result, which do not ask where in the whole their rows lie. */
static bool may_join_a_chain(const wf_step *step)
{
    for (int i = 0; i < step->in_count; i++)
        if (wf_owned_axes(&step->in[i]->placement))
            return false;
    return step->kind == WF_STEP_KERNEL && step->out_count == 1 &&
           step->out[0]->value->dtype == WF_FLOAT64 &&
           (is_map(step) || is_reduction(step) || is_product(step) || is(step, "gather") ||
            is(step, "scatter_add"));
}

static bool has_dim(const wf_buffer *buffer, const char *dim)
{
    return wf_shape_find(&buffer->value->shape, dim) >= 0;
}

static int64_t row_width(const wf_buffer *buffer)
{
    const wf_shape *shape = &buffer->value->shape;
    return wf_shape_stride(shape, shape->dims[0].name);
}

/* A tile of each operand must be one stretch of memory, and what is redone for each tile small. */
static bool can_tile(const wf_step *step, const char *dim)
{
    const wf_names yielding = wf_node_dims_in_role(step->node, WF_DIM_YIELDS);
    if (wf_node_needs_whole(step->node, dim) || wf_names_has(&yielding, dim))
        return false;
    for (int i = 0; i < step->in_count + step->out_count; i++) {
        const wf_buffer *buffer = wf_step_operand(step, i);
        const int position = wf_shape_find(&buffer->value->shape, dim);
        const bool is_table = i == 0 && is(step, "gather");
        if (buffer->counts || position > 0 || (position == 0 && row_width(buffer) > WIDEST_ROW) ||
            (position < 0 && !is_table && wf_shape_count(&buffer->value->shape) > TILE_ELEMENTS))
            return false;
    }
    return true;
}

/* The rows that a step could walk in tiles: a dimension, and how it lies on the mesh. */
typedef struct {
    wf_dim dim; /* without a name if there are none */
    int axis;
} walk;

static walk walk_of(const wf_step *step)
{
    walk longest = {{NULL, WF_LONG - 1}, -1};
    for (int i = 0; may_join_a_chain(step) && i < step->in_count + step->out_count; i++) {
        const wf_buffer *buffer = wf_step_operand(step, i);
        const wf_dim *first = buffer->value->shape.dims;
        if (buffer->value->shape.rank > 0 && first->size > longest.dim.size &&
            can_tile(step, first->name))
            longest = (walk){*first, wf_placement_axis(&buffer->placement, first->name)};
    }
    return longest;
}

static bool walks_alike(walk a, walk b)
{
    return a.dim.name && b.dim.name && wf_same(a.dim.name, b.dim.name) &&
           a.dim.size == b.dim.size && a.axis == b.axis;
}

/* Ordering */

typedef enum { WAITING, READY, READY_BY_TILES } readiness;

typedef struct {
    wf_lowering *l;
    wf_step *steps; /* a copy of those to be ordered */
    walk *walks;
    bool *placed;
    int64_t count;
    int64_t next;      /* where in the program the next one goes */
    readiness *states; /* by the id of a root */
} scheduler;

/* `by_tiles` also accepts what the chain in the making gives tile by tile. */
static bool can_run(const scheduler *s, const wf_step *step, bool by_tiles)
{
    for (int i = 0; i < step->in_count + step->out_count; i++) {
        const wf_buffer *buffer = wf_step_operand(step, i);
        const readiness state = i < step->in_count ? s->states[buffer->root->id] : READY;
        if (state != READY && !(state == READY_BY_TILES && by_tiles && buffer == buffer->root))
            return false;
        if (buffer->counts && s->states[buffer->counts->root->id] != READY)
            return false;
    }
    return true;
}

static void mark_outputs(const scheduler *s, const wf_step *step, readiness state)
{
    for (int i = 0; i < step->out_count; i++)
        s->states[step->out[i]->root->id] = state;
}

static void place(scheduler *s, int64_t index)
{
    s->l->program->steps.items[s->next++] = s->steps[index];
    s->placed[index] = true;
}

/* Places every step that is ready and walks no rows, so that the next chain can be long. */
static void place_others(scheduler *s, int64_t from)
{
    for (int64_t i = from; i < s->count; i++) {
        if (!s->placed[i] && !s->walks[i].dim.name && can_run(s, &s->steps[i], false)) {
            place(s, i);
            mark_outputs(s, &s->steps[i], READY);
        }
    }
}

static int64_t tile_rows(const wf_step *steps, int64_t count, const char *dim)
{
    int64_t widest = 1;
    int64_t least = ROW_MULTIPLE;
    for (const wf_step *step = steps; step < steps + count; step++) {
        for (int i = 0; i < step->in_count + step->out_count; i++)
            if (has_dim(wf_step_operand(step, i), dim))
                widest = wf_max_i64(widest, row_width(wf_step_operand(step, i)));
        if (!has_dim(step->out[0], dim)) /* It is added up once for each tile. */
            least = wf_max_i64(least, wf_shape_count(&step->out[0]->value->shape) / 4);
    }
    const int64_t rows = wf_min_i64(wf_max_i64(TILE_ELEMENTS / widest, least), MOST_ROWS);
    return rows - rows % ROW_MULTIPLE;
}

/* Places the step `leader`, which is ready, and all that can run beside it. */
static bool place_chain(scheduler *s, int64_t leader)
{
    const walk rows = s->walks[leader];
    const int64_t first = s->next;
    for (int64_t i = leader; i < s->count; i++) {
        const wf_step *step = &s->steps[i];
        if (s->placed[i] || !walks_alike(s->walks[i], rows) || !can_run(s, step, true))
            continue;
        place(s, i);
        if (has_dim(step->out[0], rows.dim.name))
            mark_outputs(s, step, READY_BY_TILES);
    }
    wf_step *members = s->l->program->steps.items + first;
    const int64_t count = s->next - first;
    wf_chain *chain = wf_lowering_alloc(s->l, 1, sizeof *chain);
    if (!chain)
        return false;
    *chain = (wf_chain){first, s->next, rows.dim.name, tile_rows(members, count, rows.dim.name)};
    for (int64_t i = 0; i < count; i++) {
        mark_outputs(s, &members[i], READY);
        members[i].chain = count > 1 ? chain : NULL;
    }
    return true;
}

static bool order_steps(scheduler *s)
{
    for (int64_t i = 0; i < s->l->program->buffers.count; i++)
        s->states[i] = READY;
    for (int64_t i = 0; i < s->count; i++) {
        s->walks[i] = walk_of(&s->steps[i]);
        mark_outputs(s, &s->steps[i], WAITING);
    }
    place_others(s, 0);
    for (int64_t i = 0; i < s->count; i++) {
        if (s->placed[i])
            continue;
        if (!place_chain(s, i))
            return false;
        place_others(s, i);
    }
    return true;
}

/* Values that never leave their chain */

/* Whether a step's kernel takes an operand with its dimensions in any order. */
static bool takes_any_order(const wf_step *step, int operand)
{
    return is_map(step) || (operand < step->in_count && (is_reduction(step) || is_product(step)));
}

static void find_tiled_buffers(const wf_program *program)
{
    for (int64_t i = 0; i < program->steps.count; i++) {
        const wf_step *step = &program->steps.items[i];
        if (step->chain && has_dim(step->out[0], step->chain->dim)) {
            wf_buffer *made = program->buffers.items[step->out[0]->id];
            made->chain = step->chain;
            made->turned = made->value->shape.rank == 2 && row_width(made) < SHORT_ROW;
        }
        for (int j = 0; j < step->in_count + step->out_count; j++) {
            wf_buffer *root = program->buffers.items[wf_step_operand(step, j)->root->id];
            if (root->chain != step->chain)
                root->chain = NULL;
            root->turned = root->turned && root->chain && takes_any_order(step, j);
        }
    }
    for (int64_t i = 0; i < program->outputs.count; i++) {
        wf_buffer *root = program->buffers.items[program->outputs.items[i]->root->id];
        root->chain = NULL;
        root->turned = false;
    }
}

bool wf_form_chains(wf_lowering *l)
{
    const wf_program *program = l->program;
    scheduler s = {.l = l, .next = program->setup_count};
    bool any = false;
    for (int64_t i = s.next; i < program->steps.count; i++, s.count++) {
        if (program->steps.items[i].kind == WF_STEP_GUARD)
            break;
        any = any || walk_of(&program->steps.items[i]).dim.name;
    }
    if (!any)
        return true;
    s.steps = wf_alloc_array(s.count, sizeof *s.steps, l->err);
    s.walks = wf_alloc_array(s.count, sizeof *s.walks, l->err);
    s.placed = wf_alloc_array(s.count, sizeof *s.placed, l->err);
    s.states = wf_alloc_array(program->buffers.count, sizeof *s.states, l->err);
    bool ok = s.steps && s.walks && s.placed && s.states;
    if (ok) {
        memcpy(s.steps, program->steps.items + s.next, (size_t)s.count * sizeof *s.steps);
        ok = order_steps(&s);
    }
    if (ok)
        find_tiled_buffers(program);
    free(s.steps);
    free(s.walks);
    free(s.placed);
    free(s.states);
    return ok;
}
