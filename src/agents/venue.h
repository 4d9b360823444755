/* Where an agent learns: a real game, or a world model's dream of one. It has the form of a data
 * set of "games", which gives no examples, so that whatever trains a model trains an agent too. */
#ifndef WF_AGENTS_VENUE_H
#define WF_AGENTS_VENUE_H

#include "src/agents/world.h"
#include "src/models/content.h"

#define WF_GAMES_CONTENT "games"

/* Its `open` takes the name of a game. */
extern const wf_content wf_games_content;

typedef struct {
    const wf_game *game;
    wf_env_options options; /* {0} if it was only named */
    wf_world *world;        /* NULL for the real game */
} wf_venue;

/* Neither borrows its argument. Both need the game's plugin, since scores are always real. */
wf_dataset *wf_games_data_of_env(const wf_env *env, wf_error *err);
wf_dataset *wf_games_data_of_world(wf_world *world, wf_error *err);
/* Borrowed, from one of those. */
const wf_venue *wf_venue_of(const wf_dataset *data);

#endif
