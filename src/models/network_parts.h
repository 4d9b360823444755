/* The inside of a network, for the files that trace, finish and describe it. */
#ifndef WF_MODELS_NETWORK_PARTS_H
#define WF_MODELS_NETWORK_PARTS_H

#include "src/base/memory.h"
#include "src/models/network.h"

/* The state in which evaluation finds the step. */
#define WF_LAST_STEP "training/last_step"

typedef struct {
    const char *name;
    const char *kind;
    wf_shape result; /* of its first use */
    int uses;
} wf_layer_note;

/* Two values that belong together. */
typedef struct {
    wf_value *key;
    wf_value *value;
} wf_value_pair;

struct wf_network {
    wf_graph *g;
    wf_form form;
    int64_t batch_size;
    bool training;
    bool reads_step;
    const char *scope;
    wf_value *task_loss; /* these two are sums so far, or NULL */
    wf_value *extra_loss;
    WF_LIST(wf_layer_note) layers;
    WF_LIST(const char *) frozen;
    WF_LIST(const char *) sites;   /* a name for each draw */
    WF_LIST(wf_value_pair) starts; /* a variable, and its first value */
    WF_LIST(wf_value_pair) units;  /* a loss, and its units */
};

#endif
