/* Sampling a posterior, and reading the run that results. */
#include <stdlib.h>

#include "src/prob/infer.h"
#include "ui/commands/inference.h"
#include "ui/commands/output.h"
#include "ui/commands/progress.h"
#include "ui/lua/arranging.h"
#include "ui/lua/internal.h"
#include "ui/lua/joint.h"
#include "ui/lua/modules.h"

static void release_recipe(void *memory)
{
    wf_recipe_clear(memory);
}

/* Refuses an option of the table at `index` that the method does not have. */
static void check_keys(lua_State *L, int index, const wf_method *method)
{
    if (!lua_istable(L, index))
        return;
    wf_error err = {0};
    const int count = wf_lua_push_keys(L, index);
    for (int i = 1; i <= count; i++) {
        lua_geti(L, -1, i);
        if (!wf_infer_check_applies(method, lua_tostring(L, -1), &err))
            wf_lua_raise(L, &err);
        lua_pop(L, 1);
    }
    lua_pop(L, 1);
}

static void read_init(lua_State *L, int index, wf_infer_options *asked)
{
    if (lua_type(L, index) == LUA_TNUMBER)
        asked->init_radius = wf_lua_check_real(L, index);
    else if (lua_istable(L, index))
        asked->init = wf_lua_check_bundle(L, index);
    else
        wf_lua_expected(L, index, "a table of starting values, or a radius, for init");
}

/* What Stan, NumPyro and PyMC call the options is too far from our names for a guess. */
static void refuse_foreign_names(lua_State *L, int index)
{
    static const char *const names[][2] = {
        {"adapt_delta", "target_accept"},
        {"target_accept_prob", "target_accept"},
        {"max_treedepth", "max_depth"},
        {"max_tree_depth", "max_depth"},
        {"iter_sampling", "draws"},
        {"num_samples", "draws"},
        {"iter_warmup", "warmup"},
        {"num_warmup", "warmup"},
        {"tune", "warmup"},
        {"num_chains", "chains"},
        {"random_seed", "seed"},
        {"dense_mass", "metric"},
    };
    for (int i = 0; lua_istable(L, index) && i < WF_COUNT(names); i++) {
        if (lua_getfield(L, index, names[i][0]) != LUA_TNIL) {
            wf_error err = {0};
            wf_error_set(&err, WF_FAILED, "infer: unknown option '%s'; did you mean '%s'?",
                         names[i][0], names[i][1]);
            wf_lua_raise(L, &err);
        }
        lua_pop(L, 1);
    }
}

static wf_infer_options read_options(lua_State *L, bool *background)
{
    wf_infer_options asked = wf_infer_defaults;
    int64_t seed = (int64_t)asked.seed;
    int64_t steps = 0;
    const char *method = "nuts";
    const char *metric = "auto";
    int init = 0;
    const wf_lua_option options[] = {
        {"method", WF_LUA_STRING, &method},
        {"chains", WF_LUA_POSITIVE, &asked.chains},
        {"warmup", WF_LUA_WHOLE, &asked.warmup},
        {"draws", WF_LUA_POSITIVE, &asked.draws},
        {"seed", WF_LUA_WHOLE, &seed},
        {"init", WF_LUA_ANY, &init},
        {"target_accept", WF_LUA_REAL, &asked.target_accept},
        {"max_depth", WF_LUA_POSITIVE, &asked.max_depth},
        {"metric", WF_LUA_STRING, &metric},
        {"steps", WF_LUA_POSITIVE, &steps},
        {"learning_rate", WF_LUA_REAL, &asked.learning_rate},
        {"batch_size", WF_LUA_POSITIVE, &asked.batch_size},
        {"batch_dim", WF_LUA_STRING, &asked.batch_dim},
        {"name", WF_LUA_STRING, &asked.name},
        {"background", WF_LUA_BOOLEAN, background},
    };
    refuse_foreign_names(L, 2);
    wf_lua_read_run_options(L, 2, options, WF_COUNT(options), &asked.where);
    wf_error err = {0};
    if (!wf_infer_choose_method(&asked, method, &err) ||
        !wf_infer_choose_metric(&asked, metric, &err))
        wf_lua_raise(L, &err);
    check_keys(L, 2, asked.method);
    asked.seed = (uint64_t)seed;
    asked.warmup = steps > 0 ? steps : asked.warmup;
    if (init)
        read_init(L, init, &asked);
    return asked;
}

static int l_infer(lua_State *L)
{
    const wf_joint *joint = wf_lua_check_joint(L, 1);
    bool background = false;
    const wf_infer_options asked = read_options(L, &background);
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

static int l_extend(lua_State *L)
{
    const int64_t id = wf_lua_check_run(L, 1);
    int64_t draws = wf_infer_defaults.draws;
    wf_resume_options resume = {0};
    const wf_lua_option options[] = {
        {"draws", WF_LUA_POSITIVE, &draws},
        {"background", WF_LUA_BOOLEAN, &resume.background},
    };
    wf_lua_read_run_options(L, 2, options, WF_COUNT(options), &resume.where);
    wf_error err = {0};
    if (!wf_session_extend(wf_lua_session(L), id, draws, resume, &err))
        wf_lua_raise(L, &err);
    wf_lua_context_of(L)->warned_run = id;
    lua_settop(L, 1);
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
    if (wf_lua_context_of(L)->warned_run == id && wf_streams_are_joined()) {
        summary->warning_count = 0; /* `infer` has just printed them there. */
        summary->verdict = "";
    }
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
        if (summary->fit.kind == WF_FIT_MODE) {
            lua_pushnumber(L, summary->rows[i].figures.mean);
            lua_setfield(L, -2, "mode");
        }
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

static int l_mode(lua_State *L)
{
    const int64_t id = wf_lua_check_run(L, 1);
    wf_lua_check_at_most(L, 1);
    wf_bundle *mode = wf_lua_hold_bundle(L);
    wf_error err = {0};
    if (!wf_session_mode(wf_lua_session(L), id, mode, &err))
        wf_lua_raise(L, &err);
    wf_lua_push_bundle(L, mode);
    return 1;
}

#define EXAMPLE_FIT      \
    WF_LUA_EXAMPLE_JOINT \
    "local run = infer(m:given{x = tensor({1, 2, 4}, 'i')}, {warmup = 200, draws = 500})\n"

static const wf_lua_function functions[] = {
    {"infer", l_infer,
     "infer(m, {method, chains, warmup, draws, seed, init, target_accept, max_depth, metric, "
     "steps, "
     "learning_rate, batch_size, batch_dim, mesh, layout, strategy, name, background})",
     "Infers the variables that are not given, and gives the stored run. The method \"nuts\" takes "
     "1000 draws in each of 4 chains after 1000 steps of warm-up; \"map\" finds the mode, and "
     "\"advi\" fits independent normals, each in `steps`. `init` is a table of starting values. "
     "With `background` it returns once the run has begun.",
     EXAMPLE_FIT "return run:summary()"},
};

static const wf_lua_function methods[] = {
    {"summary", l_summary, "run:summary(name...)",
     "The posterior's figures by element, such as \"z[1]\": mean, sd, q5, q50, q95, mcse, mcse_sd, "
     "rhat, ess_bulk, ess_tail and ess_mean. It prints as a table. Names restrict it to those "
     "variables or elements.",
     EXAMPLE_FIT "return run:summary().w.mean"},
    {"extend", l_extend, "run:extend{draws, mesh, layout, strategy, background}",
     "Adds 1000 draws, or that many, to each chain: the same as an unbroken run would have given.",
     EXAMPLE_FIT "return run:extend{draws = 100}:draws().w:size('draw')"},
    {"mode", l_mode, "run:mode()",
     "The latent variables at the mode that the method \"map\" found, as a table that serves as "
     "`init` or for m:log_prob.",
     WF_LUA_EXAMPLE_JOINT
     "return infer(m:given{x = tensor({1, 2, 4}, 'i')}, {method = 'map'}):mode().w"},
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
