/* Computing a graph at each of a fit's draws. Its inputs are named for the fitted variables. */
#ifndef WF_PROB_REVISIT_H
#define WF_PROB_REVISIT_H

#include "src/base/memory.h"
#include "src/engine/engine.h"
#include "src/run/recorder.h"

typedef struct {
    const wf_value *value;
    int input;           /* of the executable */
    const double *draws; /* [chain * draw, elements] */
} wf_fitted_input;

typedef struct {
    wf_engine *engine;
    wf_executable *executable;
    WF_LIST(wf_fitted_input) inputs;
} wf_revisit;

/* Takes over the engine, which may be NULL after a failure. `fitted` has tensors [chain, draw,
 * ...], and is borrowed. The watcher, which may be NULL, hears doubts about the layout. End with
 * wf_revisit_close, whatever the outcome. */
bool wf_revisit_open(wf_revisit *revisit, wf_engine *engine, const wf_request *request,
                     const wf_bundle *fitted, const wf_watcher *watcher, wf_error *err);
void wf_revisit_close(wf_revisit *revisit);

/* For a driver. Draws count from 0, chain after chain. It fails once the user has asked to stop. */
bool wf_revisit_call(const wf_revisit *revisit, wf_device *device, int64_t draw, wf_key key,
                     wf_error *err);
/* Adds the inputs at one draw, to compute something else there. */
bool wf_revisit_feeds(const wf_revisit *revisit, int64_t draw, wf_bundle *feeds, wf_error *err);

#endif
