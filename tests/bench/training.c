/* `weft train`, as a user runs it, against the same models in PyTorch (peers/). */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "src/base/random.h"
#include "tests/bench/bench.h"
#include "tests/support/support.h"

#define STEPS "15"

enum { TEXT_BYTES = 1 << 20 };

typedef struct {
    samples rate; /* tokens a second */
    samples peak_mib;
} side;

typedef struct {
    const char *weft;
    const char *python; /* NULL if there is no peer */
    int rounds;
    test_path text;
} contest;

bool bench_write_text(const char *path, wf_error *err)
{
    FILE *file = fopen(path, "w");
    wf_random random = wf_random_start((wf_key){0}, wf_random_site("bench text"), 0);
    for (int i = 0; file && i < TEXT_BYTES; i++)
        fputc(' ' + (int)wf_random_below(&random, '~' - ' '), file);
    return (file && fclose(file) == 0) || wf_fail(err, "cannot write '%s'", path);
}

/* The number in the last "12,345 tokens/s"; 0 if there is none. */
static double last_rate(const char *text)
{
    const char *end = NULL;
    for (const char *next = text; (next = strstr(next, " tokens/s")); next++)
        end = next;
    if (!end) /* The peer gives the seconds of a step of 16 x 128 tokens. */
        return strstr(text, "step 1\n") ? 2048 / strtod(strstr(text, "step 1\n") + 7, NULL) : 0;
    const char *start = end;
    while (start > text && (isdigit((unsigned char)start[-1]) || strchr(",.", start[-1])))
        start--;
    double rate = 0;
    for (; start < end && *start != '.'; start++)
        if (*start != ',')
            rate = 10 * rate + (*start - '0');
    return rate;
}

/* Returns the rate, or 0 with `err` set. */
static double measure(const char *const *words, side *into, wf_error *err)
{
    const child run = child_run(words);
    const double rate = run.status == 0 ? last_rate(run.output) : 0;
    if (rate == 0) {
        wf_error_set(err, WF_FAILED, "%s gave no rate:\n%s", words[0], run.output);
        return 0;
    }
    samples_add(&into->rate, rate);
    samples_add(&into->peak_mib, run.peak_mib);
    return rate;
}

static void print_side(const side *s)
{
    printf("%10.0f%6.0f", samples_quantile(&s->rate, 0.5), samples_quantile(&s->peak_mib, 0.5));
}

static bool compare(const contest *c, const char *preset, wf_error *err)
{
    const test_path store = scratch_path("weft.db");
    const test_path script = source_path("tests/bench/peers/train_step.py");
    const char *const weft[] = {c->weft,   "train", preset, "--data",   c->text.text,
                                "--steps", STEPS,   "--db", store.text, NULL};
    const char *const peer[] = {c->python, script.text, preset, "torch", "float32", STEPS, NULL};
    side ours = {0};
    side theirs = {0};
    samples ratio = {0};
    for (int round = 0; round < c->rounds; round++) {
        const double our_rate = measure(weft, &ours, err);
        remove(store.text);
        if (our_rate == 0)
            return false;
        if (!c->python)
            continue;
        const double their_rate = measure(peer, &theirs, err);
        if (their_rate == 0)
            return false;
        samples_add(&ratio, our_rate / their_rate);
    }
    printf("%-12s", preset);
    print_side(&ours);
    if (c->python) {
        print_side(&theirs);
        printf("%8.2f  (%.2f to %.2f)", samples_quantile(&ratio, 0.5), samples_quantile(&ratio, 0),
               samples_quantile(&ratio, 1));
    }
    printf("\n");
    return true;
}

bool bench_training(const char *weft, int rounds, wf_error *err)
{
    const contest c = {weft, bench_find_peer("PyTorch", "torch"), rounds, scratch_path("text")};
    if (!bench_write_text(c.text.text, err))
        return false;
    printf("training in float32: tokens/s and peak MiB, medians of %d runs of " STEPS " steps\n",
           rounds);
    printf("%-12s%10s%6s", "preset", "weft", "MiB");
    if (c.python)
        printf("%10s%6s%8s", "PyTorch", "MiB", "ratio");
    printf("\n");
    return compare(&c, "bench_dense", err) && compare(&c, "bench_moe", err);
}
