#include "storage/schema.h"

#include <pthread.h>

#include "src/base/system.h"

enum { APPLICATION_ID = 0x77656674 }; /* "weft" */

/* Stores in use depend on these: to change the schema, add a migration, and docs/store.md. */
static const char *const migrations[] = {
    /* Ids are never reused, so that one in somebody's notes cannot come to mean another run. */
    "CREATE TABLE runs (\n"
    "  id INTEGER PRIMARY KEY AUTOINCREMENT,\n"
    "  name TEXT,\n"
    "  kind TEXT NOT NULL,\n"
    "  model TEXT,\n"
    "  status TEXT NOT NULL,\n"
    "  message TEXT,\n"
    "  step INTEGER NOT NULL DEFAULT 0,\n"
    "  steps INTEGER NOT NULL,\n"
    "  mesh TEXT,\n"
    "  layout TEXT,\n"
    "  teamwork TEXT,\n"
    "  created TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ', 'now')),\n"
    "  seconds REAL NOT NULL DEFAULT 0,\n"
    "  uid TEXT NOT NULL DEFAULT (lower(hex(randomblob(16)))),\n"
    "  parent INTEGER REFERENCES runs ON DELETE SET NULL,\n"
    "  parent_step INTEGER,\n"
    "  notes TEXT);\n"
    "CREATE INDEX runs_by_name ON runs (name);\n"
    "CREATE INDEX runs_by_uid ON runs (uid);\n"
    /* Apart from `runs`, so that a listing reads no long text. */
    "CREATE TABLE recipes (\n"
    "  run INTEGER PRIMARY KEY REFERENCES runs ON DELETE CASCADE,\n"
    "  seed INTEGER NOT NULL,\n"
    "  data TEXT,\n"
    "  data_digest TEXT,\n"
    "  version TEXT,\n"
    "  kernels TEXT,\n"
    "  config TEXT,\n"
    "  options TEXT,\n"
    "  source TEXT,\n"
    "  graphs TEXT);\n"
    "CREATE TABLE stretches (\n"
    "  run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,\n"
    "  from_step INTEGER NOT NULL,\n"
    "  steps INTEGER NOT NULL,\n"
    "  mesh TEXT,\n"
    "  layout TEXT,\n"
    "  teamwork TEXT,\n"
    "  version TEXT,\n"
    "  kernels TEXT,\n"
    "  plugins TEXT,\n"
    "  ranks INTEGER NOT NULL DEFAULT 1,\n"
    "  started TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ', 'now')),\n"
    "  PRIMARY KEY (run, from_step)) WITHOUT ROWID;\n"
    "CREATE TABLE changes (\n"
    "  run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,\n"
    "  step INTEGER NOT NULL,\n"
    "  name TEXT NOT NULL,\n"
    "  value TEXT NOT NULL,\n"
    "  PRIMARY KEY (run, step, name)) WITHOUT ROWID;\n"
    "CREATE TABLE tags (\n"
    "  run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,\n"
    "  tag TEXT NOT NULL,\n"
    "  PRIMARY KEY (run, tag)) WITHOUT ROWID;\n"
    "CREATE TABLE series (\n"
    "  id INTEGER PRIMARY KEY,\n"
    "  run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,\n"
    "  name TEXT NOT NULL,\n"
    "  by_user INTEGER NOT NULL DEFAULT 0,\n"
    "  UNIQUE (run, name));\n"
    /* A curve's points lie together. `value` has no type, because REAL would turn -0.0 into 0.0. */
    "CREATE TABLE points (\n"
    "  series INTEGER NOT NULL REFERENCES series ON DELETE CASCADE,\n"
    "  step INTEGER NOT NULL,\n"
    "  value,\n"
    "  PRIMARY KEY (series, step)) WITHOUT ROWID;\n"
    "CREATE VIEW metrics (run, name, step, value) AS\n"
    "  SELECT run, name, step, value FROM series JOIN points ON points.series = series.id;\n"
    /* Apart from metrics, which are the same bits for the same command. */
    "CREATE TABLE gauges (\n"
    "  id INTEGER PRIMARY KEY,\n"
    "  run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,\n"
    "  name TEXT NOT NULL,\n"
    "  UNIQUE (run, name));\n"
    "CREATE TABLE gauge_points (\n"
    "  gauge INTEGER NOT NULL REFERENCES gauges ON DELETE CASCADE,\n"
    "  step INTEGER NOT NULL,\n"
    "  item INTEGER NOT NULL,\n"
    "  value,\n"
    "  PRIMARY KEY (gauge, step, item)) WITHOUT ROWID;\n"
    "CREATE VIEW readings (run, name, step, item, value) AS\n"
    "  SELECT run, name, step, item, value FROM gauges JOIN gauge_points ON gauge = id;\n"
    "CREATE TABLE checkpoints (\n"
    "  id INTEGER PRIMARY KEY,\n"
    "  run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,\n"
    "  step INTEGER NOT NULL,\n"
    "  tensor_count INTEGER NOT NULL,\n"
    "  UNIQUE (run, step));\n"
    "CREATE TABLE media (\n"
    "  id INTEGER PRIMARY KEY,\n"
    "  run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,\n"
    "  name TEXT NOT NULL,\n"
    "  step INTEGER NOT NULL,\n"
    "  kind TEXT NOT NULL,\n"
    "  fps REAL NOT NULL,\n"
    "  details TEXT,\n"
    "  by_user INTEGER NOT NULL DEFAULT 0,\n"
    "  UNIQUE (run, name, step));\n"
    /* Exactly one of the first three references is set. */
    "CREATE TABLE tensors (\n"
    "  id INTEGER PRIMARY KEY,\n"
    "  recipe INTEGER REFERENCES recipes ON DELETE CASCADE,\n"
    "  checkpoint INTEGER REFERENCES checkpoints ON DELETE CASCADE,\n"
    "  media INTEGER REFERENCES media ON DELETE CASCADE,\n"
    "  name TEXT NOT NULL,\n"
    "  dtype TEXT NOT NULL,\n"
    "  shape TEXT NOT NULL,\n"
    "  bytes INTEGER NOT NULL,\n"
    "  encoding TEXT NOT NULL);\n"
    "CREATE INDEX tensors_by_recipe ON tensors (recipe) WHERE recipe NOT NULL;\n"
    "CREATE INDEX tensors_by_checkpoint ON tensors (checkpoint) WHERE checkpoint NOT NULL;\n"
    "CREATE INDEX tensors_by_media ON tensors (media) WHERE media NOT NULL;\n"
    "CREATE TABLE chunks (\n"
    "  tensor INTEGER NOT NULL REFERENCES tensors ON DELETE CASCADE,\n"
    "  start INTEGER NOT NULL,\n"
    "  checksum INTEGER NOT NULL,\n"
    "  data BLOB NOT NULL,\n"
    "  UNIQUE (tensor, start));\n",
};

const wf_schema wf_current_schema = {migrations, WF_COUNT(migrations)};

static json_t *describe(const wf_schema *schema, int version, wf_error *err)
{
    sqlite3 *db = NULL;
    bool ok = sqlite3_open(":memory:", &db) == SQLITE_OK || wf_fail(err, "out of memory");
    for (int v = 0; ok && v < version; v++)
        ok = wf_sql_script(db, schema->migrations[v], err);
    json_t *rows = ok ? wf_sql_objects(db,
                                       "SELECT json_group_object(name, sql) FROM sqlite_schema"
                                       " WHERE sql NOT NULL",
                                       WF_NO_VALUES, err)
                      : NULL;
    sqlite3_close(db);
    json_t *objects = json_incref(json_array_get(rows, 0));
    json_decref(rows);
    return objects;
}

/* Every connection asks for the current one, so that is kept. */
json_t *wf_schema_objects(const wf_schema *schema, int version, wf_error *err)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static json_t *current;
    if (schema->migrations != migrations || version != wf_current_schema.version)
        return describe(schema, version, err);
    pthread_mutex_lock(&lock);
    if (!current)
        current = describe(schema, version, err);
    json_t *copy = json_deep_copy(current);
    if (current && !copy)
        wf_error_set(err, WF_FAILED, "out of memory");
    pthread_mutex_unlock(&lock);
    return copy;
}

static bool fail_as_altered(sqlite3 *db, const char *name, const char *how, wf_error *err)
{
    return wf_fail(err,
                   "the store '%s' is not as weft made it: '%s' %s; undo that with sqlite3, or "
                   "restore the store from a copy",
                   sqlite3_db_filename(db, "main"), name, how);
}

/* A user may add to a store, but nothing that SQLite would compute while weft works, and nothing
 * that would hide one of SQLite's own tables. Triggers and views are switched off. `row` is at
 * name, sql, type and tbl_name. */
static bool check_addition(const wf_sql *row, wf_error *err)
{
    const wf_cell cells[] = {
        wf_sql_text(wf_sql_get_text(row, 0)), wf_sql_text(wf_sql_get_text(row, 1)),
        wf_sql_text(wf_sql_get_text(row, 2)), wf_sql_text(wf_sql_get_text(row, 3))};
    int64_t active = 0;
    return wf_sql_number(row->db,
                         "SELECT CASE WHEN ?1 LIKE 'pragma%' OR ?1 LIKE 'json%' THEN 1"
                         " WHEN ?3 IN ('trigger', 'view') THEN 0"
                         " WHEN ?3 = 'index' THEN"
                         "  EXISTS (SELECT 1 FROM pragma_index_xinfo(?1) WHERE cid = -2) OR EXISTS"
                         "  (SELECT 1 FROM pragma_index_list(?4) WHERE name = ?1 AND partial)"
                         " WHEN ?2 NOT LIKE 'CREATE TABLE %' OR ?2 LIKE '%check%(%' THEN 1 ELSE"
                         "  EXISTS (SELECT 1 FROM pragma_table_xinfo(?1) WHERE hidden) OR"
                         "  EXISTS (SELECT 1 FROM pragma_foreign_key_list(?1)) END",
                         (wf_sql_values){WF_COUNT(cells), cells}, &active, err) &&
           (!active || fail_as_altered(row->db, cells[0].bytes,
                                       "was added, and is more than a plain table or index", err));
}

/* A table's definition can hold expressions, so each must be ours to the letter. */
static bool check_objects(sqlite3 *db, const wf_schema *schema, int version, wf_error *err)
{
    json_t *unseen = wf_schema_objects(schema, version, err);
    if (!unseen)
        return false;
    wf_sql row =
        wf_sql_start(db, "SELECT name, sql, type, tbl_name FROM sqlite_schema WHERE sql NOT NULL",
                     WF_NO_VALUES, err);
    bool ok = true;
    while (ok && wf_sql_next(&row)) {
        const char *name = wf_sql_get_text(&row, 0);
        const char *ours = json_string_value(json_object_get(unseen, name));
        ok = ours ? wf_same(ours, wf_sql_get_text(&row, 1)) ||
                        fail_as_altered(db, name, "is defined differently", err)
                  : check_addition(&row, err);
        json_object_del(unseen, name);
    }
    const char *missing = json_object_iter_key(json_object_iter(unseen));
    ok = wf_sql_finish(&row) && ok && (!missing || fail_as_altered(db, missing, "is missing", err));
    json_decref(unseen);
    return ok;
}

bool wf_schema_identify(sqlite3 *db, const wf_schema *schema, int *version, wf_error *err)
{
    /* One statement sees one state of a file that another process may be creating. */
    wf_sql sql = wf_sql_start(db,
                              "SELECT application_id, user_version,"
                              " (SELECT count(*) FROM sqlite_schema)"
                              " FROM pragma_application_id, pragma_user_version",
                              WF_NO_VALUES, err);
    int64_t header[3] = {0};
    if (wf_sql_next(&sql))
        for (int i = 0; i < WF_COUNT(header); i++)
            header[i] = wf_sql_get_integer(&sql, i);
    if (!wf_sql_finish(&sql))
        return false;

    const char *path = sqlite3_db_filename(db, "main");
    const bool empty = header[0] == 0 && header[1] == 0 && header[2] == 0;
    *version = (int)header[1];
    if (!empty && (header[0] != APPLICATION_ID || *version < 1))
        return wf_fail(err,
                       "'%s' is another program's database, not a weft store; name another file "
                       "with --db",
                       path);
    if (*version > schema->version)
        return wf_fail(err,
                       "the store '%s' has format %d, and weft %s reads up to format %d; use a "
                       "newer weft",
                       path, *version, wf_version(), schema->version);
    return empty || check_objects(db, schema, *version, err);
}

static bool apply_migrations(sqlite3 *db, void *context, wf_error *err)
{
    const wf_schema *schema = context;
    int version = 0; /* Read under the lock: another process may have got here first. */
    if (!wf_schema_identify(db, schema, &version, err))
        return false;
    if (version == schema->version)
        return true;
    for (; version < schema->version; version++)
        if (!wf_sql_script(db, schema->migrations[version], err))
            return false;
    const wf_phrase stamp =
        wf_format("PRAGMA application_id = %d; PRAGMA user_version = %d", APPLICATION_ID, version);
    return wf_sql_script(db, stamp.text, err);
}

bool wf_schema_migrate(sqlite3 *db, const wf_schema *schema, wf_error *err)
{
    wf_schema target = *schema;
    return wf_sql_transact(db, apply_migrations, &target, err);
}
