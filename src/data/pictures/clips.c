#include "src/data/pictures/clips.h"

#include <inttypes.h>
#include <math.h>

wf_frames wf_form_frames(const wf_form *form)
{
    const int at = wf_form_find(form, "frames");
    if (at < 0 || form->fields[at].dtype != WF_UINT8 || form->fields[at].shape.rank != 4)
        return (wf_frames){0};
    const wf_dim *dims = form->fields[at].shape.dims;
    return (wf_frames){NULL, dims[0].size, dims[1].size, dims[2].size, dims[3].size};
}

/* The WF_HAS_... of a field with a number for each frame, or 0. */
static unsigned flag_of(const wf_field *field, int64_t length)
{
    for (int bit = 0; bit < WF_FRAME_FIELDS; bit++)
        if (wf_same(field->name, wf_frame_field_name(bit)) && field->shape.rank == 1 &&
            field->shape.dims[0].size == length)
            return 1U << bit;
    return 0;
}

static int64_t longest(const wf_album *album, wf_split split)
{
    const wf_reels *reels = &album->reels[split];
    return reels->count > 0 ? reels->items[reels->count - 1].count : 0;
}

static bool check_length(const wf_dataset *data, int64_t length, wf_error *err)
{
    const wf_album *album = &wf_dataset_pictures(data)->album;
    const int64_t train = longest(album, WF_SPLIT_TRAIN);
    const int64_t held = longest(album, WF_SPLIT_EVAL);
    if (album->size.count == 0 || (train >= length && held >= length))
        return true;
    if (album->is_cut)
        return wf_fail(err,
                       "the data '%s' gives %" PRId64 " frames, but the model needs %" PRId64
                       " in a row to train on and %" PRId64
                       " more to hold out; give a longer clip, or more clips",
                       data->source, train + held, length, held);
    const bool both = train < length && held < length;
    const int64_t most = both ? wf_max_i64(train, held) : wf_min_i64(train, held);
    return wf_fail(err,
                   "%sclips of %s have at most %" PRId64 " frame%s, but the model needs %" PRId64
                   " in a row; give it fewer to read or to predict",
                   both             ? ""
                   : train < length ? "the training "
                                    : "the held-out ",
                   data->source, most, most == 1 ? "" : "s",
                   both ? wf_max_i64(length, wf_dataset_pictures(data)->use.windows.length)
                        : length);
}

bool wf_clips_check(const wf_dataset *data, const wf_form *form, wf_error *err)
{
    const wf_frames size = wf_form_frames(form);
    unsigned fields = 0;
    int known = size.count * wf_frame_bytes(&size) > 0;
    for (int i = 0; known && i < form->count; i++) {
        fields |= flag_of(&form->fields[i], size.count);
        known += flag_of(&form->fields[i], size.count) != 0;
    }
    if (known != form->count)
        return wf_fail(err, "clips give only frames and their fields, but the model wants "
                            "something else; try the preset next_frame_tiny");
    if ((fields & ~(unsigned)WF_HAS_LABEL) && wf_dataset_pictures(data)->use.symmetry)
        return wf_fail(err,
                       "frames that are mirrored or played backwards would belie their actions "
                       "and rewards; set augment_symmetry=false");
    return wf_pictures_check(data, &size, fields, err) &&
           check_length(data, wf_max_i64(size.count, 1), err);
}

int64_t wf_clips_count(const wf_dataset *data, const wf_form *form, wf_split split)
{
    return wf_pictures_count(data->state, split, wf_form_frames(form).count);
}

int64_t wf_clips_reward_classes(const wf_picture_set *set)
{
    return set->reward_classes > 0 ? set->reward_classes : WF_REWARD_CLASSES;
}

static double class_of(const wf_picture_set *set, double reward)
{
    if (set->reward_classes == 0)
        return 1 + (reward > 0) - (reward < 0);
    const double above_lowest = round(reward) - (double)set->lowest_reward;
    return fmin(fmax(above_lowest, 0), (double)(set->reward_classes - 1));
}

static double value_of(const wf_picture_set *set, const wf_frame_notes *notes, unsigned flag,
                       wf_dtype dtype)
{
    const double reward = (double)notes->reward;
    if (flag == WF_HAS_REWARD)
        return wf_dtype_is_real(dtype) ? reward : class_of(set, reward);
    return flag == WF_HAS_LABEL    ? notes->label
           : flag == WF_HAS_ACTION ? notes->action
                                   : notes->done;
}

void wf_clips_fill(const wf_dataset *data, const wf_form *form, wf_example example,
                   void *const *fields)
{
    const wf_picture_set *set = data->state;
    const int64_t length = wf_form_frames(form).count;
    const int64_t first =
        wf_pictures_fill(set, example, length, fields[wf_form_find(form, "frames")]);
    for (int i = 0; i < form->count; i++) {
        const unsigned flag = flag_of(&form->fields[i], length);
        const wf_dtype dtype = form->fields[i].dtype;
        for (int64_t t = 0; flag && t < length; t++) {
            const wf_frame_notes notes = wf_album_notes(&set->album, first + t);
            wf_element_set(dtype, fields[i], t, value_of(set, &notes, flag, dtype));
        }
    }
}

static bool recognizes(const char *source)
{
    return wf_pictures_recognize(source, true);
}

const wf_data_kind wf_clips_data = {
    .name = "clips",
    .content = "clips",
    .help = "Clips, from a video or a folder of videos, GIFs and folders of frames.",
    .state_size = sizeof(wf_picture_set),
    .open = wf_pictures_open,
    .unpack = wf_pictures_unpack,
    .clear = wf_pictures_clear,
    .recognizes = recognizes,
    .describe = wf_pictures_describe,
    .check = wf_clips_check,
    .count = wf_clips_count,
    .fill = wf_clips_fill,
};
