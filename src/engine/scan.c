#include "src/engine/scan.h"

#include "src/engine/devices.h"
#include "src/engine/scalars.h"
#include "src/graph/op.h"
#include "src/graph/ops/scan.h"

/* Where one side of a copy is: in turn t, run r starts at data + t * turn + r * run. */
typedef struct {
    char *data;
    int64_t turn;
    int64_t run;
} place;

typedef struct {
    place to;
    place from;
    int64_t runs;
    int64_t bytes; /* of each */
} transfer;

typedef struct {
    transfer *items;
    int count;
} transfers;

struct wf_scan_loop {
    int64_t turns;
    bool reverse;
    bool random; /* each turn needs a key of its own */
    const wf_instruction *instructions;
    transfers before;
    transfers feeds; /* before each turn */
    transfers keeps; /* after it */
    transfers after;
};

/* Planning */

static void add_whole(transfers *list, const wf_view *to, const wf_view *from)
{
    if (to->data != from->data)
        list->items[list->count++] = (transfer){{to->data}, {from->data}, 1, wf_view_bytes(from)};
}

/* Between one turn's slice and its place in the slices of all turns. */
static void add_turn(transfers *list, const wf_view *all, const wf_view *slice, const char *dim,
                     bool to_all)
{
    const int64_t bytes = wf_shape_stride(&all->shape, dim) * wf_dtype_size(all->dtype);
    const place in_all = {all->data, bytes, bytes * wf_shape_size(&all->shape, dim)};
    const place in_slice = {slice->data, 0, bytes};
    if (bytes > 0)
        list->items[list->count++] =
            (transfer){to_all ? in_all : in_slice, to_all ? in_slice : in_all,
                       wf_view_bytes(slice) / bytes, bytes};
}

typedef struct {
    wf_scan_loop *loop;
    wf_scan_form form;
    const wf_task *task;
    wf_instance *inner;
} planner;

/* NULL if the body does not read it. */
static const wf_view *body_input(const planner *p, int input)
{
    const int index =
        wf_program_input(p->task->step->body, wf_scan_input_name(&p->form, input).text);
    return index < 0 ? NULL : &p->inner->inputs[index];
}

/* A carry lives where the body reads it, or else in the scan's own output. */
static const wf_view *carry_home(const planner *p, int carry)
{
    const wf_view *input = body_input(p, carry);
    return input ? input : &p->task->call.out[carry];
}

static void plan_inputs(const planner *p)
{
    for (int i = 0; i < p->task->step->in_count; i++) {
        const wf_view *outer = &p->task->call.in[i];
        const wf_view *inner = i < p->form.carries ? carry_home(p, i) : body_input(p, i);
        if (inner && wf_scan_is_scanned(&p->form, i))
            add_turn(&p->loop->feeds, outer, inner, p->form.dim, false);
        else if (inner)
            add_whole(&p->loop->before, inner, outer);
    }
}

/* The carries move on last, as the turn may emit them as it found them. */
static void plan_outputs(const planner *p)
{
    const wf_step *step = p->task->step;
    const wf_view *out = p->task->call.out;
    const wf_view *result = p->inner->outputs + p->form.carries;
    for (int i = p->form.carries; i < step->out_count; i++) {
        const int echoed = wf_scan_echoed_carry(&p->form, i);
        if (step->out[i]->kind != WF_BUFFER_UNREAD)
            add_turn(&p->loop->keeps, &out[i], echoed >= 0 ? carry_home(p, echoed) : result++,
                     p->form.dim, true);
    }
    for (int i = 0; i < p->form.carries; i++) {
        add_whole(&p->loop->keeps, carry_home(p, i), &p->inner->outputs[i]);
        add_whole(&p->loop->after, &out[i], carry_home(p, i));
    }
}

static bool draws_random_numbers(const wf_program *program)
{
    for (int64_t i = 0; i < program->steps.count; i++) {
        const wf_node *node = program->steps.items[i].node;
        if (node && node->op->flags & WF_OP_RANDOM)
            return true;
    }
    return false;
}

static bool plan_loop(const planner *p, wf_arena *arena, wf_error *err)
{
    const wf_step *step = p->task->step;
    const int most = step->in_count + step->out_count;
    transfer *room = wf_arena_alloc(arena, 4 * (int64_t)most, sizeof *room, err);
    if (!room)
        return false;
    *p->loop = (wf_scan_loop){
        .turns = wf_shape_size(&p->task->call.in[p->form.carries].shape, p->form.dim),
        .reverse = p->form.reverse,
        .random = draws_random_numbers(step->body),
        .instructions = wf_spell_out(p->inner, err),
    };
    transfers *lists[] = {&p->loop->before, &p->loop->feeds, &p->loop->keeps, &p->loop->after};
    for (int i = 0; i < WF_COUNT(lists); i++, room += most)
        lists[i]->items = room;
    plan_inputs(p);
    plan_outputs(p);
    return p->loop->instructions != NULL;
}

bool wf_plan_scan(wf_routine *routine, int64_t position, wf_error *err)
{
    wf_body *body = &routine->bodies[position];
    body->loops = wf_alloc_array(routine->instance_count, sizeof *body->loops, err);
    bool ok = body->loops != NULL;
    for (int i = routine->local.first; ok && i < routine->local.end; i++) {
        const wf_task *task = &routine->instances[i].tasks[position];
        const planner p = {&body->loops[i], wf_scan_form_of(task->step->node), task,
                           &body->routine->instances[i]};
        ok = plan_loop(&p, &routine->instances[i].arena, err);
    }
    return ok;
}

/* Running */

/* A few numbers move one by one, as they were written: a wider read would wait for those writes. */
static inline void copy_run(char *to, const char *from, int64_t bytes)
{
    enum { WORD = sizeof(double), FEW = 8 * WORD };
    if (bytes > FEW || bytes % WORD != 0) {
        memcpy(to, from, (size_t)bytes);
        return;
    }
    for (int64_t done = 0; done < bytes; done += WORD)
        memcpy(to + done, from + done, WORD);
}

static inline void copy_all(const transfers *list, int64_t turn)
{
    for (const transfer *t = list->items; t < list->items + list->count; t++) {
        char *to = t->to.data + turn * t->to.turn;
        const char *from = t->from.data + turn * t->from.turn;
        for (int64_t i = 0; i < t->runs; i++)
            copy_run(to + i * t->to.run, from + i * t->from.run, t->bytes);
    }
}

bool wf_run_scan(wf_device *device, const wf_task *task, const wf_body *body)
{
    const wf_scan_loop *loop = &body->loops[device->number];
    copy_all(&loop->before, 0);
    for (int64_t i = 0; i < loop->turns; i++) {
        const int64_t turn = loop->reverse ? loop->turns - 1 - i : i;
        if (loop->random)
            body->routine->instances[device->number].key =
                wf_key_fold(*task->call.key, (uint64_t)turn);
        copy_all(&loop->feeds, turn);
        if (wf_call_give_up(&task->call) ||
            !wf_run_instructions(device, body->routine, loop->instructions))
            return false;
        copy_all(&loop->keeps, turn);
    }
    copy_all(&loop->after, 0);
    return true;
}
