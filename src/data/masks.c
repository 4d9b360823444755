#include "src/data/masks.h"

#include <math.h>

/* `token` is not special, so the search ends. */
static int32_t disguise(const wf_vocab *vocab, wf_random *random, int32_t token)
{
    const double draw = wf_random_uniform(random);
    if (draw < 0.8)
        return wf_vocab_special(vocab, WF_SPECIAL_MASK);
    if (draw < 0.9)
        return token;
    do
        token = (int32_t)wf_random_below(random, wf_vocab_size(vocab));
    while (wf_vocab_is_special(vocab, token));
    return token;
}

int64_t wf_mask_count(wf_mask_rule rule, int64_t tokens)
{
    return wf_min_i64(wf_max_i64(llrint(rule.share * (double)tokens), 1), rule.most);
}

int64_t wf_mask_tokens(const wf_vocab *vocab, wf_mask_rule rule, wf_random *random, int32_t *tokens,
                       int64_t count, wf_mask_slots slots)
{
    int64_t left = 0;
    for (int64_t i = 0; i < count; i++)
        left += !wf_vocab_is_special(vocab, tokens[i]);
    const int64_t wanted = wf_min_i64(wf_mask_count(rule, count), left);
    /* Selection sampling: every set of that size is as likely. */
    int64_t picked = 0;
    for (int64_t i = 0; picked < wanted; i++) {
        if (wf_vocab_is_special(vocab, tokens[i]) ||
            wf_random_below(random, left--) >= wanted - picked)
            continue;
        slots.positions[picked] = (int32_t)i;
        slots.labels[picked] = tokens[i];
        slots.used[picked++] = 1;
        tokens[i] = disguise(vocab, random, tokens[i]);
    }
    for (int64_t i = picked; i < rule.most; i++)
        slots.positions[i] = slots.labels[i] = slots.used[i] = 0;
    return picked;
}
