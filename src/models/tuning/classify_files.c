/* A classifier's predictions as files, as JSON, and for people. Each row has its number, the
 * table's own cells, the prediction, and then the probabilities. */
#include <inttypes.h>
#include <stdlib.h>

#include "src/base/draft.h"
#include "src/models/tuning/classify.h"

enum { SHOWN_ROWS = 8, SHOWN_BYTES = 56 };

static bool has_extension(const char *path, const char *extension)
{
    return strcasecmp(wf_path_extension(path).text, extension) == 0 && !wf_ends_with(path, ".gz");
}

bool wf_labelling_check_target(const char *path, wf_error *err)
{
    return !path || has_extension(path, "tsv") || has_extension(path, "csv") ||
           has_extension(path, "json") || has_extension(path, "jsonl") ||
           wf_fail_as(err, WF_BAD_USAGE,
                      "a classifier's predictions go to a .tsv, .csv, .json or .jsonl file, not to "
                      "'%s'",
                      path);
}

static int64_t class_count(const wf_labelling *l)
{
    return l->classes ? wf_labels_count(l->classes) : 0;
}

/* The table may hold earlier predictions, which these replace. */
static bool is_copied(const wf_labelling *l, int64_t column)
{
    const char *name = wf_cells_name(l->cells, column);
    if (wf_starts_with(name, "p_") && l->classes && wf_labels_find(l->classes, name + 2) >= 0)
        return false;
    return !wf_same(name, "row") && !wf_same(name, "prediction") && !wf_same(name, "probability") &&
           !wf_same(name, "probabilities");
}

/* Delimited text */

static void add_cell(wf_text *out, char separator, const char *cell)
{
    wf_text_add_bytes(out, &separator, 1);
    wf_cell_write(out, separator, cell);
}

/* Row -1 is the header. */
static void add_own_cells(wf_text *out, char separator, const wf_labelling *l, int64_t row)
{
    for (int64_t column = 0; column < l->cells->columns; column++)
        if (is_copied(l, column))
            add_cell(out, separator,
                     row < 0 ? wf_cells_name(l->cells, column)
                             : wf_cells_at(l->cells, row, column));
}

static void add_table(wf_text *out, char separator, const wf_labelling *l)
{
    wf_text_add(out, "row");
    add_own_cells(out, separator, l, -1);
    add_cell(out, separator, "prediction");
    for (int64_t k = 0; k < class_count(l); k++)
        add_cell(out, separator, wf_format("p_%s", wf_labels_at(l->classes, k)).text);
    for (int64_t i = 0; i < l->rows.count; i++) {
        const wf_verdict *verdict = &l->verdicts[i];
        wf_text_add(out, "\n%" PRId64, l->rows.items[i] + 1);
        add_own_cells(out, separator, l, l->rows.items[i]);
        if (l->classes)
            add_cell(out, separator, wf_labels_at(l->classes, verdict->best));
        else
            wf_text_add(out, "%c%.7g", separator, verdict->logits[0]);
        for (int64_t k = 0; k < class_count(l); k++)
            wf_text_add(out, "%c%.7g", separator, verdict->probabilities[k]);
    }
    wf_text_add(out, "\n");
}

/* JSON */

/* A new reference. A class is always a string, so that a label and a prediction compare. */
static json_t *record_of(const wf_labelling *l, int64_t i)
{
    const wf_verdict *verdict = &l->verdicts[i];
    json_t *record = json_pack("{sI}", "row", (json_int_t)l->rows.items[i] + 1);
    for (int64_t column = 0; column < l->cells->columns; column++) {
        const char *cell = wf_cells_at(l->cells, l->rows.items[i], column);
        double value;
        const bool number = column == l->label && !l->classes && wf_cell_number(cell, &value);
        if (is_copied(l, column))
            json_object_set_new(record, wf_cells_name(l->cells, column),
                                number ? json_real(value) : json_string(cell));
    }
    json_t *chances = json_object();
    for (int64_t k = 0; k < class_count(l); k++)
        json_object_set_new(chances, wf_labels_at(l->classes, k),
                            json_real(verdict->probabilities[k]));
    json_t *own = l->classes
                      ? json_pack("{sssfsO}", "prediction", wf_labels_at(l->classes, verdict->best),
                                  "probability", verdict->probabilities[verdict->best],
                                  "probabilities", chances)
                      : json_pack("{sf}", "prediction", verdict->logits[0]);
    json_decref(chances);
    if (json_object_update_new(record, own) == 0)
        return record;
    json_decref(record);
    return NULL;
}

/* A record a line, alone or as the items of a list. */
static void add_records(wf_text *out, bool listed, const wf_labelling *l)
{
    wf_text_add(out, "%s", listed ? "[\n" : "");
    for (int64_t i = 0; i < l->rows.count; i++) {
        json_t *record = record_of(l, i);
        char *line = json_dumps(record, JSON_REAL_PRECISION(7));
        out->failed |= !line;
        wf_text_add(out, "%s%s\n", line ? line : "", listed && i + 1 < l->rows.count ? "," : "");
        free(line);
        json_decref(record);
    }
    wf_text_add(out, "%s", listed ? "]\n" : "");
}

static bool write_file(const wf_labelling *l, const char *path, wf_error *err)
{
    wf_text out = {0};
    if (has_extension(path, "tsv") || has_extension(path, "csv"))
        add_table(&out, has_extension(path, "tsv") ? '\t' : ',', l);
    else
        add_records(&out, has_extension(path, "json"), l);
    const bool ok = out.failed ? wf_fail(err, "out of memory for '%s'", path)
                               : wf_write_file(path, out.bytes, (size_t)out.length, err);
    wf_text_clear(&out);
    return ok;
}

static bool make_result(const wf_labelling *l, json_t **result, wf_error *err)
{
    json_t *records = json_array();
    *result = json_pack("{sosO*}", "predictions", records, "scores", l->scores);
    bool ok = *result != NULL;
    for (int64_t i = 0; ok && i < l->rows.count; i++)
        ok = json_array_append_new(records, record_of(l, i)) == 0;
    return ok || wf_fail(err, "out of memory");
}

/* For people */

static wf_phrase excerpt(const char *text, int most)
{
    if (strlen(text) <= (size_t)most)
        return wf_quoted(text);
    while (most > 0 && (text[most] & 0xc0) == 0x80)
        most--;
    return wf_quoted(wf_format("%.*s...", most, text).text);
}

static wf_phrase prediction_text(const wf_labelling *l, const wf_verdict *verdict)
{
    if (!l->classes)
        return wf_format("%.4f", verdict->logits[0]);
    return wf_format("%.3f %s", verdict->probabilities[verdict->best],
                     wf_label_text(wf_labels_at(l->classes, verdict->best)).text);
}

static void show_rows(const wf_labelling *l, wf_text *out)
{
    const int64_t count = wf_min_i64(l->rows.count, SHOWN_ROWS);
    const int sides = l->texts[1] < 0 ? 1 : 2;
    int64_t width = (int64_t)strlen("prediction");
    for (int64_t i = 0; i < count; i++)
        width = wf_max_i64(width, (int64_t)strlen(prediction_text(l, &l->verdicts[i]).text));
    wf_text_add(out, "%5s  %-*s  text\n", "row", (int)width, "prediction");
    for (int64_t i = 0; i < count; i++) {
        const int64_t row = l->rows.items[i];
        wf_text_add(out, "%5" PRId64 "  %-*s ", row + 1, (int)width,
                    prediction_text(l, &l->verdicts[i]).text);
        for (int side = 0; side < sides; side++)
            wf_text_add(
                out, " %s",
                excerpt(wf_cells_at(l->cells, row, l->texts[side]), SHOWN_BYTES / sides).text);
        wf_text_add(out, "\n");
    }
}

static void report(const wf_labelling *l, const char *to, wf_text *out)
{
    if (!to)
        show_rows(l, out);
    wf_text_add(out, "%s %srow%s of '%s'", wf_format_count(l->rows.count).text, l->noun,
                l->rows.count == 1 ? "" : "s", l->cells->origin.text);
    const char *mark = ":";
    for (void *at = json_object_iter(l->scores); at; at = json_object_iter_next(l->scores, at)) {
        wf_text_add(out, "%s %s %.4f", mark, json_object_iter_key(at),
                    json_real_value(json_object_iter_value(at)));
        mark = ",";
    }
    wf_text_add(out, "\n");
}

bool wf_labelling_deliver(const wf_labelling *l, const wf_text_request *asked, wf_error *err)
{
    if ((asked->to && !write_file(l, asked->to, err)) ||
        (asked->result && !make_result(l, asked->result, err)))
        return false;
    report(l, asked->to, asked->report);
    return true;
}
