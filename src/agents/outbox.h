/* The way of workers' results to rank 0, which alone has the store. */
#ifndef WF_AGENTS_OUTBOX_H
#define WF_AGENTS_OUTBOX_H

#include "src/base/text.h"
#include "src/engine/ranks.h"
#include "src/run/recorder.h"

/* What the workers of one rank have recorded. Start from {0}. */
typedef struct {
    wf_phrase prefix; /* put before each name: "worker3/catch/" */
    wf_text letters;
} wf_outbox;

/* It takes metrics and media, and borrows the outbox. */
wf_recorder wf_outbox_recorder(wf_outbox *outbox);
/* All ranks call it. Rank 0's recorder gets what each has, in their order, and all are emptied. */
bool wf_outbox_deliver(wf_outbox *outbox, wf_ranks *ranks, const wf_recorder *recorder,
                       wf_error *err);
void wf_outbox_clear(wf_outbox *outbox);

#endif
