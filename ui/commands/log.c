/* The commands new and log. */
#include <inttypes.h>
#include <stdlib.h>

#include "src/base/system.h"
#include "storage/catalog.h"
#include "ui/commands/kinds.h"
#include "ui/commands/organize.h"
#include "ui/commands/output.h"
#include "ui/commands/rows.h"

static bool refuse_to_compute(wf_run *run, wf_error *err)
{
    return wf_check_computes(run->recipe, err);
}

static const wf_run_kind log_kind = {.name = WF_LOG_KIND, .execute = refuse_to_compute};

const wf_kind_traits wf_log_traits = {.kind = &log_kind};

bool wf_session_create_run(wf_session *session, const char *name, json_t *settings,
                           const wf_bundle *tensors, int64_t *id, wf_error *err)
{
    wf_recipe recipe = {.config = json_incref(settings)};
    char **const fields[] = {&recipe.kind, &recipe.name, &recipe.version, &recipe.source};
    const char *const values[] = {WF_LOG_KIND, name, wf_version(), wf_text_string(&session->typed)};
    bool ok = true;
    for (int i = 0; ok && i < WF_COUNT(fields); i++) {
        *fields[i] = values[i] ? wf_copy_string(values[i], err) : NULL;
        ok = *fields[i] || !values[i];
    }
    for (int64_t i = 0; ok && tensors && i < tensors->count; i++)
        ok = wf_bundle_put(&recipe.tensors, tensors->items[i].name, tensors->items[i].tensor, err);
    wf_recording *recording = ok ? wf_recording_new(session->store, 0, err) : NULL;
    ok = recording != NULL;
    if (ok) {
        const wf_recorder recorder = wf_recording_recorder(recording);
        ok = recorder.begin(recorder.context, &recipe, 0, err) &&
             recorder.end(recorder.context, 0, &(wf_error){0}, err);
        *id = wf_recording_id(recording);
    }
    wf_recording_free(recording);
    wf_recipe_clear(&recipe);
    return ok;
}

/* Takes over the data, which is NULL if making it failed. */
static bool log_media(wf_store *store, int64_t id, wf_media media, wf_error *err)
{
    const bool ok = media.data && wf_store_log_media(store, id, &media, err);
    wf_tensor_unref(media.data);
    return ok;
}

bool wf_log_text(wf_store *store, int64_t id, const char *name, int64_t step, const char *bytes,
                 int64_t length, wf_error *err)
{
    const wf_shape shape = {1, {{"byte", length}}};
    wf_tensor *data = wf_tensor_new(WF_UINT8, &shape, bytes, err);
    return log_media(store, id, (wf_media){name, step, WF_MEDIA_TEXT, data}, err);
}

bool wf_log_clip(wf_store *store, int64_t id, const char *name, int64_t step, wf_clip *clip,
                 wf_error *err)
{
    if (wf_clip_size(clip).count > 1) {
        wf_tensor *data = wf_clip_tensor(clip, err);
        return log_media(store, id, (wf_media){name, step, WF_MEDIA_CLIP, data, wf_clip_fps(clip)},
                         err);
    }
    wf_frames frame;
    if (!wf_clip_frame(clip, 0, &frame, err))
        return false;
    const wf_shape shape = {
        3, {{"height", frame.height}, {"width", frame.width}, {"channel", frame.channels}}};
    wf_tensor *data = wf_tensor_new(WF_UINT8, &shape, frame.pixels, err);
    return log_media(store, id, (wf_media){name, step, WF_MEDIA_IMAGE, data}, err);
}

/* A new reference to what the word spells. */
static json_t *read_value(const char *word)
{
    json_t *value = json_loads(word, JSON_DECODE_ANY, NULL);
    return value ? value : wf_json_text(word, (int64_t)strlen(word));
}

static bool read_settings(const char *text, json_t *settings, wf_error *err)
{
    char *copy = wf_copy_string(text, err);
    bool ok = copy != NULL;
    for (char *rest = copy; ok && rest;) {
        char *value = strsep(&rest, ",");
        const char *name = strsep(&value, "=");
        name += strspn(name, " ");
        if (value && name[0])
            ok = wf_json_put(settings, name, read_value(value)) || wf_fail(err, "out of memory");
        else
            ok = wf_fail_as(err, WF_BAD_USAGE, "write each setting as name=value, not '%.200s'",
                            name);
    }
    free(copy);
    return ok;
}

static bool create(wf_session *session, const wf_arguments *arguments, wf_error *err)
{
    const char *hparams = wf_argument_text(arguments, "--hparams");
    json_t *settings = json_object();
    int64_t id = 0;
    const bool ok = (!hparams || read_settings(hparams, settings, err)) &&
                    wf_session_create_run(session, wf_argument_text(arguments, "NAME"), settings,
                                          NULL, &id, err);
    json_decref(settings);
    if (!ok)
        return false;
    wf_text out = {0};
    wf_text_add(&out, "%" PRId64 "\n", id);
    return wf_print(&out, err);
}

const wf_command wf_command_new = {
    .name = "new",
    .help = "make an empty run to log into, and print its id",
    .example = "new baseline --hparams method=bigram,smoothing=0.5",
    .parameters = {{"NAME", WF_ARG_TEXT, NULL, "a name to find the run by"},
                   {"--hparams", WF_ARG_TEXT, "K=V,...", "settings of your own, to compare by"}},
    .run = create,
};

static bool log_file(wf_store *store, int64_t id, const char *name, int64_t step, const char *path,
                     wf_error *err)
{
    wf_phrase warning = {0};
    wf_clip *clip = wf_clip_open(path, &(wf_read_options){0}, 0, &warning, err);
    if (warning.text[0])
        wf_print_note("warning: %s", warning.text);
    const bool ok = clip && wf_log_clip(store, id, name, step, clip, err);
    wf_clip_unref(clip);
    return ok;
}

static bool log_number(wf_store *store, int64_t id, const char *name, int64_t step,
                       const char *word, wf_error *err)
{
    char *end = NULL;
    const double value = strtod(word, &end);
    if (end == word || *end)
        return wf_fail_as(err, WF_BAD_USAGE, "'%.200s' is not a number; for text, use --text",
                          word);
    return wf_store_log_at(store, id, name, step, value, err);
}

static bool log_value(wf_session *session, const wf_arguments *arguments, wf_error *err)
{
    const char *name = wf_argument_text(arguments, "NAME");
    const char *text = wf_argument_text(arguments, "--text");
    const char *path = wf_argument_text(arguments, "--from");
    const int64_t step = wf_argument_integer(arguments, "--step", WF_LATEST);
    if (arguments->rest_count + (text != NULL) + (path != NULL) != 1)
        return wf_fail_as(err, WF_BAD_USAGE,
                          "log takes one thing: a number, --text TEXT or --from FILE (see %shelp "
                          "log)",
                          wf_session_prefix(session));
    int64_t id = 0;
    if (!wf_argument_run(session, arguments, &id, err))
        return false;
    if (text)
        return wf_log_text(session->store, id, name, step, text, (int64_t)strlen(text), err);
    return path ? log_file(session->store, id, name, step, path, err)
                : log_number(session->store, id, name, step, arguments->rest[0], err);
}

/* The number is a WF_ARG_REST so that "-inf" is not taken for a flag. */
const wf_command wf_command_log = {
    .name = "log",
    .help = "add your own number, text, image or clip to a run",
    .example = "log last bleu 21.3 --step 500",
    .parameters = {WF_PARAMETER_RUN,
                   {"NAME", WF_ARG_TEXT, NULL, "what to call it", .required = true},
                   {"NUMBER", WF_ARG_REST, NULL, "its value, which may be nan, inf or -inf"},
                   {"--text", WF_ARG_TEXT, "TEXT", "log text instead"},
                   {"--from", WF_ARG_PATH, "FILE", "log an image or a video instead"},
                   {"--step", WF_ARG_WHOLE, "N",
                    "by default the run's own; in a run made by 'new', the next"}},
    .run = log_value,
};
