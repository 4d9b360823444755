/* The architectures of pretrained text models. Each is one row: how its config file is read, what
 * its checkpoints call each variable, and its forward pass. */
#ifndef WF_MODELS_PRETRAINED_ARCHITECTURE_H
#define WF_MODELS_PRETRAINED_ARCHITECTURE_H

#include <jansson.h>

#include "src/graph/graph.h"

typedef enum {
    WF_HEAD_HIDDEN,        /* [batch, length, d_model]: the last layer, which every model has */
    WF_HEAD_POOLED,        /* [batch, d_model] */
    WF_HEAD_NEXT_SENTENCE, /* [batch, label]: 0 if the second text follows the first, else 1 */
    WF_HEAD_MASKED_LM,     /* [batch, length, vocab] */
    WF_HEAD_NEXT_TOKEN,    /* [batch, length, vocab] */
    WF_HEAD_NO_ANSWER,     /* [batch]: the logit that a passage has no answer */
    WF_HEAD_SPAN,          /* [batch, length, edge]: an answer's start, and then its end */
    WF_HEAD_CLASSIFIER,    /* [batch, label] */
    WF_HEAD_COUNT,
} wf_head;

/* "masked_lm" and so on. */
const char *wf_head_name(wf_head head);
/* An unknown name suggests the nearest. */
bool wf_head_named(const char *name, wf_head *head, wf_error *err);

/* What a config file says, under one name for all architectures. */
typedef struct {
    int64_t vocab;
    int64_t positions; /* the longest sequence, or the usual one if positions are relative */
    int64_t segments;  /* 0 if it tells none apart */
    int64_t width;
    int64_t d_ff;
    int64_t layers;
    int64_t heads;
    int64_t depth;  /* of one head; 0 for width / heads */
    int64_t labels; /* of the classifier */
    /* These three are of relative attention. */
    int64_t reach;    /* longer distances count as this one; 0 for no limit */
    bool causal;      /* no position sees a later one */
    bool ties_biases; /* all layers use those of the first */
    double epsilon;
    double deviation; /* of new weights */
    double dropout;
    double attention_dropout;
    double embedding_dropout;
    double classifier_dropout;
    double span_dropout;
    wf_value *(*activation)(wf_graph *g, wf_value *x);
} wf_model_sizes;

typedef enum {
    WF_KEY_COUNT,      /* int64_t, from 1 */
    WF_KEY_LIMIT,      /* int64_t; 0 for a value below 1 */
    WF_KEY_EITHER,     /* bool: whether it has its other value */
    WF_KEY_FRACTION,   /* double, from 0 and below 1 */
    WF_KEY_ACTIVATION, /* its name */
    WF_KEY_FIXED,      /* has no member: any value but the usual one is refused */
} wf_key_kind;

#define WF_SIZE(member) offsetof(wf_model_sizes, member)

/* A key that is absent or null has its usual value. Without one it leaves the member as it is, so
 * several keys may set one member, and the last that is given wins. */
typedef struct {
    const char *name;
    wf_key_kind kind;
    const char *usual; /* as JSON */
    size_t member;
    const char *other; /* for WF_KEY_EITHER, as JSON */
} wf_model_key;

typedef enum {
    WF_STORED_PLAIN,  /* each variable as it is: a table, a bias, or a weight as [in][out] */
    WF_STORED_LINEAR, /* the weight as [out][in] */
    WF_STORED_NORM,   /* the scale as "weight" */
    WF_STORED_BARE,   /* the one variable, in its own shape, is the tensor "stored" */
} wf_stored_kind;

/* The variables "layer/PART" are the tensors "stored.PART". '#' stands for a block's number. */
typedef struct {
    const char *layer;
    const char *stored;
    wf_stored_kind kind;
    wf_head head; /* that alone needs it */
    bool outside; /* its name never has the architecture's prefix */
    int inputs;   /* the weight's first dimensions that a product sums over, if more than 1 */
    int part;     /* of a tensor that holds several layers' outputs side by side, from 0 */
    int parts;
    int ones; /* dimensions of size 1 that a bare tensor begins with */
} wf_stored_layer;

/* Either of those names, for one block. */
wf_phrase wf_numbered_name(const char *pattern, int64_t number);

#define WF_HEAD_BIT(head) (1U << (head))

/* A class of the transformers library, and the heads whose weights it has. */
typedef struct {
    const char *name;
    unsigned heads;
} wf_model_class;

/* One forward pass, to be built in `g` by the rules of graph.h. */
typedef struct {
    wf_graph *g;
    const wf_model_sizes *sizes;
    bool training;                    /* has dropout */
    wf_value *tokens;                 /* int32 [batch, length] */
    wf_value *mask;                   /* optional, likewise: 0 for padding */
    wf_value *segments;               /* optional, likewise; else all are 0 */
    struct wf_expert_layers *experts; /* optional: in place of feed-forward blocks (upcycle.h) */
} wf_forward;

/* A span head that reads the passage first, scores an end given its start, and judges whether there
 * is an answer at all. Its parts are as in xlnet.h. */
typedef struct {
    wf_value *(*starts)(const wf_forward *f, wf_value *x, wf_value *allowed);
    wf_value *(*ends)(const wf_forward *f, wf_value *x, wf_value *starts, wf_value *allowed);
    wf_value *(*no_answer)(const wf_forward *f, wf_value *x, wf_value *allowed);
} wf_stepwise_span;

typedef struct {
    const char *name;             /* the config's model_type */
    const char *title;            /* for people */
    const char *prefix;           /* that its tensors' names may have */
    const wf_model_key *keys;     /* ends with {0} */
    const wf_stored_layer *names; /* likewise */
    wf_model_sizes unstated;      /* the sizes that no key gives */
    bool relative; /* it knows only distances, so it reads any length, padded on either side */
    /* A model is saved as the first whose heads it has. The last has none. */
    const wf_model_class *classes;
    /* Optional: adds to a model's variables those that its class has, and it does without. */
    bool (*complete)(const wf_model_sizes *sizes, wf_bundle *weights, wf_error *err);
    /* The last layer. It exports "hidden/N": the embeddings as 0, and then what each block gives.
     */
    wf_value *(*body)(const wf_forward *f);
    /* Optional: the last layer at the int32 `picks` [batch, pick], made without sight of the tokens
     * there. It is for a model that learned with no mask token. */
    wf_value *(*guess)(const wf_forward *f, wf_value *picks);
    /* NULL for those that it cannot have. `x` is the last layer; a head that keeps `length` also
     * takes any positions that were picked from it. */
    wf_value *(*heads[WF_HEAD_COUNT])(const wf_forward *f, wf_value *x);
    const wf_stepwise_span *stepwise; /* NULL if it scores starts and ends apart */
} wf_architecture;

extern const wf_architecture wf_bert, wf_distilbert, wf_gpt2, wf_xlnet;

/* The row for a config file, and its sizes but for `labels`. */
const wf_architecture *wf_architecture_read(const json_t *config, wf_model_sizes *sizes,
                                            wf_error *err);
/* A head on the last layer `x`. */
wf_value *wf_architecture_head(const wf_architecture *architecture, const wf_forward *f,
                               wf_head head, wf_value *x);

/* Where a checkpoint keeps a variable, for reading it and for writing it. The variable is a matrix
 * [rows, columns]; the tensor is its transpose, or has `parts` such matrices side by side. A bare
 * tensor has the variable's elements in their order, as one row. */
typedef struct {
    const wf_stored_layer *layer;
    wf_phrase name; /* without the prefix */
    int rank;       /* of the tensor: 1 to 3 */
    int64_t shape[3];
    int64_t rows;
    int64_t columns;
    bool transposed;
    int64_t experts; /* if above 0, both have one such for each expert, along a first dimension */
} wf_stored_place;

/* False if the architecture has no such variable. */
bool wf_architecture_place(const wf_architecture *architecture, const char *variable,
                           const wf_shape *shape, wf_stored_place *place);

#endif
