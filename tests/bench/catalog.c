/* What logging costs a step, and how fast a large store answers. */
#include <math.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "src/base/system.h"
#include "storage/connection.h"
#include "tests/bench/bench.h"
#include "tests/support/program.h"

enum { REPLAYED_STEPS = 300 };

static double process_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static bool check(program_result result, wf_error *err)
{
    return result.status == 0 || wf_fail(err, "weft failed:\n%s", result.err);
}

/* The least that a step can take: its CPU time on one device, shared by all the cores. Taking one
 * run from a longer one leaves out the start, the evaluation and the checkpoint. */
static bool time_step(double *seconds, wf_error *err)
{
    const int steps[] = {10, 60};
    double cpu[WF_COUNT(steps)];
    for (int i = 0; i < WF_COUNT(steps); i++) {
        const double before = children_seconds();
        if (!check(weft("train", "moe_tiny", "--data", "text", "--mesh", "data:1", "--steps",
                        wf_format("%d", steps[i]).text),
                   err))
            return false;
        cpu[i] = children_seconds() - before;
    }
    *seconds = fmax(cpu[1] - cpu[0], 0) / (steps[1] - steps[0]) / wf_core_count();
    return true;
}

/* Every metric of the run, even one that it logs only when it evaluates. */
static bool log_step(const wf_recorder *to, const wf_run_info *run, const wf_reading_list *gauges,
                     int64_t step, wf_error *err)
{
    bool ok = true;
    for (int64_t i = 0; ok && i < run->figure_count; i++)
        ok = to->metric(to->context, run->figures[i].name, step, run->figures[i].value, err);
    for (int64_t i = 0; ok && i < gauges->count; i++) {
        wf_reading reading = gauges->items[i];
        reading.step = step;
        ok = to->reading(to->context, &reading, err);
    }
    return ok;
}

/* The CPU time that it takes just to sleep through the steps. */
static double time_sleeping(double pace)
{
    const double start = process_seconds();
    for (int step = 0; step < REPLAYED_STEPS; step++)
        usleep((useconds_t)(1e6 * pace));
    return process_seconds() - start;
}

/* Logs what the run did, at its pace, sleeping where it computed. The rest of the process's CPU
 * time, that of the store's thread included, is then the cost of logging. */
static bool time_logging(wf_store *store, const wf_run_info *run, const wf_reading_list *gauges,
                         double pace, samples *costs, wf_error *err)
{
    char kind[] = "bench";
    wf_recording *recording = wf_recording_new(store, 0, err);
    if (!recording)
        return false;
    const wf_recorder to = wf_recording_recorder(recording);
    bool ok = to.begin(to.context, &(wf_recipe){.kind = kind}, 0, err);
    const double asleep = time_sleeping(pace);
    const double start = process_seconds();
    for (int64_t step = 1; ok && step <= REPLAYED_STEPS; step++) {
        ok = log_step(&to, run, gauges, step, err);
        usleep((useconds_t)(1e6 * pace));
    }
    ok = ok && to.end(to.context, REPLAYED_STEPS, &(wf_error){0}, err);
    samples_add(costs, (process_seconds() - start - asleep) / REPLAYED_STEPS);
    wf_recording_free(recording);
    return ok;
}

static bool report_logging(wf_store *store, int rounds, wf_error *err)
{
    wf_run_list runs = {0};
    wf_reading_list gauges = {0};
    samples costs = {0};
    double step = 0;
    bool ok = time_step(&step, err) && wf_store_list_runs(store, 1, &runs, err) &&
              wf_store_read_gauges(store, 1, "", WF_LATEST, &gauges, err);
    for (int round = 0; ok && round < rounds; round++)
        ok = time_logging(store, runs.items, &gauges, step, &costs, err);
    if (ok) {
        const double cost = samples_quantile(&costs, 0.5);
        printf("\nLogging a step of moe_tiny: %.0f us of CPU, %.2f%% of its %.1f ms\n", 1e6 * cost,
               100 * cost / step, 1e3 * step);
    }
    wf_reading_list_clear(&gauges);
    wf_run_list_clear(&runs);
    return ok;
}

/* Makes 1,000 runs with the recipe of run 1, and 10 million points: a million in the loss of run
 * 500, and the rest spread over ten metrics of each run. */
static bool fill(const char *path, wf_error *err)
{
    sqlite3 *db = wf_connect_writer(path, err);
    const bool ok =
        db &&
        wf_sql_script(
            db,
            "BEGIN; DELETE FROM runs WHERE id > 1; DELETE FROM series;"
            "WITH RECURSIVE n (i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < 1000)"
            " INSERT INTO runs (id, name, kind, model, status, step, steps)"
            " SELECT i, 'run' || i, 'train', 'moe_tiny', 'done', 900, 900 FROM n;"
            "INSERT INTO recipes (run, seed, data, data_digest, config, options, graphs)"
            " SELECT id, id, data, data_digest, config, options, graphs FROM runs, recipes"
            " WHERE id > 1 AND run = 1;"
            "INSERT INTO series (run, name) SELECT runs.id, value FROM runs CROSS JOIN json_each("
            " json_array('loss', 'eval/loss', 'a', 'b', 'c', 'd', 'e', 'f', 'g', 'h'));"
            "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 900)"
            " INSERT INTO points SELECT id, i, random() / 1e19 FROM series NOT INDEXED CROSS JOIN "
            "n;"
            "WITH RECURSIVE n (i) AS (SELECT 901 UNION ALL SELECT i + 1 FROM n WHERE i < 1000900)"
            " INSERT INTO points SELECT id, i, random() / 1e19 FROM series CROSS JOIN n"
            " WHERE run = 500 AND name = 'loss';"
            "COMMIT",
            err);
    sqlite3_close(db);
    return ok;
}

static bool time_command(const char *const *words, int rounds, wf_error *err)
{
    samples times = {0};
    const double before = children_seconds();
    for (int round = 0; round < rounds; round++) {
        const double start = wf_seconds();
        if (!check(program_run(NULL, words), err))
            return false;
        samples_add(&times, wf_seconds() - start);
    }
    printf("%6.0f ms (%4.0f of CPU) ", 1000 * samples_quantile(&times, 0.5),
           1000 * (children_seconds() - before) / rounds);
    for (; *words; words++)
        printf(" %s", *words);
    printf("\n");
    return true;
}

bool bench_catalog(int rounds, wf_error *err)
{
    remove_store(NULL);
    const test_path path = scratch_path("weft.db");
    if (!bench_write_text(scratch_path("text").text, 1, err))
        return false;
    wf_store *store = wf_store_open(path.text, err);
    bool ok = store && report_logging(store, rounds, err);
    wf_store_close(store);
    ok = ok && fill(path.text, err);
    if (ok)
        printf("\nA store of 1,000 runs and 10 million points; run 500's loss has a million\n");
    const char *const *const commands[] = {
        WORDS("runs"),
        WORDS("runs", "--json"),
        WORDS("runs", "--where", "dropout=0,seed>10", "--sort", "eval/loss"),
        WORDS("runs", "--sort", "min:eval/loss"),
        WORDS("plot", "7", "loss", "--to", "short.png"),
        WORDS("plot", "500", "loss", "--to", "long.png"),
    };
    for (int i = 0; ok && i < WF_COUNT(commands); i++)
        ok = time_command(commands[i], rounds, err);
    remove_store(NULL);
    return ok;
}
