/* From a picture as it is stored to a frame as it is wanted: opaque, resized, upright and cropped.
 */
#ifndef WF_MEDIA_FITTING_H
#define WF_MEDIA_FITTING_H

#include "src/media/codec.h"
#include "src/media/frames.h"

/* Start from {0} with the first three set, and end with wf_fitting_clear. */
typedef struct {
    wf_frames size;            /* of the result */
    bool crop;                 /* keeps the proportions, by cutting off what sticks out */
    const uint8_t *background; /* the RGB that shows through; NULL ignores transparency */
    bool ignored_transparency; /* in some picture so far */
    struct {
        uint8_t *bytes;
        int64_t capacity;
    } opaque, resized, fitted;
} wf_fitting;

/* The size, before it is turned, that the whole of a picture is to be given. */
wf_frames wf_fitting_cover(const wf_fitting *fitting, const wf_frame_facts *facts);
/* The picture may be of any size, and takes least work at that one. Grey stays grey, and all else
 * becomes RGB. */
bool wf_fitting_apply(wf_fitting *fitting, const wf_frame_facts *facts, const wf_raster *picture,
                      uint8_t *pixels, wf_error *err);
/* The same for one upright frame, grey or RGB, which also gets the channels of the size. */
bool wf_fit_frame(wf_fitting *fitting, const wf_frames *frame, uint8_t *pixels, wf_error *err);
void wf_fitting_clear(wf_fitting *fitting);

#endif
