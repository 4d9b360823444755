/* Joint models against NumPyro (peers/posteriors.py): whole fits of the examples, and gradients. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "src/base/system.h"
#include "tests/bench/bench.h"
#include "tests/support/support.h"

enum { LOGISTIC_ROWS = 100000, MANY_ROWS = 1000000 };

typedef struct {
    const char *weft;
    const char *python; /* NULL if there is no peer */
    test_path peer;
    int rounds;
} contest;

typedef struct {
    double figure;  /* the one that it printed last; 0 if it failed */
    double seconds; /* of the whole process */
} outcome;

static outcome run_for_figure(const char *const *words, wf_error *err)
{
    static const char marker[] = "figure: ";
    const double start = wf_seconds();
    const child run = child_run(words);
    const char *line = run.status == 0 ? strstr(run.output, marker) : NULL;
    const outcome result = {line ? strtod(line + strlen(marker), NULL) : 0, wf_seconds() - start};
    if (result.figure > 0)
        return result;
    wf_error_set(err, WF_FAILED, "%s gave no figure:\n%s", words[0], run.output);
    return (outcome){0};
}

static void print_ratio(const samples *ratio)
{
    printf("%8.2f  (%.2f to %.2f)", samples_median(ratio), samples_quantile(ratio, 0),
           samples_quantile(ratio, 1));
}

/* Whole fits */

typedef struct {
    samples seconds;
    samples rate; /* the smallest bulk ESS, per second */
} side;

/* Returns the rate, or 0. */
static double fit(const char *const *words, side *into, wf_error *err)
{
    const outcome run = run_for_figure(words, err);
    if (run.figure == 0)
        return 0;
    samples_add(&into->seconds, run.seconds);
    samples_add(&into->rate, run.figure / run.seconds);
    return run.figure / run.seconds;
}

static bool compare_fits(const contest *c, const char *name, const char *data, wf_error *err)
{
    const test_path store = scratch_path("fit.db");
    const test_path script = source_path("tests/bench/fit.lua");
    const test_path example =
        source_path(wf_format("assets/examples/posteriors/%s.lua", name).text);
    const char *const weft[] = {c->weft,     "run",        "--db", store.text,
                                script.text, example.text, data,   NULL};
    const char *const peer[] = {c->python, "-Wignore", c->peer.text, name, data, NULL};
    side ours = {0};
    side theirs = {0};
    samples ratio = {0};
    for (int round = 0; round < c->rounds; round++) {
        const double our_rate = fit(weft, &ours, err);
        remove(store.text);
        const double their_rate = c->python && our_rate > 0 ? fit(peer, &theirs, err) : our_rate;
        if (their_rate == 0)
            return false;
        samples_add(&ratio, our_rate / their_rate);
    }
    printf("%-14s%9.2f%9.0f", name, samples_median(&ours.seconds), samples_median(&ours.rate));
    if (c->python) {
        printf("%12.2f%9.0f", samples_median(&theirs.seconds), samples_median(&theirs.rate));
        print_ratio(&ratio);
    }
    printf("\n");
    return true;
}

static bool compare_all_fits(const contest *c, wf_error *err)
{
    static const char *const examples[][2] = {
        {"eight_schools", "eight_schools"}, {"radon", "radon_all"}, {"diamonds", "diamonds"}};
    const char *folder = getenv("WEFT_DATA");
    printf("\n4 chains of 1000 draws, whole process: seconds, and smallest bulk ESS a second\n");
    printf("%-14s%9s%9s", "posterior", "weft", "ESS/s");
    if (c->python)
        printf("%12s%9s%8s", "NumPyro", "ESS/s", "ratio");
    printf("\n");
    for (int i = 0; i < WF_COUNT(examples); i++) {
        test_path data;
        snprintf(data.text, sizeof data.text, "%s/posteriordb/%s.json", folder ? folder : "",
                 examples[i][1]);
        if (!folder || access(data.text, R_OK) != 0)
            printf("%-14sskipped, as $WEFT_DATA has no posteriordb/%s.json\n", examples[i][0],
                   examples[i][1]);
        else if (!compare_fits(c, examples[i][0], data.text, err))
            return false;
    }
    return true;
}

/* Gradients */

static bool time_small_models(const contest *c, wf_error *err)
{
    static const struct {
        const char *name;
        int64_t rows;
    } models[] = {{"schools", 8}, {"mixture", 1000}, {"groups", 12573}, {"linear", 5000}};
    printf("\none gradient on one core\n%-14s%9s%14s\n", "model", "rows", "microseconds");
    for (int i = 0; i < WF_COUNT(models); i++) {
        samples times = {0};
        for (int round = 0; round < c->rounds; round++) {
            double seconds;
            if (!bench_gradient(models[i].name, models[i].rows, 1, &seconds, err))
                return false;
            samples_add(&times, seconds);
        }
        printf("%-14s%9" PRId64 "%14.2f\n", models[i].name, models[i].rows,
               1e6 * samples_median(&times));
    }
    return true;
}

static bool compare_logistic(const contest *c, wf_error *err)
{
    const wf_phrase rows = wf_format("%d", LOGISTIC_ROWS);
    const char *const peer[] = {c->python, "-Wignore", c->peer.text, "logistic", rows.text, NULL};
    samples times[3] = {0}; /* on one device, on two, and the peer's */
    samples gain = {0};
    samples ratio = {0};
    for (int round = 0; round < c->rounds; round++) {
        double seconds[3];
        if (!bench_gradient("logistic", LOGISTIC_ROWS, 2, seconds, err))
            return false;
        seconds[2] = c->python ? run_for_figure(peer, err).figure : seconds[0];
        if (seconds[2] == 0)
            return false;
        for (int i = 0; i < WF_COUNT(times); i++)
            samples_add(&times[i], 1e3 * seconds[i]);
        samples_add(&gain, seconds[0] / seconds[1]);
        samples_add(&ratio, seconds[2] / seconds[0]);
    }
    printf("\nlogistic regression on %d x 25: ms a gradient, and its ratio to one device's\n",
           LOGISTIC_ROWS);
    printf("%-20s%8.3f\n%-20s%8.3f", "one device", samples_median(&times[0]), "two devices",
           samples_median(&times[1]));
    print_ratio(&gain);
    printf(" times faster\n");
    if (c->python) {
        printf("%-20s%8.3f", "NumPyro, one core", samples_median(&times[2]));
        print_ratio(&ratio);
        printf(" times slower\n");
    }
    return true;
}

/* Once, as making the data takes far longer than timing it. */
static bool time_growth(wf_error *err)
{
    double small;
    double large;
    if (!bench_gradient("logistic", MANY_ROWS, 1, &small, err) ||
        !bench_gradient("logistic", 10 * MANY_ROWS, 1, &large, err))
        return false;
    printf("from 1 to 10 million rows: %.1f ms to %.1f ms, %.1f times\n", 1e3 * small, 1e3 * large,
           large / small);
    return true;
}

bool bench_posteriors(const char *weft, int rounds, wf_error *err)
{
    const contest c = {weft, bench_find_peer("NumPyro", "numpyro"),
                       source_path("tests/bench/peers/posteriors.py"), rounds};
    return time_small_models(&c, err) && compare_logistic(&c, err) && time_growth(err) &&
           compare_all_fits(&c, err);
}
