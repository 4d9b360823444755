/* What an open dashboard costs: `weft train` on all cores, alone and then with `weft watch` in a
 * window of an X server that draws in software on the same cores. */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "tests/bench/bench.h"
#include "tests/support/display.h"

typedef struct {
    const char *preset;
    const char *data;
    const char *steps;
} workload;

typedef struct {
    double seconds;
    double watcher_seconds; /* of CPU, its start and its window's included */
} timing;

static bool check(program_result result, wf_error *err)
{
    return result.status == 0 || wf_fail(err, "weft failed:\n%s", result.err);
}

/* The clock starts once the run is in the store. `display` is NULL for no dashboard. */
static bool time_training(const workload *w, const char *display, timing *took, wf_error *err)
{
    remove_store(NULL);
    const program training =
        program_start(NULL, WORDS("train", w->preset, "--data", w->data, "--steps", w->steps));
    for (int tries = 0; tries < 100 && weft("show", "last").status != 0; tries++)
        usleep(20000);
    const double start = wf_seconds();
    program watching = {0};
    if (display)
        watching = program_start(&(program_options){.variable = display}, WORDS("watch", "last"));
    const program_result trained = program_wait(training);
    took->seconds = wf_seconds() - start;
    if (!display)
        return check(trained, err);
    const double before = children_seconds();
    kill(watching.pid, SIGINT);
    const program_result watched = program_wait(watching);
    took->watcher_seconds = children_seconds() - before;
    return check(trained, err) && check(watched, err);
}

static bool compare(const workload *w, const char *display, int rounds, wf_error *err)
{
    samples slowdown = {0};
    samples share = {0};
    for (int round = 0; round < rounds; round++) {
        timing alone = {0};
        timing watched = {0};
        if (!time_training(w, NULL, &alone, err) || !time_training(w, display, &watched, err))
            return false;
        samples_add(&slowdown, 100 * (watched.seconds / alone.seconds - 1));
        samples_add(&share, 100 * watched.watcher_seconds / watched.seconds);
    }
    printf("%-16s%13.1f%%%+9.1f%%  (%+.1f to %+.1f)\n", w->preset, samples_quantile(&share, 0.5),
           samples_quantile(&slowdown, 0.5), samples_quantile(&slowdown, 0),
           samples_quantile(&slowdown, 1));
    return true;
}

bool bench_watching(int rounds, wf_error *err)
{
    const char *display = display_variable();
    if (!display) {
        printf("\nan open dashboard: skipped, as Xvfb cannot be run\n");
        return true;
    }
    const workload workloads[] = {{"moe_tiny", "text", "600"},
                                  {"next_frame_tiny", "moving_shapes", "1000"}};
    if (!bench_write_text(scratch_path("text").text, 1, err))
        return false;
    printf("\nan open dashboard: medians of %d pairs of runs\n", rounds);
    printf("%-16s%14s%10s\n", "preset", "CPU, of a core", "slowdown");
    for (int i = 0; i < WF_COUNT(workloads); i++)
        if (!compare(&workloads[i], display, rounds, err))
            return false;
    return true;
}
