/* Measures the rows of speed_rows.c, round after round, and prints their table. */
#include "tests/bench/speed.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "src/base/memory.h"
#include "src/base/names.h"
#include "src/base/system.h"
#include "src/base/text.h"

/* A piece of work that has been done in this round, and need not be done again for another row. */
typedef struct {
    const work *work;
    const char *peer; /* NULL for weft */
    bool failed;
    reading reading;
} trial;

typedef struct {
    const speed_row *row;
    const char *skipped; /* why */
    const char *peer;    /* the best of the first round */
    samples ours;
    samples theirs;
    samples ratio;
} tally;

typedef struct {
    const char *weft;
    const char *torch; /* a Python that has it, or NULL */
    const char *jax;
    WF_LIST(tally) tallies;
    WF_LIST(trial) trials;
    double peak[2]; /* FLOP/s of all the cores, in float32 and bfloat16 */
} contest;

static const char *python_for(const contest *c, const char *peer)
{
    return wf_same(peer, "jax") ? c->jax : c->torch;
}

static bool is_better(quantity q, double a, double b)
{
    return q == RATE ? a > b : a < b;
}

/* A peer may fail, as torch.compile does without a C++ compiler; that is told, and is no error. */
static bool attempt(contest *c, const work *w, const char *peer, trial *out, wf_error *err)
{
    for (int64_t i = 0; i < c->trials.count; i++) {
        *out = c->trials.items[i];
        if (out->work == w && out->peer == peer)
            return true;
    }
    *out = (trial){w, peer};
    if (!peer && !work_in_weft(c->weft, w, &out->reading, err))
        return false;
    wf_error why = {0};
    out->failed = peer && !work_in_peer(python_for(c, peer), peer, w, &out->reading, &why);
    if (out->failed)
        printf("\n%s is left out, as its %s\n", peer, why.message);
    return wf_list_add(&c->trials, *out, err);
}

static bool choose_peer(contest *c, tally *t, wf_error *err)
{
    const work *w = t->row->ours;
    const quantity q = t->row->quantity;
    double best = 0;
    if (t->row->peer) {
        t->peer = python_for(c, t->row->peer) ? t->row->peer : NULL;
        return true;
    }
    for (int i = 0; i < MOST_PEERS && w->peers[i]; i++) {
        trial tried = {.failed = true};
        if (python_for(c, w->peers[i]) && !attempt(c, w, w->peers[i], &tried, err))
            return false;
        if (!tried.failed && (!t->peer || is_better(q, tried.reading.of[q], best))) {
            t->peer = w->peers[i];
            best = tried.reading.of[q];
        }
    }
    return true;
}

static bool measure_row(contest *c, tally *t, wf_error *err)
{
    const speed_row *row = t->row;
    trial ours;
    trial theirs = {.failed = true};
    if (!attempt(c, row->ours, NULL, &ours, err) ||
        (t->ours.count == 0 && !row->other && !choose_peer(c, t, err)) ||
        ((row->other || t->peer) &&
         !attempt(c, row->other ? row->other : row->ours, t->peer, &theirs, err)))
        return false;
    samples_add(&t->ours, ours.reading.of[row->quantity]);
    if (!theirs.failed) {
        samples_add(&t->theirs, theirs.reading.of[row->quantity]);
        samples_add(&t->ratio, ours.reading.of[row->quantity] / theirs.reading.of[row->quantity]);
    }
    return true;
}

static bool measure_round(contest *c, wf_error *err)
{
    c->trials.count = 0;
    for (int half = 0; half < WF_COUNT(c->peak); half++)
        c->peak[half] = fmax(c->peak[half], ceiling_flops(wf_core_count(), half));
    for (int64_t i = 0; i < c->tallies.count; i++) {
        tally *t = &c->tallies.items[i];
        if (t->skipped)
            continue;
        printf(" %s", t->row->name);
        fflush(stdout);
        if (!measure_row(c, t, err))
            return false;
    }
    return true;
}

/* The most units a second, or 0. Training is held back by its arithmetic, and decoding by reading
 * every weight for each token. */
static double ceiling_of(const contest *c, const work *w, const work_cost *cost)
{
    const int cores = wf_core_count();
    if (w->beam > 0)
        return ceiling_reading(cores, cost->weight_bytes) / (double)cost->weight_bytes;
    const double devices = w->mesh ? strtod(strchr(w->mesh, ':') + 1, NULL) : cores;
    return c->peak[w->bfloat16] * fmin(devices / cores, 1) / cost->flops * w->units;
}

static wf_phrase figure(const speed_row *row, const samples *s)
{
    const bool is_time = row->quantity == STEP_TIME || row->quantity == START_TIME;
    const double value = samples_median(s) * (is_time ? 1000 : 1);
    if (value < 100)
        return wf_format("%.1f", value);
    return isnan(value) ? wf_format("unknown") : wf_format_count(llround(value));
}

static void print_comparison(const tally *t)
{
    const speed_row *row = t->row;
    if (t->ratio.count == 0) {
        printf("%8s %-13s %-21s", "", "no peer", "");
    } else {
        const wf_phrase ratio =
            wf_format("%5.2f (%.2f to %.2f)", samples_median(&t->ratio),
                      samples_quantile(&t->ratio, 0), samples_quantile(&t->ratio, 1));
        printf("%8s %-13s %-21s", figure(row, &t->theirs).text,
               row->other ? row->other->title : t->peer, ratio.text);
    }
    const bool misses =
        t->ratio.count > 0 && is_better(row->quantity, row->target, samples_median(&t->ratio));
    const wf_phrase target = wf_format("%s %g%s", row->quantity == RATE ? ">=" : "<=", row->target,
                                       misses ? " missed" : "");
    printf(" %-14s", row->target > 0 ? target.text : "");
}

static bool print_row(const contest *c, const tally *t, wf_error *err)
{
    const speed_row *row = t->row;
    printf("%-15s%-27s", row->name, row->title);
    if (t->skipped) {
        printf("skipped: %s\n", t->skipped);
        return true;
    }
    printf("%7s", figure(row, &t->ours).text);
    print_comparison(t);
    if (!row->ours->pretrained.task && (row->quantity == RATE || row->quantity == STEP_TIME)) {
        work_cost cost;
        if (!work_plan(c->weft, row->ours, &cost, err))
            return false;
        const double median = samples_median(&t->ours);
        const double rate = row->quantity == RATE ? median : row->ours->units / median;
        const double ceiling = ceiling_of(c, row->ours, &cost);
        if (ceiling > 0)
            printf("%4.0f%%", 100 * rate / ceiling);
    }
    printf("\n");
    return true;
}

static bool print_table(const contest *c, int rounds, wf_error *err)
{
    printf("\nMedians of %d. The cores' peak is %.0f GFLOP/s in float32", rounds, c->peak[0] / 1e9);
    if (c->peak[1] > 0)
        printf(", and %.0f in bfloat16", c->peak[1] / 1e9);
    printf(".\n%-42s%7s%8s %-13s %-21s %-12s%s\n", "row", "weft", "beside", "", "ratio (range)",
           "target", "ceiling");
    for (int64_t i = 0; i < c->tallies.count; i++)
        if (!print_row(c, &c->tallies.items[i], err))
            return false;
    return true;
}

static bool add_row(contest *c, const speed_row *row, wf_error *err)
{
    const tally t = {row, .skipped = work_obstacle(row->ours)};
    return wf_list_add(&c->tallies, t, err);
}

static bool add_named_row(contest *c, const char *name, wf_error *err)
{
    wf_suggestion suggestion = {.unknown = name};
    for (const speed_row *row = speed_rows; row->name; row++) {
        if (wf_same(row->name, name))
            return add_row(c, row, err);
        wf_suggestion_offer(&suggestion, row->name);
    }
    return wf_suggestion_fail(&suggestion, "row", err);
}

static bool choose_rows(contest *c, char *const *names, wf_error *err)
{
    bool ok = true;
    for (const speed_row *row = speed_rows; ok && !names[0] && row->name; row++)
        ok = add_row(c, row, err);
    for (int i = 0; ok && names[i]; i++)
        ok = add_named_row(c, names[i], err);
    return ok;
}

static bool needs_peers(const contest *c)
{
    for (int64_t i = 0; i < c->tallies.count; i++)
        if (!c->tallies.items[i].row->other && !c->tallies.items[i].skipped)
            return true;
    return false;
}

bool bench_speed(const char *weft, int rounds, char *const *names, wf_error *err)
{
    contest c = {weft};
    bool ok = choose_rows(&c, names, err);
    if (ok && needs_peers(&c)) {
        c.torch = bench_find_peer("PyTorch", "torch");
        c.jax = bench_find_peer("JAX", "jax");
    }
    for (int round = 1; ok && round <= rounds; round++) {
        printf("round %d:", round);
        ok = measure_round(&c, err);
        printf("\n");
    }
    ok = ok && print_table(&c, rounds, err);
    free(c.trials.items);
    free(c.tallies.items);
    return ok;
}
