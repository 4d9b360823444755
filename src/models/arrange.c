#include "src/models/arrange.h"

#include <inttypes.h>

#include "src/base/memory.h"
#include "src/graph/build.h"
#include "src/graph/ops/rows.h"
#include "src/models/family.h"
#include "src/models/freezing.h"
#include "src/models/phase.h"

#define DATA_AXIS "data"
#define LAYERS_SPLIT "heads:model;d_ff:model;vocab:model"

enum { MANY_WEIGHTS = 1 << 24 }; /* far more than the caches hold */

/* The axis of a layout's first rule; "" if it has none. */
static wf_phrase first_axis(const char *layout)
{
    const char *colon = strchr(layout, ':');
    if (!colon)
        return wf_format("%s", "");
    const char *axis = colon + 1 + strspn(colon + 1, " ");
    return wf_format("%.*s", (int)strcspn(axis, ";, "), axis);
}

static wf_phrase choose_mesh(const char *layout, int64_t cores, int64_t batch)
{
    if (!layout)
        return wf_format(DATA_AXIS ":%" PRId64, wf_min_i64(cores, batch));
    const wf_phrase axis = first_axis(layout);
    return *axis.text ? wf_format("%s:%" PRId64, axis.text, cores) : axis;
}

/* An axis that is named for it, or else the first. */
static const char *axis_for_batch(const wf_shape *mesh)
{
    if (wf_shape_find(mesh, DATA_AXIS) >= 0)
        return DATA_AXIS;
    return wf_shape_find(mesh, WF_BATCH) >= 0 ? WF_BATCH : mesh->dims[0].name;
}

bool wf_arrange_batch(wf_sharding *sharding, const wf_arrangement *asked, int64_t batch,
                      const wf_watcher *watcher, wf_error *err)
{
    const char *mesh = asked->mesh;
    const char *layout = asked->layout;
    const int cores = wf_arrangement_cores(asked);
    const wf_phrase chosen = choose_mesh(layout, cores, batch);
    if (!wf_sharding_parse(sharding, mesh ? mesh : chosen.text, layout, err)) {
        if (!mesh && *chosen.text)
            wf_error_prefix(err, "no mesh was given, so it is %s", chosen.text);
        return false;
    }
    if (sharding->mesh.rank == 0 || (mesh && layout))
        return true;
    if (layout) {
        wf_watcher_note(watcher, false, "using mesh %s: one device a core", chosen.text);
        return true;
    }
    const char *axis = axis_for_batch(&sharding->mesh);
    sharding->rules[sharding->rule_count++] = (wf_rule){WF_BATCH, axis};
    if (mesh)
        wf_watcher_note(watcher, false, "using layout " WF_BATCH ":%s: the batch is split", axis);
    else
        wf_watcher_note(watcher, false,
                        "using mesh %s and layout " WF_BATCH ":%s: %s, the batch split",
                        chosen.text, axis,
                        batch < cores ? "all that so small a batch can use" : "one device a core");
    return true;
}

/* NULL if the model has no such setting, or leaves it open. */
static const char *own_choice(const wf_config *config, const char *name)
{
    const bool has = wf_config_find(config, name, &(wf_error){0}) >= 0;
    const char *open = wf_same(name, "default_mesh") ? "cores" : WF_BATCH;
    return has && !wf_config_is(config, name, open) ? wf_config_string(config, name) : NULL;
}

/* A setting that the user has named counts as the option does, unless that is given too. */
static const char *asked_for(const wf_config *config, const char *name, const char *option,
                             const wf_watcher *watcher)
{
    const char *own = own_choice(config, name);
    if (!own || !wf_config_named(config, wf_config_find(config, name, &(wf_error){0})))
        return option;
    if (option && !wf_same(option, own))
        wf_watcher_note(watcher, true, "%s=%s has no effect, as the run is given '%s'", name, own,
                        option);
    return option ? option : own;
}

/* An empty layout would leave all but one device of a mesh idle. */
static bool go_together(const char *mesh, const char *layout)
{
    wf_sharding sharding;
    bool fits = (*layout || !*mesh) && wf_sharding_parse(&sharding, mesh, layout, &(wf_error){0});
    for (int i = 0; fits && i < sharding.rule_count; i++)
        fits = wf_shape_find(&sharding.mesh, sharding.rules[i].axis) >= 0;
    return fits;
}

static bool has_dim(const wf_value *x, const char *name)
{
    return wf_shape_find(&x->shape, name) >= 0;
}

/* The elements of a node's result that devices would exchange under LAYERS_SPLIT. */
static int64_t exchanged(const wf_node *node)
{
    const wf_value *y = node->outputs;
    if (node->op != &wf_op_product || has_dim(y, "heads") || has_dim(y, "d_ff"))
        return 0;
    const bool summed = has_dim(node->inputs[0], "heads") || has_dim(node->inputs[0], "d_ff");
    return summed || has_dim(y, "vocab") ? wf_shape_count(&y->shape) : 0;
}

/* A split batch sums every weight's gradient over the devices, and split layers sum each block's
 * result. With a large text model and short texts, the second is far less. */
static bool suits_split_layers(const wf_config *config, const wf_arrangement *asked)
{
    const int cores = wf_arrangement_cores(asked);
    if (!wf_config_preset(config)->family->origin || cores == 1 || wf_arrangement_ranks(asked) > 1)
        return false;
    wf_error later = {0}; /* The run meets it again. */
    wf_graph *g = wf_freeze_as_set(wf_model_build(config, true, &later), config, &later);
    int64_t weights = 0;
    int64_t results = 0;
    int64_t heads = 0;
    for (int id = 0; g && id < wf_graph_node_count(g); id++) {
        const wf_value *x = wf_graph_node(g, id)->outputs;
        weights += wf_value_is_trainable(x) ? wf_shape_count(&x->shape) : 0;
        results += exchanged(x->node);
        heads = has_dim(x, "heads") ? wf_shape_size(&x->shape, "heads") : heads;
    }
    wf_graph_free(g);
    return heads > 0 && heads % cores == 0 && weights >= MANY_WEIGHTS && results < weights;
}

static bool split_layers(wf_sharding *sharding, int cores, const wf_watcher *watcher, wf_error *err)
{
    const wf_phrase mesh = wf_format("model:%d", cores);
    wf_watcher_note(watcher, false,
                    "using mesh %s and layout " LAYERS_SPLIT
                    ": one device a core, the weights split",
                    mesh.text);
    return wf_sharding_parse(sharding, mesh.text, LAYERS_SPLIT, err);
}

static bool choose(const void *subject, const wf_arrangement *asked, const wf_watcher *watcher,
                   wf_sharding *sharding, wf_error *err)
{
    const wf_config *config = subject;
    const char *own_mesh = own_choice(config, "default_mesh");
    const char *own_layout = own_choice(config, "default_layout");
    const char *mesh = asked_for(config, "default_mesh", asked->mesh, watcher);
    const char *layout = asked_for(config, "default_layout", asked->layout, watcher);
    if (!mesh && own_mesh && (!layout || go_together(own_mesh, layout))) {
        mesh = own_mesh;
        wf_watcher_note(watcher, false, "using the preset's mesh: %s", *mesh ? mesh : "one device");
    }
    if (!layout && mesh && own_layout && go_together(mesh, own_layout)) {
        layout = own_layout;
        if (*layout)
            wf_watcher_note(watcher, false, "using the preset's layout: %s", layout);
    }
    if (!mesh && !layout && suits_split_layers(config, asked))
        return split_layers(sharding, wf_arrangement_cores(asked), watcher, err);
    const wf_arrangement filled = {mesh, layout, .ranks = asked->ranks, .cores = asked->cores};
    return wf_arrange_batch(sharding, &filled, wf_devices_for_batch(config), watcher, err);
}

/* A preset's own mesh was made for another machine, so a search keeps only to one that was named.
 */
static void complete(const void *subject, wf_arrangement *asked)
{
    const char *mesh = asked_for(subject, "default_mesh", asked->mesh, NULL);
    const char *layout = asked_for(subject, "default_layout", asked->layout, NULL);
    if (wf_asks_for_search(mesh, layout)) {
        asked->mesh = mesh;
        asked->layout = layout;
    }
}

static bool search(const void *subject, const wf_search_terms *terms, const wf_watcher *watcher,
                   wf_sharding *sharding, wf_error *err)
{
    asked_for(subject, "default_mesh", terms->asked->mesh, watcher);
    asked_for(subject, "default_layout", terms->asked->layout, watcher);
    wf_model_work model;
    const bool ok = wf_model_work_open(&model, subject, err) &&
                    wf_find_sharding(&model.work, "a step", terms, watcher, sharding, err);
    wf_model_work_close(&model);
    return ok;
}

wf_arranger wf_model_arranger(const wf_config *config)
{
    return (wf_arranger){config,
                         WF_BATCH,
                         .trains = true,
                         .choose = choose,
                         .search = search,
                         .complete = complete,
                         .most_devices = wf_devices_for_batch(config)};
}

void wf_arrange_advise(const wf_config *before, const wf_config *after, const wf_watcher *watcher)
{
    static const char *const names[] = {"default_mesh", "default_layout"};
    for (int i = 0; i < WF_COUNT(names); i++) {
        const int index = wf_config_find(after, names[i], &(wf_error){0});
        if (index >= 0 && wf_config_differs(before, after, index))
            wf_watcher_note(watcher, true,
                            "%s has no effect on a fork; give the options mesh and layout",
                            names[i]);
    }
}
