/* Learning to find the answer to a question in a passage. */
#include "src/models/tuning/answer.h"

#include <stdlib.h>

#include "src/data/pieces.h"
#include "src/graph/layers.h"
#include "src/graph/losses.h"
#include "src/models/pretrained/parts.h"
#include "src/models/pretrained/span_head.h"
#include "src/models/pretrained/task_parts.h"
#include "src/run/run.h"

/* Settings */

enum { MOST = 1048576 };

static const wf_architecture *architecture_of(const wf_config *config, wf_error *err)
{
    return wf_tuning_sizes(config, &(wf_model_sizes){0}, err);
}

static bool is_stepwise(const wf_config *config)
{
    const wf_architecture *architecture = architecture_of(config, &(wf_error){0});
    return architecture && architecture->stepwise;
}

static const wf_condition stepwise = {is_stepwise, "the architecture is xlnet"};

static const wf_setting settings[] = {
    {"stride", WF_SETTING_INTEGER, "0",
     "Tokens from one window of a passage to the next; 0 for 128, or a third of a shorter length.",
     0, MOST, .aliases = WF_WORDS("doc_stride")},
    {"question_length", WF_SETTING_INTEGER, "0",
     "The most tokens of a question; 0 for 64, or half of a shorter length.", 0, MOST,
     .aliases = WF_WORDS("max_query_length")},
    {"answer_length", WF_SETTING_INTEGER, "0",
     "The most tokens of a predicted answer; 0 for 30, or XLNet's 64.", 0, MOST,
     .aliases = WF_WORDS("max_answer_length")},
    {"n_best", WF_SETTING_INTEGER, "0", "Answers kept for a question; 0 for 20, or XLNet's 5.", 0,
     WF_MOST_TRIED, .aliases = WF_WORDS("n_best_size")},
    {"start_n_top", WF_SETTING_INTEGER, "5", "Starts tried in each window.", 1, WF_MOST_TRIED,
     .needs = &stepwise},
    {"end_n_top", WF_SETTING_INTEGER, "5", "Ends tried for each of those.", 1, WF_MOST_TRIED,
     .needs = &stepwise},
    {"no_answer_threshold", WF_SETTING_REAL, "1",
     "The answer is empty if the probability that there is none is above this.", 1e-9, 1},
    {"eval_share", WF_SETTING_REAL, "0.1",
     "Of the passages, held out with their questions unless a file of such is given.", 0, 0.99},
};

static const wf_settings answer_settings = {"answers", settings, WF_COUNT(settings)};

wf_reply_options wf_answer_options(const wf_config *config, const wf_architecture *architecture)
{
    const wf_reply_options options = {
        .stride = wf_config_integer(config, "stride"),
        .question_length = wf_config_integer(config, "question_length"),
        .search.n_best = wf_config_integer(config, "n_best"),
        .search.answer_length = wf_config_integer(config, "answer_length"),
        .search.end_n_top = wf_config_integer(config, "end_n_top"),
        .start_n_top = wf_config_integer(config, "start_n_top"),
        .no_answer_threshold = wf_config_real(config, "no_answer_threshold"),
    };
    return wf_reply_options_filled(options, architecture, wf_tuning_length(config));
}

/* So the trained model answers as the run did. */
static bool describe(const wf_recipe *recipe, const wf_config *config, json_t *file, wf_error *err)
{
    (void)recipe;
    const wf_architecture *architecture = architecture_of(config, err);
    if (!architecture)
        return false;
    const wf_reply_options options = wf_answer_options(config, architecture);
    return wf_reply_options_state(&options, wf_tuning_length(config), file, err);
}

/* Data */

static bool suggest(const wf_dataset *data, const wf_config *config, json_t *values, wf_error *err)
{
    (void)config;
    return wf_questions_file(data, WF_SPLIT_TRAIN)->unanswerable == 0 ||
           json_object_set_new(values, "no_answer_threshold", json_real(0.5)) == 0 ||
           wf_fail(err, "out of memory");
}

/* Clears the lines. */
static void warn(const wf_watcher *watcher, wf_text *lines)
{
    for (const char *line = wf_text_string(lines), *end; (end = strchr(line, '\n')); line = end + 1)
        wf_watcher_note(watcher, true, "%.*s", (int)(end - line), line);
    wf_text_clear(lines);
}

/* Refuses, before there is a run, what could not be divided. */
static bool keep(wf_recipe *recipe, const wf_config *config, const wf_dataset *data,
                 const wf_watcher *watcher, wf_error *err)
{
    (void)recipe;
    wf_text flaws = {0};
    wf_questions_list_flaws(data, &flaws);
    warn(watcher, &flaws);
    if (wf_questions_file(data, WF_SPLIT_EVAL) && wf_setting_is_given(config, "eval_share"))
        wf_watcher_note(watcher, true, "eval_share has no effect, as held-out questions are given");
    const double share = wf_config_real(config, "eval_share");
    wf_question_list questions = {0};
    const bool ok = wf_questions_of_split(data, share, WF_SPLIT_TRAIN, &questions, err) &&
                    wf_questions_of_split(data, share, WF_SPLIT_EVAL, &questions, err);
    free(questions.items);
    return ok;
}

static bool ready(wf_dataset *data, const wf_recipe *recipe, const wf_config *config,
                  const wf_watcher *watcher, wf_error *err)
{
    const wf_architecture *architecture = architecture_of(config, err);
    wf_vocab *vocab = architecture ? wf_vocab_load(&recipe->tensors, err) : NULL;
    if (!vocab)
        return false;
    const wf_reply_options options = wf_answer_options(config, architecture);
    const wf_questions_use use = {
        .vocab = vocab,
        .windowing = wf_reply_windowing(&options, architecture, wf_tuning_length(config)),
        .share = wf_config_real(config, "eval_share"),
    };
    wf_text warnings = {0};
    const bool ok = wf_questions_ready(data, &use, &warnings, err);
    warn(watcher, &warnings);
    wf_vocab_free(vocab);
    return ok;
}

static bool pack(const wf_dataset *data, const wf_recipe *recipe, const wf_config *config,
                 wf_bundle *tensors, wf_error *err)
{
    (void)recipe;
    (void)config;
    return wf_questions_pack(data, tensors, err);
}

static const wf_content content = {"questions", .suggest = suggest, keep, ready, pack};

/* Adds questions from all over the list, and each passage once. */
static void sample_texts(const wf_question_list *questions, wf_text *text)
{
    enum { USUAL_BYTES = 256 }; /* of a question and its part of a passage */
    const int64_t step = 1 + questions->count * USUAL_BYTES / WF_PIECES_SAMPLE;
    const char *passage = "";
    for (int64_t i = 0; i < questions->count && text->length < WF_PIECES_SAMPLE; i += step) {
        const wf_question *q = questions->items[i];
        wf_text_add(text, "%s\n%s\n", wf_same(q->passage, passage) ? "" : q->passage, q->question);
        passage = q->passage;
    }
}

static wf_vocab *learn_vocab(const wf_dataset *data, const wf_config *config, wf_error *err)
{
    wf_question_list questions = {0};
    wf_text text = {0};
    wf_vocab *vocab = NULL;
    if (wf_questions_of_split(data, wf_config_real(config, "eval_share"), WF_SPLIT_TRAIN,
                              &questions, err)) {
        sample_texts(&questions, &text);
        vocab = wf_pieces_learn(wf_tuning_pieces(config), wf_text_string(&text), text.length, err);
    }
    wf_text_clear(&text);
    free(questions.items);
    return vocab;
}

/* The loss */

static wf_value *field(const wf_tuning *t, const char *name)
{
    return wf_input(t->g, name, WF_INT32, WF_SHAPE(t->batch));
}

static wf_value *position_loss(const wf_tuning *t, wf_value *logits, const char *target)
{
    return wf_cross_entropy(t->g, logits, field(t, target), WF_LENGTH);
}

/* Padding is hidden, so that the loss does not depend on a batch's length. */
static wf_value *edge_loss(const wf_tuning *t, wf_value *scores, int edge, const char *target)
{
    wf_graph *g = t->g;
    wf_value *logits = wf_sum(g, wf_slice(g, scores, "edge", edge, 1), WF_NAMES("edge"));
    wf_value *real = wf_gt(g, t->forward.mask, wf_scalar(g, 0));
    return position_loss(t, wf_where(g, real, logits, wf_scalar(g, -1e30)), target);
}

static wf_value *stepwise_loss(const wf_tuning *t, wf_value *x, wf_value *allowed)
{
    wf_graph *g = t->g;
    const wf_stepwise_span *head = t->architecture->stepwise;
    wf_value *start = field(t, "start");
    wf_value *starts = position_loss(t, head->starts(&t->forward, x, allowed), "start");
    wf_value *ends = position_loss(t, head->ends(&t->forward, x, start, allowed), "end");
    wf_value *lacking = wf_bernoulli_loss(g, head->no_answer(&t->forward, x, allowed),
                                          wf_eq(g, start, field(t, "nowhere")));
    return wf_add(g, wf_add(g, starts, ends), lacking);
}

static wf_value *loss(wf_tuning *t)
{
    wf_graph *g = t->g;
    t->forward.tokens = wf_tuning_ids(t, "tokens");
    t->forward.mask = wf_tuning_ids(t, "mask");
    t->forward.segments = wf_tuning_ids(t, "segments");
    wf_value *x = wf_tuning_body(t);
    wf_value *allowed = t->architecture->stepwise ? wf_tuning_ids(t, "allowed") : NULL;
    wf_graph_scope(g, "span");
    wf_value *scores = wf_span_scores(t->architecture, &t->forward, x, allowed,
                                      wf_config_integer(t->config, "start_n_top"));
    if (!t->training)
        wf_graph_export(g, WF_SPAN_SCORES, wf_cast(g, scores, WF_FLOAT32));
    wf_graph_scope(g, "loss");
    wf_value *terms =
        allowed ? stepwise_loss(t, x, allowed)
                : wf_add(g, edge_loss(t, scores, 0, "start"), edge_loss(t, scores, 1, "end"));
    wf_value *present = wf_gt(g, field(t, "present"), wf_scalar(g, 0));
    wf_value *each = wf_mul(g, wf_scale(g, terms, 0.5), present);
    wf_graph_export(g, "weight", present);
    return t->training ? wf_div(g, wf_sum(g, each, NULL),
                                wf_maximum(g, wf_sum(g, present, NULL), wf_scalar(g, 1)))
                       : each;
}

static const wf_preset presets[] = {
    {"answer", "Answers questions about passages: a model from init_checkpoint, or a fresh one.",
     &wf_answer_objective.family, WF_FINE_TUNING ", learning_rate=5e-5, length=384"},
    {0},
};

const wf_text_objective wf_answer_objective = {
    .family = {WF_TUNING_FAMILY_OF("answer", "windows"), .content = "questions",
               .own_content = &content, .more_settings = &answer_settings,
               .sample = wf_answer_evaluate},
    .head = WF_HEAD_SPAN,
    .presets = presets,
    .loss = loss,
    .learn_vocab = learn_vocab,
    .describe = describe,
    .predict = wf_answer_predict,
};
