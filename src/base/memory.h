/* Checked allocation. Every function returns NULL or false with `err` set when memory runs out. */
#ifndef WF_BASE_MEMORY_H
#define WF_BASE_MEMORY_H

#include <stddef.h>
#include <stdint.h>

#include "src/base/error.h"

enum { WF_ALIGNMENT = 64 }; /* a cache line, and the widest vector */

/* Zeroed memory for free(). A count of 0 gives a valid pointer. */
void *wf_alloc_array(int64_t count, size_t size, wf_error *err);
/* Memory for free(), aligned to WF_ALIGNMENT and not initialised. */
void *wf_alloc_aligned(int64_t bytes, wf_error *err);
/* A copy for free(). */
char *wf_copy_string(const char *text, wf_error *err);

/* Makes room for `needed` items in a heap array. `items` is the address of the array's pointer.
 * New items are zeroed; on failure the array is as it was. */
bool wf_reserve(void *items, int64_t *capacity, int64_t needed, size_t size, wf_error *err);

/* A growing array. Start from {0}, and free its `items`. */
#define WF_LIST(type)                                         \
    struct {                                                  \
        type *items; /* NOLINT(bugprone-macro-parentheses) */ \
        int64_t count;                                        \
        int64_t capacity;                                     \
    }

/* Adds an item to the list that `list` points at, and yields whether it could. */
#define wf_list_add(list, item, err)                                                         \
    (wf_reserve(&(list)->items, &(list)->capacity, (list)->count + 1, sizeof *(list)->items, \
                err) &&                                                                      \
     ((list)->items[(list)->count++] = (item), true))

static inline int64_t wf_align(int64_t bytes)
{
    return (bytes + WF_ALIGNMENT - 1) / WF_ALIGNMENT * WF_ALIGNMENT;
}

/* For a >= 0 and b > 0. */
static inline int64_t wf_divide_up(int64_t a, int64_t b)
{
    return (a + b - 1) / b;
}

static inline int64_t wf_min_i64(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t wf_max_i64(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

/* Many small objects with one lifetime. Start from {0}. */
typedef struct {
    struct wf_arena_block *newest;
} wf_arena;

/* Zeroed memory that lives until wf_arena_clear. */
void *wf_arena_alloc(wf_arena *arena, int64_t count, size_t size, wf_error *err);
void *wf_arena_copy(wf_arena *arena, const void *items, int64_t count, size_t size, wf_error *err);
void wf_arena_clear(wf_arena *arena);

#endif
