/* Checking a fit: leaving observations out, and predicting. */
#include "ui/lua/checking.h"
#include "ui/lua/effects.h"

#include "ui/commands/export.h"
#include "ui/commands/model_commands.h"
#include "ui/commands/progress.h"
#include "ui/lua/applying.h"
#include "ui/lua/drawing.h"
#include "ui/lua/frames.h"
#include "ui/lua/joint.h"
#include "ui/lua/modules.h"
#include "ui/lua/organizing.h"
#include "ui/lua/text_predict.h"

wf_variables wf_lua_check_variables(lua_State *L, int index)
{
    if (!index)
        return (wf_variables){0};
    const bool listed = lua_istable(L, index);
    if (listed && (!wf_lua_is_list(L, index) || lua_rawlen(L, index) == 0))
        wf_lua_expected(L, index, "a variable's name, or a list of names");
    const int count = listed ? (int)lua_rawlen(L, index) : 1;
    const char **names = wf_lua_hold(L, (size_t)count * sizeof *names, NULL);
    for (int i = 0; i < count; i++, lua_pop(L, 1)) {
        if (listed)
            lua_rawgeti(L, index, i + 1);
        else
            lua_pushvalue(L, index);
        names[i] = wf_lua_check_string(L, lua_gettop(L));
    }
    return (wf_variables){names, count};
}

/* Leaving out */

static wf_loo_options read_loo_options(lua_State *L, int index)
{
    wf_loo_options asked = {.where.watcher = wf_terminal_notes()};
    int named = 0;
    const wf_lua_option options[] = {
        {"variables", WF_LUA_ANY, &named},
        {"mesh", WF_LUA_STRING, &asked.where.mesh},
        {"layout", WF_LUA_STRING, &asked.where.layout},
        {"memory", WF_LUA_POSITIVE, &asked.memory},
    };
    wf_lua_read_options(L, index, options, WF_COUNT(options));
    const wf_variables variables = wf_lua_check_variables(L, named);
    asked.variables = variables.names;
    asked.variable_count = variables.count;
    return asked;
}

static void release_loo(void *memory)
{
    wf_loo_clear(memory);
}

static void set_number(lua_State *L, const char *key, double value)
{
    lua_pushnumber(L, value);
    lua_setfield(L, -2, key);
}

static void set_bundle(lua_State *L, const char *key, const wf_bundle *bundle)
{
    wf_lua_push_bundle(L, bundle);
    lua_setfield(L, -2, key);
}

static int l_loo(lua_State *L)
{
    const int64_t id = wf_lua_check_run(L, 1);
    const wf_loo_options options = read_loo_options(L, 2);
    wf_loo *loo = wf_lua_hold(L, sizeof *loo, release_loo);
    wf_text *text = wf_lua_hold_text(L);
    json_t **figures = wf_lua_hold_json(L);
    wf_error err = {0};
    if (!wf_session_loo(wf_lua_session(L), id, &options, loo, &err))
        wf_lua_raise(L, &err);
    *figures = wf_loo_json(loo);
    if (!*figures)
        wf_lua_fail(L, "out of memory");
    wf_loo_describe(loo, text);
    wf_lua_push_json(L, *figures);
    set_number(L, "elpd", loo->elpd); /* JSON spells what is not finite as a string. */
    set_number(L, "se", loo->se);
    set_number(L, "p_loo", loo->p);
    set_bundle(L, "elpd_i", &loo->elpd_by_point);
    set_bundle(L, "p_loo_i", &loo->p_by_point);
    set_bundle(L, "pareto_k", &loo->k_by_point);
    wf_lua_print_as(L, text);
    return 1;
}

static int l_rank(lua_State *L)
{
    const int options_at = wf_lua_index_after_runs(L);
    const wf_loo_options options = read_loo_options(L, options_at);
    int count = 0;
    const int64_t *ids = wf_lua_hold_runs(L, options_at, &count);
    wf_text *text = wf_lua_hold_text(L);
    json_t **ranking = wf_lua_hold_json(L);
    wf_error err = {0};
    *ranking = wf_session_rank(wf_lua_session(L), ids, count, &options, text, &err);
    if (!*ranking)
        wf_lua_raise(L, &err);
    wf_lua_push_json(L, *ranking);
    wf_lua_print_as(L, text);
    return 1;
}

/* Predictions */

static void release_prediction(void *object)
{
    wf_prediction_clear(object);
}

static void describe(lua_State *L, void *object, wf_text *text)
{
    wf_error err = {0};
    wf_text *lines = wf_lua_hold_text(L);
    if (!wf_prediction_describe(object, lines, &err))
        wf_lua_raise(L, &err);
    wf_text_add_bytes(text, lines->bytes, wf_max_i64(lines->length - 1, 0));
}

static int get_value(lua_State *L)
{
    const wf_prediction *prediction = wf_lua_check(L, 1, &wf_lua_prediction_type);
    const char *name = wf_lua_check_string(L, 2);
    wf_suggestion suggestion = {.unknown = name};
    for (int64_t i = 0; i < prediction->values.count; i++) {
        if (wf_same(prediction->values.items[i].name, name)) {
            wf_lua_push_tensor(L, prediction->values.items[i].tensor);
            return 1;
        }
        wf_suggestion_offer(&suggestion, prediction->values.items[i].name);
    }
    wf_error err = {0};
    wf_suggestion_fail(&suggestion, "predicted variable", &err);
    wf_lua_raise(L, &err);
}

static void list_values(lua_State *L, void *object, wf_text *names)
{
    (void)L;
    const wf_bundle *values = &((wf_prediction *)object)->values;
    for (int64_t i = 0; i < values->count; i++)
        wf_text_add(names, "%s\n", values->items[i].name);
}

const wf_lua_type wf_lua_prediction_type = {
    .name = "prediction",
    .size = sizeof(wf_prediction),
    .release = release_prediction,
    .describe = describe,
    .get = get_value,
    .fields = list_values,
};

static wf_predict_options read_predict_options(lua_State *L, int index)
{
    wf_predict_options asked = {.where.watcher = wf_terminal_notes()};
    int64_t seed = WF_DEFAULT_SEED;
    const wf_lua_option options[] = {
        {"seed", WF_LUA_WHOLE, &seed},
        {"draws", WF_LUA_POSITIVE, &asked.draws},
        {"mesh", WF_LUA_STRING, &asked.where.mesh},
        {"layout", WF_LUA_STRING, &asked.where.layout},
    };
    wf_lua_read_options(L, index, options, WF_COUNT(options));
    asked.seed = (uint64_t)seed;
    return asked;
}

static int give_prediction(lua_State *L, const wf_prediction *prediction)
{
    for (int64_t i = 0; i < prediction->values.count; i++)
        wf_lua_charge(L, wf_tensor_bytes(prediction->values.items[i].tensor));
    return 1;
}

static int l_predict(lua_State *L)
{
    const int64_t id = wf_lua_check_run(L, 1);
    wf_error unknown = {0};
    if (!wf_check_model_known(wf_lua_session(L), id, &unknown))
        wf_lua_raise(L, &unknown);
    if (wf_lua_is_network_run(L, id))
        return wf_lua_predict_network(L, id);
    if (wf_lua_predicts_texts(L, id))
        return wf_lua_predict_texts(L, id);
    if (wf_lua_is_study_run(L, id))
        return wf_lua_predict_study(L, id);
    if (wf_lua_predicts_frames(L, id))
        return wf_lua_predict_frames(L);
    if (wf_lua_draws_images(L, id))
        return wf_lua_complete_images(L);
    const wf_kind_traits *traits = wf_session_traits(wf_lua_session(L), id, &unknown);
    if (!traits || !wf_check_kind_predicts(wf_lua_session(L), id, traits, &unknown))
        wf_lua_raise(L, &unknown);
    const bool anew = lua_gettop(L) >= 2 && !lua_istable(L, 2);
    const wf_joint *joint = anew ? wf_lua_check_joint(L, 2) : NULL;
    const wf_predict_options options = read_predict_options(L, anew ? 3 : 2);
    wf_prediction *prediction = wf_lua_new(L, &wf_lua_prediction_type);
    wf_error err = {0};
    if (!wf_session_predict(wf_lua_session(L), id, joint, &options, prediction, &err))
        wf_lua_raise(L, &err);
    return give_prediction(L, prediction);
}

static int l_predict_from_prior(lua_State *L)
{
    const wf_joint *joint = wf_lua_check_joint(L, 1);
    const wf_predict_options options = read_predict_options(L, 2);
    wf_prediction *prediction = wf_lua_new(L, &wf_lua_prediction_type);
    wf_error err = {0};
    if (!wf_predict(joint, NULL, &options, prediction, &err))
        wf_lua_raise(L, &err);
    return give_prediction(L, prediction);
}

static int l_summary(lua_State *L)
{
    wf_prediction *prediction = wf_lua_check(L, 1, &wf_lua_prediction_type);
    wf_lua_check_at_most(L, 1);
    wf_text *text = wf_lua_hold_text(L);
    json_t **rows = wf_lua_hold_json(L);
    wf_error err = {0};
    *rows = wf_prediction_json(prediction, &err);
    if (!*rows || !wf_prediction_describe(prediction, text, &err))
        wf_lua_raise(L, &err);
    wf_lua_push_json(L, *rows);
    wf_lua_print_as(L, text);
    return 1;
}

static int l_export(lua_State *L)
{
    const wf_prediction *prediction = wf_lua_check(L, 1, &wf_lua_prediction_type);
    const char *path = wf_lua_check_string(L, 2);
    wf_lua_check_at_most(L, 2);
    wf_error err = {0};
    if (!wf_session_check_target(wf_lua_session(L), path, &err) ||
        !wf_prediction_export(prediction, path, &err))
        wf_lua_raise(L, &err);
    return 0;
}

static int l_pairs(lua_State *L)
{
    const wf_prediction *prediction = wf_lua_check(L, 1, &wf_lua_prediction_type);
    lua_getglobal(L, "next");
    wf_lua_push_bundle(L, &prediction->values);
    return 2;
}

#define EXAMPLE_GIVEN WF_LUA_EXAMPLE_JOINT "m = m:given{x = tensor({1, 2, 1.5}, 'i')}\n"
#define EXAMPLE_FIT EXAMPLE_GIVEN "local run = infer(m, {warmup = 200, draws = 500})\n"

static const wf_lua_function functions[] = {
    {"loo", l_rank, "loo(run..., {variables, mesh, layout, memory})",
     "Ranks fits of the same observations, or a list of them, by run:loo(). Gives a list, best "
     "first, with each one's `run`, `elpd`, `difference` from the best, `difference_se` and "
     "stacking `weight`. It prints as a table.",
     EXAMPLE_FIT "return loo(run, infer(m, {warmup = 200, draws = 500, seed = 2}))"},
};

static const wf_lua_function run_methods[] = {
    {"loo", l_loo, "run:loo{variables, mesh, layout, memory}",
     "How well the fit predicts each observation from the others (PSIS-LOO): `elpd`, `se` and "
     "`p_loo`, and tensors by variable in `elpd_i`, `p_loo_i` and `pareto_k`. `variables` names "
     "the observed variables or factors that count. `memory` bounds its working bytes.",
     EXAMPLE_FIT "return run:loo()"},
    {"predict", l_predict,
     "run:predict([data, m or clip,] {split, draws, seed, mesh, layout, start, frames, outputs, "
     "temperature, "
     "to, size, fps, bare, show})",
     "A network gives its outputs by name, for any number of examples: tensors by name, a data "
     "table, images or text. With nil as the data, `split` is \"train\" or \"val\" of its own. "
     "A classifier takes a path or what data.labelled does, or else its held-out rows, and gives "
     "`predictions` and any `scores`. "
     "A model of effects gives the columns of its prediction file, for its own rows or others. "
     "A fit gives posterior predictive draws, by name, over chain, draw and their own dimensions. "
     "With no "
     "model they replicate the observed variables. `m` is the same model on new data: its "
     "variables take the fit's draws by name and label, and unseen labels come from the prior. "
     "A frame predictor continues a clip or a file, as the command `predict` does. It gives the "
     "predicted clip, and a table of the `outputs`, the `truth` and lists such as `psnr` and "
     "`psnr_repeat`. A model of images completes a picture, with the options and results of "
     "run:decode.",
     EXAMPLE_FIT "return run:predict().x:mean('chain', 'draw')"},
};

static const wf_lua_function joint_methods[] = {
    {"predict", l_predict_from_prior, "m:predict{draws, seed, mesh, layout}",
     "Prior predictive draws of every variable and derived value, 1000 by default. Observed "
     "variables are drawn too, and set against their data.",
     EXAMPLE_GIVEN "return m:predict()"},
};

static const wf_lua_function prediction_methods[] = {
    {"summary", l_summary, "p:summary()",
     "The figures by element, such as \"y[1]\": mean, sd, q5, q25, q50, q75, q95 and observed.",
     EXAMPLE_GIVEN "return m:predict():summary()['x[1]'].q95"},
    {"export", l_export, "p:export(path)",
     "Writes those figures to a .csv or .json file, or its picture to a .png or .svg.",
     EXAMPLE_GIVEN "m:predict():export('prior.csv')"},
    {"__pairs", l_pairs, "pairs(p)", "Goes through the predicted variables.",
     EXAMPLE_GIVEN "for name, draws in pairs(m:predict()) do print(name, draws:mean()) end"},
};

void wf_lua_open_checking(lua_State *L)
{
    wf_lua_add_functions(L, functions, WF_COUNT(functions));
    wf_lua_add_methods(L, &wf_lua_run_type, run_methods, WF_COUNT(run_methods));
    wf_lua_add_methods(L, &wf_lua_joint_type, joint_methods, WF_COUNT(joint_methods));
    wf_lua_add_methods(L, &wf_lua_prediction_type, prediction_methods,
                       WF_COUNT(prediction_methods));
}
