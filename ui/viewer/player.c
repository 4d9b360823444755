#include "ui/viewer/player.h"

#include <math.h>

#include "src/base/memory.h"

#define MAX_SPEED 16.0

static bool is_playing(const wf_player *player)
{
    return !player->paused && player->frames > 1;
}

static double rate(const wf_player *player)
{
    return player->fps * player->speed;
}

/* From the middle of the frame, so that rounding cannot go back to the one before. */
static void go_on_from_here(wf_player *player, double now)
{
    player->origin = now - ((double)player->frame + 0.5) / rate(player);
}

wf_player wf_player_start(int64_t frames, double fps, double now)
{
    return (wf_player){.frames = frames, .fps = fps, .speed = 1, .origin = now};
}

void wf_player_fit(wf_player *player, int64_t frames, double fps, double now)
{
    if (frames == player->frames && fps == player->fps)
        return;
    player->frames = frames;
    player->fps = fps;
    player->frame = wf_min_i64(player->frame, frames - 1);
    go_on_from_here(player, now);
}

void wf_player_toggle(wf_player *player, double now)
{
    player->paused = !player->paused;
    go_on_from_here(player, now);
}

void wf_player_seek(wf_player *player, int64_t frame)
{
    player->frame = (frame % player->frames + player->frames) % player->frames;
    player->paused = true;
}

void wf_player_hasten(wf_player *player, double factor, double now)
{
    player->speed = fmin(fmax(player->speed * factor, 1 / MAX_SPEED), MAX_SPEED);
    go_on_from_here(player, now);
}

static double position(const wf_player *player, double now)
{
    return (now - player->origin) * rate(player);
}

static int64_t frame_due(const wf_player *player, double now)
{
    return (int64_t)position(player, now) % player->frames;
}

bool wf_player_advance(wf_player *player, double now)
{
    const int64_t before = player->frame;
    if (is_playing(player))
        player->frame = frame_due(player, now);
    return player->frame != before;
}

bool wf_player_has_looped(const wf_player *player, double now)
{
    return is_playing(player) && position(player, now) >= (double)player->frames;
}

double wf_player_rest(const wf_player *player, double now)
{
    if (!is_playing(player))
        return INFINITY;
    if (frame_due(player, now) != player->frame)
        return 0;
    return (floor(position(player, now)) + 1 - position(player, now)) / rate(player);
}
