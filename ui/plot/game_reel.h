/* What the details of a debug video (src/agents/videos.h) say of its frames. They come from a
 * store, which may be damaged, so whatever they hold reads as something. */
#ifndef WF_UI_PLOT_GAME_REEL_H
#define WF_UI_PLOT_GAME_REEL_H

#include "ui/plot/game_screen.h"
#include "ui/plot/reel.h"

/* In the order in which they are shown. Each has as many screens as its value. */
typedef enum { WF_VIDEO_PLAY = 1, WF_VIDEO_PLANS, WF_VIDEO_MODEL } wf_video_sort;

wf_video_sort wf_video_sort_of(const wf_reel *reel);

/* An episode, a plan, or a stretch of a world model. */
typedef struct {
    int64_t index;
    int64_t takes; /* in all */
    int64_t first; /* its frames, which exist */
    int64_t count;
    int64_t given;
    int64_t step;
    double score;
} wf_take;

/* The last that begins by the frame. */
wf_take wf_take_at(const wf_reel *reel, int64_t frame);
/* That of arriving at a frame; of a world model, the simulated one. */
double wf_reward_at(const wf_reel *reel, int64_t frame);

/* Fills in its screens at a frame, and returns how many it has. Past its end it stands dimmed. */
int wf_video_screens(const wf_reels *reels, const wf_reel *reel, int64_t frame,
                     wf_game_screen *screens);
/* "catch", and whether the video stops early. */
wf_phrase wf_video_remark(const wf_reel *reel);
/* What the viewer must know to read it; may be "". */
const char *wf_video_legend(wf_video_sort sort);

#endif
