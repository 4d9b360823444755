/* Who is computing a run. A claim is a lock on byte `id` of the store's write-ahead log, so the
 * system gives it up when its process dies, however that happens, and it leaves no file behind.
 * The log lasts as long as any connection, and SQLite itself locks only the other two files. */
#ifndef WF_STORAGE_CLAIM_H
#define WF_STORAGE_CLAIM_H

#include "storage/sql.h"

/* Returns a descriptor that holds the claim until it is closed, or -1. `db` must outlive it. */
int wf_claim(sqlite3 *db, int64_t id, wf_error *err);
/* Whether any process, this one included, holds the claim. */
bool wf_is_claimed(sqlite3 *db, int64_t id);

#endif
