#include "ui/lua/modules.h"

#include "src/base/error.h"

/* In the order of the help. */
/* clang-format off */
static void (*const modules[])(lua_State *L) = {
    wf_lua_open_tensor,
    wf_lua_open_arithmetic,
    wf_lua_open_indexing,
    wf_lua_open_assembling,
    wf_lua_open_matrices,
    wf_lua_open_scan,
    wf_lua_open_network,
    wf_lua_open_network_words,
    wf_lua_open_layers,
    wf_lua_open_image_layers,
    wf_lua_open_sequence_layers,
    wf_lua_open_expert_layers,
    wf_lua_open_losses,
    wf_lua_open_moe,
    wf_lua_open_bottlenecks,
    wf_lua_open_causal_layers,
    wf_lua_open_effects,
    wf_lua_open_devices,
    wf_lua_open_shards,
    wf_lua_open_labels,
    wf_lua_open_table,
    wf_lua_open_dist,
    wf_lua_open_joint,
    wf_lua_open_joint_entries,
    wf_lua_open_joint_queries,
    wf_lua_open_inference,
    wf_lua_open_checking,
    wf_lua_open_made,
    wf_lua_open_flows,
    wf_lua_open_config,
    wf_lua_open_corpus,
    wf_lua_open_labelled,
    wf_lua_open_picture_data,
    wf_lua_open_pretrained,
    wf_lua_open_upcycling,
    wf_lua_open_tasks,
    wf_lua_open_vocabulary,
    wf_lua_open_tokenizer,
    wf_lua_open_scores,
    wf_lua_open_training,
    wf_lua_open_applying,
    wf_lua_open_mixing,
    wf_lua_open_sights,
    wf_lua_open_decoding,
    wf_lua_open_games,
    wf_lua_open_playing,
    wf_lua_open_rollouts,
    wf_lua_open_players,
    wf_lua_open_evaluating,
    wf_lua_open_runs,
    wf_lua_open_organizing,
    wf_lua_open_lineage,
    wf_lua_open_steering,
    wf_lua_open_watch,
    wf_lua_open_sharing,
    wf_lua_open_plot,
    wf_lua_open_video,
    wf_lua_open_colors,
    wf_lua_open_showing,
    wf_lua_open_plugins,
    wf_lua_add_plugin_rows,
    wf_lua_open_json,
    wf_lua_open_replay,
    wf_lua_open_help,
};
/* clang-format on */

void wf_lua_open_modules(lua_State *L)
{
    for (int i = 0; i < WF_COUNT(modules); i++)
        modules[i](L);
}
