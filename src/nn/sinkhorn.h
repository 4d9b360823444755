/* Soft permutations (Mena et al. 2018). It follows the rules of graph.h: NULL in, NULL out. */
#ifndef WF_NN_SINKHORN_H
#define WF_NN_SINKHORN_H

#include "src/graph/build.h"

enum { WF_SINKHORN_ROUNDS = 20, WF_SINKHORN_MOST_ROUNDS = 2000 };

/* exp(logits), after `rounds` of scaling each row and then each column to a sum of 1. So columns
 * sum to 1, and rows do in the limit. The two dimensions have one size, and the result has the
 * shape of `logits`. A logit may be -inf, unless all in its row or column are. */
wf_value *wf_sinkhorn(wf_graph *g, wf_value *logits, const char *rows, const char *columns,
                      int64_t rounds);

#endif
