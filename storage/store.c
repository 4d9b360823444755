#include "storage/store.h"

#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "storage/catalog.h"
#include "storage/connection.h"
#include "storage/tables.h"
#include "storage/writer.h"

/* Each read opens a connection of its own, and the writer lasts only while a run is recorded. So
 * an idle store has nothing open, and is one file. */
struct wf_store {
    char *path;
    pthread_mutex_t lock; /* guards the rest */
    wf_writer *writer;
    int holders;
    atomic_bool lingering; /* it holds the writer itself */
};

wf_store *wf_store_open(const char *path, wf_error *err)
{
    if (!path[0]) {
        wf_error_set(err, WF_BAD_USAGE, "the store's file name is empty");
        return NULL;
    }
    char *copy = wf_copy_string(path, err);
    wf_store *store = copy ? wf_alloc_array(1, sizeof *store, err) : NULL;
    if (!store) {
        free(copy);
        return NULL;
    }
    store->path = copy;
    pthread_mutex_init(&store->lock, NULL);
    return store;
}

void wf_store_close(wf_store *store)
{
    if (!store)
        return;
    wf_store_settle(store);
    assert(store->holders == 0);
    wf_fold_log(store->path);
    pthread_mutex_destroy(&store->lock);
    free(store->path);
    free(store);
}

const char *wf_store_path(const wf_store *store)
{
    return store->path;
}

wf_writer *wf_store_hold_writer(wf_store *store, wf_error *err)
{
    pthread_mutex_lock(&store->lock);
    if (!store->writer)
        store->writer = wf_writer_new(store->path, err);
    wf_writer *writer = store->writer;
    if (writer)
        store->holders++;
    pthread_mutex_unlock(&store->lock);
    return writer;
}

void wf_store_release_writer(wf_store *store)
{
    pthread_mutex_lock(&store->lock);
    if (--store->holders == 0) {
        wf_writer_free(store->writer);
        store->writer = NULL;
    }
    pthread_mutex_unlock(&store->lock);
}

typedef struct {
    int64_t run;
    wf_sql_work *work;
    void *context;
} change;

static bool change_existing(sqlite3 *db, void *context, wf_error *err)
{
    const change *c = context;
    return wf_require_run(db, c->run, err) && c->work(db, c->context, err);
}

bool wf_store_change_run(wf_store *store, int64_t id, bool linger, wf_sql_work *work, void *context,
                         wf_error *err)
{
    if (!store->lingering) { /* A reader is asked first, as a writer would create the store. */
        sqlite3 *db = wf_connect_reader(store->path, err);
        const bool exists = db && wf_require_run(db, id, err);
        sqlite3_close(db);
        if (!exists)
            return false;
    }
    wf_writer *writer = wf_store_hold_writer(store, err);
    if (!writer)
        return false;
    const bool ok = wf_writer_transact(writer, WF_SURVIVES_KILL, change_existing,
                                       &(change){id, work, context}, err);
    if (!linger || atomic_exchange(&store->lingering, true))
        wf_store_release_writer(store);
    return ok;
}

void wf_store_settle(wf_store *store)
{
    if (atomic_exchange(&store->lingering, false))
        wf_store_release_writer(store);
}

void wf_store_catch_up(wf_store *store)
{
    wf_error ignored; /* The run that logs reports it. */
    pthread_mutex_lock(&store->lock);
    if (store->writer)
        wf_writer_flush(store->writer, &ignored);
    pthread_mutex_unlock(&store->lock);
}
