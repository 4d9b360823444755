/* SQLite's own file system, with two methods of each file replaced. */
#include "tests/storage/disk.h"

#include <pthread.h>
#include <sqlite3.h>
#include <stdatomic.h>

static sqlite3_vfs *real;
static sqlite3_vfs shim;
static _Atomic int64_t writes;
static _Atomic int64_t failing_write; /* or 0 */
static _Atomic disk_fault kind;

/* It lies after the real file. */
typedef struct {
    const sqlite3_io_methods *original;
    sqlite3_io_methods replaced;
} file_tail;

static file_tail *tail_of(sqlite3_file *file)
{
    return (file_tail *)((char *)file + real->szOsFile);
}

static int write_file(sqlite3_file *file, const void *bytes, int count, sqlite3_int64 offset)
{
    const int64_t n = ++writes;
    const sqlite3_io_methods *original = tail_of(file)->original;
    if (n == failing_write) {
        original->xWrite(file, bytes, count / 2, offset);
        return kind == DISK_FILLS ? SQLITE_FULL : SQLITE_IOERR_WRITE;
    }
    if (kind == DISK_FILLS && failing_write > 0 && n > failing_write)
        return SQLITE_FULL;
    return original->xWrite(file, bytes, count, offset);
}

/* No power fails here, so it does not wait. */
static int sync_file(sqlite3_file *file, int flags)
{
    (void)file;
    (void)flags;
    return kind == DISK_FALTERS && ++writes == failing_write ? SQLITE_IOERR_FSYNC : SQLITE_OK;
}

static int open_file(sqlite3_vfs *vfs, const char *name, sqlite3_file *file, int flags, int *given)
{
    (void)vfs;
    const int code = real->xOpen(real, name, file, flags, given);
    if (file->pMethods) {
        file_tail *tail = tail_of(file);
        *tail = (file_tail){file->pMethods, *file->pMethods};
        tail->replaced.xWrite = write_file;
        tail->replaced.xSync = sync_file;
        file->pMethods = &tail->replaced;
    }
    return code;
}

static void install(void)
{
    real = sqlite3_vfs_find(NULL);
    shim = *real;
    shim.zName = "failing";
    shim.szOsFile += (int)sizeof(file_tail);
    shim.xOpen = open_file;
    sqlite3_vfs_register(&shim, 1);
}

void disk_fail_at(int64_t n, disk_fault fault)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install);
    writes = 0;
    kind = fault;
    failing_write = n;
}

bool disk_mend(void)
{
    return atomic_exchange(&failing_write, 0) <= writes;
}
