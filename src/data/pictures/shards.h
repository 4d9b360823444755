/* Prepared data: a folder of shards, in which each frame is a record with a lossless PNG, and an
 * index. docs/pictures-as-data.md gives the format. */
#ifndef WF_DATA_PICTURES_SHARDS_H
#define WF_DATA_PICTURES_SHARDS_H

#include "src/data/pictures/set.h"

/* What is written beside the shards, to look at. */
typedef enum { WF_DUMP_NOTHING, WF_DUMP_VIDEO, WF_DUMP_FRAMES } wf_dump;

/* From "video" or "frames". */
bool wf_dump_parse(const char *name, wf_dump *dump, wf_error *err);

/* Start from {0}. */
typedef struct {
    /* A side of 0 keeps the proportions. If both are, all frames must have the first one's size. */
    int64_t height;
    int64_t width;
    wf_trim trim;
    wf_dump dump;
    void (*progress)(void *context, int64_t frames); /* optional */
    void *context;
} wf_shard_options;

/* The folder appears only when it is complete. If it holds what this would write, it is left as it
 * is; if it holds anything else, that is an error. Adds a line to `report` on what was done, and
 * one to `warnings` for each file that was left out. */
bool wf_shards_write(const wf_dataset *data, const char *folder, const wf_shard_options *options,
                     wf_text *report, wf_lines *warnings, wf_error *err);

#endif
