/* BERT (Devlin et al. 2019) and DistilBERT (Sanh et al. 2019): encoders with a norm after each sum.
 */
#include "src/models/pretrained/parts.h"

static wf_dim width(const wf_forward *f)
{
    return (wf_dim){WF_WIDTH, f->sizes->width};
}

static wf_value *zero(const wf_forward *f)
{
    return wf_fill(f->g, WF_INT32, WF_SCALAR, 0);
}

static wf_value *embed(const wf_forward *f)
{
    wf_value *x = wf_part_embed(f);
    if (f->sizes->segments > 0) {
        wf_value *table = wf_part_table(f, "segments", (wf_dim){"segment", f->sizes->segments});
        x = wf_add(f->g, x, wf_nn_look_up(f->g, table, f->segments ? f->segments : zero(f)));
    }
    return wf_part_dropout(f, "embedding", wf_part_norm(f, "embedding/norm", x), f->sizes->dropout);
}

static wf_value *add_and_norm(const wf_forward *f, const char *name, wf_value *x, wf_value *y)
{
    return wf_part_norm(f, wf_format("%s/post_norm", name).text, wf_add(f->g, x, y));
}

static wf_value *attend(const wf_forward *f, const char *name, wf_value *x)
{
    wf_value *y = wf_part_attention(f, name, x, false);
    return add_and_norm(f, name, x, wf_part_dropout(f, name, y, f->sizes->dropout));
}

static wf_value *attend_without_dropout(const wf_forward *f, const char *name, wf_value *x)
{
    return add_and_norm(f, name, x, wf_part_attention(f, name, x, false));
}

static wf_value *feed_forward(const wf_forward *f, const char *name, wf_value *x)
{
    wf_value *y = wf_part_feed_forward(f, name, x);
    return add_and_norm(f, name, x, wf_part_dropout(f, name, y, f->sizes->dropout));
}

static wf_value *bert_body(const wf_forward *f)
{
    return wf_part_stack(f, embed(f), attend, feed_forward);
}

static wf_value *distilbert_body(const wf_forward *f)
{
    return wf_part_stack(f, embed(f), attend_without_dropout, feed_forward);
}

/* Heads */

static wf_value *dense_of_first(const wf_forward *f, const char *name, wf_value *x)
{
    return wf_part_dense(f, name, wf_gather_early(f->g, x, zero(f), WF_LENGTH), width(f));
}

static wf_value *pooled(const wf_forward *f, wf_value *x)
{
    return wf_tanh(f->g, dense_of_first(f, "pooled", x));
}

static wf_value *next_sentence(const wf_forward *f, wf_value *x)
{
    return wf_part_dense(f, "next_sentence", pooled(f, x), (wf_dim){"label", 2});
}

static wf_value *masked_lm(const wf_forward *f, wf_value *x)
{
    x = f->sizes->activation(f->g, wf_part_dense(f, "masked_lm/hidden", x, width(f)));
    x = wf_part_unembed(f, wf_part_norm(f, "masked_lm/norm", x));
    const wf_dim vocab = {"vocab", f->sizes->vocab};
    return wf_add(f->g, x, wf_nn_filled_weight(f->g, "masked_lm", "bias", WF_SHAPE(vocab), 0));
}

static wf_value *span(const wf_forward *f, wf_value *x)
{
    x = wf_part_dropout(f, "span", x, f->sizes->span_dropout);
    return wf_part_dense(f, "span", x, (wf_dim){"edge", 2});
}

static wf_value *classify(const wf_forward *f, wf_value *summary)
{
    summary = wf_part_dropout(f, "classifier", summary, f->sizes->classifier_dropout);
    return wf_part_dense(f, "classifier", summary, (wf_dim){"label", f->sizes->labels});
}

static wf_value *bert_classifier(const wf_forward *f, wf_value *x)
{
    return classify(f, pooled(f, x));
}

static wf_value *distilbert_classifier(const wf_forward *f, wf_value *x)
{
    return classify(f, wf_relu(f->g, dense_of_first(f, "classifier/hidden", x)));
}

/* BERT's files */

static const wf_model_key bert_keys[] = {
    {"vocab_size", WF_KEY_COUNT, "30522", WF_SIZE(vocab)},
    {"max_position_embeddings", WF_KEY_COUNT, "512", WF_SIZE(positions)},
    {"type_vocab_size", WF_KEY_COUNT, "2", WF_SIZE(segments)},
    {"hidden_size", WF_KEY_COUNT, "768", WF_SIZE(width)},
    {"intermediate_size", WF_KEY_COUNT, "3072", WF_SIZE(d_ff)},
    {"num_hidden_layers", WF_KEY_COUNT, "12", WF_SIZE(layers)},
    {"num_attention_heads", WF_KEY_COUNT, "12", WF_SIZE(heads)},
    {"hidden_act", WF_KEY_ACTIVATION, "\"gelu\""},
    {"layer_norm_eps", WF_KEY_FRACTION, "1e-12", WF_SIZE(epsilon)},
    {"initializer_range", WF_KEY_FRACTION, "0.02", WF_SIZE(deviation)},
    {"hidden_dropout_prob", WF_KEY_FRACTION, "0.1", WF_SIZE(dropout)},
    {"attention_probs_dropout_prob", WF_KEY_FRACTION, "0.1", WF_SIZE(attention_dropout)},
    {"hidden_dropout_prob", WF_KEY_FRACTION, "0.1", WF_SIZE(classifier_dropout)},
    {"classifier_dropout", WF_KEY_FRACTION, NULL, WF_SIZE(classifier_dropout)},
    {"position_embedding_type", WF_KEY_FIXED, "\"absolute\""},
    {"is_decoder", WF_KEY_FIXED, "false"},
    {"tie_word_embeddings", WF_KEY_FIXED, "true"},
    {0},
};

static const wf_stored_layer bert_names[] = {
    {"embedding", "embeddings.word_embeddings"},
    {"positions", "embeddings.position_embeddings"},
    {"segments", "embeddings.token_type_embeddings"},
    {"embedding/norm", "embeddings.LayerNorm", WF_STORED_NORM},
    {"layer#/attention/query", "encoder.layer.#.attention.self.query", WF_STORED_LINEAR},
    {"layer#/attention/key", "encoder.layer.#.attention.self.key", WF_STORED_LINEAR},
    {"layer#/attention/value", "encoder.layer.#.attention.self.value", WF_STORED_LINEAR},
    {"layer#/attention/output", "encoder.layer.#.attention.output.dense", WF_STORED_LINEAR,
     .inputs = 2},
    {"layer#/attention/post_norm", "encoder.layer.#.attention.output.LayerNorm", WF_STORED_NORM},
    {"layer#/feed_forward/up", "encoder.layer.#.intermediate.dense", WF_STORED_LINEAR},
    {"layer#/feed_forward/down", "encoder.layer.#.output.dense", WF_STORED_LINEAR},
    {"layer#/feed_forward/post_norm", "encoder.layer.#.output.LayerNorm", WF_STORED_NORM},
    {"pooled", "pooler.dense", WF_STORED_LINEAR, WF_HEAD_POOLED},
    {"next_sentence", "cls.seq_relationship", WF_STORED_LINEAR, WF_HEAD_NEXT_SENTENCE, true},
    {"masked_lm/hidden", "cls.predictions.transform.dense", WF_STORED_LINEAR, WF_HEAD_MASKED_LM,
     true},
    {"masked_lm/norm", "cls.predictions.transform.LayerNorm", WF_STORED_NORM, WF_HEAD_MASKED_LM,
     true},
    {"masked_lm", "cls.predictions", WF_STORED_PLAIN, WF_HEAD_MASKED_LM, true},
    {"span", "qa_outputs", WF_STORED_LINEAR, WF_HEAD_SPAN, true},
    {"classifier", "classifier", WF_STORED_LINEAR, WF_HEAD_CLASSIFIER, true},
    {0},
};

static const wf_model_class bert_classes[] = {
    {"BertForSequenceClassification",
     WF_HEAD_BIT(WF_HEAD_POOLED) | WF_HEAD_BIT(WF_HEAD_CLASSIFIER)},
    {"BertForQuestionAnswering", WF_HEAD_BIT(WF_HEAD_SPAN)},
    {"BertForPreTraining", WF_HEAD_BIT(WF_HEAD_POOLED) | WF_HEAD_BIT(WF_HEAD_NEXT_SENTENCE) |
                               WF_HEAD_BIT(WF_HEAD_MASKED_LM)},
    {"BertForMaskedLM", WF_HEAD_BIT(WF_HEAD_MASKED_LM)},
    {"BertForNextSentencePrediction",
     WF_HEAD_BIT(WF_HEAD_POOLED) | WF_HEAD_BIT(WF_HEAD_NEXT_SENTENCE)},
    {"BertModel", WF_HEAD_BIT(WF_HEAD_POOLED)},
    {"BertModel"},
};

const wf_architecture wf_bert = {
    .name = "bert",
    .title = "BERT",
    .prefix = "bert.",
    .keys = bert_keys,
    .names = bert_names,
    .classes = bert_classes,
    .body = bert_body,
    .heads[WF_HEAD_POOLED] = pooled,
    .heads[WF_HEAD_NEXT_SENTENCE] = next_sentence,
    .heads[WF_HEAD_MASKED_LM] = masked_lm,
    .heads[WF_HEAD_SPAN] = span,
    .heads[WF_HEAD_CLASSIFIER] = bert_classifier,
};

/* DistilBERT's files */

static const wf_model_key distilbert_keys[] = {
    {"vocab_size", WF_KEY_COUNT, "30522", WF_SIZE(vocab)},
    {"max_position_embeddings", WF_KEY_COUNT, "512", WF_SIZE(positions)},
    {"dim", WF_KEY_COUNT, "768", WF_SIZE(width)},
    {"hidden_dim", WF_KEY_COUNT, "3072", WF_SIZE(d_ff)},
    {"n_layers", WF_KEY_COUNT, "6", WF_SIZE(layers)},
    {"n_heads", WF_KEY_COUNT, "12", WF_SIZE(heads)},
    {"activation", WF_KEY_ACTIVATION, "\"gelu\""},
    {"layer_norm_eps", WF_KEY_FRACTION, "1e-12", WF_SIZE(epsilon)},
    {"initializer_range", WF_KEY_FRACTION, "0.02", WF_SIZE(deviation)},
    {"dropout", WF_KEY_FRACTION, "0.1", WF_SIZE(dropout)},
    {"attention_dropout", WF_KEY_FRACTION, "0.1", WF_SIZE(attention_dropout)},
    {"seq_classif_dropout", WF_KEY_FRACTION, "0.2", WF_SIZE(classifier_dropout)},
    {"qa_dropout", WF_KEY_FRACTION, "0.1", WF_SIZE(span_dropout)},
    {"tie_word_embeddings", WF_KEY_FIXED, "true"},
    {0},
};

static const wf_stored_layer distilbert_names[] = {
    {"embedding", "embeddings.word_embeddings"},
    {"positions", "embeddings.position_embeddings"},
    {"embedding/norm", "embeddings.LayerNorm", WF_STORED_NORM},
    {"layer#/attention/query", "transformer.layer.#.attention.q_lin", WF_STORED_LINEAR},
    {"layer#/attention/key", "transformer.layer.#.attention.k_lin", WF_STORED_LINEAR},
    {"layer#/attention/value", "transformer.layer.#.attention.v_lin", WF_STORED_LINEAR},
    {"layer#/attention/output", "transformer.layer.#.attention.out_lin", WF_STORED_LINEAR,
     .inputs = 2},
    {"layer#/attention/post_norm", "transformer.layer.#.sa_layer_norm", WF_STORED_NORM},
    {"layer#/feed_forward/up", "transformer.layer.#.ffn.lin1", WF_STORED_LINEAR},
    {"layer#/feed_forward/down", "transformer.layer.#.ffn.lin2", WF_STORED_LINEAR},
    {"layer#/feed_forward/post_norm", "transformer.layer.#.output_layer_norm", WF_STORED_NORM},
    {"masked_lm/hidden", "vocab_transform", WF_STORED_LINEAR, WF_HEAD_MASKED_LM, true},
    {"masked_lm/norm", "vocab_layer_norm", WF_STORED_NORM, WF_HEAD_MASKED_LM, true},
    {"masked_lm", "vocab_projector", WF_STORED_PLAIN, WF_HEAD_MASKED_LM, true},
    {"span", "qa_outputs", WF_STORED_LINEAR, WF_HEAD_SPAN, true},
    {"classifier/hidden", "pre_classifier", WF_STORED_LINEAR, WF_HEAD_CLASSIFIER, true},
    {"classifier", "classifier", WF_STORED_LINEAR, WF_HEAD_CLASSIFIER, true},
    {0},
};

static const wf_model_class distilbert_classes[] = {
    {"DistilBertForSequenceClassification", WF_HEAD_BIT(WF_HEAD_CLASSIFIER)},
    {"DistilBertForQuestionAnswering", WF_HEAD_BIT(WF_HEAD_SPAN)},
    {"DistilBertForMaskedLM", WF_HEAD_BIT(WF_HEAD_MASKED_LM)},
    {"DistilBertModel"},
};

const wf_architecture wf_distilbert = {
    .name = "distilbert",
    .title = "DistilBERT",
    .prefix = "distilbert.",
    .keys = distilbert_keys,
    .names = distilbert_names,
    .classes = distilbert_classes,
    .body = distilbert_body,
    .heads[WF_HEAD_MASKED_LM] = masked_lm,
    .heads[WF_HEAD_SPAN] = span,
    .heads[WF_HEAD_CLASSIFIER] = distilbert_classifier,
};
