/* The plugins that this folder builds. */
#ifndef WF_TESTS_PLUGINS_BUILT_H
#define WF_TESTS_PLUGINS_BUILT_H

#include <stdio.h>

#include "tests/support/support.h"

#define BUILT(name) (WF_TEST_PLUGINS "/" name ".so")

/* Copies at most `bytes` of a file into the scratch folder. */
static inline test_path copy_file(const char *from, const char *name, size_t bytes)
{
    const test_path path = scratch_path(name);
    FILE *in = fopen(from, "rb");
    FILE *out = fopen(path.text, "wb");
    require(in && out);
    for (int c = 0; bytes-- > 0 && (c = getc(in)) != EOF;)
        putc(c, out);
    fclose(in);
    require(fclose(out) == 0);
    return path;
}

#endif
