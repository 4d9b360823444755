/* What to say when a preset's optimizer is changed, and numbers that suited only it are kept. */
#include "src/optim/optimizer.h"
#include "src/run/run.h"

static bool is_presets(const wf_config *config, const char *name)
{
    wf_error unknown;
    return !wf_config_changed(config, wf_config_find(config, name, &unknown));
}

static void advise_on_rate(const wf_config *config, const wf_watcher *watcher)
{
    const char *advice = NULL;
    if (wf_config_is(config, "optimizer", "sgd"))
        advice = "sgd may need a hundred times as much";
    else if (wf_config_is(config, "optimizer", "adafactor") &&
             wf_config_boolean(config, "adafactor_parameter_scale"))
        advice = "adafactor's is a share of each weight's size, so it may need ten times as much";
    if (advice && is_presets(config, "learning_rate"))
        wf_watcher_note(watcher, false, "learning_rate=%g was chosen for Adam; %s",
                        wf_config_real(config, "learning_rate"), advice);
}

void wf_optimizer_advise(const wf_config *config, const wf_watcher *watcher)
{
    wf_error ignored;
    wf_config *preset = is_presets(config, "optimizer") ? NULL : wf_config_copy(config, &ignored);
    if (!preset)
        return;
    wf_config_reset(preset, "optimizer");
    if (wf_optimizer_is_adam(preset))
        advise_on_rate(config, watcher);
    const double decay = wf_config_real(config, "weight_decay");
    if (wf_optimizer_decouples(preset) && !wf_optimizer_decouples(config) && decay > 0 &&
        is_presets(config, "weight_decay"))
        wf_watcher_note(watcher, true,
                        "weight_decay=%g was chosen for %s; %s adds it to the gradients, where it "
                        "is far stronger, so set it near 0",
                        decay, wf_config_string(preset, "optimizer"),
                        wf_config_string(config, "optimizer"));
    wf_config_free(preset);
}
