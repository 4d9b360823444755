/* What a network's function can say while it is traced. */
#include "src/models/network_parts.h"

#include <stdlib.h>

#include "src/graph/op.h"
#include "src/models/family.h"
#include "src/models/freezing.h"

/* It leaves room, in a wf_phrase, for a layer's parts and an optimizer's prefixes. */
enum { LONGEST_NAME = 120, LONGEST_WARNING = 240 };

wf_network *wf_network_new(const wf_network_setup *setup, bool training, wf_error *err)
{
    wf_network *net = wf_alloc_array(1, sizeof *net, err);
    if (!net)
        return NULL;
    *net = (wf_network){wf_graph_new(setup->real, err), *setup->form, setup->batch_size, training,
                        .scope = ""};
    if (!net->g) {
        free(net);
        return NULL;
    }
    wf_graph_round(net->g, setup->rounded);
    return net;
}

void wf_network_free(wf_network *net)
{
    if (!net)
        return;
    wf_graph_free(net->g);
    free(net->layers.items);
    free(net->frozen.items);
    free(net->sites.items);
    free(net->starts.items);
    free(net->units.items);
    free(net);
}

wf_graph *wf_network_graph(const wf_network *net)
{
    return net->g;
}

bool wf_network_training(const wf_network *net)
{
    return net->training;
}

const wf_form *wf_network_form(const wf_network *net)
{
    return &net->form;
}

static wf_value *as_real(const wf_network *net, wf_value *x)
{
    return wf_cast(net->g, x, wf_graph_real(net->g));
}

wf_value *wf_network_field(wf_network *net, int index)
{
    const wf_field *field = &net->form.fields[index];
    wf_shape shape = {1, {{WF_BATCH, net->batch_size}}};
    wf_error err = {0};
    if (!wf_shape_extend(&shape, &field->shape, &err))
        return wf_graph_fail(net->g, "the field '%s': %s", field->name, err.message);
    wf_value *x = wf_input(net->g, field->name, field->dtype, &shape);
    return wf_dtype_is_real(field->dtype) ? as_real(net, x) : x;
}

const wf_dim *wf_network_levels(const wf_network *net, const wf_value *x)
{
    const int index = wf_value_is_input(x) && x->node->graph == net->g
                          ? wf_form_find(&net->form, wf_value_name(x))
                          : -1;
    const wf_dim *levels = index >= 0 ? &net->form.fields[index].levels : NULL;
    return levels && levels->name ? levels : NULL;
}

wf_value *wf_network_step(wf_network *net)
{
    wf_graph *g = net->g;
    wf_value *last = wf_variable(g, WF_LAST_STEP, wf_scalar(g, 0), false);
    net->reads_step = true;
    if (!net->training)
        return last;
    wf_value *step = as_real(net, wf_input(g, WF_TRAINING_STEP, WF_FLOAT64, WF_SCALAR));
    wf_nn_update(g, last, step);
    return step;
}

/* Names */

static const char *keep_name(wf_network *net, const char *name)
{
    wf_error err = {0};
    const char *kept = wf_intern(name, &err);
    if (!kept)
        wf_graph_reject(net->g, &err);
    return kept;
}

/* The trainer and the optimizers keep their own variables and inputs under these. */
static bool is_reserved(const char *name)
{
    return wf_name_is_under(name, "optimizer") || wf_name_is_under(name, "training") ||
           wf_name_is_under(name, "scratch");
}

const char *wf_network_name(wf_network *net, const char *name)
{
    const bool whole = name[0] == '/' || !net->scope[0];
    const wf_phrase full =
        whole ? wf_format("%s", name + (name[0] == '/')) : wf_format("%s/%s", net->scope, name);
    if (strlen(full.text) > LONGEST_NAME)
        wf_graph_fail(net->g,
                      "the name '%.40s...' is too long; with its scopes it may have %d bytes",
                      full.text, LONGEST_NAME);
    else if (!full.text[0] || full.text[0] == '/' || strstr(full.text, "//") ||
             wf_ends_with(full.text, "/"))
        wf_graph_fail(net->g, "the name '%s' has an empty part", name);
    else if (is_reserved(full.text))
        wf_graph_fail(net->g, "the trainer keeps the name '%s' for itself; choose another",
                      full.text);
    else
        return keep_name(net, full.text);
    return NULL;
}

const char *wf_network_scope(wf_network *net, const char *scope)
{
    const char *replaced = net->scope;
    net->scope = scope;
    return replaced;
}

const char *wf_network_site(wf_network *net, const char *name)
{
    int uses = 1;
    for (int64_t i = 0; i < net->sites.count; i++)
        uses += wf_same(net->sites.items[i], name);
    name = keep_name(net, name);
    wf_error err = {0};
    if (name && !wf_list_add(&net->sites, name, &err))
        wf_graph_reject(net->g, &err);
    return name && uses > 1 ? keep_name(net, wf_format("%s#%d", name, uses).text) : name;
}

/* Layers and weights */

void wf_network_note_layer(wf_network *net, const char *name, const char *kind, wf_value *result)
{
    if (!result)
        return;
    for (int64_t i = 0; i < net->layers.count; i++) {
        wf_layer_note *known = &net->layers.items[i];
        if (wf_same(known->name, name) && wf_same(known->kind, kind)) {
            known->uses++;
            return;
        }
    }
    const wf_layer_note note = {keep_name(net, name), kind, result->shape, 1};
    wf_error err = {0};
    if (note.name && !wf_list_add(&net->layers, note, &err))
        wf_graph_reject(net->g, &err);
}

void wf_network_freeze(wf_network *net, const char *name)
{
    const char *kept = keep_name(net, name);
    wf_error err = {0};
    if (kept && !wf_list_add(&net->frozen, kept, &err))
        wf_graph_reject(net->g, &err);
}

bool wf_network_is_frozen(const wf_network *net, const char *name)
{
    for (int64_t i = 0; i < net->frozen.count; i++)
        if (wf_freezes(net->frozen.items[i], name))
            return true;
    return false;
}

void wf_network_start_at(wf_network *net, wf_value *variable, wf_value *initial)
{
    if (!variable || !initial)
        return;
    if (!wf_shape_covers(&variable->shape, &initial->shape)) {
        wf_graph_fail(net->g, "'%s' is %s, but its first value is %s", wf_value_name(variable),
                      wf_shape_text(&variable->shape).text, wf_shape_text(&initial->shape).text);
        return;
    }
    initial = wf_cast(net->g, wf_graph_lift(initial), variable->dtype);
    const wf_value_pair start = {variable, wf_broadcast(net->g, initial, &variable->shape)};
    wf_error err = {0};
    if (start.value && !wf_list_add(&net->starts, start, &err))
        wf_graph_reject(net->g, &err);
}

/* Results */

/* `x`, if it is a value of the network's own graph and not of a scan's body. */
static wf_value *outside_scans(wf_network *net, const char *name, wf_value *x)
{
    if (x && x->node->graph != net->g)
        return wf_graph_fail(net->g,
                             "'%s' is a value of one turn of a scan; emit it from the scan's "
                             "function, and use it afterwards",
                             name);
    return x;
}

static void export_once(wf_network *net, const char *prefix, const char *name, wf_value *x)
{
    const wf_phrase full = wf_format("%s%s", prefix, name);
    const wf_value *known = wf_graph_exported(net->g, full.text);
    if (known && known != x)
        wf_graph_fail(net->g, "the name '%s' is used for two different values", name);
    wf_graph_export(net->g, full.text, x);
}

void wf_network_log(wf_network *net, const char *name, wf_value *x)
{
    if (wf_same(name, "loss") || wf_same(name, "grad_norm") || wf_name_is_under(name, "eval"))
        wf_graph_fail(net->g, "the trainer logs '%s' itself; choose another name", name);
    x = as_real(net, outside_scans(net, name, x));
    if (!x)
        return;
    const wf_shape others = wf_shape_without(&x->shape, WF_NAMES(WF_BATCH));
    const wf_names names = wf_shape_names(&others);
    export_once(net, "metric/", name, others.rank > 0 ? wf_mean(net->g, x, &names) : x);
}

static void add_loss(wf_network *net, wf_value **total, const char *name, wf_value *loss)
{
    loss = as_real(net, outside_scans(net, name ? name : "loss", loss));
    if (!loss)
        return;
    const wf_shape others = wf_shape_without(&loss->shape, WF_NAMES(WF_BATCH));
    if (others.rank > 0) {
        wf_graph_fail(net->g,
                      "%s is %s, but must be one number, or one an example; reduce it, as with "
                      ":sum(\"%s\") or :mean(\"%s\")",
                      name ? wf_format("the loss '%s'", name).text : "the loss",
                      wf_shape_text(&loss->shape).text, others.dims[0].name, others.dims[0].name);
        return;
    }
    if (name)
        wf_network_log(net, name, loss);
    wf_value *sum = *total ? wf_add(net->g, *total, loss) : loss;
    *total = sum ? sum : *total;
}

void wf_network_task_loss(wf_network *net, const char *name, wf_value *loss)
{
    add_loss(net, &net->task_loss, name, loss);
}

void wf_network_extra_loss(wf_network *net, const char *name, wf_value *loss)
{
    add_loss(net, &net->extra_loss, name, loss);
}

void wf_network_note_units(wf_network *net, wf_value *loss, wf_value *units)
{
    wf_error err = {0};
    if (loss && units && !wf_list_add(&net->units, ((wf_value_pair){loss, units}), &err))
        wf_graph_reject(net->g, &err);
}

void wf_network_output(wf_network *net, const char *name, wf_value *x)
{
    x = outside_scans(net, name, x);
    if (x && !net->training)
        export_once(net, WF_OUTPUT_PREFIX, name, x);
}

void wf_network_warn(wf_network *net, const char *text, wf_value *condition)
{
    if (strlen(text) > LONGEST_WARNING)
        wf_graph_fail(net->g, "a warning may have %d bytes at most", LONGEST_WARNING);
    condition = as_real(net, outside_scans(net, "the warning's condition", condition));
    if (!condition || !net->training)
        return;
    const wf_phrase name = wf_format("warning/%s", text);
    wf_value *known = wf_graph_exported(net->g, name.text);
    wf_value *most = wf_max(net->g, condition, NULL);
    wf_graph_export(net->g, name.text, known ? wf_maximum(net->g, known, most) : most);
}
