#include <inttypes.h>
#include <stdlib.h>

#include "src/run/changes.h"
#include "storage/connection.h"
#include "storage/tables.h"

static bool write_change(sqlite3 *db, int64_t id, const json_t *change, wf_error *err)
{
    char *value = NULL;
    if (!wf_sql_dump_json(json_object_get(change, "value"), &value, err))
        return false;
    const wf_cell row[] = {wf_sql_integer(id), wf_sql_integer(wf_change_step(change)),
                           wf_sql_text(wf_change_name(change)), wf_sql_text(value)};
    const bool ok =
        wf_sql_run(db, "DELETE FROM changes WHERE run = ?1 AND step >= ?2 AND name = ?3",
                   (wf_sql_values){3, row}, err) &&
        wf_sql_run(db, "INSERT INTO changes (run, step, name, value) VALUES (?, ?, ?, ?)",
                   (wf_sql_values){WF_COUNT(row), row}, err);
    free(value);
    return ok;
}

bool wf_write_changes(sqlite3 *db, int64_t id, const json_t *changes, wf_error *err)
{
    for (size_t i = 0; i < json_array_size(changes); i++)
        if (!write_change(db, id, json_array_get(changes, i), err))
            return false;
    return true;
}

bool wf_write_recipe(sqlite3 *db, int64_t id, const wf_recipe *recipe, wf_error *err)
{
    char *config = NULL;
    char *options = NULL;
    char *graphs = NULL;
    bool ok = wf_sql_dump_json(recipe->config, &config, err) &&
              wf_sql_dump_json(recipe->options, &options, err) &&
              wf_sql_dump_json(recipe->graphs, &graphs, err) &&
              wf_sql_run(db,
                         "INSERT INTO recipes (run, seed, data, data_digest, version, kernels,"
                         " source, config, options, graphs) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                         WF_VALUES(wf_sql_integer(id), wf_sql_integer((int64_t)recipe->seed),
                                   wf_sql_text(recipe->data), wf_sql_text(recipe->data_digest),
                                   wf_sql_text(recipe->version), wf_sql_text(recipe->kernels),
                                   wf_sql_text(recipe->source), wf_sql_text(config),
                                   wf_sql_text(options), wf_sql_text(graphs)),
                         err);
    free(config);
    free(options);
    free(graphs);
    for (int64_t i = 0; ok && i < recipe->tensors.count; i++) {
        const wf_named_tensor *item = &recipe->tensors.items[i];
        ok =
            wf_write_tensor(db, (wf_tensor_owner){WF_OF_RECIPE, id}, item->name, item->tensor, err);
    }
    return ok && wf_write_changes(db, id, recipe->changes, err);
}

static const char select_changes[] =
    "SELECT json_object('step', step, 'name', name, 'value', json(value))"
    " FROM changes WHERE run = ?1 ORDER BY step, name";

json_t *wf_store_list_changes(wf_store *store, int64_t id, wf_error *err)
{
    return wf_list_for_run(store, id, select_changes, err);
}

static bool read_changes(sqlite3 *db, int64_t id, wf_recipe *recipe, wf_error *err)
{
    recipe->changes = wf_sql_objects(db, select_changes, WF_VALUES(wf_sql_integer(id)), err);
    return recipe->changes != NULL;
}

static bool read_recipe(sqlite3 *db, int64_t id, wf_recipe *recipe, wf_error *err)
{
    char **const strings[] = {&recipe->kind,        &recipe->model,   &recipe->name,
                              &recipe->mesh,        &recipe->layout,  &recipe->data,
                              &recipe->data_digest, &recipe->version, &recipe->kernels,
                              &recipe->source,      &recipe->teamwork};
    json_t **const documents[] = {&recipe->config, &recipe->options, &recipe->graphs};
    wf_sql sql = wf_sql_start(db,
                              "SELECT coalesce(kind, ''), model, name, mesh, layout, data,"
                              " data_digest, version, kernels, source, teamwork, config, options,"
                              " graphs, seed, steps FROM runs JOIN recipes ON run = id"
                              " WHERE id = ?1",
                              WF_VALUES(wf_sql_integer(id)), err);
    const bool found = wf_sql_next(&sql);
    bool ok = found;
    int column = 0;
    for (int i = 0; ok && i < WF_COUNT(strings); i++, column++) {
        if (!wf_sql_is_null(&sql, column)) {
            *strings[i] = wf_copy_string(wf_sql_get_text(&sql, column), err);
            ok = *strings[i] != NULL;
        }
    }
    for (int i = 0; ok && i < WF_COUNT(documents); i++, column++)
        ok = wf_sql_get_json(&sql, column, documents[i]);
    if (ok) {
        recipe->seed = (uint64_t)wf_sql_get_integer(&sql, column);
        recipe->steps = wf_sql_get_integer(&sql, column + 1);
    }
    if (wf_sql_finish(&sql) && !found)
        return wf_fail(err, "the recipe of run %" PRId64 " is missing from the store", id);
    return ok && wf_read_tensors(db, (wf_tensor_owner){WF_OF_RECIPE, id}, &recipe->tensors, err);
}

bool wf_read_recipe(sqlite3 *db, int64_t id, wf_recipe *recipe, wf_error *err)
{
    return read_recipe(db, id, recipe, err) && read_changes(db, id, recipe, err);
}

bool wf_store_read_recipe(wf_store *store, int64_t id, wf_recipe *recipe, wf_error *err)
{
    sqlite3 *db = wf_connect_reader(wf_store_path(store), err);
    const bool ok = db && wf_require_run(db, id, err) && wf_read_recipe(db, id, recipe, err);
    sqlite3_close(db);
    if (!ok)
        wf_recipe_clear(recipe);
    return ok;
}

json_t *wf_store_list_stretches(wf_store *store, int64_t id, wf_error *err)
{
    return wf_list_for_run(
        store, id,
        "SELECT json_object('from_step', from_step, 'steps', steps, 'mesh', mesh,"
        " 'layout', layout, 'teamwork', teamwork, 'version', version, 'kernels', kernels,"
        " 'plugins', json(CASE WHEN json_valid(plugins) THEN plugins END),"
        " 'ranks', ranks, 'started', started) FROM stretches WHERE run = ?1 ORDER BY from_step",
        err);
}

json_t *wf_store_list_computed_metrics(wf_store *store, int64_t id, wf_error *err)
{
    return wf_list_for_run(store, id,
                           "SELECT json_object('name', name) FROM series"
                           " WHERE run = ?1 AND NOT by_user ORDER BY id",
                           err);
}
