/* Pretrained models in Lua, for the modules that add methods to them. */
#ifndef WF_UI_LUA_PRETRAINED_H
#define WF_UI_LUA_PRETRAINED_H

#include "src/models/pretrained/pretrained.h"
#include "ui/lua/binding.h"

extern const wf_lua_type wf_lua_pretrained_type;

/* Borrowed from the value. */
wf_pretrained *wf_lua_check_pretrained(lua_State *L, int index);

/* The starts of examples. The tests have tiny models of these names (tests/support/hub.h). */
#define WF_LUA_EXAMPLE_BERT "local m = pretrained('google-bert/bert-base-uncased')\n"
#define WF_LUA_EXAMPLE_GPT2 "local m = pretrained('distilbert/distilgpt2')\n"

#endif
