/* Frame prediction: a convolutional encoder and decoder with skips, which reads a few frames and
 * draws the next. Later frames come from feeding its predictions back.
 *
 * Its inputs run over a window of time: the frames to read, then the true ones that follow.
 *
 *     "frames"   uint8 [batch, time, height, width, channel]
 *     "actions"  int32 [batch, time], if num_actions is above 0: the action taken at each frame
 *     "rewards"  int32 [batch, time], if num_rewards is: the class of what came with each frame
 *
 * The graph for evaluation also exports what follows the frames that it reads:
 *
 *     "next"         uint8 [batch, height, width, channel]: the likeliest frame
 *     "drawn"        the same, drawn at the float64 scalar input "temperature"
 *     "next_reward"  int32 [batch], if there are rewards: the likeliest class */
#ifndef WF_MODELS_NEXT_FRAME_H
#define WF_MODELS_NEXT_FRAME_H

#include "src/models/family.h"

/* For presets: Tensor2Tensor's next_frame_basic_deterministic. */
#define WF_NEXT_FRAME_BASIC                                                                      \
    "input_frames=4, predicted_frames=1, input_scaling=standardize, pixel_head=softmax,"         \
    "hidden_size=64, num_compress_steps=6, filter_double_steps=2, num_hidden_layers=2,"          \
    "dropout=0.1, residual_dropout=0.5, reward_pooling=mean, batch_size=4, optimizer=adafactor," \
    "clip_grad_norm=1, learning_rate=1.5, learning_rate_schedule=linear_warmup*rsqrt_decay,"     \
    "warmup_steps=8000, train_steps=100000, eval_every=1000, eval_examples=128"

extern const wf_family wf_next_frame_family;
extern const wf_settings wf_next_frame_settings;
/* How predictions are decoded and shown. */
extern const wf_settings wf_display_settings;

/* The range of its fps. */
#define WF_SLOWEST_SUMMARY 0.01
#define WF_FASTEST_SUMMARY 1000

/* Its `build` and `units_per_example`, which the world model's family shares. */
void wf_next_frame_build(wf_graph *g, const wf_config *config, bool training);
int64_t wf_next_frame_targets(const wf_config *config);

/* The family's `suggest`. Summaries play at the rate of the clips. Where a frame is mostly the one
 * before it, the sigmoid head gives way to the one that predicts the change. */
bool wf_next_frame_suggest(const wf_dataset *data, const wf_config *config, json_t *values,
                           wf_error *err);

#endif
