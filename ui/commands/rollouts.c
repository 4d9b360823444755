#include "ui/commands/rollouts.h"

#include <inttypes.h>

#include "ui/commands/organize.h"
#include "ui/commands/output.h"
#include "ui/commands/rows.h"

wf_rollouts *wf_session_rollouts(wf_session *session, int64_t id, wf_error *err)
{
    wf_recipe recipe = {0};
    wf_bundle played = {0};
    const bool ok = wf_store_read_rollouts(session->store, id, &played, err) &&
                    (played.count > 0 || wf_store_read_recipe(session->store, id, &recipe, err));
    const wf_bundle *tensors = played.count > 0 ? &played : &recipe.tensors;
    wf_rollouts *rollouts = NULL;
    if (ok && !wf_rollouts_are_packed(tensors))
        wf_error_set(err, WF_FAILED,
                     "run %" PRId64 " has no rollouts; a world model has, and so has an agent "
                     "that learns inside one, from its first checkpoint on",
                     id);
    else if (ok && !(rollouts = wf_rollouts_unpack(tensors, err)))
        wf_error_prefix(err, "run %" PRId64, id);
    wf_bundle_clear(&played);
    wf_recipe_clear(&recipe);
    return rollouts;
}

bool wf_session_store_rollouts(wf_session *session, const wf_rollouts *rollouts, const char *name,
                               int64_t *id, wf_error *err)
{
    const wf_rollout_totals totals = wf_rollouts_totals(rollouts, WF_ALL_EPOCHS);
    json_t *settings =
        json_pack("{ss sI sI}", "game", wf_rollouts_traits(rollouts)->name, "episodes",
                  (json_int_t)totals.rollouts, "steps_played", (json_int_t)totals.steps);
    wf_bundle tensors = {0};
    const bool ok = (settings || wf_fail(err, "out of memory")) &&
                    wf_rollouts_pack(rollouts, &tensors, err) &&
                    wf_session_create_run(session, name, settings, &tensors, id, err);
    wf_bundle_clear(&tensors);
    json_decref(settings);
    return ok;
}

static json_t *describe(wf_rollout rollout)
{
    const char *split = rollout.for_training == rollout.records ? "train"
                        : rollout.for_training == 0             ? "val"
                                                                : "both";
    return json_pack("{sI sI sf sf sb ss}", "epoch", (json_int_t)rollout.epoch, "steps",
                     (json_int_t)rollout.records - 1, "score", rollout.raw_score, "clipped_score",
                     rollout.score, "finished", rollout.finished, "split", split);
}

json_t *wf_rollouts_list(const wf_rollouts *rollouts, wf_error *err)
{
    json_t *rows = json_array();
    for (int64_t i = 0; rows && i < wf_rollouts_count(rollouts); i++) {
        if (json_array_append_new(rows, describe(wf_rollouts_get(rollouts, i))) != 0) {
            json_decref(rows);
            rows = NULL;
        }
    }
    if (!rows)
        wf_error_set(err, WF_FAILED, "out of memory");
    return rows;
}

void wf_rollouts_table(const json_t *rows, wf_text *out)
{
    wf_grid grid = {0};
    const char *const numbers[] = {"rollout", "epoch", "steps", "score"};
    for (int i = 0; i < WF_COUNT(numbers); i++)
        wf_grid_column(&grid, numbers[i], WF_RIGHT);
    wf_grid_column(&grid, "finished", WF_LEFT);
    wf_grid_column(&grid, "split", WF_LEFT);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        wf_grid_cell(&grid, "%zu", i + 1);
        wf_grid_cell(&grid, "%" PRId64, wf_json_integer(row, "epoch"));
        wf_grid_cell(&grid, "%" PRId64, wf_json_integer(row, "steps"));
        wf_grid_cell(&grid, "%g", json_number_value(json_object_get(row, "score")));
        wf_grid_cell(&grid, "%s", json_is_true(json_object_get(row, "finished")) ? "yes" : "no");
        wf_grid_cell(&grid, "%s", wf_json_string(row, "split"));
    }
    wf_grid_finish(&grid, "", out);
}

static bool print_all(const wf_rollouts *rollouts, const json_t *rows, wf_error *err)
{
    wf_text out = {0};
    wf_rollouts_table(rows, &out);
    wf_text_add(&out, "\n");
    wf_rollouts_describe(rollouts, &out, err); /* Printing reports a text that has failed. */
    wf_text_add(&out, "\n");
    return wf_print(&out, err);
}

static bool list(wf_session *session, const wf_arguments *arguments, wf_error *err)
{
    int64_t id = 0;
    wf_rollouts *rollouts = wf_argument_run(session, arguments, &id, err)
                                ? wf_session_rollouts(session, id, err)
                                : NULL;
    json_t *rows = rollouts ? wf_rollouts_list(rollouts, err) : NULL;
    const bool ok =
        rows && (wf_argument_given(arguments, "--json") ? wf_print_json(json_incref(rows), err)
                                                        : print_all(rollouts, rows, err));
    json_decref(rows);
    wf_rollouts_unref(rollouts);
    return ok;
}

const wf_command wf_command_rollouts = {
    .name = "rollouts",
    .help = "list the recorded play that a run holds",
    .details = "In Lua, run:rollouts() gives its frames, actions and rewards.",
    .example = "rollouts last --json",
    .parameters = {WF_PARAMETER_RUN, WF_PARAMETER_JSON},
    .run = list,
};
