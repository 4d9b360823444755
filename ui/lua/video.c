/* Clips: reading, writing, bordering and comparing them. */
#include <inttypes.h>

#include "src/media/clip.h"
#include "ui/commands/output.h"
#include "ui/lua/binding.h"
#include "ui/lua/modules.h"
#include "ui/lua/video.h"

/* A file with no more pixels than this is decoded only once. */
enum { KEPT_BYTES = 64 << 20 };

/* The object */

static void release(void *object)
{
    wf_clip_unref(*(wf_clip **)object);
}

wf_phrase wf_lua_clip_text(const wf_clip *clip)
{
    const wf_frames size = wf_clip_size(clip);
    if (size.count == 1)
        return wf_format("1 frame of %" PRId64 "x%" PRId64, size.width, size.height);
    return wf_format("%s frames of %" PRId64 "x%" PRId64 " at %.4g fps, %.2f s",
                     wf_format_count(size.count).text, size.width, size.height, wf_clip_fps(clip),
                     (double)size.count / wf_clip_fps(clip));
}

static void describe(lua_State *L, void *object, wf_text *text)
{
    (void)L;
    wf_text_add(text, "clip: %s", wf_lua_clip_text(*(wf_clip **)object).text);
}

static int get_field(lua_State *L)
{
    if (lua_type(L, 2) != LUA_TSTRING || !wf_same(lua_tostring(L, 2), "fps"))
        return 0;
    lua_pushnumber(L, wf_clip_fps(*(wf_clip **)lua_touserdata(L, 1)));
    return 1;
}

static const wf_lua_type clip_type = {
    .name = "clip",
    .size = sizeof(wf_clip *),
    .release = release,
    .describe = describe,
    .get = get_field,
};

static void warn(wf_phrase warning)
{
    if (warning.text[0])
        wf_print_note("warning: %s", warning.text);
}

wf_clip **wf_lua_new_clip(lua_State *L)
{
    return wf_lua_new(L, &clip_type);
}

/* Follows the making of a clip, which is NULL if that failed. */
static void settle(lua_State *L, const wf_clip *clip, const wf_error *err)
{
    if (!clip)
        wf_lua_raise(L, err);
    wf_lua_charge(L, wf_clip_bytes(clip));
}

wf_clip *wf_lua_push_clip(lua_State *L, const wf_tensor *values, double fps)
{
    wf_clip **clip = wf_lua_new(L, &clip_type);
    wf_phrase warning;
    wf_error err = {0};
    *clip = wf_clip_from_tensor(values, fps, &warning, &err);
    settle(L, *clip, &err);
    warn(warning);
    return *clip;
}

wf_clip *wf_lua_check_clip(lua_State *L, int index)
{
    wf_clip **given = wf_lua_test(L, index, &clip_type);
    if (given)
        return *given;
    if (!wf_lua_test(L, index, &wf_lua_tensor_type))
        wf_lua_expected(L, index, "a clip or a tensor of pixels");
    wf_clip *clip = wf_lua_push_clip(L, wf_lua_check_tensor(L, index), WF_USUAL_FPS);
    lua_replace(L, index);
    return clip;
}

/* Making clips */

/* From "black", "white" or {r, g, b}. */
static void check_background(lua_State *L, int index, uint8_t *rgb)
{
    const char *name = lua_type(L, index) == LUA_TSTRING ? lua_tostring(L, index) : "";
    if (wf_same(name, "black") || wf_same(name, "white")) {
        memset(rgb, wf_same(name, "white") ? UINT8_MAX : 0, 3);
        return;
    }
    if (!wf_lua_is_list(L, index) || lua_rawlen(L, index) != 3)
        wf_lua_fail(L, "background is \"black\", \"white\" or {red, green, blue}");
    for (int c = 0; c < 3; c++) {
        lua_rawgeti(L, index, c + 1);
        const int64_t value = wf_lua_check_integer(L, lua_gettop(L));
        if (value < 0 || value > UINT8_MAX)
            wf_lua_fail(L, "a colour's values are from 0 to 255, but found %" PRId64, value);
        rgb[c] = (uint8_t)value;
    }
}

static int l_read(lua_State *L)
{
    const char *path = wf_lua_check_string(L, 1);
    wf_read_options part = {0};
    bool has_end = false;
    bool has_rate = false;
    int background = 0;
    const wf_lua_option options[] = {
        {"from", WF_LUA_REAL, &part.from},
        {"to", WF_LUA_REAL, &part.to, &has_end},
        {"step", WF_LUA_POSITIVE, &part.step},
        {"width", WF_LUA_POSITIVE, &part.width},
        {"height", WF_LUA_POSITIVE, &part.height},
        {"crop", WF_LUA_BOOLEAN, &part.crop},
        {"fps", WF_LUA_REAL, &part.fps, &has_rate},
        {"background", WF_LUA_ANY, &background, &part.blend},
    };
    wf_lua_read_options(L, 2, options, WF_COUNT(options));
    if ((has_end && part.to == 0) || (has_rate && part.fps == 0))
        wf_lua_fail(L, "%s must be over 0", has_end && part.to == 0 ? "to" : "fps");
    if (part.blend)
        check_background(L, background, part.background);
    wf_clip **clip = wf_lua_new(L, &clip_type);
    wf_phrase warning;
    wf_error err = {0};
    *clip = wf_clip_open(path, &part, KEPT_BYTES, &warning, &err);
    settle(L, *clip, &err);
    if (warning.text[0])
        wf_print_note("warning: '%s': %s", path, warning.text);
    return 1;
}

static int l_clip(lua_State *L)
{
    double fps = WF_USUAL_FPS;
    wf_lua_read_options(L, 2, &(wf_lua_option){"fps", WF_LUA_REAL, &fps}, 1);
    wf_lua_push_clip(L, wf_lua_check_tensor(L, 1), fps);
    return 1;
}

static int l_border(lua_State *L)
{
    wf_clip *plain = wf_lua_check_clip(L, 1);
    const bool has_color = !lua_isnoneornil(L, 2) && !lua_istable(L, 2);
    wf_border_color color = WF_BORDER_BLUE;
    wf_error err = {0};
    if (has_color && !wf_border_color_parse(wf_lua_check_string(L, 2), &color, &err))
        wf_lua_raise(L, &err);
    double percent = WF_BORDER_PERCENT;
    wf_lua_read_options(L, lua_istable(L, 2) ? 2 : 3,
                        &(wf_lua_option){"percent", WF_LUA_REAL, &percent}, 1);
    wf_clip **clip = wf_lua_new(L, &clip_type);
    *clip = wf_clip_border(plain, color, percent, &err);
    settle(L, *clip, &err);
    return 1;
}

static int l_resize(lua_State *L)
{
    wf_clip *whole = wf_lua_check_clip(L, 1);
    int64_t width = 0;
    int64_t height = 0;
    const char *name = NULL;
    const wf_lua_option options[] = {
        {"width", WF_LUA_POSITIVE, &width},
        {"height", WF_LUA_POSITIVE, &height},
        {"method", WF_LUA_STRING, &name},
    };
    wf_lua_read_options(L, 2, options, WF_COUNT(options));
    if (width == 0 && height == 0)
        wf_lua_fail(L, "resizing needs a width or a height, as in {width = 128}");
    wf_resize_method method;
    wf_error err = {0};
    if (name && !wf_resize_method_parse(name, &method, &err))
        wf_lua_raise(L, &err);
    wf_clip **clip = wf_lua_new(L, &clip_type);
    *clip = wf_clip_resize(whole, height, width, name ? &method : NULL, &err);
    settle(L, *clip, &err);
    return 1;
}

/* Narrows one axis of a part to {from, to}, which count from 1. */
static void check_range(lua_State *L, int index, const char *name, int64_t *first, int64_t *count)
{
    if (!wf_lua_is_list(L, index) || lua_rawlen(L, index) != 2)
        wf_lua_fail(L, "%s is a range, {from, to}", name);
    lua_rawgeti(L, index, 1);
    lua_rawgeti(L, index, 2);
    const int64_t from = wf_lua_check_integer(L, lua_gettop(L) - 1);
    const int64_t to = wf_lua_check_integer(L, lua_gettop(L));
    if (from < 1 || from > to || to > *count)
        wf_lua_fail(L, "%" PRId64 " to %" PRId64 " is not a range of '%s', which is 1 to %" PRId64,
                    from, to, name, *count);
    *first = from - 1;
    *count = to - from + 1;
}

static int l_slice(lua_State *L)
{
    wf_clip *whole = wf_lua_check_clip(L, 1);
    wf_clip_part part = {.step = 1};
    int ranges[WF_CLIP_AXES] = {0};
    const wf_lua_option options[] = {
        [WF_CLIP_TIME] = {"time", WF_LUA_ANY, &ranges[WF_CLIP_TIME]},
        [WF_CLIP_HEIGHT] = {"height", WF_LUA_ANY, &ranges[WF_CLIP_HEIGHT]},
        [WF_CLIP_WIDTH] = {"width", WF_LUA_ANY, &ranges[WF_CLIP_WIDTH]},
        {"step", WF_LUA_POSITIVE, &part.step},
    };
    wf_lua_read_options(L, 2, options, WF_COUNT(options));
    for (int axis = 0; axis < WF_CLIP_AXES; axis++) {
        part.count[axis] = wf_clip_extent(whole, (wf_clip_axis)axis);
        if (ranges[axis])
            check_range(L, ranges[axis], options[axis].name, &part.first[axis], &part.count[axis]);
    }
    wf_clip **clip = wf_lua_new(L, &clip_type);
    wf_error err = {0};
    *clip = wf_clip_slice(whole, &part, &err);
    settle(L, *clip, &err);
    return 1;
}

static int l_join(lua_State *L)
{
    if (!wf_lua_is_list(L, 1) || lua_rawlen(L, 1) == 0)
        wf_lua_expected(L, 1, "a list of clips");
    wf_clip_axis axis = WF_CLIP_TIME;
    wf_error err = {0};
    if (!lua_isnoneornil(L, 2) && !wf_clip_axis_parse(wf_lua_check_string(L, 2), &axis, &err))
        wf_lua_raise(L, &err);
    wf_lua_check_at_most(L, 2);
    const int64_t count = (int64_t)lua_rawlen(L, 1);
    wf_clip **parts = wf_lua_hold(L, (size_t)count * sizeof *parts, NULL);
    lua_newtable(L); /* keeps those that are made here of tensors */
    const int keeper = lua_gettop(L);
    for (int64_t i = 0; i < count; i++) {
        lua_rawgeti(L, 1, i + 1);
        parts[i] = wf_lua_check_clip(L, lua_gettop(L));
        lua_rawseti(L, keeper, i + 1);
    }
    wf_clip **clip = wf_lua_new(L, &clip_type);
    wf_phrase warning;
    *clip = wf_clip_join(parts, count, axis, &warning, &err);
    settle(L, *clip, &err);
    warn(warning);
    return 1;
}

/* Using them */

/* Follows the making of a held tensor, which is NULL if that failed. */
static int push_result(lua_State *L, wf_tensor *result, const wf_error *err)
{
    if (!result)
        wf_lua_raise(L, err);
    wf_lua_push_tensor(L, result);
    return 1;
}

static int l_size(lua_State *L)
{
    const wf_frames size = wf_clip_size(wf_lua_check_clip(L, 1));
    const wf_shape shape = wf_frames_shape(&size);
    const char *name = wf_lua_check_string(L, 2);
    wf_lua_check_at_most(L, 2);
    lua_pushinteger(L, wf_lua_check_dim(L, &shape, name));
    return 1;
}

static int l_frame(lua_State *L)
{
    wf_clip *clip = wf_lua_check_clip(L, 1);
    const int64_t number = wf_lua_check_integer(L, 2);
    wf_lua_check_at_most(L, 2);
    if (number < 1 || number > wf_clip_size(clip).count)
        wf_lua_fail(L, "this clip has frames 1 to %" PRId64 ", so there is no frame %" PRId64,
                    wf_clip_size(clip).count, number);
    wf_tensor **image = wf_lua_hold_tensor(L);
    wf_frames frame;
    wf_error err = {0};
    if (wf_clip_frame(clip, number - 1, &frame, &err))
        *image = wf_frames_to_image(&frame, &err);
    warn(wf_clip_news(clip));
    return push_result(L, *image, &err);
}

static int l_tensor(lua_State *L)
{
    wf_clip *clip = wf_lua_check_clip(L, 1);
    wf_lua_check_at_most(L, 1);
    wf_tensor **pixels = wf_lua_hold_tensor(L);
    wf_error err = {0};
    *pixels = wf_clip_tensor(clip, &err);
    warn(wf_clip_news(clip));
    return push_result(L, *pixels, &err);
}

static int l_score(lua_State *L)
{
    const wf_score *score = wf_lua_row(L)->data;
    wf_clip *clip = wf_lua_check_clip(L, 1);
    wf_clip *truth = wf_lua_check_clip(L, 2);
    wf_lua_check_at_most(L, 2);
    wf_tensor **scores = wf_lua_hold_tensor(L);
    wf_error err = {0};
    *scores = wf_clip_score(clip, truth, *score, &err);
    warn(wf_clip_news(clip));
    warn(wf_clip_news(truth));
    return push_result(L, *scores, &err);
}

static int l_write(lua_State *L)
{
    wf_clip *clip = wf_lua_check_clip(L, 1);
    const char *path = wf_lua_check_string(L, 2);
    wf_write_options how = {.fps = wf_clip_fps(clip)};
    const wf_lua_option options[] = {
        {"fps", WF_LUA_REAL, &how.fps},
        {"scale", WF_LUA_POSITIVE, &how.scale},
        {"quality", WF_LUA_POSITIVE, &how.quality},
    };
    wf_lua_read_options(L, 3, options, WF_COUNT(options));
    wf_phrase warning;
    wf_error err = {0};
    if (!wf_clip_write(clip, path, &how, &warning, &err))
        wf_lua_raise(L, &err);
    warn(wf_clip_news(clip));
    if (warning.text[0])
        wf_print_note("warning: '%s': %s", path, warning.text);
    return 0;
}

#define EXAMPLE_CLIP                                                               \
    "local pixels = tensor({{{0, 255}}, {{255, 0}}}, 'time', 'height', 'width')\n" \
    "local clip = video.clip(pixels)\n"

static const wf_lua_function functions[] = {
    {"video.read", l_read,
     "video.read(path, {from, to, step, width, height, crop, fps, background})",
     "A clip of a video, a GIF, an image or a folder of frames: every `step`-th frame between two "
     "times in seconds. With `width` or `height` it is resized, keeping its proportions; with both "
     "it is stretched, or with `crop` cut to its middle. `fps` is the rate of a folder. A "
     "`background` of \"black\", \"white\" or {r, g, b} shows through what is transparent. A long "
     "clip is decoded as its frames are needed.",
     EXAMPLE_CLIP
     "video.write(clip, 'a.gif')\nreturn video.read('a.gif', {from = 0.1, width = 8})"},
    {"video.clip", l_clip, "video.clip(pixels, {fps})",
     "A clip from a tensor over `height`, `width`, and optionally `time` and `channel` (grey or "
     "RGB). Values are rounded and clamped to 0..255. clip.fps is its rate, 10 by default.",
     EXAMPLE_CLIP "return clip.fps"},
    {"video.border", l_border, "video.border(clip, colour, {percent})",
     "The clip with its edges tinted \"red\", \"green\" or \"blue\" (the default), over 2 percent "
     "of each side unless told otherwise.",
     EXAMPLE_CLIP "return video.border(clip, 'red', {percent = 5}):frame(1)"},
    {"video.resize", l_resize, "video.resize(clip, {width, height, method})",
     "The clip at another size; one side alone keeps the proportions. It shrinks by \"area\" and "
     "grows by \"bilinear\", unless `method` is one of those, \"nearest\" or \"bilinear_legacy\".",
     EXAMPLE_CLIP "return video.resize(clip, {width = 8, method = 'nearest'})"},
    {"video.join", l_join, "video.join(clips, dim)",
     "A list of clips as one: after each other along \"time\" (the default), side by side along "
     "\"width\", or from the top down along \"height\".",
     EXAMPLE_CLIP "return video.join({clip, video.border(clip)}, 'width')"},
    {"video.write", l_write, "video.write(clip, path, {fps, scale, quality})",
     "Writes .mp4, .webm, .avi, .gif or lossless .mkv; one frame as .png or .jpg; or each frame, "
     "to "
     "\"folder/\" or \"frame%04d.png\". `scale` enlarges it without blur; by default the first "
     "three "
     "enlarge small or odd frames, to keep their colours. `quality` is from 1 to 100, usually 80.",
     EXAMPLE_CLIP "video.write(clip, 'a.gif', {fps = 2, scale = 16})"},
    {"video.psnr", l_score, "video.psnr(clip, truth)",
     "The peak signal-to-noise ratio of each frame in dB, as a tensor over `time`. Equal frames "
     "give infinity.",
     EXAMPLE_CLIP "return video.psnr(pixels * 0.9, clip):mean():item()",
     &(const wf_score){WF_SCORE_PSNR}},
    {"video.ssim", l_score, "video.ssim(clip, truth)",
     "The structural similarity of each frame, as a tensor over `time`. It needs 11x11 pixels.",
     "local side = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}\n"
     "local image = tensor(side, 'height') * tensor(side, 'width')\n"
     "return video.ssim(image + 9, image)",
     &(const wf_score){WF_SCORE_SSIM}},
};

static const wf_lua_function methods[] = {
    {"size", l_size, "clip:size(dim)",
     "The size of \"time\", \"height\", \"width\" or \"channel\".",
     EXAMPLE_CLIP "return clip:size('time')"},
    {"frame", l_frame, "clip:frame(number)",
     "One frame, counting from 1, as a uint8 tensor over height, width and channel.",
     EXAMPLE_CLIP "return clip:frame(2)"},
    {"slice", l_slice,
     "clip:slice{time = {from, to}, height = {from, to}, width = {from, to}, step}",
     "The part between positions, which count from 1 and are both included. `step` takes every "
     "step-th of those frames, and divides the rate.",
     EXAMPLE_CLIP "return clip:slice{time = {2, 2}, width = {1, 1}}"},
    {"tensor", l_tensor, "clip:tensor()",
     "All frames, as a uint8 tensor over time, height, width and channel.",
     EXAMPLE_CLIP "return clip:tensor()"},
};

void wf_lua_open_video(lua_State *L)
{
    wf_lua_add_functions(L, functions, WF_COUNT(functions));
    wf_lua_add_methods(L, &clip_type, methods, WF_COUNT(methods));
}
