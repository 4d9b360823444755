/* Runs on clips and on images: their settings, and how those reach the data. A generated kind
 * that is no wf_picture_set makes its examples by itself. */
#include "src/models/picture_content.h"

#include <inttypes.h>

#include "src/data/pictures/clips.h"
#include "src/data/pictures/facts.h"
#include "src/data/pictures/held.h"
#include "src/data/pictures/images.h"
#include "src/models/content.h"
#include "src/models/saved.h"
#include "src/run/run.h"

/* Options of the recipe. */
#define FPS "data_fps"
#define CLASSES "classes"

enum { TOLD_WARNINGS = 10, AUGMENTATIONS = 3 };
/* Decoding so much keeps the user waiting. */
enum { MANY_FILES = 200, MANY_BYTES = 10 << 20 };

/* Images have only the first AUGMENTATIONS. */
static const wf_setting settings[] = {
    {"augment_hue", WF_SETTING_REAL, "0",
     "Turns each training example's hue by up to this share of the wheel; 0.2 is usual.", 0, 0.5},
    {"augment_saturation", WF_SETTING_REAL, "0",
     "Scales its saturation by up to this much either way; 0.5 is usual.", 0, 1},
    {"augment_contrast", WF_SETTING_REAL, "0",
     "Scales its contrast by up to this much either way; 0.5 is usual.", 0, 1},
    {"augment_symmetry", WF_SETTING_BOOLEAN, "false",
     "Mirrors it either way, and plays it backwards, each with a chance of a half."},
    {"window_starts", WF_SETTING_CHOICE, "anywhere",
     "Where an example may begin in a clip: also at its first frame only, or at multiples of the "
     "example's length.",
     .choices = WF_WORDS("anywhere", "first", "multiples")},
    {"frame_step", WF_SETTING_INTEGER, "1", "Takes one frame in so many of each clip.", 1, 1e6},
    {"clip_from", WF_SETTING_REAL, "0", "Seconds at the start of each clip that are left out.", 0,
     1e9},
    {"clip_to", WF_SETTING_REAL, "0", "The second at which each clip ends; 0 for all of it.", 0,
     1e9},
};

/* Deciding settings */

static bool offer(json_t *values, const char *name, json_t *value, wf_error *err)
{
    return json_object_set_new(values, name, value) == 0 || wf_fail(err, "out of memory");
}

static bool suggest_size(const wf_picture_set *set, const wf_config *config, json_t *values,
                         wf_error *err)
{
    const int64_t height = wf_config_integer(config, "frame_height");
    const int64_t width = wf_config_integer(config, "frame_width");
    const bool has_height = wf_setting_is_given(config, "frame_height");
    const bool has_width = wf_setting_is_given(config, "frame_width");
    const wf_frames size =
        has_height || has_width
            ? wf_pictures_fit_side(set, has_height ? height : 0, has_width ? width : 0)
            : wf_pictures_fit_area(set, height * width);
    return offer(values, "frame_height", json_integer(size.height), err) &&
           offer(values, "frame_width", json_integer(size.width), err);
}

/* `value` is 0 unless the data was made with that option. */
static bool offer_option(const wf_config *config, const char *name, double value, json_t *values,
                         wf_error *err)
{
    if (value == 0)
        return true;
    json_t *set = wf_config_value(config, wf_config_find(config, name, err));
    const double given = json_number_value(set);
    json_decref(set);
    if (wf_setting_is_given(config, name) && given != value)
        return wf_fail(err, "%s is %g, but the data was made with %g; give only one of them", name,
                       given, value);
    return offer(values, name, json_real(value), err);
}

/* Generated clips have no size of their own. */
static bool suggest_for_clips(const wf_dataset *data, const wf_config *config, json_t *values,
                              wf_error *err)
{
    const wf_picture_set *set = wf_dataset_pictures(data);
    if (!set)
        return true;
    const wf_trim *trim = &set->trim;
    return (data->kind->generated || suggest_size(set, config, values, err)) &&
           offer_option(config, "clip_from", trim->from, values, err) &&
           offer_option(config, "clip_to", trim->to, values, err) &&
           offer_option(config, "frame_step", (double)trim->step, values, err);
}

static bool suggest_for_images(const wf_dataset *data, const wf_config *config, json_t *values,
                               wf_error *err)
{
    const wf_picture_set *set = wf_dataset_pictures(data);
    const int64_t classes = set ? set->classes.count : 0;
    wf_error absent;
    const int index = wf_config_find(config, "num_classes", &absent);
    if (classes == 0 || index < 0 || !wf_config_has_effect(config, index))
        return true;
    if (wf_setting_is_given(config, "num_classes") &&
        wf_config_integer(config, "num_classes") < classes)
        return wf_fail(err,
                       "num_classes is %" PRId64 ", but the data '%s' has %" PRId64
                       " classes; leave it to the data",
                       wf_config_integer(config, "num_classes"), data->source, classes);
    return offer(values, "num_classes", json_integer(classes), err);
}

/* What the recipe keeps */

static bool keep(wf_recipe *recipe, const wf_config *config, const wf_dataset *data,
                 const wf_watcher *watcher, wf_error *err)
{
    (void)config;
    (void)watcher;
    const wf_picture_set *set = wf_dataset_pictures(data);
    if (!set)
        return true;
    if (!recipe->options)
        recipe->options = json_object();
    return (!set->has_clips || offer(recipe->options, FPS, json_real(set->fps), err)) &&
           (set->classes.count == 0 ||
            offer(recipe->options, CLASSES, wf_pictures_class_names(set), err));
}

double wf_train_fps(const wf_recipe *recipe)
{
    const double fps = json_number_value(json_object_get(recipe->options, FPS));
    const int64_t step = json_integer_value(json_object_get(recipe->config, "frame_step"));
    return (fps > 0 ? fps : WF_USUAL_FPS) / (double)wf_max_i64(step, 1);
}

const json_t *wf_train_class_names(const wf_recipe *recipe)
{
    return json_object_get(recipe->options, CLASSES);
}

int64_t wf_train_class_count(const wf_recipe *recipe)
{
    return (int64_t)json_array_size(wf_train_class_names(recipe));
}

const char *wf_train_class_name(const wf_recipe *recipe, int64_t label)
{
    return json_string_value(json_array_get(wf_train_class_names(recipe), (size_t)label));
}

/* Loading */

wf_trim wf_config_trim(const wf_config *config)
{
    return (wf_trim){wf_config_real(config, "clip_from"), wf_config_real(config, "clip_to"),
                     wf_config_integer(config, "frame_step")};
}

/* Evaluation reads frames of the size that training does, and at least as many. */
static bool read_size(const wf_recipe *recipe, bool clips, wf_frames *size, wf_error *err)
{
    wf_graph *g = wf_saved_graph(recipe, false, err);
    wf_form form;
    int64_t batch;
    const bool ok = g && wf_form_of_graph(g, &form, &batch, err);
    if (ok)
        *size = clips ? wf_form_frames(&form) : wf_form_image(&form);
    wf_graph_free(g);
    return ok && ((size->count > 0 && wf_frame_bytes(size) > 0 &&
                   (size->channels == 1 || size->channels == 3)) ||
                  wf_fail(err, "the run's recipe is damaged: its model reads no pictures"));
}

static bool read_use(const wf_picture_set *set, const wf_recipe *recipe, const wf_config *config,
                     wf_picture_use *use, wf_error *err)
{
    *use = (wf_picture_use){.augmentation = {wf_config_real(config, "augment_hue"),
                                             wf_config_real(config, "augment_saturation"),
                                             wf_config_real(config, "augment_contrast")}};
    if (!read_size(recipe, set->has_clips, &use->take.size, err))
        return false;
    use->windows.length = use->take.size.count;
    if (!set->has_clips)
        return true;
    use->take.trim = wf_config_trim(config);
    use->symmetry = wf_config_boolean(config, "augment_symmetry");
    if (!wf_config_is(config, "window_starts", "anywhere"))
        use->windows.starts =
            wf_config_is(config, "window_starts", "first") ? WF_START_FIRST : WF_START_MULTIPLES;
    return true;
}

static void tell_warnings(const wf_dataset *data, const wf_lines *of_loading,
                          const wf_watcher *watcher)
{
    const wf_lines *of_opening = &wf_dataset_pictures(data)->warnings;
    const int64_t count = of_loading->count + of_opening->count;
    for (int64_t i = 0; i < wf_min_i64(count, TOLD_WARNINGS); i++)
        wf_watcher_note(watcher, true, "%s",
                        i < of_loading->count ? of_loading->items[i]
                                              : of_opening->items[i - of_loading->count]);
    if (count > TOLD_WARNINGS)
        wf_watcher_note(watcher, true, "and %s more; weft data '%s' names every file left out",
                        wf_format_count(count - TOLD_WARNINGS).text, data->source);
}

static void tell_of_cut(const wf_picture_set *set, const wf_watcher *watcher)
{
    const wf_album *album = &set->album;
    if (!album->is_cut || wf_album_frame_count(album, WF_SPLIT_TRAIN) == 0)
        return;
    const int64_t held = wf_album_frame_count(album, WF_SPLIT_EVAL);
    wf_watcher_note(watcher, false,
                    "the data is one clip, so the last %s of its %s frames are held out",
                    wf_format_count(held).text, wf_format_count(album->size.count).text);
    if (set->use.windows.starts == WF_START_FIRST)
        wf_watcher_note(watcher, true, "window_starts=first leaves one example to train on");
}

/* A setting that counts a field's values is 0, or absent, if the model does not read the field. */
static bool check_room(const wf_config *config, const char *name, int64_t needed, wf_error *err)
{
    wf_error absent;
    const int64_t room =
        wf_config_find(config, name, &absent) < 0 ? 0 : wf_config_integer(config, name);
    return room == 0 || room >= needed ||
           wf_fail(err, "%s is %" PRId64 ", but the data needs %" PRId64, name, room, needed);
}

static bool load(wf_dataset *data, const wf_recipe *recipe, const wf_config *config,
                 const wf_watcher *watcher, wf_error *err)
{
    wf_picture_set *set = wf_dataset_pictures(data);
    if (!set)
        return true;
    wf_picture_use use;
    if (!read_use(set, recipe, config, &use, err))
        return false;
    if (set->files.count >= MANY_FILES || set->bytes >= MANY_BYTES)
        wf_watcher_note(watcher, false, "decoding %s of %s", wf_format_bytes(set->bytes).text,
                        data->kind->content);
    wf_lines warnings = {0};
    const bool ok = wf_pictures_load(set, &use, &warnings, err);
    if (ok) {
        tell_warnings(data, &warnings, watcher);
        tell_of_cut(set, watcher);
    }
    wf_lines_clear(&warnings);
    return ok && check_room(config, "num_actions", set->album.last_action + 1, err) &&
           check_room(config, "num_rewards", wf_clips_reward_classes(set), err) &&
           wf_dataset_check_intact(data, err);
}

static bool pack(const wf_dataset *data, const wf_recipe *recipe, const wf_config *config,
                 wf_bundle *tensors, wf_error *err)
{
    const wf_picture_set *set = wf_dataset_pictures(data);
    wf_picture_use use;
    return read_use(set, recipe, config, &use, err) &&
           wf_pictures_pack(set, &use.take, tensors, err);
}

const wf_content wf_clips_content = {"clips",
                                     &(const wf_settings){"data", settings, WF_COUNT(settings)},
                                     suggest_for_clips,
                                     keep,
                                     load,
                                     pack};
const wf_content wf_images_content = {
    "images", &(const wf_settings){"data", settings, AUGMENTATIONS}, suggest_for_images, keep, load,
    pack};
