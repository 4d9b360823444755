/* Networks: planning and training them, and using what a run has learned. */
#include "src/models/blocks.h"
#include "src/models/train.h"
#include "src/optim/kfac/report.h"

#include <inttypes.h>

#include "src/models/content.h"
#include "src/run/changes.h"
#include "ui/commands/kinds.h"
#include "ui/commands/modes.h"
#include "ui/commands/profile.h"
#include "ui/commands/progress.h"
#include "ui/commands/report.h"
#include "ui/commands/sweep.h"
#include "ui/lua/arranging.h"
#include "ui/lua/config.h"
#include "ui/lua/feeding.h"
#include "ui/lua/modules.h"
#include "ui/lua/network.h"
#include "ui/lua/tuning.h"

/* Planning and training */

static int l_plan(lua_State *L)
{
    wf_train_options asked = {0};
    bool quiet = false;
    const char *picture = NULL;
    const wf_lua_option options[] = {
        {"quiet", WF_LUA_BOOLEAN, &quiet},
        {"to", WF_LUA_STRING, &picture},
        {"ranks", WF_LUA_POSITIVE, &asked.elsewhere.ranks},
        {"cores", WF_LUA_POSITIVE, &asked.elsewhere.cores},
        {"bandwidth", WF_LUA_TEXT, &asked.elsewhere.bandwidth},
        {"latency", WF_LUA_TEXT, &asked.elsewhere.latency},
        {"memory", WF_LUA_TEXT, &asked.elsewhere.memory},
        {"gflops", WF_LUA_TEXT, &asked.elsewhere.gflops},
    };
    const bool is_pretrained = wf_lua_is_pretrained(L, 1);
    const wf_lua_lesson lesson =
        wf_lua_check_lesson(L, 0, 2, options, WF_COUNT(options), &asked.where);
    if (lesson.data && !lesson.network && !is_pretrained)
        wf_lua_fail(L, "the plan of a config needs no data; leave it out");
    const wf_config *config = wf_lua_lesson_config(L, &lesson);
    json_t **plan = wf_lua_hold_json(L);
    wf_error err = {0};
    *plan = wf_train_plan(config, &asked, wf_terminal_notes(), &err);
    if (!*plan || (picture && !wf_export_plan(*plan, picture, &err)))
        wf_lua_raise(L, &err);
    wf_text *text = wf_lua_hold_text(L);
    wf_report_plan(text, *plan);
    wf_lua_push_json(L, *plan);
    wf_lua_print_as(L, text);
    if (!quiet)
        wf_lua_show(L);
    return 1;
}

static json_t **profile_model(lua_State *L, const wf_lua_option *options, int count,
                              wf_profile_options *asked, wf_error *err)
{
    const wf_lua_lesson lesson = wf_lua_check_lesson(L, 0, 2, options, count, &asked->where);
    if (!lesson.data)
        wf_lua_fail(L, "the steps of a config need data, as in profile(cfg, {data = 'plays.txt'})");
    const wf_config *config = wf_lua_lesson_config(L, &lesson);
    json_t **profile = wf_lua_hold_json(L);
    *profile = wf_session_profile_config(wf_lua_session(L), config, lesson.data, asked, err);
    return profile;
}

static int l_profile(lua_State *L)
{
    const int64_t *id = wf_lua_test(L, 1, &wf_lua_run_type);
    if (!id && lua_type(L, 1) != LUA_TSTRING && !wf_lua_test_config(L, 1) &&
        !wf_lua_test(L, 1, &wf_lua_network_type) && !wf_lua_is_pretrained(L, 1))
        wf_lua_expected(L, 1, "a run, a network, a config or the name of a preset");
    wf_profile_options asked = {0};
    int data_at = 0;
    int64_t top = WF_PROFILE_ROWS;
    bool quiet = false;
    const wf_lua_option options[] = {
        {"data", WF_LUA_ANY, &data_at}, /* for a run; a model's is read with the model */
        {"steps", WF_LUA_POSITIVE, &asked.steps},
        {"top", WF_LUA_POSITIVE, &top},
        {"quiet", WF_LUA_BOOLEAN, &quiet},
    };
    wf_error err = {0};
    json_t **profile;
    if (id) {
        wf_lua_read_run_options(L, 2, options, WF_COUNT(options), &asked.where);
        if (data_at && lua_type(L, data_at) != LUA_TSTRING)
            wf_lua_fail(L, "a run has its own data; give only a path, if that has moved");
        const char *moved = data_at ? wf_lua_check_string(L, data_at) : NULL;
        profile = wf_lua_hold_json(L);
        *profile = wf_session_profile(wf_lua_session(L), *id, moved, &asked, &err);
    } else {
        profile = profile_model(L, options + 1, WF_COUNT(options) - 1, &asked, &err);
    }
    if (!*profile)
        wf_lua_raise(L, &err);
    wf_text *text = wf_lua_hold_text(L);
    wf_report_profile(text, *profile, top);
    wf_lua_push_json(L, *profile);
    wf_lua_print_as(L, text);
    if (!quiet)
        wf_lua_show(L);
    return 1;
}

static void release_recipe(void *memory)
{
    wf_recipe_clear(memory);
}

static void release_loaded(void *memory)
{
    wf_loaded_run_clear(memory);
}

static const wf_loaded_run *hold_loaded(lua_State *L, int64_t id)
{
    wf_loaded_run *run = wf_lua_hold(L, sizeof *run, release_loaded);
    wf_error err = {0};
    if (!wf_session_load(wf_lua_session(L), id, run, &err))
        wf_lua_raise(L, &err);
    return run;
}

wf_bundle *wf_lua_check_trained(lua_State *L, int index)
{
    if (lua_istable(L, index))
        return wf_lua_check_bundle(L, index);
    if (!wf_lua_test(L, index, &wf_lua_run_type))
        wf_lua_expected(L, index, "a run, or weights by name");
    const wf_loaded_run *run = hold_loaded(L, wf_lua_check_run(L, index));
    wf_bundle *weights = wf_lua_hold_bundle(L);
    wf_error err = {0};
    const wf_kind_traits *traits = wf_traits_of(run->recipe.kind);
    if (!(traits->weights ? traits->weights : wf_train_weights)(&run->recipe, &run->checkpoint,
                                                                weights, &err))
        wf_lua_raise(L, &err);
    return weights;
}

/* A schedule that was chosen for a network spans its run, as no preset has made it for a length. */
static void span_schedule(lua_State *L, const wf_lua_lesson *lesson, int64_t steps)
{
    wf_error err = {0};
    if (lesson->network && steps > 0 &&
        wf_setting_is_given(lesson->config, "learning_rate_schedule") &&
        !wf_setting_is_given(lesson->config, "train_steps") &&
        !wf_config_assign(lesson->config, "train_steps", wf_format("%" PRId64, steps).text, &err))
        wf_lua_raise(L, &err);
}

static int l_train(lua_State *L)
{
    wf_training training = {0};
    wf_train_options *asked = &training.options;
    int64_t seed = -1;
    int init_at = 0;
    const wf_lua_option options[] = {
        {"steps", WF_LUA_POSITIVE, &asked->steps},
        {"seed", WF_LUA_WHOLE, &seed},
        {"name", WF_LUA_STRING, &asked->name},
        {"checkpoint_every", WF_LUA_POSITIVE, &asked->checkpoint_every},
        {"background", WF_LUA_BOOLEAN, &training.background},
        {"init", WF_LUA_ANY, &init_at},
        {"mode", WF_LUA_STRING, &training.mode},
        {"from", WF_LUA_STRING, &training.from},
        {"to", WF_LUA_STRING, &training.to},
    };
    const wf_lua_lesson lesson =
        wf_lua_check_lesson(L, 2, 3, options, WF_COUNT(options), &asked->where);
    span_schedule(L, &lesson, asked->steps);
    training.config = wf_lua_lesson_config(L, &lesson);
    training.data = lesson.data;
    training.has_seed = seed >= 0;
    asked->initial = init_at ? wf_lua_check_trained(L, init_at) : NULL;
    asked->seed = training.has_seed ? (uint64_t)seed : 0;
    int64_t id = 0;
    wf_error err = {0};
    if (!wf_session_train(wf_lua_session(L), &training, &id, &err))
        wf_lua_raise(L, &err);
    wf_lua_push_run(L, id);
    wf_lua_mark_shown(L);
    return 1;
}

static void release_sweep_result(void *memory)
{
    wf_sweep_result_clear(memory);
}

typedef struct {
    lua_State *L;
    wf_lua_lesson lesson;
} swept;

static wf_config *trace_trial(void *context, const wf_config *settings, wf_error *err)
{
    const swept *s = context;
    return wf_lua_lesson_trace(s->L, &s->lesson, settings, NULL, err);
}

static int l_sweep(lua_State *L)
{
    wf_sweep sweep = {0};
    int over_at = 0;
    int init_at = 0;
    const wf_lua_option options[] = {
        {"name", WF_LUA_STRING, &sweep.name},     {"over", WF_LUA_ANY, &over_at},
        {"seeds", WF_LUA_POSITIVE, &sweep.seeds}, {"steps", WF_LUA_POSITIVE, &sweep.options.steps},
        {"init", WF_LUA_ANY, &init_at},
    };
    swept s = {L, wf_lua_check_lesson(L, 2, 3, options, WF_COUNT(options), &sweep.options.where)};
    if (!s.lesson.data)
        wf_lua_expected(L, 2, "the data to train on");
    span_schedule(L, &s.lesson, sweep.options.steps);
    sweep.config = s.lesson.config;
    sweep.data = s.lesson.data;
    sweep.trace = s.lesson.network ? trace_trial : NULL;
    sweep.context = &s;
    sweep.options.initial = init_at ? wf_lua_check_trained(L, init_at) : NULL;
    if (!sweep.name)
        wf_lua_fail(L, "a sweep needs a name to be found by: {name = 'rates', ...}");
    if (over_at) {
        sweep.over = wf_lua_check_json(L, over_at);
    } else {
        json_t **none = wf_lua_hold_json(L);
        sweep.over = *none = json_object();
    }
    if (!json_is_object(sweep.over))
        wf_lua_fail(L, "over must give settings their values, such as {dropout = {0, 0.1}}");
    wf_sweep_result *result = wf_lua_hold(L, sizeof *result, release_sweep_result);
    wf_error err = {0};
    if (!wf_session_sweep(wf_lua_session(L), &sweep, result, &err))
        wf_lua_raise(L, &err);
    lua_createtable(L, (int)result->runs.count, 0);
    for (int64_t i = 0; i < result->runs.count; i++) {
        wf_lua_push_run(L, result->runs.items[i]);
        lua_rawseti(L, -2, i + 1);
    }
    wf_lua_print_as(L, &result->table);
    return 1;
}

/* Trained runs */

static int l_config(lua_State *L)
{
    const int64_t id = wf_lua_check_run(L, 1);
    wf_lua_check_at_most(L, 1);
    wf_recipe *recipe = wf_lua_hold(L, sizeof *recipe, release_recipe);
    wf_config **config = wf_lua_new_config(L);
    wf_error err = {0};
    if (wf_store_read_recipe(wf_lua_session(L)->store, id, recipe, &err))
        *config = wf_recipe_settings(recipe, &err);
    if (!*config || !wf_changes_apply(recipe->changes, INT64_MAX, *config, &err))
        wf_lua_raise(L, &err);
    return 1;
}

static int l_blocks(lua_State *L)
{
    const int64_t id = wf_lua_check_run(L, 1);
    wf_lua_check_at_most(L, 1);
    wf_recipe *recipe = wf_lua_hold(L, sizeof *recipe, release_recipe);
    json_t **report = wf_lua_hold_json(L);
    wf_text *table = wf_lua_hold_text(L);
    wf_error err = {0};
    if (wf_store_read_recipe(wf_lua_session(L)->store, id, recipe, &err))
        *report = wf_train_blocks(recipe, &err);
    if (!*report)
        wf_lua_raise(L, &err);
    wf_kfac_report_table(*report, table);
    wf_lua_push_json(L, json_object_get(*report, "blocks"));
    wf_lua_print_as(L, table);
    return 1;
}

static int l_weights(lua_State *L)
{
    wf_lua_check_run(L, 1);
    wf_lua_check_at_most(L, 1);
    wf_lua_push_bundle(L, wf_lua_check_trained(L, 1));
    return 1;
}

static const wf_lua_function functions[] = {
    {"plan", l_plan,
     "plan(model, {data, mesh, layout, strategy, ranks, cores, bandwidth, latency, memory, gflops, "
     "quiet, "
     "to})",
     "Prints the shards, the collectives and the estimated time of a step of training, unless "
     "`quiet`, and gives them as a table. The layout \"auto\", or a number as the mesh, lists the "
     "fastest layouts. "
     "`ranks` and the five options after it describe another machine, as in {ranks = 4, cores = 8, "
     "bandwidth = '10Gbit', latency = '50us'}. "
     "`to` names a .png or .svg to draw in. A network needs its `data`. Nothing is trained.",
     "plan(config('moe_tiny'), {mesh = 'data:2', layout = 'batch:data;experts:data'})"},
    {"profile", l_profile, "profile(run, {data, mesh, layout, strategy, steps, top, quiet})",
     "Times a few steps of a run, or of a network, a config or a preset on `data`; of a fit, its "
     "gradient. It "
     "prints the time by op, by device and by collective, unless `quiet`, and gives all of it as a "
     "table. Nothing is stored.",
     WF_LUA_EXAMPLE_RUN "return profile(run, {steps = 2, top = 3}).ops[1].op"},
    {"train", l_train,
     "train(model, data, {steps, mesh, layout, strategy, seed, name, checkpoint_every, background, "
     "init, mode, from, to, eval, examples, batch_size, optimizer, learning_rate, precision})",
     "Trains a network, a pretrained model, a config or a preset, and gives the stored run. What a "
     "pretrained model learns follows from the data, or from the preset that `objective` names. "
     "Any setting can be an "
     "option; help('network') lists those of a network. The data is a data set, a path or "
     "\"moving_shapes\"; for an agent a game or an environment; for a network also a data table, "
     "tensors by name, or nil. Of those, "
     "`examples` names the dimension that counts them, and `eval` is the share to hold out (0.1), "
     "other data, or false. `init` is a run, or weights by name, to start from where names match. "
     "Ctrl-C leaves a checkpoint to resume from. With `background` it returns once the run has "
     "begun. `mode`, `from` and `to` are as for :train.",
     WF_LUA_EXAMPLE_RUN "return run.id"},
    {"sweep", l_sweep,
     "sweep(model, data, {name, over, seeds, steps, init, mesh, layout, strategy})",
     "Trains a run for each combination of the lists in `over` and of `seeds` seeds, and gives the "
     "list of runs. The same call again computes only what is left. It takes a model, data and "
     "settings as train does.",
     "local cfg = config('moe_tiny', 'batch_size=2,eval_examples=2')\n"
     "sweep(cfg, data.string(('warp and weft '):rep(99)),\n"
     "      {name = 'drop', over = {dropout = {0, 0.1}}, steps = 1})"},
};

static const wf_lua_function methods[] = {
    {"config", l_config, "run:config()", "The run's settings, with any changes made by run:set.",
     WF_LUA_EXAMPLE_RUN "return run:config().batch_size"},
    {"blocks", l_blocks, "run:blocks()",
     "The block that K-FAC gave each parameter: a list of {layer, weight, bias, kind, "
     "approximation, factors, uses, empirical}, which prints as a table.",
     "local cfg = config('moe_tiny', "
     "'optimizer=kfac,hidden_size=8,d_ff=8,batch_size=2,eval_examples=2')\n"
     "return train(cfg, data.string(('warp and weft '):rep(99)), {steps = 1}):blocks()"},
    {"weights", l_weights, "run:weights()",
     "The model's tensors by name: of the latest checkpoint, or as they are now if the run is in "
     "the background.",
     WF_LUA_EXAMPLE_RUN "for name, w in pairs(run:weights()) do print(name, w:size()) end"},
};

void wf_lua_open_training(lua_State *L)
{
    wf_lua_add_functions(L, functions, WF_COUNT(functions));
    wf_lua_add_methods(L, &wf_lua_run_type, methods, WF_COUNT(methods));
}
