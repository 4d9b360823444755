/* The ops and distributions of plugins as methods and functions, whenever they are loaded. */
#include "ui/lua/plugin_rows.h"

#include "src/plugins/op.h"
#include "src/prob/dist.h"
#include "ui/lua/internal.h"
#include "ui/lua/modules.h"

/* The row's data is the op. One dimension need not be named if the tensor has no other. */
static int l_op(lua_State *L)
{
    const wf_plugin_op *op = wf_lua_row(L)->data;
    for (int i = 1; i <= op->row.inputs; i++)
        wf_lua_check_operand(L, i, NULL);
    const wf_shape *shape = wf_lua_check_operand(L, 1, NULL);
    if (!op->letters[0])
        wf_lua_check_at_most(L, op->row.inputs);
    wf_names dims = wf_lua_check_names(L, op->row.inputs + 1);
    if (dims.count == 0 && shape->rank == 1 && strlen(op->letters) == 1 && op->dims[0][0])
        dims = wf_shape_names(shape);
    for (const char *letter = op->dims[0]; *letter; letter++)
        if (wf_letter_index(op->letters, *letter) < dims.count)
            wf_lua_check_dim(L, shape, dims.names[wf_letter_index(op->letters, *letter)]);
    lua_settop(L, op->row.inputs);
    wf_value *operands[WF_MAX_PLUGIN_INPUTS];
    wf_graph *g = wf_lua_begin_arithmetic(L, op->row.inputs, operands);
    return wf_lua_end_op(L, g, wf_plugin_op_apply(g, op, operands, &dims));
}

/* "x:name(y, dim)" */
static void add_signature(wf_text *text, const wf_plugin_op *op)
{
    wf_text_add(text, "%s:%s(", op->form.inputs[0].name, op->row.name);
    for (int i = 1; i < op->row.inputs; i++)
        wf_text_add(text, "%s%s", i > 1 ? ", " : "", op->form.inputs[i].name);
    for (int i = 0; op->letters[i]; i++)
        wf_text_add(text, "%sdim", i > 0 || op->row.inputs > 1 ? ", " : "");
    wf_text_add(text, ")");
}

static void add_method(lua_State *L, const wf_plugin_op *op)
{
    wf_error err = {0};
    wf_text *text = wf_lua_hold_text(L);
    add_signature(text, op);
    const char *signature = wf_intern(wf_text_string(text), &err);
    lua_pop(L, 1);
    const wf_lua_function draft = {op->row.name,     l_op, signature, op->row.help,
                                   op->form.example, op};
    const wf_lua_function *row =
        signature ? wf_arena_copy(&wf_lua_context_of(L)->arena, &draft, 1, sizeof draft, &err)
                  : NULL;
    if (!row)
        wf_lua_raise(L, &err);
    wf_lua_add_methods(L, &wf_lua_tensor_type, row, 1);
}

void wf_lua_add_plugin_rows(lua_State *L)
{
    wf_lua_context *context = wf_lua_context_of(L);
    while (context->ops_added < wf_ops()->count) {
        const wf_op *op = wf_ops()->rows[context->ops_added++];
        if (wf_plugin_op_of(op) && !(op->flags & WF_OP_INTERNAL))
            add_method(L, wf_plugin_op_of(op));
    }
    wf_lua_add_families(L);
}

static int catch_up(lua_State *L)
{
    wf_lua_add_plugin_rows(L);
    return 0;
}

bool wf_lua_catch_up(lua_State *L, wf_error *err)
{
    return !L || wf_lua_protect(L, catch_up, NULL, err);
}

static bool has_row(lua_State *L, const wf_lua_type *wanted, const char *name)
{
    const wf_lua_type *type = NULL;
    const wf_lua_function *row = NULL;
    for (int i = 0; (row = wf_lua_row_at(L, i, &type)); i++)
        if (type == wanted && wf_same(row->name, name))
            return true;
    return false;
}

static bool admit_row(lua_State *L, const wf_plugin_row *row, wf_error *err)
{
    const bool taken = row->registry == wf_ops()
                           ? has_row(L, &wf_lua_tensor_type, row->name)
                           : has_row(L, NULL, wf_format("dist.%s", row->name).text);
    return !taken || wf_fail(err, "the %s '%s': the name is taken by a built-in %s; choose another",
                             row->registry->what, row->name,
                             row->registry == wf_ops() ? "method of tensors" : "function of dist");
}

bool wf_lua_admit_plugin(const wf_plugin *plugin, wf_error *err)
{
    wf_session session = {0};
    bool ok = true;
    for (int64_t i = 0; ok && i < plugin->rows.count; i++) {
        const wf_plugin_row *row = &plugin->rows.items[i];
        if (row->registry == wf_ops() || row->registry == wf_dist_families())
            ok = (session.lua || wf_lua_open(&session, err)) && admit_row(session.lua, row, err);
    }
    wf_lua_close(session.lua);
    return ok;
}
