/* Most of the time of loading goes on new pages and on copying, which threads can share. Each takes
 * the next variable that none has taken, so no two write the same memory. */
#include "src/base/memory.h"
#include "src/base/system.h"
#include "src/models/pretrained/folder.h"

enum { MOST_READERS = 8 }; /* more would only wait for the memory */

typedef struct {
    const wf_model_folder *folder;
    wf_engine *engine;
    const bool *wanted;
    int count;
    atomic_int next;
} loading;

typedef struct {
    loading *shared;
    pthread_t thread;
    int variable; /* that it failed on, or else past the last */
    wf_error error;
} reader;

static void *read_variables(void *argument)
{
    reader *r = argument;
    loading *l = r->shared;
    while ((r->variable = atomic_fetch_add(&l->next, 1)) < l->count) {
        if ((!l->wanted || l->wanted[r->variable]) &&
            !wf_model_folder_read(l->folder, l->engine, r->variable, &r->error)) {
            atomic_store(&l->next, l->count);
            break;
        }
    }
    return NULL;
}

bool wf_model_folder_read_all(const wf_model_folder *folder, wf_engine *engine, const bool *wanted,
                              wf_error *err)
{
    loading l = {folder, engine, wanted};
    while (wf_engine_variable(engine, l.count))
        l.count++;
    reader readers[MOST_READERS] = {{&l}};
    int started = 1;
    for (; started < wf_min_i64(wf_core_count(), MOST_READERS); started++) {
        reader *r = &readers[started];
        r->shared = &l;
        if (wf_thread_start(&r->thread, wf_interrupt_flag(), read_variables, r) != 0)
            break;
    }
    read_variables(readers);
    const reader *first = readers; /* to fail, as one thread would have */
    for (const reader *r = readers + 1; r < readers + started; r++) {
        pthread_join(r->thread, NULL);
        first = r->variable < first->variable ? r : first;
    }
    if (first->variable < l.count)
        *err = first->error;
    return first->variable >= l.count;
}
