#include "src/models/family.h"

#include <assert.h>

#include "src/models/content.h"
#include "src/models/epochs.h"
#include "src/models/expert_settings.h"
#include "src/models/text_settings.h"
#include "src/models/traced.h"
#include "src/models/train.h"
#include "src/optim/optimizer.h"
#include "src/optim/schedule.h"

enum { TOKENS_FOR_A_DEVICE = 128 };

static bool evaluates_regularly(const wf_config *config)
{
    return wf_config_integer(config, "eval_every") > 0;
}

bool wf_stops_early(const wf_config *config)
{
    return evaluates_regularly(config) && wf_config_integer(config, "early_stopping") > 0;
}

static bool counts_examples(const wf_config *config)
{
    return wf_config_batch_size(config).tokens == 0;
}

int64_t wf_devices_for_batch(const wf_config *config)
{
    const wf_batch_size size = wf_config_batch_size(config);
    return size.tokens > 0 ? wf_max_i64(size.tokens / TOKENS_FOR_A_DEVICE, 1) : size.examples;
}

static const wf_condition with_examples = {counts_examples, "batch_tokens is 0"};
static const wf_condition with_evaluations = {evaluates_regularly, "eval_every is above 0"};
static const wf_condition with_stopping = {wf_stops_early,
                                           "early_stopping and eval_every are above 0"};

static const wf_setting trainer_settings[] = {
    {"batch_size", WF_SETTING_INTEGER, "16", "Examples in a batch, over the whole mesh.", 1,
     1048576, .needs = &with_examples},
    {"accumulate_steps", WF_SETTING_INTEGER, "1",
     "Batches whose gradients one step gathers, one after another; 0 is the same as 1.", 0, 65536,
     .aliases = WF_WORDS("gradient_accumulation_steps", "optimizer_multistep_accumulate_steps")},
    {"precision", WF_SETTING_CHOICE, "float32",
     "The type of weights and arithmetic; bfloat16 is float32 with rounded matrix products.",
     .choices = WF_WORDS("float32", "bfloat16", "float64")},
    {"freeze", WF_SETTING_STRING, "",
     "Weights, layers or scopes that stay as they are, as \"embedding layer*\"."},
    {"eval_every", WF_SETTING_INTEGER, "500", "Steps between evaluations; 0 for the end only.", 0,
     1e12, .steerable = true},
    {"time_limit", WF_SETTING_REAL, "0",
     "Seconds after which a start or a resume takes its last step; 0 for no limit.", 0, 1e12,
     .aliases = WF_WORDS("max_seconds"), .steerable = true},
    {"checkpoint_every", WF_SETTING_INTEGER, "1000",
     "Steps between checkpoints; 0 for the end only.", 0, 1e12, .aliases = WF_WORDS("save_steps"),
     .steerable = true},
    {"keep_latest", WF_SETTING_INTEGER, "3", "How many of the latest checkpoints are kept.", 1,
     1e12, .steerable = true},
    {"keep_best", WF_SETTING_BOOLEAN, "true",
     "Also keep the checkpoint with the lowest eval/loss, or an agent's highest mean_reward.",
     .steerable = true},
    {"keep_every", WF_SETTING_INTEGER, "0",
     "Also keep a checkpoint at each multiple of this step; 0 for none.", 0, 1e12,
     .steerable = true},
    {"epochs", WF_SETTING_REAL, "0",
     "Passes over the training data, from which train_steps follows; 0 to go by that setting.", 0,
     1e6, .aliases = WF_WORDS("num_train_epochs"), .needs = &wf_with_epochs},
    {"eval_examples", WF_SETTING_INTEGER, "256", "The most held-out examples in an evaluation.", 1,
     1e12, .steerable = true},
    {"early_stopping", WF_SETTING_INTEGER, "0",
     "Stop after this many evaluations in a row with no gain in eval/loss; 0 never does.", 0, 1e12,
     .aliases = WF_WORDS("early_stopping_patience", "patience"), .needs = &with_evaluations,
     .steerable = true},
    {"early_stopping_delta", WF_SETTING_REAL, "0", "The least fall in eval/loss that is a gain.", 0,
     1e30, .aliases = WF_WORDS("eval_early_stopping_metric_delta"), .needs = &with_stopping,
     .steerable = true},
};

enum { DATA_SETTINGS = 4 }; /* the last rows, which need a data set */

const wf_settings wf_trainer_settings = {"training", trainer_settings, WF_COUNT(trainer_settings)};
const wf_settings wf_dataless_trainer_settings = {"training", trainer_settings,
                                                  WF_COUNT(trainer_settings) - DATA_SETTINGS};

const wf_preset *wf_preset_find(const char *name, wf_error *err)
{
    const wf_preset *traced = wf_traced_preset(name);
    return traced ? traced : wf_registry_find(wf_presets(), name, err);
}

wf_config *wf_preset_config(const char *name, wf_error *err)
{
    const wf_preset *preset = wf_preset_find(name, err);
    if (!preset)
        return NULL;
    const wf_own_runs *own = preset->family->own_runs;
    if (own)
        return wf_config_new(preset->name, own->tables, own->table_count, preset->settings, err);
    static const wf_settings none = {""};
    const wf_settings *more = preset->family->more_settings;
    const wf_settings *experts = preset->family->takes_experts ? &wf_expert_settings : &none;
    const wf_settings *data = wf_family_content(preset->family)->settings;
    const wf_settings *const tables[] = {
        preset->family->settings, more ? more : &none,    experts,           data ? data : &none,
        &wf_trainer_settings,     &wf_optimizer_settings, &wf_kfac_settings, &wf_schedule_settings};
    return wf_config_new(preset->name, tables, WF_COUNT(tables), preset->settings, err);
}

const wf_preset *wf_config_preset(const wf_config *config)
{
    wf_error err;
    const wf_preset *preset = wf_preset_find(wf_config_name(config), &err);
    assert(preset);
    return preset;
}

wf_config *wf_model_settle(const wf_config *config, const wf_dataset *data,
                           const wf_watcher *watcher, wf_error *err)
{
    const wf_origin *origin = wf_config_preset(config)->family->origin;
    wf_config *settled = wf_config_copy(config, err);
    if (settled && (!origin || origin->settle(settled, data, watcher, err)))
        return settled;
    wf_config_free(settled);
    return NULL;
}

wf_graph *wf_model_begin(const wf_config *config, wf_error *err)
{
    const bool wide = wf_config_is(config, "precision", "float64");
    wf_graph *g = wf_graph_new(wide ? WF_FLOAT64 : WF_FLOAT32, err);
    if (g)
        wf_graph_round(g, wf_config_is(config, "precision", "bfloat16"));
    return g;
}

wf_graph *wf_model_finish(wf_graph *g, wf_error *err)
{
    wf_graph_round(g, false); /* An optimizer's products are never rounded. */
    wf_graph_scope(g, "");
    if (wf_graph_check(g, err))
        return g;
    wf_graph_free(g);
    return NULL;
}

wf_graph *wf_model_build(const wf_config *config, bool training, wf_error *err)
{
    wf_graph *g = wf_model_begin(config, err);
    if (!g)
        return NULL;
    wf_config_preset(config)->family->build(g, config, training);
    return wf_model_finish(g, err);
}
