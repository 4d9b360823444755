/* Changing the hue, saturation and contrast of frames, and turning them grey or RGB. */
#ifndef WF_MEDIA_COLOR_H
#define WF_MEDIA_COLOR_H

#include "src/media/frames.h"

/* The steps are taken in this order, and one that changes nothing is skipped. */
typedef struct {
    double hue;        /* added to it, in turns of the colour wheel */
    double saturation; /* a factor; the result is at most 1 */
    double contrast;   /* a factor on the distance from the mean of each frame and channel */
} wf_color_change;

#define WF_SAME_COLORS ((wf_color_change){0, 1, 1})

/* Hue and saturation need three channels, and the factors cannot be negative. */
bool wf_color_check(const wf_color_change *change, int64_t channels, wf_error *err);
/* Changes pixels of this size in place. After each step they are clamped, and whole again. */
void wf_color_adjust(const wf_color_change *change, const wf_frames *size, uint8_t *pixels);
/* The same for values from 0 to 1, which are neither rounded nor clamped. */
void wf_color_adjust_real(const wf_color_change *change, const wf_frames *size, float *values);

/* How far a random change may go either way: from a hue of 0, and from factors of 1. */
typedef struct {
    double hue;
    double saturation;
    double contrast;
} wf_augmentation;

#define WF_USUAL_AUGMENTATION ((wf_augmentation){0.2, 0.5, 0.5})

bool wf_augmentation_check(const wf_augmentation *reach, wf_error *err);
/* Uniform draws, which are a function of the seed and the index alone. */
wf_color_change wf_augmentation_draw(const wf_augmentation *reach, uint64_t seed, int64_t index);

/* Writes grey frames as RGB, and RGB frames as grey (the luma of BT.601). */
void wf_color_convert(const wf_frames *frames, uint8_t *converted);

#endif
