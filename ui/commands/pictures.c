#include "ui/commands/pictures.h"

#include <inttypes.h>
#include <stdlib.h>

#include "ui/commands/output.h"
#include "ui/commands/present.h"

/* What an exhibit borrows. */
typedef struct {
    wf_phrase title;
    WF_LIST(wf_media) media;
} pictures;

static bool is_picture(const json_t *entry)
{
    return !wf_same(wf_json_string(entry, "kind"), "text");
}

int64_t wf_pictures_step(const json_t *media)
{
    int64_t step = -1;
    for (size_t i = 0; i < json_array_size(media); i++)
        if (is_picture(json_array_get(media, i)))
            step = wf_max_i64(step, wf_json_integer(json_array_get(media, i), "step"));
    return step;
}

static bool add_picture(wf_store *store, int64_t id, const char *name, int64_t step,
                        pictures *found, wf_error *err)
{
    wf_media item;
    if (wf_store_read_media(store, id, name, step, &item, err) &&
        wf_list_add(&found->media, item, err))
        return true;
    wf_media_clear(&item);
    return false;
}

static bool set_title(wf_store *store, int64_t id, int64_t step, pictures *found, wf_error *err)
{
    wf_run_list runs = {0};
    if (!wf_store_list_runs(store, id, &runs, err))
        return false;
    wf_text model = {0};
    wf_text_add_inline(&model, wf_format("%.80s", runs.items[0].model).text);
    found->title =
        wf_format("%s, run %" PRId64 ", step %" PRId64, wf_text_string(&model), id, step);
    wf_text_clear(&model);
    wf_run_list_clear(&runs);
    return true;
}

/* Clear `found` whatever the outcome. */
static bool load(wf_session *session, int64_t id, pictures *found, wf_error *err)
{
    json_t *media = wf_store_list_media(session->store, id, err);
    if (!media)
        return false;
    const int64_t step = wf_pictures_step(media);
    bool ok =
        step >= 0 || wf_fail(err, "run %" PRId64 " has no images or clips; for its numbers: %s", id,
                             wf_session_advice(session, "export %" PRId64 " FILE.csv", id).text);
    for (size_t i = 0; ok && i < json_array_size(media); i++) {
        const json_t *entry = json_array_get(media, i);
        if (is_picture(entry) && wf_json_integer(entry, "step") == step)
            ok = add_picture(session->store, id, wf_json_string(entry, "name"), step, found, err);
    }
    json_decref(media);
    return ok && set_title(session->store, id, step, found, err);
}

static wf_exhibit exhibit_of(const pictures *found)
{
    return (wf_exhibit){found->title.text, found->media.items, (int)found->media.count};
}

static void clear(pictures *found)
{
    for (int64_t i = 0; i < found->media.count; i++)
        wf_media_clear(&found->media.items[i]);
    free(found->media.items);
}

bool wf_pictures_export(wf_session *session, int64_t id, const char *path, wf_error *err)
{
    pictures found = {0};
    bool ok = load(session, id, &found, err);
    const wf_exhibit exhibit = exhibit_of(&found);
    ok = ok && wf_exhibit_export(&exhibit, path, err);
    clear(&found);
    return ok;
}

bool wf_pictures_play(wf_session *session, int64_t id, wf_error *err)
{
    const wf_phrase remedy =
        wf_format("use %s", wf_session_advice(session, "export %" PRId64 " FILE.mp4", id).text);
    pictures found = {0};
    bool ok = load(session, id, &found, err);
    const wf_exhibit exhibit = exhibit_of(&found);
    ok = ok && wf_present_exhibit(&exhibit, remedy.text, err);
    clear(&found);
    return ok;
}
