/* Games dealt to workers. */
#ifndef WF_AGENTS_WORKERS_H
#define WF_AGENTS_WORKERS_H

#include <stdint.h>

#include "src/base/error.h"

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

#endif
