/* The variables of an engine, each device holding its slice of each. */
#include <math.h>
#include <stdlib.h>

#include "src/base/system.h"
#include "src/engine/devices.h"
#include "src/graph/build.h"
#include "src/kernels/kernels.h"

int64_t wf_engine_memory(const wf_engine *engine)
{
    const int own = engine->local.end - engine->local.first;
    if (!engine->ranks || own == 0)
        return wf_memory_bytes();
    const wf_rank_place here = wf_ranks_place(engine->ranks, wf_ranks_index(engine->ranks));
    int on_host = own;
    for (int i = 0; i < wf_engine_device_count(engine); i++)
        if (!wf_range_has(engine->local, i))
            on_host +=
                wf_same(wf_ranks_place(engine->ranks, engine->devices[i].rank).host, here.host);
    return wf_min_i64(wf_memory_bytes(), here.host_bytes / on_host * own);
}

bool wf_claim_memory(wf_engine *engine, int64_t bytes, wf_error *err)
{
    const int64_t available = wf_engine_memory(engine);
    if (bytes > available - engine->bytes)
        return wf_fail(err,
                       "this needs at least %s of memory, but there is %s; make the batch "
                       "or the model smaller, or split what the devices now each hold whole",
                       wf_format_bytes(engine->bytes + bytes).text,
                       wf_format_bytes(available).text);
    engine->bytes += bytes;
    return true;
}

int wf_engine_find(const wf_engine *engine, const char *name)
{
    for (int i = 0; i < engine->variables.count; i++)
        if (wf_same(engine->variables.items[i].name, name))
            return i;
    return -1;
}

static const wf_stored_variable *find(const wf_engine *engine, const char *name)
{
    const int index = wf_engine_find(engine, name);
    return index < 0 ? NULL : &engine->variables.items[index];
}

void *wf_find_variable(void *engine, const char *name, int device)
{
    return find(engine, name)->slices[device];
}

static wf_view slice_of(const wf_engine *engine, const wf_stored_variable *variable, int device)
{
    wf_view view = wf_slice_of(&engine->sharding, &variable->placement, variable->dtype,
                               &variable->shape, device % engine->team_size);
    view.data = variable->slices[device];
    return view;
}

static bool allocate_slices(wf_engine *engine, wf_stored_variable *variable, wf_error *err)
{
    const int devices = wf_engine_device_count(engine);
    variable->slices = wf_alloc_array(devices, sizeof *variable->slices, err);
    if (!variable->slices)
        return false;
    int64_t bytes = 0;
    for (int i = engine->local.first; i < engine->local.end; i++) {
        const wf_view slice = slice_of(engine, variable, i);
        bytes += wf_view_bytes(&slice);
    }
    if (!wf_claim_memory(engine, bytes, err))
        return false;
    for (int i = engine->local.first; i < engine->local.end; i++) {
        const wf_view slice = slice_of(engine, variable, i);
        variable->slices[i] =
            wf_pages_take(&engine->devices[i].variables, wf_view_bytes(&slice), err);
        if (!variable->slices[i])
            return false;
    }
    return true;
}

static bool create(wf_engine *engine, wf_stored_variable variable, wf_error *err)
{
    variable.name = wf_intern(variable.name, err);
    if (variable.name && allocate_slices(engine, &variable, err) &&
        wf_list_add(&engine->variables, variable, err))
        return true;
    free(variable.slices);
    return false;
}

static bool provide(wf_engine *engine, const wf_stored_variable *wanted, wf_error *err)
{
    const wf_stored_variable *variable = find(engine, wanted->name);
    if (!variable)
        return create(engine, *wanted, err);
    if (variable->dtype != wanted->dtype || !wf_shape_equal(&variable->shape, &wanted->shape))
        return wf_fail(err, "the variable '%s' is %s %s, so it cannot be %s %s", wanted->name,
                       wf_dtype_name(variable->dtype), wf_shape_text(&variable->shape).text,
                       wf_dtype_name(wanted->dtype), wf_shape_text(&wanted->shape).text);
    return true;
}

static bool provide_buffer(wf_engine *engine, const wf_buffer *buffer, wf_error *err)
{
    const wf_value *x = buffer->value;
    const wf_stored_variable wanted = {wf_value_name(x), x->dtype, x->shape, buffer->placement};
    if (!provide(engine, &wanted, err))
        return false;
    return wf_placement_equal(&find(engine, wanted.name)->placement, &wanted.placement) ||
           wf_fail(err,
                   "the variable '%s' is shared out among replicas in one place and not in "
                   "another; load the program that shares it first",
                   wanted.name);
}

bool wf_provide_variables(wf_engine *engine, const wf_program *program, wf_error *err)
{
    for (int64_t i = 0; i < program->buffers.count; i++) {
        const wf_buffer *buffer = program->buffers.items[i];
        if (buffer->kind == WF_BUFFER_VARIABLE && !provide_buffer(engine, buffer, err))
            return false;
    }
    return true;
}

/* Their pages are kept, and so still count. */
bool wf_agree_on_variables(wf_engine *engine, int64_t known, bool ok, wf_error *err)
{
    if (wf_ranks_agree(engine->ranks, ok, err))
        return true;
    while (engine->ranks && engine->variables.count > known)
        free(engine->variables.items[--engine->variables.count].slices);
    return false;
}

void wf_free_variables(wf_engine *engine)
{
    for (int64_t i = 0; i < engine->variables.count; i++)
        free(engine->variables.items[i].slices);
    for (int i = 0; engine->devices && i < wf_engine_device_count(engine); i++)
        wf_pages_clear(&engine->devices[i].variables);
    free(engine->variables.items);
}

const char *wf_engine_variable(const wf_engine *engine, int index)
{
    return index < engine->variables.count ? engine->variables.items[index].name : NULL;
}

wf_dtype wf_engine_dtype(const wf_engine *engine, int variable)
{
    return engine->variables.items[variable].dtype;
}

const wf_shape *wf_engine_shape(const wf_engine *engine, int variable)
{
    return &engine->variables.items[variable].shape;
}

/* The largest box of the variable that is a row-major span of 1 to `most` elements from `first`. */
static wf_view box_at(const wf_stored_variable *variable, int64_t first, int64_t most,
                      const void *data)
{
    wf_view box = wf_view_whole(variable->dtype, &variable->shape, data);
    bool grows = true; /* while it covers all of each later dimension */
    for (int d = box.shape.rank - 1; d >= 0; d--) {
        const int64_t size = variable->shape.dims[d].size;
        box.first[d] = first % size;
        box.shape.dims[d].size = grows ? wf_min_i64(size - box.first[d], most) : 1;
        first /= size;
        most /= size;
        grows = grows && box.shape.dims[d].size == size && most > 0;
    }
    return box;
}

typedef struct {
    const wf_engine *engine;
    const wf_stored_variable *variable;
} reading;

static wf_view slice_to_read(const void *context, int device)
{
    const reading *r = context;
    return slice_of(r->engine, r->variable, device);
}

/* Into the first `ranks` ranks. */
static bool read_span(reading r, int ranks, int64_t first, int64_t count, char *to, wf_error *err)
{
    const wf_gathering g = {r.engine, 0, slice_to_read, &r, 0, ranks, WF_HOST_CHANNEL};
    const bool gets = wf_ranks_index(r.engine->ranks) < ranks;
    for (int64_t done = 0; done < count;) {
        const wf_view box = box_at(r.variable, first + done, count - done,
                                   gets ? to + done * wf_dtype_size(r.variable->dtype) : NULL);
        if (!wf_gather_box(&g, &box, err))
            return false;
        done += wf_shape_count(&box.shape);
    }
    return true;
}

bool wf_engine_read(const wf_engine *engine, int variable, int64_t first, int64_t count, void *to,
                    wf_error *err)
{
    return read_span((reading){engine, &engine->variables.items[variable]},
                     wf_ranks_count(engine->ranks), first, count, to, err);
}

bool wf_engine_collect(const wf_engine *engine, int variable, int64_t first, int64_t count,
                       void *to, wf_error *err)
{
    return read_span((reading){engine, &engine->variables.items[variable]}, 1, first, count, to,
                     err);
}

void wf_engine_write(wf_engine *engine, int variable, int64_t first, int64_t count,
                     const void *from)
{
    const wf_stored_variable *stored = &engine->variables.items[variable];
    for (int64_t done = 0; done < count;) {
        const wf_view box = box_at(stored, first + done, count - done,
                                   (const char *)from + done * wf_dtype_size(stored->dtype));
        for (int i = engine->local.first; i < engine->local.end; i++) {
            const wf_view slice = slice_of(engine, stored, i);
            wf_view_copy(&slice, &box);
        }
        done += wf_shape_count(&box.shape);
    }
}

/* The sum is in float64, so it overflows only for values that are themselves about to. */
static bool is_finite_here(const wf_engine *engine, const wf_stored_variable *variable)
{
    if (!wf_dtype_is_real(variable->dtype))
        return true;
    const wf_kernels *kernels = wf_kernels_for(wf_kernel_set_active(), variable->dtype);
    const wf_device_range members = wf_members_in(engine, 0, wf_ranks_index(engine->ranks));
    for (int i = members.first; i < members.end; i++) {
        const wf_view slice = slice_of(engine, variable, i);
        if (slice.primary && !isfinite(kernels->sum(wf_shape_count(&slice.shape), slice.data)))
            return false;
    }
    return true;
}

bool wf_engine_check_finite(const wf_engine *engine, const char *ignored, wf_error *err)
{
    const wf_stored_variable *variables = engine->variables.items;
    const int64_t count = engine->variables.count;
    wf_ranks_begin(engine->ranks);
    bool *spoilt = wf_alloc_array(count, sizeof *spoilt, err);
    for (int64_t i = 0; spoilt && i < count; i++)
        spoilt[i] =
            !wf_starts_with(variables[i].name, ignored) && !is_finite_here(engine, &variables[i]);
    bool ok = spoilt && wf_ranks_merge(engine->ranks, spoilt, count * (int64_t)sizeof *spoilt, err);
    ok = wf_ranks_agree(engine->ranks, ok, err) && ok;
    for (int64_t i = 0; ok && i < count; i++)
        ok = !spoilt[i] || wf_fail(err, "'%s' is no longer finite", variables[i].name);
    free(spoilt);
    return ok;
}

wf_tensor *wf_engine_get(wf_engine *engine, const char *name, wf_error *err)
{
    const int index = wf_engine_find(engine, name);
    if (index < 0) {
        wf_suggestion suggestion = {.unknown = name};
        for (int i = 0; wf_engine_variable(engine, i); i++)
            wf_suggestion_offer(&suggestion, wf_engine_variable(engine, i));
        wf_suggestion_fail(&suggestion, "variable", err);
        return NULL;
    }
    wf_ranks_begin(engine->ranks);
    wf_tensor *t =
        wf_tensor_new(wf_engine_dtype(engine, index), wf_engine_shape(engine, index), NULL, err);
    const bool ok =
        t && wf_engine_read(engine, index, 0, wf_tensor_count(t), wf_tensor_edit(t), err);
    if (wf_ranks_agree(engine->ranks, ok, err))
        return t;
    wf_tensor_unref(t);
    return NULL;
}

bool wf_engine_set(wf_engine *engine, const char *name, const wf_tensor *value, wf_error *err)
{
    wf_stored_variable wanted = {name, wf_tensor_dtype(value), *wf_tensor_shape(value)};
    const int64_t known = engine->variables.count;
    wf_ranks_begin(engine->ranks);
    const bool ok =
        wf_place_tensor(&engine->sharding, name, &wanted.shape, &wanted.placement, err) &&
        provide(engine, &wanted, err);
    if (!wf_agree_on_variables(engine, known, ok, err))
        return false;
    wf_engine_write(engine, wf_engine_find(engine, name), 0, wf_tensor_count(value),
                    wf_tensor_data(value));
    return true;
}
