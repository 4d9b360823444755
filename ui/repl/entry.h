/* Entries: what the prompt runs at a time. One is a `:command`, a `?question`, or the fewest whole
 * lines that make a Lua expression or statements. */
#ifndef WF_UI_REPL_ENTRY_H
#define WF_UI_REPL_ENTRY_H

#include "ui/lua/state.h"

/* Lines of input. Set the first two members, and end with wf_entries_clear. */
typedef struct {
    lua_State *L;
    const char *name; /* what errors call the input */
    wf_text input;
    int64_t taken; /* the bytes of `input` that are in entries; the rest waits */
    int64_t lines; /* of all the entries so far */
    wf_text entry; /* the latest, without its last newline */
    int64_t entry_lines;
} wf_entries;

void wf_entries_add(wf_entries *entries, const char *lines);
/* The same, ahead of the lines that wait. */
void wf_entries_insert(wf_entries *entries, const char *lines);
/* Moves on to the next entry, if there is a whole one. With `all`, an unfinished one serves. */
bool wf_entries_next(wf_entries *entries, bool all);
/* The lines that are in no entry yet; "" if there are none. */
const char *wf_entries_rest(const wf_entries *entries);
/* Forgets those lines. */
void wf_entries_drop(wf_entries *entries);
/* Where a line of the entries starts, counting from 1; NULL if there is no such line. */
const char *wf_entries_line(const wf_entries *entries, int64_t number);
void wf_entries_clear(wf_entries *entries);

/* These are about the latest entry. */

/* Whether it is `exit` or `quit`, with or without a colon. */
bool wf_entry_is_exit(const wf_entries *entries);
/* Finds mistakes of syntax, and runs nothing. */
bool wf_entry_check(const wf_entries *entries, wf_error *err);
/* Whether it is neither a command nor a question. */
bool wf_entry_is_lua(const wf_entries *entries);
/* Borrowed until the next entry. */
wf_lua_chunk wf_entry_chunk(const wf_entries *entries);

#endif
