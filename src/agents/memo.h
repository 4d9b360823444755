/* The steps that a world model has already computed. A planner comes to the same stacks again and
 * again, from one decision to the next and from game to game. It is for weights that never change.
 */
#ifndef WF_AGENTS_MEMO_H
#define WF_AGENTS_MEMO_H

#include "src/base/memory.h"

/* Of 128 bits, so that two different steps never share one in practice. */
typedef struct {
    uint64_t words[2];
} wf_memo_key;

typedef struct {
    wf_memo_key key;
    float reward;
} wf_memo_entry;

/* Start from {frame_bytes}. It grows to 64 MiB of frames, and then begins again. */
typedef struct {
    int64_t frame_bytes;
    int32_t *slots; /* a hash table of entries, counted from 1 */
    WF_LIST(wf_memo_entry) entries;
    WF_LIST(uint8_t) frames;
} wf_memo;

wf_memo_key wf_memo_key_of(const void *stack, int64_t bytes, int32_t action);
/* Writes the frame and the reward, if it has them. */
bool wf_memo_find(const wf_memo *memo, wf_memo_key key, void *frame, float *reward);
/* Of a key that it does not have. */
bool wf_memo_add(wf_memo *memo, wf_memo_key key, const void *frame, float reward, wf_error *err);
void wf_memo_clear(wf_memo *memo);

#endif
