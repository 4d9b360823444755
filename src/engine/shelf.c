#include "src/engine/shelf.h"

#include "src/engine/devices.h"

/* Those before `place` move back, over what was there. */
static wf_executable *put_first(wf_shelf *shelf, int place, wf_shelved item)
{
    memmove(shelf->items + 1, shelf->items, (size_t)place * sizeof item);
    shelf->items[0] = item;
    return item.program;
}

wf_executable *wf_shelf_find(wf_shelf *shelf, const wf_shelf_key *key)
{
    for (int i = 0; i < shelf->count; i++)
        if (memcmp(&shelf->items[i].key, key, sizeof *key) == 0)
            return put_first(shelf, i, shelf->items[i]);
    return NULL;
}

static void keep_only(wf_shelf *shelf, int count)
{
    while (shelf->count > count)
        wf_executable_free(shelf->items[--shelf->count].program);
}

wf_executable *wf_shelf_load(wf_shelf *shelf, wf_engine *engine, const wf_shelf_key *key,
                             const wf_request *request, wf_error *err)
{
    wf_executable *program = wf_engine_prepare(engine, request, err);
    if (!program)
        return NULL;
    const bool joins = shelf->count > 0 && wf_fits_beside(program, shelf->items[0].program);
    keep_only(shelf, joins ? WF_SHELF_PROGRAMS - 1 : 0);
    if (joins ? wf_place_beside(program, shelf->items[0].program, err)
              : wf_engine_place(engine, &program, 1, err))
        return put_first(shelf, shelf->count++, (wf_shelved){*key, program});
    wf_executable_free(program);
    return NULL;
}
