/* Data sets for networks, as arguments. */
#ifndef WF_UI_LUA_CORPUS_H
#define WF_UI_LUA_CORPUS_H

#include "src/models/family.h"
#include "ui/lua/binding.h"

/* The object is a wf_dataset *. */
extern const wf_lua_type wf_lua_data_type;

/* Opens a source, and gives the data set that the pushed object owns. */
wf_dataset *wf_lua_push_data(lua_State *L, const char *source, const char *content);
void wf_lua_push_lines(lua_State *L, const wf_lines *lines);
/* Borrowed. A path or a built-in name is replaced, where it is on the stack, by the data that the
 * config's model would read from it, rollouts by their clips, and a table by its labelled rows. */
const wf_dataset *wf_lua_check_data(lua_State *L, int index, const wf_config *config);
/* Of what data.labelled takes. It may push other values first, which must stay. */
const wf_dataset *wf_lua_push_labelled(lua_State *L, int index);

#endif
