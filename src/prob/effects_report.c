/* Effects as text and as JSON. */
#include <math.h>

#include "src/prob/effects.h"

#define Z_95 1.959963984540054

static const char *const estimands[WF_ESTIMANDS] = {"ate", "att"};
static const char *const estimators[WF_ESTIMATORS] = {
    [WF_UNADJUSTED] = "unadjusted", [WF_Q_ONLY] = "q_only",
    [WF_PLUGIN] = "plugin",         [WF_IPTW] = "iptw",
    [WF_AIPTW] = "aiptw",           [WF_TMLE] = "tmle",
};

wf_phrase wf_contrast_title(const wf_contrast *contrast)
{
    return wf_format("%s against %s", contrast->names[1].text, contrast->names[0].text);
}

/* How all the numbers of a table are written. */
typedef struct {
    int width;
    int decimals;
} notation;

static notation notation_of(const wf_contrast *c)
{
    double largest = 0;
    for (int of = 0; of < WF_ESTIMANDS; of++)
        for (const wf_effect *e = c->estimates.of[of]; e < c->estimates.of[of] + WF_ESTIMATORS; e++)
            largest = fmax(largest, fabs(e->value) + (isnan(e->se) ? 0 : Z_95 * e->se));
    const int decimals = (int)fmin(fmax(2 - floor(log10(largest / 2)), 0), largest > 0 ? 12 : 3);
    return (notation){(int)strlen(wf_format("%.*f", decimals, -largest).text), decimals};
}

static wf_phrase number_text(notation n, double x)
{
    return wf_format("%*.*f", n.width, n.decimals, x);
}

/* The cell of the last column is not padded. */
static void add_line(wf_text *text, notation n, const char *name, const wf_phrase cells[2])
{
    wf_text_add(text, "\n  %-11s %-*s   %s", name, 4 * n.width + 7, cells[0].text, cells[1].text);
}

static wf_phrase cell_text(notation n, wf_effect e)
{
    if (isnan(e.se))
        return number_text(n, e.value);
    return wf_format("%s %s  %s to %s", number_text(n, e.value).text, number_text(n, e.se).text,
                     number_text(n, e.value - Z_95 * e.se).text,
                     number_text(n, e.value + Z_95 * e.se).text);
}

static void add_counts(wf_text *text, const wf_contrast *c, double trim)
{
    wf_text_add(text, "%s, on %s rows of which %s are treated", wf_contrast_title(c).text,
                wf_format_count(c->kept).text,
                wf_format_count(c->propensities[1].count - c->dropped[1]).text);
    if (c->missing > 0)
        wf_text_add(text, " and %s lack an outcome", wf_format_count(c->missing).text);
    wf_text_add(text, "\ntrimming to propensities between %g and %g dropped ", trim, 1 - trim);
    if (c->dropped[0] + c->dropped[1] == 0)
        wf_text_add(text, "no row");
    else
        wf_text_add(text, "%s treated and %s control rows", wf_format_count(c->dropped[1]).text,
                    wf_format_count(c->dropped[0]).text);
}

static void add_contrast(wf_text *text, const wf_contrast *c, double trim)
{
    const notation n = notation_of(c);
    wf_phrase cells[WF_ESTIMANDS];
    add_counts(text, c, trim);
    for (int of = 0; of < WF_ESTIMANDS; of++)
        cells[of] = wf_format("%*s %*s  %*s", n.width, of == WF_ATE ? "ATE" : "ATT", n.width, "se",
                              2 * n.width + 4, "95% interval");
    add_line(text, n, "", cells);
    for (int by = 0; by < WF_ESTIMATORS; by++) {
        for (int of = 0; of < WF_ESTIMANDS; of++)
            cells[of] = cell_text(n, c->estimates.of[of][by]);
        add_line(text, n, estimators[by], cells);
    }
    for (int of = 0; of < WF_ESTIMANDS; of++)
        cells[of] = number_text(n, c->truth[of]);
    if (!isnan(c->truth[WF_ATE]))
        add_line(text, n, "truth", cells);
}

void wf_effects_describe(const wf_effects *effects, wf_text *text)
{
    for (int64_t i = 0; i < effects->contrasts.count; i++) {
        wf_text_add(text, "%s", i ? "\n\n" : "");
        add_contrast(text, &effects->contrasts.items[i], effects->trim);
    }
}

/* Jansson gives NULL for a number that is not finite, and "o*" leaves that out. */
static json_t *estimand_json(const wf_contrast *c, wf_estimand of)
{
    json_t *all = json_pack("{s:o*}", "truth", json_real(c->truth[of]));
    for (int by = 0; all && by < WF_ESTIMATORS; by++) {
        const wf_effect e = c->estimates.of[of][by];
        json_t *one = json_pack("{s:o*, s:o*, s:o*, s:o*}", "estimate", json_real(e.value), "se",
                                json_real(e.se), "low", json_real(e.value - Z_95 * e.se), "high",
                                json_real(e.value + Z_95 * e.se));
        if (json_object_set_new(all, estimators[by], one) != 0) {
            json_decref(all);
            return NULL;
        }
    }
    return all;
}

json_t *wf_contrast_json(const wf_contrast *c)
{
    json_t *warnings = json_array();
    for (int i = 0; i < c->warning_count; i++) {
        if (json_array_append_new(warnings, json_string(c->warnings[i].text)) != 0) {
            json_decref(warnings);
            return NULL;
        }
    }
    return json_pack("{s:i, s:i, s:I, s:I, s:I, s:o, s:o, s:o}", "control", c->arms[0], "treated",
                     c->arms[1], "rows", (json_int_t)c->kept, "dropped",
                     (json_int_t)c->dropped[0] + c->dropped[1], "missing", (json_int_t)c->missing,
                     "warnings", warnings, estimands[WF_ATE], estimand_json(c, WF_ATE),
                     estimands[WF_ATT], estimand_json(c, WF_ATT));
}
