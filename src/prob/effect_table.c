#include "src/prob/effect_table.h"

#include <inttypes.h>
#include <math.h>

#include "src/data/files.h"
#include "src/graph/labels.h"

#define MISSING_MARK (-1)  /* of a binary outcome */
#define SUM_TOLERANCE 0.02 /* of chances that were written with a few digits */

/* What a column may hold. */
typedef struct {
    double low;
    double high;
    bool whole;
    bool gaps;
    const char *expected;
} range;

static const range any = {-INFINITY, INFINITY, .expected = "a finite number"};
static const range gapped = {-INFINITY, INFINITY, .gaps = true, .expected = "a finite number"};
static const range chance = {0, 1, .expected = "a probability, from 0 to 1"};
static const range flag = {0, 1, .whole = true, .expected = "0 or 1"};

static bool has(const wf_table *table, const char *name)
{
    bool found = wf_bundle_get(&table->columns, name) != NULL;
    for (int64_t i = 0; i < table->unread.count; i++)
        found |= wf_same(table->unread.items[i].name, name);
    return found;
}

static bool refuse_cell(const char *name, int64_t row, double value, const char *expected,
                        wf_error *err)
{
    if (isnan(value))
        return wf_fail(err, "'%s' is missing in row %" PRId64 "; fill it in, or leave the row out",
                       name, row + 1);
    return wf_fail(err, "'%s' is %.9g in row %" PRId64 ", but must be %s", name, value, row + 1,
                   expected);
}

static bool is_within(double x, const range *r)
{
    if (isnan(x))
        return r->gaps;
    return isfinite(x) && x >= r->low && x <= r->high && (!r->whole || x == floor(x));
}

/* The first column that is read says how many rows there are. */
static const wf_tensor *read_column(wf_effect_table *t, const wf_table *table, const char *name,
                                    const range *r, wf_error *err)
{
    const wf_tensor *column = wf_table_column(table, name, err);
    if (!column) {
        if (!has(table, name))
            wf_error_prefix(err, "the predictions need '%s'", name);
        return NULL;
    }
    const wf_shape *shape = wf_tensor_shape(column);
    t->count = t->count ? t->count : wf_tensor_count(column);
    bool ok = true;
    if (shape->rank != 1)
        ok = wf_fail(err, "'%s' is %s, but a column has one dimension", name,
                     wf_shape_text(shape).text);
    else if (wf_tensor_count(column) != t->count)
        ok = wf_fail(err, "'%s' has %" PRId64 " rows, but 'treatment' has %" PRId64, name,
                     wf_tensor_count(column), t->count);
    for (int64_t i = 0; ok && i < t->count; i++)
        ok = is_within(wf_tensor_get(column, i), r) ||
             refuse_cell(name, i, wf_tensor_get(column, i), r->expected, err);
    return ok ? column : NULL;
}

/* The same for one that must not be a categorical. */
static const wf_tensor *read_numbers(wf_effect_table *t, const wf_table *table, const char *name,
                                     const range *r, wf_error *err)
{
    const wf_tensor *column = wf_bundle_get(&table->columns, name);
    if (!column || !wf_tensor_levels(column))
        return read_column(t, table, name, r, err);
    wf_error_set(err, WF_FAILED, "'%s' holds text, but each row must be %s", name, r->expected);
    return NULL;
}

static bool read_treatment(wf_effect_table *t, const wf_table *table, wf_error *err)
{
    t->arms = (wf_dim){"arm", 2};
    while (has(table, wf_format("q%" PRId64, t->arms.size).text))
        t->arms.size++;
    const int64_t last = t->arms.size - 1;
    if (last >= WF_MOST_EFFECT_ARMS)
        return wf_fail(err, "there are predictions for %" PRId64 " arms, but at most %d may be",
                       t->arms.size, WF_MOST_EFFECT_ARMS);
    const wf_phrase expected = wf_format(
        "an arm from 0 to %" PRId64 ", as there is no column 'q%" PRId64 "'", last, t->arms.size);
    t->treatment =
        read_column(t, table, "treatment",
                    &(range){0, (double)last, .whole = true, .expected = expected.text}, err);
    const wf_dim *levels = t->treatment ? wf_tensor_levels(t->treatment) : NULL;
    if (levels && levels->size != t->arms.size)
        return wf_fail(err,
                       "'treatment' has %" PRId64 " level%s, but the predictions are for %" PRId64
                       " arms; give each row its arm's number, from 0",
                       levels->size, levels->size == 1 ? "" : "s", t->arms.size);
    t->arms.labels = levels ? levels->labels : NULL;
    return t->treatment != NULL;
}

static bool is_observed(const wf_effect_table *t, int64_t row)
{
    const double y = wf_tensor_get(t->outcome, row);
    return !isnan(y) && !(t->binary && y == MISSING_MARK);
}

static bool read_outcome(wf_effect_table *t, const wf_table *table, wf_outcome_kind kind,
                         wf_error *err)
{
    t->outcome = read_column(t, table, "outcome", &gapped, err);
    if (!t->outcome)
        return false;
    const wf_dim *levels = wf_tensor_levels(t->outcome);
    if (levels && levels->size != 2)
        return wf_fail(err, "'outcome' has %" PRId64 " levels, but must have two, or be numbers",
                       levels->size);
    t->binary = kind != WF_OUTCOME_REAL;
    for (int64_t i = 0; t->binary && i < t->count; i++) {
        const double y = wf_tensor_get(t->outcome, i);
        t->binary = !is_observed(t, i) || is_within(y, &flag);
        if (!t->binary && kind == WF_OUTCOME_BINARY)
            return refuse_cell("outcome", i, y, "0 or 1, or -1 if it is missing", err);
    }
    for (int64_t i = 0; !has(table, "prob_y_obs") && i < t->count; i++)
        if (!is_observed(t, i))
            return wf_fail(err,
                           "'outcome' is missing%s in row %" PRId64 ", but there is no column "
                           "'prob_y_obs'; predict with a hydra that allows for missing outcomes%s",
                           isnan(wf_tensor_get(t->outcome, i)) ? "" : " (-1)", i + 1,
                           t->binary ? ", or if -1 is a value, give `outcome` as \"real\"" : "");
    return true;
}

static bool read_expectations(wf_effect_table *t, const wf_table *table, wf_error *err)
{
    static const range binary = {
        0, 1, .expected = "from 0 to 1 for a binary outcome; otherwise give `outcome` as \"real\""};
    for (int arm = 0; arm < t->arms.size; arm++) {
        t->q[arm] =
            read_numbers(t, table, wf_format("q%d", arm).text, t->binary ? &binary : &any, err);
        if (!t->q[arm])
            return false;
    }
    return true;
}

/* Reads STEM_0, STEM_1 and so on. */
static bool read_chances(wf_effect_table *t, const wf_table *table, const char *stem,
                         const wf_tensor **columns, wf_error *err)
{
    const int count = (int)t->arms.size;
    for (int arm = 0; arm < count; arm++) {
        columns[arm] = read_numbers(t, table, wf_format("%s_%d", stem, arm).text, &chance, err);
        if (!columns[arm])
            return false;
    }
    if (has(table, wf_format("%s_%d", stem, count).text))
        return wf_fail(err, "there is a column '%s_%d', but no 'q%d'", stem, count, count);
    for (int64_t i = 0; i < t->count; i++) {
        double sum = 0;
        for (int arm = 0; arm < count; arm++)
            sum += wf_tensor_get(columns[arm], i);
        if (fabs(sum - 1) > SUM_TOLERANCE)
            return wf_fail(err, "'%s_0' to '%s_%d' add up to %g in row %" PRId64 ", and not to 1",
                           stem, stem, count - 1, sum, i + 1);
    }
    return true;
}

static bool read_propensities(wf_effect_table *t, const wf_table *table, wf_error *err)
{
    if (has(table, "prob_y_obs") || has(table, "g0_0")) {
        t->prob_y_obs = read_numbers(t, table, "prob_y_obs", &chance, err);
        return t->prob_y_obs && read_chances(t, table, "g0", t->g[0], err) &&
               read_chances(t, table, "g1", t->g[1], err);
    }
    if (t->arms.size > 2 || (has(table, "g_0") && !has(table, "g")))
        return read_chances(t, table, "g", t->g[1], err);
    t->g[1][1] = read_numbers(t, table, "g", &chance, err);
    return t->g[1][1] != NULL;
}

wf_phrase wf_effect_split_column(const char *split)
{
    wf_split known;
    const bool is_held_out =
        wf_split_parse(split, &known, &(wf_error){0}) && known == WF_SPLIT_EVAL;
    return wf_format("in_%s", is_held_out ? "dev" : split);
}

static bool read_optional(wf_effect_table *t, const wf_table *table, const char *split,
                          wf_error *err)
{
    if (split) {
        t->chosen = read_numbers(t, table, wf_effect_split_column(split).text, &flag, err);
        if (!t->chosen)
            return false;
    }
    if (t->arms.size > 2 || !has(table, "y0") || !has(table, "y1"))
        return true;
    t->potential[0] = read_numbers(t, table, "y0", &any, err);
    t->potential[1] = t->potential[0] ? read_numbers(t, table, "y1", &any, err) : NULL;
    return t->potential[1] != NULL;
}

bool wf_effect_table_open(wf_effect_table *t, const wf_table *table, wf_outcome_kind kind,
                          const char *split, wf_error *err)
{
    *t = (wf_effect_table){0};
    return read_treatment(t, table, err) && read_outcome(t, table, kind, err) &&
           read_expectations(t, table, err) && read_propensities(t, table, err) &&
           read_optional(t, table, split, err);
}

static double chance_of(const wf_tensor *const *columns, int arm, int64_t row)
{
    return columns[arm] ? wf_tensor_get(columns[arm], row) : 1 - wf_tensor_get(columns[1], row);
}

wf_effect_row wf_effect_table_row(const wf_effect_table *t, int64_t index, const int arms[2])
{
    wf_effect_row row = {.treated = wf_tensor_get(t->treatment, index) == arms[1],
                         .observed = is_observed(t, index),
                         .y = wf_tensor_get(t->outcome, index)};
    const double m = t->prob_y_obs ? wf_tensor_get(t->prob_y_obs, index) : 1;
    double chances[2];
    for (int i = 0; i < 2; i++) {
        const double seen = m * chance_of(t->g[1], arms[i], index);
        chances[i] = seen + (t->prob_y_obs ? (1 - m) * chance_of(t->g[0], arms[i], index) : 0);
        row.seen[i] = seen / chances[i];
        row.q[i] = wf_tensor_get(t->q[arms[i]], index);
    }
    row.g = chances[1] / (chances[0] + chances[1]);
    return row;
}
