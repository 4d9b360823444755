#include "src/data/spool.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/base/memory.h"
#include "src/base/system.h"

enum { WRITTEN_AT_ONCE = 1 << 20 };

/* Not /tmp, which is often memory. */
static const char *temporary_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/var/tmp";
}

static int open_temporary(void)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/weft-XXXXXX", temporary_folder());
    const int file = mkostemp(path, O_CLOEXEC);
    if (file >= 0)
        unlink(path);
    return file;
}

static bool write_all(int file, const char *bytes, int64_t count)
{
    while (count > 0) {
        const ssize_t written = write(file, bytes, (size_t)count);
        if (written < 0 && errno != EINTR)
            return false;
        bytes += wf_max_i64(written, 0);
        count -= wf_max_i64(written, 0);
    }
    return true;
}

static bool overflow(wf_spool *spool, wf_error *err)
{
    const bool is_first = spool->in_file == 0;
    if (is_first)
        spool->file = open_temporary();
    if (spool->file < 0 || !write_all(spool->file, spool->held.bytes, spool->held.length)) {
        wf_error_set(err, WF_FAILED,
                     "so much data needs a temporary file in '%s': %s; set TMPDIR to a folder "
                     "with room",
                     temporary_folder(), strerror(errno));
        if (is_first && spool->file >= 0)
            close(spool->file);
        return false;
    }
    spool->in_file = spool->size;
    if (is_first)
        wf_text_clear(&spool->held);
    spool->held.length = 0;
    return true;
}

bool wf_spool_add(wf_spool *spool, const void *bytes, int64_t count, wf_error *err)
{
    assert(!spool->stamp);
    if (count == 0)
        return true;
    wf_text_add_bytes(&spool->held, bytes, count);
    if (spool->held.failed)
        return wf_fail(err, "out of memory while reading the data");
    spool->size += count;
    return spool->held.length < (spool->in_file ? WRITTEN_AT_ONCE : WF_SPOOL_HELD) ||
           overflow(spool, err);
}

static int64_t stamp_of(const struct stat *status)
{
    return (int64_t)((uint64_t)status->st_mtim.tv_sec * 1000000000 +
                     (uint64_t)status->st_mtim.tv_nsec) |
           1;
}

bool wf_spool_adopt(wf_spool *spool, const char *path, wf_error *err)
{
    assert(spool->size == 0);
    struct stat status;
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return wf_fail(err, "cannot open the data '%s': %s", path, strerror(errno));
    if (fstat(file, &status) != 0 || status.st_size == 0) {
        close(file);
        return wf_fail(err, "the data '%s' changed while it was read", path);
    }
    *spool = (wf_spool){.size = status.st_size,
                        .in_file = status.st_size,
                        .file = file,
                        .stamp = stamp_of(&status)};
    return true;
}

bool wf_spool_is_intact(const wf_spool *spool)
{
    struct stat status;
    return !spool->stamp || (fstat(spool->file, &status) == 0 && status.st_size == spool->size &&
                             stamp_of(&status) == spool->stamp);
}

static _Atomic int64_t lost_reads;

int64_t wf_spool_lost_reads(void)
{
    return lost_reads;
}

static void read_file(int file, int64_t begin, int64_t count, char *bytes)
{
    int64_t done = 0;
    while (done < count) {
        const ssize_t got = pread(file, bytes + done, (size_t)(count - done), begin + done);
        const bool failed = got < 0 && errno != EINTR;
        if (failed)
            lost_reads++;
        if (failed || got == 0)
            break;
        done += wf_max_i64(got, 0);
    }
    memset(bytes + done, 0, (size_t)(count - done));
}

void wf_spool_read(const wf_spool *spool, int64_t begin, int64_t count, void *bytes)
{
    assert(begin >= 0 && count >= 0 && begin + count <= spool->size);
    const int64_t filed = wf_min_i64(count, wf_max_i64(spool->in_file - begin, 0));
    if (filed > 0)
        read_file(spool->file, begin, filed, bytes);
    if (filed < count)
        memcpy((char *)bytes + filed, spool->held.bytes + begin + filed - spool->in_file,
               (size_t)(count - filed));
}

void wf_spool_clear(wf_spool *spool)
{
    if (spool->in_file > 0)
        close(spool->file);
    wf_text_clear(&spool->held);
    *spool = (wf_spool){0};
}

bool wf_passage_take(wf_passage *passage, wf_text *text, wf_error *err)
{
    if (wf_interrupt_requested())
        return wf_fail_as(err, WF_INTERRUPTED, "interrupted");
    char block[WF_BLOCK_BYTES];
    const int64_t count = wf_min_i64(passage->size, WF_BLOCK_BYTES);
    wf_spool_read(passage->spool, passage->begin, count, block);
    passage->begin += count;
    passage->size -= count;
    wf_text_add_bytes(text, block, count);
    return !text->failed || wf_fail(err, "out of memory while reading the data");
}
