/* Sampling a posterior, and reading the run that results. */
#include <stdlib.h>

#include "src/prob/infer.h"
#include "ui/commands/inference.h"
#include "ui/commands/output.h"
#include "ui/commands/progress.h"
#include "ui/lua/internal.h"
#include "ui/lua/joint.h"
#include "ui/lua/modules.h"

static void release_recipe(void *memory)
{
    wf_recipe_clear(memory);
}

static int l_infer(lua_State *L)
{
    const wf_joint *joint = wf_lua_check_joint(L, 1);
    wf_infer_options asked = wf_infer_defaults;
    int64_t seed = (int64_t)asked.seed;
    bool background = false;
    const wf_lua_option options[] = {
        {"chains", WF_LUA_POSITIVE, &asked.chains},
        {"warmup", WF_LUA_WHOLE, &asked.warmup},
        {"draws", WF_LUA_POSITIVE, &asked.draws},
        {"seed", WF_LUA_WHOLE, &seed},
        {"target_accept", WF_LUA_REAL, &asked.target_accept},
        {"max_depth", WF_LUA_POSITIVE, &asked.max_depth},
        {"mesh", WF_LUA_STRING, &asked.mesh},
        {"layout", WF_LUA_STRING, &asked.layout},
        {"name", WF_LUA_STRING, &asked.name},
        {"background", WF_LUA_BOOLEAN, &background},
    };
    wf_lua_read_options(L, 2, options, WF_COUNT(options));
    asked.seed = (uint64_t)seed;
    wf_recipe *recipe = wf_lua_hold(L, sizeof *recipe, release_recipe);
    int64_t id = 0;
    wf_error err = {0};
    if (!wf_infer_recipe(joint, &asked, wf_terminal_notes(), recipe, &err) ||
        !wf_session_launch(wf_lua_session(L), recipe, background, &id, &err))
        wf_lua_raise(L, &err);
    wf_lua_context_of(L)->warned_run = id;
    wf_lua_push_run(L, id);
    wf_lua_mark_shown(L);
    return 1;
}

static void release_summary(void *memory)
{
    wf_summary_clear(memory);
}

static void push_figures(lua_State *L, const wf_figures *figures)
{
    lua_newtable(L);
    for (int i = 0; wf_figure_name(i); i++) {
        lua_pushnumber(L, wf_figure_value(figures, i));
        lua_setfield(L, -2, wf_figure_name(i));
    }
}

/* A held array of the arguments after the run, or of one list of them. */
static const char *const *hold_variables(lua_State *L, int *count)
{
    const bool listed = lua_gettop(L) == 2 && wf_lua_is_list(L, 2);
    *count = listed ? (int)lua_rawlen(L, 2) : lua_gettop(L) - 1;
    const char **names = wf_lua_hold(L, (size_t)(*count + 1) * sizeof *names, NULL);
    for (int i = 0; i < *count; i++) {
        if (listed)
            lua_rawgeti(L, 2, i + 1);
        else
            lua_pushvalue(L, i + 2);
        names[i] = wf_lua_check_string(L, -1);
        lua_pop(L, 1);
    }
    return names;
}

static int l_summary(lua_State *L)
{
    const int64_t id = wf_lua_check_run(L, 1);
    int count;
    const char *const *names = hold_variables(L, &count);
    wf_summary *summary = wf_lua_hold(L, sizeof *summary, release_summary);
    wf_text *text = wf_lua_hold_text(L);
    wf_error err = {0};
    if (!wf_session_summary(wf_lua_session(L), id, summary, &err) ||
        (count > 0 && !wf_summary_restrict(summary, names, count, &err)))
        wf_lua_raise(L, &err);
    if (wf_lua_context_of(L)->warned_run == id && wf_streams_are_joined())
        summary->warning_count = 0; /* `infer` has just printed them there. */
    wf_lua_context_of(L)->warned_run = 0;
    wf_summary_room room = wf_summary_room_here();
    room.rows = count > 0 ? 0 : room.rows;
    char *table = wf_summary_text_within(summary, room, &err);
    if (!table)
        wf_lua_raise(L, &err);
    wf_text_add(text, "%s", table);
    free(table);
    lua_newtable(L);
    for (int64_t i = 0; i < summary->row_count; i++) {
        push_figures(L, &summary->rows[i].figures);
        lua_setfield(L, -2, summary->rows[i].name);
    }
    wf_lua_print_as(L, text);
    return 1;
}

static void release_draws(void *memory)
{
    wf_draws_clear(memory);
}

static int l_draws(lua_State *L)
{
    const int64_t id = wf_lua_check_run(L, 1);
    bool sampler = false;
    wf_lua_read_options(L, 2, &(wf_lua_option){"sampler", WF_LUA_BOOLEAN, &sampler}, 1);
    wf_draws *draws = wf_lua_hold(L, sizeof *draws, release_draws);
    wf_error err = {0};
    if (!wf_session_draws(wf_lua_session(L), id, draws, &err))
        wf_lua_raise(L, &err);
    wf_lua_push_bundle(L, sampler ? &draws->sampler : &draws->values);
    return 1;
}

#define EXAMPLE_FIT      \
    WF_LUA_EXAMPLE_JOINT \
    "local run = infer(m:given{x = tensor({1, 2, 4}, 'i')}, {warmup = 200, draws = 500})\n"

static const wf_lua_function functions[] = {
    {"infer", l_infer,
     "infer(m, {chains, warmup, draws, seed, target_accept, max_depth, mesh, layout, name, "
     "background})",
     "Samples the variables that are not given with NUTS, and gives the stored run. By default 4 "
     "chains take 1000 draws each, after 1000 steps of warm-up. With `background` it returns once "
     "the run has begun.",
     EXAMPLE_FIT "return run:summary()"},
};

static const wf_lua_function methods[] = {
    {"summary", l_summary, "run:summary(name...)",
     "The posterior's figures by element, such as \"z[1]\": mean, sd, q5, q50, q95, mcse, mcse_sd, "
     "rhat, ess_bulk, ess_tail and ess_mean. It prints as a table. Names restrict it to those "
     "variables or elements.",
     EXAMPLE_FIT "return run:summary().w.mean"},
    {"draws", l_draws, "run:draws{sampler}",
     "The draws after warm-up by name, as tensors over chain, draw and their own dimensions. With "
     "`sampler`, the sampler's own figures instead, such as `divergent` and `energy`.",
     EXAMPLE_FIT "return run:draws().w:gt(1):mean()"},
};

void wf_lua_open_inference(lua_State *L)
{
    wf_lua_add_functions(L, functions, WF_COUNT(functions));
    wf_lua_add_methods(L, &wf_lua_run_type, methods, WF_COUNT(methods));
}
