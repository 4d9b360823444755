#include "tests/prob/fitting.h"

#include <math.h>

wf_infer_options brief(int64_t chains, int64_t warmup, int64_t draws)
{
    wf_infer_options options = wf_infer_defaults;
    options.chains = chains;
    options.warmup = warmup;
    options.draws = draws;
    return options;
}

wf_infer_options by(const char *method, int64_t steps, int64_t draws)
{
    wf_infer_options options = wf_infer_defaults;
    wf_error err = {0};
    assert_ok(wf_infer_choose_method(&options, method, &err), err);
    options.warmup = steps;
    options.draws = draws;
    return options;
}

wf_infer_options on_mesh(wf_infer_options options, const char *mesh, const char *layout)
{
    options.where.mesh = mesh;
    options.where.layout = layout;
    return options;
}

bool try_fit(training *t, wf_joint *joint, wf_infer_options options)
{
    const bool planned = wf_infer_recipe(joint, &options, NULL, &t->recipe, &t->error);
    wf_joint_free(joint);
    return planned && training_resume(t, t->recipe.steps);
}

training fit(wf_joint *joint, wf_infer_options options)
{
    training t = {.interrupt_at = NEVER};
    assert_ok(try_fit(&t, joint, options), t.error);
    return t;
}

wf_summary summarize(training t)
{
    wf_summary summary = {0};
    assert_ok(wf_infer_summary(&t.recipe, &t.checkpoint, &summary, &t.error), t.error);
    training_clear(&t);
    return summary;
}

const wf_figures *figures_named(const wf_summary *summary, const char *name)
{
    const wf_summary_row *row = summary->rows;
    while (row < summary->rows + summary->row_count && !wf_same(row->name, name))
        row++;
    require(row < summary->rows + summary->row_count);
    return &row->figures;
}

void assert_moments(const wf_summary *summary, const char *name, double mean, double variance)
{
    const wf_figures *f = figures_named(summary, name);
    assert_true(f->ess_bulk > 400 && f->rhat < 1.02);
    assert_close(f->mean, mean, 0, 4.5 * f->mcse);
    assert_close(f->sd, sqrt(variance), 0, 5 * f->mcse_sd);
}

void assert_same_run(training got, const training *want, double tolerance)
{
    assert_bundles_close(&got.checkpoint, &want->checkpoint, tolerance);
    training_clear(&got);
}

void assert_not_fitted(wf_joint *joint, wf_infer_options options, const char *cause)
{
    training t = {0};
    assert_false(try_fit(&t, joint, options));
    assert_contains(t.error.message, cause);
    assert_false(t.begun);
    training_clear(&t);
}
