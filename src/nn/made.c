#include "src/nn/made.h"

#include <inttypes.h>
#include <math.h>

#include "src/base/memory.h"
#include "src/graph/op.h"
#include "src/graph/variables.h"
#include "src/prob/transform.h"

static wf_phrase layer_name(const char *name, const wf_made_spec *spec, int layer)
{
    return layer < spec->depth ? wf_format("%s/hidden%d", name, layer + 1)
                               : wf_format("%s/out", name);
}

/* Degrees and masks */

/* 1 to positions - 1, over and over; 0 if there is one position. */
static wf_value *cycling_degrees(wf_graph *g, wf_dim dim, int64_t positions)
{
    const double period = (double)wf_max_i64(positions - 1, 1);
    wf_value *k = wf_real_range(g, dim);
    wf_value *cycles = wf_floor(g, wf_scale(g, wf_offset(g, k, 0.5), 1 / period));
    return wf_offset(g, wf_sub(g, k, wf_scale(g, cycles, period)), positions > 1);
}

/* From the least degree below, so that each unit has an input. */
static wf_value *random_degrees(wf_graph *g, const char *site, wf_dim dim, int64_t positions,
                                wf_value *below)
{
    wf_value *most = wf_scalar(g, (double)positions - 1);
    wf_value *least = wf_minimum(g, wf_min(g, below, NULL), most);
    wf_value *choices = wf_offset(g, wf_sub(g, most, least), 1);
    wf_value *drawn = wf_floor(g, wf_mul(g, choices, wf_uniform(g, site, WF_SHAPE(dim))));
    return wf_minimum(g, wf_add(g, least, drawn), most);
}

/* The degrees are the drawn ones themselves, unless they are `kept` in variables. */
static void set_degrees(wf_graph *g, const char *name, const wf_made_spec *spec, bool kept,
                        wf_value **degrees)
{
    wf_phrase site = wf_format("%s/degrees", name);
    wf_value *drawn = wf_permutation_of(g, &spec->order, spec->along, site.text);
    const bool is_random = spec->order.kind == WF_RANDOM_ORDER;
    degrees[0] = kept && is_random ? wf_nn_variable(g, site.text, drawn, false) : drawn;
    for (int i = 0; i < spec->depth; i++) {
        site = wf_format("%s/degrees", layer_name(name, spec, i).text);
        drawn = spec->random_hidden
                    ? random_degrees(g, site.text, spec->hidden[i], spec->along.size, drawn)
                    : cycling_degrees(g, spec->hidden[i], spec->along.size);
        degrees[i + 1] =
            kept && spec->random_hidden ? wf_nn_variable(g, site.text, drawn, false) : drawn;
    }
}

static wf_dim other_side(wf_graph *g, wf_dim dim)
{
    wf_error err;
    const char *name = wf_intern(wf_format("%s_out", dim.name).text, &err);
    if (!name)
        wf_graph_reject(g, &err);
    return (wf_dim){name ? name : dim.name, dim.size};
}

static void check_names(wf_graph *g, const wf_made_spec *spec)
{
    for (int i = 0; i < spec->depth; i++) {
        const char *name = spec->hidden[i].name;
        if (spec->hidden[i].size < 1)
            wf_graph_fail(g, "the hidden layer '%s' has no units", name);
        if (wf_same(name, spec->along.name) || (i > 0 && wf_same(name, spec->hidden[i - 1].name)))
            wf_graph_fail(g, "the hidden dimension '%s' needs a name of its own", name);
    }
}

static wf_made_masks make_masks(wf_graph *g, const char *name, const wf_made_spec *spec, bool kept)
{
    wf_made_masks m = {.to = spec->depth ? spec->along : other_side(g, spec->along)};
    check_names(g, spec);
    set_degrees(g, name, spec, kept, m.degrees);
    wf_value *last = wf_rename(g, m.degrees[0], WF_NAMES(spec->along.name), WF_NAMES(m.to.name));
    for (int i = 0; i <= spec->depth; i++) {
        const wf_dim from = i ? spec->hidden[i - 1] : spec->along;
        const bool is_hidden = i < spec->depth;
        wf_value *mask =
            is_hidden ? wf_ge(g, m.degrees[i + 1], m.degrees[i]) : wf_gt(g, last, m.degrees[i]);
        m.masks[i] = wf_broadcast(g, mask, WF_SHAPE(from, is_hidden ? spec->hidden[i] : m.to));
    }
    return m;
}

wf_made_masks wf_made_make_masks(wf_graph *g, const char *name, const wf_made_spec *spec)
{
    return make_masks(g, name, spec, true);
}

wf_value *wf_made_reaches(wf_graph *g, const wf_made_spec *spec, const wf_made_masks *masks)
{
    wf_value *reaches = masks->masks[0];
    for (int i = 1; i <= spec->depth; i++) {
        wf_value *next = masks->masks[i];
        if (i == spec->depth)
            next = wf_rename(g, next, WF_NAMES(spec->along.name),
                             WF_NAMES(other_side(g, spec->along).name));
        reaches = wf_sign(g, wf_dot(g, reaches, next, WF_NAMES(spec->hidden[i - 1].name)));
    }
    return reaches;
}

wf_phrase wf_made_warning(const char *name, const wf_made_spec *spec)
{
    for (int i = 0; i < spec->depth; i++)
        if (spec->hidden[i].size < spec->along.size - 1)
            return wf_format("'%s' has a hidden layer of width %" PRId64 ", so some of its %" PRId64
                             " inputs reach no output; a width of %" PRId64 " would link all",
                             name, spec->hidden[i].size, spec->along.size, spec->along.size - 1);
    return (wf_phrase){""};
}

/* The network */

static bool layer_shapes(const wf_made *made, int layer, wf_shape *kernel, wf_shape *to,
                         wf_error *err)
{
    const wf_made_spec *spec = &made->spec;
    const bool is_last = layer == spec->depth;
    *kernel = *WF_SHAPE(layer ? spec->hidden[layer - 1] : spec->along);
    *to = *WF_SHAPE(is_last ? made->masks.to : spec->hidden[layer]);
    return (layer > 0 || wf_shape_extend(kernel, &spec->channels, err)) &&
           (!is_last || wf_shape_extend(to, &spec->units, err)) && wf_shape_extend(kernel, to, err);
}

static void add_layer(wf_graph *g, wf_made *made, const char *name, int layer, wf_value *first_mask)
{
    wf_shape shape;
    wf_shape to;
    wf_error err;
    if (!layer_shapes(made, layer, &shape, &to, &err)) {
        wf_graph_reject(g, &err);
        return;
    }
    const wf_phrase weight = wf_format("%s/weight", name);
    const wf_shape from = wf_shape_minus(&shape, &to);
    const double limit = sqrt(6 / (double)(wf_shape_count(&from) + wf_shape_count(&to)));
    wf_value *centred = wf_offset(g, wf_uniform(g, weight.text, &shape), -0.5);
    wf_value *start = made->spec.silent && layer == made->spec.depth
                          ? wf_fill(g, wf_graph_real(g), &shape, 0)
                          : wf_mul(g, wf_scale(g, centred, 2 * limit), first_mask);
    made->kernels[layer] =
        wf_mul(g, wf_nn_variable(g, weight.text, start, true), made->masks.masks[layer]);
    made->biases[layer] = wf_nn_filled_weight(g, name, "bias", &to, 0);
}

wf_made wf_made_make(wf_graph *g, const char *name, const wf_made_spec *spec)
{
    wf_made made = {*spec, make_masks(g, name, spec, true)};
    const wf_made_masks first = make_masks(g, name, spec, false);
    for (int i = 0; i <= spec->depth; i++)
        add_layer(g, &made, layer_name(name, spec, i).text, i, first.masks[i]);
    const wf_phrase warning = wf_made_warning(name, spec);
    wf_graph *model = wf_graph_outermost(g);
    if (warning.text[0])
        wf_graph_export(model, wf_format("notice/%s", warning.text).text, wf_scalar(model, 1));
    return made;
}

wf_value *wf_made_apply(wf_graph *g, const wf_made *made, wf_value *x)
{
    const wf_made_spec *spec = &made->spec;
    for (int i = 0; x && made->kernels[i] && made->biases[i]; i++) {
        const wf_shape from = wf_shape_minus(&made->kernels[i]->shape, &made->biases[i]->shape);
        const wf_names summed = wf_shape_names(&from);
        const wf_shape taken = wf_shape_common(&made->biases[i]->shape, &x->shape);
        if (taken.rank > 0)
            return wf_graph_fail(g, "it makes the dimension '%s', which its input has already",
                                 taken.dims[0].name);
        x = wf_add(g, wf_dot(g, x, made->kernels[i], &summed), made->biases[i]);
        if (i == spec->depth)
            return wf_rename(g, x, WF_NAMES(made->masks.to.name), WF_NAMES(spec->along.name));
        if (spec->activation)
            x = spec->activation(g, x);
    }
    return NULL;
}
