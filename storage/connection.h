/* Opening the file. A connection is at the current format, and ends with sqlite3_close. */
#ifndef WF_STORAGE_CONNECTION_H
#define WF_STORAGE_CONNECTION_H

#include "storage/sql.h"

/* Sees one state of the store for as long as it is open, and cannot write. Where there is no store
 * yet, it sees an empty one and creates nothing. */
sqlite3 *wf_connect_reader(const char *path, wf_error *err);
/* Creates the store if need be. */
sqlite3 *wf_connect_writer(const char *path, wf_error *err);

/* Makes the store one file again, unless another process has it open. */
void wf_fold_log(const char *path);

/* wf_sql_objects on a reader of its own, for a statement whose ?1 is the run. */
json_t *wf_list_for_run(wf_store *store, int64_t id, const char *select, wf_error *err);

#endif
