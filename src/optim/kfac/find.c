/* From the sites of a graph to its blocks. */
#include "src/optim/kfac/find.h"

#include <stdlib.h>

#include "src/graph/build.h"
#include "src/graph/keep.h"
#include "src/graph/op.h"
#include "src/graph/ragged.h"
#include "src/optim/kfac/reading.h"

/* A trainable variable. */
typedef struct parameter {
    wf_value *variable;
    wf_site *sites; /* all of one layer, or else one that is generic */
    int site_count;
    bool empirical;
    const struct parameter *bias;
    bool is_bias; /* of another */
} parameter;

typedef struct {
    wf_graph *g;
    parameter *items;
    int count;
} parameters;

/* Some of a site's names, as the weight has them and in its order. */
static wf_names own_names(const wf_site *site, const wf_names *names)
{
    wf_names own = {0};
    for (int i = 0; i < site->names.count; i++)
        if (wf_names_has(names, site->names.names[i]))
            own.names[own.count++] = site->weight->shape.dims[i].name;
    return own;
}

static bool same_names(wf_names a, wf_names b)
{
    for (int i = 0; i < a.count; i++)
        if (!wf_names_has(&b, a.names[i]))
            return false;
    return a.count == b.count;
}

/* Whether its features can be given the names that they have in the weight. */
static bool can_rename(const wf_site *site)
{
    const wf_shape rows = wf_shape_without(&site->s->shape, &site->names);
    return wf_shape_common(&rows, &site->weight->shape).rank == 0;
}

static bool same_layer(const wf_site *a, const wf_site *b)
{
    return a->kind == b->kind && (a->a == NULL) == (b->a == NULL) &&
           same_names(own_names(a, &a->inputs), own_names(b, &b->inputs)) &&
           same_names(own_names(a, &a->batch), own_names(b, &b->batch));
}

static void make_generic(parameter *p)
{
    p->sites[0] = (wf_site){.weight = p->variable, .kind = WF_BLOCK_GENERIC, .s = p->variable};
    p->site_count = 1;
}

/* Only the uses that reach furthest count, so a penalty on a weight leaves its layer as it is. A
 * weight that is used in two ways, as a tied table is, is generic. */
static void gather_sites(wf_graph *g, parameter *p, const wf_sites *sites)
{
    wf_reach reach = WF_REACHES_NOTHING;
    int count = 0;
    for (int64_t i = 0; i < sites->weights.count; i++) {
        const wf_site *site = &sites->weights.items[i];
        count += site->weight == p->variable;
        if (site->weight == p->variable && site->reach > reach)
            reach = site->reach;
    }
    p->empirical = reach != WF_REACHES_LIKELIHOOD;
    p->sites = wf_graph_alloc(g, count + 1, sizeof *p->sites);
    if (!p->sites)
        return;
    bool generic = count == 0;
    for (int64_t i = 0; i < sites->weights.count; i++) {
        const wf_site *site = &sites->weights.items[i];
        if (site->weight != p->variable || site->reach != reach)
            continue;
        p->sites[p->site_count++] = *site;
        generic |=
            site->kind == WF_BLOCK_GENERIC || !can_rename(site) || !same_layer(site, p->sites);
    }
    if (generic)
        make_generic(p);
}

static parameters list_parameters(wf_graph *g, const wf_sites *sites)
{
    parameters all = {g};
    for (int id = 0; id < wf_graph_node_count(g); id++)
        all.count += wf_value_is_trainable(wf_graph_node(g, id)->outputs);
    all.items = wf_graph_alloc(g, all.count, sizeof *all.items);
    parameter *p = all.items;
    for (int id = 0; p && id < wf_graph_node_count(g); id++) {
        wf_value *x = wf_graph_node(g, id)->outputs;
        if (wf_value_is_trainable(x)) {
            p->variable = x;
            gather_sites(g, p++, sites);
        }
    }
    return all;
}

/* A bias joins a weight's block if it follows each use of that, and has no other. */
static void join_bias(const parameters *all, parameter *p)
{
    const wf_value *variable = p->sites->bias;
    for (int i = 0; i < p->site_count; i++)
        if (!variable || p->sites[i].bias != variable)
            return;
    if (!wf_shape_covers(&p->variable->shape, &variable->shape))
        return;
    const wf_names names = wf_shape_names(&variable->shape);
    for (parameter *bias = all->items; bias < all->items + all->count; bias++) {
        if (bias->variable == variable && !bias->is_bias && bias->site_count == p->site_count &&
            bias->sites->kind != WF_BLOCK_GENERIC && bias->empirical == p->empirical &&
            same_names(own_names(p->sites, &names), names)) {
            bias->is_bias = true;
            p->bias = bias;
        }
    }
}

/* A scale or a shift is summed within each example, and the rows of experts have lost theirs. */
static bool lacks_examples(const parameter *p)
{
    for (int i = 0; i < p->site_count; i++)
        if (p->sites[i].kind == WF_BLOCK_SCALE_SHIFT && wf_ragged_of(p->sites[i].s).counts)
            return true;
    return false;
}

static wf_phrase without_part(const wf_value *variable)
{
    const char *name = wf_value_name(variable);
    const bool has_part = wf_ends_with(name, "/weight") || wf_ends_with(name, "/scale");
    return wf_format("%.*s", (int)(has_part ? strrchr(name, '/') - name : (ptrdiff_t)strlen(name)),
                     name);
}

/* The layer's name, unless that would be the name of two blocks. */
static const char *block_name(const parameters *all, const parameter *p)
{
    const wf_phrase name = without_part(p->variable);
    for (const parameter *other = all->items; other < all->items + all->count; other++)
        if (other != p && wf_same(without_part(other->variable).text, name.text))
            return wf_value_name(p->variable);
    wf_error err;
    const char *kept = wf_intern(name.text, &err);
    if (!kept)
        wf_graph_reject(all->g, &err);
    return kept ? kept : "";
}

static void make_block(const parameters *all, const parameter *p, wf_block *block, wf_layer *layer)
{
    const wf_site *site = p->sites;
    const bool only_shifts = site->kind == WF_BLOCK_SCALE_SHIFT && !site->a;
    *block = (wf_block){
        .name = block_name(all, p),
        .kind = site->kind,
        .weight = only_shifts ? NULL : p->variable,
        .bias = only_shifts ? p->variable : NULL,
        .inputs = own_names(site, &site->inputs),
        .batch = own_names(site, &site->batch),
    };
    if (p->bias)
        block->bias = p->bias->variable;
    *layer = (wf_layer){p->sites, .rows.use_count = p->site_count, .empirical = p->empirical};
    wf_layer_read_uses(all->g, block, layer);
}

/* Returns the blocks, and sets how many there are and their layers. */
static wf_block *make_blocks(wf_kfac_model *model, const wf_sites *sites)
{
    wf_graph *g = model->reading->g;
    const parameters all = list_parameters(g, sites);
    wf_block *blocks = wf_graph_alloc(g, all.count, sizeof *blocks);
    wf_layer *layers = model->reading->layers = wf_graph_alloc(g, all.count, sizeof *layers);
    if (!blocks || !layers)
        return NULL;
    for (int i = 0; i < all.count; i++)
        if (!lacks_examples(&all.items[i]))
            join_bias(&all, &all.items[i]);
    for (int i = 0; i < all.count; i++)
        if (!all.items[i].is_bias && lacks_examples(&all.items[i]))
            make_generic(&all.items[i]);
    for (int i = 0; i < all.count; i++) {
        if (!all.items[i].is_bias) {
            make_block(&all, &all.items[i], &blocks[model->block_count],
                       &layers[model->block_count]);
            model->block_count++;
        }
    }
    return blocks;
}

static const char *read_estimation(wf_graph *g, const char *asked)
{
    static const char *const modes[] = {WF_KFAC_ESTIMATIONS};
    wf_suggestion suggestion = {.unknown = asked};
    for (int i = 0; i < WF_COUNT(modes); i++) {
        if (!asked || wf_same(asked, modes[i]))
            return modes[i];
        wf_suggestion_offer(&suggestion, modes[i]);
    }
    wf_error err;
    wf_suggestion_fail(&suggestion, "mode of estimation", &err);
    wf_graph_reject(g, &err);
    return NULL;
}

/* Without a likelihood there is nothing to draw from. */
static void settle_estimation(wf_kfac_model *model, const char *asked)
{
    wf_graph *g = model->reading->g;
    model->estimation = read_estimation(g, asked);
    if (!model->estimation || model->reading->loss_count > 0 ||
        wf_same(model->estimation, "empirical"))
        return;
    if (!wf_same(model->estimation, "gradients"))
        wf_graph_fail(g,
                      "K-FAC's estimation '%s' needs a cross-entropy, a squared error or a "
                      "Bernoulli loss, and this model has none; use 'empirical'",
                      model->estimation);
    model->estimation = "empirical";
    model->notice =
        "this model's loss is no cross-entropy, squared error or Bernoulli loss, so "
        "K-FAC takes its curvature from the data's gradients (the estimation 'empirical')";
}

static bool is_built(const wf_graph *g)
{
    wf_error err;
    return wf_graph_check(g, &err);
}

static void read_model(wf_kfac_model *model, const wf_sites *sites,
                       const wf_kfac_find_options *options)
{
    wf_kfac_reading *reading = model->reading;
    wf_block *blocks = make_blocks(model, sites);
    model->blocks = blocks;
    wf_weigh_losses(reading, model->loss, sites->losses.items, (int)sites->losses.count);
    settle_estimation(model, options->estimation);
    if (!is_built(reading->g))
        return;
    wf_choose_approximations(reading->g, blocks, reading->layers, model->block_count, options);
    wf_count_passes(reading, model->estimation);
    if (is_built(reading->g))
        wf_find_padding(model, blocks);
}

const wf_kfac_model *wf_kfac_find(wf_graph *g, wf_value *loss, const wf_kfac_find_options *options)
{
    wf_kfac_model *model = wf_graph_alloc(g, 1, sizeof *model);
    wf_kfac_reading *reading = wf_graph_alloc(g, 1, sizeof *reading);
    if (!model || !reading)
        return NULL;
    wf_sites sites = {0};
    *reading = (wf_kfac_reading){g};
    *model = (wf_kfac_model){.loss = wf_sites_find(g, loss, &sites), .reading = reading};
    if (model->loss && is_built(g))
        read_model(model, &sites, options);
    free(sites.weights.items);
    free(sites.losses.items);
    return model->loss && is_built(g) ? model : NULL;
}
