#include <inttypes.h>

#include "storage/connection.h"
#include "storage/tables.h"

static bool insert_checkpoint(sqlite3 *db, int64_t id, int64_t step, wf_stream tensors,
                              wf_error *err)
{
    if (!wf_sql_run(db, "INSERT INTO checkpoints (run, step, tensor_count) VALUES (?1, ?2, 0)",
                    WF_VALUES(wf_sql_integer(id), wf_sql_integer(step)), err))
        return false;
    const wf_tensor_owner owner = {WF_OF_CHECKPOINT, sqlite3_last_insert_rowid(db)};
    int64_t count = 0;
    return wf_write_with_play(db, id, step, owner, tensors, &count, err) &&
           wf_sql_run(db, "UPDATE checkpoints SET tensor_count = ?2 WHERE id = ?1",
                      WF_VALUES(wf_sql_integer(owner.id), wf_sql_integer(count)), err);
}

/* Leaves those before `step` that the policy keeps beside one more. */
static bool drop_checkpoints(sqlite3 *db, int64_t id, int64_t step, wf_keep_policy keep,
                             wf_error *err)
{
    return wf_sql_run(db,
                      "DELETE FROM checkpoints WHERE id IN (SELECT id FROM checkpoints"
                      " WHERE run = ?1 AND step < ?2 AND step NOT IN (SELECT step FROM checkpoints"
                      "  WHERE run = ?1 AND step < ?2 ORDER BY step DESC LIMIT max(?3 - 1, 0))"
                      " AND NOT (?4 AND " WF_CHECKPOINT_IS_BEST ") AND (?5 = 0 OR step % ?5 != 0)"
                      " AND NOT " WF_CHECKPOINT_IS_NEEDED ")",
                      WF_VALUES(wf_sql_integer(id), wf_sql_integer(step),
                                wf_sql_integer(keep.latest), wf_sql_integer(keep.best),
                                wf_sql_integer(keep.every)),
                      err);
}

/* Dropping comes first, so that the new one takes the freed pages, and again last, as the new one
 * may have become the best. */
bool wf_write_checkpoint(sqlite3 *db, int64_t id, const wf_checkpoint *checkpoint, wf_error *err)
{
    const int64_t step = checkpoint->step;
    const wf_cell key[] = {wf_sql_integer(id), wf_sql_integer(step)};
    const wf_sql_values values = {WF_COUNT(key), key};
    return wf_sql_run(db, "DELETE FROM checkpoints WHERE run = ?1 AND step >= ?2", values, err) &&
           drop_checkpoints(db, id, step, checkpoint->keep, err) &&
           insert_checkpoint(db, id, step, checkpoint->tensors, err) &&
           drop_checkpoints(db, id, step, checkpoint->keep, err) &&
           wf_sql_run(db, "UPDATE runs SET step = max(step, ?2) WHERE id = ?1", values, err);
}

json_t *wf_store_list_checkpoints(wf_store *store, int64_t id, wf_error *err)
{
    return wf_list_for_run(store, id,
                           "SELECT json_object('step', step, 'tensors', tensor_count, 'bytes',"
                           " (SELECT coalesce(sum(bytes), 0) FROM tensors"
                           "  WHERE checkpoint = checkpoints.id),"
                           " 'best', json(iif(" WF_CHECKPOINT_IS_BEST ", 'true', 'false')),"
                           " 'needed', json(iif(" WF_CHECKPOINT_IS_NEEDED ", 'true', 'false')))"
                           " FROM checkpoints WHERE run = ?1 ORDER BY step",
                           err);
}

bool wf_read_checkpoint(sqlite3 *db, int64_t id, int64_t step, wf_sink sink, wf_error *err)
{
    wf_sql sql =
        wf_sql_start(db, "SELECT id, tensor_count FROM checkpoints WHERE run = ?1 AND step = ?2",
                     WF_VALUES(wf_sql_integer(id), wf_sql_integer(step)), err);
    const bool found = wf_sql_next(&sql);
    const wf_tensor_owner owner = {WF_OF_CHECKPOINT, found ? wf_sql_get_integer(&sql, 0) : 0};
    const int64_t count = found ? wf_sql_get_integer(&sql, 1) : 0;
    if (!wf_sql_finish(&sql))
        return false;
    if (found && step < 0)
        return wf_fail(err, "a step cannot be negative");
    if (!found)
        return wf_fail(err, "there is none");
    int64_t sent = 0;
    return wf_send_tensors(db, owner, sink, &sent, err) &&
           wf_send_play(db, id, step, sink, &sent, err) &&
           (sent == count ||
            wf_fail(err, "it holds %" PRId64 " of its %" PRId64 " tensors", sent, count));
}

/* A checkpoint as one connection sees it. */
typedef struct {
    sqlite3 *db;
    int64_t run;
    int64_t step;
} open_checkpoint;

static bool send_open(const void *context, wf_sink sink, wf_error *err)
{
    const open_checkpoint *at = context;
    if (at->db && wf_read_checkpoint(at->db, at->run, at->step, sink, err))
        return true;
    wf_error_prefix(err, "run %" PRId64 "'s checkpoint at step %" PRId64, at->run, at->step);
    return false;
}

static bool send_stored(const void *context, wf_sink sink, wf_error *err)
{
    const wf_stored_checkpoint *stored = context;
    const open_checkpoint at = {wf_connect_reader(wf_store_path(stored->store), err), stored->run,
                                stored->step};
    const bool ok = send_open(&at, sink, err);
    sqlite3_close(at.db);
    return ok;
}

wf_stream wf_stored_checkpoint_stream(const wf_stored_checkpoint *checkpoint)
{
    return (wf_stream){send_stored, checkpoint};
}

bool wf_stored_checkpoint_verify(const wf_stored_checkpoint *checkpoint, wf_error *err)
{
    return send_stored(checkpoint, (wf_sink){0}, err);
}

bool wf_store_read_checkpoint(wf_store *store, int64_t id, int64_t step, wf_bundle *tensors,
                              wf_error *err)
{
    const bool ok =
        send_stored(&(wf_stored_checkpoint){store, id, step}, wf_bundle_sink(tensors), err);
    if (!ok)
        wf_bundle_clear(tensors);
    return ok;
}

bool wf_write_fork(sqlite3 *db, int64_t id, int64_t parent, int64_t step, wf_error *err)
{
    const open_checkpoint origin = {db, parent, step};
    return insert_checkpoint(db, id, step, (wf_stream){send_open, &origin}, err) &&
           wf_sql_run(db, "UPDATE runs SET parent = ?2, parent_step = ?3 WHERE id = ?1",
                      WF_VALUES(wf_sql_integer(id), wf_sql_integer(parent), wf_sql_integer(step)),
                      err);
}
