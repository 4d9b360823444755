/* What is legal in a layout, but probably not what was meant. */
#include <inttypes.h>

#include "src/shard/lowering.h"

/* The largest size that a dimension has in a program, or -1. */
static int64_t largest_size(const wf_program *program, const char *dim)
{
    int64_t largest = -1;
    for (int64_t i = 0; i < program->buffers.count; i++) {
        const wf_shape *shape = &program->buffers.items[i]->value->shape;
        if (wf_shape_find(shape, dim) >= 0)
            largest = wf_max_i64(largest, wf_shape_size(shape, dim));
    }
    for (int64_t i = 0; i < program->steps.count; i++)
        if (program->steps.items[i].body)
            largest = wf_max_i64(largest, largest_size(program->steps.items[i].body, dim));
    return largest;
}

bool wf_program_warn(wf_program *program, wf_phrase warning, wf_error *err)
{
    const char *kept = wf_arena_copy(&program->arena, warning.text, sizeof warning.text, 1, err);
    return kept && wf_list_add(&program->warnings, kept, err);
}

static wf_phrase idle_rule(const wf_program *program, const wf_rule *rule, bool has_axis)
{
    const wf_shape *mesh = &program->sharding.mesh;
    wf_suggestion near = {.unknown = has_axis ? rule->dim : rule->axis};
    for (int64_t i = 0; i < (has_axis ? program->buffers.count : 1); i++) {
        const wf_shape *shape = has_axis ? &program->buffers.items[i]->value->shape : mesh;
        for (int j = 0; j < shape->rank; j++)
            wf_suggestion_offer(&near, shape->dims[j].name);
    }
    const wf_phrase guess =
        near.best ? wf_format("; did you mean '%s'?", near.best) : (wf_phrase){0};
    return wf_format("the rule %s:%s has no effect: the %s '%s'%s", rule->dim, rule->axis,
                     has_axis ? "model has no dimension" : "mesh has no axis", near.unknown,
                     guess.text);
}

/* Adds the rule's axis to `working` if it splits something. */
static bool check_rule(wf_program *program, const wf_rule *rule, wf_axes *working, wf_error *err)
{
    const wf_shape *mesh = &program->sharding.mesh;
    const int axis = wf_shape_find(mesh, rule->axis);
    const int64_t size = largest_size(program, rule->dim);
    if (axis < 0 || size < 0)
        return wf_program_warn(program, idle_rule(program, rule, axis >= 0), err);
    *working |= 1U << axis;
    const int64_t devices = mesh->dims[axis].size;
    return size >= devices ||
           wf_program_warn(program,
                           wf_format("'%s' has a size of %" PRId64 ", so %" PRId64
                                     " of the %" PRId64
                                     " devices along '%s' get none of it and are idle",
                                     rule->dim, size, devices - size, devices, rule->axis),
                           err);
}

static bool check_packs(wf_program *program, wf_error *err)
{
    const int asked = program->sharding.teamwork.packs;
    int made = 0;
    for (int64_t i = 0; i < program->steps.count; i++)
        made += program->steps.items[i].pack > 0;
    if (asked == 0 || made == asked || (asked == WF_PACK_EACH && made > 0))
        return true;
    if (made == 0)
        return wf_program_warn(program,
                               wf_format("packs has no effect: the layout sums no gradient"), err);
    return wf_program_warn(
        program,
        wf_format("packs is %d, but the gradients travel in %d, since %s", asked, made,
                  made < asked ? "no tensor is cut"
                               : "sums over different devices cannot share a pack"),
        err);
}

/* Only a program that shares work out, as an optimizer does, is expected to show these options. */
static bool check_teamwork(wf_program *program, wf_error *err)
{
    bool shares = false;
    bool owns = false;
    for (int64_t i = 0; i < program->buffers.count; i++) {
        shares |= wf_mark_of(program->buffers.items[i]->value).kind == WF_MARK_SHARED;
        owns |= wf_owned_axes(&program->buffers.items[i]->placement) != 0;
    }
    return !shares || wf_device_count(&program->sharding) == 1 ||
           (check_packs(program, err) &&
            (owns || !program->sharding.teamwork.owned ||
             wf_program_warn(program,
                             wf_format("updates=owned has no effect: no weight has copies"), err)));
}

bool wf_find_warnings(wf_program *program, wf_error *err)
{
    const wf_sharding *sharding = &program->sharding;
    wf_axes working = 0;
    bool ok = true;
    for (int i = 0; ok && i < sharding->rule_count; i++)
        ok = check_rule(program, &sharding->rules[i], &working, err);
    for (int axis = 0; ok && axis < sharding->mesh.rank; axis++) {
        const wf_dim *dim = &sharding->mesh.dims[axis];
        if (dim->size > 1 && !wf_axes_has(working, axis))
            ok = wf_program_warn(
                program,
                wf_format("nothing is split over the mesh axis '%s', so its %" PRId64
                          " devices all do the same work; add a rule for it to the layout",
                          dim->name, dim->size),
                err);
    }
    return ok && check_teamwork(program, err);
}
