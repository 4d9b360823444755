#include "src/base/pages.h"

#include <stdlib.h>
#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20, SMALLEST_MAPPING = 1 << 20 };

/* Each is several times all before it: pages that are never touched cost nothing. */
static bool add_mapping(wf_pages *pages, int64_t needed, wf_error *err)
{
    const int64_t spare = wf_min_i64(wf_max_i64(8 * pages->taken, SMALLEST_MAPPING), 1 << 28);
    const int64_t room = wf_max_i64(needed, spare);
    const bool huge = room >= 2 * (int64_t)HUGE_PAGE;
    const size_t bytes = (size_t)room + (huge ? 2 * HUGE_PAGE : 0);
    char *start = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        return wf_fail(err, "out of memory: could not get %.1f MiB more", (double)room / (1 << 20));
    if (!wf_list_add(&pages->mappings, ((wf_mapping){start, (int64_t)bytes}), err)) {
        munmap(start, bytes);
        return false;
    }
    if (huge) /* Only a hint. */
        madvise(start, bytes, MADV_HUGEPAGE);
    pages->next = huge ? start + HUGE_PAGE - (uintptr_t)start % HUGE_PAGE : start;
    pages->room = room;
    return true;
}

void *wf_pages_take(wf_pages *pages, int64_t bytes, wf_error *err)
{
    bytes = wf_align(wf_max_i64(bytes, 1));
    if (bytes > pages->room && !add_mapping(pages, bytes, err))
        return NULL;
    void *memory = pages->next;
    pages->next += bytes;
    pages->room -= bytes;
    pages->taken += bytes;
    return memory;
}

void wf_pages_clear(wf_pages *pages)
{
    for (int64_t i = 0; i < pages->mappings.count; i++)
        munmap(pages->mappings.items[i].start, (size_t)pages->mappings.items[i].bytes);
    free(pages->mappings.items);
    *pages = (wf_pages){0};
}
