#include "src/nn/flows.h"

#include "src/data/dataset.h"
#include "src/graph/formulas.h"
#include "src/graph/scan.h"
#include "src/graph/variables.h"
#include "src/prob/inline.h"

#define EPSILON 1e-7
#define PARTS "shift_scale"

/* ActNorm */

typedef struct {
    wf_value *bias;
    wf_value *log_scale;
    wf_value *initialized;
} actnorm;

static actnorm actnorm_of(wf_graph *g, const wf_dist *d)
{
    const char *name = d->layer.name;
    const wf_shape *channels = WF_SHAPE(wf_shape_dim(&d->layer.along, d->layer.along.dims[0].name));
    wf_graph *model = wf_graph_outermost(g);
    const actnorm a = {
        wf_nn_filled_weight(model, name, "bias", channels, 0),
        wf_nn_filled_weight(model, name, "log_scale", channels, 0),
        wf_nn_variable(model, wf_format("%s/initialized", name).text, wf_scalar(model, 0), false),
    };
    const wf_phrase unused = wf_format("warning/the ActNorm '%s' is not initialised, as no data go "
                                       "forward through it; in a flow, use it :reversed()",
                                       name);
    wf_graph_export(model, unused.text, wf_eq(model, a.initialized, wf_scalar(model, 0)));
    return a;
}

static wf_phrase start_name(const wf_value *variable)
{
    return wf_format("start/%s", wf_value_name(variable));
}

static void export_start(wf_graph *g, const actnorm *a, wf_value *variable, wf_value *value)
{
    wf_graph_export(g, start_name(variable).text, wf_where(g, a->initialized, variable, value));
}

static void start_from(wf_graph *g, const wf_dist *d, const actnorm *a, wf_value *x)
{
    const wf_shape rest = wf_shape_minus(&x->shape, &d->layer.along);
    const wf_names others = wf_shape_names(&rest);
    wf_value *mean = wf_mean(g, x, &others);
    wf_value *spread = wf_sqrt(g, wf_mean(g, wf_square(g, wf_sub(g, x, mean)), &others));
    export_start(g, a, a->bias, wf_neg(g, mean));
    export_start(g, a, a->log_scale, wf_neg(g, wf_log(g, wf_offset(g, spread, EPSILON))));
    /* The mean of equal numbers is rounded, so their spread need not be 0. */
    wf_value *level = wf_eq(g, wf_max(g, x, &others), wf_min(g, x, &others));
    const wf_phrase notice =
        wf_format("notice/the ActNorm '%s' finds a '%s' that is constant in the first batch, and "
                  "scales it by up to 1e7; drop it, add noise, or raise batch_size",
                  d->layer.name, d->layer.along.dims[0].name);
    wf_graph_export(g, notice.text, wf_gt(g, level, a->initialized));
    export_start(g, a, a->initialized, wf_scalar(g, 1));
}

/* The log scale enters as a bias of each example, where K-FAC can see each one's gradient. Their
 * sum would say nothing of the curvature, as the start is just where it vanishes. */
static wf_value *log_scale_for(wf_graph *g, const actnorm *a, const wf_value *x)
{
    const wf_shape batch = wf_shape_only(&x->shape, WF_NAMES(WF_BATCH));
    return batch.rank ? wf_add(g, wf_fill(g, x->dtype, &batch, 0), a->log_scale) : a->log_scale;
}

static wf_constrained actnorm_forward(wf_graph *g, wf_value *x, const wf_dist *d)
{
    const actnorm a = actnorm_of(g, d);
    if (a.initialized && g == wf_graph_outermost(g) && x->shape.rank > 1 &&
        !wf_graph_exported(g, start_name(a.initialized).text) && wf_depends_on(x, NULL))
        start_from(g, d, &a, x);
    wf_value *log_slope = log_scale_for(g, &a, x);
    return (wf_constrained){wf_mul(g, wf_add(g, x, a.bias), wf_exp(g, log_slope)), log_slope};
}

static wf_constrained actnorm_inverse(wf_graph *g, wf_value *y, const wf_dist *d)
{
    const actnorm a = actnorm_of(g, d);
    wf_value *log_slope = wf_neg(g, log_scale_for(g, &a, y));
    return (wf_constrained){wf_sub(g, wf_mul(g, y, wf_exp(g, log_slope)), a.bias), log_slope};
}

static wf_moments actnorm_moments(wf_graph *g, const wf_dist *d)
{
    wf_value *log_slope = wf_reversible_forward(g, d, wf_scalar(g, 0)).log_jacobian;
    return wf_linear_moments(g, d, wf_exp(g, log_slope));
}

const wf_dist_family wf_actnorm_family = {
    .name = "actnorm",
    .moments = actnorm_moments,
    WF_MAP_ROW(actnorm),
};

/* The masked autoregressive flow */

wf_made_spec wf_maf_made(const wf_maf_settings *settings, wf_dim along)
{
    wf_made_spec spec = settings->made;
    spec.along = along;
    spec.channels = (wf_shape){0};
    spec.units = *WF_SHAPE({PARTS, 2});
    spec.silent = true;
    return spec;
}

static wf_made conditioner(wf_graph *g, const wf_dist *d)
{
    const wf_made_spec spec = wf_maf_made(d->layer.settings, d->layer.along.dims[0]);
    return wf_made_make(g, d->layer.name, &spec);
}

typedef struct {
    wf_value *shift;
    wf_value *log_scale;
} affine;

static wf_value *unit(wf_graph *g, wf_value *units, int index)
{
    return wf_reshape(g, wf_slice(g, units, PARTS, index, 1), WF_NAMES(PARTS), WF_SCALAR);
}

static affine condition(wf_graph *g, const wf_dist *d, const wf_made *made, wf_value *y)
{
    const double clamp = ((const wf_maf_settings *)d->layer.settings)->clamp;
    wf_value *units = wf_made_apply(g, made, y);
    affine a = {unit(g, units, 0), unit(g, units, 1)};
    if (clamp > 0)
        a.log_scale = wf_scale(g, wf_tanh(g, wf_scale(g, a.log_scale, 1 / clamp)), clamp);
    return a;
}

static wf_constrained maf_inverse(wf_graph *g, wf_value *y, const wf_dist *d)
{
    const wf_made made = conditioner(g, d);
    const affine a = condition(g, d, &made, y);
    wf_value *log_slope = wf_neg(g, a.log_scale);
    return (wf_constrained){wf_mul(g, wf_sub(g, y, a.shift), wf_exp(g, log_slope)), log_slope};
}

/* Pass k settles the entry of degree k. The later ones stay 0, so that none can overflow from
 * values that are not final. No scale depends on the last entry, so the last pass has them all. */
static wf_constrained maf_forward(wf_graph *g, wf_value *z, const wf_dist *d)
{
    const wf_made made = conditioner(g, d);
    const wf_dim passes = {"[pass]", made.spec.along.size};
    wf_value *zeros = wf_fill(g, wf_graph_real(g), &z->shape, 0);
    wf_scan *scan = wf_scan_begin(g, passes.name, false);
    if (!scan)
        return (wf_constrained){0};
    wf_graph *body = wf_scan_body(scan);
    wf_value *y = wf_scan_carry(scan, zeros);
    wf_scan_carry(scan, zeros);
    wf_value *due = wf_eq(body, made.masks.degrees[0], wf_scan_each(scan, wf_positions(g, passes)));
    const affine a = condition(body, d, &made, y);
    wf_value *entry = wf_add(body, wf_mul(body, z, wf_exp(body, a.log_scale)), a.shift);
    wf_value *next[] = {wf_broadcast(body, wf_where(body, due, entry, y), &z->shape),
                        wf_broadcast(body, a.log_scale, &z->shape)};
    wf_value *last[2];
    wf_scan_end(scan, next, NULL, 0, last, NULL);
    return (wf_constrained){last[0], last[1]};
}

const wf_dist_family wf_maf_family = {.name = "maf", .mixes = true, WF_MAP_ROW(maf)};
