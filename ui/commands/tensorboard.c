#include "ui/commands/tensorboard.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>

#include "src/base/draft.h"
#include "src/base/system.h"
#include "ui/commands/events.h"
#include "ui/commands/output.h"

typedef struct {
    wf_store *store;
    const wf_run_info *run;
    int64_t began; /* seconds since 1970 */
    wf_text file;
} writing;

static int64_t time_of(const char *created)
{
    struct tm parts = {0};
    return strptime(created, "%Y-%m-%dT%H:%M:%SZ", &parts) ? timegm(&parts) : 0;
}

/* The store has no time for each point, so the run's is spread evenly over its steps. */
static wf_event event_at(const writing *w, const char *name, int64_t step)
{
    const double share = (double)step / (double)wf_max_i64(w->run->step, 1);
    return (wf_event){name, step, (double)w->began + share * w->run->seconds};
}

static bool add_metric(writing *w, const char *name, wf_error *err)
{
    wf_curve curve = {0};
    const bool ok = wf_store_read_curve(w->store, w->run->id, name, &curve, err);
    for (int64_t i = 0; ok && i < curve.count; i++)
        wf_events_add_scalar(&w->file, event_at(w, name, curve.steps[i]), curve.values[i]);
    wf_curve_clear(&curve);
    return ok;
}

static bool add_sample(writing *w, const wf_media *item, wf_error *err)
{
    const wf_event event = event_at(w, item->name, item->step);
    wf_frames frames;
    if (item->kind == WF_MEDIA_TEXT)
        wf_events_add_text(&w->file, event, wf_tensor_data(item->data),
                           wf_tensor_bytes(item->data));
    else if (wf_frames_of(item->data, &frames, err) && wf_frames_check_visible(&frames, err))
        wf_events_add_image(&w->file, event, &frames);
    else
        return false;
    return !wf_interrupt_requested() || wf_fail_as(err, WF_INTERRUPTED, "interrupted");
}

static bool add_media(writing *w, wf_error *err)
{
    json_t *media = wf_store_list_media(w->store, w->run->id, err);
    bool ok = media != NULL;
    for (size_t i = 0; ok && i < json_array_size(media); i++) {
        const json_t *entry = json_array_get(media, i);
        wf_media item;
        ok = wf_store_read_media(w->store, w->run->id, wf_json_string(entry, "name"),
                                 wf_json_integer(entry, "step"), &item, err) &&
             add_sample(w, &item, err);
        wf_media_clear(&item);
    }
    json_decref(media);
    return ok;
}

static bool save(const writing *w, const char *folder, wf_error *err)
{
    if (w->file.failed)
        return wf_fail(err, "out of memory while writing the events");
    if (mkdir(folder, 0777) != 0 && errno != EEXIST)
        return wf_fail(err, "cannot make the folder '%s': %s", folder, strerror(errno));
    wf_text name = {0};
    wf_text_add(&name, "%s/events.out.tfevents.%" PRId64 ".weft.%" PRId64, folder, w->began,
                w->run->id);
    char *path = wf_text_take(&name, err);
    const bool ok = path && wf_write_file(path, w->file.bytes, (size_t)w->file.length, err);
    free(path);
    return ok;
}

bool wf_tensorboard_export(wf_store *store, int64_t id, const char *folder, wf_error *err)
{
    wf_run_list runs = {0};
    if (!wf_store_list_runs(store, id, &runs, err))
        return false;
    writing w = {store, runs.items, time_of(runs.items->created)};
    wf_events_begin(&w.file, (double)w.began);
    bool ok = true;
    for (int64_t i = 0; ok && i < w.run->figure_count; i++)
        ok = add_metric(&w, w.run->figures[i].name, err);
    ok = ok && add_media(&w, err) && save(&w, folder, err);
    wf_text_clear(&w.file);
    wf_run_list_clear(&runs);
    return ok;
}
