/* Values as text. */
#include <ctype.h>
#include <math.h>

#include "ui/commands/output.h"
#include "ui/commands/wrap.h"
#include "ui/lua/internal.h"

enum { DEEPEST = 5, ITEMS_SHOWN = 20, FIELDS_SHOWN = 100, ENTRIES_SHOWN = 2000 };

void wf_lua_push_text(lua_State *L, const wf_text *text)
{
    if (text->failed)
        wf_lua_fail(L, "there is not enough memory for the text");
    lua_pushlstring(L, wf_text_string(text), (size_t)text->length);
}

static int give_upvalue(lua_State *L)
{
    lua_pushvalue(L, lua_upvalueindex(1));
    return 1;
}

void wf_lua_print_as(lua_State *L, const wf_text *text)
{
    luaL_checkstack(L, 2, "describing a table");
    lua_createtable(L, 0, 1);
    wf_text shown = *text; /* print adds the last newline. */
    shown.length -= text->length > 0 && text->bytes[text->length - 1] == '\n';
    wf_lua_push_text(L, &shown);
    lua_pushcclosure(L, give_upvalue, 1);
    lua_setfield(L, -2, "__tostring");
    lua_setmetatable(L, -2);
}

typedef struct {
    lua_State *L;
    const void *open[DEEPEST]; /* the tables being shown, outermost first */
    int entries;               /* shown so far */
} inspection;

static void add_value(inspection *in, int index, int depth, wf_text *text);

static void add_as_string(lua_State *L, int index, wf_text *text)
{
    size_t length = 0;
    const char *string = luaL_tolstring(L, index, &length);
    wf_text_add_safe(text, string, (int64_t)length);
    lua_pop(L, 1);
}

static bool is_identifier(const char *name)
{
    const char *end = name;
    while (isalnum((unsigned char)*end) || *end == '_')
        end++;
    return !*end && end > name && !isdigit((unsigned char)name[0]);
}

/* Adds the key at the top of the stack, and then its value. */
static void add_field(inspection *in, int table, int depth, wf_text *text)
{
    lua_State *L = in->L;
    if (lua_type(L, -1) == LUA_TSTRING && is_identifier(lua_tostring(L, -1))) {
        wf_text_add(text, "%s = ", lua_tostring(L, -1));
    } else {
        wf_text_add(text, "[");
        add_value(in, lua_gettop(L), DEEPEST, text);
        wf_text_add(text, "] = ");
    }
    lua_rawget(L, table);
    add_value(in, lua_gettop(L), depth, text);
    lua_pop(L, 1);
}

/* Orders keys by their type, and numbers and strings also by their value. */
static bool is_before(lua_State *L, int a, int b)
{
    const int type = lua_type(L, a);
    if (type != lua_type(L, b))
        return type < lua_type(L, b);
    return (type == LUA_TNUMBER || type == LUA_TSTRING) && lua_compare(L, a, b, LUA_OPLT);
}

/* Pushes a list of the first keys, in order, that are not among the `length` items of the list
 * part. Returns how many such keys there are in all. */
static int64_t push_first_keys(lua_State *L, int table, int64_t length)
{
    lua_newtable(L);
    const int keys = lua_gettop(L);
    int64_t count = 0;
    for (lua_pushnil(L); lua_next(L, table);) {
        lua_pop(L, 1);
        if (lua_isinteger(L, -1) && lua_tointeger(L, -1) >= 1 && lua_tointeger(L, -1) <= length)
            continue;
        int64_t place = wf_min_i64(++count, FIELDS_SHOWN + 1);
        for (; place > 1; place--) {
            lua_rawgeti(L, keys, place - 1);
            if (!is_before(L, -2, -1)) {
                lua_pop(L, 1);
                break;
            }
            lua_rawseti(L, keys, place);
        }
        lua_pushvalue(L, -1);
        lua_rawseti(L, keys, place);
    }
    return count;
}

/* Each entry ends in a zero byte. */
static void add_entries(inspection *in, int table, int depth, wf_text *entries)
{
    lua_State *L = in->L;
    const int64_t length = (int64_t)lua_rawlen(L, table);
    for (int64_t i = 1; i <= length; i++, in->entries++) {
        if (i > ITEMS_SHOWN && i < length) {
            wf_text_add(entries, "... %s more", wf_format_count(length - i).text);
            i = length - 1;
        } else {
            lua_rawgeti(L, table, i);
            add_value(in, lua_gettop(L), depth, entries);
            lua_pop(L, 1);
        }
        wf_text_add_bytes(entries, "", 1);
    }
    const int64_t count = push_first_keys(L, table, length);
    for (int64_t i = 1; i <= wf_min_i64(count, FIELDS_SHOWN + 1); i++, in->entries++) {
        if (i > FIELDS_SHOWN) {
            wf_text_add(entries, "... %s more", wf_format_count(count - FIELDS_SHOWN).text);
        } else {
            lua_rawgeti(L, -1, i);
            add_field(in, table, depth, entries);
        }
        wf_text_add_bytes(entries, "", 1);
    }
    lua_pop(L, 1);
}

/* On one line if they fit. Otherwise short items fill lines, and other entries have their own. */
static void lay_out(const wf_text *entries, int depth, wf_text *text)
{
    const char *const first = wf_text_string(entries);
    const char *const end = first + entries->length;
    const int64_t room = wf_line_width() - 2 * depth - 4;
    int64_t width = 0;
    for (const char *entry = first; entry < end; entry += strlen(entry) + 1)
        width += strchr(entry, '\n') ? room + 1 : (int64_t)strlen(entry) + 2;
    const bool one_line = width <= room;

    int64_t column = one_line ? 0 : room;
    wf_text_add(text, "{");
    for (const char *entry = first; entry < end; entry += strlen(entry) + 1) {
        const int64_t needed = strpbrk(entry, "={\n") ? room : (int64_t)strlen(entry) + 2;
        if (one_line) {
            wf_text_add(text, "%s%s", entry == first ? "" : ", ", entry);
        } else if (column + needed <= room) {
            wf_text_add(text, " %s,", entry);
            column += needed;
        } else {
            wf_text_add_indented(text, entry);
            wf_text_add(text, ",");
            column = needed;
        }
    }
    wf_text_add(text, one_line ? "}" : "\n}");
}

static void add_table(inspection *in, int index, int depth, wf_text *text)
{
    bool elided = depth >= DEEPEST || in->entries > ENTRIES_SHOWN;
    for (int i = 0; i < depth && !elided; i++)
        elided = in->open[i] == lua_topointer(in->L, index);
    if (elided) {
        wf_text_add(text, "{...}");
        return;
    }
    in->open[depth] = lua_topointer(in->L, index);
    wf_text *entries = wf_lua_hold_text(in->L);
    add_entries(in, index, depth + 1, entries);
    lay_out(entries, depth, text);
    text->failed |= entries->failed;
    lua_pop(in->L, 1);
}

/* "function(x, y) at model.lua:3" */
static void add_function(lua_State *L, int index, wf_text *text)
{
    lua_pushvalue(L, index);
    wf_text_add(text, "function(");
    int count = 0;
    for (const char *name = NULL; (name = lua_getlocal(L, NULL, count + 1)); count++)
        wf_text_add(text, "%s%s", count ? ", " : "", name);
    lua_Debug about;
    lua_getinfo(L, ">Su", &about);
    wf_text_add(text, "%s%s) at ", count && about.isvararg ? ", " : "",
                about.isvararg ? "..." : "");
    wf_text_add_inline(text, wf_format("%s:%d", about.short_src, about.linedefined).text);
}

static bool has_tostring(lua_State *L, int index)
{
    const bool has = luaL_getmetafield(L, index, "__tostring") != LUA_TNIL;
    lua_pop(L, has);
    return has;
}

static void add_value(inspection *in, int index, int depth, wf_text *text)
{
    lua_State *L = in->L;
    luaL_checkstack(L, LUA_MINSTACK, "showing a value");
    const int type = lua_type(L, index);
    const wf_lua_function *row = wf_lua_row_of(L, index);
    if (type == LUA_TTABLE && !has_tostring(L, index)) {
        add_table(in, index, depth, text);
    } else if (type == LUA_TSTRING && depth > 0) {
        wf_text_add(text, "\"");
        wf_text_add_inline(text, lua_tostring(L, index));
        wf_text_add(text, "\"");
    } else if (type == LUA_TNUMBER && isnan(lua_tonumber(L, index))) {
        wf_text_add(text, "nan");
    } else if (row && depth == 0) {
        wf_lua_describe_row(row, text);
    } else if (row) {
        wf_text_add(text, "%s", row->signature);
    } else if (type == LUA_TFUNCTION && !lua_iscfunction(L, index)) {
        add_function(L, index, text);
    } else {
        add_as_string(L, index, text);
    }
}

void wf_lua_inspect(lua_State *L, int index, wf_text *text)
{
    inspection in = {.L = L};
    add_value(&in, lua_absindex(L, index), 0, text);
}
