#include "ui/plot/exhibit.h"

#include "src/media/writer.h"
#include "ui/plot/film.h"

bool wf_exhibit_has_pictures(const wf_exhibit *exhibit)
{
    for (int i = 0; i < exhibit->count; i++)
        if (exhibit->items[i].kind != WF_MEDIA_TEXT)
            return true;
    return false;
}

wf_tensor *wf_exhibit_pixels(const wf_exhibit *exhibit, int item, wf_error *err)
{
    wf_tensor *start = exhibit->items[item].data;
    const wf_spool *sequel = exhibit->sequels ? exhibit->sequels[item] : NULL;
    wf_frames all;
    if (!sequel)
        return wf_tensor_ref(start);
    if (!wf_frames_of(start, &all, err))
        return NULL;
    all.pixels = NULL;
    all.count += sequel->size / wf_frame_bytes(&all);
    wf_tensor *clip = wf_frames_to_clip(&all, err);
    if (!clip)
        return NULL;
    const size_t held = (size_t)wf_tensor_bytes(start);
    wf_spool_read(sequel, 0, sequel->size,
                  mempcpy(wf_tensor_edit(clip), wf_tensor_data(start), held));
    return clip;
}

/* A presentation counts its frames, so it may lose none to a format that cannot keep up. */
static bool suit_rate(wf_exhibit *exhibit, const char *path, wf_error *err)
{
    wf_error ignored;
    const wf_video_format *format = wf_video_format_of(path, &ignored);
    if (!format || format->pixels != WF_PIXELS_INDEXED)
        return true;
    exhibit->most_fps = WF_MAX_GIF_FPS;
    return exhibit->fps <= WF_MAX_GIF_FPS ||
           wf_fail_as(err, WF_BAD_USAGE,
                      "a GIF plays at most %d frames a second, not %g; ask for fewer, or write an "
                      ".mp4",
                      WF_MAX_GIF_FPS, exhibit->fps);
}

bool wf_exhibit_export(const wf_exhibit *exhibit, const char *path, wf_error *err)
{
    wf_exhibit suited = *exhibit;
    wf_film *film = suit_rate(&suited, path, err) ? wf_film_open(&suited, err) : NULL;
    if (!film)
        return false;
    const wf_figure figure =
        wf_figure_path_is_still(path) ? wf_film_still(film) : wf_film_figure(film);
    const bool ok = wf_figure_export(&figure, NULL, path, err);
    wf_film_free(film);
    return ok;
}
