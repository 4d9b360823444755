/* Stored media put on show. Export and the viewer present an exhibit in the same way. */
#ifndef WF_UI_PLOT_EXHIBIT_H
#define WF_UI_PLOT_EXHIBIT_H

#include "src/run/recorder.h"

/* All of it is borrowed. */
typedef struct {
    const char *title;     /* "next_frame_tiny, run 3, step 1000"; may be NULL */
    const wf_media *items; /* of one step, with their details, in any order; text is passed over */
    int count;
} wf_exhibit;

/* Whether any item is a clip or an image. */
bool wf_exhibit_has_pictures(const wf_exhibit *exhibit);

/* Whether the extension of `path` is one that wf_exhibit_export writes. */
bool wf_exhibit_can_export(const char *path);
/* Writes the presentation in the format of the extension: .mp4, .webm, .gif, .avi and .mkv play
 * it, and .png lays its frames out side by side. The file appears only when it is complete, and
 * a failure leaves an earlier one whole. */
bool wf_exhibit_export(const wf_exhibit *exhibit, const char *path, wf_error *err);

#endif
