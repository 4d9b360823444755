#include "src/models/epochs.h"

#include <inttypes.h>
#include <math.h>

#include "src/models/content.h"
#include "src/models/programs.h"
#include "src/models/saved.h"
#include "src/models/text_settings.h"
#include "src/models/train.h"

static bool is_named(const wf_config *config, const char *name)
{
    return wf_config_named(config, wf_config_find(config, name, &(wf_error){0}));
}

static bool may_count_epochs(const wf_config *config)
{
    return !is_named(config, "train_steps");
}

const wf_condition wf_with_epochs = {may_count_epochs, "train_steps is left alone"};

static bool assign(wf_config *config, const char *name, int64_t value, wf_error *err)
{
    return wf_config_assign(config, name, wf_format("%" PRId64, value).text, err);
}

/* Batches of one length run on from epoch to epoch, so only the whole ones count. */
static int64_t batches_in_epoch(const wf_dataset *data, const wf_batch_plan *plan)
{
    const wf_bucket *only = wf_batch_plan_bucket(plan, 0);
    return data->kind->measure ? wf_batch_plan_count(plan) : only->examples / only->rows;
}

static bool check_finite(const wf_dataset *data, wf_error *err)
{
    return !data->kind->generated ||
           wf_fail_as(err, WF_BAD_USAGE,
                      "the data '%s' is generated without end, so it has no epochs; set "
                      "train_steps instead",
                      data->source);
}

/* -1 on failure. */
static int64_t steps_in_epoch(const wf_recipe *recipe, const wf_config *config, wf_error *err)
{
    wf_dataset *data = wf_saved_data(recipe, config, NULL, err);
    wf_graph *g = data && check_finite(data, err) ? wf_saved_graph(recipe, true, err) : NULL;
    wf_form form;
    int64_t rows;
    wf_batch_plan *plan =
        g && wf_form_of_graph(g, &form, &rows, err)
            ? wf_batch_plan_new(data, &form, WF_SPLIT_TRAIN, wf_config_batch_size(config), err)
            : NULL;
    const int64_t steps =
        plan ? wf_max_i64(batches_in_epoch(data, plan) / wf_batches_in_step(config), 1) : -1;
    wf_batch_plan_free(plan);
    wf_graph_free(g);
    wf_dataset_free(data);
    return steps;
}

static bool count_steps(wf_config *settled, const wf_recipe *recipe, const wf_watcher *watcher,
                        wf_error *err)
{
    const int64_t each = steps_in_epoch(recipe, settled, err);
    if (each < 0)
        return false;
    const double epochs = wf_config_real(settled, "epochs");
    const int64_t steps = wf_max_i64(llround(epochs * (double)each), 1);
    wf_watcher_note(watcher, false, "epochs=%g is %s step%s, at %s an epoch", epochs,
                    wf_format_count(steps).text, steps == 1 ? "" : "s", wf_format_count(each).text);
    for (const char *const *name = WF_WORDS("eval_every", "checkpoint_every"); *name; name++)
        if (!wf_setting_is_given(settled, *name) && !assign(settled, *name, each, err))
            return false;
    return assign(settled, "train_steps", steps, err);
}

/* A preset's epochs give way to either kind of steps, and the schedule then spans those. */
static bool settle(wf_config *settled, const wf_recipe *recipe, int64_t steps,
                   const wf_watcher *watcher, wf_error *err)
{
    if (wf_config_real(settled, "epochs") == 0)
        return true;
    if (!may_count_epochs(settled))
        return assign(settled, "epochs", 0, err);
    if (steps > 0 && !wf_setting_is_given(settled, "epochs"))
        return assign(settled, "epochs", 0, err) && assign(settled, "train_steps", steps, err);
    return count_steps(settled, recipe, watcher, err);
}

bool wf_epochs_settle(wf_recipe *recipe, const wf_config *config, int64_t steps,
                      const wf_watcher *watcher, wf_error *err)
{
    wf_config *settled = wf_config_copy(config, err);
    json_t *saved =
        settled && settle(settled, recipe, steps, watcher, err) && wf_train_kind.check(settled, err)
            ? wf_config_save(settled, err)
            : NULL;
    if (saved) {
        json_decref(recipe->config);
        recipe->config = saved;
        recipe->steps = steps ? steps : wf_config_integer(settled, "train_steps");
    }
    wf_config_free(settled);
    return saved != NULL;
}
