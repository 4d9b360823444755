#include "src/data/tokenizers/links.h"

#include <stdlib.h>
#include <utf8proc.h>

enum { FIRST_CAPACITY = 64, MARK = -1 /* no code point */ };

typedef struct wf_link {
    int32_t from;
    int32_t by;
    int32_t held; /* the value + 1, so that a slot of zeros is empty */
} wf_link;

/* The slot that has the pair, or the empty one where it would go. */
static wf_link *slot_of(const wf_links *links, int32_t from, int32_t by)
{
    const uint64_t golden = UINT64_C(0x9e3779b97f4a7c15);
    const uint64_t key = ((uint64_t)(uint32_t)from << 32 | (uint32_t)by) * golden;
    for (uint64_t i = (key ^ key >> 32) * golden >> 32;; i++) {
        wf_link *slot = &links->slots[i & (uint64_t)(links->capacity - 1)];
        if (!slot->held || (slot->from == from && slot->by == by))
            return slot;
    }
}

int32_t wf_links_get(const wf_links *links, int32_t from, int32_t by)
{
    return links->capacity ? slot_of(links, from, by)->held - 1 : WF_NO_LINK;
}

static bool grow(wf_links *links, wf_error *err)
{
    wf_links larger = {.capacity = wf_max_i64(FIRST_CAPACITY, 2 * links->capacity),
                       .count = links->count};
    larger.slots = wf_alloc_array(larger.capacity, sizeof *larger.slots, err);
    if (!larger.slots)
        return false;
    for (int64_t i = 0; i < links->capacity; i++)
        if (links->slots[i].held)
            *slot_of(&larger, links->slots[i].from, links->slots[i].by) = links->slots[i];
    free(links->slots);
    *links = larger;
    return true;
}

bool wf_links_set(wf_links *links, int32_t from, int32_t by, int32_t value, wf_error *err)
{
    if (2 * links->count >= links->capacity && !grow(links, err))
        return false;
    wf_link *slot = slot_of(links, from, by);
    links->count += !slot->held;
    *slot = (wf_link){from, by, value + 1};
    return true;
}

bool wf_trie_extend(wf_links *trie, int32_t *node, int32_t code, wf_error *err)
{
    const int32_t from = *node;
    *node = wf_links_get(trie, from, code);
    if (*node != WF_NO_LINK)
        return true;
    *node = (int32_t)trie->count + 1;
    return wf_links_set(trie, from, code, *node, err);
}

bool wf_trie_mark(wf_links *trie, int32_t node, int32_t value, wf_error *err)
{
    return wf_links_set(trie, node, MARK, value, err);
}

int32_t wf_trie_value(const wf_links *trie, int32_t node)
{
    return wf_links_get(trie, node, MARK);
}

int32_t wf_trie_walk(const wf_links *trie, int32_t node, const char *string)
{
    while (*string && node != WF_NO_LINK) {
        int32_t code;
        const utf8proc_ssize_t bytes = utf8proc_iterate((const uint8_t *)string, -1, &code);
        if (bytes < 0)
            return WF_NO_LINK;
        node = wf_links_get(trie, node, code);
        string += bytes;
    }
    return node;
}
