#include "src/engine/outline.h"

#include <stdlib.h>

#include "src/base/system.h"
#include "src/engine/cost.h"
#include "src/graph/build.h"

static bool has_rule(const wf_sharding *sharding, const char *axis)
{
    for (int i = 0; i < sharding->rule_count; i++)
        if (wf_same(sharding->rules[i].axis, axis))
            return true;
    return false;
}

static void form_teams(wf_outline *outline, const wf_sharding *sharding)
{
    wf_sharding *team = &outline->sharding;
    team->rule_count = 0;
    for (int i = 0; i < sharding->rule_count; i++)
        if (!wf_same(sharding->rules[i].dim, outline->work->job_dim))
            team->rules[team->rule_count++] = sharding->rules[i];
    team->mesh.rank = 0;
    for (int i = 0; i < sharding->mesh.rank; i++)
        if (has_rule(team, sharding->mesh.dims[i].name))
            team->mesh.dims[team->mesh.rank++] = sharding->mesh.dims[i];
    outline->teams =
        (int)wf_min_i64(wf_device_count(sharding) / wf_device_count(team), outline->work->jobs);
}

/* Names of leaves are interned, so their addresses can be compared. */
static bool has_leaf(const wf_outline *outline, const char *name)
{
    for (int64_t i = 0; i < outline->leaves.count; i++)
        if (outline->leaves.items[i]->value->node->attrs[0].name == name)
            return true;
    return false;
}

static bool list_leaves(wf_outline *outline, const wf_program *program, wf_error *err)
{
    for (int64_t i = 0; i < program->buffers.count; i++) {
        const wf_buffer *buffer = program->buffers.items[i];
        if ((buffer->kind == WF_BUFFER_INPUT || buffer->kind == WF_BUFFER_VARIABLE) &&
            !has_leaf(outline, wf_value_name(buffer->value)) &&
            !wf_list_add(&outline->leaves, buffer, err))
            return false;
    }
    return true;
}

bool wf_outline_open(wf_outline *outline, const wf_work *work, const wf_sharding *sharding,
                     wf_error *err)
{
    *outline = (wf_outline){.work = work, .sharding = *sharding, .teams = 1};
    if (work->job_dim)
        form_teams(outline, sharding);
    bool ok = true;
    for (int i = 0; ok && i < work->count; i++) {
        outline->programs[i] = wf_lower(work->requests[i], &outline->sharding, err);
        outline->routines[i] = outline->programs[i] ? wf_routine_new(outline->programs[i], 0,
                                                                     (wf_device_range){0}, err)
                                                    : NULL;
        ok = outline->routines[i] &&
             (work->times[i] == 0 || list_leaves(outline, outline->programs[i], err));
    }
    outline->leaves_in_step = outline->leaves.count;
    for (int i = 0; ok && i < work->count; i++)
        ok = work->times[i] > 0 || list_leaves(outline, outline->programs[i], err);
    return ok;
}

void wf_outline_close(wf_outline *outline)
{
    for (int i = 0; i < WF_MOST_PARTS; i++) {
        wf_routine_free(outline->routines[i]);
        wf_program_free(outline->programs[i]);
    }
    free(outline->leaves.items);
    *outline = (wf_outline){0};
}

/* Adds the working memory of a routine and its scans, and the arithmetic of so many calls. */
static bool add_routine(const wf_routine *routine, int device, double calls, wf_burden *burden,
                        wf_error *err)
{
    const wf_program *program = routine->program;
    wf_instance instance = {.routine = routine, .device = device};
    bool ok = wf_instance_make(&instance, err);
    burden->working += routine->memory.bytes + wf_align(instance.scratch_bytes);
    for (int64_t i = 0; ok && i < program->steps.count; i++) {
        const wf_step *step = &program->steps.items[i];
        const double runs = i < program->setup_count ? 0 : calls;
        if (step->kind == WF_STEP_KERNEL)
            burden->flops +=
                runs * wf_task_flops(&instance.tasks[i]) * wf_expected_share(program, step, device);
        else if (step->kind == WF_STEP_SCAN)
            ok = add_routine(routine->bodies[i].routine, device, runs * (double)wf_scan_turns(step),
                             burden, err);
    }
    wf_arena_clear(&instance.arena);
    return ok;
}

bool wf_outline_burden(const wf_outline *outline, int device, wf_burden *burden, wf_error *err)
{
    *burden = (wf_burden){0};
    if (wf_interrupt_requested())
        return wf_fail_as(err, WF_INTERRUPTED, "interrupted");
    for (int64_t i = 0; i < outline->leaves.count; i++) {
        const wf_buffer *leaf = outline->leaves.items[i];
        const wf_view slice = wf_slice_of(&outline->sharding, &leaf->placement, leaf->value->dtype,
                                          &leaf->value->shape, device);
        if (leaf->kind == WF_BUFFER_VARIABLE)
            *(wf_value_is_trainable(leaf->value) ? &burden->weights : &burden->state) +=
                wf_view_bytes(&slice);
    }
    for (int i = 0; i < outline->work->count; i++) {
        wf_burden part = {0};
        if (!add_routine(outline->routines[i], device, outline->work->times[i], &part, err))
            return false;
        burden->working = wf_max_i64(burden->working, part.working);
        burden->flops += part.flops;
    }
    return true;
}
