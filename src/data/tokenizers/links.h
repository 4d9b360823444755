/* A map from pairs of numbers to numbers, and a trie of code points that is made of one. */
#ifndef WF_DATA_TOKENIZERS_LINKS_H
#define WF_DATA_TOKENIZERS_LINKS_H

#include "src/base/memory.h"

enum { WF_NO_LINK = -1, WF_TRIE_ROOT = 0 };

/* Start from {0}, and free its `slots`. */
typedef struct {
    struct wf_link *slots;
    int64_t capacity;
    int64_t count;
} wf_links;

/* WF_NO_LINK if the pair has no value. */
int32_t wf_links_get(const wf_links *links, int32_t from, int32_t by);
/* `value` is not negative. */
bool wf_links_set(wf_links *links, int32_t from, int32_t by, int32_t value, wf_error *err);

/* In a trie, a node and a code point lead to the next node, and WF_NO_LINK leads nowhere. */

/* Moves `node` on by a code point, making the next node if need be. */
bool wf_trie_extend(wf_links *trie, int32_t *node, int32_t code, wf_error *err);
/* Says what the path to a node spells. */
bool wf_trie_mark(wf_links *trie, int32_t node, int32_t value, wf_error *err);
int32_t wf_trie_value(const wf_links *trie, int32_t node);
/* The node that a UTF-8 string leads to. */
int32_t wf_trie_walk(const wf_links *trie, int32_t node, const char *string);

#endif
