/* Leaving out each observation of a stored fit. Each device keeps the tails of its own points. */
#include "src/prob/loo.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "src/base/system.h"
#include "src/prob/diagnostics.h"
#include "src/prob/outcomes.h"
#include "src/prob/psis.h"
#include "src/prob/revisit.h"

enum {
    FEWEST_DRAWS = 25,
    POINTS_WORTH_SPLITTING = 1000,
    ELEMENTS_JUDGED = 256, /* of a variable, for the efficiency */
    USUAL_MEMORY = 256 << 20,
};

typedef struct {
    wf_graph *g;
    wf_outcome_list terms; /* those that count, by name */
    wf_revisit revisit;
    int64_t passes;
    wf_loo *loo;
} work;

/* Choosing the terms */

static bool add_named(work *w, const char *name, const wf_outcome_list *known, wf_error *err)
{
    for (int64_t i = 0; i < w->terms.count; i++)
        if (wf_same(w->terms.items[i].name, name))
            return true;
    wf_suggestion suggestion = {.unknown = name};
    for (int64_t i = 0; i < known->count; i++) {
        if (wf_same(known->items[i].name, name))
            return wf_list_add(&w->terms, known->items[i], err);
        wf_suggestion_offer(&suggestion, known->items[i].name);
    }
    return wf_suggestion_fail(&suggestion, "observed variable or factor", err);
}

/* `known` has the observed variables, and then the factors. */
static bool add_usual(work *w, const wf_outcome_list *known, int64_t observed, wf_error *err)
{
    if (observed == 0 && known->count > 1)
        return wf_fail(err,
                       "the model has no observed variable and several factors; name the one that "
                       "is the likelihood, as in {variables = \"%s\"}",
                       known->items[known->count - 1].name);
    if (observed > 0 && known->count > observed)
        w->loo->left_out = wf_intern(known->items[observed].name, err);
    for (int64_t i = 0; i < wf_max_i64(observed, 1); i++)
        if (!wf_list_add(&w->terms, known->items[i], err))
            return false;
    return true;
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const wf_export *)a)->name, ((const wf_export *)b)->name);
}

static bool choose_terms(work *w, const wf_loo_options *options, wf_error *err)
{
    wf_outcome_list known = {0};
    bool ok = wf_outcomes_list(w->g, WF_LIKELIHOOD, &known, err);
    const int64_t observed = known.count;
    ok = ok && wf_outcomes_list(w->g, WF_FACTOR, &known, err) &&
         (known.count > 0 ||
          wf_fail(err, "the model has no observation to leave out; give it data with :given"));
    for (int i = 0; ok && i < options->variable_count; i++)
        ok = add_named(w, options->variables[i], &known, err);
    ok = ok && (options->variable_count > 0 || add_usual(w, &known, observed, err));
    free(known.items);
    if (ok && w->terms.items)
        qsort(w->terms.items, (size_t)w->terms.count, sizeof *w->terms.items, by_name);
    return ok;
}

static bool add_room(wf_bundle *bundle, const wf_export *term, wf_error *err)
{
    wf_tensor *t = wf_tensor_new(WF_FLOAT64, &term->value->shape, NULL, err);
    const bool ok = t && wf_bundle_put(bundle, term->name, t, err);
    wf_tensor_unref(t);
    return ok;
}

static bool make_room(work *w, wf_error *err)
{
    wf_loo *loo = w->loo;
    for (int64_t i = 0; i < w->terms.count; i++) {
        const wf_export *term = &w->terms.items[i];
        if (!add_room(&loo->elpd_by_point, term, err) || !add_room(&loo->p_by_point, term, err) ||
            !add_room(&loo->k_by_point, term, err))
            return false;
        loo->points += wf_shape_count(&term->value->shape);
    }
    return loo->points > 1 ||
           wf_fail(err, "the likelihood is not split into observations, so none can be left out; "
                        "a factor must have a term for each, not their sum");
}

static bool take_digest(work *w, wf_error *err)
{
    wf_bundle observed = {0};
    const bool ok = wf_outcomes_observed(w->g, &observed, err);
    uint64_t digest = 1;
    for (int64_t i = 0; ok && digest && i < w->terms.count; i++) {
        const wf_tensor *t = wf_bundle_get(&observed, w->terms.items[i].name);
        digest = t ? wf_hash(wf_tensor_data(t), (size_t)wf_tensor_bytes(t), digest) : 0;
    }
    w->loo->digest = digest;
    wf_bundle_clear(&observed);
    return ok;
}

/* The passes */

static bool judge_efficiency(const wf_draws *draws, wf_loo *loo, wf_error *err)
{
    wf_diagnostics *diagnostics = wf_diagnostics_new(draws->chains, draws->draws, err);
    if (!diagnostics)
        return false;
    double sum = 0;
    double count = 0;
    for (int64_t i = 0; i < draws->values.count && !wf_interrupt_requested(); i++) {
        const wf_tensor *t = draws->values.items[i].tensor;
        const int64_t size = wf_tensor_count(t) / loo->draws;
        for (int64_t j = 0; j < size; j += (size + ELEMENTS_JUDGED - 1) / ELEMENTS_JUDGED) {
            const double *x = (const double *)wf_tensor_data(t) + j;
            const double ess = wf_diagnose(diagnostics, x, size).ess_mean;
            sum += isfinite(ess) ? ess : 0;
            count += isfinite(ess);
        }
    }
    wf_diagnostics_free(diagnostics);
    loo->efficiency = count > 0 ? sum / count / (double)loo->draws : 1;
    return true;
}

static bool choose_sharding(const work *w, const wf_query_options *where, wf_sharding *sharding,
                            wf_error *err)
{
    if (!wf_sharding_parse(sharding, where->mesh, where->layout, err))
        return false;
    wf_dim longest = {0};
    for (int64_t i = 0; i < w->terms.count; i++) {
        const wf_shape *shape = &w->terms.items[i].value->shape;
        for (int j = 0; j < shape->rank; j++)
            longest = shape->dims[j].size > longest.size ? shape->dims[j] : longest;
    }
    if (!where->mesh && !where->layout && longest.size >= POINTS_WORTH_SPLITTING)
        sharding->mesh = *WF_SHAPE({"data", wf_min_i64(wf_core_count(), WF_MAX_DEVICES)});
    if (!where->layout && sharding->mesh.rank > 0 && longest.name)
        sharding->rules[sharding->rule_count++] =
            (wf_rule){longest.name, sharding->mesh.dims[0].name};
    return true;
}

static bool load(work *w, const wf_draws *draws, const wf_query_options *where, wf_error *err)
{
    wf_sharding sharding;
    if (!choose_sharding(w, where, &sharding, err))
        return false;
    wf_value **outputs = wf_alloc_array(w->terms.count, sizeof *outputs, err);
    for (int64_t i = 0; outputs && i < w->terms.count; i++)
        outputs[i] = w->terms.items[i].value;
    const wf_request request = {w->g, outputs, (int)w->terms.count};
    const bool ok =
        outputs && wf_revisit_open(&w->revisit, wf_engine_new(&sharding, 1, err), &request,
                                   &draws->values, where->layout ? where->watcher : NULL, err);
    free(outputs);
    return ok;
}

/* The points of one term that a device has in one pass. */
typedef struct {
    const wf_view *view;
    int64_t first;
    int64_t count;
    wf_psis *psis;
} stripe;

static bool open_stripe(const work *w, const wf_view *view, int64_t pass, stripe *s, wf_error *err)
{
    const int64_t own = view->primary ? wf_shape_count(&view->shape) : 0;
    s->view = view;
    s->first = wf_stripe_start(own, w->passes, pass);
    s->count = wf_stripe_start(own, w->passes, pass + 1) - s->first;
    s->psis = wf_psis_new(s->count, w->loo->draws, w->loo->efficiency, err);
    return s->psis != NULL;
}

static bool finish_stripe(const stripe *s, int64_t term, wf_loo *loo, wf_error *err)
{
    double *elpd = wf_tensor_edit(loo->elpd_by_point.items[term].tensor);
    double *p = wf_tensor_edit(loo->p_by_point.items[term].tensor);
    double *k = wf_tensor_edit(loo->k_by_point.items[term].tensor);
    for (int64_t i = 0; i < s->count; i++) {
        if (wf_interrupt_requested())
            return wf_fail_as(err, WF_INTERRUPTED, "interrupted");
        const wf_left_out point = wf_psis_finish(s->psis, i);
        const int64_t at = wf_view_position(s->view, s->first + i);
        elpd[at] = point.elpd;
        p[at] = point.p;
        k[at] = point.k;
    }
    return true;
}

static bool run_pass(const work *w, wf_device *device, int64_t pass, stripe *stripes, wf_error *err)
{
    const int count = (int)w->terms.count;
    bool ok = true;
    for (int i = 0; ok && i < count; i++)
        ok = open_stripe(w, wf_device_output(device, w->revisit.executable, i), pass, &stripes[i],
                         err);
    for (int64_t draw = 0; ok && draw < w->loo->draws; draw++) {
        ok = wf_revisit_call(&w->revisit, device, draw, (wf_key){0}, err);
        for (const stripe *s = stripes; ok && s < stripes + count; s++)
            if (s->count > 0)
                wf_psis_add(s->psis, (const double *)s->view->data + s->first);
    }
    for (int i = 0; i < count; i++) {
        ok = ok && finish_stripe(&stripes[i], i, w->loo, err);
        wf_psis_free(stripes[i].psis);
        stripes[i].psis = NULL;
    }
    return ok;
}

static bool run_passes(wf_device *device, void *context, wf_error *err)
{
    const work *w = context;
    stripe *stripes = wf_alloc_array(w->terms.count, sizeof *stripes, err);
    bool ok = stripes != NULL;
    for (int64_t pass = 0; ok && pass < w->passes; pass++)
        ok = run_pass(w, device, pass, stripes, err);
    free(stripes);
    return ok;
}

/* Totals */

void wf_loo_flatten(const wf_bundle *by_point, double *values)
{
    for (int64_t i = 0; i < by_point->count; i++) {
        const wf_tensor *t = by_point->items[i].tensor;
        memcpy(values, wf_tensor_data(t), (size_t)wf_tensor_bytes(t));
        values += wf_tensor_count(t);
    }
}

static double sum_of(const double *values, int64_t count)
{
    double sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += values[i];
    return sum;
}

double wf_standard_error_of_sum(const double *values, int64_t count)
{
    const double mean = sum_of(values, count) / (double)count;
    double squares = 0;
    for (int64_t i = 0; i < count; i++)
        squares += (values[i] - mean) * (values[i] - mean);
    return sqrt(squares * (double)count / (double)(count - 1));
}

static bool add_up(wf_loo *loo, wf_error *err)
{
    double *values = wf_alloc_array(loo->points, sizeof *values, err);
    if (!values)
        return false;
    wf_loo_flatten(&loo->elpd_by_point, values);
    loo->elpd = sum_of(values, loo->points);
    loo->se = wf_standard_error_of_sum(values, loo->points);
    wf_loo_flatten(&loo->p_by_point, values);
    loo->p = sum_of(values, loo->points);
    wf_loo_flatten(&loo->k_by_point, values);
    loo->k_limit = wf_pareto_k_limit(loo->draws);
    for (int64_t i = 0; i < loo->points; i++)
        loo->unreliable += values[i] > loo->k_limit;
    free(values);
    return true;
}

static int64_t count_passes(const wf_loo *loo, int64_t memory)
{
    const int64_t bytes = loo->points * wf_psis_point_bytes(loo->draws, loo->efficiency);
    return wf_min_i64(1 + bytes / (memory > 0 ? memory : USUAL_MEMORY), loo->points);
}

bool wf_loo_compute(const wf_recipe *recipe, const wf_draws *draws, const wf_loo_options *options,
                    wf_loo *loo, wf_error *err)
{
    loo->draws = draws->chains * draws->draws;
    loo->approximate = draws->fit.kind != WF_FIT_SAMPLED;
    if (loo->approximate && !draws->fit.spread)
        return wf_fail(err, "the run has only a mode, and leaving observations out needs draws; "
                            "sample the posterior with NUTS");
    if (loo->draws < FEWEST_DRAWS)
        return wf_fail(err,
                       "leaving observations out needs %d draws or more, and the run has %" PRId64
                       "; sample the posterior with more",
                       FEWEST_DRAWS, loo->draws);
    work w = {.g = wf_outcomes_load(recipe, err), .loo = loo};
    bool ok = w.g && choose_terms(&w, options, err) && make_room(&w, err) && take_digest(&w, err) &&
              judge_efficiency(draws, loo, err) && load(&w, draws, &options->where, err);
    w.passes = ok ? count_passes(loo, options->memory) : 0;
    ok = ok && wf_engine_run(w.revisit.engine, run_passes, &w, err) && add_up(loo, err);
    wf_revisit_close(&w.revisit);
    free(w.terms.items);
    wf_graph_free(w.g);
    return ok;
}

void wf_loo_clear(wf_loo *loo)
{
    wf_bundle_clear(&loo->elpd_by_point);
    wf_bundle_clear(&loo->p_by_point);
    wf_bundle_clear(&loo->k_by_point);
    *loo = (wf_loo){0};
}
