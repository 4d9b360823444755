#include "ui/plot/terminal.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "src/base/memory.h"
#include "src/base/names.h"

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value ? value : "";
}

/* By its name, since a locale that a remote login passes on is often not installed. */
static bool locale_is_utf8(void)
{
    const char *locale = variable("LC_ALL");
    locale = *locale ? locale : variable("LC_CTYPE");
    locale = *locale ? locale : variable("LANG");
    return strcasestr(locale, "utf-8") || strcasestr(locale, "utf8");
}

wf_terminal wf_terminal_of(int stream)
{
    wf_terminal terminal = {.unicode = locale_is_utf8(), .columns = 80, .rows = 24};
    terminal.redraws = isatty(stream) && !wf_same(variable("TERM"), "dumb");
    const char *depth = variable("COLORTERM");
    if (terminal.redraws && !*variable("NO_COLOR"))
        terminal.colors =
            wf_same(depth, "truecolor") || wf_same(depth, "24bit") ? WF_TRUE_COLORS : WF_256_COLORS;
    struct winsize size;
    if (ioctl(stream, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 && size.ws_row > 0) {
        terminal.columns = size.ws_col;
        terminal.rows = size.ws_row;
    }
    return terminal;
}

const char *wf_style_code(int stream, wf_style style)
{
    static const char *const codes[] = {
        [WF_STYLE_PLAIN] = "\033[0m",      [WF_STYLE_HEADING] = "\033[1m",
        [WF_STYLE_FAINT] = "\033[2m",      [WF_STYLE_PROMPT] = "\033[1;36m",
        [WF_STYLE_WARNING] = "\033[1;33m", [WF_STYLE_ERROR] = "\033[1;31m",
    };
    return wf_terminal_of(stream).colors == WF_NO_COLORS ? "" : codes[style];
}

static double mean_of_run(const double *values, int64_t count, int64_t runs, int64_t run)
{
    const int64_t first = run * count / runs;
    const int64_t end = (run + 1) * count / runs;
    double mean = 0;
    for (int64_t i = first; i < end; i++)
        mean += values[i] / (double)(end - first);
    return mean;
}

void wf_text_add_sparkline(wf_text *out, const wf_terminal *terminal, const double *values,
                           int64_t count, int cells)
{
    static const char *const blocks[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    static const char *const marks[] = {"_", ".", ",", "-", "=", "+", "*", "#"};
    const int64_t runs = wf_min_i64(count, cells);
    double low = INFINITY;
    double high = -INFINITY;
    for (int64_t run = 0; run < runs; run++) {
        const double mean = mean_of_run(values, count, runs, run);
        low = isfinite(mean) ? fmin(low, mean) : low;
        high = isfinite(mean) ? fmax(high, mean) : high;
    }
    for (int64_t run = 0; run < runs; run++) {
        const double mean = mean_of_run(values, count, runs, run);
        const double share = (mean / 2 - low / 2) / (high / 2 - low / 2); /* NaN if all are alike */
        const long level = lround(fmin(fmax(share, 0), 1) * (WF_COUNT(blocks) - 1));
        wf_text_add(out, "%s", isfinite(mean) ? (terminal->unicode ? blocks : marks)[level] : "!");
    }
}
