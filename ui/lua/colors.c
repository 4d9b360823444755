/* Changing the colours of clips. */
#include "ui/lua/modules.h"
#include "ui/lua/video.h"

static int push_adjusted(lua_State *L, wf_clip *plain, const wf_color_change *change)
{
    wf_clip **clip = wf_lua_new_clip(L);
    wf_error err = {0};
    *clip = wf_clip_adjust(plain, change, &err);
    if (!*clip)
        wf_lua_raise(L, &err);
    wf_lua_charge(L, wf_clip_bytes(*clip));
    return 1;
}

static int l_adjust(lua_State *L)
{
    wf_clip *plain = wf_lua_check_clip(L, 1);
    wf_color_change change = WF_SAME_COLORS;
    const wf_lua_option options[] = {
        {"hue", WF_LUA_REAL, &change.hue},
        {"saturation", WF_LUA_REAL, &change.saturation},
        {"contrast", WF_LUA_REAL, &change.contrast},
    };
    wf_lua_read_options(L, 2, options, WF_COUNT(options));
    return push_adjusted(L, plain, &change);
}

static int l_augment(lua_State *L)
{
    wf_clip *plain = wf_lua_check_clip(L, 1);
    wf_augmentation reach = WF_USUAL_AUGMENTATION;
    int64_t seed = 0;
    const wf_lua_option options[] = {
        {"hue", WF_LUA_REAL, &reach.hue},
        {"saturation", WF_LUA_REAL, &reach.saturation},
        {"contrast", WF_LUA_REAL, &reach.contrast},
        {"seed", WF_LUA_WHOLE, &seed},
    };
    wf_lua_read_options(L, 2, options, WF_COUNT(options));
    wf_error err = {0};
    if (!wf_augmentation_check(&reach, &err))
        wf_lua_raise(L, &err);
    const wf_color_change change = wf_augmentation_draw(&reach, (uint64_t)seed, 0);
    return push_adjusted(L, plain, &change);
}

#define EXAMPLE_RED "local red = tensor({{{200, 40, 40}}}, 'height', 'width', 'channel')\n"

static const wf_lua_function functions[] = {
    {"video.adjust", l_adjust, "video.adjust(clip, {hue, saturation, contrast})",
     "The clip with its hue turned by a share of the colour wheel, then its saturation and its "
     "contrast multiplied.",
     EXAMPLE_RED "return video.adjust(red, {hue = 1 / 3, saturation = 0.5}):frame(1)"},
    {"video.augment", l_augment, "video.augment(clip, {hue, saturation, contrast, seed})",
     "The clip with one random adjustment, as training makes them. The options say how far each "
     "may go either way: 0.2, 0.5 and 0.5 by default.",
     EXAMPLE_RED "return video.augment(red, {contrast = 0, seed = 1}):frame(1)"},
};

void wf_lua_open_colors(lua_State *L)
{
    wf_lua_add_functions(L, functions, WF_COUNT(functions));
}
