/* Comparisons that constant data decide, such as whether every observation is in its support. */
#ifndef WF_SHARD_KNOWN_H
#define WF_SHARD_KNOWN_H

#include "src/graph/graph.h"

/* 0 or 1 if `x` is a comparison of constants that has that value in every element; otherwise -1. */
int wf_known_truth(const wf_value *x);

#endif
