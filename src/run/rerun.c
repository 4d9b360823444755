/* A rerun is the run's own code, with a recorder that compares. */
#include "src/run/rerun.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "src/base/memory.h"
#include "src/base/names.h"
#include "src/run/crew.h"
#include "src/run/shelf.h"

/* What the rerun gave for a recorded point. */
typedef struct {
    bool computed;
    double value;
} echo;

typedef struct {
    const wf_rerun *rerun;
    echo **echoes; /* [metric][point] */
    /* Where the next stretch takes over, or -1. Either of the two may have recorded that step. */
    int64_t handover;
    wf_shelf state;     /* after the latest handover */
    int64_t differs_at; /* the step that stopped the rerun, or INT64_MAX */
    bool state_compared;
    bool same_state;
    bool begun;
    wf_arena memory;
} checker;

/* 0 only for the same bits, or for two NaNs, whose bits the store does not keep. */
static double deviation(double recorded, double computed)
{
    if ((isnan(recorded) && isnan(computed)) ||
        (recorded == computed && !signbit(recorded) == !signbit(computed)))
        return 0;
    if (!isfinite(recorded) || !isfinite(computed))
        return INFINITY;
    return fmax(fabs(recorded - computed) / fmax(1, fabs(recorded)), DBL_TRUE_MIN);
}

static int compare_steps(const void *a, const void *b)
{
    const int64_t left = *(const int64_t *)a;
    const int64_t right = *(const int64_t *)b;
    return (left > right) - (left < right);
}

static bool check_point(checker *c, int64_t index, int64_t step, double value, wf_error *err)
{
    const wf_recorded_metric *metric = &c->rerun->metrics[index];
    const int64_t *at = metric->count == 0 ? NULL
                                           : bsearch(&step, metric->steps, (size_t)metric->count,
                                                     sizeof step, compare_steps);
    if (!at)
        return true;
    const double recorded = metric->values[at - metric->steps];
    echo *e = &c->echoes[index][at - metric->steps];
    if (!e->computed || deviation(recorded, value) < deviation(recorded, e->value))
        *e = (echo){true, value};
    if (step == c->handover || deviation(recorded, e->value) <= c->rerun->tolerance)
        return true;
    c->differs_at = step;
    return wf_fail(err, "'%s' differs", metric->name);
}

static bool check_metric(void *context, const char *name, int64_t step, double value, wf_error *err)
{
    checker *c = context;
    for (int64_t i = 0; i < c->rerun->metric_count; i++)
        if (wf_same(c->rerun->metrics[i].name, name))
            return check_point(c, i, step, value, err);
    return true;
}

static bool check_state(void *context, const wf_checkpoint *checkpoint, wf_error *err)
{
    checker *c = context;
    if (checkpoint->step == c->rerun->state_step) {
        uint64_t digest = 0;
        if (!wf_stream_digest(checkpoint->tensors, &digest, err))
            return false;
        c->state_compared = true;
        c->same_state = digest == c->rerun->state_digest;
    }
    return checkpoint->step != c->handover || wf_shelf_put(&c->state, checkpoint->tensors, err);
}

static bool begin(void *context, const wf_recipe *recipe, int64_t from_step, wf_error *err)
{
    (void)recipe;
    (void)from_step;
    (void)err;
    checker *c = context;
    wf_shelf_clear(&c->state); /* The run has taken it up. */
    c->begun = true;
    return true;
}

static bool compute_stretch(checker *c, int64_t index, wf_error *err)
{
    const wf_rerun *rerun = c->rerun;
    const wf_stretch *stretch = &rerun->stretches[index];
    const bool is_last = index == rerun->stretch_count - 1;
    c->handover = is_last ? -1 : stretch[1].from_step;
    wf_recipe recipe = *rerun->recipe; /* It owns nothing. */
    recipe.steps = stretch->steps;
    recipe.mesh = stretch->mesh;
    recipe.layout = stretch->layout;
    recipe.teamwork = stretch->teamwork;
    wf_recorder recorder = wf_null_recorder(c);
    recorder.begin = begin;
    recorder.metric = check_metric;
    recorder.checkpoint = check_state;
    wf_run run = {
        .recipe = &recipe,
        .checkpoint = index == 0 ? rerun->start : wf_shelf_stream(&c->state),
        .recorder = &recorder,
        .watcher = rerun->watcher,
        .step = stretch->from_step,
        .until = is_last ? rerun->last_step : c->handover,
        .ranks = rerun->ranks,
    };
    c->begun = false;
    return wf_lead_run(&run, err);
}

/* Makes the point the verdict's, unless that has an earlier one, or one that matters more. */
static void cite(wf_verdict *verdict, wf_rerun_outcome outcome, const wf_recorded_metric *metric,
                 int64_t point, double computed)
{
    const bool is_fault = outcome != WF_RERUN_CLOSE;
    const bool has_fault = !wf_verdict_matches(verdict);
    if (verdict->metric &&
        (is_fault == has_fault ? verdict->step <= metric->steps[point] : has_fault))
        return;
    verdict->outcome = outcome;
    verdict->metric = metric->name;
    verdict->step = metric->steps[point];
    verdict->recorded = metric->values[point];
    verdict->computed = computed;
}

static void judge_metric(const checker *c, int64_t index, wf_verdict *verdict)
{
    const wf_recorded_metric *metric = &c->rerun->metrics[index];
    for (int64_t i = 0; i < metric->count && metric->steps[i] <= c->rerun->last_step; i++) {
        const echo *e = &c->echoes[index][i];
        if (!e->computed) {
            if (metric->steps[i] < c->differs_at)
                cite(verdict, WF_RERUN_VALUE_MISSING, metric, i, NAN);
            continue;
        }
        const double off = deviation(metric->values[i], e->value);
        verdict->points++;
        verdict->deviation = fmax(verdict->deviation, off);
        if (off > 0)
            cite(verdict, off > c->rerun->tolerance ? WF_RERUN_VALUE_DIFFERS : WF_RERUN_CLOSE,
                 metric, i, e->value);
    }
}

static wf_verdict judge(const checker *c)
{
    wf_verdict verdict = {WF_RERUN_IDENTICAL, .same_state = c->same_state};
    for (int64_t i = 0; i < c->rerun->metric_count; i++)
        judge_metric(c, i, &verdict);
    if (verdict.outcome == WF_RERUN_IDENTICAL && c->state_compared && !c->same_state) {
        verdict.outcome = c->rerun->tolerance > 0 ? WF_RERUN_CLOSE : WF_RERUN_STATE_DIFFERS;
        verdict.step = c->rerun->state_step;
    }
    return verdict;
}

static bool allocate(checker *c, wf_error *err)
{
    const wf_rerun *rerun = c->rerun;
    c->echoes = wf_arena_alloc(&c->memory, rerun->metric_count, sizeof(echo *), err);
    for (int64_t i = 0; c->echoes && i < rerun->metric_count; i++) {
        c->echoes[i] = wf_arena_alloc(&c->memory, rerun->metrics[i].count, sizeof(echo), err);
        if (!c->echoes[i])
            return false;
    }
    return c->echoes != NULL;
}

bool wf_rerun_execute(const wf_rerun *rerun, wf_verdict *verdict, wf_error *err)
{
    checker c = {.rerun = rerun, .differs_at = INT64_MAX};
    bool ok = allocate(&c, err);
    for (int64_t i = 0; ok && i < rerun->stretch_count; i++)
        ok = compute_stretch(&c, i, err);
    if (ok || (c.begun && err->status != WF_INTERRUPTED)) {
        *verdict = judge(&c);
        ok = ok || c.differs_at != INT64_MAX ||
             (rerun->failed && verdict->outcome != WF_RERUN_VALUE_MISSING);
    }
    wf_shelf_clear(&c.state);
    wf_arena_clear(&c.memory);
    return ok;
}
