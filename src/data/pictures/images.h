/* Images, with or without classes. A source is a folder of image files, IDX files, the binary
 * version of CIFAR, or a folder that wf_shards_write has made. */
#ifndef WF_DATA_PICTURES_IMAGES_H
#define WF_DATA_PICTURES_IMAGES_H

#include "src/data/pictures/set.h"

/* Once loaded, it fills "image": uint8 [row, column, channel], and if the model asks for it
 * "label": an int32 scalar, from 0. */
extern const wf_data_kind wf_images_data;

/* The size of the field "image", as one frame; {0} if there is no such field. */
wf_frames wf_form_image(const wf_form *form);

#endif
