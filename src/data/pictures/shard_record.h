/* What the reader and the writer of shards agree on. */
#ifndef WF_DATA_PICTURES_SHARD_RECORD_H
#define WF_DATA_PICTURES_SHARD_RECORD_H

#include <stdint.h>

#define WF_SHARD_INDEX "frames.json"
#define WF_SHARD_FORMAT "weft frames"
#define WF_SHARD_CODEC     \
    {                      \
        'p', 'n', 'g', ' ' \
    }

enum { WF_SHARD_VERSION = 1 };

/* A record is this, in little-endian order, then its PNG, and then any debug image's. */
typedef struct {
    char codec[4];
    uint32_t height;
    uint32_t width;
    uint32_t channels;
    uint32_t number;
    int32_t label;
    int32_t action;
    float reward;
    uint32_t done;
    uint32_t bytes;
    uint32_t debug_bytes;
} wf_shard_header;

_Static_assert(sizeof(wf_shard_header) == 44 && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "headers are read and written as they lie in memory");

#endif
