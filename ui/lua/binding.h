/* What a module of Lua bindings is written with. A binding only converts arguments.
 *
 * Every function here that takes a lua_State may raise, which is a longjmp: whatever needs freeing
 * must by then belong to an object (wf_lua_new) or to the running function (wf_lua_hold). */
#ifndef WF_UI_LUA_BINDING_H
#define WF_UI_LUA_BINDING_H

#include <jansson.h>
#include <lauxlib.h>
#include <lua.h>

#include "src/graph/graph.h"
#include "ui/commands/session.h"

/* What the bindings share with the commands: the store, and the lines typed so far. */
wf_session *wf_lua_session(lua_State *L);

/* Rows. A module is one function, declared in modules.h and listed in modules.c, that adds its
 * rows. Help, completion and the tests walk them. */

typedef struct {
    const char *name; /* "dot", "json.read"; of a method, "sum" or "__add" */
    lua_CFunction call;
    const char *signature; /* "dot(a, b, dim...)", "x:sum(dim...)", "a + b" */
    const char *help;      /* a sentence or two */
    /* Lua that uses it, and runs by itself in an empty folder in a few milliseconds. */
    const char *example;
    const void *data; /* for one C function that serves many rows; see wf_lua_row */
} wf_lua_function;

/* Adds names that an object has, each with a newline. May raise. */
typedef void wf_lua_lister(lua_State *L, void *object, wf_text *names);

/* A kind of object. Scripts can neither see nor change its metatable. */
typedef struct {
    const char *name; /* "tensor" */
    size_t size;
    /* Optional. Frees what the object holds, which may still be all zeros. Called once. */
    void (*release)(void *object);
    /* Adds what printing the object shows, without a final newline. May raise. */
    void (*describe)(lua_State *L, void *object, wf_text *text);
    /* Optional. Called as (object, key) for a key that is no method. Without it, or if it returns
     * no value, the key is an error that suggests the nearest method. */
    lua_CFunction get;
    /* Optional. Called as (object, key, value). */
    lua_CFunction set;
    /* Optional, for completion: the keys of `get`, and the names that methods take, as dimensions.
     */
    wf_lua_lister *fields, *labels;
    wf_lua_lister *axes; /* likewise: those of its mesh */
    bool announced;      /* the prompt prints it even when it is only assigned to a name */
} wf_lua_type;

/* Rows and types must outlive the state. A dotted name makes its table, or adds to it. */
void wf_lua_add_functions(lua_State *L, const wf_lua_function *rows, int count);
/* Any module may add methods to any type, in any order. */
void wf_lua_add_methods(lua_State *L, const wf_lua_type *type, const wf_lua_function *rows,
                        int count);
/* The row of the running function; NULL if it has none. */
const wf_lua_function *wf_lua_row(lua_State *L);
/* The rows in the order of their adding; NULL after the last. Sets `type` to NULL for a plain
 * function. */
const wf_lua_function *wf_lua_row_at(lua_State *L, int index, const wf_lua_type **type);

/* Objects */

/* Pushes a zeroed object, to be filled afterwards. It has one user value (lua_setiuservalue), for
 * Lua values that it must keep alive. */
void *wf_lua_new(lua_State *L, const wf_lua_type *type);
/* NULL if the value is anything else. */
void *wf_lua_test(lua_State *L, int index, const wf_lua_type *type);
void *wf_lua_check(lua_State *L, int index, const wf_lua_type *type);
/* Tells the collector of C memory that an object has just taken. */
void wf_lua_charge(lua_State *L, int64_t bytes);

/* Zeroed memory for the running function, given to `release` (if any) when it returns or raises.
 * Pushes one value, which must stay where it is: so read optional arguments first. */
void *wf_lua_hold(lua_State *L, size_t size, void (*release)(void *memory));
/* The same for common things. Store a new reference through the pointers to pointers. */
wf_text *wf_lua_hold_text(lua_State *L);
wf_bundle *wf_lua_hold_bundle(lua_State *L);
json_t **wf_lua_hold_json(lua_State *L);
wf_tensor **wf_lua_hold_tensor(lua_State *L);

/* Errors. They are raised at the nearest line of the user's. */

_Noreturn void wf_lua_raise(lua_State *L, const wf_error *err);
_Noreturn void wf_lua_fail(lua_State *L, const char *format, ...) WF_PRINTF(2, 3);
/* "expected <what>, got <the value's type>", with the running function's signature. */
_Noreturn void wf_lua_expected(lua_State *L, int index, const char *what);
/* Raises if the user has asked to stop. For a long loop in C, which no hook can reach. */
void wf_lua_poll(lua_State *L);

/* Arguments. These take any stack index, and never convert between strings and numbers. */

/* Refuses more than `count` arguments. */
void wf_lua_check_at_most(lua_State *L, int count);
/* Borrowed from the value. Refuses a string with a zero byte, as a path or a name must not have. */
const char *wf_lua_check_string(lua_State *L, int index);
/* The same, interned, as a shape needs it. */
const char *wf_lua_check_name(lua_State *L, int index);
/* Accepts 4.0, and refuses 2.5. */
int64_t wf_lua_check_integer(lua_State *L, int index);
/* A number, or a tensor with no dimensions. */
double wf_lua_check_real(lua_State *L, int index);
/* The arguments from `first` to the last as distinct names; or one list of them. */
wf_names wf_lua_check_names(lua_State *L, int first);
/* From {school = 8, sex = {"f", "m"}}, in the order of the names; or from column:levels(). */
wf_shape wf_lua_check_shape(lua_State *L, int index);
/* The same, of exactly one dimension. */
wf_dim wf_lua_check_new_dim(lua_State *L, int index);
/* Whether the value is a table whose keys are exactly 1 to its length. */
bool wf_lua_is_list(lua_State *L, int index);
/* Pushes the sorted list of a table's keys, which must all be strings, and returns its length. */
int wf_lua_push_keys(lua_State *L, int index);

typedef enum {
    WF_LUA_BOOLEAN,  /* bool */
    WF_LUA_INTEGER,  /* int64_t */
    WF_LUA_WHOLE,    /* int64_t, from 0 */
    WF_LUA_POSITIVE, /* int64_t, from 1 */
    WF_LUA_REAL,     /* double */
    WF_LUA_STRING,   /* const char *, borrowed from the table */
    WF_LUA_TEXT,     /* const char *: a string, or a number as one; it is left on the stack */
    WF_LUA_ANY,      /* int: the value is pushed, and this is set to its stack index */
} wf_lua_kind;

typedef struct {
    const char *name;
    wf_lua_kind kind;
    void *value; /* left alone unless the option is given */
    bool *given; /* optional */
} wf_lua_option;

/* Reads a trailing table, which may be absent. An unknown option suggests the nearest, and an
 * argument after the table is an error. */
void wf_lua_read_options(lua_State *L, int index, const wf_lua_option *options, int count);

/* Results */

/* Raises if building the text ran out of memory. */
void wf_lua_push_text(lua_State *L, const wf_text *text);
/* Makes the table on top of the stack print as `text`. It stays a plain table otherwise. */
void wf_lua_print_as(lua_State *L, const wf_text *text);
/* Prints the value on top of the stack. The prompt does not repeat it if it is then the result. */
void wf_lua_show(lua_State *L);
/* The same without printing, for a value that was reported already, as a run that has just ended
 * was. */
void wf_lua_mark_shown(lua_State *L);

/* JSON. Null is json.null; tensors become nested lists; numbers that are not finite become the
 * strings "nan", "inf" and "-inf". */

void wf_lua_push_json(lua_State *L, const json_t *value);
/* Held as by wf_lua_hold_json. Keys are sorted. */
json_t *wf_lua_check_json(lua_State *L, int index);

/* Tensors. One in Lua either has its values or is traced: it stands for a value of the graph of a
 * model that is being built. An operation with a traced operand adds to that graph, where its other
 * operands become constants. Any other operation computes at once. */

extern const wf_lua_type wf_lua_tensor_type;

/* Takes a reference of its own. */
void wf_lua_push_tensor(lua_State *L, wf_tensor *t);
/* Pushes a table of name → tensor. */
void wf_lua_push_bundle(lua_State *L, const wf_bundle *bundle);
/* Borrowed from the value. A number is replaced, where it is on the stack, by a float64 scalar. A
 * traced tensor is an error. */
wf_tensor *wf_lua_check_tensor(lua_State *L, int index);
/* From a table of name → tensor or number, sorted by name. Held as by wf_lua_hold_bundle. */
wf_bundle *wf_lua_check_bundle(lua_State *L, int index);
/* Whether the value is a number or a tensor, of either sort; and whether it is a traced one. */
bool wf_lua_is_operand(lua_State *L, int index);
bool wf_lua_is_traced(lua_State *L, int index);
/* The shape, borrowed, of a number or a tensor of either sort. `dtype` may be NULL. */
const wf_shape *wf_lua_check_operand(lua_State *L, int index, wf_dtype *dtype);
/* The size of a dimension; one that the shape lacks is an error. */
int64_t wf_lua_check_dim(lua_State *L, const wf_shape *shape, const char *name);

/* Tracing */

typedef struct {
    wf_graph *graph;
    const char *kind; /* "joint": who may read `context` */
    void *context;
} wf_lua_model;

/* Calls `body` as lua_call would, on the top `argument_count` values, with `model` as the model
 * being built. Traced tensors made meanwhile are valid until it returns or raises; to use one later
 * is an error. So the body pushes a user's function its arguments (wf_lua_push_value), calls it,
 * and reads what it gives (wf_lua_check_value). A graph may be traced any number of times. */
void wf_lua_trace(lua_State *L, const wf_lua_model *model, lua_CFunction body, int argument_count,
                  int result_count);
/* The context of the innermost model, or NULL if there is none or it is of another kind. */
void *wf_lua_model_context(lua_State *L, const char *kind);
/* The graph being built, or NULL. Inside scan's function it is the scan's body, not the model's
 * own graph. Labels the nodes made from now on with the user's line. */
wf_graph *wf_lua_graph(lua_State *L);

/* A traced tensor's value, or a constant of `g` for a tensor or a number. Never NULL. */
wf_value *wf_lua_check_value(lua_State *L, wf_graph *g, int index);
/* If building has failed, recovers the graph and raises its error. */
void wf_lua_check_graph(lua_State *L, wf_graph *g);
/* Checks the graph being built, and pushes a traced tensor. */
void wf_lua_push_value(lua_State *L, wf_value *value);

/* An operation on tensors, traced or not:
 *
 *     wf_graph *g = wf_lua_begin_op(L);
 *     return wf_lua_end_op(L, g, wf_exp(g, wf_lua_check_value(L, g, 1)));
 *
 * The graph is the one being built if any value on the stack is traced, and otherwise a new one,
 * held as by wf_lua_hold. Ending pushes the result and returns 1. */
wf_graph *wf_lua_begin_op(lua_State *L);
int wf_lua_end_op(lua_State *L, wf_graph *g, wf_value *result);

/* Runs. The object is only a run's id in the store, so it always shows the run as it is now. */

extern const wf_lua_type wf_lua_run_type;

void wf_lua_push_run(lua_State *L, int64_t id);
int64_t wf_lua_check_run(lua_State *L, int index);

/* The start of an example that needs a `run`. */
#define WF_LUA_EXAMPLE_RUN                                             \
    "local cfg = config('moe_tiny', 'batch_size=2,eval_examples=2')\n" \
    "local run = train(cfg, data.string(('warp and weft '):rep(99)), {steps = 2})\n"

#endif
