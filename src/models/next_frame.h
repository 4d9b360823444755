/* Frame prediction: a convolutional encoder and decoder with skips, which reads a few frames and
 * draws the next. Later frames come from feeding its predictions back.
 *
 * The input "frames" is uint8 [batch, time, height, width, channel]: the frames to read, then the
 * true ones that follow. The graph for evaluation also exports "outputs", of that form, with the
 * predicted frames alone. */
#ifndef WF_MODELS_NEXT_FRAME_H
#define WF_MODELS_NEXT_FRAME_H

#include "src/models/family.h"

enum { WF_MAX_PREDICTED_FRAMES = 64 };

extern const wf_family wf_next_frame_family;

/* The family's `summarize`: scores predictions of held-out clips, and records a summary of the
 * first few. */
bool wf_next_frame_summarize(const wf_snapshot *snapshot, wf_error *err);

#endif
