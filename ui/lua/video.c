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
    if (warning.text[0])
        wf_print_note("warning: %s", warning.text);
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

static int l_read(lua_State *L)
{
    const char *path = wf_lua_check_string(L, 1);
    wf_read_options part = {0};
    const wf_lua_option options[] = {
        {"from", WF_LUA_REAL, &part.from},
        {"to", WF_LUA_REAL, &part.to},
        {"width", WF_LUA_POSITIVE, &part.width},
    };
    wf_lua_read_options(L, 2, options, WF_COUNT(options));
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
    return push_result(L, *image, &err);
}

static int l_tensor(lua_State *L)
{
    wf_clip *clip = wf_lua_check_clip(L, 1);
    wf_lua_check_at_most(L, 1);
    wf_tensor **pixels = wf_lua_hold_tensor(L);
    wf_error err = {0};
    *pixels = wf_clip_tensor(clip, &err);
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
    return push_result(L, *scores, &err);
}

static int l_write(lua_State *L)
{
    wf_clip *clip = wf_lua_check_clip(L, 1);
    const char *path = wf_lua_check_string(L, 2);
    double fps = wf_clip_fps(clip);
    int64_t scale = 0;
    const wf_lua_option options[] = {
        {"fps", WF_LUA_REAL, &fps},
        {"scale", WF_LUA_POSITIVE, &scale},
    };
    wf_lua_read_options(L, 3, options, WF_COUNT(options));
    wf_error err = {0};
    if (!wf_clip_write(clip, path, fps, scale, &err))
        wf_lua_raise(L, &err);
    return 0;
}

#define EXAMPLE_CLIP                                                               \
    "local pixels = tensor({{{0, 255}}, {{255, 0}}}, 'time', 'height', 'width')\n" \
    "local clip = video.clip(pixels)\n"

static const wf_lua_function functions[] = {
    {"video.read", l_read, "video.read(path, {from, to, width})",
     "A clip of a video, GIF or image file, between two times in seconds. With `width` it is "
     "resized, keeping its proportions. A long one is decoded as its frames are needed.",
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
    {"video.write", l_write, "video.write(clip, path, {fps, scale})",
     "Writes .mp4, .webm, .avi, .gif, lossless .mkv, or one frame as .png. `scale` enlarges it "
     "without blur; by default the first three enlarge small or odd frames, to keep their colours.",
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
    {"tensor", l_tensor, "clip:tensor()",
     "All frames, as a uint8 tensor over time, height, width and channel.",
     EXAMPLE_CLIP "return clip:tensor()"},
};

void wf_lua_open_video(lua_State *L)
{
    wf_lua_add_functions(L, functions, WF_COUNT(functions));
    wf_lua_add_methods(L, &clip_type, methods, WF_COUNT(methods));
}
