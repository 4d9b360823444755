#include <pthread.h>

#include "src/models/family.h"
#include "src/models/image_transformer.h"
#include "src/models/next_frame.h"
#include "src/models/study/models.h"
#include "src/models/transformer.h"
#include "src/models/tuning/objective.h"

/* Its weight_decay then means the same under optimizer=adafactor. */
#define ADAMW "optimizer=adamw, adafactor_decoupled_decay=true,"

#define BENCH_MODEL                                                                 \
    "num_hidden_layers=4, hidden_size=256, num_heads=4, length=128, batch_size=16," \
    "positions=learned, activation=gelu, use_bias=true, norm_epsilon=1e-5," ADAMW   \
    "learning_rate=0.001, weight_decay=0.01, train_steps=100,"                      \
    "eval_examples=32,"

/* Tensor2Tensor's encoder-decoder, less its sizes, its batch and its schedule. */
#define T2T_MODEL                                                                              \
    "architecture=encoder_decoder, positions=sinusoidal, activation=relu, initializer=glorot," \
    "feed_forward_bias=true, tie_embeddings=true, label_smoothing=0.1, vocabulary=subwords,"   \
    "optimizer=adam,"
#define T2T_TRAINING                                                                   \
    T2T_MODEL "target_space_embedding=true, dropout=0.1, attention_dropout=0.1,"       \
              "feed_forward_dropout=0.1, length=256, epsilon=1e-9, warmup_steps=8000," \
              "train_steps=250000, eval_every=1000, eval_examples=2048,"
#define T2T_BASE_SIZES \
    "num_hidden_layers=6, hidden_size=512, d_ff=2048, num_heads=8, vocab_size=32768,"
#define T2T_SCHEDULE    \
    "learning_rate=2, " \
    "learning_rate_schedule=constant*linear_warmup*rsqrt_decay*rsqrt_hidden_size,"

static const wf_preset built_in[] = {
    {"moe_tiny", "A small language model over bytes, with 8 experts in each of 2 layers.",
     &wf_transformer_family,
     "num_hidden_layers=2, hidden_size=128, num_heads=4, length=64, batch_size=16,"
     "num_experts=8, d_ff=128," ADAMW "beta2=0.99, weight_decay=0.1, clip_grad_norm=1,"
     "learning_rate=0.004, learning_rate_schedule=linear_warmup*linear_decay, train_steps=1000,"
     "warmup_steps=40, learning_rate_floor=0.05, eval_every=250,"
     "eval_examples=2048, checkpoint_every=500"},
    {"translate_tiny", "A small encoder-decoder that learns to translate in minutes.",
     &wf_transformer_family,
     T2T_MODEL
     "num_hidden_layers=2, hidden_size=128, d_ff=512, num_heads=4, length=64,"
     "vocab_size=4000, batch_tokens=1024, dropout=0.1, beta2=0.98, clip_grad_norm=1,"
     "learning_rate=0.004, learning_rate_schedule=linear_warmup*linear_decay, train_steps=4000,"
     "warmup_steps=200, eval_every=500, eval_examples=1024"},
    {"transformer_tiny", "Tensor2Tensor's encoder-decoder, with 2 + 2 layers of width 128.",
     &wf_transformer_family,
     T2T_TRAINING T2T_SCHEDULE "num_hidden_layers=2, hidden_size=128, d_ff=512, num_heads=4,"
                               "vocab_size=8192, batch_tokens=4096, beta2=0.997"},
    {"transformer_base", "Tensor2Tensor's encoder-decoder, with 6 + 6 layers of width 512.",
     &wf_transformer_family,
     T2T_TRAINING T2T_BASE_SIZES T2T_SCHEDULE "batch_tokens=4096, beta2=0.997"},
    {"transformer_base_v2", "transformer_base with the older schedule, and a beta2 of 0.98.",
     &wf_transformer_family,
     T2T_TRAINING T2T_BASE_SIZES "batch_tokens=4096, beta2=0.98, learning_rate=0.2,"
                                 "learning_rate_schedule=legacy, decay_scheme=noam"},
    {"afx_adam",
     "transformer_base as the baseline for Adafactor: half the batch, a beta2 of 0.999.",
     &wf_transformer_family,
     T2T_TRAINING T2T_BASE_SIZES T2T_SCHEDULE "batch_tokens=2048, beta2=0.999"},
    {"next_frame_tiny", "A small convolutional network that draws the next frame from two.",
     &wf_next_frame_family,
     "frame_height=32, frame_width=32, batch_size=16, optimizer=adam, clip_grad_norm=1,"
     "learning_rate=0.003, learning_rate_schedule=linear_warmup*linear_decay, train_steps=1000,"
     "warmup_steps=50, eval_every=200, eval_examples=128, checkpoint_every=200"},
    {"next_frame_basic_deterministic", "Tensor2Tensor's frame predictor, which reads four frames.",
     &wf_next_frame_family, WF_NEXT_FRAME_BASIC},
    {"bench_dense", "The dense transformer on which speed is measured.", &wf_transformer_family,
     BENCH_MODEL "d_ff=1024"},
    {"bench_moe", "The transformer with 16 experts on which speed is measured.",
     &wf_transformer_family, BENCH_MODEL "num_experts=16, d_ff=256, moe_loss_coef=0"},
};

static wf_registry presets = {.what = "preset"};

static void add_built_in(void)
{
    wf_registry_add_all(&presets, built_in, WF_COUNT(built_in), sizeof *built_in);
    wf_image_transformer_add_presets(&presets);
    wf_tuning_add_presets(&presets);
    wf_study_add_presets(&presets);
}

wf_registry *wf_presets(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, add_built_in);
    return &presets;
}
