/* What train and its like are given: a model, its data and their options. */
#ifndef WF_UI_LUA_FEEDING_H
#define WF_UI_LUA_FEEDING_H

#include "src/data/table.h"
#include "src/models/train.h"
#include "ui/lua/binding.h"

/* All is borrowed from the stack, for as long as the running function lasts. */
typedef struct {
    wf_config *config;      /* with the settings among the options; a network's has no graphs yet */
    const wf_dataset *data; /* NULL if a config was given none */
    int network;            /* its place on the stack, or 0 for a config */
} wf_lua_lesson;

/* Reads a network, a pretrained model, a config or the name of a preset from the first argument,
 * and its data from the argument at `data`, or with 0 from the option "data". The table at `table`
 * has `options`, those of an arrangement, any settings, and for a network `eval` and `examples`. */
wf_lua_lesson wf_lua_check_lesson(lua_State *L, int data, int table, const wf_lua_option *options,
                                  int count, wf_arrangement *where);
/* The config that builds its model. A network is traced for it. */
const wf_config *wf_lua_lesson_config(lua_State *L, const wf_lua_lesson *lesson);
/* The same for other settings, without raising. Returns a new config. */
wf_config *wf_lua_lesson_trace(lua_State *L, const wf_lua_lesson *lesson, const wf_config *config,
                               const wf_watcher *watcher, wf_error *err);

/* From a data table, a table of tensors by name, or one tensor, which is called x. Held as by
 * wf_lua_hold_bundle. Sets `rows` to the name of a data table's rows, and else leaves it. */
wf_bundle *wf_lua_check_fields(lua_State *L, int index, const char **rows);
/* From a run, or a table of tensors by name. Held likewise. */
wf_bundle *wf_lua_check_trained(lua_State *L, int index);
/* NULL if the value is anything else. */
const wf_table *wf_lua_test_table(lua_State *L, int index);

#endif
