/* Data for networks: clips and images. */
#include "src/data/pictures/excerpt.h"
#include "src/data/pictures/held.h"
#include "src/data/pictures/pile.h"
#include "src/graph/labels.h"
#include "src/media/writer.h"
#include "ui/commands/data.h"
#include "ui/commands/output.h"
#include "ui/lua/corpus.h"
#include "ui/lua/modules.h"
#include "ui/lua/video.h"

/* What the running function gathers. Each member is owned. */
typedef struct {
    wf_pile pile;
    wf_pile debug;
    wf_tensor *fields[WF_FRAME_FIELDS];
    wf_lines classes;
    wf_bundle tensors;
} gathering;

static void release_gathering(void *memory)
{
    gathering *g = memory;
    wf_pile_clear(&g->pile);
    wf_pile_clear(&g->debug);
    for (int i = 0; i < WF_FRAME_FIELDS; i++)
        wf_tensor_unref(g->fields[i]);
    wf_lines_clear(&g->classes);
    wf_bundle_clear(&g->tensors);
}

static void check(lua_State *L, bool ok, const wf_error *err)
{
    if (!ok)
        wf_lua_raise(L, err);
}

static int64_t find_class(const wf_lines *classes, const char *name)
{
    for (int64_t i = 0; i < classes->count; i++)
        if (wf_same(classes->items[i], name))
            return i;
    return -1;
}

static void add_class(lua_State *L, wf_lines *classes, const char *name)
{
    wf_error err = {0};
    check(L, find_class(classes, name) >= 0 || wf_lines_add(classes, name, strlen(name), &err),
          &err);
}

static void add_classes(lua_State *L, int index, wf_lines *classes)
{
    if (!wf_lua_is_list(L, index))
        wf_lua_expected(L, index, "a list of the names of classes");
    for (lua_Integer i = 1; i <= (lua_Integer)lua_rawlen(L, index); i++) {
        lua_rawgeti(L, index, i);
        add_class(L, classes, wf_lua_check_string(L, -1));
        lua_pop(L, 1);
    }
}

/* Labels that are words, or a column of them, name the classes. Words go in the order of folders.
 */
static void name_classes_by_labels(lua_State *L, int index, wf_lines *classes)
{
    if (!lua_istable(L, index)) {
        const wf_dim *levels = wf_tensor_levels(wf_lua_check_tensor(L, index));
        const wf_labels *names = levels ? wf_dim_labels(levels) : NULL;
        for (int64_t i = 0; names && i < wf_labels_count(names); i++)
            add_class(L, classes, wf_labels_at(names, i));
        return;
    }
    const bool are_words = lua_rawgeti(L, index, 1) == LUA_TSTRING;
    lua_pop(L, 1);
    if (are_words) {
        add_classes(L, index, classes);
        wf_lines_sort(classes);
    }
}

static double check_field_value(lua_State *L, const wf_lines *classes)
{
    if (lua_isboolean(L, -1))
        return lua_toboolean(L, -1);
    if (lua_type(L, -1) != LUA_TSTRING || classes->count == 0)
        return wf_lua_check_real(L, -1);
    const int64_t label = find_class(classes, lua_tostring(L, -1));
    if (label < 0)
        wf_lua_fail(L, "the label '%s' is not among the classes", lua_tostring(L, -1));
    return (double)label;
}

/* From a tensor or a list. */
static void read_field(lua_State *L, int index, const wf_lines *classes, wf_tensor **field)
{
    if (!wf_lua_is_list(L, index)) {
        *field = wf_tensor_ref(wf_lua_check_tensor(L, index));
        return;
    }
    const int64_t count = (int64_t)lua_rawlen(L, index);
    wf_error err = {0};
    *field = wf_tensor_new(WF_FLOAT64, WF_SHAPE({"time", count}), NULL, &err);
    check(L, *field != NULL, &err);
    for (int64_t i = 0; i < count; i++) {
        lua_rawgeti(L, index, i + 1);
        wf_element_set(WF_FLOAT64, wf_tensor_edit(*field), i, check_field_value(L, classes));
        lua_pop(L, 1);
    }
}

/* Of a tensor or a clip. Gives a clip's rate, and otherwise 0. */
static double pile_one(lua_State *L, int index, bool clips, wf_pile *pile)
{
    wf_error err = {0};
    if (!wf_lua_test(L, index, &wf_lua_tensor_type)) {
        wf_clip *clip = wf_lua_check_clip(L, index);
        check(L, wf_pile_add_clip(pile, clip, &err), &err);
        return wf_clip_fps(clip);
    }
    wf_phrase warning;
    check(L, wf_pile_add_tensor(pile, wf_lua_check_tensor(L, index), clips, &warning, &err), &err);
    if (warning.text[0])
        wf_print_note("warning: %s", warning.text);
    return 0;
}

/* Of one, or of a list. Gives the rate of its first clip. */
static double pile_all(lua_State *L, int index, bool clips, wf_pile *pile)
{
    if (!lua_istable(L, index))
        return pile_one(L, index, clips, pile);
    if (!wf_lua_is_list(L, index) || lua_rawlen(L, index) == 0)
        wf_lua_expected(L, index,
                        index == 1
                            ? "a path, a clip, a tensor of pixels, or a list of clips or tensors"
                            : "a clip, a tensor of pixels, or a list of them");
    double fps = 0;
    for (lua_Integer i = 1; i <= (lua_Integer)lua_rawlen(L, index); i++) {
        lua_rawgeti(L, index, i);
        const double own = pile_one(L, lua_gettop(L), clips, pile);
        fps = fps > 0 ? fps : own;
        lua_pop(L, 1);
    }
    return fps;
}

/* The options that only pixels in memory take. All but two are places on the stack. */
typedef struct {
    const char *name;
    double fps;
    int fields[WF_FRAME_FIELDS];
    int classes;
    int debug;
} held_options;

static wf_dataset *push_held(lua_State *L, const held_options *options, bool clips)
{
    gathering *g = wf_lua_hold(L, sizeof *g, release_gathering);
    const double fps = pile_all(L, 1, clips, &g->pile);
    if (options->debug)
        pile_all(L, options->debug, clips, &g->debug);
    if (options->classes)
        add_classes(L, options->classes, &g->classes);
    else if (options->fields[0])
        name_classes_by_labels(L, options->fields[0], &g->classes);
    if (options->classes && g->classes.count < (int64_t)lua_rawlen(L, options->classes))
        wf_lua_fail(L, "a name is in classes twice; give each class its own");
    wf_held_pictures pictures = {g->pile.frames, clips ? g->pile.lengths.items : NULL,
                                 options->fps > 0 ? options->fps : fps, .classes = &g->classes,
                                 .debug = g->debug.frames};
    for (int i = 0; i < WF_FRAME_FIELDS; i++) {
        if (options->fields[i])
            read_field(L, options->fields[i], &g->classes, &g->fields[i]);
        pictures.fields[i] = g->fields[i];
    }
    wf_dataset **data = wf_lua_new(L, &wf_lua_data_type);
    wf_error err = {0};
    if (wf_pictures_hold(&pictures, &g->tensors, &err))
        *data = wf_dataset_unpack(options->name ? options->name : "pixels in memory",
                                  clips ? "clips" : "images", &g->tensors, &err);
    check(L, *data != NULL, &err);
    wf_lua_charge(L, g->pile.frames.count * wf_frame_bytes(&g->pile.frames));
    return *data;
}

static wf_dataset *push_pictures(lua_State *L, const held_options *options, bool clips)
{
    if (lua_type(L, 1) != LUA_TSTRING)
        return push_held(L, options, clips);
    bool given = options->name || options->fps != 0 || options->classes || options->debug;
    for (int i = 0; i < WF_FRAME_FIELDS; i++)
        given |= options->fields[i] != 0;
    if (given)
        wf_lua_fail(L, "%s are for pixels in memory; files have their own",
                    clips ? "name, fps, actions, rewards, done and debug"
                          : "name, labels and classes");
    return wf_lua_push_data(L, wf_lua_check_string(L, 1), clips ? "clips" : "images");
}

static int l_clips(lua_State *L)
{
    held_options held = {0};
    wf_trim trim = {0};
    bool has_fps = false;
    const wf_lua_option options[] = {
        {"from", WF_LUA_REAL, &trim.from},         {"to", WF_LUA_REAL, &trim.to},
        {"step", WF_LUA_POSITIVE, &trim.step},     {"name", WF_LUA_STRING, &held.name},
        {"fps", WF_LUA_REAL, &held.fps, &has_fps}, {"actions", WF_LUA_ANY, &held.fields[1]},
        {"rewards", WF_LUA_ANY, &held.fields[2]},  {"done", WF_LUA_ANY, &held.fields[3]},
        {"debug", WF_LUA_ANY, &held.debug},
    };
    wf_lua_read_options(L, 2, options, WF_COUNT(options));
    wf_error err = {0};
    check(L, wf_trim_check(&trim, &err) && (!has_fps || wf_video_check_fps(held.fps, &err)), &err);
    wf_picture_set *set = wf_dataset_pictures(push_pictures(L, &held, true));
    if (set)
        set->trim = trim;
    return 1;
}

static int l_images(lua_State *L)
{
    held_options held = {0};
    const wf_lua_option options[] = {
        {"labels", WF_LUA_ANY, &held.fields[0]},
        {"classes", WF_LUA_ANY, &held.classes},
        {"name", WF_LUA_STRING, &held.name},
    };
    wf_lua_read_options(L, 2, options, WF_COUNT(options));
    if (held.classes && !held.fields[0] && lua_type(L, 1) != LUA_TSTRING)
        wf_lua_fail(L, "classes are the names of labels; give labels too");
    push_pictures(L, &held, false);
    return 1;
}

static int l_prepare(lua_State *L)
{
    const wf_dataset *data = *(wf_dataset **)wf_lua_check(L, 1, &wf_lua_data_type);
    const char *folder = wf_lua_check_string(L, 2);
    const wf_picture_set *set = wf_dataset_pictures(data);
    wf_shard_options asked = {.trim = set ? set->trim : (wf_trim){0}};
    const char *dump = NULL;
    const wf_lua_option options[] = {
        {"width", WF_LUA_POSITIVE, &asked.width},
        {"height", WF_LUA_POSITIVE, &asked.height},
        {"dump", WF_LUA_STRING, &dump},
    };
    wf_lua_read_options(L, 3, options, WF_COUNT(options));
    wf_text *report = wf_lua_hold_text(L);
    wf_error err = {0};
    check(L,
          (!dump || wf_dump_parse(dump, &asked.dump, &err)) &&
              wf_prepare_aloud(data, folder, &asked, report, &err),
          &err);
    wf_print_note("%s", wf_text_string(report));
    wf_lua_push_data(L, folder, data->kind->content);
    return 1;
}

static int l_classes(lua_State *L)
{
    const wf_dataset *data = *(wf_dataset **)wf_lua_check(L, 1, &wf_lua_data_type);
    wf_lua_check_at_most(L, 1);
    const wf_picture_set *set = wf_dataset_pictures(data);
    wf_lua_push_lines(L, set ? &set->classes : &(wf_lines){0});
    return 1;
}

static int l_tensors(lua_State *L)
{
    const wf_dataset *data = *(wf_dataset **)wf_lua_check(L, 1, &wf_lua_data_type);
    const char *name = wf_lua_check_string(L, 2);
    int64_t most = INT64_MAX;
    wf_lua_read_options(L, 3, &(wf_lua_option){"limit", WF_LUA_POSITIVE, &most}, 1);
    wf_bundle *tensors = wf_lua_hold_bundle(L);
    wf_split split;
    wf_error err = {0};
    check(L,
          wf_split_parse(name, &split, &err) && wf_images_excerpt(data, split, most, tensors, &err),
          &err);
    wf_lua_push_bundle(L, tensors);
    return 1;
}

#define EXAMPLE_IMAGES                                                                        \
    "local pixels = tensor({{{0, 255}}, {{255, 0}}, {{9, 9}}}, 'image', 'height', 'width')\n" \
    "local images = data.images(pixels, {labels = {'right', 'left', 'left'}})\n"

static const wf_lua_function functions[] = {
    {"data.clips", l_clips,
     "data.clips(source, {from, to, step, name, fps, actions, rewards, done, debug})",
     "Clips to predict frames of: from a video or a folder; or from a clip, a tensor or a list of "
     "them, which is stored with each run on it and may have numbers for each frame. `from`, `to` "
     "(in seconds) and `step` apply to each clip. `debug` has a picture for each frame, which "
     "prepare keeps beside it and dumps in its place.",
     "local pixels = tensor({{{0, 255}}, {{255, 0}}}, 'time', 'height', 'width')\n"
     "return data.clips({pixels, pixels * 0.5}, {fps = 25, actions = {0, 1, 1, 0}})"},
    {"data.images", l_images, "data.images(source, {labels, classes, name})",
     "Images: from a folder with a class in each subfolder, or IDX or CIFAR files; or from a "
     "tensor "
     "or a list of them, which is stored with each run on it. `labels` are numbers from 0, which "
     "`classes` may name, or words.",
     EXAMPLE_IMAGES "return images"},
};

static const wf_lua_function methods[] = {
    {"classes", l_classes, "images:classes()",
     "The names of the classes as a list, whose first is that of the label 0.",
     EXAMPLE_IMAGES "return images:classes()[1]"},
    {"tensors", l_tensors, "images:tensors(split, {limit})",
     "The first images of \"train\", \"val\" or \"test\", as the tensors `image` and `label` that "
     "a network gets.",
     EXAMPLE_IMAGES "return images:tensors('train', {limit = 1}).image"},
    {"prepare", l_prepare, "clips:prepare(folder, {width, height, dump})",
     "Writes clips or images as shards of lossless frames, as the command data does, and gives the "
     "data in that folder.",
     EXAMPLE_IMAGES "return images:prepare('sides', {width = 4})"},
};

void wf_lua_open_picture_data(lua_State *L)
{
    wf_lua_add_functions(L, functions, WF_COUNT(functions));
    wf_lua_add_methods(L, &wf_lua_data_type, methods, WF_COUNT(methods));
}
