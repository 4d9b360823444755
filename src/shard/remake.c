/* Making cheap values twice. The backward pass reads what the forward pass made long before, and by
 * then it has left the cache. If its inputs are kept anyway, making it again is about as quick. */
#include <stdlib.h>

#include "src/graph/op.h"
#include "src/shard/lowering.h"

enum {
    FEWEST_BYTES = 64 * 1024,
    SMALL_SHARE = 16, /* an input this many times smaller than the result may be kept for it */
};

static bool reads(const wf_step *step, const wf_buffer *root)
{
    for (int i = 0; i < step->in_count; i++)
        if (step->in[i]->root == root)
            return true;
    return false;
}

/* The first step from `first` on that reads a buffer, or -1. */
static int64_t next_reader(const wf_steps *steps, const wf_buffer *root, int64_t first)
{
    for (int64_t i = first; i < steps->count; i++)
        if (reads(&steps->items[i], root))
            return i;
    return -1;
}

static int64_t working_bytes(const wf_program *program, const wf_buffer *buffer)
{
    return buffer->kind == WF_BUFFER_WORK ? wf_buffer_most_bytes(program, buffer) : 0;
}

/* The step during which most memory is in use. `seen` is zeroed, and has a place for each buffer.
 */
static int64_t fullest_step(const wf_program *program, bool *seen)
{
    int64_t fullest = 0;
    double most = 0;
    double bytes = 0;
    for (int64_t s = program->steps.count - 1; s >= program->setup_count; s--) {
        const wf_step *step = &program->steps.items[s];
        for (int i = 0; i < step->in_count + step->out_count; i++) {
            const wf_buffer *root = wf_step_operand(step, i)->root;
            bytes += seen[root->id] ? 0 : (double)working_bytes(program, root);
            seen[root->id] = true;
        }
        if (bytes > most) {
            most = bytes;
            fullest = s;
        }
        for (int i = 0; i < step->out_count; i++)
            bytes -= (double)working_bytes(program, step->out[i]);
    }
    return fullest;
}

static bool is_output(const wf_program *program, const wf_buffer *root)
{
    for (int64_t i = 0; i < program->outputs.count; i++)
        if (program->outputs.items[i]->root == root)
            return true;
    return false;
}

static bool is_cheap(const wf_program *program, const wf_step *step)
{
    return step->kind == WF_STEP_KERNEL && step->node->op->flags & WF_OP_CHEAP &&
           step->out_count == 1 && working_bytes(program, step->out[0]) >= FEWEST_BYTES &&
           !is_output(program, step->out[0]);
}

/* Whether a step could run again before the one at `position`, and keep nothing large for that. */
static bool finds_its_inputs(const wf_program *program, const wf_step *step, int64_t position)
{
    for (int64_t i = 0; i < position; i++)
        if (program->steps.items[i].kind == WF_STEP_GUARD) /* Variables change after it. */
            return false;
    const int64_t small = working_bytes(program, step->out[0]) / SMALL_SHARE;
    for (int i = 0; i < step->in_count; i++) {
        const wf_buffer *root = step->in[i]->root;
        if (!root->fixed && working_bytes(program, root) > small &&
            next_reader(&program->steps, root, position) < 0)
            return false;
    }
    return true;
}

/* A buffer like `old`, which is the bytes of `root`, or if that is NULL has its own. */
static const wf_buffer *duplicate(wf_lowering *l, const wf_buffer *old, const wf_buffer *root)
{
    wf_buffer *buffer = wf_lowering_alloc(l, 1, sizeof *buffer);
    if (!buffer)
        return NULL;
    *buffer = *old;
    buffer->id = (int)l->program->buffers.count;
    buffer->root = root ? root : buffer;
    buffer->next_version = NULL;
    return wf_list_add(&l->program->buffers, buffer, l->err) ? buffer : NULL;
}

static bool redirect(wf_lowering *l, const wf_step *step, const wf_buffer *old,
                     const wf_buffer *fresh)
{
    for (int i = 0; i < step->in_count; i++) {
        if (step->in[i]->root == old)
            step->in[i] = step->in[i] == old ? fresh : duplicate(l, step->in[i], fresh);
        if (!step->in[i])
            return false;
    }
    return true;
}

/* Repeats a step at `position`, for all that read its result from there on. */
static bool repeat(wf_lowering *l, wf_step original, int64_t position)
{
    wf_steps *steps = &l->program->steps;
    wf_step again = wf_new_step(l, WF_STEP_KERNEL, original.in_count, 1);
    const wf_buffer *fresh = again.in ? duplicate(l, original.out[0], NULL) : NULL;
    if (!fresh)
        return false;
    again.node = original.node;
    memcpy(again.in, original.in, (size_t)again.in_count * sizeof *again.in);
    again.out[0] = fresh;
    for (int64_t i = position; i < steps->count; i++)
        if (!redirect(l, &steps->items[i], original.out[0], fresh))
            return false;
    if (!wf_list_add(steps, again, l->err))
        return false;
    memmove(steps->items + position + 1, steps->items + position,
            (size_t)(steps->count - 1 - position) * sizeof *steps->items);
    steps->items[position] = again;
    return true;
}

/* Backwards, so that a value that is remade from another cheap one is among that one's readers. */
bool wf_remake_cheap_values(wf_lowering *l)
{
    const wf_program *program = l->program;
    bool *seen = wf_alloc_array(program->buffers.count, sizeof *seen, l->err);
    if (!seen)
        return false;
    const int64_t fullest = fullest_step(program, seen);
    free(seen);
    for (int64_t s = fullest - 1; s >= program->setup_count; s--) {
        const wf_step step = program->steps.items[s];
        const int64_t reader =
            is_cheap(program, &step) ? next_reader(&program->steps, step.out[0], fullest) : -1;
        if (reader > fullest && finds_its_inputs(program, &step, reader) &&
            !repeat(l, step, reader))
            return false;
    }
    return true;
}
