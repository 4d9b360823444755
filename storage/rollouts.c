/* Recorded play only grows, so a run keeps each of its tensors once, as a row of `media` at the
 * step of the first checkpoint that had it. It is a part of that checkpoint and of all later ones.
 */
#include "src/data/tape.h"
#include "storage/connection.h"
#include "storage/tables.h"

#define OF_RUN "media WHERE run = ?1 AND " WF_MEDIA_IS_PLAY

static bool is_play(const wf_piece *piece)
{
    return piece->dtype == WF_UINT8 && wf_starts_with(piece->name, WF_PACKED_ROLLOUTS);
}

/* Passes the rest of a stream on, and gathers the play that the run does not have yet. */
typedef struct {
    sqlite3 *db;
    int64_t run;
    wf_stream all;
    wf_bundle *fresh;
} sieve;

typedef struct {
    const sieve *sieve;
    wf_sink rest;
    bool is_kept; /* the tensor that is passing */
} sifting;

static bool find_kept(const sieve *s, const char *name, bool *is_kept, wf_error *err)
{
    wf_sql sql = wf_sql_start(s->db, "SELECT 1 FROM " OF_RUN " AND name = ?2",
                              WF_VALUES(wf_sql_integer(s->run), wf_sql_text(name)), err);
    *is_kept = wf_sql_next(&sql);
    return wf_sql_finish(&sql);
}

static bool sift(void *context, const wf_piece *piece, wf_error *err)
{
    sifting *s = context;
    if (!is_play(piece))
        return s->rest.take(s->rest.context, piece, err);
    if (piece->first == 0 && !find_kept(s->sieve, piece->name, &s->is_kept, err))
        return false;
    const wf_sink fresh = wf_bundle_sink(s->sieve->fresh);
    return s->is_kept || fresh.take(fresh.context, piece, err);
}

static bool send_rest(const void *context, wf_sink sink, wf_error *err)
{
    const sieve *s = context;
    return wf_stream_send(s->all, (wf_sink){sift, &(sifting){s, sink}}, err);
}

static bool write_play(sqlite3 *db, int64_t id, int64_t step, const wf_named_tensor *play,
                       wf_error *err)
{
    return wf_vacate_media_name(db, id, play->name, err) &&
           wf_sql_run(db,
                      "INSERT INTO media (run, name, step, kind, fps)"
                      " VALUES (?1, ?2, ?3, '" WF_PLAY_KIND "', 0)",
                      WF_VALUES(wf_sql_integer(id), wf_sql_text(play->name), wf_sql_integer(step)),
                      err) &&
           wf_write_tensor(db, (wf_tensor_owner){WF_OF_MEDIA, sqlite3_last_insert_rowid(db)},
                           play->name, play->tensor, err);
}

static bool add_count(sqlite3 *db, int64_t id, int64_t *count, wf_error *err)
{
    wf_sql sql =
        wf_sql_start(db, "SELECT count(*) FROM " OF_RUN, WF_VALUES(wf_sql_integer(id)), err);
    *count += wf_sql_next(&sql) ? wf_sql_get_integer(&sql, 0) : 0;
    return wf_sql_finish(&sql);
}

bool wf_write_with_play(sqlite3 *db, int64_t id, int64_t step, wf_tensor_owner owner,
                        wf_stream tensors, int64_t *count, wf_error *err)
{
    wf_bundle fresh = {0};
    const sieve s = {db, id, tensors, &fresh};
    bool ok = wf_sql_run(db, "DELETE FROM " OF_RUN " AND step >= ?2",
                         WF_VALUES(wf_sql_integer(id), wf_sql_integer(step)), err) &&
              wf_write_tensors(db, owner, (wf_stream){send_rest, &s}, count, err);
    for (int64_t i = 0; ok && i < fresh.count; i++)
        ok = write_play(db, id, step, &fresh.items[i], err);
    wf_bundle_clear(&fresh);
    return ok && add_count(db, id, count, err);
}

bool wf_send_play(sqlite3 *db, int64_t id, int64_t step, wf_sink sink, int64_t *count,
                  wf_error *err)
{
    wf_sql sql = wf_sql_start(db, "SELECT id FROM " OF_RUN " AND step <= ?2 ORDER BY id",
                              WF_VALUES(wf_sql_integer(id), wf_sql_integer(step)), err);
    bool ok = true;
    while (ok && wf_sql_next(&sql)) {
        int64_t sent = 0;
        ok = wf_send_tensors(db, (wf_tensor_owner){WF_OF_MEDIA, wf_sql_get_integer(&sql, 0)}, sink,
                             &sent, err);
        *count += sent;
    }
    return wf_sql_finish(&sql) && ok;
}

bool wf_store_read_rollouts(wf_store *store, int64_t id, wf_bundle *tensors, wf_error *err)
{
    sqlite3 *db = wf_connect_reader(wf_store_path(store), err);
    int64_t count = 0;
    const bool ok = db && wf_send_play(db, id, INT64_MAX, wf_bundle_sink(tensors), &count, err);
    sqlite3_close(db);
    return ok;
}
