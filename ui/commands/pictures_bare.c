/* Stored pictures in files of their own, to the pixel. */
#include <inttypes.h>
#include <stdlib.h>

#include "src/media/series.h"
#include "src/media/writer.h"
#include "ui/commands/output.h"
#include "ui/commands/picture_loading.h"
#include "ui/commands/pictures.h"

typedef struct {
    const wf_picture_choice *choice;
    const char *path;
    const char *role; /* NULL for any */
} request;

/* Unless a role is asked for, a summary's film is its output clip, and its still the strip. */
static const char *choose_role(const wf_media_list *media, const wf_picture_choice *choice,
                               const char *path)
{
    if (choice->only)
        return wf_choice_has_role(choice) ? choice->only : NULL;
    for (int64_t i = 0; i < media->count; i++)
        if (wf_same(wf_picture_role(&media->items[i]), "output"))
            return wf_figure_path_is_still(path) ? "strip" : "output";
    return NULL;
}

static bool is_wanted(const request *r, const wf_media *item)
{
    return !r->role || (wf_same(wf_picture_role(item), r->role) &&
                        (r->choice->sample || wf_json_integer(item->details, "sample") == 0));
}

/* "a-3.gif" for "a.gif", or "a-3/" for "a/". For free(). */
static char *numbered(const char *path, int64_t number, wf_error *err)
{
    const char *end = path + strlen(path);
    if (!wf_series_names_folder(path))
        end = strrchr(path, '.');
    else if (end[-1] == '/')
        end--;
    wf_text name = {0};
    wf_text_add(&name, "%.*s-%" PRId64 "%s", (int)(end - path), path, number, end);
    return wf_text_take(&name, err);
}

bool wf_finish_bare(wf_video_writer *writer, const char *path, wf_error *err)
{
    if (!wf_video_writer_finish(writer, err))
        return false;
    const wf_phrase warning = wf_video_writer_warning(writer);
    if (*warning.text)
        wf_print_note("warning: '%s': %s", path, warning.text);
    return true;
}

static bool write_item(const request *r, const wf_media *item, bool alone, wf_error *err)
{
    wf_exhibit shape = {.fps = item->fps > 0 ? item->fps : WF_USUAL_FPS};
    wf_choice_shape(r->choice, &shape);
    const int64_t sample = wf_min_i64(wf_json_integer(item->details, "sample"), INT32_MAX);
    char *own = alone ? NULL : numbered(r->path, sample + 1, err);
    const char *path = alone ? r->path : own;
    wf_frames frames;
    wf_video_writer *writer = path ? wf_video_writer_open(path, shape.fps, 0, err) : NULL;
    const bool ok = writer && wf_frames_of(item->data, &frames, err) &&
                    wf_video_writer_add(writer, &frames, err) && wf_finish_bare(writer, path, err);
    wf_video_writer_free(writer);
    if (ok)
        wf_print_note("wrote %s from '%s'", path, item->name);
    free(own);
    return ok;
}

static bool write_items(const request *r, int64_t id, const wf_media_list *media, wf_error *err)
{
    int64_t count = 0;
    for (int64_t i = 0; i < media->count; i++)
        count += is_wanted(r, &media->items[i]);
    if (count == 0)
        return wf_fail(err, "run %" PRId64 " stored no %s at that step", id, r->role);
    if (count > 1 && !r->role)
        return wf_fail(err,
                       "run %" PRId64 " has %" PRId64 " pictures at that step, such as '%s' and "
                       "'%s'; pick one with 'only'",
                       id, count, media->items[0].name, media->items[1].name);
    bool ok = true;
    for (int64_t i = 0; ok && i < media->count; i++)
        ok = !is_wanted(r, &media->items[i]) || write_item(r, &media->items[i], count == 1, err);
    return ok;
}

bool wf_pictures_export_bare(wf_session *session, int64_t id, const wf_picture_choice *choice,
                             const char *path, wf_error *err)
{
    wf_portfolio portfolio = {session->store, id};
    wf_media_list media = {0};
    const bool ok =
        wf_picture_choice_check(choice, err) &&
        (!choice->fps || !wf_figure_path_is_still(path) ||
         wf_fail_as(err, WF_BAD_USAGE, "a still has no fps; leave it out")) &&
        wf_portfolio_open(&portfolio, session, choice, 1, err) &&
        wf_portfolio_load(&portfolio, portfolio.steps.items[0], choice, &media, err) &&
        write_items(&(request){choice, path, choose_role(&media, choice, path)}, id, &media, err);
    wf_media_list_clear(&media);
    wf_portfolio_clear(&portfolio);
    return ok;
}
