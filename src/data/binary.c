#include "src/data/binary.h"

#include <assert.h>
#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

enum { BEST_GZIP_RATIO = 1032, BUFFER_BYTES = 128 << 10 };

bool wf_binary_open(wf_binary *binary, const char *path, wf_error *err)
{
    struct stat status;
    *binary = (wf_binary){path, stat(path, &status) == 0 ? gzopen(path, "rbe") : NULL};
    if (!binary->file)
        return wf_fail(err, "cannot open the data '%s': %s; check who may read it", path,
                       strerror(errno));
    gzbuffer(binary->file, BUFFER_BYTES);
    binary->is_gzip = !gzdirect(binary->file);
    binary->most = status.st_size * (binary->is_gzip ? BEST_GZIP_RATIO : 1);
    return true;
}

bool wf_binary_read(wf_binary *binary, void *bytes, int64_t count, int64_t *got, wf_error *err)
{
    assert(count <= INT_MAX);
    int code;
    *got = gzread(binary->file, bytes, (unsigned)count);
    gzerror(binary->file, &code);
    if (code == Z_ERRNO)
        return wf_fail(err, "reading the data '%s': %s", binary->path, strerror(errno));
    return code == Z_OK || wf_fail(err, "the gzip file '%s' is %s; fetch or pack it again",
                                   binary->path, code == Z_BUF_ERROR ? "cut short" : "damaged");
}

void wf_binary_close(wf_binary *binary)
{
    if (binary->file)
        gzclose(binary->file);
    *binary = (wf_binary){0};
}
