/* The settings of the frame predictor, and when each has an effect. */
#include "src/models/next_frame_parts.h"

static bool has_middle(const wf_config *config)
{
    return wf_config_integer(config, "num_hidden_layers") > 0;
}

static bool has_rewards(const wf_config *config)
{
    return wf_config_integer(config, "num_rewards") > 0;
}

static bool feeds_back(const wf_config *config)
{
    return wf_config_integer(config, "target_frames") > 1;
}

static bool mixes_truth_in(const wf_config *config)
{
    return feeds_back(config) && !wf_config_is(config, "feedback", "predictions") &&
           !wf_config_is(config, "feedback", "truth");
}

static const wf_condition with_middle = {has_middle, "num_hidden_layers is above 0"};
static const wf_condition with_rewards = {has_rewards, "num_rewards is above 0"};
static const wf_condition with_targets = {feeds_back, "target_frames is above 1"};
static const wf_condition with_schedule = {
    mixes_truth_in, "target_frames is above 1, and feedback is linear, exponential or sigmoid"};

static const wf_setting model[] = {
    {"frame_height", WF_SETTING_INTEGER, "64", "Rows of a frame.", 1, 4096},
    {"frame_width", WF_SETTING_INTEGER, "64", "Columns of a frame.", 1, 4096},
    {"input_frames", WF_SETTING_INTEGER, "2", "Frames that the model reads.", 1,
     WF_MAX_INPUT_FRAMES, .aliases = WF_WORDS("video_num_input_frames")},
    {"target_frames", WF_SETTING_INTEGER, "1",
     "Frames that the loss covers, each fed back in turn.", 1, 64,
     .aliases = WF_WORDS("video_num_target_frames")},
    {"predicted_frames", WF_SETTING_INTEGER, "3", "Frames that a summary predicts and scores.", 1,
     64},
    {"feedback", WF_SETTING_CHOICE, "predictions",
     "What training feeds back; the last three begin with the truth and wean the model off it.",
     .choices = WF_WORDS("predictions", "truth", "linear", "exponential", "sigmoid"),
     .aliases = WF_WORDS("scheduled_sampling_mode"), .needs = &with_targets},
    {"feedback_steps", WF_SETTING_INTEGER, "10000", "Steps that the weaning takes.", 1, 1e12,
     .aliases = WF_WORDS("scheduled_sampling_decay_steps"), .needs = &with_schedule},
    {"input_scaling", WF_SETTING_CHOICE, "fixed",
     "Divides pixels by 32, standardises each frame and channel, or magnifies what changed.",
     .choices = WF_WORDS("fixed", "standardize", "changes")},
    {"input_noise", WF_SETTING_REAL, "0",
     "Share of the pixels read in training that are replaced by the example's median colour.", 0,
     0.99, .aliases = WF_WORDS("video_modality_input_noise")},
    {"pixel_head", WF_SETTING_CHOICE, "sigmoid",
     "Gives each value's brightness, a logit for each of its bits or of its levels, or a change to "
     "the last frame.",
     .choices = WF_WORDS("sigmoid", "bits", "softmax", "change")},
    {"hidden_size", WF_SETTING_INTEGER, "16", "Channels at full size.", 8, 4096},
    {"num_compress_steps", WF_SETTING_INTEGER, "3", "Convolutions that halve the frame's sides.", 1,
     WF_MAX_HALVINGS},
    {"filter_double_steps", WF_SETTING_INTEGER, "1", "How many of them also double the channels.",
     0, WF_MAX_HALVINGS},
    {"num_hidden_layers", WF_SETTING_INTEGER, "1", "Convolutions at the smallest size.", 0, 64},
    {"position_signal", WF_SETTING_CHOICE, "everywhere",
     "Whether pixels are told their place at every change of size, or only as the sides double.",
     .choices = WF_WORDS("everywhere", "decoder")},
    {"dropout", WF_SETTING_REAL, "0", "Rate of dropout before each change of size.", 0, 0.99},
    {"residual_dropout", WF_SETTING_REAL, "0", "The same at the smallest size.", 0, 0.99,
     .needs = &with_middle},
    {"num_actions", WF_SETTING_INTEGER, "0",
     "Actions that the data has, which then gate the channels; 0 for none.", 0, 65536},
    {"num_rewards", WF_SETTING_INTEGER, "0",
     "Values of reward that the data has, which are then predicted too; 0 for none.", 0, 65536},
    {"reward_pooling", WF_SETTING_CHOICE, "max", "How the reward's head sums up the last features.",
     .choices = WF_WORDS("max", "mean"), .needs = &with_rewards},
};

const wf_settings wf_next_frame_settings = {"model", model, WF_COUNT(model)};

static bool samples(const wf_config *config)
{
    return wf_config_real(config, "temperature") > 0;
}

static const wf_condition with_temperature = {samples, "temperature is above 0"};

static const wf_setting display[] = {
    {"temperature", WF_SETTING_REAL, "0", "Above 0, frames are drawn at random; higher is wilder.",
     0, 100, .aliases = WF_WORDS("sampling_temp"), .steerable = true},
    {"num_decodes", WF_SETTING_INTEGER, "1", "How many times each clip is continued.", 1, 1000,
     .needs = &with_temperature, .steerable = true},
    {"num_samples", WF_SETTING_INTEGER, "-1",
     "Clips that are scored, in training at most eval_examples; -1 for all.", -1, 1e9,
     .steerable = true},
    {"max_display_outputs", WF_SETTING_INTEGER, "10", "Clips in a summary.", 0, 1000,
     .steerable = true},
    {"max_display_decodes", WF_SETTING_INTEGER, "5", "Decodes that get a summary of their own.", 0,
     1000, .steerable = true},
    {"border_percent", WF_SETTING_REAL, "2", "Thickness of a summary's borders.", 0, 50,
     .steerable = true},
    {"fps", WF_SETTING_REAL, "10", "The rate at which a summary plays.", WF_SLOWEST_SUMMARY,
     WF_FASTEST_SUMMARY, .aliases = WF_WORDS("frames_per_second"), .steerable = true},
};

const wf_settings wf_display_settings = {"summaries", display, WF_COUNT(display)};
