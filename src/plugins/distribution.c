#include "src/plugins/distribution.h"

#include "src/graph/build.h"
#include "src/plugins/adapter.h"
#include "src/plugins/formula.h"
#include "src/plugins/op.h"

typedef struct {
    wf_dist_family row;
    const weft_distribution *given;
    weft_input inputs[WF_MAX_DIST_ARGS + 2]; /* of those ops: the value, then the parameters */
    const wf_plugin_op *density;
    const wf_plugin_op *draw;
} family;

const weft_distribution *wf_plugin_distribution_of(const wf_dist_family *row)
{
    return ((const family *)row)->given;
}

static const family *family_of(const wf_dist *d)
{
    return (const family *)d->family;
}

/* NULL if the plugin has no such formula. `x` is NULL for one of the parameters alone. */
static wf_value *build(wf_graph *g, weft_formula *given, const char *what, wf_value *x,
                       const wf_dist *d)
{
    if (!given)
        return NULL;
    weft_value *in[WF_MAX_DIST_ARGS + 1] = {wf_lend_value(x)};
    for (int i = 0; i < WF_MAX_DIST_ARGS; i++)
        in[i + 1] = wf_lend_value(d->args[i]);
    wf_formula formula = wf_formula_begin(g, wf_graph_real(g), "", &(wf_names){0});
    weft_value *result = given(&formula.face, x ? in : in + 1);
    if (!result)
        wf_graph_fail(g, "its formula gives NULL");
    return wf_formula_end(&formula, result, what, d->family->name);
}

static wf_value *log_density(wf_graph *g, wf_value *x, const wf_dist *d)
{
    const family *f = family_of(d);
    if (!f->density)
        return build(g, f->given->log_density, "log density", x, d);
    wf_value *in[WF_MAX_PLUGIN_INPUTS] = {x};
    memcpy(in + 1, d->args, sizeof d->args);
    return wf_plugin_op_apply(g, f->density, in, &(wf_names){0});
}

static wf_value *log_cdf(wf_graph *g, wf_value *x, const wf_dist *d)
{
    return x ? build(g, family_of(d)->given->log_cdf, "log_cdf", x, d) : NULL;
}

static wf_value *log_survival(wf_graph *g, wf_value *x, const wf_dist *d)
{
    return x ? build(g, family_of(d)->given->log_survival, "log_survival", x, d) : NULL;
}

static wf_value *quantile(wf_graph *g, wf_value *p, const wf_dist *d)
{
    return p ? build(g, family_of(d)->given->quantile, "quantile", p, d) : NULL;
}

static wf_value *draw(wf_graph *g, const char *site, const wf_shape *shape, const wf_dist *d)
{
    const family *f = family_of(d);
    return f->draw ? wf_plugin_op_draw(g, f->draw, site, shape, d->args)
                   : wf_broadcast(g, quantile(g, wf_uniform(g, site, shape), d), shape);
}

static wf_moments moments(wf_graph *g, const wf_dist *d)
{
    const weft_distribution *given = family_of(d)->given;
    wf_moments of = {0};
    of.mean = build(g, given->mean, "mean", NULL, d);
    of.mode = build(g, given->mode, "mode", NULL, d);
    of.variance = build(g, given->variance, "variance", NULL, d);
    of.entropy = build(g, given->entropy, "entropy", NULL, d);
    return of;
}

static const wf_domain domains[] = {
    [WEFT_REAL] = WF_DOMAIN_REAL,
    [WEFT_POSITIVE] = WF_DOMAIN_POSITIVE,
    [WEFT_NON_NEGATIVE] = WF_DOMAIN_NON_NEGATIVE,
    [WEFT_UNIT] = WF_DOMAIN_UNIT,
    [WEFT_COUNT] = WF_DOMAIN_COUNT,
    [WEFT_BINARY] = WF_DOMAIN_BINARY,
};

static bool read_parameters(family *f, wf_error *err)
{
    const weft_input *parameters = f->given->parameters;
    int count = 0;
    if (!wf_check_plugin_inputs(parameters, "parameter", WF_MAX_DIST_ARGS, &count, err))
        return false;
    for (int i = 0; i < count; i++) {
        if (parameters[i].dims && parameters[i].dims[0])
            return wf_fail(err,
                           "its parameter '%s' has dims, but must be one number for each value",
                           parameters[i].name);
        f->inputs[i + 1] = parameters[i];
        f->row.args[i].name = parameters[i].name;
        f->row.args[i].domain = domains[parameters[i].domain];
        f->row.args[i].example = parameters[i].example;
    }
    const char *const bounds[] = {f->row.low, f->row.high};
    for (int i = 0; i < WF_COUNT(bounds); i++)
        if (bounds[i] && wf_dist_arg_index(&f->row, bounds[i]) < 0)
            return wf_fail(err, "it is bounded by '%.80s', which is none of its parameters",
                           bounds[i]);
    return true;
}

/* Two bounds must leave some room between them. */
static wf_requirement require_room(wf_graph *g, const wf_dist *d)
{
    wf_value *low = d->args[wf_dist_arg_index(d->family, d->family->low)];
    wf_value *high = d->args[wf_dist_arg_index(d->family, d->family->high)];
    return (wf_requirement){high,
                            wf_dist_is_discrete(d) ? wf_ge(g, high, low) : wf_gt(g, high, low),
                            d->family->high, "above the lower bound", WF_DOMAIN_OTHER};
}

static bool check_functions(const weft_distribution *given, wf_error *err)
{
    if (!given->log_density == !given->log_density_at)
        return wf_fail(err, "it needs either log_density or log_density_at, but has %s",
                       given->log_density ? "both" : "neither");
    if (given->slopes && given->log_density)
        return wf_fail(err, "slopes go only with log_density_at; a formula needs none");
    return given->draw || given->quantile ||
           wf_fail(err, "it needs `draw` or `quantile`, or else nothing can be drawn from it");
}

static bool add_ops(wf_plugin *plugin, family *f, wf_error *err)
{
    const weft_distribution *given = f->given;
    const bool discrete = given->support >= WEFT_COUNT;
    f->inputs[0] = (weft_input){"the_value", given->support, discrete ? 1 : 0.5};
    wf_plugin_op part = {
        .form = {.name = given->name, .help = given->help, .inputs = f->inputs},
        .draw = given->draw,
        .guarded = true,
        .low = given->low ? wf_dist_arg_index(&f->row, given->low) + 1 : 0,
        .high = given->high ? wf_dist_arg_index(&f->row, given->high) + 1 : 0,
    };
    if (given->draw)
        f->draw = wf_adapt_part(plugin, part, "draw", err);
    if (given->draw && !f->draw)
        return false;
    part.draw = NULL;
    part.form.function = given->log_density_at;
    part.form.slopes = given->slopes;
    if (given->log_density_at)
        f->density = wf_adapt_part(plugin, part, "log_density", err);
    return !given->log_density_at || f->density;
}

bool wf_adapt_distribution(wf_plugin *plugin, const weft_distribution *given, wf_error *err)
{
    family *f = wf_arena_alloc(&plugin->memory, 1, sizeof *f, err);
    if (!f || !wf_check_plugin_range("support", given->support, WEFT_REAL, WEFT_BINARY, err))
        return false;
    f->given = given;
    f->row = (wf_dist_family){
        .name = given->name,
        .help = given->help,
        .support = domains[given->support],
        .low = given->low,
        .high = given->high,
        .require = given->low && given->high ? require_room : NULL,
        .log_density = log_density,
        .draw = draw,
        .moments = moments,
        .log_cdf = given->log_cdf ? log_cdf : NULL,
        .log_survival = given->log_survival ? log_survival : NULL,
        .quantile = given->quantile ? quantile : NULL,
    };
    return read_parameters(f, err) && check_functions(given, err) &&
           wf_plugin_list_row(plugin, wf_dist_families(), f, given->help, err) &&
           add_ops(plugin, f, err);
}
