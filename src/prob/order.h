/* Orders of the elements along a dimension. */
#ifndef WF_PROB_ORDER_H
#define WF_PROB_ORDER_H

#include "src/graph/graph.h"

typedef enum { WF_LEFT_TO_RIGHT, WF_RIGHT_TO_LEFT, WF_RANDOM_ORDER, WF_LISTED_ORDER } wf_order_kind;

typedef struct {
    wf_order_kind kind;
    int64_t count;
    const int64_t *listed; /* borrowed: each of 1 to `count`, once */
} wf_order;

/* "left-to-right", "right-to-left" or "random". */
bool wf_order_parse(wf_order *order, const char *name, wf_error *err);
/* That a list is a permutation. */
bool wf_order_check(const wf_order *order, wf_error *err);
/* A builder: 1 to dim.size as reals, in that order. Only a random one needs a site. */
wf_value *wf_permutation_of(wf_graph *g, const wf_order *order, wf_dim dim, const char *site);

#endif
