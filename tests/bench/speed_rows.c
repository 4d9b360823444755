/* What the table of speeds measures, and its targets. */
#include "tests/bench/speed.h"

enum { TOKENS = 16 * 128, FRAMES = 16 };

#define DENSE(count) .preset = "bench_dense", .steps = (count), .text_mib = 1
#define MOE(count) .preset = "bench_moe", .steps = (count), .text_mib = 1
#define BATCH_OVER(devices) .mesh = "data:" #devices, .layout = "batch:data"

/* Experts get a different number of tokens at each step, which breaks a compiled graph into pieces
 * that are slow to compile. So their only peer is eager. */
static const work dense = {"the preset", DENSE(13), .units = TOKENS,
                           .peers = {"torch", "torch.compile", "jax"}};
static const work moe = {"the preset", MOE(13), .units = TOKENS, .peers = {"torch"}};
static const work dense_bfloat16 = {DENSE(21), .units = TOKENS, .bfloat16 = true,
                                    .peers = {"torch", "torch.compile"}};
static const work moe_bfloat16 = {MOE(21), .units = TOKENS, .bfloat16 = true, .peers = {"torch"}};

static const work dense_alone = {"one device", DENSE(7), .units = TOKENS, BATCH_OVER(1)};
static const work moe_alone = {"one device", MOE(7), .units = TOKENS, BATCH_OVER(1)};
static const work batch_split = {"2 threads", DENSE(9), .units = TOKENS, BATCH_OVER(2)};
static const work heads_split = {DENSE(9), .units = TOKENS, .mesh = "model:2",
                                 .layout = "heads:model;d_ff:model"};
static const work experts_split = {MOE(9), .units = TOKENS, .mesh = "data:2",
                                   .layout = "batch:data;experts:data"};
static const work uncrowded = {"2 devices", DENSE(4), .units = 4 * TOKENS,
                               .settings = "batch_size=64", BATCH_OVER(2)};
static const work crowded = {DENSE(4), .units = 4 * TOKENS, .settings = "batch_size=64",
                             BATCH_OVER(32)};

#define WIDE_IN_HALVES                                                                    \
    DENSE(3), .units = TOKENS / 4, .mesh = "model:2", .layout = "heads:model;d_ff:model", \
              .settings = "hidden_size=512,d_ff=4096,batch_size=4"

static const work on_ranks = {DENSE(9), .units = TOKENS, BATCH_OVER(2), .ranks = 2};
static const work over_tcp = {DENSE(9), .units = TOKENS, BATCH_OVER(2), .ranks = 2, .tcp = true};
static const work wide = {"one process", WIDE_IN_HALVES};
static const work wide_on_ranks = {WIDE_IN_HALVES, .ranks = 2};

static const work sampling = {DENSE(127), .units = 1, .beam = 1,
                              .peers = {"torch", "torch.compile"}};
static const work searching = {DENSE(127), .units = 1, .beam = 4,
                               .peers = {"torch", "torch.compile"}};
static const work frames = {.preset = "next_frame_tiny",
                            .steps = 200,
                            .units = FRAMES,
                            .peers = {"torch", "torch.compile"}};

static const work large_batch = {DENSE(3), .units = 10 * TOKENS, .settings = "batch_size=160"};
static const work shallow = {"2 layers", DENSE(9), .units = TOKENS,
                             .settings = "num_hidden_layers=2"};
static const work deep = {DENSE(3), .units = TOKENS, .settings = "num_hidden_layers=20"};
static const work short_text = {"10 MiB", "bench_dense", .steps = 5, .units = TOKENS,
                                .text_mib = 10};
static const work long_text = {NULL, "bench_dense", .steps = 5, .units = TOKENS, .text_mib = 100};
static const work many_experts = {MOE(7), .units = TOKENS, .settings = "num_experts=64"};

#define DISTILBERT "distilbert/distilbert-base-"
#define SENTIMENT DISTILBERT "uncased-finetuned-sst-2-english", "sst2/dev.tsv"
#define PRETRAINED(...) .units = 1, .peers = {"transformers"}, .pretrained = {__VA_ARGS__}

static const work loading = {PRETRAINED("load", "google-bert/bert-base-uncased", NULL, 1)};
static const work one_text = {PRETRAINED("single", SENTIMENT, 128)};
static const work classifying = {PRETRAINED("classify", SENTIMENT, 872)};
static const work answering = {
    PRETRAINED("answer", DISTILBERT "cased-distilled-squad", "squad/dev-v1.1-half.json", 128)};
static const work tuning = {PRETRAINED("tune", DISTILBERT "uncased", "sst2/train.tsv", 40 * 32)};

/* Rows that share work are neighbours, so that what is compared runs at about the same time. */
const speed_row speed_rows[] = {
    {"dense", "bench_dense, tokens/s", RATE, 2, &dense},
    {"dense-memory", "bench_dense, peak MiB", PEAK_MEMORY, 0.5, &dense},
    {"start", "ms to the first step", START_TIME, 0.1, &dense},
    {"batch", "ms a step, 10 x the batch", STEP_TIME, 10, &large_batch, &dense},
    {"moe", "bench_moe, tokens/s", RATE, 2.5, &moe},
    {"moe-memory", "bench_moe, peak MiB", PEAK_MEMORY, 0.65, &moe},
    {"experts", "ms a step, 4 x the experts", STEP_TIME, 0, &many_experts, &moe},
    {"dense-bfloat16", "bench_dense, tokens/s", RATE, 1.6, &dense_bfloat16},
    {"moe-bfloat16", "bench_moe, tokens/s", RATE, 3, &moe_bfloat16},
    {"split-batch", "bench_dense, tokens/s", RATE, 1.8, &batch_split, &dense_alone},
    {"ranks", "2 ranks, tokens/s", RATE, 0.85, &on_ranks, &batch_split},
    {"ranks-tcp", "2 ranks on TCP, tokens/s", RATE, 0.85, &over_tcp, &batch_split},
    {"split-heads", "heads and d_ff, tokens/s", RATE, 1.6, &heads_split, &dense_alone},
    {"split-experts", "bench_moe, tokens/s", RATE, 1.6, &experts_split, &moe_alone},
    {"rank-memory", "half a model, peak MiB", PEAK_MEMORY, 0, &wide_on_ranks, &wide},
    {"crowded", "32 devices, tokens/s", RATE, 0.5, &crowded, &uncrowded},
    {"decode", "sampling, tokens/s", RATE, 3, &sampling},
    {"beam", "a beam of 4, tokens/s", RATE, 3, &searching},
    {"frames", "next_frame_tiny, frames/s", RATE, 2, &frames},
    {"layers", "ms a step, 10 x the layers", STEP_TIME, 10, &deep, &shallow},
    {"corpus", "ms to start, 10 x the text", START_TIME, 10, &long_text, &short_text},
    {"load", "ms to load BERT and fill", STEP_TIME, 0, &loading},
    {"single", "ms to classify one text", STEP_TIME, 0.67, &one_text},
    {"classify", "classifying, texts/s", RATE, 1.5, &classifying},
    {"classify-sort", "classifying, texts/s", RATE, 1.5, &classifying, .peer = "sorted"},
    {"answer", "answering, questions/s", RATE, 1.5, &answering},
    {"answer-sort", "answering, questions/s", RATE, 1.5, &answering, .peer = "sorted"},
    {"tune", "fine-tuning, examples/s", RATE, 1.5, &tuning},
    {"tune-sort", "fine-tuning, examples/s", RATE, 1.5, &tuning, .peer = "sorted"},
    {0},
};
