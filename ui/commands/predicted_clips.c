#include "ui/commands/predicted_clips.h"

#include <stdlib.h>

#include "ui/commands/output.h"
#include "ui/dashboard/records.h"

/* Each clip is the inputs, with a sequel. */
typedef struct {
    const wf_predictions *predictions;
    bool abreast;
    wf_tensor *inputs;
    wf_media_list clips;
    WF_LIST(const char *) makers;
    WF_LIST(const wf_spool *) sequels;
} collection;

static bool put_scores(json_t *details, const char *key, const wf_scores *scores, int64_t decode)
{
    if (!scores->values)
        return true;
    json_t *values = json_array();
    bool ok = wf_json_put(details, key, values);
    for (int64_t t = 0; ok && t < scores->frames; t++)
        ok = json_array_append_new(values,
                                   json_real(scores->values[decode * scores->frames + t])) == 0;
    return ok;
}

static bool put_all_scores(json_t *details, const wf_predictions *p, int64_t decode)
{
    return put_scores(details, "psnr", &p->scores[WF_SCORE_PSNR], decode) &&
           put_scores(details, "ssim", &p->scores[WF_SCORE_SSIM], decode) &&
           put_scores(details, "psnr_repeat", &p->repeated[WF_SCORE_PSNR], 0) &&
           put_scores(details, "ssim_repeat", &p->repeated[WF_SCORE_SSIM], 0);
}

/* Its details are those of src/media/summary.h. It has no tint. */
static bool add_clip(collection *c, int64_t decode, bool is_truth, wf_error *err)
{
    const wf_predictions *p = c->predictions;
    const char *role = is_truth ? "truth" : "output";
    const char *maker = wf_intern(wf_format("decode %d", (int)decode + 1).text, err);
    json_t *details =
        json_pack("{ss sI sI}", "role", role, "sample", (json_int_t)(c->abreast ? 0 : decode),
                  "inputs", (json_int_t)p->inputs.count);
    const wf_media clip = {role, 0, WF_MEDIA_CLIP, c->inputs, p->fps, details};
    const bool described = details && (is_truth || put_all_scores(details, p, decode));
    if (!described || !maker || !wf_list_add(&c->makers, maker, err) ||
        !wf_list_add(&c->sequels, is_truth ? p->truth : &p->outputs[decode], err) ||
        !wf_list_add(&c->clips, clip, err)) {
        json_decref(details);
        return wf_fail(err, "out of memory for the presentation");
    }
    wf_tensor_ref(c->inputs);
    return true;
}

bool wf_present_predictions(const wf_predictions *predictions, wf_destination where,
                            const char *remedy, wf_error *err)
{
    const int64_t decodes = predictions->decodes;
    collection c = {predictions, decodes > 1 && decodes <= WF_MAX_MAKERS,
                    wf_frames_to_clip(&predictions->inputs, err)};
    bool ok = c.inputs != NULL;
    for (int64_t i = 0; ok && i < decodes; i++) {
        const bool with_truth = predictions->truth->size > 0 && (i == 0 || !c.abreast);
        ok = add_clip(&c, i, false, err) && (!with_truth || add_clip(&c, i, true, err));
    }
    wf_exhibit exhibit = {predictions->title, c.clips.items, (int)c.clips.count,
                          .makers = c.abreast ? c.makers.items : NULL, .sequels = c.sequels.items};
    wf_choice_shape(&predictions->shape, &exhibit);
    ok = ok && wf_present_exhibit_at(&exhibit, where, remedy, err);
    free(c.makers.items);
    free(c.sequels.items);
    wf_media_list_clear(&c.clips);
    wf_tensor_unref(c.inputs);
    return ok;
}
