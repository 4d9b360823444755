#include "src/run/stopping.h"

#include <math.h>

#define VARIABLE "stopping/standing"

enum { BEST_STEP, BEST, MARK, STALE, EXAMPLES, MEMBERS };

void wf_standing_add(wf_standing *standing, const wf_stopping_rule *rule, int64_t step, double loss)
{
    if (standing->best_step == 0 || standing->examples != rule->examples) {
        *standing = (wf_standing){step, loss, loss, 0, rule->examples};
        return;
    }
    if (loss < standing->best) {
        standing->best_step = step;
        standing->best = loss;
    }
    standing->stale++;
    if (loss < standing->mark - rule->delta) {
        standing->mark = loss;
        standing->stale = 0;
    }
}

bool wf_standing_is_spent(const wf_standing *standing, const wf_stopping_rule *rule)
{
    return rule->patience > 0 && standing->stale >= rule->patience;
}

bool wf_standing_write(const wf_standing *standing, wf_engine *engine, wf_error *err)
{
    const double members[MEMBERS] = {
        [BEST_STEP] = (double)standing->best_step,
        [BEST] = standing->best,
        [MARK] = standing->mark,
        [STALE] = (double)standing->stale,
        [EXAMPLES] = (double)standing->examples,
    };
    wf_tensor *t = wf_tensor_new(WF_FLOAT64, WF_SHAPE({"standing", MEMBERS}), members, err);
    const bool ok = t && wf_engine_set(engine, VARIABLE, t, err);
    wf_tensor_unref(t);
    return ok;
}

/* A checkpoint may hold anything. */
static int64_t as_count(double value)
{
    return (int64_t)fmin(fmax(value, 0), 0x1p53);
}

wf_standing wf_standing_read(const wf_engine *engine)
{
    double members[MEMBERS] = {0};
    const int variable = wf_engine_find(engine, VARIABLE);
    if (variable >= 0) /* It fails only with another rank, and then so does the scope. */
        wf_engine_read(engine, variable, 0, MEMBERS, members, &(wf_error){0});
    return (wf_standing){as_count(members[BEST_STEP]), members[BEST], members[MARK],
                         as_count(members[STALE]), as_count(members[EXAMPLES])};
}
