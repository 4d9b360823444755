#include "src/engine/scalars.h"

#include <math.h>
#include <stdlib.h>

#include "src/engine/devices.h"
#include "src/graph/ops/map.h"
#include "src/graph/ops/rows.h"

enum {
    MOST_TERMS = 64, /* of a step that is spelled out: a bit each */
    LONGEST_RUN = 6, /* of a map's neighbours; a vector kernel is faster on more */
};

/* Each line is a map's id and its value, as the plain kernels define it. */
#define A (*at->in[0])
#define B (*at->in[1])
#define C (*at->in[2])
#define EACH_MAP(MAP)                       \
    MAP(NEG, -A)                            \
    MAP(ABS, fabs(A))                       \
    MAP(SQRT, sqrt(A))                      \
    MAP(EXP, exp(A))                        \
    MAP(LOG, log(A))                        \
    MAP(ADD, A + B)                         \
    MAP(SUB, A - B)                         \
    MAP(MUL, (A) * (B))                     \
    MAP(DIV, A / B)                         \
    MAP(MAXIMUM, A > B || isnan(A) ? A : B) \
    MAP(MINIMUM, A < B || isnan(A) ? A : B) \
    MAP(GT, A > B)                          \
    MAP(GE, A >= B)                         \
    MAP(EQ, A == B)                         \
    MAP(MUL_ADD, (A) * (B) + C)             \
    MAP(WHERE, A != 0 ? B : C)

/* An instruction's code is the id of a map, or one of these. */
enum { MOVE = WF_MAP_COUNT, STEPS, END };

struct wf_instruction {
    int code;
    int first; /* the steps to run as they are */
    int end;
    double *out;
    const double *in[3];
};

bool wf_run_instructions(wf_device *device, const wf_routine *routine, const wf_instruction *list)
{
#define RUN_MAP(ID, value)  \
    case WF_MAP_##ID:       \
        *at->out = (value); \
        break;
    for (const wf_instruction *at = list;; at++) {
        switch (at->code) {
            EACH_MAP(RUN_MAP)
        case MOVE:
            *at->out = A;
            break;
        case STEPS:
            if (!wf_run_steps(device, routine, at->first, at->end))
                return false;
            break;
        default:
            return true;
        }
    }
}

/* Spelling out */

/* The instructions of one step. */
typedef struct {
    const wf_call *call;
    int inputs;
    wf_loop loop; /* over all its terms; the arrays are the inputs, then the output */
    int count;
    wf_instruction items[MOST_TERMS];
} spelling;

static bool has_instruction(wf_map_id map)
{
#define LIST_MAP(ID, value) [WF_MAP_##ID] = true,
    static const bool known[WF_MAP_COUNT] = {EACH_MAP(LIST_MAP)};
    return known[map];
}

/* False unless the step has one output and a few terms, all in float64. */
static bool begin(spelling *s, const wf_task *task)
{
    const wf_step *step = task->step;
    if (task->rows || step->chain || step->out_count != 1 || step->in_count > 3)
        return false;
    const wf_shape *arrays[4];
    wf_shape terms = {0};
    wf_error ignored;
    for (int i = step->in_count; i >= 0; i--) {
        const wf_view *operand = &task->call.in[i];
        if (operand->dtype != WF_FLOAT64 || !wf_shape_merge(&terms, &operand->shape, &ignored) ||
            wf_shape_count(&terms) > MOST_TERMS)
            return false;
        arrays[i] = &operand->shape;
    }
    *s = (spelling){&task->call, step->in_count, wf_loop_over(&terms, arrays, step->in_count + 1)};
    return s->loop.count > 0;
}

static wf_instruction *add_term(spelling *s, const wf_cursor *at, int code)
{
    wf_instruction *added = &s->items[s->count++];
    *added = (wf_instruction){code, .out = wf_view_at(s->call->out, at->offset[s->inputs])};
    for (int i = 0; i < s->inputs; i++)
        added->in[i] = wf_view_at(&s->call->in[i], at->offset[i]);
    return added;
}

static bool spell_map(spelling *s, int code)
{
    for (wf_cursor at = {0}; at.index < s->loop.count; wf_loop_next(&s->loop, &at))
        add_term(s, &at, code);
    return true;
}

/* An output's first term waits where it is, to be joined with the second. */
static bool spell_reduction(spelling *s, int join)
{
    if (s->loop.count == wf_shape_count(&s->call->out->shape))
        return spell_map(s, MOVE);
    const double *so_far[MOST_TERMS] = {0};
    for (wf_cursor at = {0}; at.index < s->loop.count; wf_loop_next(&s->loop, &at)) {
        const double **own = &so_far[at.offset[1]];
        if (!*own) {
            *own = wf_view_at(s->call->in, at.offset[0]);
            continue;
        }
        wf_instruction *added = add_term(s, &at, join);
        added->in[1] = *own;
        *own = added->out;
    }
    return true;
}

/* An addend, if there is one, is the first input. */
static bool spell_product(spelling *s)
{
    uint64_t begun = 0;
    const int first = s->inputs - 2;
    for (wf_cursor at = {0}; at.index < s->loop.count; wf_loop_next(&s->loop, &at)) {
        const uint64_t own = UINT64_C(1) << at.offset[s->inputs];
        wf_instruction *added =
            add_term(s, &at, begun & own || first ? WF_MAP_MUL_ADD : WF_MAP_MUL);
        const double *addend = begun & own ? added->out : added->in[0];
        added->in[0] = added->in[first];
        added->in[1] = added->in[first + 1];
        added->in[2] = addend;
        begun |= own;
    }
    return true;
}

static bool spell_step(spelling *s, const wf_task *task)
{
    const wf_step *step = task->step;
    if ((step->kind != WF_STEP_KERNEL && step->kind != WF_STEP_COPY) || task->passes_by ||
        !begin(s, task))
        return false;
    if (step->kind == WF_STEP_COPY) /* of all, as a stripe would have had another size */
        return spell_map(s, MOVE);
    const wf_op *op = step->node->op;
    if (op->kernel == wf_map_run)
        return has_instruction(op->map) && s->loop.size[s->loop.rank - 1] <= LONGEST_RUN &&
               spell_map(s, (int)op->map);
    if (op == &wf_op_product || op == &wf_op_product_add)
        return spell_product(s);
    if (wf_same(op->name, "broadcast"))
        return spell_map(s, MOVE);
    if (wf_same(op->name, "sum"))
        return spell_reduction(s, WF_MAP_ADD);
    return wf_same(op->name, "max") && spell_reduction(s, WF_MAP_MAXIMUM);
}

typedef WF_LIST(wf_instruction) instructions;

static bool add_step(instructions *list, const wf_task *task, int position, wf_error *err)
{
    spelling s;
    if (!spell_step(&s, task)) {
        s.count = 1;
        s.items[0] = (wf_instruction){STEPS, position, position + 1};
        if (list->count > 0 && list->items[list->count - 1].code == STEPS)
            s.items[0].first = list->items[--list->count].first;
    }
    bool ok = true;
    for (int i = 0; ok && i < s.count; i++)
        ok = wf_list_add(list, s.items[i], err);
    return ok;
}

const wf_instruction *wf_spell_out(wf_instance *instance, wf_error *err)
{
    const wf_program *program = instance->routine->program;
    instructions list = {0};
    bool ok = true;
    for (int64_t i = program->setup_count; ok && i < program->steps.count; i++)
        ok = add_step(&list, &instance->tasks[i], (int)i, err);
    ok = ok && wf_list_add(&list, (wf_instruction){END}, err);
    const wf_instruction *kept =
        ok ? wf_arena_copy(&instance->arena, list.items, list.count, sizeof *kept, err) : NULL;
    free(list.items);
    return kept;
}
