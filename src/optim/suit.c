/* What follows when a config is changed to K-FAC, from it, or from one kind of it to another. */
#include "src/optim/kfac/kfac.h"
#include "src/optim/schedule.h"
#include "src/run/run.h"

static const char *const names[] = {"learning_rate", "learning_rate_schedule", "clip_grad_norm",
                                    "kfac_damping"};

static int index_of(const wf_config *config, const char *name)
{
    wf_error unknown;
    return wf_config_find(config, name, &unknown);
}

/* In a fork, what the parent had changed was meant for its own optimizer. */
static bool is_given(const wf_config *config, const char *name, bool forks)
{
    const int index = index_of(config, name);
    return wf_config_named(config, index) || (!forks && wf_config_changed(config, index));
}

/* The norm constraint does the work of a warm-up, and of clipping. A quadratic model has none, so
 * only the damping bounds its step where the Fisher matrix sees no curvature. */
static const char *value_for_kfac(const wf_config *config, const char *name, bool forks)
{
    if (wf_same(name, "kfac_damping"))
        return wf_kfac_has_qmodel(config) ? "1" : NULL;
    if (wf_same(name, "learning_rate"))
        return "0.01";
    if (wf_same(name, "clip_grad_norm"))
        return "0";
    if (wf_config_is(config, name, "constant"))
        return "constant";
    return is_given(config, "warmup_steps", forks) ? "linear_warmup*linear_decay" : "linear_decay";
}

static bool differs(const wf_config *a, const wf_config *b, const char *name)
{
    return wf_config_differs(a, b, index_of(a, name));
}

bool wf_optimizer_can_go_on(const wf_config *before, const wf_config *after)
{
    return !wf_is_kfac(after) || (!differs(before, after, "kfac_identity_start") &&
                                  !differs(before, after, "kfac_burn_in"));
}

bool wf_optimizer_suit(wf_config *config, const wf_config *parent, const wf_watcher *watcher,
                       wf_error *err)
{
    if (!wf_schedule_settle(config, err))
        return false;
    const bool is_kfac = wf_is_kfac(config);
    const bool was_kfac = parent && wf_is_kfac(parent);
    if (is_kfac == was_kfac &&
        (!is_kfac || wf_kfac_has_qmodel(config) == wf_kfac_has_qmodel(parent)))
        return true;
    wf_text told = {0};
    bool ok = true;
    for (int i = 0; ok && i < WF_COUNT(names); i++) {
        const int index = index_of(config, names[i]);
        const wf_phrase before = wf_config_text(config, index);
        if (is_given(config, names[i], parent != NULL))
            continue;
        wf_config_reset(config, names[i]);
        if (!wf_config_has_effect(config, index))
            continue;
        const char *value = is_kfac ? value_for_kfac(config, names[i], parent != NULL) : NULL;
        ok = !value || wf_config_assign(config, names[i], value, err);
        const wf_phrase after = wf_config_text(config, index);
        if (!wf_same(before.text, after.text))
            wf_text_add(&told, "%s%s=%s", told.length > 0 ? "," : "", names[i], after.text);
    }
    if (ok && told.length > 0)
        wf_watcher_note(watcher, false, "to suit %s: %s", wf_config_string(config, "optimizer"),
                        wf_text_string(&told));
    wf_text_clear(&told);
    return ok;
}
