/* Reading rollouts. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "src/agents/rollouts_parts.h"

wf_rollouts *wf_rollouts_new(const wf_game_traits *traits, wf_error *err)
{
    wf_rollouts *rollouts = wf_alloc_array(1, sizeof *rollouts, err);
    if (!rollouts)
        return NULL;
    atomic_init(&rollouts->references, 1);
    rollouts->traits = *traits;
    return rollouts;
}

wf_rollouts *wf_rollouts_ref(wf_rollouts *rollouts)
{
    atomic_fetch_add(&rollouts->references, 1);
    return rollouts;
}

void wf_rollouts_unref(wf_rollouts *rollouts)
{
    if (!rollouts || atomic_fetch_sub(&rollouts->references, 1) > 1)
        return;
    wf_rollouts_drop_tracks(rollouts);
    for (int64_t i = 0; i < rollouts->epochs.count; i++)
        wf_tensor_unref(rollouts->epochs.items[i].tensor);
    free(rollouts->epochs.items);
    free(rollouts->rollouts.items);
    free(rollouts);
}

const wf_game_traits *wf_rollouts_traits(const wf_rollouts *rollouts)
{
    return &rollouts->traits;
}

static bool check_note(const wf_game_traits *traits, const wf_tape_note *note, wf_error *err)
{
    return (note->action < traits->actions &&
            note->reward == wf_reward_clip(traits, (double)note->raw_reward)) ||
           wf_fail(err, "%s has no action %" PRId32 " with a reward of %g", traits->name,
                   note->action, (double)note->reward);
}

static bool list_rollouts(wf_rollouts *rollouts, const wf_tape *tape, wf_error *err)
{
    const int64_t for_training = wf_tape_training_count(tape);
    for (int64_t i = 0; i < tape->size.count; i++) {
        const wf_tape_note *note = &tape->notes[i];
        const wf_placed_rollout next = {
            {rollouts->epochs.count, .from_start = note->flags & WF_TAPE_FROM_START}, i};
        if (!check_note(&rollouts->traits, note, err) ||
            (note->flags & WF_TAPE_OPENS && !wf_list_add(&rollouts->rollouts, next, err)))
            return false;
        wf_rollout *facts = &rollouts->rollouts.items[rollouts->rollouts.count - 1].facts;
        facts->records++;
        facts->for_training += i < for_training;
        facts->finished = note->flags & WF_TAPE_DONE;
        facts->score += (double)note->reward;
        facts->raw_score += (double)note->raw_reward;
    }
    return true;
}

bool wf_rollouts_add_epoch(wf_rollouts *rollouts, wf_tensor *tape, wf_error *err)
{
    const int64_t before = rollouts->rollouts.count;
    wf_epoch epoch = {tape};
    if (!wf_tape_view(tape, wf_observation_bytes(&rollouts->traits), &epoch.tape, err) ||
        !list_rollouts(rollouts, &epoch.tape, err) || !wf_list_add(&rollouts->epochs, epoch, err)) {
        rollouts->rollouts.count = before;
        return false;
    }
    wf_tensor_ref(tape);
    return true;
}

int64_t wf_rollouts_epochs(const wf_rollouts *rollouts)
{
    return rollouts->epochs.count;
}

int64_t wf_rollouts_count(const wf_rollouts *rollouts)
{
    return rollouts->rollouts.count;
}

wf_rollout wf_rollouts_get(const wf_rollouts *rollouts, int64_t index)
{
    return rollouts->rollouts.items[index].facts;
}

static bool is_of_epoch(const wf_rollout *rollout, int64_t epoch)
{
    return epoch == WF_ALL_EPOCHS || rollout->epoch == epoch;
}

wf_rollout_window wf_rollouts_part(const wf_rollouts *rollouts, int64_t index,
                                   wf_rollout_choice choice)
{
    const wf_rollout *rollout = &rollouts->rollouts.items[index].facts;
    if (!is_of_epoch(rollout, choice.epoch) || choice.split == WF_SPLIT_TEST)
        return (wf_rollout_window){index};
    const int64_t first = choice.split == WF_SPLIT_EVAL ? rollout->for_training : 0;
    const int64_t end = choice.split == WF_SPLIT_TRAIN ? rollout->for_training : rollout->records;
    return (wf_rollout_window){index, first, end - first};
}

wf_rollout_totals wf_rollouts_totals(const wf_rollouts *rollouts, int64_t epoch)
{
    wf_rollout_totals totals = {0};
    double score = 0;
    double raw_score = 0;
    for (int64_t i = 0; i < rollouts->rollouts.count; i++) {
        const wf_rollout *rollout = &rollouts->rollouts.items[i].facts;
        if (!is_of_epoch(rollout, epoch))
            continue;
        totals.rollouts++;
        totals.steps += rollout->records - 1;
        totals.finished += rollout->finished;
        score += rollout->finished ? rollout->score : 0;
        raw_score += rollout->finished ? rollout->raw_score : 0;
    }
    const double finished = totals.finished > 0 ? (double)totals.finished : (double)NAN;
    totals.mean_score = score / finished;
    totals.mean_raw_score = raw_score / finished;
    return totals;
}

int64_t wf_rollouts_bytes(const wf_rollouts *rollouts)
{
    int64_t bytes = rollouts->rollouts.capacity * (int64_t)sizeof(wf_placed_rollout);
    for (int64_t i = 0; i < rollouts->epochs.count; i++)
        bytes += wf_tensor_bytes(rollouts->epochs.items[i].tensor);
    return bytes;
}

static void describe_totals(wf_rollout_totals totals, wf_text *text)
{
    wf_text_add(text, "%s step%s in %s episode%s", wf_format_count(totals.steps).text,
                totals.steps == 1 ? "" : "s", wf_format_count(totals.rollouts).text,
                totals.rollouts == 1 ? "" : "s");
    if (totals.finished < totals.rollouts)
        wf_text_add(text, " (%s unfinished)",
                    wf_format_count(totals.rollouts - totals.finished).text);
    if (totals.finished > 0)
        wf_text_add(text, ", mean score %.4g", totals.mean_raw_score);
}

bool wf_rollouts_describe(const wf_rollouts *rollouts, wf_text *text, wf_error *err)
{
    wf_text_add(text, "rollouts of %s: ", rollouts->traits.name);
    describe_totals(wf_rollouts_totals(rollouts, WF_ALL_EPOCHS), text);
    wf_text_add(text, ", %s", wf_format_bytes(wf_rollouts_bytes(rollouts)).text);
    for (int64_t epoch = 0; rollouts->epochs.count > 1 && epoch < rollouts->epochs.count; epoch++) {
        wf_text_add(text, "\nepoch %" PRId64 ": ", epoch);
        describe_totals(wf_rollouts_totals(rollouts, epoch), text);
    }
    return !text->failed || wf_fail(err, "out of memory while describing rollouts");
}

void wf_rollouts_read(const wf_rollouts *rollouts, wf_rollout_window window,
                      wf_record_arrays records)
{
    const wf_placed_rollout *rollout = &rollouts->rollouts.items[window.rollout];
    const wf_tape *tape = &rollouts->epochs.items[rollout->facts.epoch].tape;
    for (int64_t t = 0; t < window.count; t++) {
        const int64_t record = rollout->first + window.first + t;
        const wf_tape_note *note = &tape->notes[record];
        if (records.frames)
            wf_tape_frame(tape, record, (uint8_t *)records.frames + t * tape->size.frame_bytes);
        if (records.actions)
            records.actions[t] = note->action;
        if (records.rewards)
            records.rewards[t] = note->reward;
        if (records.raw_rewards)
            records.raw_rewards[t] = note->raw_reward;
        if (records.done)
            records.done[t] = note->flags & WF_TAPE_DONE;
    }
}

/* The data of a new tensor that the bundle holds. */
static void *put_room(const char *name, wf_dtype dtype, const wf_shape *shape, wf_bundle *tensors,
                      wf_error *err)
{
    wf_tensor *t = wf_tensor_new(dtype, shape, NULL, err);
    void *data = t && wf_bundle_put(tensors, name, t, err) ? wf_tensor_edit(t) : NULL;
    wf_tensor_unref(t);
    return data;
}

bool wf_rollouts_tensors(const wf_rollouts *rollouts, wf_rollout_window window, wf_bundle *tensors,
                         wf_error *err)
{
    _Static_assert(sizeof(bool) == 1, "flags are kept as uint8");
    const wf_shape *time = WF_SHAPE({"time", window.count});
    wf_shape shape = *time;
    if (!wf_shape_extend(&shape, &rollouts->traits.shape, err))
        return false;
    wf_record_arrays records;
    records.frames = put_room("frames", rollouts->traits.dtype, &shape, tensors, err);
    records.actions = put_room("actions", WF_INT32, time, tensors, err);
    records.rewards = put_room("rewards", WF_FLOAT32, time, tensors, err);
    records.raw_rewards = put_room("raw_rewards", WF_FLOAT32, time, tensors, err);
    records.done = put_room("done", WF_UINT8, time, tensors, err);
    if (!records.frames || !records.actions || !records.rewards || !records.raw_rewards ||
        !records.done)
        return false;
    wf_rollouts_read(rollouts, window, records);
    return true;
}

/* Random starts */

/* The records from which a start may be drawn. */
static wf_rollout_window usable(const wf_rollouts *rollouts, int64_t index,
                                wf_rollout_choice choice, bool from_start)
{
    wf_rollout_window part = wf_rollouts_part(rollouts, index, choice);
    if (from_start && (part.first > 0 || !wf_rollouts_get(rollouts, index).from_start))
        part.count = 0;
    return part;
}

static bool refuse_length(wf_rollout_choice choice, int64_t length, int64_t longest,
                          bool from_start, wf_error *err)
{
    const char *which = choice.split == WF_SPLIT_TRAIN  ? "for training "
                        : choice.split == WF_SPLIT_EVAL ? "that is held out "
                                                        : "";
    return wf_fail(err,
                   "a random start needs %" PRId64 " frames in a row%s, but the longest rollout "
                   "%shas %" PRId64 "; collect more or longer episodes, or ask for fewer steps",
                   length, from_start ? " from the beginning of an episode" : "", which, longest);
}

bool wf_rollouts_draw(const wf_rollouts *rollouts, wf_rollout_choice choice, int64_t length,
                      bool from_start, wf_random *random, wf_rollout_window *window, wf_error *err)
{
    if (length < 1)
        return wf_fail(err, "a random start needs 1 frame or more, not %" PRId64, length);
    int64_t fit = 0;
    int64_t longest = 0;
    for (int64_t i = 0; i < rollouts->rollouts.count; i++) {
        const int64_t count = usable(rollouts, i, choice, from_start).count;
        fit += count >= length;
        longest = wf_max_i64(longest, count);
    }
    if (fit == 0)
        return refuse_length(choice, length, longest, from_start, err);
    for (int64_t i = 0, left = 1 + wf_random_below(random, fit); left > 0; i++) {
        *window = usable(rollouts, i, choice, from_start);
        left -= window->count >= length;
    }
    if (!from_start)
        window->first += wf_random_below(random, window->count - length + 1);
    window->count = length;
    return true;
}
