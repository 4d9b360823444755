/* Rollouts as tensors, and as a data set. Both share the tapes themselves. */
#include <stdlib.h>

#include "src/agents/rollouts_parts.h"
#include "src/data/pictures/clips.h"

static bool put_game(const wf_game_traits *traits, const char *prefix, wf_bundle *tensors,
                     wf_error *err)
{
    json_t *game = wf_game_traits_save(traits);
    char *text = json_dumps(game, JSON_COMPACT);
    json_decref(game);
    if (!text)
        return wf_fail(err, "out of memory while storing rollouts of %s", traits->name);
    wf_tensor *t = wf_tensor_new(WF_UINT8, WF_SHAPE({"byte", (int64_t)strlen(text)}), text, err);
    const bool ok = t && wf_bundle_put(tensors, wf_tape_game_name(prefix).text, t, err);
    wf_tensor_unref(t);
    free(text);
    return ok;
}

static bool pack(const wf_rollouts *rollouts, const char *prefix, wf_bundle *tensors, wf_error *err)
{
    bool ok = put_game(&rollouts->traits, prefix, tensors, err);
    for (int64_t epoch = 0; ok && epoch < rollouts->epochs.count; epoch++)
        ok = wf_bundle_put(tensors, wf_tape_name(prefix, epoch).text,
                           rollouts->epochs.items[epoch].tensor, err);
    return ok;
}

bool wf_rollouts_pack(const wf_rollouts *rollouts, wf_bundle *tensors, wf_error *err)
{
    return pack(rollouts, "", tensors, err);
}

/* That of a run's own rollouts, or else that of its data. NULL if there are neither. */
static const char *find_prefix(const wf_bundle *tensors)
{
    static const char *const prefixes[] = {"", WF_PACKED_DATA};
    for (int i = 0; i < WF_COUNT(prefixes); i++)
        if (wf_bundle_get(tensors, wf_tape_game_name(prefixes[i]).text))
            return prefixes[i];
    return NULL;
}

bool wf_rollouts_are_packed(const wf_bundle *tensors)
{
    return find_prefix(tensors) != NULL;
}

static bool add_epochs(wf_rollouts *rollouts, const char *prefix, const wf_bundle *tensors,
                       wf_error *err)
{
    for (int64_t epoch = 0;; epoch++) {
        wf_tensor *tape = wf_bundle_get(tensors, wf_tape_name(prefix, epoch).text);
        if (!tape)
            return true;
        if (!wf_rollouts_add_epoch(rollouts, tape, err))
            return false;
    }
}

wf_rollouts *wf_rollouts_unpack(const wf_bundle *tensors, wf_error *err)
{
    const char *prefix = find_prefix(tensors);
    if (!prefix) {
        wf_error_set(err, WF_FAILED, "it has no rollouts");
        return NULL;
    }
    json_t *game = wf_tape_game(tensors, prefix, err);
    wf_game_traits traits;
    wf_rollouts *rollouts =
        game && wf_game_traits_load(game, &traits, err) ? wf_rollouts_new(&traits, err) : NULL;
    json_decref(game);
    if (rollouts && add_epochs(rollouts, prefix, tensors, err))
        return rollouts;
    wf_error_prefix(err, "its rollouts are damaged");
    wf_rollouts_unref(rollouts);
    return NULL;
}

wf_dataset *wf_rollouts_dataset(const wf_rollouts *rollouts, wf_error *err)
{
    const wf_game_traits *traits = &rollouts->traits;
    if (wf_observation_frame(traits).count == 0) {
        wf_error_set(err, WF_FAILED,
                     "the observations of %s are %s %s, but a model of frames needs pictures; "
                     "choose a pixel game, such as catch",
                     traits->name, wf_dtype_name(traits->dtype),
                     wf_shape_text(&traits->shape).text);
        return NULL;
    }
    wf_bundle tensors = {0};
    const wf_phrase label = wf_format("rollouts of %s", traits->name);
    wf_dataset *data = pack(rollouts, WF_PACKED_DATA, &tensors, err)
                           ? wf_dataset_unpack(label.text, wf_clips_data.content, &tensors, err)
                           : NULL;
    wf_bundle_clear(&tensors);
    return data;
}

bool wf_dataset_has_rollouts(const wf_dataset *data)
{
    const wf_picture_set *set = wf_dataset_pictures(data);
    return set && wf_rollouts_are_packed(&set->held);
}

wf_rollouts *wf_dataset_rollouts(const wf_dataset *data, wf_error *err)
{
    if (wf_dataset_has_rollouts(data))
        return wf_rollouts_unpack(&wf_dataset_pictures(data)->held, err);
    wf_error_set(err, WF_FAILED, "the data '%s' is no recorded play; make some with collect",
                 data->source);
    return NULL;
}
