/* Turning a config's Adam into the Adafactor that is nearest to it. */
#include "src/optim/optimizer.h"
#include "src/optim/schedule.h"

#define AS_ADAM                                                                 \
    "optimizer=adafactor, adafactor_decay_type=adam, adafactor_factored=false," \
    "adafactor_parameter_scale=false, adafactor_clipping_threshold=0"

bool wf_mimic_adam_with_adafactor(wf_config *config, wf_error *err)
{
    if (!wf_optimizer_is_adam(config))
        return wf_fail(err,
                       "there is no Adam to mimic, as optimizer is %s; set optimizer=adam first",
                       wf_config_string(config, "optimizer"));
    const double rate = wf_config_real(config, "learning_rate") * wf_schedule_adam_share(config);
    const char *decay = wf_config_is(config, "optimizer", "adamw") ? "true" : "false";
    const wf_phrase carried =
        wf_format("adafactor_beta1=%s, adafactor_beta2=%s, learning_rate=%s",
                  wf_format_real(wf_config_real(config, "beta1")).text,
                  wf_format_real(wf_config_real(config, "beta2")).text, wf_format_real(rate).text);
    /* They are handed on, so that nothing need warn of them. */
    wf_config_reset(config, "beta1");
    wf_config_reset(config, "beta2");
    return wf_config_set(config, carried.text, err) && wf_config_set(config, AS_ADAM, err) &&
           (wf_config_real(config, "weight_decay") == 0 ||
            wf_config_assign(config, "adafactor_decoupled_decay", decay, err));
}
