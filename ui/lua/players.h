/* Players in Lua. */
#ifndef WF_UI_LUA_PLAYERS_H
#define WF_UI_LUA_PLAYERS_H

#include "src/agents/players.h"
#include "ui/lua/binding.h"

/* What was asked for. It is made for a game when it first meets one. */
typedef struct {
    wf_config *asked; /* as it was given, with wf_player_settings */
    wf_config *settled;
    wf_player_parts parts;
    double temperature;
    bool has_temperature;
    uint64_t seed;
    uint64_t uses; /* each has a key of its own */
    wf_player *made;
    const char *made_for; /* the name of that game, and its stack */
    int64_t made_stack;
} wf_lua_player;

extern const wf_lua_type wf_lua_player_type;

/* The name of a kind, or an agent's run, is replaced where it is by a player. */
wf_lua_player *wf_lua_check_player(lua_State *L, int index);
/* Borrowed from the player: one that can play in `env`. */
wf_player *wf_lua_player_for(lua_State *L, wf_lua_player *player, const wf_env *env);
/* Gives `parts` the world model that the value stands for: a run, or a simulated environment. */
void wf_lua_take_model(lua_State *L, int index, wf_player_parts *parts);
/* Reads a trailing table, in which all that is not among `options` is a setting of `config`. */
void wf_lua_read_settings(lua_State *L, int index, const wf_lua_option *options, int count,
                          wf_config *config);

#endif
