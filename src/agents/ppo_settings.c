/* The settings of the policy's network and of PPO. */
#include <inttypes.h>

#include "src/agents/ppo.h"
#include "src/models/arrange.h"
#include "src/models/programs.h"

static bool may_convolve(const wf_config *config)
{
    return !wf_config_is(config, "policy_network", "dense");
}

static const wf_condition with_convolutions = {may_convolve, "policy_network is convolutional"};

static const wf_setting settings[] = {
    {"policy_network", WF_SETTING_CHOICE, "auto",
     "How the policy reads a stack; auto is convolutional for pictures, and else dense.",
     .choices = WF_WORDS("auto", "convolutional", "dense")},
    {"policy_channels", WF_SETTING_INTEGERS, "[32,32]", "The channels of each convolution.", 1,
     4096, .needs = &with_convolutions},
    {"policy_window", WF_SETTING_INTEGER, "5", "The side of each convolution's window.", 1, 64,
     .needs = &with_convolutions},
    {"policy_stride", WF_SETTING_INTEGER, "2", "How many times each convolution shrinks a side.", 1,
     64, .needs = &with_convolutions},
    {"policy_layers", WF_SETTING_INTEGERS, "[128]", "The units of each hidden dense layer.", 1,
     65536},
    {"rollout_steps", WF_SETTING_INTEGER, "50", "Steps that each game plays in an iteration.", 1,
     65536, .aliases = WF_WORDS("epoch_length", "ppo_epoch_length", "n_steps")},
    {"passes", WF_SETTING_INTEGER, "3", "Passes over an iteration's samples.", 1, 1000,
     .aliases = WF_WORDS("optimization_epochs", "n_epochs")},
    {"discount", WF_SETTING_REAL, "0.99", "The discount of a reward for each step that it is away.",
     0, 1, .aliases = WF_WORDS("gamma", "gae_gamma"), .steerable = true},
    {"gae_lambda", WF_SETTING_REAL, "0.95",
     "How far advantages go by the rewards that followed, rather than by values.", 0, 1,
     .aliases = WF_WORDS("lambda"), .steerable = true},
    {"clip_range", WF_SETTING_REAL, "0.1",
     "The relative change in an action's probability beyond which nothing is gained.", 1e-6, 1e6,
     .aliases = WF_WORDS("clipping_coef", "clip_coef"), .steerable = true},
    {"value_loss_coef", WF_SETTING_REAL, "1", "The weight of the value's squared error.", 0, 1e6,
     .aliases = WF_WORDS("vf_coef"), .steerable = true},
    {"entropy_loss_coef", WF_SETTING_REAL, "0.01",
     "The weight of the policy's entropy, which keeps it exploring.", 0, 1e6,
     .aliases = WF_WORDS("ent_coef"), .steerable = true},
    WF_ARRANGEMENT_SETTINGS,
};

const wf_settings wf_ppo_settings = {"policy", settings, WF_COUNT(settings)};

bool wf_ppo_check(const wf_config *config, int64_t games, wf_error *err)
{
    const int64_t steps = wf_config_integer(config, "rollout_steps");
    const int64_t in_step = wf_config_integer(config, "batch_size") * wf_batches_in_step(config);
    if (wf_config_is(config, "optimizer", "kfac"))
        return wf_fail(err, "kfac needs a loss that is a likelihood, which PPO's is not; use "
                            "optimizer=adam");
    if (steps * games < 2)
        return wf_fail(err, "an iteration has 1 sample, but advantages compare several; raise "
                            "rollout_steps");
    return in_step <= steps * games ||
           wf_fail(err,
                   "a minibatch has %" PRId64 " samples, but an iteration only %" PRId64
                   " (%" PRId64 " steps of %" PRId64 " game%s); lower batch_size, or raise "
                   "rollout_steps or the number of games",
                   in_step, steps * games, steps, games, games == 1 ? "" : "s");
}
