/* Games dealt to workers, and the way of their results to rank 0, which alone has the store. */
#ifndef WF_AGENTS_WORKERS_H
#define WF_AGENTS_WORKERS_H

#include "src/base/memory.h"
#include "src/base/text.h"
#include "src/engine/ranks.h"
#include "src/run/recorder.h"

enum { WF_MAX_LISTED_GAMES = 64 };

typedef struct {
    const char *names[WF_MAX_LISTED_GAMES];
    int count;
} wf_game_list;

/* Whether the text is meant as a list, and not as one game. */
bool wf_is_game_list(const char *text);
/* From "all" or "pixel", of the games that are loaded, or from their names with "+" or "," between.
 * The names last as long as the process. */
bool wf_game_list_parse(const char *text, wf_game_list *list, wf_error *err);
/* Of the games in the order of their names, entry (worker - 1) / workers_per_game. Workers count
 * from 1, and one for which there is no entry is an error. */
const char *wf_game_for_worker(const wf_game_list *list, int64_t workers_per_game, int64_t worker,
                               wf_error *err);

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
