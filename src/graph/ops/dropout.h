/* What dropout shares with attention, which drops weights that it never stores. */
#ifndef WF_GRAPH_OPS_DROPOUT_H
#define WF_GRAPH_OPS_DROPOUT_H

#include "src/graph/call.h"

static inline bool wf_dropout_check(double rate, wf_error *err)
{
    return (rate >= 0 && rate < 1) ||
           wf_fail(err, "the rate of dropout is %g, but must be from 0 to below 1", rate);
}

/* A dropout under the call's key, without its rows yet. `site` is from wf_random_site. */
static inline wf_dropout_rows wf_dropout_of(const wf_call *call, uint64_t site, double rate)
{
    return (wf_dropout_rows){
        .rate = rate, .seed = call->key->seed, .site = site, .step = call->key->step};
}

#endif
