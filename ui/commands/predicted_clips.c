#include "ui/commands/predicted_clips.h"

#include <stdlib.h>

#include "ui/commands/output.h"
#include "ui/dashboard/records.h"

typedef struct {
    wf_media_list clips;
    double fps;
    int64_t sample;
    const char *maker;
    WF_LIST(const char *) makers; /* of each clip */
} collection;

static bool keep_clip(void *context, const char *name, wf_tensor *pixels, json_t *details,
                      wf_error *err)
{
    collection *kept = context;
    if (wf_same(wf_json_string(details, "role"), "strip"))
        return true;
    const wf_media clip = {wf_intern(name, err), 0, WF_MEDIA_CLIP, pixels, kept->fps, details};
    if (!wf_json_put(details, "sample", json_integer(kept->sample)))
        return wf_fail(err, "out of memory");
    if (!clip.name || !wf_list_add(&kept->makers, kept->maker, err) ||
        !wf_list_add(&kept->clips, clip, err))
        return false;
    wf_tensor_ref(pixels);
    json_incref(details);
    return true;
}

/* With no tint, since the presentation draws borders of its own. */
static bool collect(collection *kept, wf_continuation sample, wf_error *err)
{
    const wf_clip_summary summary = {"decode_0", 0, 1, sample.targets.count > 0, keep_clip, kept};
    if (!summary.with_truth)
        sample.targets = wf_frames_slice(&sample.outputs, 0, 0);
    return wf_clip_summary_emit(&summary, &sample, 1, err);
}

bool wf_present_predictions(const wf_predictions *predictions, wf_destination where,
                            const char *remedy, wf_error *err)
{
    collection kept = {.fps = predictions->fps};
    const bool abreast =
        predictions->are_decodes && predictions->count > 1 && predictions->count <= WF_MAX_MAKERS;
    bool ok = true;
    for (int64_t i = 0; ok && i < predictions->count; i++) {
        kept.sample = abreast ? 0 : i;
        kept.maker = wf_intern(wf_format("decode %d", (int)i + 1).text, err);
        ok = kept.maker && collect(&kept, predictions->samples[i], err);
    }
    const wf_exhibit exhibit = {predictions->title, kept.clips.items, (int)kept.clips.count,
                                .makers = abreast ? kept.makers.items : NULL};
    ok = ok && wf_present_exhibit_at(&exhibit, where, remedy, err);
    free(kept.makers.items);
    wf_media_list_clear(&kept.clips);
    return ok;
}
