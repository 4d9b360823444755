/* Bytes of any amount at a flat cost in memory: a few megabytes are held, and more lie in a file.
 */
#ifndef WF_DATA_SPOOL_H
#define WF_DATA_SPOOL_H

#include "src/base/text.h"

enum { WF_SPOOL_HELD = 4 << 20, WF_BLOCK_BYTES = 32 << 10 };

/* Start from {0}. Once nothing more is added, any thread may read it. */
typedef struct {
    int64_t size;
    wf_text held;    /* the last bytes */
    int64_t in_file; /* how many come before those */
    int file;        /* open if that is above 0 */
    int64_t stamp;   /* when an adopted file was last written; 0 for a temporary one */
} wf_spool;

/* What overflows goes to a nameless file in $TMPDIR, or else /var/tmp. */
bool wf_spool_add(wf_spool *spool, const void *bytes, int64_t count, wf_error *err);
/* Makes an empty spool stand for a whole file that is not empty, where it lies. */
bool wf_spool_adopt(wf_spool *spool, const char *path, wf_error *err);
/* False if an adopted file has been written to since. */
bool wf_spool_is_intact(const wf_spool *spool);
/* The range must be inside it. What cannot be read is zeros, so ask afterwards. */
void wf_spool_read(const wf_spool *spool, int64_t begin, int64_t count, void *bytes);
/* How many reads of any spool the system has failed, as on a faulty disk. */
int64_t wf_spool_lost_reads(void);
void wf_spool_clear(wf_spool *spool);

/* A stretch of a spool. */
typedef struct {
    const wf_spool *spool;
    int64_t begin;
    int64_t size;
} wf_passage;

static inline wf_passage wf_spool_whole(const wf_spool *spool)
{
    return (wf_passage){spool, 0, spool->size};
}

/* Moves at most WF_BLOCK_BYTES from the front of a passage to the end of a text. It fails on an
 * interrupt, so that any pass over a corpus can be stopped. */
bool wf_passage_take(wf_passage *passage, wf_text *text, wf_error *err);

#endif
