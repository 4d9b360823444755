/* The tables, and the way from each format version to the next. */
#ifndef WF_STORAGE_SCHEMA_H
#define WF_STORAGE_SCHEMA_H

#include "storage/sql.h"

/* `migrations[v]` takes a store from version v to v + 1, and version 0 is an empty file. */
typedef struct {
    const char *const *migrations;
    int version;
} wf_schema;

extern const wf_schema wf_current_schema;

/* A new {name: statement} of the tables, indexes and views that a store of the version has. */
json_t *wf_schema_objects(const wf_schema *schema, int version, wf_error *err);
/* Fails on a file that another program made or altered, or a newer weft. It only reads. */
bool wf_schema_identify(sqlite3 *db, const wf_schema *schema, int *version, wf_error *err);
/* Brings the file to the schema's version, in one transaction. */
bool wf_schema_migrate(sqlite3 *db, const wf_schema *schema, wf_error *err);

#endif
