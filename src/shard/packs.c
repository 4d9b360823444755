/* Cutting the collectives of a step's gradients into as many packs as the teamwork asks for. No
 * tensor is cut, and collectives of different kinds or axes cannot share a pack. */
#include <stdlib.h>

#include "src/shard/lowering.h"

static double size_of(const wf_program *program, const wf_buffer *terms)
{
    return (double)wf_buffer_most_bytes(program, terms);
}

/* How large a step's packs are if it has so many; -1 if it can have no more. */
static double pack_size(const wf_program *program, const wf_step *step, int packs)
{
    if (!step->pack || packs == step->in_count)
        return -1;
    double bytes = 0;
    for (int i = 0; i < step->in_count; i++)
        bytes += size_of(program, step->in[i]);
    return bytes / packs;
}

/* Each step is one pack to begin with, and each further pack goes where they are largest. */
static void count_packs(const wf_program *program, int *counts)
{
    const wf_steps *steps = &program->steps;
    const int asked = program->sharding.teamwork.packs;
    int made = 0;
    for (int64_t i = 0; i < steps->count; i++) {
        const wf_step *step = &steps->items[i];
        counts[i] = step->pack && asked == WF_PACK_EACH ? step->in_count : 1;
        made += step->pack != 0;
    }
    for (; made < asked; made++) {
        int *largest = NULL;
        double most = -1;
        for (int64_t i = 0; i < steps->count; i++) {
            const double size = pack_size(program, &steps->items[i], counts[i]);
            largest = size > most ? &counts[i] : largest;
            most = size > most ? size : most;
        }
        if (!largest)
            return;
        ++*largest;
    }
}

static bool add_pack(wf_lowering *l, const wf_step *whole, const wf_load *loads, int bin,
                     wf_steps *steps)
{
    wf_step pack = {.kind = whole->kind, .axes = whole->axes, .pack = whole->pack + bin};
    for (int i = 0; i < whole->in_count; i++)
        if (loads[i].bin == bin && !wf_extend_step(l, &pack, whole->in[i], whole->out[i]))
            return false;
    return wf_list_add(steps, pack, l->err);
}

static bool cut(wf_lowering *l, const wf_step *whole, int packs, wf_steps *steps)
{
    wf_load *loads = wf_alloc_array(whole->in_count, sizeof *loads, l->err);
    double *totals = wf_alloc_array(packs, sizeof *totals, l->err);
    bool ok = loads && totals;
    for (int i = 0; ok && i < whole->in_count; i++)
        loads[i].size = size_of(l->program, whole->in[i]);
    if (ok)
        wf_deal_evenly(loads, whole->in_count, totals, packs);
    for (int bin = 0; ok && bin < packs; bin++)
        ok = add_pack(l, whole, loads, bin, steps);
    free(loads);
    free(totals);
    return ok;
}

bool wf_pack_gradients(wf_lowering *l)
{
    wf_steps *steps = &l->program->steps;
    if (l->sharding->teamwork.packs == 0)
        return true;
    int *counts = wf_alloc_array(steps->count, sizeof *counts, l->err);
    if (!counts)
        return false;
    count_packs(l->program, counts);
    wf_steps packed = {0};
    bool ok = true;
    int number = 1;
    for (int64_t i = 0; ok && i < steps->count; i++) {
        wf_step step = steps->items[i];
        if (step.pack) {
            step.pack = number;
            number += counts[i];
        }
        ok = step.pack ? cut(l, &step, counts[i], &packed) : wf_list_add(&packed, step, l->err);
    }
    free(counts);
    free(ok ? steps->items : packed.items);
    if (ok)
        *steps = packed;
    return ok;
}
