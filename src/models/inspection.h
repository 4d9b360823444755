/* What a trained model does with a text: where its routers send each token, and what its heads
 * attend to. Both are read from the run's saved graph for evaluation, or an encoder's layers. */
#ifndef WF_MODELS_INSPECTION_H
#define WF_MODELS_INSPECTION_H

#include "src/base/memory.h"
#include "src/run/recipe.h"

typedef enum { WF_INSPECT_ROUTING, WF_INSPECT_ATTENTION } wf_inspected;

typedef struct {
    wf_inspected what;
    const char *text;   /* NULL takes the start of the run's held-out data */
    const char *target; /* of a translation; NULL takes the model's own */
    const char *layer;  /* optional: a part of the wanted layers' names, "layer1" or "cross" */
    int64_t head;       /* of attention, from 1; 0 for all */
} wf_inspect_options;

/* The bytes of each token, which need not be whole characters. The marks of a sentence's start and
 * end are "<s>" and "</s>". */
typedef struct {
    const char **items;
    int64_t count;
} wf_pieces;

typedef struct {
    const char *name; /* "layer0/experts", "encoder1/attention" */
    /* Those that are routed, or that attend. In attention to the source, each is the token that is
     * about to be written, so that the weights read as an alignment. */
    wf_pieces tokens;
    wf_pieces keys; /* those attended to */
    /* float64: gates [token, choice], or attention [head, query, key] */
    wf_tensor *weights;
    /* Of routing: int32 [token, choice], from 1. It is 0 where a choice was dropped or not made. */
    wf_tensor *experts;
} wf_layer_sight;

/* Start from {0}. */
typedef struct {
    WF_LIST(wf_layer_sight) layers; /* in the model's order; never none */
    int64_t expert_count;
    wf_arena arena;
} wf_inspection;

/* A language model's routers take a long text in consecutive windows. Any other text must fit the
 * model. Clear the inspection whatever the outcome. */
bool wf_inspect(wf_inspection *inspection, const wf_recipe *recipe, const wf_bundle *checkpoint,
                const wf_inspect_options *options, wf_error *err);
void wf_inspection_clear(wf_inspection *inspection);

#endif
