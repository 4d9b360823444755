/* The image transformer: it predicts each value of an image from those before it, in the order of
 * rows, columns and channels, with local attention (src/nn/local_attention.h).
 *
 * The inputs are "image", uint8 [batch, row, column, channel], and unless the model is
 * unconditional "label", int32 [batch]. The graph for evaluation has the exports that decoding
 * needs, and "losses" [batch, length], the loss of each value. */
#ifndef WF_MODELS_IMAGE_TRANSFORMER_H
#define WF_MODELS_IMAGE_TRANSFORMER_H

#include "src/media/frames.h"
#include "src/models/family.h"
#include "src/nn/local_attention.h"

extern const wf_family wf_image_transformer_family;
extern const wf_settings wf_image_transformer_settings;

void wf_image_transformer_add_presets(wf_registry *presets);
/* Fails unless the settings fit together. */
bool wf_image_transformer_check(const wf_config *config, wf_error *err);
/* What they say of the image and its blocks. */
wf_locality wf_image_transformer_locality(const wf_config *config);

/* The size of one image. It has no pixels. */
wf_frames wf_image_size(const wf_config *config);
/* Adds a name for each of the model's classes: the data's, or else its number. An unconditional
 * model has none. */
bool wf_image_classes(const wf_recipe *recipe, const wf_config *config, wf_lines *names,
                      wf_error *err);

/* The family's `summarize`: records grids of samples, and of held-out images that it completes. */
bool wf_image_transformer_summarize(const wf_snapshot *snapshot, wf_error *err);

#endif
