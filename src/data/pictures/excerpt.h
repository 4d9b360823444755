/* Images as tensors. */
#ifndef WF_DATA_PICTURES_EXCERPT_H
#define WF_DATA_PICTURES_EXCERPT_H

#include "src/data/pictures/set.h"

/* Adds to `tensors` the first images of a split, at most `most`, in the order of their files and at
 * the size of the first: "image", uint8 [batch, height, width, channel], and "label" if there are
 * labels. An empty split is an error. */
bool wf_images_excerpt(const wf_dataset *data, wf_split split, int64_t most, wf_bundle *tensors,
                       wf_error *err);

#endif
