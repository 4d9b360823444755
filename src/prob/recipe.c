/* The recipe of an inference run. */
#include <inttypes.h>
#include <stdlib.h>

#include "src/base/system.h"
#include "src/graph/save.h"
#include "src/prob/history.h"
#include "src/prob/infer.h"
#include "src/prob/outcomes.h"

enum { MOST_CHAINS = 4096, MOST_STEPS = 1000000000, NAMES_IN_TITLE = 4 };

const wf_infer_options wf_infer_defaults = {
    .chains = 4,
    .warmup = 1000,
    .draws = 1000,
    .max_depth = 10,
    .target_accept = 0.8,
    .seed = WF_DEFAULT_SEED,
};

static bool check_range(const char *name, int64_t value, int64_t low, int64_t high, wf_error *err)
{
    return (value >= low && value <= high) ||
           wf_fail(err, "%s is %" PRId64 ", but must be from %" PRId64 " to %s", name, value, low,
                   wf_format_count(high).text);
}

static bool check_options(const wf_infer_options *options, wf_error *err)
{
    if (!(options->target_accept > 0 && options->target_accept < 1))
        return wf_fail(err, "target_accept is %s, but must be above 0 and below 1; 0.8 is usual",
                       wf_format_real(options->target_accept).text);
    return check_range("chains", options->chains, 1, MOST_CHAINS, err) &&
           check_range("warmup", options->warmup, 0, MOST_STEPS, err) &&
           check_range("draws", options->draws, 1, MOST_STEPS, err) &&
           check_range("max_depth", options->max_depth, 1, WF_NUTS_MAX_DEPTH, err);
}

bool wf_infer_read_options(const wf_recipe *recipe, wf_infer_options *options, wf_error *err)
{
    json_int_t chains;
    json_int_t warmup;
    json_int_t max_depth;
    double target_accept;
    if (json_unpack(recipe->config, "{sIsIsIsF}", "chains", &chains, "warmup", &warmup, "max_depth",
                    &max_depth, "target_accept", &target_accept))
        return wf_fail(err, "the run's recipe lacks the settings of a sampler");
    if (warmup >= 0 && recipe->steps <= warmup)
        return wf_fail(
            err, "%" PRId64 " steps leave no draws after %" PRId64 " of warm-up; ask for more",
            recipe->steps, (int64_t)warmup);
    *options =
        (wf_infer_options){chains,       warmup,        recipe->steps - wf_max_i64(warmup, 0),
                           max_depth,    target_accept, recipe->seed,
                           recipe->name, recipe->mesh,  recipe->layout};
    return check_options(options, err);
}

/* Meshes */

static bool set_sharding(wf_recipe *recipe, const wf_sharding *sharding, wf_error *err)
{
    free(recipe->mesh);
    free(recipe->layout);
    recipe->mesh = wf_mesh_text(sharding, err);
    recipe->layout = wf_layout_text(sharding, err);
    return recipe->mesh && recipe->layout;
}

static bool choose_mesh(wf_sharding *sharding, int64_t chains, wf_error *err)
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
    const int64_t devices = wf_min_i64(wf_min_i64(wf_core_count(), WF_MAX_DEVICES), most);
    return wf_shape_append(&sharding->mesh, (wf_dim){rule->axis, devices}, err);
}

bool wf_infer_arrange(wf_recipe *recipe, const char *mesh, const char *layout,
                      const wf_watcher *watcher, wf_error *err)
{
    wf_infer_options options;
    wf_sharding sharding;
    if (!wf_infer_read_options(recipe, &options, err) ||
        !wf_sharding_parse(&sharding, mesh, layout, err) ||
        (!mesh && !choose_mesh(&sharding, options.chains, err)))
        return false;
    if (sharding.rule_count == 0 && sharding.mesh.rank > 0)
        sharding.rules[sharding.rule_count++] = (wf_rule){"chain", sharding.mesh.dims[0].name};
    if (!set_sharding(recipe, &sharding, err))
        return false;
    if (!mesh)
        wf_watcher_note(watcher, false, "using mesh %s and layout %s: one device a core",
                        recipe->mesh, recipe->layout);
    return true;
}

static bool arrange_joint(const wf_joint *joint, const wf_infer_options *options,
                          const wf_watcher *watcher, wf_recipe *recipe, wf_error *err)
{
    wf_sharding sharding;
    if (!wf_joint_sharding(joint, options->mesh, options->layout, &sharding, err))
        return false;
    char *layout = wf_layout_text(&sharding, err);
    const bool ok = layout && wf_infer_arrange(recipe, options->mesh, layout, watcher, err);
    free(layout);
    return ok;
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

bool wf_infer_recipe(const wf_joint *joint, const wf_infer_options *options,
                     const wf_watcher *watcher, wf_recipe *recipe, wf_error *err)
{
    if (!check_options(options, err) || !save_target(joint, recipe, err))
        return false;
    recipe->seed = options->seed;
    recipe->steps = options->warmup + options->draws;
    recipe->config = json_pack(
        "{sIsIsIsf}", "chains", (json_int_t)options->chains, "warmup", (json_int_t)options->warmup,
        "max_depth", (json_int_t)options->max_depth, "target_accept", options->target_accept);
    recipe->kind = wf_copy_string(wf_infer_kind.name, err);
    recipe->model = title_of(joint, err);
    recipe->name = options->name ? wf_copy_string(options->name, err) : NULL;
    return recipe->kind && recipe->model && (recipe->name || !options->name) &&
           (recipe->config || wf_fail(err, "out of memory")) &&
           arrange_joint(joint, options, watcher, recipe, err);
}

/* Results */

bool wf_infer_draws(const wf_recipe *recipe, const wf_bundle *checkpoint, wf_draws *draws,
                    wf_error *err)
{
    if (!wf_same(recipe->kind, wf_infer_kind.name))
        return wf_fail(err, "only a run of infer has draws, and this one is of the kind '%s'",
                       recipe->kind);
    wf_infer_options options;
    if (!wf_infer_read_options(recipe, &options, err))
        return false;
    draws->chains = options.chains;
    draws->max_depth = (int)options.max_depth;
    return wf_draws_read(checkpoint, draws, err);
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
