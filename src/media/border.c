#include "src/media/border.h"

#include <math.h>

bool wf_border_color_parse(const char *name, wf_border_color *color, wf_error *err)
{
    static const char *const names[] = {
        [WF_BORDER_RED] = "red",
        [WF_BORDER_GREEN] = "green",
        [WF_BORDER_BLUE] = "blue",
    };
    wf_suggestion suggestion = {.unknown = name};
    for (int i = 0; i < WF_COUNT(names); i++) {
        if (wf_same(name, names[i])) {
            *color = (wf_border_color)i;
            return true;
        }
        wf_suggestion_offer(&suggestion, names[i]);
    }
    return wf_suggestion_fail(&suggestion, "border colour", err);
}

int64_t wf_border_thickness(double percent, int64_t side)
{
    /* Dividing first would make 7% of 100 a little over 7, and so 8. */
    return (int64_t)ceil(percent * (double)side / 100.0);
}

static bool is_near_end(int64_t position, int64_t side, int64_t thickness)
{
    return position < thickness || position >= side - thickness;
}

bool wf_border_check(double percent, wf_error *err)
{
    return (percent >= 0 && percent <= 100) ||
           wf_fail(err, "a border's percent is from 0 to 100, but found %g", percent);
}

wf_tensor *wf_border(const wf_frames *frames, wf_border_color color, double percent, wf_error *err)
{
    wf_tensor *clip = wf_border_check(percent, err) ? wf_frames_to_clip(frames, err) : NULL;
    if (!clip || frames->channels != 3)
        return clip;

    const int64_t rows = wf_border_thickness(percent, frames->height);
    const int64_t columns = wf_border_thickness(percent, frames->width);
    uint8_t *pixel = wf_tensor_edit(clip);
    for (int64_t row = 0; row < frames->count * frames->height; row++) {
        const bool whole_row = is_near_end(row % frames->height, frames->height, rows);
        for (int64_t x = 0; x < frames->width; x++, pixel += 3)
            if (whole_row || is_near_end(x, frames->width, columns))
                pixel[color] = UINT8_MAX;
    }
    return clip;
}
