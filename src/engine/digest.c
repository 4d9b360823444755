/* A digest of a lowered program, by which ranks check that their steps will fit together. It has
 * no addresses, and none of the data. */
#include "src/engine/devices.h"
#include "src/graph/nodes.h"

static void add_number(uint64_t *digest, int64_t number)
{
    *digest = wf_hash(&number, sizeof number, *digest);
}

static void add_name(uint64_t *digest, const char *name)
{
    *digest = name ? wf_hash(name, strlen(name) + 1, *digest) : *digest + 1;
}

static void add_shape(uint64_t *digest, const wf_shape *shape)
{
    for (int i = 0; i < shape->rank; i++) {
        add_name(digest, shape->dims[i].name);
        add_number(digest, shape->dims[i].size);
    }
}

static void add_buffer(uint64_t *digest, const wf_buffer *buffer)
{
    add_number(digest, buffer->id);
    add_number(digest, buffer->kind);
    add_number(digest, buffer->value->dtype);
    add_shape(digest, &buffer->value->shape);
    for (int axis = 0; axis < WF_MAX_MESH_AXES; axis++) {
        add_number(digest, buffer->placement.along[axis].spread);
        add_number(digest, buffer->placement.along[axis].owner);
        add_name(digest, buffer->placement.along[axis].dim);
    }
}

static void add_node(uint64_t *digest, const wf_node *node)
{
    add_name(digest, node->op->name);
    for (int i = 0; i < wf_attr_count(node->op); i++) {
        const wf_attr_kind kind = node->op->attrs[i].kind;
        if (kind == WF_ATTR_INTEGER || kind == WF_ATTR_REAL) /* the latter by its bits */
            add_number(digest, node->attrs[i].integer);
    }
}

static void add_step(uint64_t *digest, const wf_step *step)
{
    add_number(digest, step->kind);
    add_number(digest, step->axes);
    if (step->node)
        add_node(digest, step->node);
    for (int i = 0; i < step->in_count + step->out_count; i++)
        add_number(digest, wf_step_operand(step, i)->id);
    if (step->body)
        add_number(digest, (int64_t)wf_program_digest(step->body));
}

uint64_t wf_program_digest(const wf_program *program)
{
    uint64_t digest = 0;
    add_shape(&digest, &program->sharding.mesh);
    add_number(&digest, program->sharding.teamwork.all_reduce);
    add_number(&digest, program->sharding.teamwork.bfloat16);
    for (int64_t i = 0; i < program->buffers.count; i++)
        add_buffer(&digest, program->buffers.items[i]);
    for (int64_t i = 0; i < program->steps.count; i++)
        add_step(&digest, &program->steps.items[i]);
    return digest;
}
