/* Copying rows from one store to another, with all that they own. It knows no table by name: it
 * reads weft's own schema, in which a row owns those that are deleted with it (ON DELETE CASCADE).
 * So a new table or column is carried without a change here. */
#ifndef WF_STORAGE_COPIER_H
#define WF_STORAGE_COPIER_H

#include "storage/sql.h"

typedef struct wf_copier wf_copier;

/* It borrows both connections; `to` must be in a transaction. Rows get new ids, unless they are to
 * be kept. */
wf_copier *wf_copier_new(sqlite3 *from, sqlite3 *to, bool keep_ids, wf_error *err);
/* Accepts NULL. */
void wf_copier_free(wf_copier *copier);

/* Copies the row with this id in the named table, and sets `copy` to its new id. A
 * reference to a row that was neither copied before nor paired becomes NULL. */
bool wf_copier_copy(wf_copier *copier, const char *name, int64_t id, int64_t *copy, wf_error *err);
/* Says that a row is in the other store already. */
bool wf_copier_pair(wf_copier *copier, const char *name, int64_t id, int64_t copy, wf_error *err);

#endif
