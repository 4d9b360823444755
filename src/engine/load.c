/* Loading programs onto an engine: lowering them, and giving them memory. */
#include <stdlib.h>

#include "src/engine/devices.h"
#include "src/graph/build.h"

/* Far beyond any machine, so that sums of absurd sizes cannot overflow. */
#define MOST_BYTES (INT64_MAX / 8)

static wf_executable *prepare(wf_engine *engine, const wf_request *request, wf_error *err)
{
    wf_executable *executable = wf_alloc_array(1, sizeof *executable, err);
    if (!executable)
        return NULL;
    *executable = (wf_executable){.engine = engine, .next = engine->executables};
    engine->executables = executable;
    executable->program = wf_lower(request, &engine->sharding, err);
    if (executable->program)
        executable->routine =
            wf_routine_new(executable->program, engine->teams, engine->local, err);
    if (executable->program && executable->routine &&
        wf_prepare_collectives(engine, executable->routine, err) &&
        wf_warn_of_deal(engine, executable->program, err))
        return executable;
    wf_executable_free(executable);
    return NULL;
}

wf_executable *wf_engine_prepare(wf_engine *engine, const wf_request *request, wf_error *err)
{
    wf_ranks *ranks = engine->ranks;
    wf_ranks_begin(ranks);
    wf_executable *executable = prepare(engine, request, err);
    const bool ok =
        wf_ranks_agree(ranks, executable != NULL, err) && executable &&
        (!ranks || wf_ranks_compare(ranks, wf_program_digest(executable->program),
                                    "the program that they have made of the graph", err));
    wf_ranks_open_circles(ranks, ok);
    if (ok)
        return executable;
    wf_executable_free(executable);
    return NULL;
}

static int64_t add_bytes(int64_t a, int64_t b)
{
    return wf_min_i64(a + wf_min_i64(b, MOST_BYTES), MOST_BYTES);
}

int64_t wf_working_bytes(wf_executable *const *executables, int count, int device)
{
    int64_t most = 0;
    for (int i = 0; i < count; i++)
        most = wf_max_i64(most, wf_routine_bytes(executables[i]->routine, device));
    return most;
}

typedef WF_LIST(const char *) name_list;

static bool is_listed(const name_list *list, const char *name)
{
    for (int64_t i = 0; i < list->count; i++)
        if (wf_same(list->items[i], name))
            return true;
    return false;
}

static bool add_variables(const wf_executable *executable, name_list *seen, wf_memory_need *need,
                          wf_error *err)
{
    const wf_engine *engine = executable->engine;
    const wf_program *program = executable->program;
    for (int64_t i = 0; i < program->buffers.count; i++) {
        const wf_buffer *buffer = program->buffers.items[i];
        if (buffer->kind != WF_BUFFER_VARIABLE || is_listed(seen, wf_value_name(buffer->value)))
            continue;
        if (!wf_list_add(seen, wf_value_name(buffer->value), err))
            return false;
        int64_t *total = wf_value_is_trainable(buffer->value) ? &need->weights : &need->state;
        for (int device = engine->local.first; device < engine->local.end; device++) {
            const wf_view slice = wf_buffer_slice(program, buffer, device % engine->team_size);
            *total = add_bytes(*total, wf_view_bytes(&slice));
        }
    }
    return true;
}

static int64_t all_working_bytes(const wf_engine *engine, wf_executable *const *executables,
                                 int count)
{
    int64_t bytes = 0;
    for (int device = engine->local.first; device < engine->local.end; device++)
        bytes = add_bytes(bytes, wf_working_bytes(executables, count, device));
    return bytes;
}

bool wf_engine_need(const wf_engine *engine, wf_executable *const *executables, int count,
                    wf_memory_need *need, wf_error *err)
{
    *need = (wf_memory_need){.working = all_working_bytes(engine, executables, count)};
    name_list seen = {0};
    bool ok = true;
    for (int i = 0; ok && i < count; i++)
        ok = add_variables(executables[i], &seen, need, err);
    free(seen.items);
    return ok;
}

static void leave_workspace(const wf_executable *executable)
{
    wf_engine *engine = executable->engine;
    wf_workspace *workspace = executable->workspace;
    if (!workspace)
        return;
    for (int i = 0; workspace->holders && i < wf_engine_device_count(engine); i++)
        if (workspace->holders[i] == executable) /* A later one may get its address. */
            workspace->holders[i] = NULL;
    if (--workspace->users > 0)
        return;
    engine->bytes -= workspace->bytes;
    for (int i = 0; workspace->memory && i < wf_engine_device_count(engine); i++)
        free(workspace->memory[i]);
    free(workspace->memory);
    free(workspace->sizes);
    free(workspace->holders);
    free(workspace);
}

/* The executables own the workspace, even if this fails. */
static bool provide_workspace(wf_engine *engine, wf_executable *const *executables, int count,
                              wf_error *err)
{
    const int devices = wf_engine_device_count(engine);
    const int64_t bytes = all_working_bytes(engine, executables, count);
    wf_workspace *workspace = wf_alloc_array(1, sizeof *workspace, err);
    if (!workspace)
        return false;
    for (; workspace->users < count; workspace->users++)
        executables[workspace->users]->workspace = workspace;
    if (!wf_claim_memory(engine, bytes, err))
        return false;
    workspace->bytes = bytes;
    workspace->memory = wf_alloc_array(devices, sizeof *workspace->memory, err);
    workspace->holders = wf_alloc_array(devices, sizeof *workspace->holders, err);
    workspace->sizes = wf_alloc_array(devices, sizeof *workspace->sizes, err);
    bool ok = workspace->memory && workspace->holders && workspace->sizes;
    for (int i = engine->local.first; ok && i < engine->local.end; i++) {
        workspace->sizes[i] = wf_working_bytes(executables, count, i);
        workspace->memory[i] = wf_alloc_aligned(workspace->sizes[i], err);
        ok = workspace->memory[i] != NULL;
    }
    return ok;
}

static bool set_up(wf_device *device, void *executable, wf_error *err)
{
    return wf_take_turn(device, executable) || wf_explain(device, err);
}

/* Ends the scope in which the executables were given their workspace, if `ok`. */
static bool move_in(wf_engine *engine, wf_executable *const *executables, int count, bool ok,
                    wf_error *err)
{
    const int64_t known = engine->variables.count;
    for (int i = 0; ok && i < count; i++)
        ok = wf_provide_variables(engine, executables[i]->program, err) &&
             wf_routine_bind(executables[i]->routine, executables[i]->workspace->memory,
                             wf_find_variable, engine, err);
    for (int i = 0; ok && i < count; i++)
        wf_address_collectives(engine, executables[i]->routine);
    return wf_agree_on_variables(engine, known, ok, err) &&
           wf_engine_run(engine, set_up, executables[0], err);
}

bool wf_engine_place(wf_engine *engine, wf_executable *const *executables, int count, wf_error *err)
{
    wf_ranks_begin(engine->ranks);
    const bool ok = provide_workspace(engine, executables, count, err);
    return move_in(engine, executables, count, ok, err);
}

bool wf_fits_beside(const wf_executable *executable, const wf_executable *host)
{
    const wf_engine *engine = host->engine;
    for (int i = engine->local.first; i < engine->local.end; i++)
        if (wf_routine_bytes(executable->routine, i) > host->workspace->sizes[i])
            return false;
    return true;
}

bool wf_place_beside(wf_executable *executable, const wf_executable *host, wf_error *err)
{
    wf_ranks_begin(host->engine->ranks);
    executable->workspace = host->workspace;
    executable->workspace->users++;
    return move_in(host->engine, &executable, 1, true, err);
}

wf_executable *wf_engine_load(wf_engine *engine, const wf_request *request, wf_error *err)
{
    wf_executable *executable = wf_engine_prepare(engine, request, err);
    if (executable && wf_engine_place(engine, &executable, 1, err))
        return executable;
    wf_executable_free(executable);
    return NULL;
}

void wf_executable_free(wf_executable *executable)
{
    if (!executable)
        return;
    wf_executable **link = &executable->engine->executables;
    while (*link != executable)
        link = &(*link)->next;
    *link = executable->next;
    leave_workspace(executable);
    wf_routine_free(executable->routine);
    wf_program_free(executable->program);
    free(executable);
}
