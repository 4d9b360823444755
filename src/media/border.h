/* Coloured borders, which tell given frames from predicted ones. */
#ifndef WF_MEDIA_BORDER_H
#define WF_MEDIA_BORDER_H

#include "src/media/frames.h"

/* Each is the number of its channel. */
typedef enum { WF_BORDER_RED, WF_BORDER_GREEN, WF_BORDER_BLUE } wf_border_color;

#define WF_BORDER_PERCENT 2.0 /* the usual thickness */

bool wf_border_color_parse(const char *name, wf_border_color *color, wf_error *err);
/* Checks that a thickness is from 0 to 100 percent. */
bool wf_border_check(double percent, wf_error *err);

/* The rows or columns that a border takes at each end of a side, rounded up. */
int64_t wf_border_thickness(double percent, int64_t side);

/* A new clip with one channel at 255 around the edge of each frame. The others keep their values,
 * so the border is pure on black and invisible on white. Frames that are not RGB are copied as
 * they are. */
wf_tensor *wf_border(const wf_frames *frames, wf_border_color color, double percent, wf_error *err);

#endif
