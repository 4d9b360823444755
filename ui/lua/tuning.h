/* Pretrained models and runs as what a config starts from. */
#ifndef WF_UI_LUA_TUNING_H
#define WF_UI_LUA_TUNING_H

#include "src/run/config.h"
#include "ui/lua/binding.h"

bool wf_lua_is_pretrained(lua_State *L, int index);
/* Replaces the pretrained model at `index` by a config that starts from it. Its preset is the field
 * `objective` of a table at `table`, which is replaced by a copy without that; or else it suits the
 * data at `data`, if that is not 0 or nil; or else the model's heads. */
void wf_lua_config_for_model(lua_State *L, int index, int data, int table);
/* Assigns a setting from the value at `index`. init_checkpoint may be a model or a run. */
void wf_lua_assign(lua_State *L, wf_config *config, const char *name, int index);
/* Assigns the init_checkpoint of a table, if it has one, and replaces it by a copy without that. */
void wf_lua_take_origin(lua_State *L, wf_config *config, int table);

#endif
