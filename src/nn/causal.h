/* Heads that predict each row's treatment, and its outcome under every treatment (Shi, Blei and
 * Veitch 2019; Veitch, Sridhar and Blei 2020). They follow the rules of layers.h. */
#ifndef WF_NN_CAUSAL_H
#define WF_NN_CAUSAL_H

#include "src/nn/layers.h"
#include "src/nn/scores.h"

/* The dimensions that a head makes. */
#define WF_ARM "arm"
#define WF_HEAD_UNITS "head_units"

/* What a binary outcome is where it is missing. */
#define WF_MISSING_OUTCOME (-1)

enum { WF_MOST_HEAD_ARMS = 32 };

typedef enum {
    WF_DRAGON,        /* two arms, each with hidden layers of its own */
    WF_HYDRA,         /* any number, which share them */
    WF_HYDRA_MISSING, /* the same, where some outcomes are not observed */
} wf_causal_kind;

typedef struct {
    wf_causal_kind kind;
    int64_t arms;
    int64_t hidden; /* units in each of the two hidden layers */
    bool real;      /* the outcome; otherwise it is binary */
    /* A real outcome is learned as (y - mean) / deviation, and predicted in its own units. */
    double mean;
    double deviation;
    double treatment_weight;
    double outcome_weight;
    wf_dense_spec draws; /* how weights start */
    bool training;
} wf_causal_spec;

/* With the published sizes and weights, for two arms and a binary outcome. */
wf_causal_spec wf_causal_defaults(wf_causal_kind kind);

typedef struct {
    wf_value *g;         /* of the treatment: [batch, arm], or a dragon's [batch] */
    wf_value *g_missing; /* with missing outcomes, it takes the place of `g` on those rows */
    wf_value *observed;  /* [batch], likewise */
    wf_value *q;         /* [batch, arm] */
} wf_causal_logits;

/* Each is [batch]. */
typedef struct {
    wf_value *treatment; /* from 0; one that is no arm fails the call */
    wf_value *outcome;
    /* For WF_HYDRA_MISSING: 0 where the outcome is not to be read. If it is NULL, that is where a
     * binary outcome is -1. */
    wf_value *observed;
    wf_value *present; /* optional: 0 for a row that only pads the batch, and else 1 */
} wf_causal_labels;

/* Values by interned names. */
typedef struct {
    int count;
    wf_export items[5 * (WF_MOST_HEAD_ARMS + 3)];
} wf_causal_list;

typedef struct {
    wf_value *loss; /* [batch] */
    /* Named as the columns of a prediction file: g, g_1, g0_1, g1_1, prob_y_obs, q1. */
    wf_causal_list predictions;
    wf_value *outcome; /* as that file has it: if missing, -1, or NaN for a real one */
    /* For the log. "q1/loss" is [batch], before its weight, and 0 on the rows of other arms.
     * In training, "q1/accuracy", "/precision", "/recall" and "/auc" are scalars, over the batch's
     * rows of that arm. */
    wf_causal_list figures;
    wf_value *misread; /* [batch]: above 0 where a label is none that the head takes */
} wf_causal_head;

/* From features [batch, ...]. The layers are "name/g", "name/q/hidden1" and so on. */
wf_causal_logits wf_nn_causal_logits(wf_graph *g, const char *name, wf_value *features,
                                     const wf_causal_spec *spec);
/* In evaluation it exports the scores (scores.h) of each binary output, as "q1" or, unless `name`
 * is
 * "", as "name/q1". */
void wf_nn_causal_head(wf_graph *g, const char *name, const wf_causal_logits *logits,
                       const wf_causal_labels *labels, const wf_causal_spec *spec,
                       wf_causal_head *head);

#endif
