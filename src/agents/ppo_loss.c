/* PPO's loss on a minibatch. With q the action's probability now, over what it was when drawn:
 *
 *     -mean min(q A, clip(q, 1 - e, 1 + e) A) + c_v mean (V - return)^2 - c_e mean entropy */
#include "src/agents/ppo.h"
#include "src/agents/ppo_samples.h"
#include "src/graph/build.h"
#include "src/graph/formulas.h"
#include "src/models/family.h"

/* Low enough for a probability of exactly 0, but finite, so that 0 times it is 0. */
#define ILLEGAL_LOGIT (-1e30)

static const char *const fed_settings[] = {"clip_range", "value_loss_coef", "entropy_loss_coef"};

bool wf_ppo_feed_settings(const wf_config *config, wf_bundle *feeds, wf_error *err)
{
    bool ok = true;
    for (int i = 0; ok && i < WF_COUNT(fed_settings); i++) {
        wf_tensor *t = wf_tensor_scalar(WF_FLOAT64, wf_config_real(config, fed_settings[i]), err);
        ok = t && wf_bundle_put(feeds, fed_settings[i], t, err);
        wf_tensor_unref(t);
    }
    return ok;
}

static wf_value *real_input(wf_graph *g, const char *name, wf_dtype dtype, const wf_shape *shape)
{
    return wf_cast(g, wf_input(g, name, dtype, shape), wf_graph_real(g));
}

static wf_value *setting(wf_graph *g, const char *name)
{
    return real_input(g, name, WF_FLOAT64, WF_SCALAR);
}

static wf_value *export_mean(wf_graph *g, const char *metric, wf_value *x)
{
    wf_value *mean = wf_mean(g, x, NULL);
    wf_graph_export(g, wf_format("metric/%s", metric).text, mean);
    return mean;
}

/* Two figures tell how far the policy has moved. The mean of q - 1 - log q estimates the KL
 * divergence without bias, and is never below 0. */
static wf_value *policy_loss(wf_graph *g, wf_value *log_q, wf_value *advantage)
{
    wf_value *range = setting(g, "clip_range");
    wf_value *change = wf_expm1(g, log_q);
    wf_value *clipped = wf_minimum(g, wf_maximum(g, change, wf_neg(g, range)), range);
    wf_value *gain = wf_mul(g, change, advantage);
    gain = wf_minimum(g, gain, wf_mul(g, clipped, advantage));
    export_mean(g, "approx_kl", wf_sub(g, change, log_q));
    export_mean(g, "clip_fraction", wf_gt(g, wf_abs(g, change), range));
    return export_mean(g, "policy_loss", wf_neg(g, wf_add(g, advantage, gain)));
}

static void build_loss(wf_graph *g, wf_policy_heads heads, wf_dim batch, wf_dim action)
{
    const wf_shape *each = WF_SHAPE(batch);
    wf_value *legal = real_input(g, WF_PPO_LEGAL, WF_UINT8, WF_SHAPE(batch, action));
    wf_value *taken = wf_one_hot(g, wf_input(g, WF_PPO_ACTION, WF_INT32, each), action);
    wf_value *log_before = real_input(g, WF_PPO_LOG_PROBABILITY, WF_FLOAT32, each);
    wf_value *advantage = real_input(g, WF_PPO_ADVANTAGE, WF_FLOAT32, each);
    wf_value *target = real_input(g, WF_PPO_RETURN, WF_FLOAT32, each);

    const wf_names *actions = WF_NAMES(action.name);
    wf_value *logits = wf_where(g, legal, heads.logits, wf_scalar(g, ILLEGAL_LOGIT));
    wf_value *log_p = wf_log_softmax(g, logits, action.name);
    wf_value *log_now = wf_sum(g, wf_mul(g, log_p, taken), actions);
    log_p = wf_mul(g, log_p, legal);
    wf_value *surprise = wf_neg(g, wf_sum(g, wf_mul(g, wf_exp(g, log_p), log_p), actions));

    wf_value *loss = policy_loss(g, wf_sub(g, log_now, log_before), advantage);
    wf_value *error = export_mean(g, "value_loss", wf_square(g, wf_sub(g, heads.value, target)));
    loss = wf_add(g, loss, wf_mul(g, error, setting(g, "value_loss_coef")));
    wf_value *entropy = export_mean(g, "entropy", surprise);
    loss = wf_sub(g, loss, wf_mul(g, entropy, setting(g, "entropy_loss_coef")));
    wf_graph_export(g, "loss", loss);
    wf_graph_export(g, "weight", wf_size(g, advantage, NULL));
}

void wf_ppo_build(wf_graph *g, const wf_policy_spec *spec)
{
    const wf_dim batch = {WF_BATCH, wf_config_integer(spec->config, "batch_size")};
    const wf_policy_heads heads = wf_policy_network(g, spec, batch.size);
    wf_graph_scope(g, "loss");
    wf_graph_round(g, false);
    build_loss(g, heads, batch, (wf_dim){WF_POLICY_ACTION, spec->traits->actions});
}

wf_graph *wf_ppo_graph(const wf_policy_spec *spec, wf_error *err)
{
    wf_graph *g = wf_model_begin(spec->config, err);
    if (!g)
        return NULL;
    wf_ppo_build(g, spec);
    return wf_model_finish(g, err);
}
