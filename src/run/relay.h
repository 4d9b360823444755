/* What rank 0 has and the other ranks need, or the other way round. All ranks of a scope call each
 * function together. */
#ifndef WF_RUN_RELAY_H
#define WF_RUN_RELAY_H

#include "src/engine/ranks.h"
#include "src/run/recorder.h"

/* Replaces the others' value with a copy of rank 0's, which may be NULL. */
bool wf_relay_json(wf_ranks *ranks, json_t **value, wf_error *err);
/* Only reads rank 0's recipe. The others' start from {0}, and are to be cleared in any case. */
bool wf_relay_recipe(wf_ranks *ranks, wf_recipe *recipe, wf_error *err);

/* A stream that only rank 0 has. */
typedef struct {
    wf_ranks *ranks;
    wf_stream source; /* {0} on the others */
} wf_relay;

/* Gives every rank each piece in turn. It borrows the relay, and all ranks must send it together.
 */
wf_stream wf_relay_stream(const wf_relay *relay);

/* A state may lie on all the ranks, so that it moves only if all send it. Rank 0 calls `use`, which
 * may send it any number of times, from any one thread, and the others help each time. All get its
 * outcome. */
typedef bool wf_state_user(const void *context, const wf_checkpoint *state, wf_error *err);

bool wf_relay_state(wf_ranks *ranks, const wf_checkpoint *state, wf_state_user *use,
                    const void *context, wf_error *err);

#endif
