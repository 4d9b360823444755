#include "src/run/figures.h"

#include <math.h>

#include "src/base/names.h"

static wf_figure *find(const wf_figures *figures, const char *name)
{
    for (int64_t i = 0; i < figures->count; i++)
        if (wf_same(figures->items[i].name, name))
            return &figures->items[i];
    return NULL;
}

bool wf_figures_add(wf_figures *figures, const char *name, double value, wf_error *err)
{
    wf_figure *known = find(figures, name);
    if (known) {
        known->count++;
        known->value += (value - known->value) / (double)known->count;
        return true;
    }
    const wf_figure figure = {wf_intern(name, err), value, 1};
    return figure.name && wf_list_add(figures, figure, err);
}

double wf_figures_get(const wf_figures *figures, const char *name)
{
    const wf_figure *figure = find(figures, name);
    return figure ? figure->value : NAN;
}

bool wf_figures_record(const wf_figures *figures, const wf_recorder *recorder, const char *prefix,
                       int64_t step, wf_error *err)
{
    for (int64_t i = 0; i < figures->count; i++) {
        const wf_figure *figure = &figures->items[i];
        const char *name =
            *prefix ? wf_intern(wf_format("%s%s", prefix, figure->name).text, err) : figure->name;
        if (!name || !recorder->metric(recorder->context, name, step, figure->value, err))
            return false;
    }
    return true;
}
