/* The baseline for models of images: a histogram of each value, given the values of its channel in
 * the pixels to its left and above it. */
#ifndef WF_MODELS_IMAGE_HISTOGRAM_H
#define WF_MODELS_IMAGE_HISTOGRAM_H

#include "src/data/dataset.h"

/* Counts one pass over the training split, or as much of it as has 50 million values, and gives the
 * bits per dimension of the first `examples` held-out images. Sparse counts are smoothed with those
 * of ever coarser neighbours, as strongly as suits those images best. `form` has the field "image".
 * An interrupt fails it. */
bool wf_image_histogram_bits(const wf_dataset *data, const wf_form *form, int64_t examples,
                             double *bits, wf_error *err);

#endif
