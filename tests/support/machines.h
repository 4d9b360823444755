/* A machine with stated speeds, so that no test of estimates depends on a clock. */
#ifndef WF_TESTS_SUPPORT_MACHINES_H
#define WF_TESTS_SUPPORT_MACHINES_H

#include "src/engine/machine.h"

static inline wf_machine stated_machine(int ranks, int cores)
{
    return (wf_machine){
        .ranks = ranks,
        .cores = cores,
        .memory = INT64_C(16) << 30,
        .cache = 32 << 20,
        .lanes = 8,
        .rates = {.flops = 80e9,
                  .rounded_flops = 80e9,
                  .functions = 3e9,
                  .calls = 3e8,
                  .cache_bytes = 80e9,
                  .memory_bytes = 20e9,
                  .shared_bytes = 15e9,
                  .meetings = 3e6},
        .bandwidth = ranks > 1 ? 1.25e9 : 0,
        .latency = ranks > 1 ? 50e-6 : 0,
        .stated = true,
    };
}

#endif
