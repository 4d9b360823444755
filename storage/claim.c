#include "storage/claim.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

static int open_log(sqlite3 *db, int mode)
{
    return open(sqlite3_filename_wal(sqlite3_db_filename(db, "main")), mode | O_CLOEXEC);
}

static struct flock lock_of(int64_t id)
{
    return (struct flock){.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = id, .l_len = 1};
}

/* Locks of the F_OFD kind belong to the descriptor, so they also hold within one process. */
int wf_claim(sqlite3 *db, int64_t id, wf_error *err)
{
    struct flock lock = lock_of(id);
    const int log = open_log(db, O_RDWR);
    if (log >= 0 && fcntl(log, F_OFD_SETLK, &lock) == 0)
        return log;
    if (log >= 0 && (errno == EAGAIN || errno == EACCES))
        wf_error_set(err, WF_FAILED,
                     "run %" PRId64 " is running now; wait for it, or stop it first", id);
    else
        wf_error_set(err, WF_FAILED, "cannot lock run %" PRId64 " in the store: %s", id,
                     strerror(errno));
    if (log >= 0)
        close(log);
    return -1;
}

bool wf_is_claimed(sqlite3 *db, int64_t id)
{
    const int log = open_log(db, O_RDONLY);
    if (log < 0)
        return false;
    struct flock lock = lock_of(id);
    const bool claimed = fcntl(log, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
    close(log);
    return claimed;
}
