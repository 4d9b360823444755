/* XLNet's pre-training: guessing some tokens of a text in a random order, with a memory of what the
 * row read in the steps before. */
#include <stdlib.h>

#include "src/data/permutations.h"
#include "src/data/texts.h"
#include "src/graph/layers.h"
#include "src/models/freezing.h"
#include "src/models/pretrained/parts.h"
#include "src/models/pretrained/xlnet.h"
#include "src/models/programs.h"
#include "src/models/tuning/objective.h"

/* Settings */

static bool is_fresh(const wf_config *config)
{
    return wf_config_is(config, "init_checkpoint", "");
}

static const wf_condition when_fresh = {is_fresh, "init_checkpoint is left out"};

static const wf_setting settings[] = {
    {"reuse_len", WF_SETTING_INTEGER, "-1",
     "Tokens in an example's first part, by which a row moves on; -1 for half the length.", -1,
     WF_LONGEST_PERMUTATION},
    {"mem_len", WF_SETTING_INTEGER, "-1",
     "Earlier positions that each layer remembers; -1 for three quarters of the length.", -1,
     65536},
    {"perm_size", WF_SETTING_INTEGER, "0",
     "Positions that are shuffled together; 0 for the most that divide both parts.", 0,
     WF_LONGEST_PERMUTATION},
    {"num_predict", WF_SETTING_INTEGER, "0", "Targets in an example; 0 for a sixth of the length.",
     0, WF_LONGEST_PERMUTATION},
    {"mask_alpha", WF_SETTING_REAL, "6", "Tokens of context around every mask_beta target words.",
     0, WF_LONGEST_PERMUTATION},
    {"mask_beta", WF_SETTING_REAL, "1", "Target words within every mask_alpha tokens of context.",
     1, WF_LONGEST_PERMUTATION},
    {"bi_data", WF_SETTING_BOOLEAN, "true",
     "The second half of a batch reads the first half's text backwards."},
    {"clamp_len", WF_SETTING_INTEGER, "-1",
     "Longer distances count as this one; below 1 for no limit.", -1, INT32_MAX,
     .needs = &when_fresh},
    {"attn_type", WF_SETTING_CHOICE, "bi", "With uni, no position sees a later one.",
     .choices = WF_WORDS("bi", "uni"), .needs = &when_fresh},
    {"untie_r", WF_SETTING_BOOLEAN, "true", "Each layer has its own three biases of the queries.",
     .needs = &when_fresh},
};

static const wf_settings permutation_settings = {"permutation", settings, WF_COUNT(settings)};

static int64_t given_or(const wf_config *config, const char *name, int64_t unset, int64_t usual)
{
    const int64_t value = wf_config_integer(config, name);
    return value == unset ? usual : value;
}

static int64_t common_divisor(int64_t a, int64_t b)
{
    while (b > 0) {
        const int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return wf_max_i64(a, 1);
}

static wf_permutation_spec spec_of(const wf_config *config)
{
    const int64_t length = wf_tuning_length(config);
    const int64_t reused = given_or(config, "reuse_len", -1, length / 2);
    return (wf_permutation_spec){
        .length = length,
        .reused = reused,
        .memory = given_or(config, "mem_len", -1, 3 * length / 4),
        .block = given_or(config, "perm_size", 0, common_divisor(length, reused)),
        .targets = given_or(config, "num_predict", 0, wf_max_i64(length / 6, 1)),
        .context = wf_config_real(config, "mask_alpha") / wf_config_real(config, "mask_beta"),
        .rows = wf_config_integer(config, "batch_size"),
        .batches = wf_batches_in_step(config),
        .both_ways = wf_config_boolean(config, "bi_data"),
    };
}

static void choose_attention(const wf_config *config, wf_model_sizes *sizes)
{
    if (!is_fresh(config))
        return;
    sizes->reach = wf_max_i64(wf_config_integer(config, "clamp_len"), 0);
    sizes->causal = wf_config_is(config, "attn_type", "uni");
    sizes->ties_biases = !wf_config_boolean(config, "untie_r");
}

static bool describe(const wf_recipe *recipe, const wf_config *config, json_t *file, wf_error *err)
{
    (void)recipe;
    if (!is_fresh(config))
        return true;
    json_t *own = json_pack(
        "{sIsssb}", "clamp_len", (json_int_t)wf_config_integer(config, "clamp_len"), "attn_type",
        wf_config_string(config, "attn_type"), "untie_r", wf_config_boolean(config, "untie_r"));
    return json_object_update_new(file, own) == 0 || wf_fail(err, "out of memory");
}

/* Memory */

static wf_value *field(const wf_tuning *t, const char *name, const wf_shape *shape)
{
    return wf_input(t->g, name, WF_INT32, shape);
}

/* Each batch of a step has its own share of it. */
static wf_value *state_of(const wf_tuning *t, const wf_permutation_spec *spec, int64_t layer)
{
    const wf_shape *shape = WF_SHAPE(t->batch, {"share", spec->batches},
                                     {WF_XLNET_MEMORY, spec->memory}, {WF_WIDTH, t->sizes.width});
    return wf_nn_variable(t->g, wf_numbered_name(WF_TRAINING_STATE "memory#", layer).text,
                          wf_fill(t->g, wf_graph_real(t->g), shape, 0), false);
}

static wf_value *share(const wf_tuning *t)
{
    return field(t, "share", WF_SHAPE(t->batch));
}

/* The trainer takes the mean over a step's batches, to which each adds only its own share. */
static void remember(const wf_tuning *t, const wf_permutation_spec *spec,
                     const wf_xlnet_context *context)
{
    wf_graph *g = t->g;
    wf_value *own = wf_one_hot(g, share(t), (wf_dim){"share", spec->batches});
    for (int64_t layer = 0; layer < t->sizes.layers; layer++) {
        wf_value *next = wf_xlnet_remember(&t->forward, context, layer, spec->reused, spec->memory);
        if (spec->batches > 1)
            next = wf_mul(g, wf_scale(g, own, (double)spec->batches), next);
        wf_nn_update(g, state_of(t, spec, layer), next);
    }
}

/* Training's memory is of other text, so a held-out example makes its own of what precedes it. */
static void read_earlier(const wf_tuning *t, const wf_permutation_spec *spec, wf_value **memory)
{
    wf_value *earlier = field(t, "earlier", WF_SHAPE(t->batch, {WF_XLNET_MEMORY, spec->memory}));
    wf_forward before = t->forward;
    before.tokens = wf_rename(t->g, earlier, WF_NAMES(WF_XLNET_MEMORY), WF_NAMES(WF_LENGTH));
    before.segments = NULL;
    const wf_xlnet_context nothing = {0};
    wf_xlnet_streams(&before, &nothing);
    for (int64_t layer = 0; layer < t->sizes.layers; layer++)
        memory[layer] = wf_xlnet_remember(&before, &nothing, layer, 0, spec->memory);
}

static void recall(const wf_tuning *t, const wf_permutation_spec *spec, wf_value **memory)
{
    if (!t->training) {
        read_earlier(t, spec, memory);
        return;
    }
    for (int64_t layer = 0; layer < t->sizes.layers; layer++)
        memory[layer] = wf_gather(t->g, state_of(t, spec, layer), share(t), "share");
}

/* The loss */

/* [batch, pick, vocab] */
static wf_value *guess(wf_tuning *t, const wf_permutation_spec *spec, wf_xlnet_context context)
{
    wf_error err;
    wf_value **memory = wf_alloc_array(t->sizes.layers, sizeof *memory, &err);
    if (!memory)
        return wf_graph_fail(t->g, "%s", err.message);
    if (spec->memory > 0) {
        recall(t, spec, memory);
        context.memory = memory;
    }
    if (t->training && spec->both_ways)
        context.reversed = field(t, "reversed", WF_SHAPE(t->batch));
    wf_value *x = wf_xlnet_streams(&t->forward, &context);
    wf_graph_export(t->g, WF_PART_PREFIX "encoder", x);
    if (t->training && context.memory)
        remember(t, spec, &context);
    free(memory);
    return wf_tuning_head(t, WF_HEAD_MASKED_LM, x);
}

static bool suits(const wf_architecture *architecture)
{
    return architecture == &wf_xlnet;
}

static wf_value *loss(wf_tuning *t)
{
    wf_graph *g = t->g;
    const wf_permutation_spec spec = spec_of(t->config);
    wf_error err;
    if (!suits(t->architecture))
        return wf_graph_fail(g, "only XLNet learns by permutations, but this model is %s",
                             t->architecture->title);
    if (!wf_permutation_check(&spec, &err))
        return wf_graph_fail(g, "%s", err.message);
    choose_attention(t->config, &t->sizes);
    t->forward.tokens = wf_tuning_ids(t, "tokens");
    t->forward.segments = wf_tuning_ids(t, "segments");
    const wf_shape *each_pick = WF_SHAPE(t->batch, {"pick", spec.targets});
    wf_value *picks = field(t, "picks", each_pick);
    wf_value *counted = wf_cast(g, field(t, "counted", each_pick), wf_graph_real(g));
    wf_value *marked =
        wf_sum(g, wf_mul(g, counted, wf_one_hot(g, picks, t->length)), WF_NAMES("pick"));
    wf_value *seen = wf_xlnet_sight(g, wf_tuning_ids(t, "order"), marked);
    wf_value *logits = guess(t, &spec, (wf_xlnet_context){seen, picks});

    wf_graph_export(g, "target_logits", logits);
    wf_graph_scope(g, "loss");
    wf_value *truth = wf_gather(g, t->forward.tokens, picks, WF_LENGTH);
    wf_value *losses = wf_mul(g, wf_cross_entropy(g, logits, truth, "vocab"), counted);
    const wf_names *over = t->training ? NULL : WF_NAMES("pick");
    wf_value *count = wf_sum(g, counted, over);
    if (!t->training)
        wf_graph_export(g, "weight", count);
    return wf_div(g, wf_sum(g, losses, over), wf_maximum(g, count, wf_scalar(g, 1)));
}

/* Data */

static bool ready(wf_dataset *data, const wf_recipe *recipe, const wf_config *config,
                  const wf_watcher *watcher, wf_error *err)
{
    (void)watcher;
    const wf_permutation_spec spec = spec_of(config);
    wf_vocab *vocab = wf_vocab_load(&recipe->tensors, err);
    const bool ok =
        vocab && wf_dataset_encode(data, vocab, err) && wf_dataset_permute(data, vocab, &spec, err);
    wf_vocab_free(vocab);
    return ok;
}

static const wf_content content = {"text", .keep = wf_text_warn, ready, wf_text_pack,
                                   .recasts = true};

#define XLNET WF_XLNET_OPTIMIZER ", architecture=xlnet, do_lower_case=false, "

static const wf_preset presets[] = {
    {"permutation", "Goes on with the pre-training of the XLNet in init_checkpoint.",
     &wf_permutation_objective.family,
     XLNET "batch_size=8, learning_rate=2e-5, warmup_proportion=0.1, epochs=1, keep_latest=1"},
    {"xlnet_tiny", "Pre-trains a small XLNet on running text, by permutations and with memory.",
     &wf_permutation_objective.family,
     XLNET "hidden_size=64, num_heads=4, d_ff=256, vocab_size=1024, length=32, batch_size=32,"
           "dropout=0, learning_rate=4e-3, beta2=0.98,"
           "warmup_proportion=0.05, train_steps=2000, eval_every=200"},
    {"xlnet_base", "The same at the sizes of XLNet-Base.", &wf_permutation_objective.family,
     XLNET "num_hidden_layers=12, hidden_size=768, num_heads=12, d_ff=3072, vocab_size=32000,"
           "length=512, batch_size=4, learning_rate=1e-4, warmup_proportion=0.08,"
           "train_steps=500000, keep_latest=1"},
    {0},
};

const wf_text_objective wf_permutation_objective = {
    .family = {WF_TUNING_FAMILY("permutation"), .content = "text", .own_content = &content,
               .more_settings = &permutation_settings},
    .head = WF_HEAD_MASKED_LM,
    .suits = suits,
    .presets = presets,
    .loss = loss,
    .learn_vocab = wf_tuning_learn_pieces,
    .describe = describe,
};
