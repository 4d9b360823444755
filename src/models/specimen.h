/* A text, or a sentence and its translation, made ready to be a model's input. */
#ifndef WF_MODELS_SPECIMEN_H
#define WF_MODELS_SPECIMEN_H

#include "src/graph/graph.h"
#include "src/models/inspection.h"

/* Start from {0}, and clear the feeds. */
typedef struct {
    wf_bundle feeds;           /* "tokens", and for a translation "source": [batch, positions] */
    int64_t windows;           /* the size of that batch */
    const char *source_length; /* the source's dimension; NULL for a language model */
    wf_pieces source;
    wf_pieces read;    /* by the decoder */
    wf_pieces written; /* by the decoder of a translation: the same, one place on */
} wf_specimen;

/* `g` is the recipe's graph for evaluation. The pieces are put in the arena. */
bool wf_specimen_read(wf_specimen *specimen, const wf_graph *g, const wf_recipe *recipe,
                      const wf_bundle *checkpoint, const wf_inspect_options *options,
                      wf_arena *arena, wf_error *err);

#endif
