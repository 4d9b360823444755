#include "ui/viewer/playhead.h"

#include <math.h>

#include "src/base/memory.h"

#define MAX_SPEED 16.0

static bool is_playing(const wf_playhead *playhead)
{
    return !playhead->paused && playhead->frames > 1;
}

static double rate(const wf_playhead *playhead)
{
    return playhead->fps * playhead->speed;
}

/* From the middle of the frame, so that rounding cannot go back to the one before. */
static void go_on_from_here(wf_playhead *playhead, double now)
{
    playhead->origin = now - ((double)playhead->frame + 0.5) / rate(playhead);
}

wf_playhead wf_playhead_start(int64_t frames, double fps, double now)
{
    return (wf_playhead){.frames = frames, .fps = fps, .speed = 1, .origin = now};
}

void wf_playhead_fit(wf_playhead *playhead, int64_t frames, double fps, double now)
{
    if (frames == playhead->frames && fps == playhead->fps)
        return;
    playhead->frames = frames;
    playhead->fps = fps;
    playhead->frame = wf_min_i64(playhead->frame, frames - 1);
    go_on_from_here(playhead, now);
}

void wf_playhead_toggle(wf_playhead *playhead, double now)
{
    playhead->paused = !playhead->paused;
    go_on_from_here(playhead, now);
}

void wf_playhead_seek(wf_playhead *playhead, int64_t frame)
{
    playhead->frame = (frame % playhead->frames + playhead->frames) % playhead->frames;
    playhead->paused = true;
}

void wf_playhead_hasten(wf_playhead *playhead, double factor, double now)
{
    playhead->speed = fmin(fmax(playhead->speed * factor, 1 / MAX_SPEED), MAX_SPEED);
    go_on_from_here(playhead, now);
}

static double position(const wf_playhead *playhead, double now)
{
    return (now - playhead->origin) * rate(playhead);
}

static int64_t frame_due(const wf_playhead *playhead, double now)
{
    return (int64_t)position(playhead, now) % playhead->frames;
}

bool wf_playhead_advance(wf_playhead *playhead, double now)
{
    const int64_t before = playhead->frame;
    if (is_playing(playhead))
        playhead->frame = frame_due(playhead, now);
    return playhead->frame != before;
}

bool wf_playhead_has_looped(const wf_playhead *playhead, double now)
{
    return is_playing(playhead) && position(playhead, now) >= (double)playhead->frames;
}

double wf_playhead_rest(const wf_playhead *playhead, double now)
{
    if (!is_playing(playhead))
        return INFINITY;
    if (frame_due(playhead, now) != playhead->frame)
        return 0;
    return (floor(position(playhead, now)) + 1 - position(playhead, now)) / rate(playhead);
}
