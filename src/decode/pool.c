#include "src/decode/pool.h"

#include <stdlib.h>

#include "src/base/memory.h"
#include "src/base/system.h"

static int64_t source_length(const wf_pool *pool, const wf_row *row)
{
    return pool->model.source_context ? pool->generation->inputs[row->input].count : 0;
}

static bool call(wf_device *device, const wf_stage *stage, wf_error *err)
{
    if (wf_interrupt_requested())
        return wf_fail_as(err, WF_INTERRUPTED, "interrupted");
    return wf_device_attempt(device, stage->executable, (wf_key){0}, err);
}

/* Gives one row of a stage the conditions of the pool's `row`, or zeros if that is NULL. */
static void feed_conditions(const wf_pool *pool, wf_device *device, const wf_stage *stage,
                            int64_t at, const wf_row *row)
{
    const wf_generation *generation = pool->generation;
    for (int i = 0; i < generation->conditions.count; i++) {
        int32_t *ids = wf_stage_ids(stage, device, generation->conditions.names[i]);
        if (ids)
            ids[at] = row ? generation->inputs[row->input].conditions[i] : 0;
    }
}

/* Filling */

/* A cache that is a ring keeps only the last of them. */
static void store_slots(wf_slots to, wf_slots from, int64_t count)
{
    const int64_t room = to.view->shape.dims[1].size;
    for (from.slot = wf_max_i64(count - room, 0); from.slot < count;) {
        const int64_t slot = (to.slot + from.slot) % room;
        const int64_t stretch = wf_min_i64(count - from.slot, room - slot);
        wf_slots_copy((wf_slots){to.view, to.row, slot}, from, stretch);
        from.slot += stretch;
    }
}

typedef struct {
    const wf_pool *pool;
    const wf_stage *start;
    const int32_t *ids;
    const wf_filling *fillings;
} fill_job;

static bool drive_fill(wf_device *device, void *context, wf_error *err)
{
    const fill_job *job = context;
    const wf_pool *pool = job->pool;
    const wf_executable *start = job->start->executable;
    const wf_row_span own = wf_stage_rows(job->start, pool->generation->engine, device);
    wf_device_feed(device, start, wf_executable_input(start, "ids"), job->ids);
    for (int64_t i = own.first; i < own.end; i++) {
        const wf_filling *f = &job->fillings[i];
        feed_conditions(pool, device, job->start, i - own.first,
                        f->count > 0 ? &pool->rows[f->row] : NULL);
    }
    if (!call(device, job->start, err))
        return false;
    const int first = pool->model.source_context ? pool->model.growing_caches : 0;
    for (int cache = first; cache < pool->model.caches; cache++) {
        const wf_view *to = wf_stage_cache(&pool->step, device, cache);
        const wf_view *from = wf_device_output(device, start, cache - first);
        for (int64_t i = own.first; i < own.end; i++) {
            const wf_filling *f = &job->fillings[i];
            store_slots((wf_slots){to, f->row, f->slot}, (wf_slots){from, i}, f->count);
        }
    }
    return true;
}

bool wf_pool_fill(const wf_pool *pool, const wf_stage *start, const int32_t *ids,
                  const wf_filling *fillings, wf_error *err)
{
    fill_job job = {pool, start, ids, fillings};
    return wf_engine_run(pool->generation->engine, drive_fill, &job, err);
}

/* Stepping */

/* A device's rows of the step's inputs. Any may be NULL. */
typedef struct {
    int32_t *ids;
    int32_t *extents;
    int32_t *paths;
    int32_t *positions;
    int32_t *used;
    int32_t *lengths;
    int32_t *history;
} feeds;

static void put(int32_t *input, int64_t at, int64_t value)
{
    if (input)
        input[at] = (int32_t)value;
}

/* Writes the slots that a sequence's latest token sees, its own last, and returns how many. */
static int64_t write_path(const wf_pool *pool, const wf_row *row, int64_t rank, int32_t *path)
{
    if (!wf_model_is_local(&pool->model)) {
        memcpy(path, row->paths + rank * pool->sizes.path, (size_t)row->position * sizeof *path);
        path[row->position] = (int32_t)(row->used + rank);
        return row->position + 1;
    }
    const int64_t count = wf_neighbourhood_list(&pool->model.near, row->position, path);
    for (int64_t i = 0; i < count; i++) {
        const int64_t slot = row->used - (row->position - path[i]);
        path[i] = (int32_t)(slot < 0 ? slot + pool->sizes.slots : slot);
    }
    return count;
}

/* Writes a running row's tokens so far. Each step then adds its own. */
static void feed_history(const wf_pool *pool, const wf_row *row, int32_t *history)
{
    const wf_token_input *input = &pool->generation->inputs[row->input];
    const int64_t drawn = wf_search_steps(row->search);
    memcpy(history, input->ids, (size_t)input->count * sizeof *history);
    wf_search_recall(row->search, 0, drawn, history + input->count + drawn);
}

/* Beams that are not alive have no extent, so attention passes them by. */
static void feed_row(const wf_pool *pool, const feeds *to, int64_t at, const wf_row *row)
{
    const bool runs = row->state == WF_ROW_RUNNING;
    const int64_t alive = runs ? wf_search_alive(row->search) : 0;
    put(to->positions, at, runs ? row->position : 0);
    put(to->used, at, runs ? row->used : 0);
    put(to->lengths, at, runs ? source_length(pool, row) : 0);
    put(to->history, at * pool->model.context + (runs ? row->position : 0),
        runs ? row->tokens[0] : 0);
    for (int64_t rank = 0; rank < pool->sizes.beams; rank++) {
        const int64_t beam = at * pool->sizes.beams + rank;
        put(to->ids, beam, rank < alive ? row->tokens[rank] : 0);
        const bool attends = rank < alive && to->paths;
        put(to->extents, beam,
            attends ? write_path(pool, row, rank, to->paths + beam * pool->sizes.path) : 0);
    }
}

/* Rows that do not run write to slots that nothing reads. */
static void store_new_slots(const wf_pool *pool, wf_device *device, wf_row_span own,
                            const int32_t *used)
{
    for (int cache = 0; cache < pool->model.growing_caches; cache++) {
        const wf_view *to = wf_stage_cache(&pool->step, device, cache);
        const wf_view *from = wf_device_output(device, pool->step.executable, 1 + cache);
        for (int64_t i = own.first; i < own.end; i++)
            wf_slots_copy((wf_slots){to, i, used[i - own.first]}, (wf_slots){from, i},
                          pool->sizes.beams);
    }
}

/* Each sequence takes its parent's path, and the slot of the parent's latest token. */
static void follow_parents(const wf_pool *pool, wf_row *row)
{
    const int64_t path = pool->sizes.path;
    int32_t *const paths = row->spare;
    for (int64_t rank = 0; rank < wf_search_alive(row->search); rank++) {
        const wf_extension extension = wf_search_extension(row->search, rank);
        memcpy(paths + rank * path, row->paths + extension.parent * path,
               (size_t)row->position * sizeof *paths);
        paths[rank * path + row->position] = (int32_t)(row->used + extension.parent);
        row->tokens[rank] = extension.token;
    }
    row->spare = row->paths;
    row->paths = paths;
    row->used += pool->sizes.beams;
    row->position++;
}

static void turn_ring(const wf_pool *pool, wf_row *row)
{
    if (wf_search_alive(row->search) > 0)
        row->tokens[0] = wf_search_extension(row->search, 0).token;
    row->used = ++row->position % pool->sizes.slots;
}

static bool extend_row(const wf_pool *pool, wf_row *row, wf_slots logits, wf_error *err)
{
    const wf_generation *generation = pool->generation;
    if (!wf_search_advance(row->search, logits.view->dtype, wf_slots_address(logits), err))
        return false;
    if (wf_model_is_local(&pool->model))
        turn_ring(pool, row);
    else
        follow_parents(pool, row);
    if (wf_search_done(row->search))
        row->state = WF_ROW_FINISHED;
    else if (row->position == pool->model.context)
        row->state = WF_ROW_WAITING;
    const bool streams = generation->drawn && generation->count == 1 && !generation->search.beam;
    return !streams || wf_search_alive(row->search) == 0 ||
           generation->drawn(generation->context, row->tokens[0], err);
}

typedef struct {
    wf_pool *pool;
    int64_t enough;
    int64_t steps;
    void *logits; /* of all the rows, if the engine lies across ranks */
} advance_job;

enum { RUNNING, WAITING, TALLIES };

static bool extend_rows(const wf_pool *pool, const wf_view *logits, wf_row_span rows,
                        double *tallies, wf_error *err)
{
    for (int64_t i = rows.first; i < rows.end; i++) {
        wf_row *row = &pool->rows[i];
        if (row->state == WF_ROW_RUNNING && !extend_row(pool, row, (wf_slots){logits, i}, err))
            return false;
        tallies[RUNNING] += row->state == WF_ROW_RUNNING;
        tallies[WAITING] += row->state == WF_ROW_WAITING;
    }
    return true;
}

/* Of the devices that have the same logits, the first searches. But every rank schedules all the
 * rows, so each gets all the logits, and makes the same choices. */
static bool search(const advance_job *job, wf_device *device, wf_row_span own, double *tallies,
                   wf_error *err)
{
    const wf_pool *pool = job->pool;
    const wf_view *slice = wf_device_output(device, pool->step.executable, 0);
    if (!job->logits)
        return !slice->primary || extend_rows(pool, slice, own, tallies, err);
    wf_device_fetch(device, pool->step.executable, 0, job->logits);
    const wf_view all = wf_view_whole(slice->dtype, slice->whole, job->logits);
    double uncounted[TALLIES] = {0};
    return wf_device_sum(device, &(double){0}, 1, err) &&
           (!wf_device_leads(device) ||
            extend_rows(pool, &all, (wf_row_span){0, pool->sizes.rows},
                        wf_device_index(device) == 0 ? tallies : uncounted, err));
}

static bool drive_steps(wf_device *device, void *context, wf_error *err)
{
    const advance_job *job = context;
    const wf_pool *pool = job->pool;
    const wf_stage *step = &pool->step;
    const wf_row_span own = wf_stage_rows(step, pool->generation->engine, device);
    const feeds to = {
        wf_stage_ids(step, device, "ids"),     wf_stage_ids(step, device, "extents"),
        wf_stage_ids(step, device, "paths"),   wf_stage_ids(step, device, "positions"),
        wf_stage_ids(step, device, "used"),    wf_stage_ids(step, device, "lengths"),
        wf_stage_ids(step, device, "history"),
    };
    for (int64_t i = own.first; i < own.end; i++) {
        const wf_row *row = pool->rows[i].state == WF_ROW_RUNNING ? &pool->rows[i] : NULL;
        feed_conditions(pool, device, step, i - own.first, row);
        if (row && to.history)
            feed_history(pool, row, to.history + (i - own.first) * pool->model.context);
    }
    for (int64_t taken = 1;; taken++) {
        for (int64_t i = own.first; i < own.end; i++)
            feed_row(pool, &to, i - own.first, &pool->rows[i]);
        /* The devices meet, so that no row changes while one of them still reads it. */
        if (!wf_device_sum(device, &(double){0}, 1, err) || !call(device, step, err))
            return false;
        store_new_slots(pool, device, own, to.used);
        double tallies[TALLIES] = {0};
        if (!search(job, device, own, tallies, err) ||
            !wf_device_sum(device, tallies, TALLIES, err))
            return false;
        if (tallies[WAITING] > 0 || tallies[RUNNING] <= (double)job->enough || taken == job->steps)
            return true;
    }
}

bool wf_pool_advance(wf_pool *pool, int64_t enough, int64_t steps, wf_error *err)
{
    wf_engine *engine = pool->generation->engine;
    const int64_t logits = pool->sizes.rows * pool->sizes.beams * pool->model.vocab;
    advance_job job = {pool, enough, steps};
    if (wf_ranks_count(wf_engine_ranks(engine)) > 1) {
        job.logits = wf_alloc_array(logits, sizeof(double), err); /* the widest that they can be */
        if (!job.logits)
            return false;
    }
    const bool ok = wf_engine_run(engine, drive_steps, &job, err);
    free(job.logits);
    return ok;
}

/* Shrinking */

typedef struct {
    const wf_pool *pool;
    wf_stage smaller;
} shrink_job;

static bool drive_shrink(wf_device *device, void *context, wf_error *err)
{
    (void)err;
    const shrink_job *job = context;
    const wf_pool *pool = job->pool;
    const wf_row_span own = wf_stage_rows(&pool->step, pool->generation->engine, device);
    int64_t place = wf_stage_rows(&job->smaller, pool->generation->engine, device).first;
    for (int64_t i = own.first; i < own.end; i++) {
        const wf_row *row = &pool->rows[i];
        if (row->state == WF_ROW_FREE)
            continue;
        const int64_t used = wf_model_is_local(&pool->model) ? pool->sizes.slots : row->used;
        for (int cache = 0; cache < pool->model.caches; cache++)
            wf_slots_copy((wf_slots){wf_stage_cache(&job->smaller, device, cache), place},
                          (wf_slots){wf_stage_cache(&pool->step, device, cache), i},
                          cache < pool->model.growing_caches ? used : source_length(pool, row));
        place++;
    }
    return true;
}

/* In the order of drive_shrink. No row moves to a later place, so none is overwritten. */
static void pack_rows(wf_pool *pool, int64_t rows)
{
    const int64_t lanes = wf_lane_count(pool->generation->engine);
    const int64_t before = pool->sizes.rows / lanes;
    for (int64_t lane = 0; lane < lanes; lane++) {
        int64_t place = lane * (rows / lanes);
        for (int64_t i = lane * before; i < (lane + 1) * before; i++) {
            const wf_row row = pool->rows[i];
            if (row.state == WF_ROW_FREE)
                continue;
            pool->rows[i] = pool->rows[place];
            pool->rows[place++] = row;
        }
    }
    pool->sizes.rows = rows;
}

bool wf_pool_shrink(wf_pool *pool, int64_t rows, wf_error *err)
{
    const wf_generation *generation = pool->generation;
    wf_step_sizes sizes = pool->sizes;
    sizes.rows = rows;
    shrink_job job = {pool};
    if (!wf_stage_load_step(&job.smaller, generation->engine, generation->model, &sizes,
                            pool->model.caches, err) ||
        !wf_engine_run(generation->engine, drive_shrink, &job, err)) {
        wf_stage_clear(&job.smaller);
        return false;
    }
    wf_stage_clear(&pool->step);
    pool->step = job.smaller;
    pack_rows(pool, rows);
    return true;
}
