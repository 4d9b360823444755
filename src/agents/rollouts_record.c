/* Recording rollouts. Each game has a track of its own, and the tracks are joined at the end. */
#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>

#include "src/agents/rollouts_parts.h"

static wf_tape_draft empty_draft(const wf_game_traits *traits)
{
    const wf_frames frame = wf_observation_frame(traits);
    return (wf_tape_draft){wf_observation_bytes(traits),
                           frame.count > 0 ? frame.channels : wf_dtype_size(traits->dtype)};
}

static bool open_epoch(wf_rollouts *rollouts, int64_t games, wf_error *err)
{
    if (rollouts->tracks)
        return games == rollouts->games ||
               wf_fail(err, "an epoch of %" PRId64 " games cannot go on with %" PRId64,
                       rollouts->games, games);
    rollouts->tracks = wf_alloc_array(games, sizeof *rollouts->tracks, err);
    rollouts->games = rollouts->tracks ? games : 0;
    for (int64_t game = 0; game < rollouts->games; game++)
        rollouts->tracks[game].draft = empty_draft(&rollouts->traits);
    return rollouts->tracks != NULL;
}

void wf_rollouts_drop_tracks(wf_rollouts *rollouts)
{
    for (int64_t game = 0; game < rollouts->games; game++)
        wf_tape_draft_clear(&rollouts->tracks[game].draft);
    free(rollouts->tracks);
    rollouts->tracks = NULL;
    rollouts->games = 0;
}

/* A rollout of one record is left by a step that failed. */
static void drop_stub(wf_track *track)
{
    if (track->draft.notes.count == track->newest + 1)
        wf_tape_cut(&track->draft, track->newest);
}

static bool prepare(wf_track *track, const wf_env *env, int64_t game, wf_error *err)
{
    const int64_t steps = wf_env_look(env)->steps[game];
    drop_stub(track);
    if (track->draft.notes.count > track->newest && steps == track->steps)
        return true;
    track->newest = track->draft.notes.count;
    const wf_tape_note note = {.flags = WF_TAPE_OPENS | (steps == 0 ? WF_TAPE_FROM_START : 0)};
    return wf_tape_add(&track->draft, note, wf_env_frame(env, game), err);
}

bool wf_rollouts_before_step(wf_rollouts *rollouts, const wf_env *env, const int32_t *actions,
                             wf_error *err)
{
    const int64_t games = wf_env_look(env)->games;
    if (!wf_game_traits_check_alike(&rollouts->traits, wf_env_traits(env), err) ||
        !open_epoch(rollouts, games, err))
        return false;
    for (int64_t game = 0; game < games; game++) {
        wf_track *track = &rollouts->tracks[game];
        track->action = actions[game];
        if (track->action != WF_NO_ACTION && !prepare(track, env, game, err))
            return false;
    }
    return true;
}

bool wf_rollouts_after_step(wf_rollouts *rollouts, const wf_env *env, wf_error *err)
{
    const wf_env_view *view = wf_env_look(env);
    assert(rollouts->games == view->games);
    for (int64_t game = 0; game < view->games; game++) {
        wf_track *track = &rollouts->tracks[game];
        if (track->action == WF_NO_ACTION)
            continue;
        const wf_tape_note note = {
            .reward = view->rewards[game],
            .raw_reward = view->raw_rewards[game],
            .flags = view->status[game] == WF_GAME_PLAYING ? 0 : WF_TAPE_DONE,
        };
        if (!wf_tape_add(&track->draft, note, wf_env_frame(env, game), err))
            return false;
        track->draft.notes.items[track->draft.notes.count - 2].action = track->action;
        track->steps = view->steps[game];
    }
    return true;
}

static bool join_track(wf_tape_draft *all, wf_track *track, bool keep_unfinished, wf_error *err)
{
    drop_stub(track);
    const wf_tape_note *notes = track->draft.notes.items;
    const int64_t count = track->draft.notes.count;
    for (int64_t first = 0, end = 1; end <= count; end++) {
        if (end < count && !(notes[end].flags & WF_TAPE_OPENS))
            continue;
        if ((keep_unfinished || notes[end - 1].flags & WF_TAPE_DONE) &&
            !wf_tape_copy(all, &track->draft, first, end - first, err))
            return false;
        first = end;
    }
    wf_tape_draft_clear(&track->draft);
    return true;
}

bool wf_rollouts_end_epoch(wf_rollouts *rollouts, bool keep_unfinished, wf_error *err)
{
    wf_tape_draft all = empty_draft(&rollouts->traits);
    bool ok = true;
    for (int64_t game = 0; ok && game < rollouts->games; game++)
        ok = join_track(&all, &rollouts->tracks[game], keep_unfinished, err);
    wf_rollouts_drop_tracks(rollouts);
    ok =
        ok && (all.notes.count > 0 ||
               wf_fail(err, "no %s of %s, so there is nothing to keep; play more steps",
                       keep_unfinished ? "step was played" : "episode came to its end in this play",
                       rollouts->traits.name));
    wf_tensor *tape = ok ? wf_tape_finish(&all, err) : NULL;
    wf_tape_draft_clear(&all);
    ok = tape && wf_rollouts_add_epoch(rollouts, tape, err);
    wf_tensor_unref(tape);
    return ok;
}
