/* Which frame is on show, by the clock. Times are seconds on any one clock. */
#ifndef WF_UI_VIEWER_PLAYER_H
#define WF_UI_VIEWER_PLAYER_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int64_t frames;
    double fps;
    double speed; /* a factor on `fps` */
    int64_t frame;
    double origin; /* while it plays: when frame 0 began */
    bool paused;
} wf_player;

/* It plays from the first frame, and loops. */
wf_player wf_player_start(int64_t frames, double fps, double now);
/* Follows a figure whose length or rate has changed, from the nearest frame. */
void wf_player_fit(wf_player *player, int64_t frames, double fps, double now);

void wf_player_toggle(wf_player *player, double now);
/* Pauses at a frame; counting wraps around. */
void wf_player_seek(wf_player *player, int64_t frame);
/* Multiplies the speed, which stays between 1/16 and 16. */
void wf_player_hasten(wf_player *player, double factor, double now);

/* Goes to the frame that is due, and tells whether that is another. */
bool wf_player_advance(wf_player *player, double now);
/* Whether it has played past its last frame since it was last steered. */
bool wf_player_has_looped(const wf_player *player, double now);
/* The seconds until another is due; infinite if none will be. */
double wf_player_rest(const wf_player *player, double now);

#endif
