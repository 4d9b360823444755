/* Data sets for networks, as arguments. */
#ifndef WF_UI_LUA_CORPUS_H
#define WF_UI_LUA_CORPUS_H

#include "src/models/family.h"
#include "ui/lua/binding.h"

/* Borrowed. A path or a built-in name is replaced, where it is on the stack, by the data that the
 * config's model would read from it. */
const wf_dataset *wf_lua_check_data(lua_State *L, int index, const wf_config *config);

#endif
