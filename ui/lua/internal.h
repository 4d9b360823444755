/* What the files behind binding.h and state.h share. Bindings do not need it. */
#ifndef WF_UI_LUA_INTERNAL_H
#define WF_UI_LUA_INTERNAL_H

#include "src/base/memory.h"
#include "ui/lua/binding.h"
#include "ui/lua/state.h"

typedef struct {
    const wf_lua_function *row;
    const wf_lua_type *type; /* NULL unless it is a method */
} wf_lua_entry;

/* One for each state, shared by its coroutines. */
typedef struct {
    wf_session *session;
    wf_lua_entry *entries;
    int64_t entry_count, entry_capacity;
    wf_arena arena;                 /* rows that are made at run time */
    int ops_added, families_added;  /* how far those registries have been made into rows */
    struct wf_lua_tracing *tracing; /* the innermost, or NULL */
    uint64_t trace_count;
    wf_error interruption; /* what interrupted work had to say, which pcall must not lose */
    wf_lua_outcome outcome;
    int64_t warned_run; /* the run whose warnings have just been printed, or 0 */
} wf_lua_context;

static inline wf_lua_context *wf_lua_context_of(lua_State *L)
{
    return *(wf_lua_context **)lua_getextraspace(L);
}

/* The row of one of our functions, or NULL. */
const wf_lua_function *wf_lua_row_of(lua_State *L, int index);
/* The type of one of our objects, or NULL. */
const wf_lua_type *wf_lua_type_of(lua_State *L, int index);
/* "a string", "a tensor", "nothing": for messages. */
wf_phrase wf_lua_kind_of(lua_State *L, int index);
/* "model.lua:12" for the nearest function written in Lua; "" if there is none. */
wf_phrase wf_lua_position(lua_State *L);

/* Begins an operation on `count` arguments, which are all. A number takes the type of the last real
 * tensor beside it, so that x + 1 stays float32. */
wf_graph *wf_lua_begin_arithmetic(lua_State *L, int count, wf_value **operands);
/* Adds dist.NAME for each family that has none yet. */
void wf_lua_add_families(lua_State *L);

/* The message on top of the stack. */
const char *wf_lua_error_text(lua_State *L);

/* Pushes the chunk as a function, or else pushes a message and returns false. Never raises. */
bool wf_lua_load(lua_State *L, const wf_lua_chunk *chunk, bool *is_expression);

/* Replaces the function that wf_lua_load pushed by one that lives among the prompt's locals. */
void wf_lua_load_in_scope(lua_State *L, const wf_lua_chunk *chunk, bool is_expression);
/* Pushes what a name means at the prompt, a local or else a global, and returns its type. */
int wf_lua_push_variable(lua_State *L, const char *name);
/* The same for "a.b.c", through plain tables, so that no code runs; nil if it leads nowhere. */
int wf_lua_push_path(lua_State *L, const char *path);
/* Pushes a new table of all of them. */
void wf_lua_push_variables(lua_State *L);
/* Whether a new state has a global of that name, and it is the value at `index`. */
bool wf_lua_is_built_in(lua_State *L, const char *name, int index);

/* The message handler: it makes any error a string, with a suggestion and the lines that led to
 * it. */
int wf_lua_explain_error(lua_State *L);

/* Lua's own libraries, without the parts that can corrupt the process. */
void wf_lua_open_library(lua_State *L);

/* Between these two, Ctrl-C stops whatever `L` or its coroutines run. Disarming says whether it
 * came. The pairs may nest. */
void wf_lua_arm_interrupt(lua_State *L);
bool wf_lua_disarm_interrupt(lua_State *L);
/* For a function that a Ctrl-C ends in good order: the code goes on as if none had come. */
void wf_lua_absorb_interrupt(void);
/* Makes the coroutine library tell the signal handler which coroutine is running. */
void wf_lua_watch_coroutines(lua_State *L);

/* Traces into a graph nested in the one being built, whose values stay usable. */
void wf_lua_trace_nested(lua_State *L, wf_graph *g, lua_CFunction body, int argument_count,
                         int result_count);
/* Holds a new graph, as wf_lua_hold does. */
wf_graph *wf_lua_hold_graph(lua_State *L);
/* Pushes tensors for values of `g`: traced if it is being built, and otherwise computed. */
void wf_lua_push_results(lua_State *L, wf_graph *g, wf_value *const *values, int count);

/* Adds a tensor's dimensions and type, and its values in rows, leaving out the middle of each long
 * dimension. One with no dimensions is just its number. */
void wf_tensor_describe(wf_text *text, const wf_tensor *t);
/* Only the rows, each after a newline, of a tensor with dimensions and elements. They fit in
 * `columns`, and a number takes `width` or more. Returns what it takes; `text` may be NULL. */
int wf_tensor_add_rows(wf_text *text, const wf_tensor *t, int columns, int width);
/* Pushes nested lists, or a number. */
void wf_lua_push_lists(lua_State *L, const wf_tensor *t);

/* Adds all that help knows by name, each with a newline. */
void wf_lua_list_topics(lua_State *L, wf_text *names);
/* Adds a function's signature and help. */
void wf_lua_describe_row(const wf_lua_function *row, wf_text *text);
/* Prints those of the stack as the prompt does. */
void wf_lua_print_values(lua_State *L, int first, int last);
/* Adds any value as the prompt shows it: tables with their contents, sorted and laid out. */
void wf_lua_inspect(lua_State *L, int index, wf_text *text);

#endif
