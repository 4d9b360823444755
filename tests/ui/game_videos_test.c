/* Debug videos, from filming to what their headers say. */
#include <stdlib.h>

#include "src/agents/planner.h"
#include "src/agents/videos.h"
#include "tests/support/games.h"
#include "tests/support/pictures.h"
#include "ui/plot/film.h"
#include "ui/plot/game_reel.h"

typedef WF_LIST(wf_media) media_list;

static void clear(media_list *media)
{
    for (int64_t i = 0; i < media->count; i++) {
        wf_tensor_unref(media->items[i].data);
        json_decref(media->items[i].details);
    }
    free(media->items);
}

static bool keep(void *list, const wf_media *media, wf_error *err)
{
    wf_media item = *media;
    item.name = wf_intern(media->name, err);
    wf_tensor_ref(item.data);
    json_incref(item.details);
    return wf_list_add((media_list *)list, item, err);
}

/* Takes over the videos. */
static wf_film *film_of(wf_videos *videos, media_list *media)
{
    wf_error err = {0};
    assert_ok(wf_videos_record(videos, &(wf_recorder){media, .media = keep}, 0, &err), err);
    wf_videos_free(videos);
    wf_film *film = wf_film_open(&(wf_exhibit){"", media->items, (int)media->count}, &err);
    assert_ok(film, err);
    return film;
}

static void draw(wf_figure figure, int64_t frame)
{
    wf_error err = {0};
    wf_figure_resize(&figure, 320, 0);
    assert_ok(wf_figure_export(&figure, &(wf_viewpoint){frame}, scratch_path("a.png").text, &err),
              err);
}

static void play_and_plans_have_their_numbers(void **state)
{
    (void)state;
    wf_error err = {0};
    wf_env *env = real_games("catch", (wf_env_options){.games = 2, .step_limit = 8});
    const wf_planning planning = {3, 3, 2, 0.9, 0, true, 30, 0.001};
    wf_player *player =
        wf_player_planner(&planning, wf_player_random(wf_env_traits(env), &err), env, &err);
    wf_videos *videos = wf_videos_new(wf_env_traits(env), 1, &err);
    const wf_play_options options = {.observers = {wf_videos_observer(videos)}};
    assert_ok(wf_play(env, player, &options, NULL, &err), err);
    media_list media = {0};
    wf_film *film = film_of(videos, &media);
    const wf_reels *reels = wf_film_reels(film);
    assert_int_equal(reels->count, 2);
    assert_int_equal(reels->items[0].tracks[0].count, 2 + 8);
    assert_int_equal(reels->items[1].tracks[0].count, 8 * (2 + 3));

    wf_game_screen screens[WF_VIDEO_MODEL];
    wf_video_screens(reels, reels->items, 0, screens);
    assert_string_equal(screens->place.text, "frame -1");
    wf_video_screens(reels, reels->items, 9, screens);
    assert_true(screens->score != 0 && screens->score == wf_env_look(env)->raw_scores[0]);
    assert_memory_equal(screens->picture.pixels, wf_env_frame(env, 0), 768);
    wf_video_screens(reels, reels->items + 1, 6, screens);
    assert_int_equal(screens[1].stripe, WF_COLOR_GAIN);
    wf_video_screens(reels, reels->items + 1, 8, screens);
    assert_int_equal(screens[1].stripe, WF_COLOR_LOSS);
    assert_string_equal(screens[0].place.text, "frame 1");
    assert_string_equal(screens[1].place.text, "frame 3");
    draw(wf_film_figure(film), 5);
    wf_film_free(film);
    clear(&media);
    wf_player_free(player);
    wf_env_free(env);
}

static void a_world_model_stands_beside_the_truth_and_its_error(void **state)
{
    (void)state;
    wf_error err = {0};
    const wf_world_sequence sequence = {0,
                                        {(const uint8_t[]){9, 50}, 2, 1, 1, 1},
                                        {(const uint8_t[]){9, 80}, 2, 1, 1, 1},
                                        (const float[]){0, 1},
                                        (const float[]){0, -1}};
    wf_videos *videos = wf_videos_new(&game_named("catch")->traits, 1, &err);
    for (int i = 0; i < 9; i++)
        assert_ok(wf_videos_see(videos, &sequence, &err), err);
    media_list media = {0};
    wf_film *film = film_of(videos, &media);
    const wf_reels *reels = wf_film_reels(film);
    const wf_frames *frames = reels->items->tracks;
    assert_int_equal(frames->count, 4 * (2 + 2));
    assert_memory_equal(wf_frames_slice(frames, 5, 1).pixels,
                        ((const uint8_t[]){50, 50, 50, 80, 80, 80, 20, 20, 20}), 9);
    assert_int_equal(count_color(frames, 6, 0, 0), 3);
    wf_game_screen screens[WF_VIDEO_MODEL];
    wf_video_screens(reels, reels->items, 5, screens);
    assert_true(screens[0].score == 1 && screens[1].score == -1);
    assert_string_equal(screens[2].place.text, "1 pixel off");

    /* As from a damaged store. */
    json_object_set_new(media.items->details, "takes",
                        json_pack("[{sisisi}]", "first", 99, "count", -4, "given", 77));
    draw(wf_film_figure(film), 15);
    draw(wf_film_still(film), 0);
    wf_film_free(film);
    clear(&media);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(play_and_plans_have_their_numbers),
        cmocka_unit_test(a_world_model_stands_beside_the_truth_and_its_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
