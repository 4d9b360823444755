#include "src/agents/videos.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "src/base/memory.h"

enum {
    RGB = 3,
    PANELS = 3,
    ERROR_IGNORED = 10,
    BLACK_FRAMES = 2,
    STRETCHES_A_VIDEO = 4,
    MOST_FRAMES = 3000, /* five minutes */
    MOST_BYTES = 32 << 20,
};

typedef struct {
    int64_t first;
    int64_t count;
    int64_t given;
    int64_t step;
    double score;
} take;

/* How a frame came about. */
typedef struct {
    int32_t action;
    double reward;
    double real_reward;
} arrival;

static const arrival unmoved = {WF_NO_ACTION};

typedef struct {
    const char *sort;
    int64_t height;
    int64_t width;
    wf_text pixels; /* RGB */
    WF_LIST(arrival) frames;
    WF_LIST(take) takes;
    bool cut;
} video;

typedef struct {
    video play;
    video plans;
    bool ended;
} filmed_game;

struct wf_videos {
    wf_game_traits traits;
    int64_t count;
    WF_LIST(filmed_game) games;
    video model;
};

/* One video */

static void clear_video(video *v)
{
    wf_text_clear(&v->pixels);
    free(v->frames.items);
    free(v->takes.items);
}

/* Asked when there is more to add, so a video that is full is cut. */
static bool has_room(video *v)
{
    v->cut = v->frames.count >= MOST_FRAMES || v->pixels.length >= MOST_BYTES;
    return !v->cut;
}

static bool begin_take(video *v, int64_t given, int64_t step, double score, wf_error *err)
{
    const take fresh = {v->frames.count, 0, given, step, score};
    return wf_list_add(&v->takes, fresh, err);
}

static bool add_frame(video *v, const wf_frames *rgb, arrival how, wf_error *err)
{
    v->height = rgb->height;
    v->width = rgb->width;
    wf_text_add_bytes(&v->pixels, rgb->pixels, wf_frame_bytes(rgb));
    if (v->pixels.failed)
        return wf_fail(err, "ran out of memory for a debug video");
    return wf_list_add(&v->frames, how, err);
}

static bool extend_take(video *v, const wf_frames *rgb, arrival how, wf_error *err)
{
    v->takes.items[v->takes.count - 1].count++;
    return add_frame(v, rgb, how, err);
}

/* Play */

/* Adds one of a row of observations. */
static bool add_observation(video *v, const wf_env *env, const void *row, int64_t index,
                            arrival how, wf_error *err)
{
    const wf_game_traits *traits = wf_env_traits(env);
    const char *observation = (const char *)row + index * wf_observation_bytes(traits);
    wf_tensor *picture = wf_observations_draw(traits, wf_env_game(env), observation, 1, err);
    wf_frames rgb;
    const bool ok = picture && wf_frames_of(picture, &rgb, err) && extend_take(v, &rgb, how, err);
    wf_tensor_unref(picture);
    return ok;
}

static bool begin_with_stack(video *v, const wf_env *env, int64_t game, wf_error *err)
{
    const wf_env_view *view = wf_env_look(env);
    bool ok = begin_take(v, view->stack, view->steps[game], view->raw_scores[game], err);
    for (int64_t i = 0; ok && i < view->stack; i++)
        ok = add_observation(v, env, wf_env_stack(env, game), i, unmoved, err);
    return ok;
}

static bool add_plan(video *v, const wf_env *env, int64_t game, const wf_imagined *plan,
                     wf_error *err)
{
    if (plan->steps == 0 || !has_room(v))
        return true;
    bool ok = begin_with_stack(v, env, game, err);
    for (int64_t t = 0; ok && t < plan->steps; t++)
        ok = add_observation(v, env, plan->frames, t, (arrival){WF_NO_ACTION, plan->rewards[t]},
                             err);
    return ok;
}

static bool film_before(void *context, const wf_env *env, const wf_choices *choices, wf_error *err)
{
    wf_videos *videos = context;
    const filmed_game fresh = {{wf_env_game(env) ? "play" : "dream"}, {"planner"}};
    for (int64_t game = 0; game < wf_min_i64(videos->count, wf_env_look(env)->games); game++) {
        if (game == videos->games.count && !wf_list_add(&videos->games, fresh, err))
            return false;
        filmed_game *g = &videos->games.items[game];
        if (g->ended || choices->actions[game] == WF_NO_ACTION)
            continue;
        if ((g->play.takes.count == 0 && !begin_with_stack(&g->play, env, game, err)) ||
            !add_plan(&g->plans, env, game, &choices->imagined[game], err))
            return false;
    }
    return true;
}

static bool film_after(void *context, const wf_env *env, const wf_choices *choices, wf_error *err)
{
    wf_videos *videos = context;
    const wf_env_view *view = wf_env_look(env);
    for (int64_t game = 0; game < videos->games.count; game++) {
        filmed_game *g = &videos->games.items[game];
        if (g->ended || choices->actions[game] == WF_NO_ACTION)
            continue;
        const arrival how = {choices->actions[game], view->raw_rewards[game]};
        if (has_room(&g->play) &&
            !add_observation(&g->play, env, wf_env_frame(env, game), 0, how, err))
            return false;
        g->ended = view->status[game] != WF_GAME_PLAYING;
    }
    return true;
}

wf_play_observer wf_videos_observer(wf_videos *videos)
{
    return (wf_play_observer){videos, film_before, film_after, videos->count};
}

/* A world model */

void wf_error_panel(const uint8_t *simulated, const uint8_t *real, int64_t count, uint8_t *error)
{
    for (int64_t i = 0; i < count; i++)
        error[i] = (uint8_t)wf_max_i64(abs(simulated[i] - real[i]) - ERROR_IGNORED, 0);
}

/* Writes a row of a frame as RGB. */
static void copy_row(const wf_frames *frames, int64_t frame, int64_t y, uint8_t *rgb)
{
    const uint8_t *row =
        wf_frames_slice(frames, frame, 1).pixels + y * frames->width * frames->channels;
    wf_frame_enlarge(&(wf_frames){row, 1, 1, frames->width, frames->channels}, 1, rgb);
}

static void draw_panels(const wf_world_sequence *sequence, int64_t frame, uint8_t *rgb)
{
    const int64_t line = sequence->real.width * RGB;
    for (int64_t y = 0; y < sequence->real.height; y++, rgb += PANELS * line) {
        copy_row(&sequence->simulated, frame, y, rgb);
        copy_row(&sequence->real, frame, y, rgb + line);
        wf_error_panel(rgb, rgb + line, line, rgb + 2 * line);
    }
}

bool wf_videos_see(wf_videos *videos, const wf_world_sequence *sequence, wf_error *err)
{
    video *v = &videos->model;
    if (v->takes.count / STRETCHES_A_VIDEO >= videos->count || !has_room(v))
        return true;
    wf_frames panels = {NULL, 1, sequence->real.height, PANELS * sequence->real.width, RGB};
    uint8_t *rgb = wf_alloc_array(wf_frame_bytes(&panels), 1, err);
    if (!rgb)
        return false;
    panels.pixels = rgb;
    bool ok = begin_take(v, 1, 0, 0, err);
    for (int64_t t = 0; ok && t < sequence->real.count && has_room(v); t++) {
        const arrival how = {WF_NO_ACTION, sequence->simulated_rewards[t],
                             sequence->real_rewards[t]};
        draw_panels(sequence, t, rgb);
        ok = extend_take(v, &panels, how, err);
    }
    memset(rgb, 0, (size_t)wf_frame_bytes(&panels));
    for (int i = 0; ok && i < BLACK_FRAMES; i++)
        ok = add_frame(v, &panels, unmoved, err);
    free(rgb);
    return ok;
}

/* Recording */

static json_t *number(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

static bool append(json_t *details, const char *list, json_t *item)
{
    if (!json_object_get(details, list))
        json_object_set_new(details, list, json_array());
    return json_array_append_new(json_object_get(details, list), item) == 0;
}

/* A new object, or NULL without memory. */
static json_t *details_of(const wf_videos *videos, const video *v)
{
    const wf_game_traits *traits = &videos->traits;
    json_t *details = json_pack("{ss ss ss sb}", "role", "game", "video", v->sort, "game",
                                traits->name, "cut", v->cut);
    bool ok = details != NULL;
    for (int i = 0; ok && traits->action_names && i < traits->actions; i++)
        ok = append(details, "action_names", json_string(traits->action_names[i]));
    for (const take *t = v->takes.items; ok && t < v->takes.items + v->takes.count; t++)
        ok = append(details, "takes",
                    json_pack("{sI sI sI sI so}", "first", (json_int_t)t->first, "count",
                              (json_int_t)t->count, "given", (json_int_t)t->given, "step",
                              (json_int_t)t->step, "score", number(t->score)));
    for (const arrival *a = v->frames.items; ok && a < v->frames.items + v->frames.count; a++)
        ok = append(details, "actions", json_integer(a->action)) &&
             append(details, "rewards", number(a->reward)) &&
             (v != &videos->model || append(details, "real_rewards", number(a->real_reward)));
    if (ok)
        return details;
    json_decref(details);
    return NULL;
}

static bool record_video(const wf_videos *videos, const video *v, const char *ending,
                         const wf_recorder *recorder, int64_t step, wf_error *err)
{
    if (v->frames.count == 0)
        return true;
    const wf_frames frames = {(const uint8_t *)v->pixels.bytes, v->frames.count, v->height,
                              v->width, RGB};
    const wf_phrase name = wf_format("%s%s", v->sort, ending);
    const wf_media media = {name.text,     step,
                            WF_MEDIA_CLIP, wf_frames_to_clip(&frames, err),
                            WF_USUAL_FPS,  details_of(videos, v)};
    const bool ok = media.data &&
                    (media.details || wf_fail(err, "ran out of memory for a debug video")) &&
                    recorder->media(recorder->context, &media, err);
    wf_tensor_unref(media.data);
    json_decref(media.details);
    return ok;
}

bool wf_videos_record(const wf_videos *videos, const wf_recorder *recorder, int64_t step,
                      wf_error *err)
{
    for (int64_t game = 0; game < videos->games.count; game++) {
        const filmed_game *g = &videos->games.items[game];
        const wf_phrase ending =
            videos->games.count > 1 ? wf_format("/%" PRId64, game) : (wf_phrase){0};
        if (!record_video(videos, &g->play, ending.text, recorder, step, err) ||
            !record_video(videos, &g->plans, ending.text, recorder, step, err))
            return false;
    }
    return record_video(videos, &videos->model, "", recorder, step, err);
}

wf_videos *wf_videos_new(const wf_game_traits *traits, int64_t games, wf_error *err)
{
    wf_videos *videos = wf_alloc_array(1, sizeof *videos, err);
    if (videos)
        *videos = (wf_videos){*traits, games, .model = {"world_model"}};
    return videos;
}

void wf_videos_free(wf_videos *videos)
{
    if (!videos)
        return;
    for (int64_t game = 0; game < videos->games.count; game++) {
        clear_video(&videos->games.items[game].play);
        clear_video(&videos->games.items[game].plans);
    }
    free(videos->games.items);
    clear_video(&videos->model);
    free(videos);
}
