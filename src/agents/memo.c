#include "src/agents/memo.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

enum { MOST_BYTES = 64 << 20, MOST_ENTRIES = 1 << 16, SLOTS = 2 * MOST_ENTRIES };

wf_memo_key wf_memo_key_of(const void *stack, int64_t bytes, int32_t action)
{
    const XXH128_hash_t hash = XXH3_128bits_withSeed(stack, (size_t)bytes, (uint64_t)action);
    return (wf_memo_key){{hash.low64, hash.high64}};
}

/* The slot that has the key, or else the empty one where it belongs. */
static int32_t *find_slot(const wf_memo *memo, wf_memo_key key)
{
    for (uint64_t at = key.words[0];; at++) {
        int32_t *slot = &memo->slots[at % SLOTS];
        if (*slot == 0 || memcmp(&memo->entries.items[*slot - 1].key, &key, sizeof key) == 0)
            return slot;
    }
}

bool wf_memo_find(const wf_memo *memo, wf_memo_key key, void *frame, float *reward)
{
    const int64_t index = memo->slots ? *find_slot(memo, key) - 1 : -1;
    if (index < 0)
        return false;
    memcpy(frame, memo->frames.items + index * memo->frame_bytes, (size_t)memo->frame_bytes);
    *reward = memo->entries.items[index].reward;
    return true;
}

bool wf_memo_add(wf_memo *memo, wf_memo_key key, const void *frame, float reward, wf_error *err)
{
    if (!memo->slots && !(memo->slots = wf_alloc_array(SLOTS, sizeof *memo->slots, err)))
        return false;
    if (memo->entries.count >= wf_min_i64(MOST_ENTRIES, MOST_BYTES / memo->frame_bytes)) {
        memset(memo->slots, 0, SLOTS * sizeof *memo->slots);
        memo->entries.count = 0;
    }
    const int64_t offset = memo->entries.count * memo->frame_bytes;
    int32_t *slot = find_slot(memo, key);
    if (!wf_reserve(&memo->frames.items, &memo->frames.capacity, offset + memo->frame_bytes, 1,
                    err) ||
        !wf_list_add(&memo->entries, ((wf_memo_entry){key, reward}), err))
        return false;
    memcpy(memo->frames.items + offset, frame, (size_t)memo->frame_bytes);
    *slot = (int32_t)memo->entries.count;
    return true;
}

void wf_memo_clear(wf_memo *memo)
{
    free(memo->slots);
    free(memo->entries.items);
    free(memo->frames.items);
    *memo = (wf_memo){memo->frame_bytes};
}
