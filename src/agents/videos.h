/* Debug videos: of play, of what a planner imagined, and of a world model beside the real game.
 * They are recorded as small clips without any writing. Their details hold the numbers, from which
 * ui/plot/game_film.h draws the headers, so showing them needs no game.
 *
 *     name and "video"   a frame                    a take
 *     "play"             the newest of a stack      the starting stack, and then an episode
 *     "dream"            the same, in a model
 *     "planner"          the same                   a real step's stack, and what was imagined
 *     "world_model"      simulated | real | error   the last starting frame, and then the steps
 *
 * Where several games are filmed, the first three names end in "/<game>". Two black frames follow
 * each take of a world model. The details have the "role", which is "game", and:
 *
 *     "game", "action_names"   as its traits have them
 *     "takes"     for each, its "first" frame, the "count" of its frames, how many of those were
 *                 "given", and the "step" and "score" at which the last of those stood
 *     "rewards"   for each frame, that of arriving there; of a world model also "real_rewards"
 *     "actions"   for each frame, the action that led there, or -1
 *     "cut"       whether it ends early, to stay small */
#ifndef WF_AGENTS_VIDEOS_H
#define WF_AGENTS_VIDEOS_H

#include "src/agents/play.h"
#include "src/agents/world_score.h"

typedef struct wf_videos wf_videos;

/* It films the first episode of the first `games` games, or a few stretches of a world model for
 * each. With 0 it films nothing. `traits` are copied. */
wf_videos *wf_videos_new(const wf_game_traits *traits, int64_t games, wf_error *err);
/* Accepts NULL. */
void wf_videos_free(wf_videos *videos);

/* For one call of wf_play. */
wf_play_observer wf_videos_observer(wf_videos *videos);
/* For the `see` of a wf_world_scoring. */
bool wf_videos_see(wf_videos *videos, const wf_world_sequence *sequence, wf_error *err);

/* Gives the recorder all that was filmed. */
bool wf_videos_record(const wf_videos *videos, const wf_recorder *recorder, int64_t step,
                      wf_error *err);

/* The third panel: max(|simulated - real| - 10, 0) for each of `count` values. */
void wf_error_panel(const uint8_t *simulated, const uint8_t *real, int64_t count, uint8_t *error);

#endif
