/* What can be read and written here: weft's formats, and what the FFmpeg that it loads has. */
#ifndef WF_MEDIA_INVENTORY_H
#define WF_MEDIA_INVENTORY_H

#include "src/media/codec.h"

typedef struct {
    const char *(*version)(void);
    bool (*has_encoder)(const char *name);   /* "libx264" */
    bool (*has_decoder)(const char *format); /* "hevc" */
} wf_inventory;

/* Loads the module of codec.h. */
const wf_inventory *wf_inventory_load(wf_error *err);
/* The kinds of file that weft writes, from 0; NULL after the last. */
const wf_video_format *wf_video_format_at(int index);

#endif
