/* A network's layers as a table. */
#include <inttypes.h>

#include "src/models/network_parts.h"

enum { NAME, KIND, RESULT, WEIGHTS, SIZE, COLUMNS };

typedef struct {
    wf_phrase cells[COLUMNS];
} row;

/* The table is walked twice: without `text` to find the widths, and with it to write the rows. */
typedef struct {
    const wf_network *net;
    wf_text *text;
    int widths[COLUMNS];
} table;

static void add_row(table *t, const row *r)
{
    int last = COLUMNS - 1;
    while (last > 0 && !r->cells[last].text[0])
        last--;
    for (int c = 0; c <= last; c++) {
        const char *cell = r->cells[c].text;
        if (!t->text)
            t->widths[c] = (int)wf_max_i64(t->widths[c], (int64_t)strlen(cell));
        else if (c == SIZE)
            wf_text_add(t->text, "  %*s", t->widths[c], cell);
        else
            wf_text_add(t->text, "%s%-*s", c ? "  " : "\n  ", c < last ? t->widths[c] : 0, cell);
    }
}

/* The layer with the longest name that the variable is under, or NULL. */
static const wf_layer_note *owner_of(const wf_network *net, const char *name)
{
    const wf_layer_note *owner = NULL;
    for (int64_t i = 0; i < net->layers.count; i++) {
        const wf_layer_note *layer = &net->layers.items[i];
        if (wf_name_is_under(name, layer->name) &&
            (!owner || strlen(layer->name) > strlen(owner->name)))
            owner = layer;
    }
    return owner;
}

/* "weight 3x4, frozen" */
static wf_phrase describe_variable(const wf_network *net, const wf_value *x, const char *layer)
{
    const char *name = wf_value_name(x);
    const char *part = name + strlen(layer);
    wf_phrase cell = wf_format("%s", *part ? part + 1 : "value");
    for (int d = 0; d < x->shape.rank; d++)
        cell = wf_format("%s%s%" PRId64, cell.text, d ? "x" : " ", x->shape.dims[d].size);
    return wf_format("%s%s%s", cell.text, wf_value_is_trainable(x) ? "" : ", state",
                     wf_network_is_frozen(net, name) ? ", frozen" : "");
}

static void add_layer(table *t, const wf_layer_note *layer)
{
    const wf_graph *g = t->net->g;
    const wf_shape result = wf_shape_without(&layer->result, WF_NAMES(WF_BATCH));
    row r = {{wf_format("%s", layer->name), wf_format("%s", layer->kind), wf_shape_text(&result)}};
    if (layer->uses > 1)
        r.cells[KIND] = wf_format("%s x%d", layer->kind, layer->uses);
    for (int id = 0; id < wf_graph_node_count(g); id++) {
        const wf_value *x = wf_graph_node(g, id)->outputs;
        if (!wf_value_is_variable(x) || owner_of(t->net, wf_value_name(x)) != layer)
            continue;
        r.cells[WEIGHTS] = describe_variable(t->net, x, layer->name);
        r.cells[SIZE] = wf_format_count(wf_shape_count(&x->shape));
        add_row(t, &r);
        r = (row){0};
    }
    if (r.cells[NAME].text[0])
        add_row(t, &r);
}

static void add_rows(table *t)
{
    add_row(t, &(row){{{"layer"}, {"kind"}, {"result"}, {"weights"}, {"size"}}});
    for (int64_t i = 0; i < t->net->layers.count; i++)
        add_layer(t, &t->net->layers.items[i]);
}

wf_network_sizes wf_network_measure(const wf_network *net)
{
    wf_network_sizes sizes = {0};
    for (int id = 0; id < wf_graph_node_count(net->g); id++) {
        const wf_value *x = wf_graph_node(net->g, id)->outputs;
        if (!wf_value_is_variable(x) || wf_same(wf_value_name(x), WF_LAST_STEP))
            continue;
        const int64_t count = wf_shape_count(&x->shape);
        if (!wf_value_is_trainable(x))
            sizes.state += count;
        else if (wf_network_is_frozen(net, wf_value_name(x)))
            sizes.frozen += count;
        else
            sizes.trained += count;
    }
    return sizes;
}

void wf_network_describe(const wf_network *net, wf_text *text)
{
    const wf_network_sizes sizes = wf_network_measure(net);
    wf_text_add(text, "network of %s parameter%s", wf_format_count(sizes.trained).text,
                sizes.trained == 1 ? "" : "s");
    if (sizes.frozen > 0)
        wf_text_add(text, ", and %s frozen", wf_format_count(sizes.frozen).text);
    for (int i = 0; i < net->form.count; i++) {
        const wf_field *field = &net->form.fields[i];
        wf_text_add(text, "%s%s", i ? ", " : ", on ", field->name);
        if (field->shape.rank > 0)
            wf_text_add(text, " %s", wf_shape_text(&field->shape).text);
    }
    table t = {net};
    add_rows(&t);
    t.text = text;
    if (net->layers.count > 0)
        add_rows(&t);
}
