/* Pictures as tensors: those that a user has in memory, and those that are stored with a run.
 * wf_dataset_unpack makes a data set of what either function adds. */
#ifndef WF_DATA_PICTURES_HELD_H
#define WF_DATA_PICTURES_HELD_H

#include "src/data/pictures/set.h"

/* Start from {0}. All is borrowed. */
typedef struct {
    wf_frames frames;       /* grey or RGB; all the clips, one after another */
    const int64_t *lengths; /* of the clips; NULL for images */
    double fps;
    /* Optional, in the order of the WF_HAS_... bits: a number for each frame. */
    const wf_tensor *fields[WF_FRAME_FIELDS];
    const wf_lines *classes; /* optional; without it, labels are named by their numbers */
    wf_frames debug;         /* optional: a debug image for each frame */
} wf_held_pictures;

bool wf_pictures_hold(const wf_held_pictures *pictures, wf_bundle *tensors, wf_error *err);
/* The frames as a run takes them, under the set's own digest. A set that is held already is added
 * as it is, but for its debug images. */
bool wf_pictures_pack(const wf_picture_set *set, const wf_take *take, wf_bundle *tensors,
                      wf_error *err);

#endif
