/* scan: a loop whose function is traced once. What it carries, reads and emits is each a group:
 * one tensor, or a table of them. */
#include "src/graph/scan.h"
#include "src/graph/build.h"
#include "ui/lua/internal.h"
#include "ui/lua/modules.h"

enum { MOST_MEMBERS = 32 };

typedef struct {
    int count;
    bool is_table;
    const char *names[MOST_MEMBERS]; /* of a table; NULL if it is a list */
    wf_value *values[MOST_MEMBERS];
} group;

typedef struct {
    wf_graph *body;
    group carried, each, next, emitted;
} loop;

/* Pushes member `i` of the group at `index`. */
static void push_member(lua_State *L, int index, const group *members, int i)
{
    if (!members->is_table) {
        lua_pushvalue(L, index);
    } else if (members->names[i]) {
        lua_pushstring(L, members->names[i]);
        lua_rawget(L, index);
    } else {
        lua_rawgeti(L, index, i + 1);
    }
}

static void read_names(lua_State *L, int index, group *members)
{
    const bool is_list = wf_lua_is_list(L, index);
    const int64_t count = is_list ? (int64_t)lua_rawlen(L, index) : wf_lua_push_keys(L, index);
    if (count < 1 || count > MOST_MEMBERS)
        wf_lua_fail(L, "scan: a table must hold from 1 to %d tensors", MOST_MEMBERS);
    members->count = (int)count;
    for (int i = 0; i < count && !is_list; i++) {
        lua_rawgeti(L, -1, i + 1);
        members->names[i] = wf_lua_check_name(L, -1);
        lua_pop(L, 1);
    }
    lua_pop(L, !is_list);
}

/* A number takes the real type of `like`, if there is one. */
static group read_group(lua_State *L, wf_graph *g, int index, const char *what,
                        const wf_value *like)
{
    group members = {.count = 1, .is_table = lua_istable(L, index)};
    if (members.is_table)
        read_names(L, index, &members);
    for (int i = 0; i < members.count; i++) {
        push_member(L, index, &members, i);
        if (!wf_lua_is_operand(L, -1))
            wf_lua_fail(L, "scan: expected a tensor, or a table of them, as %s; got %s", what,
                        wf_lua_kind_of(L, -1).text);
        members.values[i] = wf_lua_check_value(L, g, -1);
        if (like && lua_type(L, -1) == LUA_TNUMBER)
            members.values[i] = wf_scalar_like(g, like, lua_tonumber(L, -1));
        lua_pop(L, 1);
    }
    return members;
}

/* Pushes a group whose members are on the stack from `first` on. */
static void pack(lua_State *L, const group *members, int first)
{
    if (members->is_table)
        lua_newtable(L);
    for (int i = 0; i < members->count; i++) {
        lua_pushvalue(L, first + i);
        if (members->names[i])
            lua_setfield(L, -2, members->names[i]);
        else if (members->is_table)
            lua_rawseti(L, -2, i + 1);
    }
}

/* Pushes two groups, last on the stack. */
static void push_pair(lua_State *L, wf_graph *g, const group *a, const group *b)
{
    wf_value *values[2 * MOST_MEMBERS];
    memcpy(values, a->values, (size_t)a->count * sizeof *values);
    memcpy(values + a->count, b->values, (size_t)b->count * sizeof *values);
    wf_lua_push_results(L, g, values, a->count + b->count);
    const int first = lua_gettop(L) - a->count - b->count + 1;
    pack(L, a, first);
    pack(L, b, first + a->count);
}

static bool same_members(const group *a, const group *b)
{
    return a->count == b->count && a->is_table == b->is_table &&
           memcmp(a->names, b->names, sizeof a->names) == 0;
}

/* Called as (loop, function). */
static int trace_body(lua_State *L)
{
    loop *l = lua_touserdata(L, 1);
    push_pair(L, l->body, &l->carried, &l->each);
    lua_pushvalue(L, 2);
    lua_insert(L, -3);
    lua_call(L, 2, 2);
    const int top = lua_gettop(L);
    const wf_value *like = l->each.values[0];
    l->next = read_group(L, l->body, top - 1, "the function's first result", like);
    if (!same_members(&l->next, &l->carried))
        wf_lua_fail(L, "scan: the function's first result must have the same members as `start`");
    l->emitted = lua_isnil(L, top)
                     ? l->next
                     : read_group(L, l->body, top, "the function's second result", like);
    return 0;
}

static int l_scan(lua_State *L)
{
    const char *name = wf_lua_check_name(L, 1);
    if (!lua_isfunction(L, 4))
        wf_lua_expected(L, 4, "a function of (carry, x)");
    bool reverse = false;
    wf_lua_read_options(L, 5, &(wf_lua_option){"reverse", WF_LUA_BOOLEAN, &reverse}, 1);

    /* Inside a model the function may use traced tensors, even if the arguments are not. */
    wf_graph *g = wf_lua_graph(L);
    if (!g)
        g = wf_lua_hold_graph(L);
    loop l = {.each = read_group(L, g, 3, "`xs`", NULL)};
    l.carried = read_group(L, g, 2, "`start`", l.each.values[0]);
    for (int i = 0; i < l.each.count; i++)
        wf_lua_check_dim(L, &l.each.values[i]->shape, name);

    wf_scan *scan = wf_scan_begin(g, name, reverse);
    for (int i = 0; i < l.carried.count; i++)
        l.carried.values[i] = wf_scan_carry(scan, l.carried.values[i]);
    for (int i = 0; i < l.each.count; i++)
        l.each.values[i] = wf_scan_each(scan, l.each.values[i]);
    wf_lua_check_graph(L, g);
    l.body = wf_scan_body(scan);
    lua_pushlightuserdata(L, &l);
    lua_pushvalue(L, 4);
    wf_lua_trace_nested(L, l.body, trace_body, 2, 0);

    group last = l.carried;
    group stacked = l.emitted;
    wf_scan_end(scan, l.next.values, l.emitted.values, stacked.count, last.values, stacked.values);
    push_pair(L, g, &stacked, &last);
    return 2;
}

static const wf_lua_function functions[] = {
    {"scan", l_scan, "scan(dim, start, xs, function, {reverse})",
     "A loop along a dimension of xs. The function takes the carry and one slice of xs, and "
     "returns the next carry and a value to emit (by default that carry). Gives the emitted "
     "values, and the last carry. Each of these may be a table of tensors.",
     "scan('t', 0, tensor({1, 2, 3}, 't'), function(total, x) return total + x, total end)"},
};

void wf_lua_open_scan(lua_State *L)
{
    wf_lua_add_functions(L, functions, WF_COUNT(functions));
}
