/* What rewrite.c must know of a model's graph: where its positions meet, and what a step computes.
 */
#ifndef WF_DECODE_ANALYSIS_H
#define WF_DECODE_ANALYSIS_H

#include "src/base/memory.h"
#include "src/graph/layers.h"
#include "src/graph/local.h"

enum { QUERIES, KEYS, VALUES, MASK }; /* the inputs of an attention */

/* The marks of a node. */
enum { NEEDED = 1, OF_TOKENS = 2, OF_SOURCE = 4, OF_WEIGHTS = 8, IN_A_TABLE = 16 };

typedef struct {
    const wf_graph *graph;
    wf_value *logits;
    wf_value *tokens;
    wf_value *source; /* may be NULL, and so may the next */
    wf_value *history;
    wf_shape positions;
    const char *length;                  /* the last of them */
    wf_names conditions;                 /* the other inputs that the logits need */
    wf_neighbourhood near;               /* of every attention, if they are local; else {0} */
    uint8_t *marks;                      /* by node */
    WF_LIST(const wf_node *) attentions; /* of the tokens; the causal ones first */
    int64_t causal_count;
} wf_analysis;

/* Fails, saying why, unless the model can be decoded. Clear it whatever the outcome. */
bool wf_analyze(wf_analysis *a, const wf_graph *model, wf_error *err);
void wf_analysis_clear(const wf_analysis *a);

/* Whether a step computes the node: the logits need it, and it depends on the tokens. */
bool wf_is_stepped(const wf_analysis *a, int id);
bool wf_has_positions(const wf_analysis *a, const wf_value *x);
/* Of either kind of attention; {0} for any other node. A local one is causal, and its queries and
 * keys both have the name of its last position dimension. */
wf_attention_spec wf_attention_of(const wf_node *node);

static inline bool wf_is_marked(const wf_analysis *a, const wf_value *x, int marks)
{
    return a->marks[x->node->id] & marks;
}

#endif
