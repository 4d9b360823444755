/* Lua text as tokens, for what the prompt must know of code without running it. Any text will do,
 * however wrong or unfinished. */
#ifndef WF_UI_LUA_TOKENS_H
#define WF_UI_LUA_TOKENS_H

#include "src/base/text.h"

typedef enum {
    WF_TOKEN_END, /* of the text */
    WF_TOKEN_NAME,
    WF_TOKEN_KEYWORD,
    WF_TOKEN_NUMBER,
    WF_TOKEN_STRING,
    WF_TOKEN_SYMBOL, /* one character, or a run of dots or of colons */
} wf_token_kind;

typedef struct {
    wf_token_kind kind;
    const char *start;
    const char *end;
    bool unclosed; /* a string, or at the end a comment, that has not ended */
} wf_token;

/* Up to a NULL. */
extern const char *const wf_lua_keywords[];

/* The first token of the text, past blanks and comments. The next is at its `end`. */
wf_token wf_token_at(const char *text);
bool wf_token_is(wf_token token, const char *spelling);
wf_phrase wf_token_text(wf_token token);
/* 1 if it opens a block or a bracket, -1 if it closes one, and otherwise 0. */
int wf_token_nesting(wf_token token);
/* Whether the name occurs in the code, outside its strings and comments. */
bool wf_code_mentions(const char *code, const char *name);

#endif
