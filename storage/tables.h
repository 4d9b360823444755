/* What goes into the tables, beside the code that reads it back. Each write is part of its
 * caller's transaction. */
#ifndef WF_STORAGE_TABLES_H
#define WF_STORAGE_TABLES_H

#include "storage/sql.h"

/* The row that a tensor belongs to, and is deleted with. */
typedef struct {
    enum { WF_OF_RECIPE, WF_OF_CHECKPOINT, WF_OF_MEDIA } table;
    int64_t id;
} wf_tensor_owner;

bool wf_write_tensor(sqlite3 *db, wf_tensor_owner owner, const char *name, const wf_tensor *tensor,
                     wf_error *err);
bool wf_write_tensors(sqlite3 *db, wf_tensor_owner owner, wf_stream tensors, int64_t *count,
                      wf_error *err);
/* Sends each piece once it has passed its checksum, and counts the tensors. A sink of {0} checks
 * them. */
bool wf_send_tensors(sqlite3 *db, wf_tensor_owner owner, wf_sink sink, int64_t *count,
                     wf_error *err);
/* Adds all of the owner's tensors, each checked against its checksums. */
bool wf_read_tensors(sqlite3 *db, wf_tensor_owner owner, wf_bundle *tensors, wf_error *err);

bool wf_write_recipe(sqlite3 *db, int64_t id, const wf_recipe *recipe, wf_error *err);
/* `changes` is as in a recipe. Each replaces those to its setting at its step or later. */
bool wf_write_changes(sqlite3 *db, int64_t id, const json_t *changes, wf_error *err);
/* Conditions on a row of `checkpoints`. A fork holds a copy of the checkpoint that it began from,
 * and cannot be rerun without it; so it needs none of its parent's. */
#define WF_CHECKPOINT_IS_NEEDED \
    "(checkpoints.step IS (SELECT min(from_step) FROM stretches WHERE run = checkpoints.run))"
#define WF_CHECKPOINT_IS_BEST                                                               \
    "(checkpoints.step IS (SELECT c.step FROM checkpoints c JOIN series s ON s.run = c.run" \
    " JOIN points p ON p.series = s.id AND p.step = c.step WHERE c.run = checkpoints.run"   \
    " AND s.name IN ('eval/loss', 'mean_reward') AND NOT s.by_user AND p.value NOT NULL"    \
    " ORDER BY iif(s.name = 'eval/loss', p.value, -p.value), c.step LIMIT 1))"
/* Also drops those of the run that its policy does not keep. */
bool wf_write_checkpoint(sqlite3 *db, int64_t id, const wf_checkpoint *checkpoint, wf_error *err);
/* Recorded play (src/data/tape.h) is kept once for a run, in rows of `media` that are no media. */
#define WF_PLAY_KIND "rollouts"
#define WF_MEDIA_IS_PLAY "(kind = '" WF_PLAY_KIND "')"
/* As wf_write_tensors for the run's newest checkpoint, which counts all its play as its own. */
bool wf_write_with_play(sqlite3 *db, int64_t id, int64_t step, wf_tensor_owner owner,
                        wf_stream tensors, int64_t *count, wf_error *err);
/* Sends the play that the run had at a step, and adds to `count`. */
bool wf_send_play(sqlite3 *db, int64_t id, int64_t step, wf_sink sink, int64_t *count,
                  wf_error *err);
/* Makes the new run `id` a fork: it gets its lineage, and a copy of that checkpoint. */
bool wf_write_fork(sqlite3 *db, int64_t id, int64_t parent, int64_t step, wf_error *err);
bool wf_write_media(sqlite3 *db, int64_t id, const wf_media *media, wf_error *err);
/* Before the run writes a name: whatever the user logged under it moves to "user/NAME". */
bool wf_vacate_metric_name(sqlite3 *db, int64_t id, const char *name, wf_error *err);
bool wf_vacate_media_name(sqlite3 *db, int64_t id, const char *name, wf_error *err);

/* The readers of store.h, on a connection that is open. After a failure the result needs clearing.
 */
bool wf_read_recipe(sqlite3 *db, int64_t id, wf_recipe *recipe, wf_error *err);
bool wf_read_checkpoint(sqlite3 *db, int64_t id, int64_t step, wf_sink sink, wf_error *err);
bool wf_read_media(sqlite3 *db, int64_t id, const char *name, int64_t step, wf_media *media,
                   wf_error *err);

/* Fails unless there is such a run. */
bool wf_require_run(sqlite3 *db, int64_t id, wf_error *err);
/* Marks as interrupted the runs whose process died. */
bool wf_mark_dead_runs(sqlite3 *db, wf_error *err);
/* Refuses a name that would be read as an id or as "last". Accepts NULL. */
bool wf_check_run_name(const char *name, wf_error *err);

#endif
