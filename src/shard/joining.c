/* Putting off small all-reduces, and the small steps that follow from them, until a large step
 * needs a result. Those that are then ready together become one, so the devices meet less often. */
#include <stdlib.h>

#include "src/shard/lowering.h"

enum { SMALL = 1024 }; /* elements */

typedef struct {
    wf_lowering *l;
    wf_step *steps; /* the program's, which are rewritten from the front */
    int64_t count;  /* so far */
    wf_step *held;
    int64_t held_count;
    bool *missing; /* by the id of a root: a held step makes it */
} joiner;

static bool is_small(const wf_step *step)
{
    for (int i = 0; i < step->in_count + step->out_count; i++) {
        const wf_buffer *buffer = wf_step_operand(step, i);
        if (buffer->kind != WF_BUFFER_UNREAD && wf_shape_count(&buffer->value->shape) > SMALL)
            return false;
    }
    return true;
}

static bool is_ready(const joiner *j, const wf_step *step)
{
    for (int i = 0; i < step->in_count + step->out_count; i++) {
        const wf_buffer *buffer = wf_step_operand(step, i);
        if ((i < step->in_count && j->missing[buffer->root->id]) ||
            (buffer->counts && j->missing[buffer->counts->root->id]))
            return false;
    }
    return true;
}

static void mark_outputs(const joiner *j, const wf_step *step, bool missing)
{
    for (int i = 0; i < step->out_count; i++)
        j->missing[step->out[i]->root->id] = missing;
}

/* Places all that can run before the next all-reduce. */
static void place_others(joiner *j)
{
    int64_t kept = 0;
    for (const wf_step *step = j->held; step < j->held + j->held_count; step++) {
        if (step->kind == WF_STEP_ALL_REDUCE || !is_ready(j, step)) {
            j->held[kept++] = *step;
        } else {
            j->steps[j->count++] = *step;
            mark_outputs(j, step, false);
        }
    }
    j->held_count = kept;
}

/* The first held step is an all-reduce that is ready. Places it, joined by all that are like it. */
static bool place_all_reduce(joiner *j)
{
    wf_step joined = j->held[0];
    int64_t kept = 0;
    for (const wf_step *step = j->held + 1; step < j->held + j->held_count; step++) {
        const bool joins =
            step->kind == joined.kind && step->axes == joined.axes && step->pack == joined.pack;
        if (!joins || !is_ready(j, step)) {
            j->held[kept++] = *step;
            continue;
        }
        for (int i = 0; i < step->in_count; i++)
            if (!wf_extend_step(j->l, &joined, step->in[i], step->out[i]))
                return false;
    }
    j->held_count = kept;
    j->steps[j->count++] = joined;
    mark_outputs(j, &joined, false);
    return true;
}

static bool place_held(joiner *j)
{
    while (j->held_count > 0) {
        if (!place_all_reduce(j))
            return false;
        place_others(j);
    }
    return true;
}

static bool take(joiner *j, wf_step step)
{
    const bool ready = is_ready(j, &step);
    const bool can_wait = step.kind != WF_STEP_GUARD && step.kind != WF_STEP_SCAN;
    if (can_wait && is_small(&step) && (step.kind == WF_STEP_ALL_REDUCE || !ready)) {
        j->held[j->held_count++] = step;
        mark_outputs(j, &step, true);
        return true;
    }
    const bool ok = (ready && can_wait) || place_held(j);
    j->steps[j->count++] = step;
    return ok;
}

bool wf_join_all_reduces(wf_lowering *l)
{
    wf_steps *steps = &l->program->steps;
    if (wf_device_count(l->sharding) == 1)
        return true;
    joiner j = {.l = l, .steps = steps->items};
    j.held = wf_alloc_array(steps->count, sizeof *j.held, l->err);
    j.missing = wf_alloc_array(l->program->buffers.count, sizeof *j.missing, l->err);
    bool ok = j.held && j.missing;
    int64_t taken = 0;
    while (ok && taken < steps->count)
        ok = take(&j, steps->items[taken++]);
    ok = ok && place_held(&j);
    while (taken < steps->count) /* After a failure, the program still owns its scans' bodies. */
        j.steps[j.count++] = steps->items[taken++];
    steps->count = j.count;
    free(j.held);
    free(j.missing);
    return ok;
}
