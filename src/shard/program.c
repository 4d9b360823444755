#include "src/shard/program.h"

#include <stdlib.h>

#include "src/graph/build.h"

void wf_program_free(wf_program *program)
{
    if (!program)
        return;
    for (int64_t i = 0; i < program->steps.count; i++)
        wf_program_free(program->steps.items[i].body);
    free(program->steps.items);
    free(program->buffers.items);
    free(program->inputs.items);
    free(program->outputs.items);
    free(program->warnings.items);
    wf_arena_clear(&program->arena);
    wf_graph_free(program->graph);
    free(program);
}

int wf_program_input(const wf_program *program, const char *name)
{
    for (int i = 0; i < program->inputs.count; i++)
        if (wf_same(wf_value_name(program->inputs.items[i]->value), name))
            return i;
    return -1;
}

wf_ragged_part wf_buffer_rows(const wf_program *program, const wf_buffer *buffer, int device)
{
    const wf_sharding *sharding = &program->sharding;
    const wf_ragged ragged = wf_ragged_of(buffer->value);
    const wf_stripe experts = wf_stripe_of(sharding, &buffer->placement, ragged.experts, device);
    const wf_view sources =
        wf_slice_of(sharding, &buffer->placement, WF_INT32, ragged.pairs, device);
    const int64_t pairs = wf_shape_count(&sources.shape);
    return (wf_ragged_part){experts, wf_ragged_most(&ragged, experts.size, pairs),
                            wf_ragged_expected(&ragged, experts.size, pairs)};
}

wf_view wf_buffer_slice(const wf_program *program, const wf_buffer *buffer, int device)
{
    const wf_value *x = buffer->value;
    wf_view view = wf_slice_of(&program->sharding, &buffer->placement, x->dtype, &x->shape, device);
    if (buffer->counts)
        view.shape.dims[0].size = wf_buffer_rows(program, buffer, device).most;
    return view;
}

/* The last device has the largest stripes, but any may have the widest halo or be an owner. */
int64_t wf_buffer_most_bytes(const wf_program *program, const wf_buffer *buffer)
{
    const int devices = wf_device_count(&program->sharding);
    bool uneven = wf_owned_axes(&buffer->placement) != 0;
    for (int axis = 0; axis < WF_MAX_MESH_AXES; axis++)
        uneven |= wf_share_has_halo(buffer->placement.along[axis]);
    int64_t most = 0;
    for (int device = uneven ? 0 : devices - 1; device < devices; device++) {
        const wf_view slice = wf_buffer_slice(program, buffer, device);
        most = wf_max_i64(most, wf_view_bytes(&slice));
    }
    return most;
}

wf_view wf_buffer_tile(const wf_program *program, const wf_buffer *buffer, int device, int64_t rows)
{
    wf_view view = wf_buffer_slice(program, buffer, device);
    const wf_dim tile = {view.shape.dims[0].name, wf_min_i64(rows, view.shape.dims[0].size)};
    if (buffer->turned)
        view.shape.dims[0] = view.shape.dims[1];
    view.shape.dims[buffer->turned] = tile;
    return view;
}

bool wf_step_passes_by(const wf_program *program, const wf_step *step, int device)
{
    for (int i = 0; step->kind == WF_STEP_KERNEL && i < step->in_count; i++)
        if (!wf_placement_reaches(&program->sharding, &step->in[i]->placement, device))
            return true;
    return false;
}

bool wf_step_moves_rows(const wf_step *step)
{
    if (step->kind != WF_STEP_ALL_TO_ALL || !step->in[0]->counts)
        return false;
    const char *experts = wf_ragged_of(step->in[0]->value).experts.name;
    return wf_placement_axis(&step->in[0]->placement, experts) !=
           wf_placement_axis(&step->out[0]->placement, experts);
}
