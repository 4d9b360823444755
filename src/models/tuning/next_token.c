/* Learning to continue a text, as GPT-2 does. */
#include "src/data/byte_pieces.h"
#include "src/data/texts.h"
#include "src/graph/layers.h"
#include "src/models/pretrained/parts.h"
#include "src/models/text_sample.h"
#include "src/models/tuning/objective.h"

static wf_value *loss(wf_tuning *t)
{
    t->forward.tokens = wf_tuning_ids(t, "tokens");
    wf_value *logits = wf_tuning_head(t, WF_HEAD_NEXT_TOKEN, wf_tuning_body(t));
    wf_graph_export(t->g, "logits", logits);
    wf_graph_scope(t->g, "loss");
    const wf_token_loss_spec spec = {
        .vocab = "vocab",
        .padding = WF_NO_LABEL,
        .over = t->training ? NULL : WF_NAMES(WF_LENGTH),
    };
    return wf_nn_token_loss(t->g, logits, wf_tuning_ids(t, "targets"), &spec).mean;
}

static wf_vocab *learn_vocab(const wf_dataset *data, const wf_config *config, wf_error *err)
{
    return wf_byte_pieces_learn(wf_dataset_corpus(data), wf_config_integer(config, "vocab_size"),
                                err);
}

static const wf_preset presets[] = {
    {"next_token", "Continues a text: GPT-2 from init_checkpoint, or a small fresh one.",
     &wf_next_token_objective.family,
     "architecture=gpt2, batch_size=8, optimizer=adamw, weight_decay=0.01, clip_grad_norm=1,"
     "learning_rate=5e-5, learning_rate_schedule=linear_warmup*linear_decay,"
     "warmup_proportion=0.1, epochs=3, eval_examples=32, keep_latest=1, keep_best=false"},
    {0},
};

const wf_text_objective wf_next_token_objective = {
    .family = {WF_TUNING_FAMILY("next_token"), .content = "text",
               .own_content = &wf_tokenized_text_content, .sample = wf_sample_text},
    .head = WF_HEAD_NEXT_TOKEN,
    .presets = presets,
    .loss = loss,
    .learn_vocab = learn_vocab,
};
