/* Getting a routine's collectives ready in the stations of this rank, and keeping their counts. */
#include "src/engine/devices.h"
#include "src/engine/post.h"

/* As a device's station sees it, without instances. */
static wf_collective collective_of(const wf_device *device, const wf_routine *routine,
                                   int64_t position)
{
    const wf_step *step = &routine->program->steps.items[position];
    const wf_seat *seat = &device->seats[step->axes];
    return wf_collective_of(routine->program, step, &seat->group->party, seat->member);
}

static int leader_of(const wf_collective *c)
{
    return c->party->devices[wf_members_here(c).first];
}

static bool plan_post(wf_device *device, wf_routine *routine, int64_t position, wf_error *err)
{
    const wf_collective c = collective_of(device, routine, position);
    wf_instance *instance = &routine->instances[device->number];
    wf_task *task = &instance->tasks[position];
    if (c.party->station_count == 1)
        return true;
    if (leader_of(&c) != device->number) {
        task->post = routine->instances[leader_of(&c)].tasks[position].post;
        return true;
    }
    const wf_group *group = device->seats[c.step->axes].group;
    task->post =
        wf_post_new(&c, device->engine->ranks, wf_group_channel(group, 0), &instance->arena, err);
    if (task->post)
        instance->scratch_bytes = wf_max_i64(instance->scratch_bytes, task->post->bytes);
    return task->post != NULL;
}

/* Each reader counts for itself, on lines of its own, so that no two threads write one. */
static bool provide_counts(wf_engine *engine, wf_device *device, wf_error *err)
{
    const int spare = WF_ALIGNMENT / sizeof *device->read_bytes;
    if (!device->read_bytes)
        device->read_bytes =
            wf_arena_alloc(&engine->arena, engine->local.end - engine->local.first + spare,
                           sizeof *device->read_bytes, err);
    return device->read_bytes != NULL;
}

static bool plan_collective(wf_engine *engine, wf_routine *routine, int64_t position, wf_error *err)
{
    bool ok = wf_form_groups(engine, routine->program->steps.items[position].axes, err);
    for (int i = engine->local.first; ok && i < engine->local.end; i++)
        ok = provide_counts(engine, &engine->devices[i], err) &&
             plan_post(&engine->devices[i], routine, position, err);
    return ok;
}

bool wf_prepare_collectives(wf_engine *engine, wf_routine *routine, wf_error *err)
{
    bool ok = true;
    for (int64_t i = 0; ok && i < routine->program->steps.count; i++) {
        if (routine->bodies[i].routine)
            ok = wf_prepare_collectives(engine, routine->bodies[i].routine, err);
        else if (wf_step_is_collective(&routine->program->steps.items[i]))
            ok = plan_collective(engine, routine, i, err);
    }
    return ok;
}

static bool step_falls_back(const wf_engine *engine, const wf_program *program, const wf_step *step)
{
    const wf_grouping *grouping = &engine->groupings[step->axes];
    for (int i = 0; i < grouping->count; i++) {
        const wf_collective c = wf_collective_of(program, step, &grouping->groups[i].party, 0);
        if (wf_collective_falls_back(&c))
            return true;
    }
    return false;
}

static bool falls_back(const wf_engine *engine, const wf_program *program)
{
    for (int64_t i = 0; i < program->steps.count; i++) {
        const wf_step *step = &program->steps.items[i];
        if (step->body ? falls_back(engine, step->body)
                       : wf_step_is_collective(step) && step_falls_back(engine, program, step))
            return true;
    }
    return false;
}

bool wf_warn_of_deal(const wf_engine *engine, wf_program *program, wf_error *err)
{
    const wf_teamwork *teamwork = &program->sharding.teamwork;
    const char *option = !teamwork->bfloat16 ? "all_reduce has"
                         : teamwork->all_reduce == WF_ALL_REDUCE_TREE
                             ? "messages has"
                             : "all_reduce and messages have";
    return !falls_back(engine, program) ||
           wf_program_warn(
               program,
               wf_format("%s no effect on some sums, as %d ranks cut the mesh unevenly; "
                         "use a number of ranks that divides its first axis",
                         option, engine->deal.ranks),
               err);
}

static void address_post(const wf_device *device, const wf_routine *routine, int64_t position)
{
    wf_collective c = collective_of(device, routine, position);
    c.instances = routine->instances;
    if (leader_of(&c) == device->number)
        wf_post_address(routine->instances[device->number].tasks[position].post, &c);
}

void wf_address_collectives(const wf_engine *engine, const wf_routine *routine)
{
    for (int64_t position = 0; position < routine->program->steps.count; position++) {
        if (routine->bodies[position].routine)
            wf_address_collectives(engine, routine->bodies[position].routine);
        for (int i = engine->local.first; i < engine->local.end; i++)
            if (routine->instances[i].tasks[position].post)
                address_post(&engine->devices[i], routine, position);
    }
}

void wf_settle_traffic(wf_engine *engine)
{
    wf_device *local = engine->devices + engine->local.first;
    const int count = engine->local.end - engine->local.first;
    for (const wf_device *reader = local; reader < local + count; reader++) {
        for (int giver = 0; reader->read_bytes && giver < count; giver++) {
            local[giver].traffic.within_bytes += reader->read_bytes[giver];
            reader->read_bytes[giver] = 0;
        }
    }
}
