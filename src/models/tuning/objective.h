/* Training the architectures of ../pretrained, fresh or from a checkpoint. An objective is one
 * thing to learn: it puts heads and a loss on any architecture's body. It is also a family, so the
 * one trainer runs it.
 *
 *     const wf_text_objective wf_next_token_objective = {
 *         .family = {WF_TUNING_FAMILY("next_token"), .content = "text", .own_content = &content},
 *         .head = WF_HEAD_NEXT_TOKEN,
 *         .presets = presets,
 *         .loss = loss,
 *     };
 *
 * The family keeps the vocabulary in the recipe before the content's `keep` and `ready` are called,
 * so those find it by wf_vocab_load(&recipe->tensors). A `suggest` has wf_tuning_vocab. */
#ifndef WF_MODELS_TUNING_OBJECTIVE_H
#define WF_MODELS_TUNING_OBJECTIVE_H

#include "src/data/pieces.h"
#include "src/models/content.h"
#include "src/models/pretrained/pretrained.h"
#include "src/optim/optimizer.h"

/* One of the two graphs, while it is built. */
typedef struct {
    wf_graph *g;
    const wf_config *config;
    bool training;
    const wf_architecture *architecture;
    wf_model_sizes sizes; /* an objective may change them before it builds the body: `labels` */
    wf_forward forward;   /* at those sizes; the objective gives it its tokens, mask and segments */
    wf_dim batch;
    wf_dim length;
    /* Ids, or WF_NO_TOKEN. A model that is only planned has no vocabulary yet, and these are 0. */
    int32_t specials[WF_SPECIALS];
} wf_tuning;

/* What a trained run is asked to predict. All of it is borrowed. */
typedef struct {
    const wf_recipe *recipe;
    const wf_config *config;
    /* wf_tuning_model makes a model of it. Without it, `from` and `to` are only checked. */
    const wf_bundle *checkpoint;
    const char *from; /* a file of inputs; NULL for the run's own data */
    const char *to;   /* the file to write; may be NULL */
    const char *mesh; /* this and the next may be NULL */
    const char *layout;
    const wf_watcher *watcher;
    wf_text *report;        /* for the user: a few predictions, and any scores */
    const wf_dataset *data; /* optional: of the objective's content, in place of `from` */
    json_t **result;        /* optional: for a new object of "predictions" and any "scores" */
} wf_text_request;

typedef struct {
    wf_family family; /* its `more_settings` are the objective's own */
    wf_head head;     /* that an architecture must have to learn this */
    bool (*suits)(const wf_architecture *architecture); /* optional: which of those can */
    /* Ends with {0}. The first is what a model is tuned by, if only the data says how. */
    const wf_preset *presets;
    /* Builds the inputs, the body and the heads, and any exports of family.h but the loss, which it
     * returns: [batch], or in training also a scalar. */
    wf_value *(*loss)(wf_tuning *t);
    /* Optional: a new tokenizer of at most `vocab_size` tokens, for a fresh model that is given
     * none. The data is open, and not yet ready. */
    wf_vocab *(*learn_vocab)(const wf_dataset *data, const wf_config *config, wf_error *err);
    /* Optional: adds to the config file of a trained model, as "id2label" and "problem_type". */
    bool (*describe)(const wf_recipe *recipe, const wf_config *config, json_t *file, wf_error *err);
    /* Optional. */
    bool (*predict)(const wf_text_request *asked, wf_error *err);
} wf_text_objective;

/* The members that every objective's family has. Its settings are these, which neither the
 * objective nor its content may have again:
 *
 *   init_checkpoint  init_heads  architecture  num_hidden_layers  hidden_size  num_heads  d_ff
 *   max_position_embeddings  type_vocab_size  activation  norm_epsilon  initializer_range
 *   dropout  attention_dropout  head_dropout  length  vocabulary  vocab_size  do_lower_case
 *   layer_pattern, and those of experts (../pretrained/upcycle.h) */
#define WF_TUNING_FAMILY(title) WF_TUNING_FAMILY_OF(title, "tokens")
/* The same for one whose export "weight" counts something else. */
#define WF_TUNING_FAMILY_OF(title, work)                                                          \
    .name = (title), .settings = &wf_tuning_settings, .unit = (work),                             \
    .units_per_example = wf_tuning_length, .build = wf_tuning_build, .origin = &wf_tuning_origin, \
    .takes_experts = true

/* For presets: how BERT was fine-tuned, but for the rate. */
#define WF_FINE_TUNING                                                    \
    WF_BERT_OPTIMIZER ", batch_size=32, epochs=3, warmup_proportion=0.1," \
                      "eval_examples=100000, keep_latest=1, keep_best=false"

extern const wf_settings wf_tuning_settings;
extern const wf_origin wf_tuning_origin;
int64_t wf_tuning_length(const wf_config *config);
void wf_tuning_build(wf_graph *g, const wf_config *config, bool training);

/* For a `loss`. */

/* An input of int32 [batch, length]. */
wf_value *wf_tuning_ids(const wf_tuning *t, const char *name);
/* Gives `t->forward` its tokens and mask, and segments if the model tells any apart. */
void wf_tuning_read_texts(wf_tuning *t);
/* The last layer, for the inputs in `t->forward`. It is what freeze=encoder freezes. */
wf_value *wf_tuning_body(wf_tuning *t);
wf_value *wf_tuning_head(const wf_tuning *t, wf_head head, wf_value *x);

/* The objectives. They are listed in objective.c. */

extern const wf_text_objective wf_answer_objective;
extern const wf_text_objective wf_next_token_objective;
extern const wf_text_objective wf_masked_text_objective;
extern const wf_text_objective wf_permutation_objective;
extern const wf_text_objective wf_classify_objective;
extern const wf_text_objective wf_effects_objective; /* in ../study */

void wf_tuning_add_presets(wf_registry *presets);
/* The preset by which a model learns from data of that content, or with NULL goes on with what its
 * heads have learned. */
const char *wf_tuning_preset(const wf_model_folder *model, const char *content, wf_error *err);
/* That of a config, or NULL if its family is of another sort. */
const wf_text_objective *wf_objective_of(const wf_config *config);
const wf_text_objective *wf_family_objective(const wf_family *family);

/* Configs and runs. Each of these is only for one that has an objective. */

/* A new config file, in Hugging Face's form: the checkpoint's if any, with the settings on top. */
json_t *wf_tuning_file(const wf_config *config, wf_error *err);
/* What that file says. */
const wf_architecture *wf_tuning_sizes(const wf_config *config, wf_model_sizes *sizes,
                                       wf_error *err);
/* The vocabulary that a fresh encoder of these settings learns. */
wf_pieces_spec wf_tuning_pieces(const wf_config *config);
/* A new graph of the layers alone, as they are evaluated. Its inputs are "tokens" and "mask". */
wf_graph *wf_tuning_layers(const wf_config *config, wf_error *err);
/* A `learn_vocab` for running text. */
wf_vocab *wf_tuning_learn_pieces(const wf_dataset *data, const wf_config *config, wf_error *err);
/* A new copy of the vocabulary of a config that has met its data, or is a run's. */
wf_vocab *wf_tuning_vocab(const wf_config *config, wf_error *err);

/* Makes a model what the config starts from, and sets init_checkpoint to its name. Unless it is
 * still as its folder has it, the config takes a copy of its weights, which a recipe then keeps. */
bool wf_tuning_start_from(wf_config *config, wf_pretrained *model, wf_error *err);
/* The same for a run's checkpoint, under that name. */
bool wf_tuning_start_from_run(wf_config *config, const char *name, const wf_recipe *recipe,
                              const wf_bundle *checkpoint, wf_error *err);
/* Whether it has such a copy of what init_checkpoint names. */
bool wf_tuning_holds_weights(const wf_config *config);
/* A new model with the weights of a run's checkpoint, and the run's vocabulary and labels. `mesh`
 * and `layout` are as for wf_pretrained_open. Fails for a run that has no objective. */
wf_pretrained *wf_tuning_model(const char *name, const wf_recipe *recipe,
                               const wf_bundle *checkpoint, const char *mesh, const char *layout,
                               wf_error *err);
/* The same without devices: its config file and its weights. Clear it whatever the outcome. */
bool wf_tuning_folder(wf_model_folder *folder, const char *name, const wf_recipe *recipe,
                      const wf_bundle *checkpoint, wf_error *err);

#endif
