#include "ui/commands/environments.h"

#include <inttypes.h>

#include "src/agents/game.h"
#include "ui/commands/output.h"
#include "ui/commands/rows.h"

json_t *wf_environments_list(wf_error *err)
{
    const wf_registry *games = wf_games();
    json_t *rows = json_array();
    for (int i = 0; rows && i < games->count; i++) {
        const wf_game *game = games->rows[i];
        json_t *row = wf_game_traits_save(&game->traits);
        if (json_array_append_new(rows, row) != 0 ||
            json_object_set_new(row, "help", json_string(game->help)) != 0) {
            json_decref(rows);
            rows = NULL;
        }
    }
    if (!rows)
        wf_error_set(err, WF_FAILED, "out of memory");
    return rows;
}

/* "16x16x3" */
static wf_phrase sizes_of(const json_t *shape)
{
    wf_phrase sizes = {""};
    for (size_t i = 0; i < json_array_size(shape); i++) {
        const int64_t size = json_integer_value(json_array_get(json_array_get(shape, i), 1));
        sizes = wf_format("%s%s%" PRId64, sizes.text, i > 0 ? "x" : "", size);
    }
    return sizes;
}

void wf_environments_table(const json_t *rows, wf_text *out)
{
    wf_grid grid = {.last_column = WF_WRAP};
    wf_grid_column(&grid, "environment", WF_LEFT);
    wf_grid_column(&grid, "actions", WF_RIGHT);
    wf_grid_column(&grid, "observation", WF_LEFT);
    wf_grid_column(&grid, "game", WF_LEFT);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        wf_grid_cell(&grid, "%s", wf_json_string(row, "name"));
        wf_grid_cell(&grid, "%" PRId64, wf_json_integer(row, "actions"));
        wf_grid_cell(&grid, "%s %s", sizes_of(json_object_get(row, "shape")).text,
                     wf_json_string(row, "dtype"));
        wf_grid_cell(&grid, "%s", wf_json_string(row, "help"));
    }
    wf_grid_finish(&grid, "", out);
}

static bool environments(wf_session *session, const wf_arguments *arguments, wf_error *err)
{
    (void)session;
    json_t *rows = wf_environments_list(err);
    if (!rows)
        return false;
    if (wf_argument_given(arguments, "--json"))
        return wf_print_json(rows, err);
    wf_text out = {0};
    wf_environments_table(rows, &out);
    json_decref(rows);
    return wf_print(&out, err);
}

const wf_command wf_command_environments = {
    .name = "environments",
    .help = "list the games that can be played",
    .details = "With --json, each has the names and keys of its actions and its range of rewards.",
    .example = "environments --json",
    .parameters = {WF_PARAMETER_JSON},
    .run = environments,
};
