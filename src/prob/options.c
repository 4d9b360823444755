#include "src/prob/options.h"

#include <inttypes.h>
#include <math.h>

#include "src/prob/chain.h"
#include "src/prob/joint.h"
#include "src/prob/nuts.h"

enum { MOST_CHAINS = 4096, MOST_STEPS = 1000000000, FEWEST_TO_LEARN = 30 };

static const wf_method *const methods[] = {&wf_nuts_method, &wf_map_method, &wf_advi_method};

static const char *const metric_names[] = {
    [WF_METRIC_AUTO] = "auto",
    [WF_METRIC_DIAGONAL] = "diagonal",
    [WF_METRIC_LOW_RANK] = "low_rank",
    [WF_METRIC_DENSE] = "dense",
};

const wf_infer_options wf_infer_defaults = {
    .method = &wf_nuts_method,
    .chains = 4,
    .warmup = 1000,
    .draws = 1000,
    .seed = WF_DEFAULT_SEED,
    .init_radius = 2,
    .max_depth = 10,
    .target_accept = 0.8,
    .learning_rate = 0.1,
};

bool wf_infer_choose_method(wf_infer_options *options, const char *name, wf_error *err)
{
    wf_suggestion suggestion = {.unknown = name};
    for (int i = 0; i < WF_COUNT(methods); i++) {
        wf_suggestion_offer(&suggestion, methods[i]->name);
        if (!wf_same(methods[i]->name, name))
            continue;
        options->method = methods[i];
        if (!methods[i]->markov) {
            options->chains = 1;
            options->warmup = methods[i]->steps;
        }
        return true;
    }
    return wf_suggestion_fail(&suggestion, "method", err);
}

bool wf_infer_choose_metric(wf_infer_options *options, const char *name, wf_error *err)
{
    wf_suggestion suggestion = {.unknown = name};
    for (int i = 0; i < WF_COUNT(metric_names); i++) {
        wf_suggestion_offer(&suggestion, metric_names[i]);
        if (wf_same(metric_names[i], name)) {
            options->metric = (wf_metric_kind)i;
            return true;
        }
    }
    return wf_suggestion_fail(&suggestion, "metric", err);
}

/* Checking */

static bool lists(const wf_method *method, const char *option)
{
    for (const char *const *own = method->options; *own; own++)
        if (wf_same(*own, option))
            return true;
    return false;
}

bool wf_infer_check_applies(const wf_method *method, const char *option, wf_error *err)
{
    for (int i = 0; i < WF_COUNT(methods) && !lists(method, option); i++)
        if (lists(methods[i], option))
            return wf_fail(err,
                           "%s has no effect with the method \"%s\"; leave it out, or give "
                           "method = \"%s\"",
                           option, method->name, methods[i]->name);
    return true;
}

static bool check_range(const char *name, int64_t value, int64_t low, int64_t high, wf_error *err)
{
    return (value >= low && value <= high) ||
           wf_fail(err, "%s is %" PRId64 ", but must be from %" PRId64 " to %s", name, value, low,
                   wf_format_count(high).text);
}

/* What the steps before the draws are called. */
static const char *warmup_name(const wf_method *method)
{
    return method->markov ? "warmup" : "steps";
}

static bool check_reals(const wf_infer_options *options, wf_error *err)
{
    if (!(options->target_accept > 0 && options->target_accept < 1))
        return wf_fail(err, "target_accept is %s, but must be above 0 and below 1; 0.8 is usual",
                       wf_format_real(options->target_accept).text);
    if (!(options->learning_rate > 0 && isfinite(options->learning_rate)))
        return wf_fail(err, "learning_rate is %s, but must be above 0; 0.1 is usual",
                       wf_format_real(options->learning_rate).text);
    return (options->init_radius >= 0 && isfinite(options->init_radius)) ||
           wf_fail(err, "init is %s, but a radius must be 0 or more; 2 is usual",
                   wf_format_real(options->init_radius).text);
}

bool wf_infer_check_options(const wf_infer_options *options, wf_error *err)
{
    const wf_method *method = options->method;
    if (options->batch_dim && options->batch_size == 0)
        return wf_fail(err, "batch_dim has no effect without batch_size; give that too");
    if (options->metric > WF_METRIC_DIAGONAL && options->warmup < FEWEST_TO_LEARN)
        return wf_fail(err, "the metric \"%s\" is learnt in warm-up; give a warmup of %d or more",
                       metric_names[options->metric], FEWEST_TO_LEARN);
    return check_reals(options, err) &&
           check_range("chains", options->chains, 1, method->markov ? MOST_CHAINS : 1, err) &&
           check_range(warmup_name(method), options->warmup, !method->markov, MOST_STEPS, err) &&
           check_range("draws", options->draws, 1, MOST_STEPS, err) &&
           check_range("max_depth", options->max_depth, 1, WF_NUTS_MAX_DEPTH, err) &&
           check_range("batch_size", options->batch_size, 0, INT32_MAX, err);
}

/* As a recipe's config */

json_t *wf_infer_save_options(const wf_infer_options *o, wf_error *err)
{
    json_t *config =
        json_pack("{sssIsIsIsfsssfsIss*sf}", "method", o->method->name, "chains",
                  (json_int_t)o->chains, warmup_name(o->method), (json_int_t)o->warmup, "max_depth",
                  (json_int_t)o->max_depth, "target_accept", o->target_accept, "metric",
                  metric_names[o->metric], "learning_rate", o->learning_rate, "batch_size",
                  (json_int_t)o->batch_size, "batch_dim", o->batch_dim, "init", o->init_radius);
    if (!config)
        wf_error_set(err, WF_FAILED, "out of memory");
    wf_error unused;
    for (void *at = json_object_iter(config); at;) {
        const char *key = json_object_iter_key(at);
        at = json_object_iter_next(config, at);
        if (!wf_infer_check_applies(o->method, key, &unused))
            json_object_del(config, key);
    }
    return config;
}

static bool load_config(json_t *config, wf_infer_options *o, wf_error *err)
{
    const char *method = wf_nuts_method.name;
    const char *metric = metric_names[o->metric];
    json_int_t whole[] = {1, 0, o->max_depth, 0};
    if (json_unpack(config, "{s?s}", "method", &method) == 0 &&
        !wf_infer_choose_method(o, method, err))
        return false;
    if (json_unpack(config, "{s?IsIs?Is?Is?Fs?ss?Fs?ss?F}", "chains", &whole[0],
                    warmup_name(o->method), &whole[1], "max_depth", &whole[2], "batch_size",
                    &whole[3], "target_accept", &o->target_accept, "metric", &metric,
                    "learning_rate", &o->learning_rate, "batch_dim", &o->batch_dim, "init",
                    &o->init_radius))
        return wf_fail(err, "the run's recipe lacks the settings of a sampler");
    o->chains = whole[0];
    o->warmup = whole[1];
    o->max_depth = whole[2];
    o->batch_size = whole[3];
    return wf_infer_choose_metric(o, metric, err);
}

bool wf_infer_read_options(const wf_recipe *recipe, wf_infer_options *options, wf_error *err)
{
    *options = wf_infer_defaults;
    if (!load_config(recipe->config, options, err))
        return false;
    if (options->warmup >= 0 && recipe->steps <= options->warmup)
        return wf_fail(
            err, "%" PRId64 " steps leave no draws after %" PRId64 " of %s; ask for more",
            recipe->steps, options->warmup, options->method->markov ? "warm-up" : "optimising");
    options->draws = recipe->steps - wf_max_i64(options->warmup, 0);
    options->seed = recipe->seed;
    options->name = recipe->name;
    return wf_infer_check_options(options, err);
}
