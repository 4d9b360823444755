/* The files of assets/ that are built into the program. `require "weft.NAME"` runs one of Lua. */
#ifndef WF_UI_LUA_ASSETS_H
#define WF_UI_LUA_ASSETS_H

/* The text of "experts", "tales" and so on, or NULL. */
const char *wf_asset(const char *name);

#endif
