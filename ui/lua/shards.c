/* Shards: what each device of a mesh holds, and the collectives on that. */
#include "ui/lua/shards.h"

#include <inttypes.h>

#include "src/run/teamwork.h"
#include "ui/lua/modules.h"

static void release(void *object)
{
    wf_shards_clear(object);
}

wf_shards *wf_lua_hold_shards(lua_State *L)
{
    return wf_lua_hold(L, sizeof(wf_shards), release);
}

static wf_shards *push_empty(lua_State *L)
{
    wf_shards *s = wf_lua_new(L, &wf_lua_shards_type);
    lua_newtable(L);
    lua_setiuservalue(L, -2, 1);
    return s;
}

wf_shards *wf_lua_new_shards(lua_State *L, const wf_sharding *sharding)
{
    wf_shards *s = push_empty(L);
    wf_error err = {0};
    if (!wf_shards_init(s, sharding, &err))
        wf_lua_raise(L, &err);
    return s;
}

void wf_lua_push_shards(lua_State *L, wf_shards *made)
{
    wf_shards *s = push_empty(L);
    *s = *made;
    *made = (wf_shards){0};
    lua_getiuservalue(L, -1, 1);
    for (int device = 0; device < wf_device_count(&s->sharding); device++) {
        wf_lua_push_tensor(L, s->parts[device]);
        lua_rawseti(L, -2, device + 1);
    }
    lua_pop(L, 1);
}

void wf_lua_get_shard(lua_State *L, int index, int device)
{
    lua_getiuservalue(L, index, 1);
    lua_rawgeti(L, -1, device + 1);
    lua_remove(L, -2);
}

void wf_lua_set_shard(lua_State *L, int index, int device)
{
    wf_shards *s = lua_touserdata(L, index);
    lua_getiuservalue(L, index, 1);
    lua_pushvalue(L, -2);
    lua_rawseti(L, -2, device + 1);
    lua_pop(L, 1);
    if (wf_lua_is_operand(L, -1) && !wf_lua_is_traced(L, -1))
        s->parts[device] = wf_tensor_ref(wf_lua_check_tensor(L, lua_gettop(L)));
    lua_pop(L, 1);
}

static const wf_shards *check_self(lua_State *L)
{
    return wf_lua_check(L, 1, &wf_lua_shards_type);
}

static int get(lua_State *L)
{
    const wf_shards *s = check_self(L);
    const int devices = wf_device_count(&s->sharding);
    if (lua_type(L, 2) != LUA_TNUMBER)
        return 0;
    const int64_t number = wf_lua_check_integer(L, 2);
    if (number < 1 || number > devices)
        wf_lua_fail(L,
                    "there is no device %" PRId64 ": they are 1 to %d, and p:totable() lists all",
                    number, devices);
    wf_lua_get_shard(L, 1, (int)number - 1);
    return 1;
}

static void list_dims(lua_State *L, void *object, wf_text *names)
{
    (void)L;
    const wf_tensor *part = ((wf_shards *)object)->parts[0];
    for (int d = 0; part && d < wf_tensor_shape(part)->rank; d++)
        wf_text_add(names, "%s\n", wf_tensor_shape(part)->dims[d].name);
}

void wf_lua_list_axes(lua_State *L, void *object, wf_text *names)
{
    (void)L;
    const wf_sharding *sharding = object;
    for (int axis = 0; axis < sharding->mesh.rank; axis++)
        wf_text_add(names, "%s\n", sharding->mesh.dims[axis].name);
}

const wf_lua_type wf_lua_shards_type = {
    .name = "shards",
    .size = sizeof(wf_shards),
    .release = release,
    .describe = wf_lua_describe_shards,
    .get = get,
    .labels = list_dims,
    .axes = wf_lua_list_axes,
    .announced = true,
};

static int l_length(lua_State *L)
{
    lua_pushinteger(L, wf_device_count(&check_self(L)->sharding));
    return 1;
}

static int l_totable(lua_State *L)
{
    const int devices = wf_device_count(&check_self(L)->sharding);
    wf_lua_check_at_most(L, 1);
    lua_createtable(L, devices, 0);
    for (int device = 0; device < devices; device++) {
        wf_lua_get_shard(L, 1, device);
        lua_rawseti(L, -2, device + 1);
    }
    return 1;
}

static int l_sent(lua_State *L)
{
    const wf_shards *s = check_self(L);
    wf_lua_check_at_most(L, 1);
    lua_newtable(L);
    for (int device = 0; device < wf_device_count(&s->sharding); device++) {
        lua_pushinteger(L, s->sent ? s->sent[device] : 0);
        lua_rawseti(L, -2, device + 1);
    }
    return 1;
}

static _Noreturn void raise_in_method(lua_State *L, wf_error *err)
{
    wf_error_prefix(err, "%s", wf_lua_row(L)->name);
    wf_lua_raise(L, err);
}

static int l_join(lua_State *L)
{
    const wf_shards *s = check_self(L);
    wf_lua_check_at_most(L, 1);
    wf_tensor **t = wf_lua_hold_tensor(L);
    wf_error err = {0};
    *t = wf_shards_join(s, &err);
    if (!*t)
        raise_in_method(L, &err);
    wf_lua_push_tensor(L, *t);
    return 1;
}

/* Collectives */

/* Pops the name of an axis. */
static wf_axes pop_axis(lua_State *L, const wf_shards *s)
{
    if (lua_type(L, -1) != LUA_TSTRING)
        wf_lua_expected(L, 2, "the name of a mesh axis, or a list of them");
    wf_error err = {0};
    const int axis = wf_require_axis(&s->sharding, wf_lua_check_string(L, -1), &err);
    if (axis < 0)
        raise_in_method(L, &err);
    lua_pop(L, 1);
    return 1U << axis;
}

/* Reads the first two arguments, and refuses more than `count`. */
static wf_shards_move check_move(lua_State *L, int count)
{
    const wf_shards *s = check_self(L);
    wf_lua_check_at_most(L, count);
    const lua_Integer listed = wf_lua_is_list(L, 2) ? (lua_Integer)lua_rawlen(L, 2) : 0;
    wf_shards_move move = {0};
    for (lua_Integer i = 1; i <= listed; i++) {
        lua_rawgeti(L, 2, i);
        move.axes |= pop_axis(L, s);
    }
    if (listed == 0) {
        lua_settop(L, count);
        lua_pushvalue(L, 2);
        move.axes = pop_axis(L, s);
    }
    return move;
}

static const char *optional_name(lua_State *L, int index)
{
    return lua_isnoneornil(L, index) ? NULL : wf_lua_check_name(L, index);
}

static int run(lua_State *L, wf_shards_collective *collective, const wf_shards_move *move)
{
    wf_shards *result = wf_lua_hold_shards(L);
    wf_error err = {0};
    if (!collective(result, check_self(L), move, &err))
        raise_in_method(L, &err);
    wf_lua_push_shards(L, result);
    return 1;
}

/* The position of a name in a list that ends in NULL. */
static int check_choice(lua_State *L, const char *what, const char *name, const char *const *names)
{
    wf_suggestion suggestion = {.unknown = name};
    for (int i = 0; names[i]; i++) {
        if (wf_same(names[i], name))
            return i;
        wf_suggestion_offer(&suggestion, names[i]);
    }
    wf_error err = {0};
    wf_suggestion_fail(&suggestion, what, &err);
    raise_in_method(L, &err);
}

static const char *const reductions[] = {
    [WF_REDUCE_SUM] = "sum", [WF_REDUCE_MAX] = "max", [WF_REDUCE_MIN] = "min", NULL};
static const char *const halo_ends[] = {
    [WF_ENDS_NONE] = "none", [WF_ENDS_ZEROS] = "zeros", [WF_ENDS_WRAP] = "wrap", NULL};

/* Reads how to reduce; and, if the collective has an `op`, to what. */
static void read_reduction(lua_State *L, int index, bool has_op, wf_shards_move *move)
{
    wf_arrangement asked = {0};
    const char *alias = NULL;
    const char *op = "sum";
    const wf_lua_option options[] = {
        {"all_reduce", WF_LUA_STRING, &asked.all_reduce},
        {"all_reduce_alg", WF_LUA_STRING, &alias},
        {"messages", WF_LUA_STRING, &asked.messages},
        {"op", WF_LUA_STRING, &op},
    };
    wf_lua_read_options(L, index, options, WF_COUNT(options) - !has_op);
    if (alias && asked.all_reduce)
        wf_lua_fail(L, "all_reduce and all_reduce_alg are the same option; give one of them");
    asked.all_reduce = alias ? alias : asked.all_reduce;
    move->reduction = (wf_reduction)check_choice(L, "op", op, reductions);
    wf_error err = {0};
    if (!wf_teamwork_read(&asked, &move->teamwork, &err))
        raise_in_method(L, &err);
}

static int l_all_reduce(lua_State *L)
{
    wf_shards_move move = check_move(L, 3);
    read_reduction(L, 3, true, &move);
    return run(L, wf_shards_all_reduce, &move);
}

static int l_reduce_scatter(lua_State *L)
{
    wf_shards_move move = check_move(L, 4);
    move.cut = wf_lua_check_name(L, 3);
    read_reduction(L, 4, false, &move);
    return run(L, wf_shards_reduce_scatter, &move);
}

static int l_all_gather(lua_State *L)
{
    wf_shards_move move = check_move(L, 3);
    move.joined = optional_name(L, 3);
    return run(L, wf_shards_all_gather, &move);
}

static int l_all_split(lua_State *L)
{
    wf_shards_move move = check_move(L, 3);
    move.cut = wf_lua_check_name(L, 3);
    return run(L, wf_shards_all_split, &move);
}

static int l_all_to_all(lua_State *L)
{
    wf_shards_move move = check_move(L, 4);
    move.cut = wf_lua_check_name(L, 3);
    move.joined = optional_name(L, 4);
    return run(L, wf_shards_all_to_all, &move);
}

static int l_shift(lua_State *L)
{
    wf_shards_move move = check_move(L, 4);
    move.by = wf_lua_check_integer(L, 3);
    wf_lua_read_options(L, 4, &(wf_lua_option){"wrap", WF_LUA_BOOLEAN, &move.wrap}, 1);
    return run(L, wf_shards_shift, &move);
}

static int l_halo(lua_State *L)
{
    wf_shards_move move = check_move(L, 5);
    const bool even = lua_istable(L, 4) && lua_isnoneornil(L, 5);
    const char *ends = halo_ends[WF_ENDS_NONE];
    move.before = wf_lua_check_integer(L, 3);
    move.after = even || lua_isnoneornil(L, 4) ? move.before : wf_lua_check_integer(L, 4);
    if (even)
        lua_settop(L, 4);
    wf_lua_read_options(L, even ? 4 : 5, &(wf_lua_option){"ends", WF_LUA_STRING, &ends}, 1);
    move.ends = (wf_halo_ends)check_choice(L, "kind of ends", ends, halo_ends);
    return run(L, wf_shards_halo, &move);
}

static int l_halo_sum(lua_State *L)
{
    const wf_shards_move move = check_move(L, 2);
    return run(L, wf_shards_halo_sum, &move);
}

#define STRIPES "mesh('data:3'):split(positions{i = 6}, 'i:data')"
#define MATRIX "tensor({{1, 2}, {3, 4}}, 'row', 'col')"

static const wf_lua_function methods[] = {
    {"__len", l_length, "#p", "The number of devices. p[i] is what device i holds.", "#" STRIPES},
    {"totable", l_totable, "p:totable()", "The list of what each device holds.",
     STRIPES ":totable()"},
    {"join", l_join, "p:join()",
     "The whole tensor. Devices that hold the same elements must agree on them.",
     STRIPES ":join()"},
    {"sent", l_sent, "p:sent()",
     "The list of the bytes that each device sent in the collective that made these shards.",
     STRIPES ":all_gather('data'):sent()"},
    {"all_reduce", l_all_reduce, "p:all_reduce(axis, {op, all_reduce, messages})",
     "Gives each device the sum of what its group holds. A group is the devices that differ only "
     "along the axis, or along a list of axes. `op` may be \"max\" or \"min\". `all_reduce` "
     "chooses the algorithm and `messages` their type, as in a run.",
     "mesh('data:2;model:2'):place{1, 2, 3, 4}:all_reduce('model')"},
    {"reduce_scatter", l_reduce_scatter, "p:reduce_scatter(axis, dim, {all_reduce, messages})",
     "Sums as all_reduce does, but gives each device only its stripe of `dim`.",
     "mesh('data:2'):split(" MATRIX "):reduce_scatter('data', 'row')"},
    {"all_gather", l_all_gather, "p:all_gather(axis, dim)",
     "Gives each device its group's parts, joined. `dim` says along what, if the axis splits none.",
     STRIPES ":all_gather('data')"},
    {"all_split", l_all_split, "p:all_split(axis, dim)",
     "Leaves each device only its own stripe of `dim`. Nothing is sent.",
     "mesh('data:2'):split(" MATRIX "):all_split('data', 'col')"},
    {"all_to_all", l_all_to_all, "p:all_to_all(axis, dim, dim)",
     "Makes the axis split the first `dim`. Each device joins what arrives along the dimension "
     "that the axis split before, or else along the second `dim`.",
     "mesh('data:2'):split(" MATRIX ", 'row:data'):all_to_all('data', 'col')"},
    {"shift", l_shift, "p:shift(axis, by, {wrap})",
     "Gives each device the part of the one `by` places before it. Beyond the ends are zeros, "
     "unless it is to wrap round.",
     STRIPES ":shift('data', 1, {wrap = true})"},
    {"halo", l_halo, "p:halo(axis, before, after, {ends})",
     "Widens each stripe by its neighbours' elements. `after` is `before` unless it is given. Past "
     "the tensor there is nothing, unless `ends` is \"zeros\" or \"wrap\". A list of axes also "
     "brings the corners.",
     STRIPES ":halo('data', 1, 0)"},
    {"halo_sum", l_halo_sum, "p:halo_sum(axis)",
     "Adds each halo to the stripe that it lies in. It is the gradient of halo.",
     STRIPES ":halo('data', 1):halo_sum('data')"},
};

void wf_lua_open_shards(lua_State *L)
{
    wf_lua_add_methods(L, &wf_lua_shards_type, methods, WF_COUNT(methods));
}
