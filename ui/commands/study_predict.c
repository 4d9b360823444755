/* The command `predict` for a model of a study. */
#include <inttypes.h>
#include <math.h>

#include "src/data/labelled.h"
#include "src/models/study/prediction_file.h"
#include "ui/commands/effects.h"
#include "ui/commands/export.h"
#include "ui/commands/model_commands.h"
#include "ui/commands/output.h"
#include "ui/commands/progress.h"

enum { SHOWN_ROWS = 10 };

/* Leaves `data` NULL if there is no file. */
static bool open_rows(const char *from, wf_dataset **data, wf_error *err)
{
    *data = from ? wf_dataset_open(from, wf_labelled_data.content, err) : NULL;
    return !from || *data;
}

static bool check_target(const wf_session *session, const wf_recipe *recipe,
                         const wf_study_asked *asked, wf_error *err)
{
    const char *to = asked->to;
    if (wf_is_same_file(recipe->data, to) || (asked->from && wf_is_same_file(asked->from, to)))
        return wf_fail_as(err, WF_BAD_USAGE, "'%s' has the rows; write to another file", to);
    return wf_prediction_file_check(to, err) && wf_session_check_target(session, to, err);
}

bool wf_session_predict_study(wf_session *session, int64_t id, const wf_study_asked *asked,
                              wf_table *table, wf_error *err)
{
    wf_loaded_run run = {0};
    wf_dataset *opened = NULL;
    bool ok = open_rows(asked->from, &opened, err) &&
              wf_session_load_model(session, id, &run, err) &&
              (!asked->to || check_target(session, &run.recipe, asked, err));
    const wf_study_request request = {&run.recipe,  &run.checkpoint, opened ? opened : asked->data,
                                      asked->split, asked->where,    wf_terminal_notes()};
    ok = ok && wf_study_predict(&request, table, err) &&
         (!asked->to || wf_prediction_file_write(table, asked->to, err));
    wf_dataset_free(opened);
    wf_loaded_run_clear(&run);
    return ok;
}

static void add_cell(wf_grid *grid, const wf_named_tensor *column, int64_t row)
{
    const char *name = wf_prediction_name(column, row);
    const double x = wf_tensor_get(column->tensor, row);
    if (name || isnan(x))
        wf_grid_cell(grid, "%s", name ? name : "");
    else
        wf_grid_cell(grid, "%.*g", x == floor(x) ? 16 : 4, x);
}

static bool print_first_rows(const wf_table *table, wf_error *err)
{
    wf_grid grid = {0};
    for (int64_t i = 0; i < table->columns.count; i++)
        wf_grid_column(&grid, table->columns.items[i].name, WF_RIGHT);
    for (int64_t row = 0; row < wf_min_i64(table->rows.size, SHOWN_ROWS); row++)
        for (int64_t i = 0; i < table->columns.count; i++)
            add_cell(&grid, &table->columns.items[i], row);
    wf_text out = {0};
    wf_grid_finish(&grid, "", &out);
    if (!wf_print(&out, err))
        return false;
    if (table->rows.size > SHOWN_ROWS)
        wf_print_note("those are the first of %s rows; --to FILE.tsv writes all",
                      wf_format_count(table->rows.size).text);
    return true;
}

static bool predict(wf_session *session, int64_t id, const wf_arguments *arguments, wf_error *err)
{
    const wf_study_asked asked = {
        .from = wf_argument_text(arguments, "--from"),
        .split = wf_argument_text(arguments, "--split"),
        .where = {wf_argument_text(arguments, "--mesh"), wf_argument_text(arguments, "--layout")},
        .to = wf_argument_text(arguments, "--to"),
    };
    wf_table table = {0};
    bool ok = wf_arguments_within(
                  arguments, WF_WORDS("--from", "--to", "--split", "--json", "--mesh", "--layout"),
                  "a model of effects", err) &&
              wf_session_predict_study(session, id, &asked, &table, err);
    if (ok && asked.to)
        wf_print_note("wrote %s", asked.to);
    if (ok && wf_argument_given(arguments, "--json"))
        ok = wf_print_json(wf_prediction_file_json(&table), err);
    else if (ok && !asked.to)
        ok = print_first_rows(&table, err);
    if (ok && !asked.from && !session->quiet)
        wf_print_note("for the estimates: %s",
                      wf_session_advice(session, "effects %" PRId64, id).text);
    wf_table_clear(&table);
    return ok;
}

static bool decode(wf_session *session, int64_t id, const wf_arguments *arguments, wf_error *err)
{
    (void)arguments;
    return wf_fail(err, "run %" PRId64 " is a model of effects, and writes nothing; try: %s", id,
                   wf_session_advice(session, "effects %" PRId64, id).text);
}

static bool check(const wf_recipe *recipe, const wf_predict_request *asked, wf_error *err)
{
    wf_study_request request = {recipe};
    const bool ok = (!asked->to || wf_prediction_file_check(asked->to, err)) &&
                    open_rows(asked->from, &request.data, err) && wf_study_check(&request, err);
    wf_dataset_free(request.data);
    return ok;
}

const wf_model_commands wf_study_commands = {NULL, decode, predict, check, true};
