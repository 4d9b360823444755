/* Mesh TensorFlow's presets of the image transformer, and one that learns in minutes. */
#include "src/models/image_transformer.h"

#define MTF "mtf_image_transformer_"

/* The rate is 1 / sqrt(max(step, warmup_steps)). Each preset adds its warm-up. */
#define TRAINING                                                           \
    "optimizer=adafactor, adafactor_factor_dims=largest, learning_rate=1," \
    "learning_rate_schedule=rsqrt_decay, train_steps=250000, eval_every=1000, eval_examples=64,"
#define BASE TRAINING "warmup_steps=10000,"
#define TINY_SIZES "batch_size=4, hidden_size=128, d_ff=256, num_heads=4, block_length=32,"
#define TINY_SPATIAL BASE TINY_SIZES "block_height=8, block_width=8,"
#define LARGE "hidden_size=512, num_decoder_layers=12, block_length=256,"
#define CIFAR BASE LARGE "residual_dropout=0.3,"
#define IMAGENET TRAINING "warmup_steps=31250,"
#define IMAGENET_128                                                                        \
    IMAGENET "img_len=128, batch_size=8, hidden_size=512, d_ff=4096, num_decoder_layers=4," \
             "default_mesh=model:8;batch:4,"

#define ONE_DEVICE "default_mesh=, default_layout=,"
#define SPLIT_BATCH "default_layout=batch:batch,"
#define SPLIT_MODEL "default_layout=batch:batch;d_ff:model;heads:model,"

#define FAMILY &wf_image_transformer_family

static const wf_preset rows[] = {
    {"image_transformer_fashion",
     "A small image transformer that learns to draw each class of Fashion-MNIST in minutes.",
     FAMILY,
     "img_len=28, num_channels=1, unconditional=false, class_templates=true, num_decoder_layers=3,"
     "hidden_size=64, num_heads=2, d_kv=16, d_ff=160, activation=geglu, block_length=60,"
     "neighborhood=5, mixture_components=8, initializer=scaled, dropout=0, residual_dropout=0,"
     "batch_size=8, optimizer=adam, beta2=0.98, clip_grad_norm=1, learning_rate=0.004,"
     "learning_rate_schedule=linear_warmup*linear_decay, warmup_steps=50, train_steps=7500,"
     "eval_every=750, eval_examples=1000, checkpoint_every=750"},
    {MTF "base",
     "Mesh TensorFlow's image transformer, on 8 devices. Mended: a batch of 8, as 1 cannot fill "
     "them.",
     FAMILY, BASE SPLIT_BATCH "batch_size=8, default_mesh=batch:8"},
    {MTF "tiny", "An image transformer with 4 layers of width 128, on 2 devices.", FAMILY,
     BASE TINY_SIZES SPLIT_BATCH "num_decoder_layers=4, default_mesh=batch:2"},
    {MTF "single", "An image transformer with 1 layer of width 32, on one device.", FAMILY,
     BASE ONE_DEVICE "batch_size=1, hidden_size=32, d_ff=256, num_heads=2, num_decoder_layers=1,"
                     "block_length=16"},
    {MTF "base_single", "An image transformer with 6 layers of width 256, on one device.", FAMILY,
     BASE ONE_DEVICE "batch_size=1"},
    {MTF "tiny_spatial1d", "A small image transformer that attends in blocks of 32 values.", FAMILY,
     TINY_SPATIAL ONE_DEVICE "attention_type=local1d_spatial"},
    {MTF "tiny_spatial2d",
     "A small image transformer that attends in tiles, on 4 devices. Mended: it splits "
     "num_w_blocks, where num_wblocks split nothing.",
     FAMILY,
     TINY_SPATIAL "attention_type=local2d_spatial, default_mesh=b1:2;b2:2,"
                  "default_layout=num_h_blocks:b1;num_w_blocks:b2"},
    {MTF "base_cifar", "An image transformer for CIFAR-10, with the batch split over 8 devices.",
     FAMILY, CIFAR SPLIT_BATCH "batch_size=32, num_heads=4, default_mesh=batch:8"},
    {MTF "cifar_4x", "An image transformer for CIFAR-10, with the batch split over 32 devices.",
     FAMILY, CIFAR SPLIT_BATCH "batch_size=128, num_heads=4, default_mesh=batch:32"},
    {MTF "cifar_mp_4x",
     "A wide image transformer for CIFAR-10, split by batch and model over 32 devices.", FAMILY,
     CIFAR SPLIT_MODEL "batch_size=32, d_ff=8192, default_mesh=model:4;batch:8"},
    {MTF "base_imagenet", "An image transformer for ImageNet at 32 pixels, over 32 devices.",
     FAMILY, IMAGENET LARGE SPLIT_BATCH "batch_size=128, num_heads=4, default_mesh=batch:32"},
    {MTF "base_imagenet_mp",
     "A wide image transformer for ImageNet, split by batch and model over 32 devices.", FAMILY,
     IMAGENET LARGE SPLIT_MODEL "batch_size=32, d_ff=8192, default_mesh=model:4;batch:8"},
    {MTF "base_imagenet_mp64",
     "An image transformer for 64 pixels, on 32 devices. Mended: 8 heads, as 4 cannot fill a model "
     "axis of 8.",
     FAMILY,
     IMAGENET SPLIT_MODEL "img_len=64, batch_size=8, hidden_size=512, num_decoder_layers=8,"
                          "block_length=256, default_mesh=model:8;batch:4"},
    {MTF "base_imagenet_mp128",
     "An image transformer for 128 pixels, split by batch and model over 32 devices.", FAMILY,
     IMAGENET_128 SPLIT_MODEL},
    {MTF "base_imagenet_mp_sp",
     "An image transformer for 128 pixels, split by batch and blocks over 32 devices. Mended: d_ff "
     "is whole, as it meets the blocks.",
     FAMILY,
     IMAGENET_128 "attention_type=local1d_spatial, default_layout=batch:batch;num_wblocks:model"},
};

void wf_image_transformer_add_presets(wf_registry *presets)
{
    wf_registry_add_all(presets, rows, WF_COUNT(rows), sizeof *rows);
}
