/* Choosing experts for tokens. A router is one row of a table; it follows the rules of layers.h.
 * Sums and capacities are over the whole batch, however it is split, and padding counts in none.
 * docs/experts.md has the formulas. */
#ifndef WF_NN_ROUTER_H
#define WF_NN_ROUTER_H

#include "src/nn/dispatch.h"
#include "src/nn/quantizer.h"

/* What a router is asked. It reads only the options that its row names. */
typedef struct {
    const char *name; /* starts the names of its variables and random sites */
    wf_value *x;      /* [batch..., length, width] */
    wf_value *real;   /* optional [batch..., length]: 1 for a token, and 0 for padding */
    const char *length;
    const char *width;
    int64_t experts;
    int64_t k;
    /* Only in training is there noise, and "update/VARIABLE" exported for a router's state. Outside
     * it, without a capacity, each token is routed without sight of any other. */
    bool training;
    double capacity_factor; /* 0 for no capacity */

    bool importance; /* that loss, and not Switch's */
    bool noisy;
    double noise_epsilon;
    double jitter;
    double gate_scale;
    double bias_rate;
    double threshold_decay;
    wf_vq_options vq;
    wf_dim vq_residual; /* hidden units of the network on the chosen code; 0 of them for none */
} wf_router_spec;

typedef struct {
    const char *name;
    wf_value *value; /* a scalar */
} wf_measure;

enum { WF_ROUTER_MEASURES = 2 };

/* What it answers. A mask that is NULL is all ones. */
typedef struct {
    wf_value *picks;  /* int32 [tokens..., k], best first; each names an expert, even for padding */
    wf_value *gates;  /* [tokens..., k] */
    wf_value *asked;  /* a mask on the picks: those that the router wanted, and never padding */
    wf_value *kept;   /* a mask on the picks: those that then found room */
    wf_value *logits; /* [tokens..., choice], without noise */
    wf_value *probabilities; /* [tokens..., choice]: its preferences, which sum to 1 */
    /* The rest are optional. */
    wf_value *load;     /* [choice]: the tokens that each expert can expect */
    wf_value *slots;    /* [tokens..., k]: each pick's place in its expert's queue */
    wf_value *capacity; /* of each queue */
    double room;       /* the picks a token that all the experts have places for, in equal shares */
    wf_value *dropped; /* the share that is lost, if it is not that of the picks without room */
    wf_value *residual;                    /* to be added to the experts' result */
    wf_measure losses[WF_ROUTER_MEASURES]; /* unweighted; together they balance the experts */
    wf_measure metrics[WF_ROUTER_MEASURES];
} wf_decision;

/* Traits, and the options that a router reads. */
enum {
    WF_ROUTER_SOFTMAX = 1 << 0,    /* its logits go into a softmax, so a z-loss makes sense */
    WF_ROUTER_NORMALIZES = 1 << 1, /* its gates have a fixed sum, so a lone one is constant */
    WF_ROUTER_HAS_LOSS = 1 << 2,
    WF_ROUTER_EITHER_LOSS = 1 << 3, /* importance */
    WF_ROUTER_NOISE = 1 << 4,       /* noisy, noise_epsilon */
    WF_ROUTER_JITTER = 1 << 5,      /* jitter */
    WF_ROUTER_BIAS = 1 << 6,        /* gate_scale, bias_rate */
    WF_ROUTER_THRESHOLDS = 1 << 7,  /* threshold_decay; it does not read k */
    WF_ROUTER_CODES = 1 << 8,       /* vq, vq_residual */
    WF_ROUTER_BY_SEQUENCE = 1 << 9, /* each sequence has a capacity of its own */
};

typedef struct {
    const char *name;
    wf_decision (*decide)(wf_graph *g, const wf_router_spec *spec);
    unsigned traits;
    int64_t k;              /* if it works with only one */
    double capacity_factor; /* its usual one */
    const char *alias;      /* optional */
} wf_router;

/* NULL after the last. */
const wf_router *wf_router_at(int index);
/* By name or alias; NULL if there is none. */
const wf_router *wf_router_named(const char *name);

/* The softmax of the k best scores along `dim`, in their places, and 0 for the others. */
wf_value *wf_nn_top_k_gates(wf_graph *g, wf_value *scores, const char *dim, int64_t k);
/* The variance of all elements over their squared mean; 0 if there are none, or all are 0. */
wf_value *wf_nn_cv_squared(wf_graph *g, wf_value *x);
/* [choice]: for each expert, the sum of `amounts` [tokens..., k] over the picks that name it.
 * NULL amounts are ones. */
wf_value *wf_nn_sum_by_expert(wf_graph *g, const wf_router_spec *spec, wf_value *picks,
                              wf_value *amounts);
/* The mean of `x` over the real tokens; 0 if there are none. */
wf_value *wf_nn_token_mean(wf_graph *g, const wf_router_spec *spec, wf_value *x);
/* The mean square of the logits' logsumexp (Zoph et al. 2022). */
wf_value *wf_nn_z_loss(wf_graph *g, const wf_router_spec *spec, const wf_decision *d);
/* The mean entropy of the probabilities, in nats. */
wf_value *wf_nn_router_entropy(wf_graph *g, const wf_router_spec *spec, const wf_decision *d);
/* Routes the picks that were kept, to experts whose dimension has that name. */
wf_choices wf_nn_kept_choices(wf_graph *g, const wf_router_spec *spec, const wf_decision *d,
                              const char *experts);
/* The gates of the picks that were kept, and 0 for the others. */
wf_value *wf_nn_kept_gates(wf_graph *g, const wf_decision *d);

#endif
