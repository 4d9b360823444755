#include "storage/connection.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "src/base/system.h"
#include "storage/check.h"
#include "storage/schema.h"

enum {
    BUSY_SECONDS = 120, /* Another process may be saving a large checkpoint. */
    TURN_SECONDS = 2,   /* for the lock on a folder, which any program might hold */
};

typedef struct {
    char text[PATH_MAX + sizeof "-wal"];
} file_name;

/* With links followed, as SQLite does before it puts its log beside the file. */
static file_name real_name(const char *path, const char *suffix)
{
    char real[PATH_MAX];
    file_name name;
    snprintf(name.text, sizeof name.text, "%s%s", realpath(path, real) ? real : path, suffix);
    return name;
}

static bool has_log(const char *path)
{
    return access(real_name(path, "-wal").text, F_OK) == 0;
}

static bool is_writable(const char *path)
{
    file_name name = real_name(path, "");
    return access(path, W_OK) == 0 && access(dirname(name.text), W_OK) == 0;
}

/* Escaping all of the path keeps names such as ":memory:" and "a?b" for what they are. */
static char *uri_of(const char *path, const char *options, wf_error *err)
{
    wf_text uri = {0};
    wf_text_add(&uri, "file:%s", path[0] == '/' ? "//" : "./");
    for (const unsigned char *c = (const unsigned char *)path; *c; c++)
        wf_text_add(&uri, isalnum(*c) || *c == '/' ? "%c" : "%%%02X", *c);
    wf_text_add(&uri, "?%s", options);
    return wf_text_take(&uri, err);
}

/* A store may come from anyone, so nothing that its schema holds is run. */
static bool configure(sqlite3 *db, wf_error *err)
{
    sqlite3_busy_timeout(db, BUSY_SECONDS * 1000);
    sqlite3_db_config(db, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_db_config(db, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    sqlite3_db_config(db, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
    sqlite3_db_config(db, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
    sqlite3_db_config(db, SQLITE_DBCONFIG_ENABLE_LOAD_EXTENSION, 0, NULL);
    sqlite3_limit(db, SQLITE_LIMIT_ATTACHED, 0);
    return wf_sql_script(db,
                         "PRAGMA foreign_keys = ON; PRAGMA secure_delete = OFF;"
                         "PRAGMA cell_size_check = ON; PRAGMA mmap_size = 0;"
                         "PRAGMA journal_size_limit = 67108864",
                         err);
}

/* What SQLite would open, but should not. It takes a file of one byte for an empty one. */
static bool check_file(const char *path, wf_error *err)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return true;
    if (!S_ISREG(status.st_mode))
        return wf_fail(err, "'%s' is %s, not a weft store; name a file with --db", path,
                       S_ISDIR(status.st_mode) ? "a folder" : "a device or a pipe");
    return status.st_size != 1 || wf_sql_fail_not_a_store(path, err);
}

/* SQLite notices missing pages, but fills a last one that is cut short with zeros. Beside a log it
 * may be short, as the log has the whole page. */
static bool check_last_page(sqlite3 *db, const char *path, wf_error *err)
{
    int64_t page = 0;
    struct stat status;
    return wf_sql_number(db, "PRAGMA page_size", WF_NO_VALUES, &page, err) &&
           (stat(path, &status) != 0 || status.st_size % page == 0 ||
            wf_sql_fail_damaged(path, err));
}

/* What opening a file found. */
typedef struct {
    int version; /* of its format */
    int failure; /* SQLite's extended code */
} probe;

/* `options` are those of an SQLite URI. */
static sqlite3 *open_file(const char *path, const char *options, probe *found, wf_error *err)
{
    char *uri = check_file(path, err) ? uri_of(path, options, err) : NULL;
    if (!uri)
        return NULL;
    const bool had_log = has_log(path);
    sqlite3 *db = NULL;
    /* One thread uses a connection at a time, and locking it takes a fifth of reading a curve. */
    const int flags =
        SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX;
    const int code = sqlite3_open_v2(uri, &db, flags, NULL);
    free(uri);
    if (code != SQLITE_OK) {
        const int cause = sqlite3_system_errno(db);
        wf_error_set(err, WF_FAILED, "cannot open the store '%s': %s; name another with --db", path,
                     cause ? strerror(cause) : sqlite3_errstr(code));
    } else if (configure(db, err) &&
               wf_schema_identify(db, &wf_current_schema, &found->version, err) &&
               (had_log || check_last_page(db, path, err))) {
        return db;
    } else if (had_log) { /* Closing would fold the log into a file that is not ours to change. */
        sqlite3_db_config(db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    }
    found->failure = sqlite3_extended_errcode(db);
    sqlite3_close(db);
    return NULL;
}

/* The log needs memory shared by all its users, which a network disk cannot give. */
static bool check_folder(const char *path, wf_error *err)
{
    file_name name = real_name(path, "");
    const char *folder = dirname(name.text);
    struct statfs disk;
    if (statfs(folder, &disk) != 0 || access(folder, W_OK) != 0)
        return wf_fail(err,
                       "cannot write the store '%s' in the folder '%s': %s; name another with "
                       "--db",
                       path, folder, strerror(errno));
    const uint32_t type = (uint32_t)disk.f_type;
    const uint32_t cifs = 0xff534d42;
    const uint32_t smb2 = 0xfe534d42;
    if (type == NFS_SUPER_MAGIC || type == SMB_SUPER_MAGIC || type == cifs || type == smb2)
        return wf_fail(err,
                       "the store '%s' is on a network disk, where it cannot be written safely; "
                       "name a file on a local disk with --db or $WEFT_DB",
                       path);
    if (access(path, W_OK) != 0 && errno != ENOENT)
        return wf_fail(err, "cannot write the store '%s': %s; name another with --db", path,
                       strerror(errno));
    return true;
}

/* SQLite does not wait for other connections when it changes the journal mode. */
static bool use_log(sqlite3 *db, wf_error *err)
{
    const double deadline = wf_seconds() + BUSY_SECONDS;
    for (;;) {
        wf_sql sql = wf_sql_start(db, "PRAGMA journal_mode = WAL", WF_NO_VALUES, err);
        const bool logged = wf_sql_next(&sql) && wf_same(wf_sql_get_text(&sql, 0), "wal");
        if (logged) /* The change is committed by the statement's last step. */
            wf_sql_next(&sql);
        const bool busy = sql.failed && sqlite3_errcode(db) == SQLITE_BUSY;
        if (wf_sql_finish(&sql))
            return logged || wf_fail(err,
                                     "the disk that holds the store '%s' cannot keep a write-ahead "
                                     "log; name a file on a local disk with --db",
                                     sqlite3_db_filename(db, "main"));
        if (!busy || wf_seconds() > deadline)
            return false;
        sqlite3_sleep(5);
    }
}

sqlite3 *wf_connect_writer(const char *path, wf_error *err)
{
    probe found = {0};
    sqlite3 *db = check_folder(path, err) ? open_file(path, "mode=rwc", &found, err) : NULL;
    if (db && use_log(db, err) && wf_schema_migrate(db, &wf_current_schema, err))
        return db;
    sqlite3_close(db);
    return NULL;
}

/* The connection is one that could write, since no other kind removes the log when it closes. A
 * store that we cannot write, and that nobody has open, is read without a log or locks. */
static sqlite3 *open_existing(const char *path, probe *found, wf_error *err)
{
    const bool frozen = !is_writable(path) && !has_log(path);
    sqlite3 *db = open_file(path, frozen ? "mode=ro&immutable=1" : "mode=rw", found, err);
    if (db || (found->failure != SQLITE_IOERR_SHMOPEN && found->failure != SQLITE_IOERR_SHMSIZE))
        return db;
    /* A full disk has no room for the log's shared index. A process that locks the others out
     * keeps that in its memory, so the runs can still be read and exported. */
    db = open_file(path, "mode=rw&vfs=unix-excl", found, err);
    if (db)
        unlink(real_name(path, "-shm").text);
    return db;
}

sqlite3 *wf_connect_reader(const char *path, wf_error *err)
{
    probe found = {0};
    sqlite3 *db = NULL;
    if (access(path, F_OK) == 0 || errno != ENOENT) {
        db = open_existing(path, &found, err);
        if (!db)
            return NULL;
    }
    if (found.version == 0) {
        sqlite3_close(db);
        db = open_file("", "mode=memory", &found, err);
    }
    if (db &&
        (found.version == wf_current_schema.version ||
         wf_schema_migrate(db, &wf_current_schema, err)) &&
        wf_sql_script(db, "PRAGMA query_only = ON; BEGIN", err))
        return db;
    sqlite3_close(db);
    return NULL;
}

/* The last connection to close removes the log, but two that close at once each leave that to the
 * other. So they come back, one at a time, under a lock on the folder. */
void wf_fold_log(const char *path)
{
    if (!has_log(path) || !is_writable(path))
        return;
    file_name name = real_name(path, "");
    const int folder = open(dirname(name.text), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    const double deadline = wf_seconds() + TURN_SECONDS;
    while (folder >= 0 && flock(folder, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK &&
           wf_seconds() < deadline)
        sqlite3_sleep(1);
    wf_error ignored; /* The log is then left for the next command, and nothing is lost. */
    if (has_log(path))
        sqlite3_close(open_existing(path, &(probe){0}, &ignored));
    if (folder >= 0)
        close(folder);
}

static bool try_beside(const char *path, wf_error *err)
{
    file_name trial = real_name(path, "");
    const size_t length = strlen(trial.text);
    snprintf(trial.text + length, sizeof trial.text - length, ".XXXXXX");
    const int file = mkostemp(trial.text, O_CLOEXEC);
    if (file < 0)
        return wf_fail(err, "cannot make a file beside the store '%s': %s; name another with --db",
                       path, strerror(errno));
    close(file);
    sqlite3 *db = wf_connect_writer(trial.text, err);
    const bool written = db != NULL;
    sqlite3_close(db);
    unlink(real_name(trial.text, "-wal").text);
    unlink(real_name(trial.text, "-shm").text);
    unlink(trial.text);
    return written;
}

bool wf_store_try(wf_store *store, wf_error *err)
{
    const char *path = wf_store_path(store);
    sqlite3 *db = check_folder(path, err) ? wf_connect_reader(path, err) : NULL;
    const bool readable = db != NULL;
    sqlite3_close(db);
    return readable && try_beside(path, err);
}

const char *wf_sqlite_version(void)
{
    return sqlite3_libversion();
}

json_t *wf_list_for_run(wf_store *store, int64_t id, const char *select, wf_error *err)
{
    sqlite3 *db = wf_connect_reader(wf_store_path(store), err);
    json_t *list = db ? wf_sql_objects(db, select, WF_VALUES(wf_sql_integer(id)), err) : NULL;
    sqlite3_close(db);
    return list;
}
