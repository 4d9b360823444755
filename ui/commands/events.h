/* TensorBoard's event files: records with checksums, each an Event in protocol buffers. Each
 * function adds one to the bytes of a file. Names and texts may be any bytes. */
#ifndef WF_UI_COMMANDS_EVENTS_H
#define WF_UI_COMMANDS_EVENTS_H

#include "src/base/text.h"
#include "src/media/frames.h"

typedef struct {
    const char *name;
    int64_t step;
    double time; /* seconds since 1970 */
} wf_event;

/* The first of every file. */
void wf_events_begin(wf_text *file, double time);
/* The format keeps a float32. */
void wf_events_add_scalar(wf_text *file, wf_event event, double value);
/* It is shown as it is, and not as Markdown. */
void wf_events_add_text(wf_text *file, wf_event event, const char *bytes, int64_t length);
/* Grey or RGB frames, side by side in one image: a few, evenly spaced, if there are many. */
void wf_events_add_image(wf_text *file, wf_event event, const wf_frames *frames);

#endif
