/* The recipe of an inference run. */
#include <stdlib.h>

#include "src/graph/save.h"
#include "src/prob/history.h"
#include "src/prob/infer.h"
#include "src/prob/outcomes.h"
#include "src/prob/posterior.h"
#include "src/prob/start.h"
#include "src/run/plugins.h"

enum { NAMES_IN_TITLE = 4 };

/* Meshes */

static bool choose_mesh(wf_sharding *sharding, int64_t chains, int cores, wf_error *err)
{
    if (sharding->rule_count == 0)
        sharding->rules[sharding->rule_count++] = (wf_rule){"chain", "data"};
    const wf_rule *rule = &sharding->rules[0];
    for (int i = 1; i < sharding->rule_count; i++)
        if (!wf_same(sharding->rules[i].axis, rule->axis))
            return wf_fail(
                err, "the layout uses several axes, so give a mesh too, such as \"%s:2;%s:2\"",
                rule->axis, sharding->rules[i].axis);
    const int64_t most = wf_same(rule->dim, "chain") ? chains : WF_MAX_DEVICES;
    const int64_t devices = wf_min_i64(cores, most);
    return wf_shape_append(&sharding->mesh, (wf_dim){rule->axis, devices}, err);
}

typedef struct {
    const wf_recipe *recipe;
    const wf_joint *joint; /* NULL when a stored run is arranged again */
} inference;

static bool choose(const void *subject, const wf_arrangement *asked, const wf_watcher *watcher,
                   wf_sharding *sharding, wf_error *err)
{
    const inference *run = subject;
    wf_infer_options options;
    if (!wf_infer_read_options(run->recipe, &options, err) ||
        !(run->joint ? wf_joint_sharding(run->joint, asked->mesh, asked->layout, sharding, err)
                     : wf_sharding_parse(sharding, asked->mesh, asked->layout, err)) ||
        (!asked->mesh && !choose_mesh(sharding, options.chains, wf_arrangement_cores(asked), err)))
        return false;
    if (sharding->rule_count == 0 && sharding->mesh.rank > 0)
        sharding->rules[sharding->rule_count++] = (wf_rule){"chain", sharding->mesh.dims[0].name};
    if (asked->mesh || (!options.method->markov && wf_device_count(sharding) == 1))
        return true;
    char *layout = wf_layout_text(sharding, err);
    if (!layout)
        return false;
    wf_watcher_note(watcher, false, "using mesh %s:%d and layout %s: one device a core",
                    sharding->mesh.dims[0].name, wf_device_count(sharding), layout);
    free(layout);
    return true;
}

static bool search(const void *subject, const wf_search_terms *terms, const wf_watcher *watcher,
                   wf_sharding *sharding, wf_error *err)
{
    const inference *run = subject;
    wf_infer_options options;
    wf_target target = {0};
    const bool ok = wf_infer_read_options(run->recipe, &options, err) &&
                    wf_posterior_target(&target, run->recipe, &options, NULL, err) &&
                    wf_posterior_search(&target, &options, terms, watcher, sharding, err);
    wf_target_close(&target);
    return ok;
}

static bool arrange(wf_recipe *recipe, const wf_joint *joint, const wf_arrangement *asked,
                    const wf_watcher *watcher, wf_error *err)
{
    wf_infer_options options;
    if (!wf_infer_read_options(recipe, &options, err))
        return false;
    const wf_arranger arranger = {&(inference){recipe, joint}, "chain", .choose = choose,
                                  .search = search, .most_devices = options.chains};
    return wf_arrange_recipe(asked, &arranger, watcher, recipe, err);
}

bool wf_infer_arrange(wf_recipe *recipe, const wf_arrangement *asked, const wf_watcher *watcher,
                      wf_error *err)
{
    return arrange(recipe, NULL, asked, watcher, err);
}

/* The recipe */

static void add_variables(const wf_joint *joint, bool given, const char *lead, wf_text *text)
{
    int count;
    const wf_component *components = wf_joint_components(joint, &count);
    int seen = 0;
    for (int i = 0; i < count && seen <= NAMES_IN_TITLE; i++) {
        if (components[i].role != WF_COMPONENT_VARIABLE || (components[i].given != NULL) != given)
            continue;
        wf_text_add(text, "%s%s", seen ? ", " : lead,
                    seen < NAMES_IN_TITLE ? components[i].name : "...");
        seen++;
    }
}

/* "mu, tau, z | y" */
static char *title_of(const wf_joint *joint, wf_error *err)
{
    wf_text text = {0};
    add_variables(joint, false, "", &text);
    add_variables(joint, true, " | ", &text);
    return wf_text_take(&text, err);
}

static bool save_target(const wf_joint *joint, wf_recipe *recipe, wf_error *err)
{
    wf_graph *target = wf_joint_target(joint, err);
    json_t *saved = target ? wf_graph_save(target, &recipe->tensors, err) : NULL;
    wf_graph_free(target);
    recipe->graphs = saved ? json_pack("{so}", "target", saved) : NULL;
    return saved && (recipe->graphs || wf_fail(err, "out of memory")) &&
           wf_outcomes_save(joint, recipe, err);
}

static bool save_start(const wf_joint *joint, const wf_bundle *values, wf_recipe *recipe,
                       wf_error *err)
{
    const json_t *saved = json_object_get(recipe->graphs, "target");
    wf_target target;
    const bool fits = wf_target_open(&target, wf_recipe_load_graph(recipe, saved, err), err) &&
                      wf_joint_check_values(joint, values, false, err);
    wf_tensor *start = fits ? wf_start_vector(&target, values, err) : NULL;
    const bool ok = start && wf_bundle_put(&recipe->tensors, "init", start, err);
    wf_tensor_unref(start);
    wf_target_close(&target);
    if (!ok)
        wf_error_prefix(err, "init");
    return ok;
}

bool wf_infer_recipe(const wf_joint *joint, const wf_infer_options *options,
                     const wf_watcher *watcher, wf_recipe *recipe, wf_error *err)
{
    if (!wf_infer_check_options(options, err) || !save_target(joint, recipe, err) ||
        (options->init && !save_start(joint, options->init, recipe, err)))
        return false;
    recipe->seed = options->seed;
    recipe->steps = options->warmup + options->draws;
    recipe->config = wf_infer_save_options(options, err);
    recipe->kind = wf_copy_string(wf_infer_kind.name, err);
    recipe->model = title_of(joint, err);
    recipe->name = options->name ? wf_copy_string(options->name, err) : NULL;
    return recipe->kind && recipe->model && (recipe->name || !options->name) && recipe->config &&
           arrange(recipe, joint, &options->where, watcher, err);
}

/* Results */

static bool read_options(const wf_recipe *recipe, wf_infer_options *options, wf_error *err)
{
    if (!wf_same(recipe->kind, wf_infer_kind.name))
        return wf_fail(err, "only a run of infer has draws, and this one is of the kind '%s'",
                       recipe->kind);
    return wf_infer_read_options(recipe, options, err);
}

bool wf_infer_draws(const wf_recipe *recipe, const wf_bundle *checkpoint, wf_draws *draws,
                    wf_error *err)
{
    wf_infer_options options;
    if (!read_options(recipe, &options, err))
        return false;
    draws->chains = options.chains;
    draws->max_depth = (int)options.max_depth;
    return wf_draws_read(checkpoint, draws, err) &&
           wf_fit_read(&options, wf_bundle_get(checkpoint, WF_STATE_SCALARS), &draws->fit, err);
}

bool wf_infer_summary(const wf_recipe *recipe, const wf_bundle *checkpoint, wf_summary *summary,
                      wf_error *err)
{
    wf_draws draws = {0};
    const bool ok =
        wf_infer_draws(recipe, checkpoint, &draws, err) && wf_summarize(&draws, summary, err);
    wf_draws_clear(&draws);
    return ok;
}

static bool add_first_draw(const char *name, const wf_tensor *draws, wf_bundle *to, wf_error *err)
{
    if (!draws)
        return wf_fail(err, "the checkpoint has no draws of '%s'", name);
    const wf_shape shape = wf_shape_without(wf_tensor_shape(draws), WF_NAMES("chain", "draw"));
    wf_tensor *first = wf_tensor_new(WF_FLOAT64, &shape, wf_tensor_data(draws), err);
    const bool ok = first && wf_bundle_put(to, name, first, err);
    wf_tensor_unref(first);
    return ok;
}

bool wf_infer_mode(const wf_recipe *recipe, const wf_bundle *checkpoint, wf_bundle *mode,
                   wf_error *err)
{
    const json_t *saved = json_object_get(recipe->graphs, "target");
    wf_draws draws = {0};
    wf_target target = {0};
    bool ok = wf_infer_draws(recipe, checkpoint, &draws, err) &&
              (draws.fit.kind == WF_FIT_MODE ||
               wf_fail(err, "this run has no mode; find one with infer(m, {method = \"map\"})")) &&
              wf_target_open(&target, wf_recipe_load_graph(recipe, saved, err), err);
    for (int i = 0; ok && i < target.free.count; i++)
        ok = add_first_draw(target.free.names[i],
                            wf_bundle_get(&draws.values, target.free.names[i]), mode, err);
    wf_target_close(&target);
    wf_draws_clear(&draws);
    return ok;
}

bool wf_infer_extended_steps(const wf_recipe *recipe, int64_t step, int64_t draws, int64_t *steps,
                             wf_error *err)
{
    wf_infer_options options;
    if (!read_options(recipe, &options, err))
        return false;
    options.draws = draws;
    if (!wf_infer_check_options(&options, err))
        return false;
    *steps = wf_max_i64(step, options.warmup) + draws;
    return true;
}
