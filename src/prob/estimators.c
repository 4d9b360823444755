/* Without missing outcomes, these are the textbook's formulas. With them, the chance of an arm
 * becomes that of being in it and being observed, and nothing else changes. */
#include "src/prob/estimators.h"

#include <math.h>
#include <stdlib.h>

#include "src/base/memory.h"
#include "src/base/system.h"

enum { MOST_STEPS = 5000 };

#define STEP 0.001
#define LEAST_CHANCE 1e-12 /* keeps the logit of a prediction of 0 or 1 finite */

typedef struct {
    const wf_effect_row *rows;
    int64_t count;
    bool binary;
    double share; /* of the rows that are treated */
    double unit;  /* of the outcome, for the steps of targeting */
} study;

/* What a row adds to an estimator. */
typedef double term(const wf_effect_row *row);

double wf_effect_chance(const wf_effect_row *row, bool treated)
{
    return (treated ? row->g : 1 - row->g) * row->seen[treated];
}

static double treatment(const wf_effect_row *row)
{
    return row->treated;
}

static double difference(const wf_effect_row *row)
{
    return row->q[1] - row->q[0];
}

/* The inverse of the chance of what was seen, negative for a control. */
static double weight(const wf_effect_row *row)
{
    return row->observed ? (row->treated ? 1 : -1) / wf_effect_chance(row, row->treated) : 0;
}

static double squared_weight(const wf_effect_row *row)
{
    return weight(row) * weight(row);
}

static double weighted_outcome(const wf_effect_row *row)
{
    return row->observed ? weight(row) * row->y : 0;
}

static double weighted_residual(const wf_effect_row *row)
{
    return row->observed ? weight(row) * (row->y - row->q[row->treated]) : 0;
}

static double augmented(const wf_effect_row *row)
{
    return difference(row) + weighted_residual(row);
}

static double difference_if_treated(const wf_effect_row *row)
{
    return row->treated * difference(row);
}

static double difference_by_propensity(const wf_effect_row *row)
{
    return row->g * difference(row);
}

static double outcome_as_treated(const wf_effect_row *row)
{
    return row->g * weighted_outcome(row);
}

static double augmented_as_treated(const wf_effect_row *row)
{
    return difference_if_treated(row) + row->g * weighted_residual(row);
}

static double mean_of(const study *s, term *f)
{
    double sum = 0;
    for (int64_t i = 0; i < s->count; i++)
        sum += f(&s->rows[i]);
    return sum / (double)s->count;
}

static wf_effect over_all(const study *s, term *f)
{
    const double mean = mean_of(s, f);
    double squares = 0;
    for (int64_t i = 0; i < s->count; i++)
        squares += pow(f(&s->rows[i]) - mean, 2);
    return (wf_effect){mean, sqrt(squares) / (double)s->count};
}

/* The share of the treated is estimated too, so the error is that of a ratio. */
static wf_effect over_treated(const study *s, term *f)
{
    const double ratio = mean_of(s, f) / s->share;
    double squares = 0;
    for (int64_t i = 0; i < s->count; i++)
        squares += pow(f(&s->rows[i]) - s->rows[i].treated * ratio, 2);
    return (wf_effect){ratio, sqrt(squares) / (s->share * (double)s->count)};
}

static wf_effect unadjusted(const study *s)
{
    double counts[2] = {0};
    double means[2] = {0};
    double squares[2] = {0}; /* Welford's */
    for (const wf_effect_row *row = s->rows; row < s->rows + s->count; row++) {
        if (!row->observed)
            continue;
        const int arm = row->treated;
        const double before = row->y - means[arm];
        counts[arm]++;
        means[arm] += before / counts[arm];
        squares[arm] += before * (row->y - means[arm]);
    }
    return (wf_effect){means[1] - means[0],
                       hypot(sqrt(squares[0]) / counts[0], sqrt(squares[1]) / counts[1])};
}

/* Targeting */

/* Once the predictions have moved, the weighted residuals sum to 0. */
static wf_effect target_ate(const study *s, double epsilon, wf_effect_row *room)
{
    for (int64_t i = 0; i < s->count; i++) {
        room[i] = s->rows[i];
        room[i].q[0] -= epsilon / wf_effect_chance(&room[i], false);
        room[i].q[1] += epsilon / wf_effect_chance(&room[i], true);
    }
    return over_all(&(study){room, s->count}, augmented);
}

static double inside(double chance)
{
    return fmin(fmax(chance, LEAST_CHANCE), 1 - LEAST_CHANCE);
}

static double move_logit(double chance, double by)
{
    chance = inside(chance);
    return inside(chance / (chance + (1 - chance) * exp(-by)));
}

static double cross_entropy(double y, double chance)
{
    return -log(inside(y > 0 ? chance : 1 - chance));
}

static double misfit(const study *s)
{
    double sum = 0;
    for (const wf_effect_row *row = s->rows; row < s->rows + s->count; row++) {
        const double q = row->q[row->treated];
        sum += cross_entropy(row->treated, row->g);
        if (row->observed)
            sum += s->binary ? cross_entropy(row->y, q) : pow((row->y - q) / s->unit, 2);
    }
    return sum;
}

static double plugin_att(const study *s)
{
    return mean_of(s, difference_by_propensity) / s->share;
}

static double squared_residual(const wf_effect_row *row)
{
    return row->observed ? pow(row->y - row->q[row->treated], 2) : 0;
}

/* STEP suits residuals from 0.1 to 10. This power of ten brings others there. */
static double unit_of(const study *s)
{
    const double usual = sqrt(mean_of(s, squared_residual));
    return s->binary || !isnormal(usual) ? 1 : pow(10, trunc(log10(usual)));
}

/* One step along the path on which the ATT changes fastest for its likelihood. */
static study step_from(const study *s, double step, wf_effect_row *room)
{
    const double att = plugin_att(s);
    step /= s->share;
    for (int64_t i = 0; i < s->count; i++) {
        wf_effect_row row = s->rows[i];
        row.g = move_logit(row.g, step * (difference(&row) - att) / s->unit);
        for (int arm = 0; arm < 2; arm++) {
            const double by = (arm ? step : -step) * row.g / wf_effect_chance(&row, arm);
            row.q[arm] = s->binary ? move_logit(row.q[arm], by) : row.q[arm] + by * s->unit;
        }
        room[i] = row;
    }
    return (study){room, s->count, s->binary, s->share, s->unit};
}

/* It walks while the fit improves. `room` holds the rows twice. */
static bool target_att(study s, wf_effect_row *room, wf_effect_estimates *estimates, wf_error *err)
{
    const double step =
        over_treated(&s, augmented_as_treated).value > plugin_att(&s) ? STEP : -STEP;
    double best = misfit(&s);
    int taken = 0;
    for (; taken < MOST_STEPS; taken++) {
        if (wf_interrupt_requested())
            return wf_fail_as(err, WF_INTERRUPTED, "interrupted");
        const study next = step_from(&s, step, room + taken % 2 * s.count);
        const double loss = misfit(&next);
        if (!(loss <= best))
            break;
        best = loss;
        s = next;
    }
    estimates->unsettled = taken == MOST_STEPS;
    estimates->of[WF_ATT][WF_TMLE] =
        (wf_effect){plugin_att(&s), over_treated(&s, augmented_as_treated).se};
    return true;
}

bool wf_estimate_effects(const wf_effect_row *rows, int64_t count, bool binary,
                         wf_effect_estimates *estimates, wf_error *err)
{
    wf_effect_row *room = wf_alloc_array(count, 2 * sizeof *room, err);
    if (!room)
        return false;
    study s = {rows, count, binary};
    s.share = mean_of(&s, treatment);
    s.unit = unit_of(&s);
    estimates->epsilon = mean_of(&s, weighted_residual) / mean_of(&s, squared_weight);

    wf_effect *ate = estimates->of[WF_ATE];
    ate[WF_UNADJUSTED] = unadjusted(&s);
    ate[WF_Q_ONLY] = (wf_effect){mean_of(&s, difference), NAN};
    ate[WF_PLUGIN] = ate[WF_Q_ONLY];
    ate[WF_IPTW] = over_all(&s, weighted_outcome);
    ate[WF_AIPTW] = over_all(&s, augmented);
    ate[WF_TMLE] = target_ate(&s, estimates->epsilon, room);

    wf_effect *att = estimates->of[WF_ATT];
    att[WF_UNADJUSTED] = ate[WF_UNADJUSTED];
    att[WF_Q_ONLY] = (wf_effect){mean_of(&s, difference_if_treated) / s.share, NAN};
    att[WF_PLUGIN] = (wf_effect){plugin_att(&s), NAN};
    att[WF_IPTW] = over_treated(&s, outcome_as_treated);
    att[WF_AIPTW] = over_treated(&s, augmented_as_treated);
    const bool ok = target_att(s, room, estimates, err);
    free(room);
    return ok;
}
