/* Which frame is on show, by the clock. Times are seconds on any one clock. */
#ifndef WF_UI_VIEWER_PLAYHEAD_H
#define WF_UI_VIEWER_PLAYHEAD_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int64_t frames;
    double fps;
    double speed; /* a factor on `fps` */
    int64_t frame;
    double origin; /* while it plays: when frame 0 began */
    bool paused;
} wf_playhead;

/* It plays from the first frame, and loops. */
wf_playhead wf_playhead_start(int64_t frames, double fps, double now);
/* Follows a figure whose length or rate has changed, from the nearest frame. */
void wf_playhead_fit(wf_playhead *playhead, int64_t frames, double fps, double now);

void wf_playhead_toggle(wf_playhead *playhead, double now);
/* Pauses at a frame; counting wraps around. */
void wf_playhead_seek(wf_playhead *playhead, int64_t frame);
/* Multiplies the speed, which stays between 1/16 and 16. */
void wf_playhead_hasten(wf_playhead *playhead, double factor, double now);

/* Goes to the frame that is due, and tells whether that is another. */
bool wf_playhead_advance(wf_playhead *playhead, double now);
/* Whether it has played past its last frame since it was last steered. */
bool wf_playhead_has_looped(const wf_playhead *playhead, double now);
/* The seconds until another is due; infinite if none will be. */
double wf_playhead_rest(const wf_playhead *playhead, double now);

#endif
