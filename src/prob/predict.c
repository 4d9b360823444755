#include "src/prob/predict.h"

#include <stdlib.h>

#include "src/base/system.h"
#include "src/prob/outcomes.h"
#include "src/prob/reversible.h"
#include "src/prob/revisit.h"
#include "src/run/run.h"

enum {
    USUAL_DRAWS = 1000,
    FEWEST_DRAWS = 100,       /* of all chains, to which memory may thin them */
    USUAL_NUMBERS = 32 << 20, /* in a prediction */
    NUMBERS_WORTH_SHARING = 1 << 17,
    FEW_TRIES = 32, /* for a restricted variable: enough for most bounds, then for a tail of 1% */
    MANY_TRIES = 2048,
};

typedef struct {
    wf_graph *g;
    wf_checks checks;
    const wf_draws *fit; /* NULL for a prior */
    const wf_predict_options *options;
    wf_sharding sharding;
    int teams;
    int64_t draws; /* of each chain */
    wf_revisit revisit;
    double *violations; /* by draw */
    wf_prediction *prediction;
} work;

void wf_prediction_clear(wf_prediction *prediction)
{
    wf_bundle_clear(&prediction->values);
    wf_bundle_clear(&prediction->observed);
    *prediction = (wf_prediction){0};
}

wf_shape wf_prediction_shape(const wf_prediction *prediction, const wf_tensor *value)
{
    return wf_shape_without(wf_tensor_shape(value),
                            prediction->prior ? WF_NAMES("draw") : WF_NAMES("chain", "draw"));
}

/* Preparing */

static int64_t choose_draws(const work *w, int64_t numbers)
{
    if (w->options->draws > 0)
        return w->options->draws;
    const int64_t chains = w->fit ? w->fit->chains : 1;
    int64_t wanted = w->fit && w->fit->draws > 1 ? w->fit->draws : USUAL_DRAWS;
    if (w->options->enough > 0)
        wanted = wf_min_i64(wanted, (w->options->enough + chains - 1) / chains);
    const int64_t room = wf_max_i64(USUAL_NUMBERS / wf_max_i64(numbers, 1), FEWEST_DRAWS);
    const int64_t draws = wf_min_i64(wanted, wf_max_i64(room / chains, 1));
    if (draws < wanted)
        wf_watcher_note(w->options->where.watcher, false,
                        "taking %s draws a chain, as %s would need %s; `draws` sets how many",
                        wf_format_count(draws).text, wf_format_count(wanted).text,
                        wf_format_bytes(wanted * chains * numbers * 8).text);
    return draws;
}

static bool add_room(const work *w, const wf_export *output, wf_error *err)
{
    wf_shape shape = w->fit ? *WF_SHAPE({"chain", w->fit->chains}, {"draw", w->draws})
                            : *WF_SHAPE({"draw", w->draws});
    wf_tensor *t = wf_shape_extend(&shape, &output->value->shape, err)
                       ? wf_tensor_new(WF_FLOAT64, &shape, NULL, err)
                       : NULL;
    const bool ok = t && wf_bundle_put(&w->prediction->values, output->name, t, err);
    wf_tensor_unref(t);
    if (!ok)
        wf_error_prefix(err, "the draws of '%s'", output->name);
    return ok;
}

static bool make_room(work *w, const wf_outcome_list *outputs, wf_error *err)
{
    int64_t numbers = 0;
    for (int64_t i = 0; i < outputs->count; i++)
        numbers += wf_shape_count(&outputs->items[i].value->shape);
    w->draws = choose_draws(w, numbers);
    for (int64_t i = 0; i < outputs->count; i++)
        if (!add_room(w, &outputs->items[i], err))
            return false;
    if (w->prediction->values.count < outputs->count)
        return wf_fail(err, "the model has one name twice");
    w->prediction->count = w->draws * (w->fit ? w->fit->chains : 1);
    w->teams = w->sharding.rule_count == 0 ? wf_device_count(&w->sharding) : 1;
    if (!w->options->where.mesh && numbers * w->prediction->count >= NUMBERS_WORTH_SHARING)
        w->teams = (int)wf_min_i64(wf_core_count(), WF_MAX_DEVICES);
    w->violations = wf_alloc_array(w->prediction->count, sizeof *w->violations, err);
    return w->violations != NULL;
}

/* The program's outputs are the prediction's values, and then the count of failed checks. */
static bool load(work *w, const wf_outcome_list *outputs, wf_error *err)
{
    wf_value **values = wf_alloc_array(outputs->count + 1, sizeof *values, err);
    if (!values)
        return false;
    for (int64_t i = 0; i < outputs->count; i++)
        values[i] = outputs->items[i].value;
    values[outputs->count] = wf_checks_violations(w->g, &w->checks);
    wf_refuse_variables(w->g);
    wf_engine *engine = wf_engine_new(w->sharding.rule_count ? &w->sharding : NULL, w->teams, err);
    const bool ok =
        wf_revisit_open(&w->revisit, engine, &(wf_request){w->g, values, (int)outputs->count + 1},
                        w->fit ? &w->fit->values : NULL, w->options->where.watcher, err);
    free(values);
    return ok;
}

static bool prepare(work *w, wf_error *err)
{
    wf_outcome_list outputs = {0};
    bool ok = wf_outcomes_list(w->g, WF_DRAWN, &outputs, err) &&
              (outputs.count > 0 ||
               wf_fail(err, "there is nothing to predict, as the model observes no variable that "
                            "can be drawn; a factor has no draws, so write the likelihood with "
                            "sample, and observe it with :given"));
    w->prediction->prior = !w->fit;
    w->prediction->drawn = outputs.count;
    ok = ok && wf_outcomes_list(w->g, WF_KEPT, &outputs, err) && make_room(w, &outputs, err) &&
         load(w, &outputs, err) && wf_outcomes_observed(w->g, &w->prediction->observed, err);
    free(outputs.items);
    return ok;
}

/* Drawing */

typedef struct {
    int64_t draw; /* of the fit */
    wf_key key;
} source;

/* A draw of the fit that serves several times has a new key each time. */
static source source_of(const work *w, int64_t index)
{
    const int64_t chains = w->fit ? w->fit->chains : 1;
    const int64_t fitted = w->fit ? w->fit->draws : 1;
    const int64_t place = index % w->draws;
    const int64_t within = place * fitted / w->draws;
    const int64_t repeat = place - (within * w->draws + fitted - 1) / fitted;
    const int64_t draw = index / w->draws * fitted + within;
    return (source){draw, {w->options->seed, (uint64_t)(repeat * chains * fitted + draw)}};
}

static bool draw_share(wf_device *device, void *context, wf_error *err)
{
    const work *w = context;
    const wf_bundle *values = &w->prediction->values;
    const int64_t count = w->prediction->count;
    const int64_t end = wf_stripe_start(count, w->teams, wf_device_team(device) + 1);
    for (int64_t i = wf_stripe_start(count, w->teams, wf_device_team(device)); i < end; i++) {
        const source from = source_of(w, i);
        if (!wf_revisit_call(&w->revisit, device, from.draw, from.key, err))
            return false;
        for (int j = 0; j < values->count; j++) {
            wf_tensor *all = values->items[j].tensor;
            double *row = (double *)wf_tensor_edit(all) + wf_tensor_count(all) / count * i;
            wf_device_fetch(device, w->revisit.executable, j, row);
        }
        wf_device_fetch(device, w->revisit.executable, (int)values->count, &w->violations[i]);
    }
    return true;
}

static bool verify(work *w, wf_error *err)
{
    bool ok = true;
    for (int64_t i = 0; ok && i < w->prediction->count; i++) {
        if (w->violations[i] == 0)
            continue;
        const source from = source_of(w, i);
        wf_bundle feeds = {0};
        ok = wf_revisit_feeds(&w->revisit, from.draw, &feeds, err) &&
             wf_checks_verify(w->g, &w->checks, &feeds, from.key, err);
        wf_bundle_clear(&feeds);
        if (!ok && err->status != WF_INTERRUPTED)
            wf_error_prefix(err, "in draw %s", wf_format_count(i + 1).text);
    }
    return ok;
}

static bool check_observed(const wf_prediction *prediction, wf_error *err)
{
    for (int64_t i = 0; i < prediction->values.count; i++) {
        const wf_named_tensor *value = &prediction->values.items[i];
        const wf_tensor *observed = wf_bundle_get(&prediction->observed, value->name);
        const wf_shape shape = wf_prediction_shape(prediction, value->tensor);
        if (observed && !wf_shape_equal(wf_tensor_shape(observed), &shape))
            return wf_fail(err, "the data of '%s' does not have its shape", value->name);
    }
    return true;
}

/* Does the work if there is a graph, and frees it either way. */
static bool finish(work *w, wf_error *err)
{
    const bool ok = w->g && prepare(w, err) && check_observed(w->prediction, err) &&
                    wf_engine_run(w->revisit.engine, draw_share, w, err) && verify(w, err);
    wf_revisit_close(&w->revisit);
    wf_checks_clear(&w->checks);
    wf_graph_free(w->g);
    free(w->violations);
    return ok;
}

bool wf_replicate(const wf_recipe *recipe, const wf_draws *draws, const wf_predict_options *options,
                  wf_prediction *prediction, wf_error *err)
{
    work w = {.fit = draws, .options = options, .prediction = prediction};
    if (wf_sharding_parse(&w.sharding, options->where.mesh, options->where.layout, err))
        w.g = wf_outcomes_load(recipe, err);
    return finish(&w, err);
}

static bool predict(const wf_joint *joint, work w, int tries, wf_error *err)
{
    const wf_query_options *where = &w.options->where;
    wf_prediction_clear(w.prediction);
    if (wf_joint_sharding(joint, where->mesh, where->layout, &w.sharding, err))
        w.g = wf_outcomes_anew(joint, w.fit ? &w.fit->values : NULL, tries, &w.checks, err);
    return finish(&w, err);
}

bool wf_predict(const wf_joint *joint, const wf_draws *draws, const wf_predict_options *options,
                wf_prediction *prediction, wf_error *err)
{
    const work w = {.fit = draws, .options = options, .prediction = prediction};
    if (predict(joint, w, FEW_TRIES, err))
        return true;
    return err->status != WF_INTERRUPTED && wf_joint_has_restrictions(joint) &&
           predict(joint, w, MANY_TRIES, err);
}
