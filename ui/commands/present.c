#include "ui/commands/present.h"

#include <unistd.h>

#include "ui/commands/output.h"
#include "ui/commands/progress.h"
#include "ui/viewer/viewer.h"

static bool print_plot(const wf_plot *plot, wf_error *err)
{
    const wf_terminal terminal = wf_terminal_of(STDOUT_FILENO);
    wf_text out = {0};
    wf_text_add_plot(&out, &terminal, plot);
    return wf_print(&out, err);
}

bool wf_present(const wf_plot *plot, wf_destination where, const char *remedy, wf_error *err)
{
    if (!wf_plot_check(plot, err))
        return false;
    if (where.to)
        return wf_plot_export(plot, where.to, err);
    if (where.terminal)
        return print_plot(plot, err);
    const bool display = wf_viewer_has_display();
    wf_error refusal = {0};
    if (display && wf_viewer_show_plot(plot, "", &refusal))
        return true;
    if (refusal.status == WF_INTERRUPTED)
        return wf_fail_as(err, WF_INTERRUPTED, "%s", refusal.message);
    if (!print_plot(plot, err))
        return false;
    if (display)
        wf_print_note("no window would open (%s); for a file, %s", refusal.message, remedy);
    else
        wf_print_note("there is no display; for a file, %s", remedy);
    return true;
}

bool wf_present_exhibit(const wf_exhibit *exhibit, const char *remedy, wf_error *err)
{
    return wf_present_exhibit_at(exhibit, (wf_destination){0}, remedy, err);
}

static bool write_exhibit(wf_exhibit exhibit, const char *path, wf_error *err)
{
    wf_meter meter = {0};
    const wf_watcher watcher = wf_meter_watcher(&meter);
    exhibit.watcher = &watcher;
    const bool ok = wf_exhibit_export(&exhibit, path, err);
    wf_meter_finish(&meter);
    return ok;
}

bool wf_present_exhibit_at(const wf_exhibit *exhibit, wf_destination where, const char *remedy,
                           wf_error *err)
{
    if (where.to)
        return write_exhibit(*exhibit, where.to, err);
    wf_plot plot = {0};
    wf_plot_add_exhibit(&plot, exhibit);
    const bool ok = wf_present(&plot, where, remedy, err);
    wf_plot_clear(&plot);
    return ok;
}
