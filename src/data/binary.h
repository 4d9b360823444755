/* Reading the bytes of a file of data from its start, whether or not it is gzip. Errors name the
 * file. */
#ifndef WF_DATA_BINARY_H
#define WF_DATA_BINARY_H

#include <zlib.h>

#include "src/base/text.h"

/* Start from {0}. */
typedef struct {
    const char *path; /* borrowed */
    gzFile file;
    int64_t most; /* bytes that it can hold: its size, or the most that gzip can make of that */
    bool is_gzip;
} wf_binary;

bool wf_binary_open(wf_binary *binary, const char *path, wf_error *err);
/* Sets `got` to fewer than `count` only at the end of the file. */
bool wf_binary_read(wf_binary *binary, void *bytes, int64_t count, int64_t *got, wf_error *err);
/* Accepts one that failed to open. */
void wf_binary_close(wf_binary *binary);

#endif
