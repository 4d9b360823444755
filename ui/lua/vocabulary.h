/* Vocabularies in Lua. */
#ifndef WF_UI_LUA_VOCABULARY_H
#define WF_UI_LUA_VOCABULARY_H

#include "src/data/vocab.h"
#include "ui/lua/binding.h"

/* Its object is a wf_vocab *, which it owns. */
extern const wf_lua_type wf_lua_vocab_type;

/* One of the vocabulary's ids. */
int32_t wf_lua_check_token_id(lua_State *L, int index, const wf_vocab *vocab);

#endif
