/* A prediction's figures, element by element. */
#include <math.h>
#include <stdlib.h>

#include "src/base/json.h"
#include "src/base/system.h"
#include "src/prob/checks.h"
#include "src/prob/predict.h"
#include "src/prob/spread.h"

enum { MOST_SHOWN = 12, FIRST_SHOWN = 6 }; /* elements of one value */
enum { MEAN, SD, Q5, Q25, Q50, Q75, Q95, OBSERVED, FIGURES };

static const char *const figure_names[FIGURES] = {"mean", "sd",  "q5",  "q25",
                                                  "q50",  "q75", "q95", "observed"};

typedef struct {
    wf_phrase name;
    double figures[FIGURES];
} row;

static int64_t size_of(const wf_prediction *prediction, int64_t value)
{
    return wf_tensor_count(prediction->values.items[value].tensor) / prediction->count;
}

static wf_phrase name_of(const wf_prediction *prediction, int64_t value, int64_t element)
{
    const wf_named_tensor *item = &prediction->values.items[value];
    const wf_shape shape = wf_prediction_shape(prediction, item->tensor);
    return wf_element_name(item->name, &shape, element);
}

static row row_of(const wf_prediction *prediction, int64_t value, int64_t element, double *scratch)
{
    const wf_named_tensor *item = &prediction->values.items[value];
    const wf_tensor *observed = wf_bundle_get(&prediction->observed, item->name);
    const wf_spread s = wf_spread_of((const double *)wf_tensor_data(item->tensor) + element,
                                     prediction->count, size_of(prediction, value), scratch);
    return (row){name_of(prediction, value, element),
                 {s.mean, s.sd, s.q5, s.q25, s.q50, s.q75, s.q95,
                  observed ? wf_tensor_get(observed, element) : NAN}};
}

/* Every row */

typedef bool row_taker(const row *r, void *context);

static bool each_row(const wf_prediction *prediction, row_taker *take, void *context, wf_error *err)
{
    double *scratch = wf_alloc_array(prediction->count, sizeof *scratch, err);
    bool ok = scratch != NULL;
    for (int64_t value = 0; ok && value < prediction->drawn; value++) {
        for (int64_t i = 0; ok && i < size_of(prediction, value); i++) {
            const row r = row_of(prediction, value, i, scratch);
            ok = (take(&r, context) || wf_fail(err, "out of memory")) &&
                 (!wf_interrupt_requested() || wf_fail_as(err, WF_INTERRUPTED, "interrupted"));
        }
    }
    free(scratch);
    return ok;
}

static bool add_object(const row *r, void *rows)
{
    json_t *object = json_object();
    int failures = 0;
    for (int i = 0; i < (isnan(r->figures[OBSERVED]) ? OBSERVED : FIGURES); i++)
        failures |= json_object_set_new(object, figure_names[i], wf_json_number(r->figures[i]));
    return json_object_set_new(rows, r->name.text, object) == 0 && !failures;
}

json_t *wf_prediction_json(const wf_prediction *prediction, wf_error *err)
{
    json_t *rows = json_object();
    if (each_row(prediction, add_object, rows, err))
        return rows;
    json_decref(rows);
    return NULL;
}

static bool add_csv_line(const row *r, void *text)
{
    wf_text_add_csv(text, r->name.text);
    for (int i = 0; i < FIGURES; i++)
        wf_text_add(text, ",%s", isnan(r->figures[i]) ? "" : wf_format_real(r->figures[i]).text);
    wf_text_add(text, "\n");
    return true;
}

char *wf_prediction_csv(const wf_prediction *prediction, wf_error *err)
{
    wf_text text = {0};
    wf_text_add(&text, "name");
    for (int i = 0; i < FIGURES; i++)
        wf_text_add(&text, ",%s", figure_names[i]);
    wf_text_add(&text, "\n");
    if (each_row(prediction, add_csv_line, &text, err))
        return wf_text_take(&text, err);
    wf_text_clear(&text);
    return NULL;
}

/* For people */

static int64_t shown_of(const wf_prediction *prediction, int64_t value)
{
    const int64_t size = size_of(prediction, value);
    return size <= MOST_SHOWN ? size : FIRST_SHOWN;
}

/* In characters of UTF-8. */
static int width_of(const char *text)
{
    int width = 0;
    for (; *text; text++)
        width += ((unsigned char)*text & 0xc0) != 0x80;
    return width;
}

/* A row has the decimals that give its interval two digits or more. */
static void add_line(const row *r, int width, wf_text *text)
{
    static const int columns[] = {MEAN, SD, Q5, Q50, Q95, OBSERVED};
    const double reach = (r->figures[Q95] - r->figures[Q5]) / 3;
    const int decimals = reach > 0 ? (int)fmax(reach >= 100 ? 0 : 2, 1 - floor(log10(reach))) : 2;
    wf_text_add(text, "%s%*s", r->name.text, width - width_of(r->name.text), "");
    for (int i = 0; i < WF_COUNT(columns); i++) {
        const double x = r->figures[columns[i]];
        if (isnan(x))
            wf_text_add(text, "%s", columns[i] == OBSERVED ? "" : "         -");
        else if (decimals > 6 || fabs(x) >= 1e6)
            wf_text_add(text, " %9.2e", x);
        else
            wf_text_add(text, " %9.*f", decimals, x);
    }
    wf_text_add(text, "\n");
}

static void add_table(const wf_prediction *prediction, double *scratch, wf_text *text)
{
    int width = 0;
    for (int64_t value = 0; value < prediction->drawn; value++)
        for (int64_t i = 0; i < shown_of(prediction, value); i++)
            width = (int)wf_max_i64(width, width_of(name_of(prediction, value, i).text));
    wf_text_add(text, "%*s %9s %9s %9s %9s %9s%s\n", width, "", "mean", "sd", "5%", "50%", "95%",
                prediction->observed.count > 0 ? "  observed" : "");
    for (int64_t value = 0; value < prediction->drawn; value++) {
        for (int64_t i = 0; i < shown_of(prediction, value); i++) {
            const row r = row_of(prediction, value, i, scratch);
            add_line(&r, width, text);
        }
        const int64_t rest = size_of(prediction, value) - shown_of(prediction, value);
        if (rest > 0)
            wf_text_add(text, "... and %s more of %s\n", wf_format_count(rest).text,
                        prediction->values.items[value].name);
    }
}

/* An observation is covered unless over 95% of its draws lie on one side of it. */
static bool add_coverage(const wf_prediction *prediction, int64_t value, wf_text *text,
                         wf_error *err)
{
    const wf_named_tensor *item = &prediction->values.items[value];
    const wf_tensor *observed = wf_bundle_get(&prediction->observed, item->name);
    if (!observed)
        return true;
    const int64_t size = size_of(prediction, value);
    int64_t(*sides)[2] = wf_alloc_array(size, sizeof *sides, err);
    if (!sides)
        return false;
    const double *data = wf_tensor_data(observed);
    const double *x = wf_tensor_data(item->tensor);
    for (int64_t draw = 0; draw < prediction->count; draw++, x += size) {
        for (int64_t i = 0; i < size; i++) {
            sides[i][0] += x[i] < data[i];
            sides[i][1] += x[i] > data[i];
        }
    }
    int64_t covered = 0;
    for (int64_t i = 0; i < size; i++)
        covered += 20 * wf_max_i64(sides[i][0], sides[i][1]) <= 19 * prediction->count;
    free(sides);
    wf_text_add(text, "the 90%% intervals of %s hold %s of its %s observations (%.0f%%)\n",
                item->name, wf_format_count(covered).text, wf_format_count(size).text,
                100.0 * (double)covered / (double)wf_max_i64(size, 1));
    return true;
}

static void doubt(const wf_named_tensor *item, wf_text *text)
{
    const double *x = wf_tensor_data(item->tensor);
    const int64_t count = wf_tensor_count(item->tensor);
    int64_t lost = 0;
    for (int64_t i = 0; i < count; i++)
        lost += !isfinite(x[i]);
    if (lost > 0)
        wf_text_add(text,
                    "warning: %s draws of %s are not finite, and are left out of its figures; "
                    "tighten the priors, or if narrow bounds are the cause, pass the model to "
                    "predict, which then tries for longer\n",
                    wf_format_count(lost).text, item->name);
}

bool wf_prediction_describe(const wf_prediction *prediction, wf_text *text, wf_error *err)
{
    double *scratch = wf_alloc_array(prediction->count, sizeof *scratch, err);
    if (!scratch)
        return false;
    add_table(prediction, scratch, text);
    free(scratch);
    wf_text_add(text, "%s %s predictive draws\n", wf_format_count(prediction->count).text,
                prediction->prior ? "prior" : "posterior");
    for (int64_t value = 0; value < prediction->drawn; value++) {
        if (!add_coverage(prediction, value, text, err))
            return false;
        doubt(&prediction->values.items[value], text);
    }
    return true;
}
