/* The results of a pretrained model's tasks as tables that print well. */
#ifndef WF_UI_LUA_TASK_RESULTS_H
#define WF_UI_LUA_TASK_RESULTS_H

#include "src/models/pretrained/tasks.h"
#include "ui/lua/binding.h"

/* Each pushes a list of the task's results, or with `alone` its only one. */
void wf_lua_push_fillings(lua_State *L, const wf_task *task, const wf_filling *fillings,
                          bool alone);
void wf_lua_push_verdicts(lua_State *L, const wf_task *task, const wf_verdict *verdicts,
                          bool alone);
void wf_lua_push_replies(lua_State *L, const wf_task *task, const wf_reply *replies, bool alone);

#endif
