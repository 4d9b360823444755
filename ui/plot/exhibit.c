#include "ui/plot/exhibit.h"

#include "ui/plot/film.h"

bool wf_exhibit_has_pictures(const wf_exhibit *exhibit)
{
    for (int i = 0; i < exhibit->count; i++)
        if (exhibit->items[i].kind != WF_MEDIA_TEXT)
            return true;
    return false;
}

bool wf_exhibit_export(const wf_exhibit *exhibit, const char *path, wf_error *err)
{
    wf_film *film = wf_film_open(exhibit, err);
    if (!film)
        return false;
    const wf_figure figure =
        wf_figure_path_is_still(path) ? wf_film_still(film) : wf_film_figure(film);
    const bool ok = wf_figure_export(&figure, NULL, path, err);
    wf_film_free(film);
    return ok;
}
