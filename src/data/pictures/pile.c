#include "src/data/pictures/pile.h"

#include <stdlib.h>

#include "src/media/color.h"

/* Adds RGB frames, as grey if `channels` is 1. */
static bool add_frames(wf_pile *pile, const wf_frames *rgb, int64_t channels, wf_error *err)
{
    wf_frames all = {NULL, pile->frames.count + rgb->count, rgb->height, rgb->width, channels};
    if ((pile->frames.count > 0 && !wf_frames_check_alike(&pile->frames, &all, err)) ||
        !wf_reserve(&pile->room, &pile->capacity, all.count * wf_frame_bytes(&all), 1, err))
        return false;
    uint8_t *end = pile->room + pile->frames.count * wf_frame_bytes(&all);
    if (channels == 1)
        wf_color_convert(rgb, end);
    else
        memcpy(end, rgb->pixels, (size_t)(rgb->count * wf_frame_bytes(rgb)));
    all.pixels = pile->room;
    pile->frames = all;
    return true;
}

bool wf_pile_add_clip(wf_pile *pile, wf_clip *clip, wf_error *err)
{
    const int64_t count = wf_clip_size(clip).count;
    for (int64_t i = 0; i < count; i++) {
        wf_frames frame;
        if (!wf_clip_frame(clip, i, &frame, err) || !add_frames(pile, &frame, 3, err))
            return false;
    }
    return wf_list_add(&pile->lengths, count, err);
}

static bool is_of_a_clip(const char *name)
{
    return wf_same(name, "time") || wf_same(name, "height") || wf_same(name, "width") ||
           wf_same(name, "channel");
}

/* The shape as that of one long clip. Sets `count` to the clips or images in it. */
static bool as_one_clip(wf_shape *shape, bool clips, int64_t *count, wf_error *err)
{
    for (wf_dim *dim = shape->dims; dim < shape->dims + shape->rank; dim++)
        if (wf_same(dim->name, "row") || wf_same(dim->name, "column"))
            dim->name = wf_same(dim->name, "row") ? "height" : "width";
    *count = 1;
    if (shape->rank == 0 || is_of_a_clip(shape->dims[0].name))
        return true;
    *count = shape->dims[0].size;
    const int time = wf_shape_find(shape, "time");
    if (time != 1 && (clips || time >= 0))
        return wf_fail(err, "many clips are [clip, time, height, width, channel], but found %s",
                       wf_shape_text(shape).text);
    const int64_t length = time == 1 ? shape->dims[1].size : 1;
    *shape = wf_shape_without(shape, WF_NAMES("time"));
    shape->dims[0] = (wf_dim){"time", *count * length};
    return true;
}

bool wf_pile_add_tensor(wf_pile *pile, const wf_tensor *values, bool clips, wf_phrase *warning,
                        wf_error *err)
{
    wf_shape shape = *wf_tensor_shape(values);
    int64_t count;
    wf_tensor *renamed =
        as_one_clip(&shape, clips, &count, err) && wf_shape_check(&shape, err)
            ? wf_tensor_new(wf_tensor_dtype(values), &shape, wf_tensor_data(values), err)
            : NULL;
    wf_tensor *arranged = renamed ? wf_frames_arrange(renamed, warning, err) : NULL;
    wf_tensor_unref(renamed);
    wf_frames rgb;
    bool ok = arranged && wf_frames_of(arranged, &rgb, err) &&
              add_frames(pile, &rgb, wf_shape_size(&shape, "channel"), err);
    for (int64_t i = 0; ok && i < count; i++)
        ok = wf_list_add(&pile->lengths, rgb.count / count, err);
    wf_tensor_unref(arranged);
    return ok;
}

void wf_pile_clear(wf_pile *pile)
{
    free(pile->lengths.items);
    free(pile->room);
    *pile = (wf_pile){0};
}
