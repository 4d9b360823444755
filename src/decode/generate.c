#include "src/decode/generate.h"

#include <inttypes.h>
#include <stdlib.h>

#include "src/data/vocab.h"
#include "src/decode/pool.h"

enum {
    LANE_SEQUENCES = 128,     /* enough for full speed in products, while the logits stay cached */
    LANE_START_TOKENS = 1024, /* the same for a start */
    CACHE_BUDGET = 256 << 20, /* bytes, unless the rows were chosen or one row needs more */
    REFILL_SHARE = 8,         /* new inputs wait until one row in so many is free */
    KEPT_STARTS = 8,
    STEPS_PER_REPORT = 32,
};

typedef struct {
    wf_pool pool;
    const wf_generation *generation;
    wf_hypotheses *results;
    int64_t lanes;
    wf_ranked *queue; /* the inputs, longest first */
    int64_t admitted;
    int64_t finished;
    int64_t written; /* tokens, by those that are finished */
    wf_stage starts[KEPT_STARTS];
    int64_t start_count; /* loaded so far; the oldest makes room */
    wf_arena arena;
} scheduler;

static int64_t lane_rows(const scheduler *s)
{
    return s->pool.sizes.rows / s->lanes;
}

static int64_t count_rows(const wf_row *rows, int64_t count, wf_row_state state)
{
    int64_t found = 0;
    for (int64_t i = 0; i < count; i++)
        found += rows[i].state == state;
    return found;
}

/* Setting up */

static bool check_conditions(const wf_names *given, const wf_names *needed, wf_error *err)
{
    for (int i = 0; i < needed->count; i++)
        if (!wf_names_has(given, needed->names[i]))
            return wf_fail(err,
                           "the model needs a '%s' for each thing that it writes, but got none",
                           needed->names[i]);
    for (int i = 0; i < given->count; i++)
        if (!wf_names_has(needed, given->names[i]))
            return wf_fail(err, "the model does not read a '%s', so it would have no effect",
                           given->names[i]);
    return true;
}

/* A local model's cache is a ring, which has room for one sequence and is filled once. */
static bool check_local(const wf_generation *generation, int64_t context, wf_error *err)
{
    if (generation->search.beam > 1)
        return wf_fail(err,
                       "a model with local attention cannot search with beams; sample from it");
    for (int64_t i = 0; i < generation->count; i++) {
        const wf_token_input *input = &generation->inputs[i];
        if (input->steps > context - (input->count - 1))
            return wf_fail(err,
                           "%" PRId64 " values after the %" PRId64
                           " given are more than the %" PRId64 " that the model has",
                           input->steps, input->count - 1, context);
    }
    return true;
}

static bool check_generation(const scheduler *s, wf_error *err)
{
    const wf_model_outline *model = &s->pool.model;
    return check_conditions(&s->generation->conditions, &model->conditions, err) &&
           (!wf_model_is_local(model) || check_local(s->generation, model->context, err));
}

static void size_caches(scheduler *s)
{
    const wf_model_outline *model = &s->pool.model;
    wf_step_sizes *sizes = &s->pool.sizes;
    *sizes = (wf_step_sizes){.beams = wf_max_i64(s->generation->search.beam, 1), .path = 1};
    sizes->slots = sizes->beams;
    for (int64_t i = 0; i < s->generation->count; i++) {
        const wf_token_input *input = &s->generation->inputs[i];
        const int64_t prompt = model->source_context ? 0 : input->count - 1;
        const bool fits = input->steps <= model->context - prompt;
        sizes->path = wf_max_i64(sizes->path, fits ? prompt + input->steps : model->context);
        sizes->slots = wf_max_i64(sizes->slots, fits ? prompt + sizes->beams * input->steps
                                                     : sizes->beams * model->context);
        sizes->source_slots = wf_max_i64(sizes->source_slots, input->count);
    }
    if (wf_model_is_local(model)) {
        sizes->path = wf_neighbourhood_size(&model->near);
        sizes->slots = wf_neighbourhood_span(&model->near);
    }
}

static int64_t choose_rows(const scheduler *s)
{
    const wf_step_sizes *sizes = &s->pool.sizes;
    const wf_model_outline *model = &s->pool.model;
    const int64_t row_bytes =
        1 + sizes->slots * model->slot_bytes + sizes->source_slots * model->source_bytes;
    const int64_t usual =
        wf_min_i64(s->lanes * LANE_SEQUENCES / sizes->beams, CACHE_BUDGET / row_bytes);
    const int64_t rows =
        wf_min_i64(s->generation->rows ? s->generation->rows : usual, s->generation->count);
    return s->lanes * wf_divide_up(wf_max_i64(rows, 1), s->lanes);
}

static bool allocate_rows(scheduler *s, wf_error *err)
{
    const wf_step_sizes *sizes = &s->pool.sizes;
    const int64_t paths = sizes->beams * sizes->path;
    s->pool.rows = wf_arena_alloc(&s->arena, sizes->rows, sizeof *s->pool.rows, err);
    for (int64_t i = 0; s->pool.rows && i < sizes->rows; i++) {
        int32_t *memory = wf_arena_alloc(&s->arena, sizes->beams + 2 * paths, sizeof *memory, err);
        if (!memory)
            return false;
        s->pool.rows[i].paths = memory;
        s->pool.rows[i].spare = memory + paths;
        s->pool.rows[i].tokens = memory + 2 * paths;
    }
    return s->pool.rows != NULL;
}

static bool set_up(scheduler *s, wf_error *err)
{
    const wf_generation *generation = s->generation;
    s->queue = wf_arena_alloc(&s->arena, generation->count, sizeof *s->queue, err);
    if (!s->queue || !wf_outline_model(generation->model, &s->pool.model, err) ||
        !check_generation(s, err))
        return false;
    for (int64_t i = 0; i < generation->count; i++)
        s->queue[i] = (wf_ranked){(double)generation->inputs[i].count, i};
    wf_rank_all(s->queue, generation->count);
    size_caches(s);
    s->pool.sizes.rows = choose_rows(s);
    return wf_stage_load_step(&s->pool.step, generation->engine, generation->model, &s->pool.sizes,
                              s->pool.model.caches, err) &&
           allocate_rows(s, err);
}

/* Inputs come and go */

static bool admit_to(scheduler *s, wf_row *row, wf_error *err)
{
    row->input = s->queue[s->admitted++].id;
    wf_search_spec spec = s->generation->search;
    spec.vocab = s->pool.model.vocab;
    spec.steps = s->generation->inputs[row->input].steps;
    spec.key = s->generation->inputs[row->input].key;
    row->search = wf_search_new(&spec, err);
    row->state = spec.steps > 0 ? WF_ROW_WAITING : WF_ROW_FINISHED;
    return row->search != NULL;
}

/* The lanes take turns, so that they stay equally full. */
static bool admit(scheduler *s, wf_error *err)
{
    for (int64_t i = 0; i < s->pool.sizes.rows && s->admitted < s->generation->count; i++) {
        wf_row *row = &s->pool.rows[i % s->lanes * lane_rows(s) + i / s->lanes];
        if (row->state == WF_ROW_FREE && !admit_to(s, row, err))
            return false;
    }
    return true;
}

static void report(const scheduler *s)
{
    int64_t tokens = s->written;
    for (const wf_row *row = s->pool.rows; row < s->pool.rows + s->pool.sizes.rows; row++)
        tokens += row->search ? wf_search_steps(row->search) : 0;
    if (s->generation->progress)
        s->generation->progress(s->generation->context, s->finished, tokens);
}

static bool collect(scheduler *s, wf_error *err)
{
    for (wf_row *row = s->pool.rows; row < s->pool.rows + s->pool.sizes.rows; row++) {
        if (row->state != WF_ROW_FINISHED)
            continue;
        if (!wf_search_results(row->search, &s->results[row->input], err))
            return false;
        s->written += wf_search_steps(row->search);
        wf_search_free(row->search);
        row->search = NULL;
        row->state = WF_ROW_FREE;
        s->finished++;
    }
    report(s);
    return true;
}

/* Filling caches */

/* How many tokens a start reads for each sequence of a waiting row. */
static int64_t tokens_to_read(const scheduler *s, const wf_row *row)
{
    const wf_token_input *input = &s->generation->inputs[row->input];
    if (s->pool.model.source_context)
        return input->count;
    if (wf_search_steps(row->search) == 0)
        return input->count - 1;
    return wf_max_i64(s->pool.model.context * 3 / 4, 1) - 1;
}

/* Writes them to `ids`. For a language model they are those before the sequence's latest token. */
static void recall(const scheduler *s, const wf_row *row, int64_t rank, int32_t *ids)
{
    const wf_token_input *input = &s->generation->inputs[row->input];
    const int64_t count = tokens_to_read(s, row);
    if (wf_search_steps(row->search) == 0) {
        memcpy(ids, input->ids, (size_t)count * sizeof *ids);
        return;
    }
    int32_t *window = row->spare;
    const int64_t missing =
        count + 1 - wf_search_recall(row->search, rank, count + 1, window + count + 1);
    memcpy(window, input->ids + input->count - missing, (size_t)missing * sizeof *ids);
    memcpy(ids, window, (size_t)count * sizeof *ids);
}

/* Readies a row whose caches have been filled. */
static void set_running(const scheduler *s, wf_row *row)
{
    const wf_token_input *input = &s->generation->inputs[row->input];
    const bool translates = s->pool.model.source_context > 0;
    row->position = translates ? 0 : tokens_to_read(s, row);
    const bool local = wf_model_is_local(&s->pool.model);
    row->used = local ? row->position % s->pool.sizes.slots : 0;
    for (int64_t rank = 0; !local && rank < wf_search_alive(row->search); rank++)
        for (int64_t i = 0; i < row->position; i++)
            row->paths[rank * s->pool.sizes.path + i] = (int32_t)row->used++;
    if (wf_search_steps(row->search) == 0)
        row->tokens[0] = translates ? WF_PAD : input->ids[input->count - 1];
    row->state = WF_ROW_RUNNING;
}

/* 1, 2, 3, 4, 6, 8, 12...: few sizes, so few programs, and little padding. */
static int64_t round_size(int64_t size)
{
    int64_t power = 2;
    while (power < size)
        power *= 2;
    return size <= 2 ? size : size <= power / 4 * 3 ? power / 4 * 3 : power;
}

static const wf_stage *find_start(scheduler *s, int64_t rows, int64_t length, wf_error *err)
{
    for (const wf_stage *start = s->starts; start < s->starts + KEPT_STARTS; start++)
        if (start->rows == rows && start->length == length)
            return start;
    wf_stage *start = &s->starts[s->start_count++ % KEPT_STARTS];
    wf_stage_clear(start);
    return wf_stage_load_start(start, s->generation->engine, s->generation->model, rows, length,
                               err)
               ? start
               : NULL;
}

/* What one start reads. */
typedef struct {
    const wf_stage *start;
    int32_t *ids;
    wf_filling *fillings;
} start_batch;

/* Puts a lane's waiting sequences into its rows of the batch, but for the first `skipped`. */
static void deal_lane(const scheduler *s, const start_batch *batch, int64_t lane, int64_t skipped)
{
    const int64_t room = batch->start->rows / s->lanes;
    int64_t place = -skipped;
    for (int64_t i = lane * lane_rows(s); i < (lane + 1) * lane_rows(s); i++) {
        const wf_row *row = &s->pool.rows[i];
        const int64_t alive = row->state == WF_ROW_WAITING ? wf_search_alive(row->search) : 0;
        for (int64_t rank = 0; rank < alive; rank++, place++) {
            if (place < 0 || place >= room)
                continue;
            const int64_t at = lane * room + place;
            const int64_t count = tokens_to_read(s, row);
            batch->fillings[at] = (wf_filling){i, rank * count, count};
            recall(s, row, rank, batch->ids + at * batch->start->length);
        }
    }
}

static bool run_start(const scheduler *s, const wf_stage *start, int64_t skipped, wf_error *err)
{
    const start_batch batch = {
        start,
        wf_alloc_array(start->rows * start->length, sizeof *batch.ids, err),
        wf_alloc_array(start->rows, sizeof *batch.fillings, err),
    };
    bool ok = batch.ids && batch.fillings;
    for (int64_t lane = 0; ok && lane < s->lanes; lane++)
        deal_lane(s, &batch, lane, skipped);
    ok = ok && wf_pool_fill(&s->pool, start, batch.ids, batch.fillings, err);
    free(batch.ids);
    free(batch.fillings);
    return ok;
}

/* Fills the caches of `sequences` in a lane, of up to `longest` tokens. */
static bool run_starts(scheduler *s, int64_t sequences, int64_t longest, wf_error *err)
{
    const wf_model_outline *model = &s->pool.model;
    const int filled = model->caches - (model->source_context ? model->growing_caches : 0);
    if (longest == 0 || filled == 0)
        return true;
    const int64_t rounded = round_size(wf_divide_up(longest, model->granule)) * model->granule;
    const int64_t length =
        wf_min_i64(rounded, model->source_context ? model->source_context : model->context);
    const int64_t room = wf_min_i64(round_size(sequences), wf_divide_up(LANE_START_TOKENS, length));
    const wf_stage *start = find_start(s, room * s->lanes, length, err);
    for (int64_t done = 0; start && done < sequences; done += room)
        if (!run_start(s, start, done, err))
            return false;
    return start != NULL;
}

static bool start_waiting_rows(scheduler *s, wf_error *err)
{
    int64_t longest = 0;
    int64_t most = 0;
    for (int64_t lane = 0; lane < s->lanes; lane++) {
        const wf_row *rows = s->pool.rows + lane * lane_rows(s);
        int64_t sequences = 0;
        for (const wf_row *row = rows; row < rows + lane_rows(s); row++) {
            if (row->state != WF_ROW_WAITING)
                continue;
            longest = wf_max_i64(longest, tokens_to_read(s, row));
            sequences += wf_search_alive(row->search);
        }
        most = wf_max_i64(most, sequences);
    }
    if (!run_starts(s, most, longest, err))
        return false;
    for (wf_row *row = s->pool.rows; row < s->pool.rows + s->pool.sizes.rows; row++)
        if (row->state == WF_ROW_WAITING)
            set_running(s, row);
    return true;
}

/* Stepping */

static bool shrink_if_half_empty(scheduler *s, wf_error *err)
{
    const int64_t each = lane_rows(s);
    int64_t fullest = 1;
    for (int64_t lane = 0; lane < s->lanes; lane++)
        fullest =
            wf_max_i64(fullest, each - count_rows(s->pool.rows + lane * each, each, WF_ROW_FREE));
    return 2 * fullest > each || wf_pool_shrink(&s->pool, fullest * s->lanes, err);
}

/* Steps until it is worth coming back: to admit inputs, or once there are none, to shrink. */
static bool advance(scheduler *s, wf_error *err)
{
    const bool has_queue = s->admitted < s->generation->count;
    const int64_t running = count_rows(s->pool.rows, s->pool.sizes.rows, WF_ROW_RUNNING);
    if (running == 0)
        return true;
    if (!has_queue && !shrink_if_half_empty(s, err))
        return false;
    const int64_t rows = s->pool.sizes.rows;
    const int64_t enough = has_queue ? rows - wf_divide_up(rows, REFILL_SHARE) : rows / 2;
    const int64_t least = wf_min_i64(enough, running - 1);
    while (wf_pool_advance(&s->pool, least, STEPS_PER_REPORT, err)) {
        if (count_rows(s->pool.rows, rows, WF_ROW_WAITING) > 0 ||
            count_rows(s->pool.rows, rows, WF_ROW_RUNNING) <= least)
            return true;
        report(s);
    }
    return false;
}

bool wf_generate(const wf_generation *generation, wf_hypotheses *results, wf_error *err)
{
    scheduler s = {
        .pool.generation = generation,
        .generation = generation,
        .results = results,
        .lanes = wf_lane_count(generation->engine),
    };
    bool ok = generation->count == 0 || set_up(&s, err);
    while (ok && s.finished < generation->count)
        ok = admit(&s, err) && start_waiting_rows(&s, err) && advance(&s, err) && collect(&s, err);
    for (int64_t i = 0; s.pool.rows && i < s.pool.sizes.rows; i++)
        wf_search_free(s.pool.rows[i].search);
    for (int i = 0; i < KEPT_STARTS; i++)
        wf_stage_clear(&s.starts[i]);
    wf_stage_clear(&s.pool.step);
    wf_arena_clear(&s.arena);
    return ok;
}
