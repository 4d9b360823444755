#include "ui/plot/game_reel.h"

#include <inttypes.h>

#include "ui/plot/panel.h"

static const json_t *item_of(const wf_reel *reel, const char *list, int64_t index)
{
    return json_array_get(json_object_get(reel->item->details, list), (size_t)index);
}

static int64_t within(const json_t *object, const char *key, int64_t least, int64_t most)
{
    return wf_min_i64(wf_max_i64(json_integer_value(json_object_get(object, key)), least), most);
}

static bool is_video(const wf_reel *reel, const char *name)
{
    return wf_same(wf_member_text(reel->item->details, "video"), name);
}

wf_video_sort wf_video_sort_of(const wf_reel *reel)
{
    if (is_video(reel, "world_model") && reel->tracks[WF_TRACK_SHOWN].width % WF_VIDEO_MODEL == 0)
        return WF_VIDEO_MODEL;
    return is_video(reel, "planner") ? WF_VIDEO_PLANS : WF_VIDEO_PLAY;
}

wf_take wf_take_at(const wf_reel *reel, int64_t frame)
{
    const int64_t frames = reel->tracks[WF_TRACK_SHOWN].count;
    wf_take take = {.takes = wf_max_i64(wf_member_count(reel->item->details, "takes"), 1)};
    while (take.index + 1 < take.takes &&
           within(item_of(reel, "takes", take.index + 1), "first", 0, frames) <= frame)
        take.index++;
    const json_t *stored = item_of(reel, "takes", take.index);
    take.first = within(stored, "first", 0, wf_min_i64(frame, frames - 1));
    take.count = stored ? within(stored, "count", 1, frames - take.first) : frames;
    take.given = within(stored, "given", 1, take.count);
    take.step = within(stored, "step", 0, INT64_MAX / 2);
    take.score = wf_member_number(stored, "score");
    return take;
}

double wf_reward_at(const wf_reel *reel, int64_t frame)
{
    return json_number_value(item_of(reel, "rewards", frame));
}

static wf_phrase action_at(const wf_reel *reel, int64_t frame)
{
    const json_t *stored = item_of(reel, "actions", frame);
    const int64_t action = stored ? json_integer_value(stored) : -1;
    if (action < 0)
        return (wf_phrase){0};
    const char *name = wf_member_text_at(reel->item->details, "action_names", action);
    return *name ? wf_format("%s", name) : wf_format("action %" PRId64, action);
}

/* With its numbers by a list of rewards, unless it lies between two takes. */
static wf_game_screen screen_at(const wf_reel *reel, wf_take take, int64_t frame,
                                const char *rewards, const char *name)
{
    wf_game_screen screen = {wf_frames_slice(&reel->tracks[WF_TRACK_SHOWN], frame, 1),
                             .name = wf_format("%s", name)};
    if (frame >= take.first + take.count)
        return screen;
    screen.scored = true;
    screen.score = take.score;
    for (int64_t t = take.first; t <= frame; t++) {
        screen.reward = json_number_value(item_of(reel, rewards, t));
        screen.score += screen.reward;
    }
    screen.place = wf_format("frame %" PRId64, take.step + frame - take.first - take.given + 1);
    screen.remark = action_at(reel, frame);
    return screen;
}

/* The real game waits, while the planner looks ahead. */
static void fill_plans(const wf_reel *reel, wf_take take, int64_t frame, wf_game_screen *screens)
{
    const int64_t now = take.first + take.given - 1;
    screens[0] = screen_at(reel, take, now, "rewards", "real game");
    screens[1] = screen_at(reel, take, frame, "rewards", "imagined");
    screens[1].stripe = frame <= now ? WF_COLOR_GAIN : WF_COLOR_LOSS;
    screens[1].remark =
        frame <= now ? wf_format("given") : wf_format("%" PRId64 " ahead", frame - now);
}

/* Those of the last panel that are not black. */
static int64_t count_wrong(const wf_frames *panels)
{
    const int64_t width = panels->width / WF_VIDEO_MODEL;
    int64_t wrong = 0;
    for (int64_t i = 0; i < panels->height * panels->width; i++) {
        bool lit = false;
        for (int64_t c = 0; c < panels->channels; c++)
            lit |= panels->pixels[i * panels->channels + c] != 0;
        wrong += lit && i % panels->width >= panels->width - width;
    }
    return wrong;
}

static void fill_model(const wf_reel *reel, wf_take take, int64_t frame, wf_game_screen *screens)
{
    screens[0] = screen_at(reel, take, frame, "rewards", "simulated");
    screens[1] = screen_at(reel, take, frame, "real_rewards", "real");
    screens[2] = (wf_game_screen){screens[0].picture, .name = wf_format("error")};
    if (screens[0].scored) {
        screens[0].remark = wf_format("%s", frame < take.first + take.given ? "given" : "");
        const int64_t wrong = count_wrong(&screens[2].picture);
        screens[2].place = wf_format("%" PRId64 " pixel%s off", wrong, wrong == 1 ? "" : "s");
        screens[1].remark = wf_format("start %" PRId64 " of %" PRId64, take.index + 1, take.takes);
    }
    for (int i = 0; i < WF_VIDEO_MODEL; i++) {
        screens[i].part = i;
        screens[i].parts = WF_VIDEO_MODEL;
    }
}

/* Adds which of several games it is, as "play/0" tells, and who made it. */
static void qualify(const wf_reels *reels, const wf_reel *reel, wf_game_screen *screen)
{
    const char *slash = strrchr(reel->item->name, '/');
    int64_t game = 0;
    if (slash && wf_parse_integer(slash + 1, &game) && game < INT64_MAX)
        screen->name = wf_format("%s %" PRId64, screen->name.text, game + 1);
    if (reels->maker_count > 1) {
        screen->name = wf_format("%s: %s", reels->makers[reel->maker], screen->name.text);
        screen->name_color = wf_palette(wf_maker_color(reel->maker));
    }
}

int wf_video_screens(const wf_reels *reels, const wf_reel *reel, int64_t frame,
                     wf_game_screen *screens)
{
    const wf_video_sort sort = wf_video_sort_of(reel);
    const int64_t shown = wf_min_i64(frame, reel->tracks[WF_TRACK_SHOWN].count - 1);
    const wf_take take = wf_take_at(reel, shown);
    if (sort == WF_VIDEO_MODEL)
        fill_model(reel, take, shown, screens);
    else if (sort == WF_VIDEO_PLANS)
        fill_plans(reel, take, shown, screens);
    else
        *screens = screen_at(reel, take, shown, "rewards",
                             is_video(reel, "dream") ? "play in the model" : "play");
    for (int i = 0; i < (int)sort; i++) {
        screens[i].dimmed = shown < frame;
        qualify(reels, reel, &screens[i]);
    }
    return (int)sort;
}

wf_phrase wf_video_remark(const wf_reel *reel)
{
    const json_t *details = reel->item->details;
    return wf_format("%s%s", wf_member_text(details, "game"),
                     wf_member_flag(details, "cut") ? ", of which only the start was filmed" : "");
}

const char *wf_video_legend(wf_video_sort sort)
{
    if (sort == WF_VIDEO_MODEL)
        return "The model has the real actions, but only its own frames.";
    return sort == WF_VIDEO_PLANS ? "At each real step, the first rollout that the planner tried."
                                  : "";
}
