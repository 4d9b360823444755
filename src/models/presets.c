#include <pthread.h>

#include "src/models/family.h"
#include "src/models/next_frame.h"
#include "src/models/transformer.h"

#define BENCH_MODEL                                                                 \
    "num_hidden_layers=4, hidden_size=256, num_heads=4, length=128, batch_size=16," \
    "positions=learned, activation=gelu, use_bias=true, norm_epsilon=1e-5,"         \
    "optimizer=adamw, learning_rate=0.001, weight_decay=0.01, train_steps=100,"     \
    "eval_examples=32,"

static const wf_preset built_in[] = {
    {"moe_tiny", "A small language model over bytes, with 8 experts in each of 2 layers.",
     &wf_transformer_family,
     "num_hidden_layers=2, hidden_size=128, num_heads=4, length=64, batch_size=16,"
     "num_experts=8, d_ff=128, optimizer=adamw, beta2=0.99, weight_decay=0.1, clip_grad_norm=1,"
     "learning_rate=0.004, learning_rate_schedule=linear_warmup*linear_decay, train_steps=1000,"
     "warmup_steps=40, learning_rate_floor=0.05, eval_every=250,"
     "eval_examples=2048, checkpoint_every=500"},
    {"next_frame_tiny", "A small convolutional network that draws the next frame from two.",
     &wf_next_frame_family,
     "frame_height=32, frame_width=32, batch_size=16, optimizer=adam, clip_grad_norm=1,"
     "learning_rate=0.003, learning_rate_schedule=linear_warmup*linear_decay, train_steps=1000,"
     "warmup_steps=50, eval_every=250, eval_examples=128, checkpoint_every=500"},
    {"bench_dense", "The dense transformer on which speed is measured.", &wf_transformer_family,
     BENCH_MODEL "d_ff=1024"},
    {"bench_moe", "The transformer with 16 experts on which speed is measured.",
     &wf_transformer_family, BENCH_MODEL "num_experts=16, d_ff=256, moe_loss_coef=0"},
};

static wf_registry presets = {.what = "preset"};

static void add_built_in(void)
{
    wf_registry_add_all(&presets, built_in, WF_COUNT(built_in), sizeof *built_in);
}

wf_registry *wf_presets(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, add_built_in);
    return &presets;
}
