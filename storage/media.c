#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "storage/connection.h"
#include "storage/tables.h"

static const struct {
    const char *name;
    int rank;
} kinds[] = {
    [WF_MEDIA_TEXT] = {"text", 1}, [WF_MEDIA_IMAGE] = {"image", 3}, [WF_MEDIA_CLIP] = {"clip", 4}};

static bool check_media(const wf_media *media, wf_error *err)
{
    const wf_shape *shape = wf_tensor_shape(media->data);
    const wf_dtype dtype = wf_tensor_dtype(media->data);
    if (dtype != WF_UINT8 || shape->rank != kinds[media->kind].rank)
        return wf_fail(err, "the %s '%s' is %s %s, but must be uint8 of rank %d",
                       kinds[media->kind].name, media->name, wf_dtype_name(dtype),
                       wf_shape_text(shape).text, kinds[media->kind].rank);
    if (media->kind == WF_MEDIA_CLIP && !(isfinite(media->fps) && media->fps > 0))
        return wf_fail(err, "the clip '%s' has %g frames a second", media->name, media->fps);
    return true;
}

bool wf_write_media(sqlite3 *db, int64_t id, const wf_media *media, wf_error *err)
{
    char *details = NULL;
    const bool inserted =
        check_media(media, err) && wf_sql_dump_json(media->details, &details, err) &&
        wf_sql_run(db,
                   "INSERT OR REPLACE INTO media (run, name, step, kind, fps, details)"
                   " VALUES (?1, ?2, ?3, ?4, ?5, ?6)",
                   WF_VALUES(wf_sql_integer(id), wf_sql_text(media->name),
                             wf_sql_integer(media->step), wf_sql_text(kinds[media->kind].name),
                             wf_sql_real(media->fps), wf_sql_text(details)),
                   err);
    free(details);
    const wf_tensor_owner owner = {WF_OF_MEDIA, sqlite3_last_insert_rowid(db)};
    return inserted && wf_write_tensor(db, owner, media->name, media->data, err);
}

json_t *wf_store_list_media(wf_store *store, int64_t id, wf_error *err)
{
    return wf_list_for_run(store, id,
                           "SELECT json_object('name', media.name, 'step', step, 'kind', kind,"
                           " 'shape', json(shape), 'fps', fps, 'bytes', bytes)"
                           " FROM media JOIN tensors ON tensors.media = media.id"
                           " WHERE run = ?1 AND NOT " WF_MEDIA_IS_PLAY " ORDER BY media.name, step",
                           err);
}

static bool parse_kind(const char *name, wf_media_kind *kind, wf_error *err)
{
    for (int i = 0; i < WF_COUNT(kinds); i++) {
        if (wf_same(name, kinds[i].name)) {
            *kind = (wf_media_kind)i;
            return true;
        }
    }
    return wf_fail(err, "the store holds media of the unknown kind '%s'", name);
}

/* `row` is at id, step, kind, fps and details. */
static bool read_row(const wf_sql *row, wf_media *media, wf_error *err)
{
    const wf_tensor_owner owner = {WF_OF_MEDIA, wf_sql_get_integer(row, 0)};
    media->step = wf_sql_get_integer(row, 1);
    media->fps = wf_sql_get_real(row, 3);
    wf_bundle tensors = {0};
    const bool ok =
        parse_kind(wf_sql_get_text(row, 2), &media->kind, err) &&
        wf_sql_get_json(row, 4, &media->details) &&
        wf_read_tensors(row->db, owner, &tensors, err) &&
        (tensors.count == 1 || wf_fail(err, "the data of '%s' is missing", media->name));
    if (ok)
        media->data = wf_tensor_ref(tensors.items[0].tensor);
    wf_bundle_clear(&tensors);
    return ok && check_media(media, err);
}

bool wf_read_media(sqlite3 *db, int64_t id, const char *name, int64_t step, wf_media *media,
                   wf_error *err)
{
    *media = (wf_media){.name = wf_intern(name, err)};
    if (!media->name)
        return false;
    wf_sql sql =
        wf_sql_start(db,
                     "SELECT id, step, kind, fps, details FROM media"
                     " WHERE run = ?1 AND name = ?2 AND (?3 < 0 OR step = ?3)"
                     " ORDER BY step DESC",
                     WF_VALUES(wf_sql_integer(id), wf_sql_text(name), wf_sql_integer(step)), err);
    const bool found = wf_sql_next(&sql);
    const bool ok = found && read_row(&sql, media, err);
    if (wf_sql_finish(&sql) && !found) {
        wf_error_set(err, WF_FAILED, "run %" PRId64 " has no media named '%s'", id, name);
        if (step != WF_LATEST)
            wf_error_append(err, " at step %" PRId64, step);
    }
    return ok;
}

bool wf_store_read_media(wf_store *store, int64_t id, const char *name, int64_t step,
                         wf_media *media, wf_error *err)
{
    *media = (wf_media){0};
    sqlite3 *db = wf_connect_reader(wf_store_path(store), err);
    const bool ok = db && wf_read_media(db, id, name, step, media, err);
    sqlite3_close(db);
    if (!ok)
        wf_media_clear(media);
    return ok;
}

void wf_media_clear(wf_media *media)
{
    wf_tensor_unref(media->data);
    json_decref(media->details);
    *media = (wf_media){0};
}
