/* Playing clips, and the pictures of runs. */
#include "ui/lua/showing.h"

#include <assert.h>

#include "ui/commands/pictures.h"
#include "ui/lua/modules.h"
#include "ui/lua/organizing.h"
#include "ui/lua/video.h"

enum { MOST_OTHERS = 4 };

/* A number or a string as it would be typed in the shell, or a list of them joined by `joint`. */
static const char *push_spelling(lua_State *L, int index, const char *name, const char *joint)
{
    const bool listed = joint && lua_istable(L, index);
    const int64_t count = listed ? (int64_t)lua_rawlen(L, index) : 1;
    lua_pushliteral(L, "");
    for (int64_t i = 1; i <= count; i++) {
        lua_pushstring(L, i > 1 ? joint : "");
        if (listed)
            lua_rawgeti(L, index, i);
        else
            lua_pushvalue(L, index);
        if (!lua_isstring(L, -1))
            wf_lua_fail(L, "the option '%s' is a number or a string, but found a %s", name,
                        luaL_typename(L, -1));
        int whole = 0;
        const lua_Integer value = lua_tointegerx(L, -1, &whole);
        if (whole) { /* 3.0 is 3 */
            lua_pop(L, 1);
            lua_pushinteger(L, value);
        }
        lua_concat(L, 3);
    }
    return lua_tostring(L, -1);
}

wf_picture_choice wf_lua_read_picture_options(lua_State *L, int index, const wf_lua_option *others,
                                              int count)
{
    wf_picture_choice choice = {0};
    struct {
        const char *name;
        const char *joint;
        const char **text;
        int at;
    } parts[] = {{"step", NULL, &choice.step},     {"sample", ",", &choice.sample},
                 {"decode", NULL, &choice.decode}, {"only", NULL, &choice.only},
                 {"size", "x", &choice.size},      {"fps", NULL, &choice.fps}};
    wf_lua_option options[MOST_OTHERS + WF_COUNT(parts)];
    assert(count <= MOST_OTHERS);
    memcpy(options, others, (size_t)count * sizeof *others);
    for (int i = 0; i < WF_COUNT(parts); i++)
        options[count++] = (wf_lua_option){parts[i].name, WF_LUA_ANY, &parts[i].at};
    luaL_checkstack(L, 3 * WF_COUNT(parts), NULL);
    wf_lua_read_options(L, index, options, count);
    for (int i = 0; i < WF_COUNT(parts); i++)
        if (parts[i].at)
            *parts[i].text = push_spelling(L, parts[i].at, parts[i].name, parts[i].joint);
    return choice;
}

wf_picture_choice wf_lua_picture_shape(lua_State *L, int size, int fps)
{
    luaL_checkstack(L, 5, NULL);
    wf_picture_choice choice = {0};
    choice.size = size ? push_spelling(L, size, "size", "x") : NULL;
    choice.fps = fps ? push_spelling(L, fps, "fps", NULL) : NULL;
    return choice;
}

static void show_runs(lua_State *L)
{
    wf_destination where = {0};
    const wf_lua_option others[] = {
        {"to", WF_LUA_STRING, &where.to},
        {"terminal", WF_LUA_BOOLEAN, &where.terminal},
    };
    const int options_at = wf_lua_index_after_runs(L);
    const wf_picture_choice choice =
        wf_lua_read_picture_options(L, options_at, others, WF_COUNT(others));
    int count = 0;
    const int64_t *ids = wf_lua_hold_runs(L, options_at, &count);
    wf_error err = {0};
    if (!wf_pictures_present(wf_lua_session(L), ids, count, &choice, where, &err))
        wf_lua_raise(L, &err);
}

static void show_clip(lua_State *L)
{
    wf_lua_check_at_most(L, 1);
    wf_clip *clip = wf_lua_check_clip(L, 1);
    wf_error err = {0};
    wf_tensor **pixels = wf_lua_hold_tensor(L);
    *pixels = wf_clip_tensor(clip, &err);
    const wf_phrase title = wf_lua_clip_text(clip);
    const wf_media item = {"clip", .kind = WF_MEDIA_CLIP, *pixels, wf_clip_fps(clip)};
    if (!*pixels || !wf_present_exhibit(&(wf_exhibit){title.text, &item, 1},
                                        "use video.write(clip, path)", &err))
        wf_lua_raise(L, &err);
}

static int l_show(lua_State *L)
{
    (wf_lua_test(L, 1, &wf_lua_run_type) || lua_istable(L, 1) ? show_runs : show_clip)(L);
    return 0;
}

static const wf_lua_function functions[] = {
    {"show", l_show, "show(clip or run..., {step, sample, decode, only, size, fps, to, terminal})",
     "Plays a clip, a tensor of pixels or a run's latest pictures in a window, and several runs "
     "side by side. With no display it draws some frames in the terminal. The options are for "
     "runs: a `step` or \"all\", samples such as {1, 4}, a `decode` such as 2 or \"best\", a "
     "stored "
     "name, a `size` such as {1920, 1080}, and a file to write instead.",
     "local pixels = tensor({{{0, 255}}, {{255, 0}}}, 'time', 'height', 'width')\n"
     "local a, b = new_run(), new_run()\n"
     "a:log('blink', video.clip(pixels))\nb:log('blink', video.clip(pixels * 0.5))\n"
     "show(a, b, {to = 'both.png'})\nshow(pixels)"},
};

void wf_lua_open_showing(lua_State *L)
{
    wf_lua_add_functions(L, functions, WF_COUNT(functions));
}
