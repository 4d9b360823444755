#include "ui/lua/source.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "src/base/system.h"

static const char byte_order_mark[] = "\xef\xbb\xbf";

static bool read_all(FILE *file, wf_text *text, wf_error *err)
{
    char block[1 << 14];
    for (bool first = true; !feof(file); first = false) {
        const size_t count = fread(block, 1, sizeof block, file);
        if (wf_interrupt_requested())
            return wf_fail_as(err, WF_INTERRUPTED, "interrupted");
        if (ferror(file))
            return wf_fail(err, "%s", strerror(errno));
        if (memchr(block, '\0', count))
            return wf_fail(err, "it has zero bytes, as UTF-16 and binary files do; save it as "
                                "UTF-8 text");
        const size_t mark = strlen(byte_order_mark);
        const bool marked = first && count >= mark && memcmp(block, byte_order_mark, mark) == 0;
        const size_t start = marked ? mark : 0;
        wf_text_add_bytes(text, block + start, (int64_t)(count - start));
        if (text->failed)
            return wf_fail(err, "there is not enough memory");
    }
    return true;
}

bool wf_read_source(const char *path, wf_text *text, wf_error *err)
{
    FILE *file = path ? fopen(path, "rbe") : stdin;
    const bool ok = file ? read_all(file, text, err) : wf_fail(err, "%s", strerror(errno));
    if (file && path)
        fclose(file);
    if (!ok && path)
        wf_error_prefix(err, "cannot read '%s'", path);
    else if (!ok)
        wf_error_prefix(err, "cannot read standard input");
    return ok;
}
