#include "ui/lua/drawing.h"

#include <inttypes.h>

#include "ui/commands/drawing.h"
#include "ui/commands/model_commands.h"
#include "ui/lua/video.h"

enum { RUN = 1, INPUT, OPTIONS };

bool wf_lua_draws_images(lua_State *L, int64_t id)
{
    return wf_model_commands_of(wf_lua_session(L), id) == &wf_image_commands;
}

static void release(void *memory)
{
    wf_drawing_clear(memory);
}

static void check(lua_State *L, bool ok, const wf_error *err)
{
    if (!ok)
        wf_lua_raise(L, err);
}

static void add_class(lua_State *L, int index, wf_text *names)
{
    if (lua_type(L, index) == LUA_TNUMBER)
        wf_text_add(names, "%" PRId64, wf_lua_check_integer(L, index));
    else if (lua_type(L, index) == LUA_TSTRING)
        wf_text_add(names, "%s", wf_lua_check_string(L, index));
    else
        wf_lua_expected(L, index, "a class's name or number, or a list of them");
}

static void read_classes(lua_State *L, int index, const wf_drawing *d)
{
    wf_text *names = wf_lua_hold_text(L);
    const bool several = lua_istable(L, index) && wf_lua_is_list(L, index);
    for (lua_Integer i = 1; several && i <= (lua_Integer)lua_rawlen(L, index); i++) {
        lua_rawgeti(L, index, i);
        wf_text_add(names, "%s", i > 1 ? "," : "");
        add_class(L, -1, names);
        lua_pop(L, 1);
    }
    if (!several)
        add_class(L, index, names);
    if (wf_drawing_has(d, "class"))
        wf_lua_fail(L, "the class is given twice; keep one of them");
    wf_error err = {0};
    check(L, wf_config_assign(d->options, "class", wf_text_string(names), &err), &err);
}

/* The input may be left out before the options. */
static void place_arguments(lua_State *L)
{
    if (lua_gettop(L) == INPUT && lua_istable(L, INPUT) && lua_rawlen(L, INPUT) == 0) {
        lua_pushnil(L);
        lua_insert(L, INPUT);
    }
    wf_lua_check_at_most(L, OPTIONS);
    lua_settop(L, OPTIONS);
}

/* Pushes the drawing. */
static wf_drawing *read_drawing(lua_State *L, bool *show)
{
    enum { OWN = 7, MOST_SETTINGS = 16 };
    wf_drawing asked = {.remedy = "add the option to = \"FILE.png\""};
    int settings[MOST_SETTINGS] = {0};
    wf_lua_option options[OWN + MOST_SETTINGS] = {
        {"from", WF_LUA_STRING, &asked.from}, {"split", WF_LUA_STRING, &asked.split},
        {"data", WF_LUA_STRING, &asked.data}, {"to", WF_LUA_STRING, &asked.to},
        {"mesh", WF_LUA_STRING, &asked.mesh}, {"layout", WF_LUA_STRING, &asked.layout},
        {"show", WF_LUA_BOOLEAN, show},
    };
    const int count = wf_drawing_settings.count;
    for (int i = 0; i < count; i++)
        options[OWN + i] =
            (wf_lua_option){wf_drawing_settings.rows[i].name, WF_LUA_ANY, &settings[i]};
    place_arguments(L);
    luaL_checkstack(L, 2 * count + LUA_MINSTACK, NULL);
    wf_lua_read_options(L, OPTIONS, options, OWN + count);
    wf_drawing *d = wf_lua_hold(L, sizeof *d, release);
    *d = asked;
    wf_error err = {0};
    check(L, wf_drawing_begin(d, wf_lua_session(L), wf_lua_check_run(L, RUN), &err), &err);
    for (int i = 0; i < count; i++) {
        const char *name = options[OWN + i].name;
        if (settings[i] && wf_same(name, "class"))
            read_classes(L, settings[i], d);
        else if (settings[i])
            check(L,
                  wf_config_assign_json(d->options, name, wf_lua_check_json(L, settings[i]), &err),
                  &err);
    }
    return d;
}

/* Gives the images, and from a conditional model the name of each one's class. */
static int draw(lua_State *L, wf_drawing *d, bool show)
{
    wf_error err = {0};
    check(L,
          wf_drawing_open(d, &err) && wf_drawing_draw(d, &err) && wf_drawing_deliver(d, show, &err),
          &err);
    wf_lua_push_tensor(L, d->images);
    if (d->classes.count == 0)
        return 1;
    lua_newtable(L);
    for (int64_t i = 0; i < d->labels.count * d->columns; i++) {
        lua_pushstring(L, d->classes.items[d->labels.items[i / d->columns]]);
        lua_rawseti(L, -2, i + 1);
    }
    return 2;
}

int wf_lua_draw_images(lua_State *L)
{
    bool show = false;
    wf_drawing *d = read_drawing(L, &show);
    if (!lua_isnil(L, INPUT))
        read_classes(L, INPUT, d);
    return draw(L, d, show);
}

int wf_lua_complete_images(lua_State *L)
{
    bool show = false;
    wf_drawing *d = read_drawing(L, &show);
    if (!lua_isnil(L, INPUT) && d->from)
        wf_lua_fail(L, "the picture is given twice; leave out `from`");
    if (lua_type(L, INPUT) == LUA_TSTRING)
        d->from = wf_lua_check_string(L, INPUT);
    else if (!lua_isnil(L, INPUT))
        d->pictures = wf_lua_check_clip(L, INPUT);
    else if (!d->from && !d->split)
        d->split = "val";
    return draw(L, d, show);
}
