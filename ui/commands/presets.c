/* The list of presets. */
#include "src/models/train.h"
#include "ui/commands/output.h"
#include "ui/commands/rows.h"

/* Returns a new reference. */
static json_t *describe(const wf_preset *preset, wf_error *err)
{
    wf_config *config = wf_preset_config(preset->name, err);
    const int64_t parameters = config ? wf_train_parameter_count(config, err) : -1;
    /* A plugin's preset may start from a checkpoint that is not on this machine. */
    const bool listed = parameters >= 0 || (config && preset->family->origin);
    json_t *settings = listed ? wf_config_save(config, err) : NULL;
    wf_config_free(config);
    if (!settings)
        return NULL;
    json_t *row = json_pack("{ss ss ss so ss so}", "name", preset->name, "family",
                            preset->family->name, "data", preset->family->content, "parameters",
                            parameters >= 0 ? json_integer(parameters) : json_null(), "help",
                            preset->help, "settings", settings);
    if (!row)
        wf_error_set(err, WF_FAILED, "out of memory");
    return row;
}

static json_t *describe_all(wf_error *err)
{
    json_t *rows = json_array();
    for (int i = 0; i < wf_presets()->count; i++) {
        json_t *row = describe(wf_presets()->rows[i], err);
        if (!row || (json_array_append_new(rows, row) != 0 && !wf_fail(err, "out of memory"))) {
            json_decref(rows);
            return NULL;
        }
    }
    return rows;
}

static void add_table(wf_text *out, const json_t *rows)
{
    wf_grid grid = {.last_column = WF_WRAP};
    wf_grid_column(&grid, "preset", WF_LEFT);
    wf_grid_column(&grid, "parameters", WF_RIGHT);
    wf_grid_column(&grid, "model", WF_LEFT);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        wf_grid_cell(&grid, "%s", wf_json_string(row, "name"));
        const json_t *count = json_object_get(row, "parameters");
        wf_grid_cell(&grid, "%s",
                     json_is_null(count) ? "?" : wf_format_count(json_integer_value(count)).text);
        wf_grid_cell(&grid, "%s", wf_json_string(row, "help"));
    }
    wf_grid_finish(&grid, "", out);
}

static bool presets(wf_session *session, const wf_arguments *arguments, wf_error *err)
{
    json_t *rows = describe_all(err);
    if (!rows)
        return false;
    if (wf_argument_given(arguments, "--json"))
        return wf_print_json(rows, err);
    wf_text out = {0};
    add_table(&out, rows);
    json_decref(rows);
    wf_text_add(&out, "\n%shelp PRESET lists the settings of one.\n", wf_session_prefix(session));
    return wf_print(&out, err);
}

const wf_command wf_command_presets = {
    .name = "presets",
    .help = "list the models that can be trained",
    .details = "With --json, each has the value of every setting too.",
    .example = "presets --json",
    .parameters = {WF_PARAMETER_JSON},
    .run = presets,
};
