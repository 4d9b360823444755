#include "ui/plot/overlap.h"

#include <math.h>

enum { BINS = 50, TRIM_COLOR = 4, WIDTH = 900, CHART_HEIGHT = 420, WARNING_HEIGHT = 45 };

/* In shares of the arm, so that a small one shows as well as a large one. */
static void add_arm(wf_plot *plot, const wf_contrast *c, int arm)
{
    double centres[BINS];
    double shares[BINS] = {0};
    const int64_t count = c->propensities[arm].count;
    for (int bin = 0; bin < BINS; bin++)
        centres[bin] = (bin + 0.5) / BINS;
    for (int64_t i = 0; i < count; i++)
        shares[(int)fmin(c->propensities[arm].items[i] * BINS, BINS - 1)] += 100 / (double)count;
    const wf_phrase label = wf_format("%s (%s)", c->names[arm].text, wf_format_count(count).text);
    wf_plot_add_layer(plot, &(wf_layer){WF_MARK_BARS, label.text, BINS, centres, shares,
                                        .width = 1.0 / BINS, .opacity = 0.55});
}

static void add_contrast(wf_plot *plot, const wf_contrast *c, double trim)
{
    const wf_phrase title = wf_format("overlap of %s", wf_contrast_title(c).text);
    const wf_phrase across = wf_format("propensity for %s", c->names[1].text);
    wf_plot_add_chart(plot, &(wf_chart){title.text, .x = {across.text, .from = 0, .to = 1},
                                        .y.label = "% of the arm"});
    wf_plot_set_panel_height(plot, CHART_HEIGHT);
    add_arm(plot, c, 0);
    add_arm(plot, c, 1);
    const wf_phrase label = wf_format("trim at %g (drops %s)", trim,
                                      wf_format_count(c->dropped[0] + c->dropped[1]).text);
    wf_plot_add_layer(plot, &(wf_layer){WF_MARK_RULES, label.text, 2, (double[]){trim, 1 - trim},
                                        .color = TRIM_COLOR});
}

void wf_plot_add_overlap(wf_plot *plot, const wf_effects *effects)
{
    wf_text warnings = {0};
    int count = 0;
    for (int64_t i = 0; i < effects->contrasts.count; i++) {
        const wf_contrast *c = &effects->contrasts.items[i];
        add_contrast(plot, c, effects->trim);
        for (int j = 0; j < c->warning_count; j++)
            wf_text_add(&warnings, "%s%s: %s.", count++ ? "\n" : "", wf_contrast_title(c).text,
                        c->warnings[j].text);
    }
    if (count > 0) {
        wf_plot_add_text(plot, "warning", wf_text_string(&warnings));
        wf_plot_widen(plot);
        wf_plot_set_panel_height(plot, WARNING_HEIGHT * (count + 1));
    }
    wf_plot_set_columns(plot, effects->contrasts.count == 1 ? 1 : 2);
    wf_plot_set_size(plot, WIDTH, 0);
    wf_text_clear(&warnings);
}
