#include "src/base/memory.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

struct wf_arena_block {
    struct wf_arena_block *older;
    size_t used;
    size_t capacity;
    alignas(max_align_t) unsigned char bytes[];
};

enum { FIRST_BLOCK_BYTES = 4096, LARGEST_BLOCK_BYTES = 1 << 20 };

static void *out_of_memory(int64_t count, size_t size, wf_error *err)
{
    const double mebibytes = (double)count * (double)size / (1 << 20);
    wf_error_set(err, WF_FAILED, "out of memory: could not get %.1f MiB more", mebibytes);
    return NULL;
}

static bool overflows(int64_t count, size_t size)
{
    return count < 0 || (size > 0 && (uint64_t)count > (uint64_t)(PTRDIFF_MAX / 2) / size);
}

void *wf_alloc_array(int64_t count, size_t size, wf_error *err)
{
    if (overflows(count, size))
        return out_of_memory(count, size, err);
    const size_t bytes = (size_t)count * size;
    void *memory = calloc(bytes > 0 ? bytes : 1, 1);
    return memory ? memory : out_of_memory(count, size, err);
}

enum { HUGE_PAGE = 2 << 20 };

void *wf_alloc_aligned(int64_t bytes, wf_error *err)
{
    if (overflows(bytes, 1))
        return out_of_memory(bytes, 1, err);
    const size_t alignment = bytes >= 2 * (int64_t)HUGE_PAGE ? HUGE_PAGE : WF_ALIGNMENT;
    void *memory = NULL;
    if (posix_memalign(&memory, alignment, (size_t)wf_align(wf_max_i64(bytes, 1))) != 0)
        return out_of_memory(bytes, 1, err);
    if (alignment == HUGE_PAGE) /* Only a hint: it spares page faults and TLB misses. */
        madvise(memory, (size_t)bytes, MADV_HUGEPAGE);
    return memory;
}

char *wf_copy_string(const char *text, wf_error *err)
{
    const size_t bytes = strlen(text) + 1;
    char *copy = wf_alloc_array((int64_t)bytes, 1, err);
    return copy ? memcpy(copy, text, bytes) : NULL;
}

bool wf_reserve(void *items, int64_t *capacity, int64_t needed, size_t size, wf_error *err)
{
    if (needed <= *capacity)
        return true;
    const int64_t grown = wf_max_i64(needed, wf_max_i64(8, *capacity * 2));
    unsigned char *array = NULL;
    memcpy(&array, items, sizeof array);
    array = overflows(grown, size) ? NULL : realloc(array, (size_t)grown * size);
    if (!array) {
        out_of_memory(grown, size, err);
        return false;
    }
    memset(array + (size_t)*capacity * size, 0, (size_t)(grown - *capacity) * size);
    memcpy(items, &array, sizeof array);
    *capacity = grown;
    return true;
}

static bool add_block(wf_arena *arena, size_t bytes, wf_error *err)
{
    size_t capacity = arena->newest ? arena->newest->capacity * 2 : FIRST_BLOCK_BYTES;
    if (capacity > LARGEST_BLOCK_BYTES)
        capacity = LARGEST_BLOCK_BYTES;
    if (capacity < bytes)
        capacity = bytes;
    struct wf_arena_block *block = wf_alloc_array((int64_t)(sizeof *block + capacity), 1, err);
    if (!block)
        return false;
    block->older = arena->newest;
    block->capacity = capacity;
    arena->newest = block;
    return true;
}

void *wf_arena_alloc(wf_arena *arena, int64_t count, size_t size, wf_error *err)
{
    if (overflows(count, size))
        return out_of_memory(count, size, err);
    const size_t grain = alignof(max_align_t);
    const size_t bytes = ((size_t)count * size + grain - 1) / grain * grain;
    const bool fits = arena->newest && arena->newest->capacity - arena->newest->used >= bytes;
    if (!fits && !add_block(arena, bytes, err))
        return NULL;
    void *memory = arena->newest->bytes + arena->newest->used;
    arena->newest->used += bytes;
    return memory;
}

void *wf_arena_copy(wf_arena *arena, const void *items, int64_t count, size_t size, wf_error *err)
{
    void *copy = wf_arena_alloc(arena, count, size, err);
    if (copy && count > 0)
        memcpy(copy, items, (size_t)count * size);
    return copy;
}

void wf_arena_clear(wf_arena *arena)
{
    while (arena->newest) {
        struct wf_arena_block *older = arena->newest->older;
        free(arena->newest);
        arena->newest = older;
    }
}
