/* Writing a recipe of training, and reading one back. */
#include <inttypes.h>
#include <stdlib.h>

#include "src/graph/build.h"
#include "src/graph/save.h"
#include "src/models/arrange.h"
#include "src/models/content.h"
#include "src/models/epochs.h"
#include "src/models/freezing.h"
#include "src/models/head_start.h"
#include "src/models/programs.h"
#include "src/models/saved.h"
#include "src/models/traced.h"
#include "src/models/train.h"
#include "src/run/changes.h"
#include "src/run/plugins.h"

const char *wf_saved_graph_name(bool training)
{
    return training ? "train" : "eval";
}

bool wf_saved_put(wf_recipe *recipe, const char *name, const wf_graph *g, wf_error *err)
{
    if (!recipe->graphs)
        recipe->graphs = json_object();
    json_t *saved = wf_graph_save(g, &recipe->tensors, err);
    return saved && (json_object_set_new(recipe->graphs, name, saved) == 0 ||
                     wf_fail(err, "out of memory while saving the model"));
}

wf_graph *wf_saved_get(const wf_recipe *recipe, const char *name, wf_error *err)
{
    wf_graph *g = wf_recipe_load_graph(recipe, json_object_get(recipe->graphs, name), err);
    if (!g)
        wf_error_prefix(err, "the run's graph '%s'", name);
    return g;
}

static bool keep_graph(wf_recipe *recipe, const wf_config *config, const wf_dataset *data,
                       bool training, wf_error *err)
{
    wf_graph *g = wf_model_build(config, training, err);
    wf_form form;
    int64_t batch;
    const bool fits = g && wf_form_of_graph(g, &form, &batch, err) &&
                      (wf_content_of(config)->recasts || data->kind->check(data, &form, err));
    const bool ok = fits && wf_saved_put(recipe, wf_saved_graph_name(training), g, err);
    wf_graph_free(g);
    return ok;
}

/* The saved graphs are not frozen, so that a fork may train more of them. */
static bool check_freezing(const wf_config *config, wf_error *err)
{
    if (!wf_config_string(config, "freeze")[0])
        return true;
    wf_graph *g = wf_freeze_as_set(wf_model_build(config, true, err), config, err);
    const bool ok = g != NULL;
    wf_graph_free(g);
    return ok;
}

static bool keep_config(wf_recipe *recipe, wf_config *config, const wf_train_options *options,
                        wf_error *err)
{
    const wf_phrase every = wf_format("%" PRId64, options->checkpoint_every);
    if (!options->checkpoint_every || wf_config_assign(config, "checkpoint_every", every.text, err))
        recipe->config = wf_config_save(config, err);
    return recipe->config != NULL;
}

static bool arrange(wf_recipe *recipe, const wf_config *config, const wf_arrangement *asked,
                    const wf_watcher *watcher, wf_error *err)
{
    const wf_arranger arranger = wf_model_arranger(config);
    return wf_arrange_recipe(asked, &arranger, watcher, recipe, err);
}

static bool begin_recipe(wf_recipe *recipe, const wf_run_kind *kind, wf_config *config,
                         const wf_train_options *options, wf_error *err)
{
    if (options->steps < 0)
        return wf_fail_as(err, WF_BAD_USAGE, "steps is %" PRId64 ", but must be 1 or more",
                          options->steps);
    recipe->seed = options->seed;
    return kind->check(config, err) && wf_recipe_set(&recipe->kind, kind->name, err) &&
           wf_recipe_set(&recipe->model, wf_config_name(config), err) &&
           wf_recipe_set(&recipe->name, options->name, err) &&
           wf_recipe_set(&recipe->source, options->source, err) &&
           keep_config(recipe, config, options, err) && check_freezing(config, err);
}

static bool fill_recipe(wf_recipe *recipe, wf_config *config, const wf_dataset *data,
                        const wf_train_options *options, const wf_watcher *watcher, wf_error *err)
{
    return begin_recipe(recipe, &wf_train_kind, config, options, err) &&
           wf_traced_keep(recipe, config, err) && keep_graph(recipe, config, data, true, err) &&
           keep_graph(recipe, config, data, false, err) &&
           arrange(recipe, config, &options->where, watcher, err) &&
           wf_saved_keep_data(recipe, config, data, watcher, err) &&
           wf_epochs_settle(recipe, config, options->steps, watcher, err) &&
           (!options->initial || wf_head_start_keep(recipe, options->initial, watcher, err));
}

static bool fill_own_recipe(wf_recipe *recipe, wf_config *config, const wf_dataset *data,
                            const wf_train_options *options, const wf_watcher *watcher,
                            wf_error *err)
{
    const wf_own_runs *own = wf_config_preset(config)->family->own_runs;
    if (options->initial)
        return wf_fail_as(err, WF_BAD_USAGE,
                          "%s takes no weights to start from; to go on from a run, fork it",
                          wf_config_name(config));
    const bool ok = own->settle(config, data, watcher, err) &&
                    begin_recipe(recipe, own->kind, config, options, err) &&
                    own->keep(recipe, config, data, err) &&
                    arrange(recipe, config, &options->where, watcher, err);
    if (options->steps > 0)
        recipe->steps = options->steps;
    return ok;
}

bool wf_train_recipe(wf_recipe *recipe, const wf_config *config, const wf_dataset *data,
                     const wf_train_options *options, const wf_watcher *watcher, wf_error *err)
{
    const bool is_own = wf_config_preset(config)->family->own_runs != NULL;
    wf_config *decided = wf_saved_decide(config, data, watcher, err);
    const bool ok =
        decided && wf_optimizer_suit(decided, NULL, watcher, err) &&
        (is_own ? fill_own_recipe : fill_recipe)(recipe, decided, data, options, watcher, err);
    wf_config_free(decided);
    if (!ok) {
        wf_recipe_clear(recipe);
        return false;
    }
    wf_warn_of_idle_settings(watcher, config);
    wf_optimizer_advise(config, watcher);
    return true;
}

bool wf_train_arrange(wf_recipe *recipe, const wf_arrangement *asked, const wf_watcher *watcher,
                      wf_error *err)
{
    wf_config *config = wf_recipe_settings(recipe, err);
    const bool ok = config && arrange(recipe, config, asked, watcher, err);
    wf_config_free(config);
    return ok;
}

static bool check_kind(const wf_recipe *recipe, wf_error *err)
{
    if (!wf_same(recipe->kind, wf_train_kind.name))
        return wf_fail(err, "this needs a trained model, but the run is of the kind '%s'",
                       recipe->kind);
    return (recipe->model && recipe->data && recipe->data_digest) ||
           wf_fail(err, "the run's recipe is damaged: it names no model or no data");
}

static bool recall(wf_config *config, const wf_recipe *recipe, wf_error *err)
{
    const wf_origin *origin = wf_config_preset(config)->family->origin;
    return wf_config_load(config, recipe->config, err) && wf_traced_recall(config, recipe, err) &&
           (!origin || origin->recall(config, recipe, err));
}

wf_config *wf_train_config(const wf_recipe *recipe, wf_error *err)
{
    wf_config *config = check_kind(recipe, err) ? wf_preset_config(recipe->model, err) : NULL;
    if (!config)
        wf_recipe_blame_plugins(recipe, err);
    if (config && !recall(config, recipe, err)) {
        wf_error_prefix(err, "the run's settings");
        wf_config_free(config);
        return NULL;
    }
    return config;
}

bool wf_train_seeks_best(const wf_recipe *recipe)
{
    wf_error damage;
    wf_config *config = wf_train_config(recipe, &damage);
    const bool seeks = config && wf_changes_apply(recipe->changes, INT64_MAX, config, &damage) &&
                       wf_stops_early(config) && wf_config_boolean(config, "keep_best");
    wf_config_free(config);
    return seeks;
}

wf_graph *wf_saved_graph(const wf_recipe *recipe, bool training, wf_error *err)
{
    return check_kind(recipe, err) ? wf_saved_get(recipe, wf_saved_graph_name(training), err)
                                   : NULL;
}

static bool same_variable(const wf_value *a, const wf_value *b)
{
    return wf_same(wf_value_name(a), wf_value_name(b)) && a->dtype == b->dtype &&
           wf_shape_equal(&a->shape, &b->shape);
}

/* How many of the first variables of two lists are the same. */
static int64_t alike(const wf_value_list *a, const wf_value_list *b)
{
    int64_t i = 0;
    while (i < a->count && i < b->count && same_variable(a->items[i], b->items[i]))
        i++;
    return i;
}

static bool check_same_variables(const wf_value_list *before, const wf_value_list *after,
                                 wf_error *err)
{
    const int64_t i = alike(before, after);
    return (i == before->count && i == after->count) ||
           wf_fail(err,
                   "these settings change the model's weights, '%s' among them, so the checkpoint "
                   "would not fit; train a new run with them",
                   wf_value_name(i < before->count ? before->items[i] : after->items[i]));
}

bool wf_saved_check_weights(const wf_recipe *recipe, const char *name, const wf_graph *revised,
                            wf_error *err)
{
    wf_graph *stored = wf_saved_get(recipe, name, err);
    wf_value_list before = {0};
    wf_value_list after = {0};
    const bool ok = stored && wf_model_variables(stored, false, &before, err) &&
                    wf_model_variables(revised, false, &after, err) &&
                    check_same_variables(&before, &after, err);
    free(before.items);
    free(after.items);
    wf_graph_free(stored);
    return ok;
}

static bool check_same_weights(const wf_recipe *recipe, const wf_config *settings, wf_error *err)
{
    wf_graph *revised = wf_model_build(settings, true, err);
    const bool ok =
        revised && wf_saved_check_weights(recipe, wf_saved_graph_name(true), revised, err);
    wf_graph_free(revised);
    return ok;
}

static bool rebuild_graphs(wf_recipe *recipe, const wf_config *settings, wf_error *err)
{
    wf_dataset *data =
        check_same_weights(recipe, settings, err) ? wf_saved_source(recipe, settings, err) : NULL;
    const bool ok = data && keep_graph(recipe, settings, data, true, err) &&
                    keep_graph(recipe, settings, data, false, err);
    wf_dataset_free(data);
    return ok;
}

/* What can be steered is no part of the saved graphs. */
bool wf_may_change_graphs(const wf_config *before, const wf_config *after)
{
    for (int i = 0; i < wf_config_count(after); i++)
        if (!wf_config_setting(after, i)->steerable && wf_config_differs(before, after, i))
            return true;
    return false;
}

/* A new graph with the run's model and the config's optimizer, whose state is then listed. */
static wf_graph *list_state(const wf_recipe *recipe, const wf_config *config, wf_value_list *list,
                            wf_error *err)
{
    wf_graph *g = wf_freeze_as_set(wf_saved_graph(recipe, true, err), config, err);
    wf_model_program program = {0};
    bool ok = g && wf_step_program(&program, g, config, err);
    for (int id = 0; ok && id < wf_graph_node_count(g); id++) {
        wf_value *x = wf_graph_node(g, id)->outputs;
        if (wf_value_is_variable(x) && wf_starts_with(wf_value_name(x), WF_OPTIMIZER_PREFIX))
            ok = wf_list_add(list, x, err);
    }
    wf_model_program_clear(&program);
    if (ok)
        return g;
    wf_graph_free(g);
    return NULL;
}

/* In any order. */
static bool same_state(const wf_value_list *a, const wf_value_list *b)
{
    int64_t matches = 0;
    for (int64_t i = 0; i < a->count; i++)
        for (int64_t j = 0; j < b->count; j++)
            matches += same_variable(a->items[i], b->items[j]);
    return matches == a->count && matches == b->count;
}

static bool restart_changed_optimizer(wf_recipe *recipe, const wf_config *before,
                                      const wf_config *after, wf_error *err)
{
    wf_value_list had = {0};
    wf_value_list needs = {0};
    wf_graph *old = list_state(recipe, before, &had, err);
    wf_graph *revised = old ? list_state(recipe, after, &needs, err) : NULL;
    const bool ok =
        revised &&
        ((same_state(&had, &needs) && wf_optimizer_can_go_on(before, after)) ||
         wf_recipe_set_step(recipe, WF_OPTIMIZER_BEGAN, wf_recipe_step(recipe, WF_FORK_STEP), err));
    free(had.items);
    free(needs.items);
    wf_graph_free(revised);
    wf_graph_free(old);
    return ok;
}

static bool check_same_origin(const wf_config *before, const wf_config *after, wf_error *err)
{
    const wf_origin *origin = wf_config_preset(before)->family->origin;
    for (int i = 0; origin && origin->settings[i]; i++)
        if (wf_config_differs(before, after, wf_config_find(before, origin->settings[i], err)))
            return wf_fail_as(err, WF_BAD_USAGE,
                              "%s says how a run begins, but a fork goes on from a checkpoint; "
                              "train a new run with it",
                              origin->settings[i]);
    return true;
}

bool wf_saved_revise(wf_recipe *recipe, const wf_config *settings, wf_error *err)
{
    wf_config *before = wf_train_config(recipe, err);
    const bool fits = before && check_same_origin(before, settings, err) &&
                      (!wf_may_change_graphs(before, settings) ||
                       (rebuild_graphs(recipe, settings, err) &&
                        restart_changed_optimizer(recipe, before, settings, err)));
    const bool lengthens =
        fits && wf_config_real(before, "epochs") != wf_config_real(settings, "epochs");
    wf_config_free(before);
    if (lengthens)
        return wf_epochs_settle(recipe, settings, 0, NULL, err);
    json_t *saved = fits ? wf_config_save(settings, err) : NULL;
    if (!saved)
        return false;
    json_decref(recipe->config);
    recipe->config = saved;
    return true;
}

static bool pick_weights(const wf_value_list *variables, const wf_bundle *checkpoint,
                         wf_bundle *weights, wf_error *err)
{
    for (int64_t i = 0; i < variables->count; i++) {
        const char *name = wf_value_name(variables->items[i]);
        if (wf_starts_with(name, WF_TRAINING_STATE))
            continue;
        wf_tensor *value = wf_bundle_get(checkpoint, name);
        if (!value)
            return wf_fail(err, "the checkpoint lacks the weight '%s'", name);
        if (!wf_bundle_put(weights, name, value, err))
            return false;
    }
    return true;
}

bool wf_train_weights(const wf_recipe *recipe, const wf_bundle *checkpoint, wf_bundle *weights,
                      wf_error *err)
{
    wf_graph *g = wf_saved_graph(recipe, true, err);
    wf_value_list variables = {0};
    const bool ok = g && wf_model_variables(g, false, &variables, err) &&
                    pick_weights(&variables, checkpoint, weights, err);
    free(variables.items);
    wf_graph_free(g);
    return ok;
}
