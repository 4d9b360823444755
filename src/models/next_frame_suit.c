/* The frame predictor's settings that its data decides. */
#include <math.h>
#include <stdlib.h>

#include "src/data/pictures/set.h"
#include "src/models/content.h"
#include "src/models/next_frame.h"
#include "src/models/picture_content.h"

enum { MOST_FRAMES = 48, NOISE_LEVELS = 2 };

/* The start of the first clip for training. For each frame after the first, it has the squared
 * errors of two guesses: the frame before, and the frame's own mean colour. */
typedef struct {
    int64_t count; /* frames */
    double repeated[MOST_FRAMES];
    double flat[MOST_FRAMES];
    uint8_t *previous;
    bool complete;
} glimpse;

static double error_of_repeating(const wf_frames *frame, const uint8_t *previous)
{
    double sum = 0;
    for (int64_t i = 0; i < wf_frame_bytes(frame); i++)
        sum += pow(frame->pixels[i] - previous[i], 2);
    return sum;
}

static double error_of_flat(const wf_frames *frame)
{
    const int64_t pixels = frame->height * frame->width;
    double error = 0;
    for (int64_t channel = 0; channel < frame->channels; channel++) {
        double sum = 0;
        double squares = 0;
        for (int64_t i = 0; i < pixels; i++) {
            const double value = frame->pixels[i * frame->channels + channel];
            sum += value;
            squares += value * value;
        }
        error += squares - sum * sum / (double)pixels;
    }
    return error;
}

/* Having seen enough, it ends the scan as an interrupt would. */
static bool look(void *context, const wf_frame_record *record, wf_error *err)
{
    glimpse *seen = context;
    seen->complete = seen->count == MOST_FRAMES || (seen->count > 0 && record->notes.number == 0);
    if (seen->complete)
        return wf_fail_as(err, WF_INTERRUPTED, "interrupted");
    if (record->split != WF_SPLIT_TRAIN)
        return true;
    seen->repeated[seen->count] = error_of_repeating(&record->picture, seen->previous);
    seen->flat[seen->count++] = error_of_flat(&record->picture);
    memcpy(seen->previous, record->picture.pixels, (size_t)wf_frame_bytes(&record->picture));
    return true;
}

/* Whether repeating a frame leaves at most half the error of a flat colour, beside a little noise,
 * as in footage. Only the first third counts, since the end of a single clip is held out. */
static bool repeating_is_near(const glimpse *seen, int64_t values)
{
    double repeated = 0;
    double flat = 0;
    for (int64_t i = 1; i < wf_max_i64(seen->count / 3, 2); i++) {
        repeated += seen->repeated[i] - (double)(NOISE_LEVELS * NOISE_LEVELS * values);
        flat += seen->flat[i];
    }
    return seen->count > 1 && repeated <= flat / 2;
}

/* What is wrong with the data is told when it is loaded. */
static bool changes_little(const wf_picture_set *set, const wf_config *config, bool *little,
                           wf_error *err)
{
    const wf_take take = {.size = {NULL, 1, wf_config_integer(config, "frame_height"),
                                   wf_config_integer(config, "frame_width"), 3},
                          .trim = wf_config_trim(config)};
    glimpse seen = {.previous = wf_alloc_array(wf_frame_bytes(&take.size), 1, err)};
    if (!seen.previous)
        return false;
    wf_lines warnings = {0};
    wf_error outcome = {0};
    const bool scanned = wf_pictures_scan(set, &take, look, &seen, &warnings, &outcome);
    wf_lines_clear(&warnings);
    free(seen.previous);
    *little = repeating_is_near(&seen, wf_frame_bytes(&take.size));
    return scanned || seen.complete || outcome.status != WF_INTERRUPTED ||
           wf_fail_as(err, WF_INTERRUPTED, "interrupted");
}

bool wf_next_frame_suggest(const wf_dataset *data, const wf_config *config, json_t *values,
                           wf_error *err)
{
    const wf_picture_set *set = wf_dataset_pictures(data);
    if (!set)
        return true;
    bool changes = wf_config_is(config, "pixel_head", "change");
    const bool is_open =
        wf_config_is(config, "pixel_head", "sigmoid") && !wf_setting_is_given(config, "pixel_head");
    if (is_open && !changes_little(set, config, &changes, err))
        return false;
    /* A mirrored or reversed game would belie its actions and rewards. */
    const bool is_game =
        wf_config_integer(config, "num_actions") + wf_config_integer(config, "num_rewards") > 0;
    json_t *suited = changes ? json_pack("{ss ss sb}", "pixel_head", "change", "input_scaling",
                                         "changes", "augment_symmetry", !is_game)
                             : json_object();
    const double fps = set->fps / (double)wf_config_integer(config, "frame_step");
    const bool ok = json_object_update_new(values, suited) == 0 &&
                    (!(fps >= WF_SLOWEST_SUMMARY && fps <= WF_FASTEST_SUMMARY) ||
                     json_object_set_new(values, "fps", json_real(round(fps * 1000) / 1000)) == 0);
    return ok || wf_fail(err, "out of memory");
}
