/* Recorded play as clips, read straight from its tapes. */
#include <stdlib.h>

#include "src/data/pictures/format.h"
#include "src/data/tape.h"
#include "src/graph/save.h"

static const wf_tensor *find_tape(const wf_picture_set *set, int64_t epoch)
{
    return wf_bundle_get(&set->held, wf_tape_name(WF_PACKED_DATA, epoch).text);
}

static bool read_game(wf_picture_set *set, wf_error *err)
{
    json_t *game = wf_tape_game(&set->held, WF_PACKED_DATA, err);
    wf_shape shape = {0};
    const bool ok = game && wf_shape_load(json_object_get(game, "shape"), &shape, err) &&
                    ((set->has_clips && shape.rank == 3 && wf_shape_count(&shape) > 0) ||
                     wf_fail(err, "they are no clips"));
    const double fps = json_number_value(json_object_get(game, "fps"));
    set->lowest_reward = (int32_t)json_integer_value(json_object_get(game, "lowest_reward"));
    const int64_t highest = (int32_t)json_integer_value(json_object_get(game, "highest_reward"));
    set->reward_classes = wf_max_i64(highest - set->lowest_reward + 1, 1);
    json_decref(game);
    set->fps = fps > 0 ? fps : WF_USUAL_FPS;
    set->size = (wf_frames){NULL, 1, shape.dims[0].size, shape.dims[1].size, shape.dims[2].size};
    return ok && wf_frames_check_visible(&set->size, err);
}

static bool open_set(wf_picture_set *set, const wf_listing *listing, wf_error *err)
{
    (void)listing;
    set->fields = WF_HAS_ACTION | WF_HAS_REWARD | WF_HAS_DONE;
    bool ok = read_game(set, err);
    for (int64_t epoch = 0; ok && find_tape(set, epoch); epoch++) {
        const wf_tensor *t = find_tape(set, epoch);
        wf_tape tape;
        ok = wf_tape_view(t, wf_frame_bytes(&set->size), &tape, err);
        wf_set_hash(set, wf_tensor_data(t), (size_t)wf_tensor_bytes(t));
    }
    if (!ok)
        wf_error_prefix(err, "the run's rollouts are damaged");
    return ok && wf_list_add(&set->files, (wf_picture_file){0}, err);
}

static bool scan_tape(wf_intake *intake, const wf_tape *tape, uint8_t *pixels, wf_error *err)
{
    const int64_t for_training = wf_tape_training_count(tape);
    wf_frames picture = intake->set->size;
    picture.pixels = pixels;
    int64_t number = 0;
    for (int64_t i = 0; i < tape->size.count; i++, number++) {
        const wf_tape_note *note = &tape->notes[i];
        if (note->flags & WF_TAPE_OPENS || i == for_training)
            number = 0;
        if (wf_intake_needs_pixels(intake, number))
            wf_tape_frame(tape, i, pixels);
        const wf_frame_record record = {
            picture,
            i < for_training ? WF_SPLIT_TRAIN : WF_SPLIT_EVAL,
            .notes = {.number = number,
                      .action = note->action,
                      .reward = note->reward,
                      .done = (note->flags & WF_TAPE_DONE) != 0},
        };
        if (!wf_intake_add(intake, &record, err))
            return false;
    }
    return true;
}

static bool scan_file(wf_intake *intake, const wf_picture_file *file, wf_error *err)
{
    (void)file;
    const wf_picture_set *set = intake->set;
    const int64_t bytes = wf_frame_bytes(&set->size);
    uint8_t *pixels = wf_alloc_array(bytes, 1, err);
    bool ok = pixels != NULL;
    for (int64_t epoch = 0; ok && find_tape(set, epoch); epoch++) {
        wf_tape tape;
        ok = wf_tape_view(find_tape(set, epoch), bytes, &tape, err) &&
             scan_tape(intake, &tape, pixels, err);
    }
    free(pixels);
    return ok;
}

const wf_picture_format wf_played_format = {.open = open_set, .scan_file = scan_file};
