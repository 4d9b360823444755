#include "ui/plot/exhibit.h"

#include "ui/plot/reel.h"

bool wf_exhibit_has_pictures(const wf_exhibit *exhibit)
{
    for (int i = 0; i < exhibit->count; i++)
        if (exhibit->items[i].kind != WF_MEDIA_TEXT)
            return true;
    return false;
}

bool wf_exhibit_can_export(const char *path)
{
    return wf_figure_can_export(path);
}

bool wf_exhibit_export(const wf_exhibit *exhibit, const char *path, wf_error *err)
{
    wf_reels reels;
    if (!wf_reels_gather(&reels, exhibit, err))
        return false;
    const wf_figure figure =
        wf_figure_path_is_still(path) ? wf_sheet_figure(&reels) : wf_film_figure(&reels);
    const bool ok = wf_figure_export(&figure, NULL, path, err);
    wf_reels_clear(&reels);
    return ok;
}
