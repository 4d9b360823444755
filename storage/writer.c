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
    BULK_ROWS = 64,
    MOST_COLUMNS = 4,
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
    const char *find_series;
    const char *add_series;
    const char *into;
    const char *row;
    int columns;
} tables[] = {
    {"SELECT coalesce(max(id), 0) FROM series WHERE run = ?1 AND name = ?2 AND NOT by_user",
     "INSERT INTO series (run, name) VALUES (?1, ?2)", "points (series, step, value)", "(?, ?, ?)",
     3},
    {"SELECT coalesce(max(id), 0) FROM gauges WHERE run = ?1 AND name = ?2",
     "INSERT INTO gauges (run, name) VALUES (?1, ?2)", "gauge_points (gauge, step, value, item)",
     "(?, ?, ?, ?)", 4},
};

/* The series that a batch has met, each by one of its points. */
typedef struct {
    const wf_point *point;
    int64_t id;
} known_series;

typedef WF_LIST(known_series) series_list;

static bool in_one_series(const wf_point *a, const wf_point *b)
{
    return a->run == b->run && (a->item > 0) == (b->item > 0) && strcmp(a->name, b->name) == 0;
}

/* Adds the series if the store has none. */
static bool find_series(sqlite3 *db, series_list *known, const wf_point *point, int64_t *id,
                        wf_error *err)
{
    for (int64_t i = 0; i < known->count; i++) {
        *id = known->items[i].id;
        if (in_one_series(known->items[i].point, point))
            return true;
    }
    const bool of_gauge = point->item > 0;
    const wf_sql_values named = WF_VALUES(wf_sql_integer(point->run), wf_sql_text(point->name));
    if (!wf_sql_number(db, tables[of_gauge].find_series, named, id, err))
        return false;
    if (*id == 0) {
        if (!(of_gauge || wf_vacate_metric_name(db, point->run, point->name, err)) ||
            !wf_sql_run(db, tables[of_gauge].add_series, named, err))
            return false;
        *id = sqlite3_last_insert_rowid(db);
    }
    const known_series found = {point, *id};
    return wf_list_add(known, found, err);
}

/* Rows on their way into one table. Many to a statement cost far less than one each. */
typedef struct {
    wf_sql bulk; /* of BULK_ROWS; prepared once that many wait */
    int count;
    wf_cell cells[BULK_ROWS * MOST_COLUMNS];
} pending_rows;

static wf_sql start_insert(sqlite3 *db, int table, int rows, wf_error *err)
{
    wf_text text = {0};
    wf_text_add(&text, "INSERT OR REPLACE INTO %s VALUES ", tables[table].into);
    for (int i = 0; i < rows; i++)
        wf_text_add(&text, "%s%s", i > 0 ? ", " : "", tables[table].row);
    char *statement = wf_text_take(&text, err);
    const wf_sql sql =
        statement ? wf_sql_start(db, statement, WF_NO_VALUES, err) : (wf_sql){.failed = true};
    free(statement);
    return sql;
}

static bool insert_pending(wf_sql *insert, pending_rows *rows, int table)
{
    const wf_sql_values values = {rows->count * tables[table].columns, rows->cells};
    rows->count = 0;
    return !insert->failed && wf_sql_repeat(insert, values);
}

/* `pending` has the rows of each table. */
static bool insert_point(sqlite3 *db, pending_rows *pending, int64_t series, const wf_point *point,
                         wf_error *err)
{
    const int table = point->item > 0;
    pending_rows *rows = &pending[table];
    const wf_cell cells[MOST_COLUMNS] = {wf_sql_integer(series), wf_sql_integer(point->step),
                                         wf_sql_real(point->value), wf_sql_integer(point->item)};
    for (int i = 0; i < tables[table].columns; i++)
        rows->cells[rows->count * tables[table].columns + i] = cells[i];
    if (++rows->count < BULK_ROWS)
        return true;
    if (!rows->bulk.statement)
        rows->bulk = start_insert(db, table, BULK_ROWS, err);
    return insert_pending(&rows->bulk, rows, table);
}

static bool insert_rest(sqlite3 *db, pending_rows *rows, int table, wf_error *err)
{
    if (rows->count == 0)
        return true;
    wf_sql insert = start_insert(db, table, rows->count, err);
    insert_pending(&insert, rows, table);
    return wf_sql_finish(&insert);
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
    pending_rows pending[WF_COUNT(tables)] = {0};
    bool ok = true;
    int64_t reached = 0;
    series_list known = {0};
    for (int64_t i = 0; ok && i < batch->count; i++) {
        const wf_point *point = &batch->points[i];
        int64_t series = 0;
        ok = find_series(db, &known, point, &series, err) &&
             insert_point(db, pending, series, point, err);
        reached = wf_max_i64(reached, point->step);
        if (ok && (i + 1 == batch->count || point[1].run != point->run)) {
            ok = advance_run(db, point, reached, err);
            reached = 0;
        }
    }
    free(known.items);
    for (int i = 0; i < WF_COUNT(tables); i++) {
        ok = ok && insert_rest(db, &pending[i], i, err);
        ok = wf_sql_finish(&pending[i].bulk) && ok;
    }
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
