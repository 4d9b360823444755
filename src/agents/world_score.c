#include "src/agents/world_score.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "src/base/system.h"
#include "src/media/quality.h"

enum { USUAL_BATCH = 16, USUAL_BATCHES = 8, MOST_SEQUENCES = 1 << 20, MOST_STEPS = 1 << 20 };

/* After one of the lengths. */
typedef struct {
    int64_t length;
    int64_t hits;
    double psnr;  /* a sum */
    double *sums; /* the real ones, of each sequence */
} tally;

typedef struct {
    wf_world_scoring asked; /* with nothing left open */
    const wf_rollouts *rollouts;
    wf_env *env;
    wf_frames frame; /* without pixels */
    int64_t stack;
    int64_t records; /* of a sequence */
    int count;
    tally tallies[WF_MAX_LIST];

    wf_arena arena;
    /* Of a batch, each [sequence, record]. The simulated ones begin at the last starting frame. */
    uint8_t *real;
    uint8_t *simulated;
    float *real_rewards;
    float *simulated_rewards;
    int32_t *actions;
    int32_t *move; /* [sequence] */
} scorer;

/* Setting up */

static wf_world_scoring with_usual(const wf_world_scoring *scoring)
{
    wf_world_scoring full = *scoring;
    full.batch_size = full.batch_size ? full.batch_size : USUAL_BATCH;
    full.batches = full.batches ? full.batches : USUAL_BATCHES;
    full.length = full.length ? full.length : WF_SIMULATED_STEPS;
    full.ratios = full.ratios.count ? full.ratios : (wf_numbers){2, {0.25, 1}};
    return full;
}

/* From 0 to a little above MOST_STEPS. */
static int64_t length_at(const wf_world_scoring *full, int ratio)
{
    const double length = floor(full->ratios.items[ratio] * (double)full->length);
    return (int64_t)fmin(fmax(length, 0), MOST_STEPS + 1);
}

int64_t wf_world_scoring_records(const wf_world *world, const wf_world_scoring *scoring)
{
    const wf_world_scoring full = with_usual(scoring);
    int64_t steps = 0;
    for (int i = 0; i < full.ratios.count; i++)
        steps = wf_max_i64(steps, length_at(&full, i));
    return wf_world_traits(world)->stack + steps;
}

bool wf_world_scoring_check(const wf_world_scoring *scoring, wf_error *err)
{
    const wf_world_scoring full = with_usual(scoring);
    if (full.batch_size < 1 || full.batches < 1 || full.batches > MOST_SEQUENCES / full.batch_size)
        return wf_fail_as(err, WF_BAD_USAGE,
                          "a world model is scored on 1 to %d sequences, not on %" PRId64
                          " batches of %" PRId64,
                          MOST_SEQUENCES, full.batches, full.batch_size);
    for (int i = 0; i < full.ratios.count; i++)
        if (length_at(&full, i) < 1 || length_at(&full, i) > MOST_STEPS)
            return wf_fail_as(err, WF_BAD_USAGE,
                              "a ratio of %g to a length of %" PRId64 " must give 1 to %d steps",
                              full.ratios.items[i], full.length, MOST_STEPS);
    return true;
}

static void list_lengths(scorer *s)
{
    for (int64_t length = 1; length <= s->records - s->stack; length++) {
        bool is_asked = false;
        for (int i = 0; i < s->asked.ratios.count; i++)
            is_asked = is_asked || length_at(&s->asked, i) == length;
        if (is_asked)
            s->tallies[s->count++].length = length;
    }
}

static bool make_room(scorer *s, wf_error *err)
{
    wf_arena *arena = &s->arena;
    const int64_t rows = s->asked.batch_size;
    for (int i = 0; i < s->count; i++)
        if (!(s->tallies[i].sums =
                  wf_arena_alloc(arena, rows * s->asked.batches, sizeof(double), err)))
            return false;
    const int64_t records = rows * s->records;
    const size_t bytes = (size_t)wf_frame_bytes(&s->frame);
    return (s->real = wf_arena_alloc(arena, records, bytes, err)) &&
           (s->simulated = wf_arena_alloc(arena, records, bytes, err)) &&
           (s->real_rewards = wf_arena_alloc(arena, records, sizeof(float), err)) &&
           (s->simulated_rewards = wf_arena_alloc(arena, records, sizeof(float), err)) &&
           (s->actions = wf_arena_alloc(arena, records, sizeof(int32_t), err)) &&
           (s->move = wf_arena_alloc(arena, rows, sizeof(int32_t), err));
}

/* Playing a batch */

static bool draw(const scorer *s, int64_t index, wf_rollout_window *window, wf_error *err)
{
    const wf_rollout_choice choice = {WF_ALL_EPOCHS, s->asked.held_out ? WF_SPLIT_EVAL : WF_SPLITS};
    wf_random random =
        wf_random_start((wf_key){s->asked.seed}, wf_random_site("world/score"), (uint64_t)index);
    if (wf_rollouts_draw(s->rollouts, choice, s->records, false, &random, window, err))
        return true;
    wf_error_prefix(err, "scoring the world model over %" PRId64 " steps", s->records - s->stack);
    return false;
}

static bool start(scorer *s, int64_t first, wf_error *err)
{
    for (int64_t row = 0; row < s->asked.batch_size; row++) {
        const int64_t at = row * s->records;
        uint8_t *frames = s->real + at * wf_frame_bytes(&s->frame);
        wf_rollout_window window;
        if (!draw(s, first + row, &window, err))
            return false;
        wf_rollouts_read(s->rollouts, window,
                         (wf_record_arrays){frames, s->actions + at, s->real_rewards + at});
        s->real_rewards[at + s->stack - 1] = 0;
        if (!wf_env_start(s->env, row, frames, err))
            return false;
    }
    return true;
}

static void keep_record(scorer *s, int64_t record)
{
    const int64_t bytes = wf_frame_bytes(&s->frame);
    for (int64_t row = 0; row < s->asked.batch_size; row++) {
        const int64_t at = row * s->records + record;
        memcpy(s->simulated + at * bytes, wf_env_frame(s->env, row), (size_t)bytes);
        s->simulated_rewards[at] = wf_env_look(s->env)->rewards[row];
        s->move[row] = s->actions[at];
    }
}

static bool replay(scorer *s, wf_error *err)
{
    keep_record(s, s->stack - 1);
    for (int64_t record = s->stack; record < s->records; record++) {
        if (wf_interrupt_requested())
            return wf_fail_as(err, WF_INTERRUPTED, "interrupted");
        if (!wf_env_step(s->env, s->move, err))
            return false;
        keep_record(s, record);
    }
    return true;
}

/* Scoring */

static wf_world_sequence sequence_at(const scorer *s, int64_t first, int64_t row)
{
    const int64_t at = row * s->records + s->stack - 1;
    wf_world_sequence sequence = {first + row, s->frame, s->frame, s->simulated_rewards + at,
                                  s->real_rewards + at};
    sequence.simulated.pixels = s->simulated + at * wf_frame_bytes(&s->frame);
    sequence.real.pixels = s->real + at * wf_frame_bytes(&s->frame);
    sequence.simulated.count = s->records - s->stack + 1;
    sequence.real.count = sequence.simulated.count;
    return sequence;
}

/* Rewards are whole numbers, so their sums are exact. */
static double sum_until(const float *rewards, int64_t last)
{
    double sum = 0;
    for (int64_t t = 1; t <= last; t++)
        sum += (double)rewards[t];
    return sum;
}

static void add_sequence(tally *t, const wf_world_sequence *sequence)
{
    const wf_frames simulated = wf_frames_slice(&sequence->simulated, t->length, 1);
    const wf_frames real = wf_frames_slice(&sequence->real, t->length, 1);
    t->sums[sequence->index] = sum_until(sequence->real_rewards, t->length);
    t->hits += sum_until(sequence->simulated_rewards, t->length) == t->sums[sequence->index];
    t->psnr += wf_psnr_finite(&simulated, &real);
}

static bool score_batch(scorer *s, int64_t first, wf_error *err)
{
    bool ok = start(s, first, err) && replay(s, err);
    for (int64_t row = 0; ok && row < s->asked.batch_size; row++) {
        const wf_world_sequence sequence = sequence_at(s, first, row);
        for (int i = 0; i < s->count; i++)
            add_sequence(&s->tallies[i], &sequence);
        ok = !s->asked.see || s->asked.see(s->asked.context, &sequence, err);
    }
    return ok;
}

static int compare_sums(const void *a, const void *b)
{
    const double x = *(const double *)a;
    const double y = *(const double *)b;
    return (x > y) - (x < y);
}

/* How often the commonest occurs. It sorts them. */
static int64_t count_commonest(double *sums, int64_t count)
{
    qsort(sums, (size_t)count, sizeof *sums, compare_sums);
    int64_t most = 0;
    int64_t run = 0;
    for (int64_t i = 0; i < count; i++) {
        run = i > 0 && sums[i] == sums[i - 1] ? run + 1 : 1;
        most = wf_max_i64(most, run);
    }
    return most;
}

static bool report(const scorer *s, const tally *t, wf_error *err)
{
    static const char *const names[] = {"reward_accuracy", "reward_baseline", "psnr"};
    const int64_t count = s->asked.batch_size * s->asked.batches;
    const double totals[] = {(double)t->hits, (double)count_commonest(t->sums, count), t->psnr};
    bool ok = true;
    for (int i = 0; ok && i < WF_COUNT(names); i++)
        ok = s->asked.log(s->asked.context, wf_format("%s/at_%" PRId64, names[i], t->length).text,
                          totals[i] / (double)count, err);
    return ok;
}

bool wf_world_score(wf_world *world, const wf_rollouts *real, const wf_world_scoring *scoring,
                    wf_error *err)
{
    const wf_game_traits *traits = wf_world_traits(world);
    scorer s = {with_usual(scoring), real, .frame = wf_observation_frame(traits),
                .stack = traits->stack, .records = wf_world_scoring_records(world, scoring)};
    if (!wf_world_scoring_check(scoring, err) ||
        !wf_game_traits_check_alike(traits, wf_rollouts_traits(real), err) ||
        !draw(&s, 0, &(wf_rollout_window){0}, err))
        return false;
    list_lengths(&s);
    s.env = wf_env_simulated(world, NULL, &(wf_env_options){s.asked.batch_size}, err);
    bool ok = s.env && make_room(&s, err);
    for (int64_t batch = 0; ok && batch < s.asked.batches; batch++)
        ok = score_batch(&s, batch * s.asked.batch_size, err);
    for (int i = 0; ok && i < s.count; i++)
        ok = report(&s, &s.tallies[i], err);
    wf_env_free(s.env);
    wf_arena_clear(&s.arena);
    return ok;
}
