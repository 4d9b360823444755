/* The ids of one split of a corpus, at a flat cost in memory. */
#ifndef WF_DATA_TOKENS_H
#define WF_DATA_TOKENS_H

#include "src/data/spool.h"
#include "src/data/vocab.h"

/* Start from {0}. */
typedef struct {
    wf_spool ids;   /* int32 */
    wf_spool index; /* whatever the kind of data needs to find an example */
} wf_tokens;

static inline int64_t wf_tokens_count(const wf_tokens *tokens)
{
    return tokens->ids.size / (int64_t)sizeof(int32_t);
}

static inline bool wf_tokens_add(wf_tokens *tokens, const wf_ids *ids, wf_error *err)
{
    return wf_spool_add(&tokens->ids, ids->items, ids->count * (int64_t)sizeof(int32_t), err);
}

static inline void wf_tokens_read(const wf_tokens *tokens, int64_t begin, int64_t count,
                                  int32_t *ids)
{
    wf_spool_read(&tokens->ids, begin * (int64_t)sizeof *ids, count * (int64_t)sizeof *ids, ids);
}

static inline void wf_tokens_clear(wf_tokens *tokens)
{
    wf_spool_clear(&tokens->ids);
    wf_spool_clear(&tokens->index);
}

#endif
