#include "src/nn/scores.h"

#include <assert.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "src/data/dataset.h"
#include "src/graph/formulas.h"

#define PART "score_part"

/* Equal rows may get guesses that differ by this share, with their places in a batch and with the
 * layout. They must still tie. */
#define ROUNDING (4 * FLT_EPSILON)

/* Exports */

static const char *const kind_names[] = {"chances/", "classes/", "numbers/"};

void wf_export_scores(wf_graph *g, const char *name, const wf_scored *scored)
{
    if (!scored->guess || !scored->truth)
        return;
    const wf_dtype real = wf_graph_real(g);
    wf_value *parts[WF_SCORE_PARTS] = {scored->guess, scored->truth, scored->counts};
    if (!scored->counts)
        parts[WF_SCORE_COUNTS] = wf_fill(g, real, &scored->guess->shape, 1);
    for (int i = 0; i < WF_SCORE_PARTS; i++)
        parts[i] = wf_cast(g, parts[i], real);
    const wf_phrase full =
        wf_format(WF_SCORES_PREFIX "%s%s%s", kind_names[scored->kind], name, *name ? "/" : "");
    wf_graph_export(g, full.text, wf_move_last(g, wf_stack(g, parts, WF_SCORE_PARTS, PART), PART));
}

const char *wf_scores_exported(const wf_export *e, wf_score_kind *kind, wf_error *err)
{
    const char *rest = e->name + strlen(WF_SCORES_PREFIX);
    const wf_shape *shape = &e->value->shape;
    const bool fits = shape->rank == 2 && wf_same(shape->dims[0].name, WF_BATCH) &&
                      shape->dims[1].size == WF_SCORE_PARTS;
    for (int i = 0; fits && i < WF_COUNT(kind_names); i++) {
        *kind = (wf_score_kind)i;
        if (wf_starts_with(rest, kind_names[i]))
            return rest + strlen(kind_names[i]);
    }
    wf_fail(err, "the model's '%s' is %s, but must be a guess and a truth for each example",
            e->name, wf_shape_text(shape).text);
    return NULL;
}

/* Order */

/* A quotient of zeros is no figure. */
static void add(wf_score_list *scores, const char *name, double value)
{
    assert(scores->count < WF_COUNT(scores->items));
    if (!isfinite(value))
        return;
    scores->items[scores->count].name = name;
    scores->items[scores->count++].value = value;
}

static int by_guess(const void *a, const void *b)
{
    const wf_scored_row *x = a;
    const wf_scored_row *y = b;
    if (x->guess != y->guess)
        return x->guess < y->guess ? -1 : 1;
    return (x->truth > y->truth) - (x->truth < y->truth);
}

static void sort(wf_scored_row *rows, int64_t count)
{
    qsort(rows, (size_t)count, sizeof *rows, by_guess);
}

static void swap_sides(wf_scored_row *rows, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        rows[i] = (wf_scored_row){rows[i].truth, rows[i].guess};
}

/* Replaces each guess by its rank from 1. Ties share their mean rank. */
static void rank_guesses(wf_scored_row *rows, int64_t count, double rounding)
{
    sort(rows, count);
    for (int64_t first = 0, end = 0; first < count; first = end) {
        const double tied = rows[first].guess + rounding * fabs(rows[first].guess);
        while (end < count && rows[end].guess <= tied)
            end++;
        for (int64_t i = first; i < end; i++)
            rows[i].guess = (double)(first + 1 + end) / 2;
    }
}

/* Figures */

static double correlation(const wf_scored_row *rows, int64_t count)
{
    wf_scored_row mean = {0};
    for (int64_t i = 0; i < count; i++) { /* A running mean is exact if all are alike. */
        mean.guess += (rows[i].guess - mean.guess) / (double)(i + 1);
        mean.truth += (rows[i].truth - mean.truth) / (double)(i + 1);
    }
    wf_scored_row squares = {0};
    double products = 0;
    for (int64_t i = 0; i < count; i++) {
        const double guess = rows[i].guess - mean.guess;
        const double truth = rows[i].truth - mean.truth;
        squares.guess += guess * guess;
        squares.truth += truth * truth;
        products += guess * truth;
    }
    return products / (sqrt(squares.guess) * sqrt(squares.truth));
}

static void score_numbers(wf_score_list *scores, wf_scored_row *rows, int64_t count)
{
    add(scores, "pearson", correlation(rows, count));
    rank_guesses(rows, count, ROUNDING);
    swap_sides(rows, count);
    rank_guesses(rows, count, 0);
    add(scores, "spearman", correlation(rows, count));
}

/* Of one class. */
typedef struct {
    double hits;
    double called;
    double present;
} tally;

static double f1_of(tally t)
{
    return 2 * t.hits / (t.called + t.present);
}

static void score_chances(wf_score_list *scores, wf_scored_row *rows, int64_t count)
{
    const double all = (double)count;
    tally t = {0};
    for (int64_t i = 0; i < count; i++) {
        t.called += rows[i].guess > 0.5;
        t.present += rows[i].truth > 0.5;
        t.hits += rows[i].guess > 0.5 && rows[i].truth > 0.5;
    }
    const double pairs = t.present * (all - t.present);
    add(scores, "accuracy", (all - t.called - t.present + 2 * t.hits) / all);
    add(scores, "precision", t.hits / t.called);
    add(scores, "recall", t.hits / t.present);
    add(scores, "f1", f1_of(t));
    add(scores, "matthews",
        (all * t.hits - t.called * t.present) / sqrt(pairs * t.called * (all - t.called)));
    rank_guesses(rows, count, ROUNDING);
    double ranks = 0;
    for (int64_t i = 0; i < count; i++)
        ranks += rows[i].truth > 0.5 ? rows[i].guess : 0;
    add(scores, "auc", (ranks - t.present * (t.present + 1) / 2) / pairs);
}

/* Counts the least class above `*class`, and moves on to it. */
static tally next_class(const wf_scored_row *rows, int64_t count, double *class)
{
    double next = INFINITY;
    for (int64_t i = 0; i < count; i++) {
        next = rows[i].guess > *class ? fmin(next, rows[i].guess) : next;
        next = rows[i].truth > *class ? fmin(next, rows[i].truth) : next;
    }
    tally t = {0};
    for (int64_t i = 0; i < count; i++) {
        t.called += rows[i].guess == next;
        t.present += rows[i].truth == next;
        t.hits += rows[i].guess == next && rows[i].truth == next;
    }
    *class = next;
    return t;
}

/* Matthews's correlation for many classes is Gorodkin's. */
static void score_classes(wf_score_list *scores, const wf_scored_row *rows, int64_t count)
{
    const double all = (double)count;
    double classes = 0;
    double f1 = 0;
    double hits = 0;
    double by_chance = 0;
    double called_spread = all * all;
    double present_spread = all * all;
    double class = -INFINITY;
    for (tally t = next_class(rows, count, &class); t.called + t.present > 0;
         t = next_class(rows, count, &class)) {
        classes++;
        f1 += f1_of(t);
        hits += t.hits;
        by_chance += t.called * t.present;
        called_spread -= t.called * t.called;
        present_spread -= t.present * t.present;
    }
    add(scores, "accuracy", hits / all);
    add(scores, "f1", f1 / classes);
    add(scores, "matthews", (all * hits - by_chance) / sqrt(called_spread * present_spread));
}

wf_score_list wf_scores_of(wf_score_kind kind, wf_scored_row *rows, int64_t count)
{
    wf_score_list scores = {0};
    for (int64_t i = 0; i < count; i++)
        if (!isfinite(rows[i].guess) || !isfinite(rows[i].truth))
            return scores;
    if (count == 0)
        return scores;
    if (kind == WF_SCORE_CHANCES)
        score_chances(&scores, rows, count);
    else if (kind == WF_SCORE_CLASSES)
        score_classes(&scores, rows, count);
    else
        score_numbers(&scores, rows, count);
    return scores;
}
