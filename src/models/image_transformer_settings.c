#include "src/models/image_transformer.h"

#include "src/models/arrange.h"
#include "src/models/picture_content.h"

enum { MAX_SIDE = 1024, MAX_WIDTH = 65536, MAX_SIZE = 1048576 };

static bool has_tiles(const wf_config *config)
{
    return wf_config_is(config, "attention_type", "local2d_spatial");
}

static bool has_blocks(const wf_config *config)
{
    return !has_tiles(config);
}

static bool has_classes(const wf_config *config)
{
    return !wf_config_boolean(config, "unconditional");
}

static bool has_grids(const wf_config *config)
{
    return wf_config_integer(config, "max_display_outputs") > 0;
}

static bool never(const wf_config *config)
{
    (void)config;
    return false;
}

static const wf_condition with_tiles = {has_tiles, "attention_type is local2d_spatial"};
static const wf_condition with_blocks = {has_blocks,
                                         "attention_type is local1d or local1d_spatial"};
static const wf_condition with_classes = {has_classes, "unconditional is false"};
static const wf_condition with_grids = {has_grids, "max_display_outputs is above 0"};
static const wf_condition as_d_ff = {never, "it is given as d_ff"};
static const wf_condition as_d_kv = {never, "it is given as d_kv"};
static const wf_condition in_text = {never, "the model is one of text"};

/* Tensor2Tensor's presets have these, and its image transformer never reads them. */
#define UNREAD(name, type, initial, condition)                                           \
    {                                                                                    \
        name, WF_SETTING_##type, initial, "Accepted for Tensor2Tensor's sake.", 0, 1e18, \
            .needs = &(condition)                                                        \
    }

static const wf_setting settings[] = {
    {"img_len", WF_SETTING_INTEGER, "32", "Pixels on each side of an image.", 1, MAX_SIDE,
     .aliases = WF_WORDS("image_size")},
    {"num_channels", WF_SETTING_INTEGER, "3", "Values of a pixel: 1 for grey, 3 for RGB.", 1, 3},
    {"unconditional", WF_SETTING_BOOLEAN, "true", "If false, the model reads each image's class."},
    {"num_classes", WF_SETTING_INTEGER, "10", "Classes; unless it is given, those of the data.", 1,
     MAX_SIZE, .needs = &with_classes},
    {"class_templates", WF_SETTING_BOOLEAN, "false",
     "Each class also has a learned vector for every position.", .needs = &with_classes},
    {"num_decoder_layers", WF_SETTING_INTEGER, "6", "Layers.", 1, 256,
     .aliases = WF_WORDS("num_hidden_layers", "num_layers")},
    {"hidden_size", WF_SETTING_INTEGER, "256", "Features of a position: the dimension d_model.", 1,
     MAX_WIDTH, .aliases = WF_WORDS("d_model")},
    {"num_heads", WF_SETTING_INTEGER, "8", "Heads of attention.", 1, 1024},
    {"d_kv", WF_SETTING_INTEGER, "64", "Features of one head.", 1, MAX_WIDTH},
    {"d_ff", WF_SETTING_INTEGER, "2048", "Hidden units of a feed-forward block.", 1, MAX_SIZE},
    {"activation", WF_SETTING_CHOICE, "relu", "Their nonlinearity. The last is gated.",
     .choices = WF_WORDS("relu", "gelu", "geglu")},
    {"attention_type", WF_SETTING_CHOICE, "local1d",
     "A position sees a window, its block and the one before, or its tile and those around.",
     .choices = WF_WORDS("local1d", "local1d_spatial", "local2d_spatial")},
    {"block_length", WF_SETTING_INTEGER, "128", "Values in that window or block.", 1, MAX_SIZE,
     .needs = &with_blocks},
    {"block_height", WF_SETTING_INTEGER, "16", "Rows of a tile.", 1, MAX_SIDE,
     .needs = &with_tiles},
    {"block_width", WF_SETTING_INTEGER, "16", "Values across a tile; an RGB pixel has three.", 1,
     3 * MAX_SIDE, .needs = &with_tiles},
    {"neighborhood", WF_SETTING_INTEGER, "0",
     "A position also reads the brightness of the earlier values within so many pixels.", 0, 16},
    {"mixture_components", WF_SETTING_INTEGER, "0",
     "Logistics whose mixture predicts a value; 0 for a softmax over all 256.", 0, 64},
    {"initializer", WF_SETTING_CHOICE, "mtf",
     "Weights start as Mesh TensorFlow's, for Adafactor, or small and scaled for the depth.",
     .choices = WF_WORDS("mtf", "scaled")},
    {"norm_epsilon", WF_SETTING_REAL, "1e-6", "Added to the variance in a norm.", 1e-30, 1},
    {"dropout", WF_SETTING_REAL, "0.2", "Rate of dropout on hidden units.", 0, 0.99,
     .aliases = WF_WORDS("feed_forward_dropout", "relu_dropout")},
    {"residual_dropout", WF_SETTING_REAL, "0.1",
     "Rate of dropout on each block's result, alike at all positions.", 0, 0.99,
     .aliases = WF_WORDS("layer_prepostprocess_dropout")},
    {"max_display_outputs", WF_SETTING_INTEGER, "8",
     "Images in a row of the grids that are logged at checkpoints; 0 for no grids.", 0, 64,
     .steerable = true},
    {"border_percent", WF_SETTING_REAL, "2", "Thickness of their borders.", 0, 50,
     .needs = &with_grids, .steerable = true},
    WF_ARRANGEMENT_SETTINGS,
    UNREAD("filter_size", INTEGER, "1024", as_d_ff),
    UNREAD("attention_key_size", INTEGER, "256", as_d_kv),
    UNREAD("attention_value_size", INTEGER, "256", as_d_kv),
    UNREAD("num_encoder_layers", INTEGER, "0", in_text),
    UNREAD("max_length", INTEGER, "3072", in_text),
    UNREAD("label_smoothing", REAL, "0", in_text),
    UNREAD("layer_preprocess_sequence", STRING, "none", in_text),
    UNREAD("layer_postprocess_sequence", STRING, "dan", in_text),
    UNREAD("ffn_layer", STRING, "dense_relu_dense", in_text),
    UNREAD("moe_num_experts", INTEGER, "16", in_text),
    UNREAD("moe_loss_coef", REAL, "0.001", in_text),
    UNREAD("moe_overhead_train", REAL, "1", in_text),
    UNREAD("moe_overhead_eval", REAL, "2", in_text),
};

const wf_settings wf_image_transformer_settings = {"model", settings, WF_COUNT(settings)};

wf_locality wf_image_transformer_locality(const wf_config *config)
{
    const int64_t side = wf_config_integer(config, "img_len");
    const bool slides = wf_config_is(config, "attention_type", "local1d");
    return (wf_locality){
        .type = has_tiles(config) ? WF_LOCAL_2D_SPATIAL
                : slides          ? WF_LOCAL_1D
                                  : WF_LOCAL_1D_SPATIAL,
        .rows = side,
        .columns = side * wf_config_integer(config, "num_channels"),
        .block_length = wf_config_integer(config, "block_length"),
        .block_height = wf_config_integer(config, "block_height"),
        .block_width = wf_config_integer(config, "block_width"),
    };
}

bool wf_image_transformer_check(const wf_config *config, wf_error *err)
{
    const wf_locality locality = wf_image_transformer_locality(config);
    if (wf_config_integer(config, "num_channels") == 2)
        return wf_fail(err, "num_channels is 2, but must be 1 for grey or 3 for RGB");
    return wf_locality_check(&locality, err);
}

wf_frames wf_image_size(const wf_config *config)
{
    const int64_t side = wf_config_integer(config, "img_len");
    return (wf_frames){NULL, 1, side, side, wf_config_integer(config, "num_channels")};
}

bool wf_image_classes(const wf_recipe *recipe, const wf_config *config, wf_lines *names,
                      wf_error *err)
{
    const int count = has_classes(config) ? (int)wf_config_integer(config, "num_classes") : 0;
    bool ok = true;
    for (int label = 0; ok && label < count; label++) {
        const wf_phrase number = wf_format("%d", label);
        const char *name = wf_train_class_name(recipe, label);
        name = name ? name : number.text;
        ok = wf_lines_add(names, name, strlen(name), err);
    }
    return ok;
}
