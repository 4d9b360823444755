#include "storage/writer.h"

#include <pthread.h>
#include <stdlib.h>
#include <time.h>

#include "src/base/system.h"
#include "storage/connection.h"
#include "storage/tables.h"

enum {
    BATCH_NANOSECONDS = 200 * 1000 * 1000, /* the longest that a point waits */
    /* Beyond this many points, whoever adds one commits them. A run that is told to stop must
     * write them all first, at some microseconds each. */
    MOST_WAITING = 1 << 14,
};

typedef struct {
    wf_point *points;
    int64_t count;
    int64_t capacity;
} point_list;

struct wf_writer {
    pthread_t thread;

    pthread_mutex_t disk_lock; /* taken before queue_lock; guards the next two */
    sqlite3 *db;
    point_list batch; /* taken from the queue, and kept until it is committed */

    pthread_mutex_t queue_lock; /* never held while the disk works; guards the rest */
    pthread_cond_t wake;
    point_list queue;
    bool failing; /* the latest batch could not be written */
    bool stopping;
};

/* Where the points of metrics go, and those of gauges. */
static const struct {
    const char *add_series;
    const char *insert;
} tables[] = {
    {"INSERT INTO series (run, name) VALUES (?1, ?2)",
     "INSERT OR REPLACE INTO points (series, step, value)"
     " SELECT id, ?3, ?4 FROM series WHERE run = ?1 AND name = ?2 AND NOT by_user"},
    {"INSERT INTO gauges (run, name) VALUES (?1, ?2)",
     "INSERT OR REPLACE INTO gauge_points (gauge, step, value, item)"
     " SELECT id, ?3, ?4, ?5 FROM gauges WHERE run = ?1 AND name = ?2"},
};

/* `inserts` has the statement of each table. */
static bool insert_point(sqlite3 *db, wf_sql *inserts, const wf_point *point, wf_error *err)
{
    const bool of_gauge = point->item > 0;
    const wf_cell cells[] = {wf_sql_integer(point->run), wf_sql_text(point->name),
                             wf_sql_integer(point->step), wf_sql_real(point->value),
                             wf_sql_integer(point->item)};
    const wf_sql_values row = {of_gauge ? 5 : 4, cells};
    if (!wf_sql_repeat(&inserts[of_gauge], row))
        return false;
    if (sqlite3_changes(db) > 0)
        return true;
    return (of_gauge || wf_vacate_metric_name(db, point->run, point->name, err)) &&
           wf_sql_run(db, tables[of_gauge].add_series, (wf_sql_values){2, cells}, err) &&
           wf_sql_repeat(&inserts[of_gauge], row);
}

static bool advance_run(sqlite3 *db, const wf_point *point, int64_t step, wf_error *err)
{
    return wf_sql_run(
        db, "UPDATE runs SET step = max(step, ?2), seconds = ?3 WHERE id = ?1",
        WF_VALUES(wf_sql_integer(point->run), wf_sql_integer(step), wf_sql_real(point->seconds)),
        err);
}

static bool insert_batch(sqlite3 *db, void *context, wf_error *err)
{
    const point_list *batch = context;
    wf_sql inserts[WF_COUNT(tables)];
    for (int i = 0; i < WF_COUNT(tables); i++)
        inserts[i] = wf_sql_start(db, tables[i].insert, WF_NO_VALUES, err);
    bool ok = true;
    int64_t reached = 0;
    for (int64_t i = 0; ok && i < batch->count; i++) {
        const wf_point *point = &batch->points[i];
        ok = insert_point(db, inserts, point, err);
        reached = wf_max_i64(reached, point->step);
        if (ok && (i + 1 == batch->count || point[1].run != point->run)) {
            ok = advance_run(db, point, reached, err);
            reached = 0;
        }
    }
    for (int i = 0; i < WF_COUNT(tables); i++)
        ok = wf_sql_finish(&inserts[i]) && ok;
    return ok;
}

static bool append_points(point_list *list, const wf_point *points, int64_t count, wf_error *err)
{
    if (count == 0)
        return true;
    if (!wf_reserve(&list->points, &list->capacity, list->count + count, sizeof *points, err))
        return false;
    memcpy(list->points + list->count, points, (size_t)count * sizeof *points);
    list->count += count;
    return true;
}

static bool transact(sqlite3 *db, wf_durability durability, wf_sql_work *work, void *context,
                     wf_error *err)
{
    const char *mode = durability == WF_SURVIVES_POWER_CUT ? "PRAGMA synchronous = FULL"
                                                           : "PRAGMA synchronous = NORMAL";
    return wf_sql_script(db, mode, err) && wf_sql_transact(db, work, context, err);
}

/* The caller holds disk_lock. */
static bool commit_points(wf_writer *writer, wf_error *err)
{
    pthread_mutex_lock(&writer->queue_lock);
    bool ok = append_points(&writer->batch, writer->queue.points, writer->queue.count, err);
    if (ok)
        writer->queue.count = 0;
    pthread_mutex_unlock(&writer->queue_lock);

    if (ok && writer->batch.count > 0)
        ok = transact(writer->db, WF_SURVIVES_KILL, insert_batch, &writer->batch, err);
    if (ok)
        writer->batch.count = 0;

    pthread_mutex_lock(&writer->queue_lock);
    writer->failing = !ok;
    pthread_mutex_unlock(&writer->queue_lock);
    return ok;
}

bool wf_writer_flush(wf_writer *writer, wf_error *err)
{
    pthread_mutex_lock(&writer->disk_lock);
    const bool ok = commit_points(writer, err);
    pthread_mutex_unlock(&writer->disk_lock);
    return ok;
}

/* Returns false when the writer is stopping. */
static bool wait_for_next_batch(wf_writer *writer)
{
    const long second = 1000 * 1000 * 1000;
    struct timespec due;
    clock_gettime(CLOCK_MONOTONIC, &due);
    due.tv_nsec += BATCH_NANOSECONDS;
    due.tv_sec += due.tv_nsec / second;
    due.tv_nsec %= second;

    pthread_mutex_lock(&writer->queue_lock);
    int timed_out = 0;
    while (!writer->stopping && !timed_out)
        timed_out = pthread_cond_timedwait(&writer->wake, &writer->queue_lock, &due);
    const bool stopping = writer->stopping;
    pthread_mutex_unlock(&writer->queue_lock);
    return !stopping;
}

static void *write_batches(void *context)
{
    wf_writer *writer = context;
    wf_error ignored; /* After a failure, the next wf_writer_add tries again and reports it. */
    while (wait_for_next_batch(writer))
        wf_writer_flush(writer, &ignored);
    return NULL;
}

static bool start_thread(wf_writer *writer, wf_error *err)
{
    static const atomic_bool never;
    const int code = wf_thread_start(&writer->thread, &never, write_batches, writer);
    return code == 0 || wf_fail(err, "cannot start the store's thread: %s", strerror(code));
}

static void destroy(wf_writer *writer)
{
    sqlite3_close(writer->db);
    pthread_cond_destroy(&writer->wake);
    pthread_mutex_destroy(&writer->queue_lock);
    pthread_mutex_destroy(&writer->disk_lock);
    free(writer->queue.points);
    free(writer->batch.points);
    free(writer);
}

wf_writer *wf_writer_new(const char *path, wf_error *err)
{
    wf_writer *writer = wf_alloc_array(1, sizeof *writer, err);
    if (!writer)
        return NULL;
    pthread_mutex_init(&writer->disk_lock, NULL);
    pthread_mutex_init(&writer->queue_lock, NULL);
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&writer->wake, &monotonic);
    pthread_condattr_destroy(&monotonic);

    writer->db = wf_connect_writer(path, err);
    if (writer->db && start_thread(writer, err))
        return writer;
    destroy(writer);
    return NULL;
}

void wf_writer_free(wf_writer *writer)
{
    if (!writer)
        return;
    pthread_mutex_lock(&writer->queue_lock);
    writer->stopping = true;
    pthread_cond_signal(&writer->wake);
    pthread_mutex_unlock(&writer->queue_lock);
    pthread_join(writer->thread, NULL);
    destroy(writer);
}

bool wf_writer_add(wf_writer *writer, const wf_point *points, int64_t count, wf_error *err)
{
    pthread_mutex_lock(&writer->queue_lock);
    const bool queued = append_points(&writer->queue, points, count, err);
    const bool pressing = writer->failing || writer->queue.count >= MOST_WAITING;
    pthread_mutex_unlock(&writer->queue_lock);
    return queued && (!pressing || wf_writer_flush(writer, err));
}

bool wf_writer_transact(wf_writer *writer, wf_durability durability, wf_sql_work *work,
                        void *context, wf_error *err)
{
    pthread_mutex_lock(&writer->disk_lock);
    const bool ok =
        commit_points(writer, err) && transact(writer->db, durability, work, context, err);
    pthread_mutex_unlock(&writer->disk_lock);
    return ok;
}

static void drop_points(point_list *list, int64_t run)
{
    int64_t kept = 0;
    for (int64_t i = 0; i < list->count; i++)
        if (list->points[i].run != run)
            list->points[kept++] = list->points[i];
    list->count = kept;
}

void wf_writer_forget(wf_writer *writer, int64_t run)
{
    pthread_mutex_lock(&writer->disk_lock);
    pthread_mutex_lock(&writer->queue_lock);
    drop_points(&writer->batch, run);
    drop_points(&writer->queue, run);
    pthread_mutex_unlock(&writer->queue_lock);
    pthread_mutex_unlock(&writer->disk_lock);
}
