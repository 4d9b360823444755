/* The commands `decode` and `predict` on a model of images. */
#include "ui/commands/drawing.h"
#include "ui/commands/model_commands.h"
#include "ui/commands/pictures.h"

#define WHAT "a model of images"
#define SHARED_FLAGS                                                                           \
    "--from", "--outputs", "--class", "--given", "--limit", "--temperature", "--seed", "--to", \
        "--bare", "--mesh", "--layout"

static bool read_flag(const wf_drawing *d, const wf_parameter *flag, const char *value,
                      wf_error *err)
{
    static const char *const options[][2] = {
        {"--class", "class"},
        {"--prompt", "class"},
        {"--given", "given"},
        {"--outputs", "outputs"},
        {"--temperature", "temperature"},
        {"--top-k", "top_k"},
        {"--top-p", "top_p"},
        {"--limit", "limit"},
        {"--seed", "seed"},
        {"--bare", "bare"},
    };
    for (int i = 0; i < WF_COUNT(options); i++) {
        if (!wf_same(flag->name, options[i][0]))
            continue;
        if (wf_drawing_has(d, options[i][1]))
            return wf_fail(err, "%s is given twice; keep one of them", options[i][1]);
        return wf_config_assign(d->options, options[i][1],
                                flag->type == WF_ARG_SWITCH ? "true" : value, err);
    }
    return true;
}

static bool read_request(wf_drawing *d, const wf_arguments *arguments, const char *overrides,
                         wf_error *err)
{
    d->from = wf_argument_text(arguments, "--from");
    d->to = wf_argument_text(arguments, "--to");
    d->remedy = "add --to FILE.png";
    d->mesh = wf_argument_text(arguments, "--mesh");
    d->layout = wf_argument_text(arguments, "--layout");
    bool ok = wf_config_set(d->options, overrides, err);
    for (int i = 0; ok && i < WF_MAX_PARAMETERS; i++)
        ok = !arguments->values[i] ||
             read_flag(d, &arguments->command->parameters[i], arguments->values[i], err);
    if (!ok)
        err->status = WF_BAD_USAGE;
    return ok;
}

static bool draw_once(wf_drawing *d, wf_error *err)
{
    if (!wf_drawing_open(d, err) || !wf_drawing_draw(d, err) || !wf_drawing_deliver(d, true, err))
        return false;
    const bool displayed = wf_config_boolean(d->options, "display_decoded_images");
    wf_pictures_wait(d->session, (wf_destination){displayed ? NULL : d->to});
    return true;
}

static bool draw_each_line(wf_drawing *d, wf_error *err)
{
    if (d->from || d->split || wf_drawing_has(d, "class"))
        return wf_fail_as(err, WF_BAD_USAGE,
                          "--interactive takes its classes and pictures from the lines typed");
    return wf_drawing_open(d, err) && wf_draw_interactively(d, err);
}

static bool decode(wf_session *session, int64_t id, const wf_arguments *arguments, wf_error *err)
{
    const char *const *flags = WF_WORDS(SHARED_FLAGS, "--top-k", "--top-p", "--prompt", "--split",
                                        "--data", "--interactive", "--hparams");
    const bool loops = wf_argument_given(arguments, "--interactive");
    wf_drawing d = {.split = wf_argument_text(arguments, "--split"),
                    .data = wf_argument_text(arguments, "--data")};
    const bool ok = wf_drawing_begin(&d, session, id, err) &&
                    wf_arguments_within(arguments, flags, WHAT, err) &&
                    read_request(&d, arguments, wf_argument_text(arguments, "--hparams"), err) &&
                    (loops ? draw_each_line : draw_once)(&d, err);
    wf_drawing_clear(&d);
    return ok;
}

/* With no picture, it completes held-out ones. */
static bool predict(wf_session *session, int64_t id, const wf_arguments *arguments, wf_error *err)
{
    wf_drawing d = {.split = wf_argument_given(arguments, "--from") ? NULL : "val"};
    const bool ok = wf_drawing_begin(&d, session, id, err) &&
                    wf_arguments_within(arguments, WF_WORDS(SHARED_FLAGS), WHAT, err) &&
                    read_request(&d, arguments, NULL, err) && draw_once(&d, err);
    wf_drawing_clear(&d);
    return ok;
}

static bool check(const wf_recipe *recipe, const wf_predict_request *request, wf_error *err)
{
    (void)recipe;
    if (request->to && !wf_drawing_check_format(request->to, err))
        return false;
    if (!request->from)
        return true;
    wf_clip *clip = wf_clip_open(request->from, &(wf_read_options){0}, 0, &(wf_phrase){0}, err);
    const bool ok = clip != NULL;
    wf_clip_unref(clip);
    return ok;
}

const wf_model_commands wf_image_commands = {"images", decode, predict, check};
