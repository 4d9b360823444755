/* Choosing the arms and the rows to compare, and doubting the result. */
#include "src/prob/effects.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "src/graph/labels.h"

#define NOTABLE_SHARE 0.01 /* of rows with extreme propensities */
#define HEAVY_WEIGHT 100
#define FLAT_DEVIATION 0.01 /* of propensities */

typedef WF_LIST(wf_effect_row) row_list;

void wf_effects_clear(wf_effects *effects)
{
    for (int64_t i = 0; i < effects->contrasts.count; i++)
        for (int arm = 0; arm < 2; arm++)
            free(effects->contrasts.items[i].propensities[arm].items);
    free(effects->contrasts.items);
    *effects = (wf_effects){0};
}

static bool is_kept(double g, double trim)
{
    return g > trim && g < 1 - trim;
}

static bool is_compared(const wf_effect_table *t, int64_t row, const int arms[2])
{
    const double arm = wf_tensor_get(t->treatment, row);
    return (arm == arms[0] || arm == arms[1]) && (!t->chosen || wf_tensor_get(t->chosen, row) > 0);
}

static double true_effect(const wf_effect_table *t, int64_t row, const int arms[2])
{
    if (!t->potential[0])
        return NAN;
    return wf_tensor_get(t->potential[arms[1]], row) - wf_tensor_get(t->potential[arms[0]], row);
}

/* Leaves sums in c->truth. */
static bool gather_rows(wf_contrast *c, const wf_effect_table *t, double trim, row_list *kept,
                        wf_error *err)
{
    for (int64_t i = 0; i < t->count; i++) {
        if (!is_compared(t, i, c->arms))
            continue;
        const wf_effect_row row = wf_effect_table_row(t, i, c->arms);
        if (isnan(row.g))
            return wf_fail(err, "row %" PRId64 " got %s, but neither arm has any chance there",
                           i + 1, c->names[row.treated].text);
        if (!wf_list_add(&c->propensities[row.treated], row.g, err))
            return false;
        if (!is_kept(row.g, trim)) {
            c->dropped[row.treated]++;
            continue;
        }
        if (!(row.seen[0] > 0 && row.seen[1] > 0))
            return wf_fail(err,
                           "in row %" PRId64 ", 'prob_y_obs' and 'g1' give an outcome no chance of "
                           "being observed; leave out such rows",
                           i + 1);
        if (!wf_list_add(kept, row, err))
            return false;
        c->missing += !row.observed;
        c->truth[WF_ATE] += true_effect(t, i, c->arms);
        c->truth[WF_ATT] += row.treated * true_effect(t, i, c->arms);
    }
    c->kept = kept->count;
    return true;
}

static bool check_arm(const wf_contrast *c, int arm, const row_list *kept,
                      const wf_effects_options *options, wf_error *err)
{
    const int64_t count = c->propensities[arm].count;
    if (count == 0)
        return wf_fail(err, "%s is empty: no row%s has that treatment", c->names[arm].text,
                       options->split ? " of the split" : "");
    if (count == c->dropped[arm])
        return wf_fail(err,
                       "%s is empty after trimming: none of its %s rows has a propensity between "
                       "%g and %g; lower `trim`, or accept that the arms do not overlap",
                       c->names[arm].text, wf_format_count(count).text, options->trim,
                       1 - options->trim);
    for (int64_t i = 0; i < kept->count; i++)
        if (kept->items[i].treated == arm && kept->items[i].observed)
            return true;
    return wf_fail(err, "%s has no observed outcome", c->names[arm].text);
}

static void warn_of_overlap(wf_contrast *c)
{
    int64_t extreme = 0;
    for (int arm = 0; arm < 2; arm++)
        for (int64_t i = 0; i < c->propensities[arm].count; i++)
            extreme += !is_kept(c->propensities[arm].items[i], WF_USUAL_TRIM);
    const double share =
        (double)extreme / (double)(c->propensities[0].count + c->propensities[1].count);
    if (share >= NOTABLE_SHARE)
        c->warnings[c->warning_count++] = wf_format(
            "%.1f%% of the propensities are extreme (outside %g to %g): the other arm has few such "
            "rows, or the model is overfitted%s",
            100 * share, WF_USUAL_TRIM, 1 - WF_USUAL_TRIM,
            c->dropped[0] + c->dropped[1] ? ". The effects hold only for the rows that are kept"
                                          : "");
}

/* A model that has learned nothing shows perfect overlap, and repeats the unadjusted figure. */
static void warn_of_flatness(wf_contrast *c)
{
    double sum = 0;
    double squares = 0;
    for (int arm = 0; arm < 2; arm++)
        for (int64_t i = 0; i < c->propensities[arm].count; i++) {
            sum += c->propensities[arm].items[i];
            squares += pow(c->propensities[arm].items[i], 2);
        }
    const double count = (double)(c->propensities[0].count + c->propensities[1].count);
    if (squares / count - pow(sum / count, 2) < pow(FLAT_DEVIATION, 2))
        c->warnings[c->warning_count++] = wf_format(
            "the propensities are all near %.2f. Unless the treatment was given at random, "
            "the model has not learned who gets it; train it longer",
            sum / count);
}

static void warn_of_weights(wf_contrast *c, const row_list *kept)
{
    double heaviest = 0;
    for (int64_t i = 0; i < kept->count; i++) {
        const wf_effect_row *row = &kept->items[i];
        if (row->observed)
            heaviest = fmax(heaviest, 1 / wf_effect_chance(row, row->treated));
    }
    if (heaviest >= HEAVY_WEIGHT)
        c->warnings[c->warning_count++] =
            wf_format("one row counts as %.4g, as its chance is extreme, so iptw, aiptw and tmle "
                      "are unsteady; raise `trim`, or leave such rows out",
                      heaviest);
}

static bool estimate(wf_contrast *c, const row_list *kept, bool binary, wf_error *err)
{
    if (!wf_estimate_effects(kept->items, kept->count, binary, &c->estimates, err))
        return false;
    c->truth[WF_ATE] /= (double)kept->count;
    c->truth[WF_ATT] /= (double)(c->propensities[1].count - c->dropped[1]);
    warn_of_overlap(c);
    warn_of_flatness(c);
    warn_of_weights(c, kept);
    if (c->estimates.unsettled)
        c->warnings[c->warning_count++] =
            wf_format("tmle of the ATT had not settled when its steps ran out; use aiptw");
    return true;
}

static wf_phrase arm_name(const wf_dim *arms, int arm)
{
    return arms->labels ? wf_quoted(wf_labels_at(arms->labels, arm)) : wf_format("arm %d", arm);
}

static bool add_contrast(wf_effects *effects, const wf_effect_table *t, int control, int treated,
                         const wf_effects_options *options, wf_error *err)
{
    const wf_contrast blank = {
        .arms = {control, treated},
        .names = {arm_name(&t->arms, control), arm_name(&t->arms, treated)},
    };
    if (!wf_list_add(&effects->contrasts, blank, err))
        return false;
    wf_contrast *c = &effects->contrasts.items[effects->contrasts.count - 1];
    row_list kept = {0};
    const bool ok = gather_rows(c, t, options->trim, &kept, err) &&
                    check_arm(c, 0, &kept, options, err) && check_arm(c, 1, &kept, options, err) &&
                    estimate(c, &kept, t->binary, err);
    free(kept.items);
    return ok;
}

/* Leaves `arm` alone if there is no name. */
static bool find_arm(const wf_dim *arms, const char *option, const char *name, int *arm,
                     wf_error *err)
{
    if (!name)
        return true;
    int64_t found = arms->labels ? wf_labels_find(arms->labels, name) : -1;
    if (found < 0 && !wf_parse_integer(name, &found))
        found = -1;
    if (found >= 0 && found < arms->size) {
        *arm = (int)found;
        return true;
    }
    wf_error_set(err, WF_FAILED, "`%s` is %s, but the arms are 0 to %" PRId64, option,
                 wf_quoted(name).text, arms->size - 1);
    for (int i = 0; arms->labels && i < arms->size; i++)
        wf_error_append(err, "%s %s", i ? "," : ":", arm_name(arms, i).text);
    return false;
}

bool wf_outcome_kind_named(const char *name, wf_outcome_kind *kind, wf_error *err)
{
    *kind = !name                   ? WF_OUTCOME_FROM_VALUES
            : wf_same(name, "real") ? WF_OUTCOME_REAL
                                    : WF_OUTCOME_BINARY;
    return *kind != WF_OUTCOME_BINARY || wf_same(name, "binary") ||
           wf_fail_as(err, WF_BAD_USAGE, "`outcome` is %s, but must be \"binary\" or \"real\"",
                      wf_quoted(name).text);
}

bool wf_effects_check(const wf_effects_options *options, wf_error *err)
{
    return (options->trim >= 0 && options->trim < 0.5) ||
           wf_fail_as(err, WF_BAD_USAGE, "`trim` is %g, but must be from 0 to below 0.5",
                      options->trim);
}

bool wf_effects_of_table(wf_effects *effects, const wf_table *predictions,
                         const wf_effects_options *options, wf_error *err)
{
    if (!wf_effects_check(options, err))
        return false;
    effects->trim = options->trim;
    wf_effect_table t;
    int treated = -1;
    if (!wf_effect_table_open(&t, predictions, options->outcome, options->split, err) ||
        !find_arm(&t.arms, "treated", options->treated, &treated, err))
        return false;
    int control = treated == 0 && t.arms.size == 2;
    if (!find_arm(&t.arms, "control", options->control, &control, err))
        return false;
    if (treated == control)
        return wf_fail(err, "`treated` and `control` are both %s; give two different arms",
                       arm_name(&t.arms, control).text);
    for (int arm = 0; arm < t.arms.size; arm++)
        if (arm != control && (treated < 0 || arm == treated) &&
            !add_contrast(effects, &t, control, arm, options, err))
            return false;
    return true;
}

bool wf_effects_of_file(wf_effects *effects, const char *path, const wf_effects_options *options,
                        wf_error *err)
{
    wf_table table = {0};
    const wf_table_options reading = {.rows = "row", .missing = WF_MISSING_KEEP};
    bool ok = wf_table_read(&table, path, &reading, err);
    if (ok && !wf_effects_of_table(effects, &table, options, err)) {
        wf_error_prefix(err, "%s", path);
        ok = false;
    }
    wf_table_clear(&table);
    return ok;
}
