/* A graph is read in two sweeps, forwards for what each value is and backwards for what its
 * gradient comes from. A scan that uses weights is then built again, with its body read in the same
 * way: it emits each layer's input, and adds to the layer's output a slice of a probe, which is all
 * zeros. The gradient of that probe is the gradient at the output, in every turn. */
#include "src/optim/kfac/sites.h"

#include "src/graph/build.h"
#include "src/graph/copy.h"
#include "src/graph/keep.h"
#include "src/graph/ops/rows.h"
#include "src/graph/ops/scan.h"
#include "src/graph/ragged.h"
#include "src/graph/scan.h"

/* The outermost graph, or the body of a scan. */
typedef struct level {
    wf_copy copy; /* the outermost graph is copied into itself */
    wf_traits *traits;
    wf_value **probes; /* by the id of a value of a body: what it is to have added, if anything */
    wf_sites *sites;
    struct level *outer;
    wf_scan *scan; /* the new one, of a body */
    wf_dim turns;
} level;

/* Forwards */

static bool passes_gradient(const wf_node *node, int input)
{
    return wf_node_reads(node, input) && !(node->op->flags & WF_OP_FLAT) &&
           wf_dtype_is_real(node->inputs[input]->dtype);
}

static bool is_op(const wf_node *node, const char *name)
{
    return wf_same(node->op->name, name);
}

/* A weight times a constant is still that weight, to a layer. */
static void follow_product(const level *l, const wf_node *node, wf_traits *y)
{
    for (int i = 0; i < 2; i++) {
        const wf_traits *x = &l->traits[node->inputs[i]->id];
        const wf_value *factor = node->inputs[1 - i];
        const bool is_number = is_op(factor->node, "fill");
        if (!x->weight || y->varies || l->traits[factor->id].learns ||
            (factor->shape.rank == 0 && !is_number))
            continue;
        *y = *x;
        y->gain *= is_number ? factor->node->attrs[2].real : 1;
    }
}

static void follow_weight(const level *l, const wf_node *node, wf_traits *y)
{
    const wf_value *first = node->inputs[0];
    const wf_traits *x = &l->traits[first->id];
    if (is_op(node, "mul"))
        follow_product(l, node, y);
    else if (is_op(node, "rename") || is_op(node, "broadcast") || is_op(node, "identity"))
        *y = *x;
    if (y->weight && node->outputs->shape.rank != y->names.count)
        y->weight = NULL;
    for (int i = 0; y->weight && is_op(node, "rename") && i < y->names.count; i++) {
        const int position = wf_shape_find(&first->shape, x->names.names[i]);
        y->names.names[i] = node->outputs->shape.dims[position].name;
    }
}

static wf_traits traits_of(const level *l, const wf_node *node)
{
    wf_value *y = node->outputs;
    if (wf_value_is_trainable(y))
        return (wf_traits){y, wf_shape_names(&y->shape), .gain = 1, .learns = true};
    wf_traits traits = {.varies = node->op == &wf_op_input || node->op->flags & WF_OP_RANDOM};
    for (int i = 0; i < node->input_count; i++) {
        const wf_traits *x = &l->traits[node->inputs[i]->id];
        traits.varies |= x->varies && wf_node_reads(node, i);
        traits.learns |= x->learns && passes_gradient(node, i);
    }
    if (traits.learns)
        follow_weight(l, node, &traits);
    return traits;
}

/* The inputs of a body have been given their traits. */
static void sweep_forwards(const level *l)
{
    for (int id = 0; id < wf_graph_node_count(l->copy.from); id++) {
        const wf_node *node = wf_graph_node(l->copy.from, id);
        if (l->outer && node->op == &wf_op_input)
            continue;
        const wf_traits traits = traits_of(l, node);
        for (int i = 0; i < node->output_count; i++)
            l->traits[node->outputs[i].id] = traits;
    }
}

/* Backwards */

static wf_reach reach_of(const level *l, const wf_node *node)
{
    wf_reach reach = WF_REACHES_NOTHING;
    for (int i = 0; i < node->output_count; i++)
        if (l->traits[node->outputs[i].id].reach > reach)
            reach = l->traits[node->outputs[i].id].reach;
    return reach;
}

static void add_reader(const level *l, const wf_value *x, const wf_node *reader, wf_reach reach)
{
    wf_traits *traits = &l->traits[x->id];
    const bool regularises = reach == WF_REACHES_LOSS && !traits->varies && x->shape.rank == 0;
    if (!traits->learns || regularises)
        return;
    traits->reach = reach > traits->reach ? reach : traits->reach;
    traits->readers++;
    traits->reader = reader;
}

static bool holds_loss(const wf_node *node)
{
    wf_loss loss;
    if (node->op != &wf_op_scan)
        return wf_loss_read(node, &loss);
    const wf_graph *body = wf_scan_form_of(node).body;
    for (int id = 0; id < wf_graph_node_count(body); id++)
        if (holds_loss(wf_graph_node(body, id)))
            return true;
    return false;
}

static void sweep_backwards(const level *l)
{
    for (int id = wf_graph_node_count(l->copy.from) - 1; id >= 0; id--) {
        const wf_node *node = wf_graph_node(l->copy.from, id);
        const wf_reach reach = reach_of(l, node);
        const bool has_loss = reach != WF_REACHES_NOTHING && holds_loss(node);
        for (int i = 0; reach != WF_REACHES_NOTHING && i < node->input_count; i++) {
            const bool predicts = has_loss && (i == 0 || node->op == &wf_op_scan);
            if (passes_gradient(node, i))
                add_reader(l, node->inputs[i], node, predicts ? WF_REACHES_LIKELIHOOD : reach);
        }
    }
}

/* Sites */

/* Whether the turns of the scans around can be put in front of a value. */
static bool can_stack(const level *l, const wf_value *x)
{
    int rank = x ? x->shape.rank : 0;
    for (; x && l->outer; l = l->outer)
        if (++rank > WF_MAX_RANK || wf_shape_find(&x->shape, l->turns.name) >= 0 ||
            wf_ragged_of(x).counts)
            return false;
    return true;
}

/* Returns this level's slice of a new probe, and sets `whole` to the probe itself. */
static wf_value *new_probe(const level *l, wf_dtype dtype, const wf_shape *shape, wf_value **whole)
{
    wf_graph *g = l->copy.to;
    if (!l->outer)
        return *whole = wf_identity(g, wf_fill(g, dtype, shape, 0));
    wf_shape stacked = {shape->rank + 1, {l->turns}};
    memcpy(stacked.dims + 1, shape->dims, (size_t)shape->rank * sizeof *shape->dims);
    return wf_scan_each(l->scan, new_probe(l->outer, dtype, &stacked, whole));
}

/* A value of the outermost graph that has the gradient of `x`, once this level has been copied. */
static wf_value *watch(const level *l, wf_value *x)
{
    if (!x || !l->outer)
        return x;
    wf_value *whole = NULL;
    wf_value *slice = new_probe(l, x->dtype, &x->shape, &whole);
    wf_value **probe = &l->probes[x->id];
    *probe = *probe ? wf_add(l->copy.to, *probe, slice) : slice;
    return whole;
}

static bool is_captured(const wf_node *node, int input)
{
    if (node->op != &wf_op_scan)
        return false;
    const wf_scan_form form = wf_scan_form_of(node);
    return input >= form.carries + form.scanned;
}

static bool note_weight(const level *l, const wf_node *node, int input, wf_error *err)
{
    const wf_traits *x = &l->traits[node->inputs[input]->id];
    if (!x->weight || !passes_gradient(node, input) || is_captured(node, input) ||
        l->traits[node->outputs->id].weight)
        return true;
    const wf_reach reach = holds_loss(node) ? x->reach : reach_of(l, node);
    const wf_site generic = {x->weight, x->names, x->gain, reach, WF_BLOCK_GENERIC};
    wf_site site = generic;
    wf_site_match(l->traits, node, input, &site);
    if (!can_stack(l, site.a) || !can_stack(l, site.s))
        site = generic;
    site.s = watch(l, site.s);
    return wf_list_add(&l->sites->weights, site, err);
}

static bool note_loss(const level *l, const wf_node *node, wf_error *err)
{
    wf_loss loss;
    if (!wf_loss_read(node, &loss) || !can_stack(l, loss.outputs))
        return true;
    const wf_loss_site site = {node, loss.outputs, loss.targets, watch(l, loss.terms)};
    return wf_list_add(&l->sites->losses, site, err);
}

static void note_sites(const level *l)
{
    wf_error err;
    bool ok = true;
    for (int id = 0; ok && id < wf_graph_node_count(l->copy.from); id++) {
        const wf_node *node = wf_graph_node(l->copy.from, id);
        if (reach_of(l, node) == WF_REACHES_NOTHING)
            continue;
        ok = note_loss(l, node, &err);
        for (int i = 0; ok && i < node->input_count; i++)
            ok = note_weight(l, node, i, &err);
    }
    if (!ok)
        wf_graph_reject(l->copy.to, &err);
}

/* The places in the lists of the sites that a level and those within it have added. */
typedef struct {
    int64_t weights;
    int64_t losses;
} position;

static position end_of(const wf_sites *sites)
{
    return (position){sites->weights.count, sites->losses.count};
}

/* Lists where those between two positions keep the values that a scan has to emit, or if `watched`
 * their others. Returns how many, and needs room for `most_values`. */
static int list_values(wf_sites *sites, position from, position to, bool watched, wf_value ***list)
{
    int count = 0;
    for (int64_t i = from.weights; i < to.weights; i++) {
        wf_site *site = &sites->weights.items[i];
        list[count] = watched ? &site->s : &site->a;
        count += *list[count] != NULL;
    }
    for (int64_t i = from.losses; i < to.losses; i++) {
        wf_loss_site *site = &sites->losses.items[i];
        list[count++] = watched ? &site->terms : &site->outputs;
        if (!watched)
            list[count++] = &site->targets;
    }
    return count;
}

static int64_t most_values(const wf_sites *sites)
{
    return sites->weights.count + 2 * sites->losses.count;
}

/* Copying */

static void open_scan(level *outer, const wf_node *node, wf_value *const *inputs,
                      wf_value **outputs);

static bool rewrite(wf_copy *copy, const wf_node *node, wf_value *const *inputs, wf_value **outputs)
{
    level *l = copy->context;
    if (node->op == &wf_op_scan && reach_of(l, node) != WF_REACHES_NOTHING) {
        open_scan(l, node, inputs, outputs);
        return true;
    }
    if (l->outer) {
        wf_value *probe = l->probes[node->outputs->id];
        if (probe)
            *outputs =
                wf_add(copy->to,
                       wf_apply(copy->to, node->op, inputs, node->input_count, node->attrs), probe);
        return probe != NULL;
    }
    /* A variable stays, whatever its first value is made of. */
    bool unchanged = true;
    for (int i = 0; i < node->input_count; i++)
        unchanged &= inputs[i] == node->inputs[i] || node->op->flags & WF_OP_NAMED;
    for (int i = 0; unchanged && i < node->output_count; i++)
        outputs[i] = &node->outputs[i];
    return unchanged;
}

static void copy_site_values(level *l, position from, position to, bool watched)
{
    wf_value ***list = wf_graph_alloc(l->copy.to, most_values(l->sites), sizeof *list);
    const int count = list ? list_values(l->sites, from, to, watched, list) : 0;
    for (int i = 0; i < count; i++) {
        wf_value *original = *list[i];
        *list[i] = original && l->copy.copies ? l->copy.copies[original->id] : NULL;
    }
}

/* Replaces the `results` of the level's graph by their copies. The first `reached` of them get a
 * gradient. */
static void read_level(level *l, wf_value **results, int count, int reached, wf_reach reach)
{
    sweep_forwards(l);
    for (int i = 0; i < reached; i++)
        add_reader(l, results[i], NULL, reach);
    sweep_backwards(l);
    const position first = end_of(l->sites);
    note_sites(l);
    const position last = end_of(l->sites);
    wf_copy_values(&l->copy, results, count, results);
    copy_site_values(l, first, last, false);
    if (!l->outer)
        copy_site_values(l, first, last, true);
    wf_copy_finish(&l->copy);
}

static bool begin_level(level *l, const wf_graph *from, wf_graph *to)
{
    l->copy = (wf_copy){.from = from, .to = to, .rewrite = rewrite, .context = l};
    l->traits = wf_graph_alloc(to, wf_graph_value_count(from), sizeof *l->traits);
    l->probes = wf_graph_alloc(to, wf_graph_value_count(from), sizeof *l->probes);
    return l->traits && l->probes;
}

static void link_inputs(level *l, const wf_node *node, wf_value *const *inputs)
{
    const wf_scan_form form = wf_scan_form_of(node);
    for (int i = 0; i < node->input_count; i++) {
        const wf_traits *outer = &l->outer->traits[node->inputs[i]->id];
        wf_traits traits = {outer->weight, outer->names, outer->gain, outer->varies, outer->learns};
        wf_value *x = inputs[i];
        if (!is_captured(node, i)) {
            traits = (wf_traits){.varies = true, .learns = i < form.carries || outer->learns};
            x = i < form.carries ? wf_scan_carry(l->scan, x) : wf_scan_each(l->scan, x);
        }
        const wf_value *inner = wf_scan_body_input(&form, i);
        wf_copy_bind(&l->copy, inner, x);
        if (inner)
            l->traits[inner->id] = traits;
    }
}

/* Ends the new scan. Its body gives the old one's `count` results, and then what the sites need. */
static void end_scan(const level *l, position first, wf_value *const *results, int count,
                     int carries, wf_value **outputs)
{
    wf_graph *g = l->outer->copy.to;
    wf_value ***list = wf_graph_alloc(g, most_values(l->sites), sizeof *list);
    wf_value **all = wf_graph_alloc(g, count + most_values(l->sites), sizeof *all);
    if (!list || !all)
        return;
    const int added = list_values(l->sites, first, end_of(l->sites), false, list);
    memcpy(all, results, (size_t)count * sizeof *all);
    for (int i = 0; i < added; i++)
        all[count + i] = *list[i];
    wf_scan_end(l->scan, all, all + carries, count + added - carries, all, all + carries);
    memcpy(outputs, all, (size_t)count * sizeof *all);
    for (int i = 0; i < added; i++)
        *list[i] = all[count + i];
    for (int64_t i = first.weights; i < l->sites->weights.count; i++) {
        wf_site *site = &l->sites->weights.items[i];
        if (site->s)
            site->turns.names[site->turns.count++] = l->turns.name;
    }
}

static void open_scan(level *outer, const wf_node *node, wf_value *const *inputs,
                      wf_value **outputs)
{
    const wf_scan_form form = wf_scan_form_of(node);
    level l = {
        .sites = outer->sites,
        .outer = outer,
        .scan = wf_scan_begin(outer->copy.to, form.dim, form.reverse),
        .turns = wf_shape_dim(&inputs[form.carries]->shape, form.dim),
    };
    int count;
    const wf_export *exports = wf_graph_exports(form.body, &count);
    wf_value **results = wf_graph_alloc(outer->copy.to, count, sizeof *results);
    if (!l.scan || !results || !begin_level(&l, form.body, wf_scan_body(l.scan)))
        return;
    for (int i = 0; i < count; i++)
        results[i] = exports[i].value;
    link_inputs(&l, node, inputs);
    const position first = end_of(l.sites);
    read_level(&l, results, count, count, reach_of(outer, node));
    end_scan(&l, first, results, count, form.carries, outputs);
}

/* A route has a name, so it cannot be made again, and its experts must keep the ids that it has.
 * Any scan before those then runs twice. */
static void keep_routes(level *l, const wf_graph *g)
{
    for (int id = 0; id < wf_graph_node_count(g); id++) {
        const wf_node *node = wf_graph_node(g, id);
        if (node->op == &wf_op_route)
            wf_copy_bind(&l->copy, node->inputs[0], node->inputs[0]);
    }
}

wf_value *wf_sites_find(wf_graph *g, wf_value *loss, wf_sites *sites)
{
    level l = {.sites = sites};
    int count;
    const wf_export *exports = wf_graph_exports(g, &count);
    wf_value **results = wf_graph_alloc(g, count + 1, sizeof *results);
    if (!loss || !results || !begin_level(&l, g, g))
        return NULL;
    keep_routes(&l, g);
    results[0] = loss;
    for (int i = 0; i < count; i++)
        results[i + 1] = exports[i].value;
    read_level(&l, results, count + 1, 1, WF_REACHES_LOSS);
    for (int i = 0; results[0] && i < count; i++)
        wf_graph_export(g, exports[i].name, results[i + 1]);
    return results[0];
}
