/* The modules of bindings. Each adds its rows to a new state; modules.c lists them. */
#ifndef WF_UI_LUA_MODULES_H
#define WF_UI_LUA_MODULES_H

#include <lua.h>

void wf_lua_open_modules(lua_State *L);

void wf_lua_open_tensor(lua_State *L);
void wf_lua_open_arithmetic(lua_State *L);
void wf_lua_open_indexing(lua_State *L);
void wf_lua_open_assembling(lua_State *L);
void wf_lua_open_matrices(lua_State *L);
void wf_lua_open_scan(lua_State *L);
void wf_lua_open_network(lua_State *L);
void wf_lua_open_network_words(lua_State *L);
void wf_lua_open_layers(lua_State *L);
void wf_lua_open_image_layers(lua_State *L);
void wf_lua_open_sequence_layers(lua_State *L);
void wf_lua_open_expert_layers(lua_State *L);
void wf_lua_open_losses(lua_State *L);
void wf_lua_open_moe(lua_State *L);
void wf_lua_open_bottlenecks(lua_State *L);
void wf_lua_open_causal_layers(lua_State *L);
void wf_lua_open_effects(lua_State *L);
void wf_lua_open_devices(lua_State *L);
void wf_lua_open_shards(lua_State *L);
void wf_lua_open_plugins(lua_State *L);
void wf_lua_add_plugin_rows(lua_State *L);
void wf_lua_open_json(lua_State *L);
void wf_lua_open_labels(lua_State *L);
void wf_lua_open_table(lua_State *L);
void wf_lua_open_dist(lua_State *L);
void wf_lua_open_joint(lua_State *L);
void wf_lua_open_joint_entries(lua_State *L);
void wf_lua_open_joint_queries(lua_State *L);
void wf_lua_open_inference(lua_State *L);
void wf_lua_open_checking(lua_State *L);
void wf_lua_open_flows(lua_State *L);
void wf_lua_open_made(lua_State *L);
void wf_lua_open_config(lua_State *L);
void wf_lua_open_colors(lua_State *L);
void wf_lua_open_corpus(lua_State *L);
void wf_lua_open_labelled(lua_State *L);
void wf_lua_open_picture_data(lua_State *L);
void wf_lua_open_pretrained(lua_State *L);
void wf_lua_open_upcycling(lua_State *L);
void wf_lua_open_tasks(lua_State *L);
void wf_lua_open_vocabulary(lua_State *L);
void wf_lua_open_tokenizer(lua_State *L);
void wf_lua_open_scores(lua_State *L);
void wf_lua_open_players(lua_State *L);
void wf_lua_open_evaluating(lua_State *L);
void wf_lua_open_training(lua_State *L);
void wf_lua_open_applying(lua_State *L);
void wf_lua_open_mixing(lua_State *L);
void wf_lua_open_decoding(lua_State *L);
void wf_lua_open_games(lua_State *L);
void wf_lua_open_playing(lua_State *L);
void wf_lua_open_rollouts(lua_State *L);
void wf_lua_open_runs(lua_State *L);
void wf_lua_open_sights(lua_State *L);
void wf_lua_open_organizing(lua_State *L);
void wf_lua_open_lineage(lua_State *L);
void wf_lua_open_steering(lua_State *L);
void wf_lua_open_watch(lua_State *L);
void wf_lua_open_sharing(lua_State *L);
void wf_lua_open_plot(lua_State *L);
void wf_lua_open_video(lua_State *L);
void wf_lua_open_showing(lua_State *L);
void wf_lua_open_replay(lua_State *L);
void wf_lua_open_help(lua_State *L);

#endif
