/* run:decode, and the same for a pretrained model. */
#include "ui/commands/decoding.h"
#include "ui/commands/progress.h"
#include "ui/lua/binding.h"
#include "ui/lua/drawing.h"
#include "ui/lua/modules.h"
#include "ui/lua/pretrained.h"

enum { RUN = 1, INPUT, OPTIONS };

static void release_job(void *memory)
{
    wf_decode_job_clear(memory);
}

static void check(lua_State *L, bool ok, const wf_error *err)
{
    if (!ok)
        wf_lua_raise(L, err);
}

static void read_setting(lua_State *L, int index, const char *name, wf_decode_job *job)
{
    wf_error err = {0};
    const json_t *value = wf_lua_check_json(L, index);
    check(L, wf_decode_options_assign(&job->options, name, value, &err), &err);
}

/* Returns the stack index of a list of the hooks. Those that are names go into the job. */
static int read_hooks(lua_State *L, int given, wf_decode_job *job)
{
    if (!given || !lua_istable(L, given)) {
        lua_newtable(L);
        if (given) {
            lua_pushvalue(L, given);
            lua_rawseti(L, -2, 1);
        }
        given = lua_gettop(L);
    }
    if (!wf_lua_is_list(L, given))
        wf_lua_fail(L, "hooks must be a list of names and functions, such as {\"bleu\", f}");
    wf_error err = {0};
    for (lua_Integer i = 1; i <= (lua_Integer)lua_rawlen(L, given); i++) {
        if (lua_rawgeti(L, given, i) == LUA_TSTRING)
            check(L, wf_decode_job_add_hooks(job, lua_tostring(L, -1), &err), &err);
        else if (!lua_isfunction(L, -1))
            wf_lua_expected(L, -1, "a hook: a name or a function");
        lua_pop(L, 1);
    }
    return given;
}

/* Pushes the job, and sets `hooks` as read_hooks does. If that is NULL, the only options are the
 * settings of decoding. */
static wf_decode_job *read_job(lua_State *L, int *hooks)
{
    enum { OWN = 8, MOST_SETTINGS = 64 };
    wf_decode_job asked = {0};
    int settings[MOST_SETTINGS] = {0};
    wf_lua_option options[OWN + MOST_SETTINGS] = {
        {"from", WF_LUA_STRING, &asked.from},     {"split", WF_LUA_STRING, &asked.split},
        {"data", WF_LUA_STRING, &asked.data},     {"reference", WF_LUA_STRING, &asked.reference},
        {"to", WF_LUA_STRING, &asked.to},         {"mesh", WF_LUA_STRING, &asked.mesh},
        {"layout", WF_LUA_STRING, &asked.layout}, {"hooks", WF_LUA_ANY, hooks},
    };
    int count = 0;
    for (int i = 0; i < wf_decode_settings.count; i++) {
        const wf_setting *row = &wf_decode_settings.rows[i];
        options[OWN + count] = (wf_lua_option){row->name, WF_LUA_ANY, &settings[count]};
        count++;
        if (row->aliases) {
            options[OWN + count] = (wf_lua_option){row->aliases[0], WF_LUA_ANY, &settings[count]};
            count++;
        }
    }
    luaL_checkstack(L, 2 * count + LUA_MINSTACK, NULL);
    const int first = hooks ? 0 : OWN;
    wf_lua_read_options(L, OPTIONS, options + first, OWN + count - first);
    wf_decode_job *job = wf_lua_hold(L, sizeof *job, release_job);
    *job = asked;
    for (int i = 0; i < count; i++)
        if (settings[i])
            read_setting(L, settings[i], options[OWN + i].name, job);
    if (hooks)
        *hooks = read_hooks(L, *hooks, job);
    return job;
}

static void read_inputs(lua_State *L, wf_decode_job *job)
{
    wf_error err = {0};
    if ((job->from != NULL) + (job->split != NULL) + !lua_isnil(L, INPUT) > 1)
        wf_lua_fail(L, "give a text, a list of texts, `from` or `split`, but only one of them");
    if (job->from || job->split)
        return;
    if (!lua_istable(L, INPUT)) {
        const char *text = lua_isnil(L, INPUT) ? "" : wf_lua_check_string(L, INPUT);
        check(L, wf_decode_job_add_input(job, text, &err), &err);
        return;
    }
    if (!wf_lua_is_list(L, INPUT))
        wf_lua_expected(L, INPUT, "a text or a list of texts");
    for (lua_Integer i = 1; i <= (lua_Integer)lua_rawlen(L, INPUT); i++) {
        lua_rawgeti(L, INPUT, i);
        check(L, wf_decode_job_add_input(job, wf_lua_check_string(L, -1), &err), &err);
        lua_pop(L, 1);
    }
}

/* `text` is scratch. */
static void push_output(lua_State *L, const wf_decode_job *job, int64_t input, int64_t rank,
                        wf_text *text)
{
    wf_text_clear(text);
    wf_decode_job_add_text(job, input, rank, text);
    if (job->plan.scores)
        lua_createtable(L, 0, 2);
    wf_lua_push_text(L, text);
    if (!job->plan.scores)
        return;
    lua_setfield(L, -2, "text");
    lua_pushnumber(L, job->decoded.outputs[input].items[rank].score);
    lua_setfield(L, -2, "score");
}

/* A list with an entry for each input: its output, or the list of them if several were asked. */
static void push_outputs(lua_State *L, const wf_decode_job *job, wf_text *text)
{
    const bool several = job->plan.outputs > 1;
    lua_newtable(L);
    for (int64_t i = 0; i < job->decoded.count; i++) {
        if (several)
            lua_newtable(L);
        for (int64_t rank = 0; rank < job->decoded.outputs[i].count; rank++) {
            push_output(L, job, i, rank, text);
            if (several)
                lua_rawseti(L, -2, rank + 1);
        }
        lua_rawseti(L, -2, i + 1);
    }
}

static void set_lines(lua_State *L, const char *key, const wf_lines *lines)
{
    lua_newtable(L);
    for (int64_t i = 0; i < lines->count; i++) {
        lua_pushstring(L, lines->items[i]);
        lua_rawseti(L, -2, i + 1);
    }
    lua_setfield(L, -2, key);
}

static void set_summaries(lua_State *L, const wf_decode_job *job)
{
    for (void *at = json_object_iter(job->summaries); at;
         at = json_object_iter_next(job->summaries, at)) {
        lua_pushnumber(L, json_number_value(json_object_iter_value(at)));
        lua_setfield(L, -2, json_object_iter_key(at));
    }
}

/* Takes what a hook gave off the stack. */
static void keep_summaries(lua_State *L, wf_decode_job *job)
{
    const int given = lua_gettop(L);
    if (!lua_isnil(L, given) && !lua_istable(L, given))
        wf_lua_fail(L, "a hook must give nothing, or named numbers such as {shouting = 0.2}");
    const int count = lua_isnil(L, given) ? 0 : wf_lua_push_keys(L, given);
    for (int i = 1; i <= count; i++) {
        lua_rawgeti(L, given + 1, i);
        const char *name = wf_lua_check_string(L, -1);
        if (wf_same(name, "inputs") || wf_same(name, "outputs") || wf_same(name, "targets"))
            wf_lua_fail(L, "a hook's number cannot be named '%s'; choose another name", name);
        lua_getfield(L, given, name);
        const double value = wf_lua_check_real(L, -1);
        wf_error err = {0};
        check(L, wf_session_summarize_decoding(wf_lua_session(L), job, name, value, &err), &err);
        lua_pop(L, 2);
    }
    lua_settop(L, given - 1);
}

/* Each hook that is a function sees the report so far. */
static void push_report(lua_State *L, wf_decode_job *job, int hooks, wf_text *text)
{
    lua_newtable(L);
    const int report = lua_gettop(L);
    push_outputs(L, job, text);
    lua_setfield(L, report, "outputs");
    set_lines(L, "inputs", &job->inputs);
    if (job->has_targets)
        set_lines(L, "targets", &job->targets);
    set_summaries(L, job);
    for (lua_Integer i = 1; i <= (lua_Integer)lua_rawlen(L, hooks); i++) {
        if (lua_rawgeti(L, hooks, i) == LUA_TFUNCTION) {
            lua_pushvalue(L, report);
            lua_pushvalue(L, RUN);
            lua_call(L, 2, 1);
            keep_summaries(L, job);
        }
        lua_settop(L, report);
        set_summaries(L, job);
    }
    wf_text_clear(text);
    wf_decode_job_add_summary(job, text);
    wf_lua_print_as(L, text);
}

/* The input may be left out before the options. */
static void place_arguments(lua_State *L)
{
    if (lua_gettop(L) == INPUT && lua_istable(L, INPUT) && lua_rawlen(L, INPUT) == 0) {
        lua_pushnil(L);
        lua_insert(L, INPUT);
    }
    wf_lua_check_at_most(L, OPTIONS);
    lua_settop(L, OPTIONS);
}

static int l_decode(lua_State *L)
{
    const int64_t id = wf_lua_check_run(L, RUN);
    if (wf_lua_draws_images(L, id))
        return wf_lua_draw_images(L);
    place_arguments(L);
    int hooks = 0;
    wf_decode_job *job = read_job(L, &hooks);
    read_inputs(L, job);
    wf_session *session = wf_lua_session(L);
    wf_error err = {0};
    check(L, wf_session_open_decoding(session, id, job, &err), &err);
    if (job->plan.translates && lua_isnil(L, INPUT) && !job->from && !job->split)
        wf_lua_fail(L, "this model translates, so it needs a text, a list, `from` or `split`");
    check(L, wf_session_decode(session, job, &err), &err);
    wf_text *text = wf_lua_hold_text(L);
    if (job->from || job->split || job->has_targets || lua_rawlen(L, hooks) > 0) {
        push_report(L, job, hooks, text);
        return 1;
    }
    push_outputs(L, job, text);
    if (!lua_istable(L, INPUT))
        lua_rawgeti(L, -1, 1);
    return 1;
}

static int l_generate(lua_State *L)
{
    wf_pretrained *model = wf_lua_check_pretrained(L, 1);
    place_arguments(L);
    wf_decode_job *job = read_job(L, NULL);
    read_inputs(L, job);
    wf_error err = {0};
    job->model.graph = wf_pretrained_decoding_graph(model, &err);
    const wf_vocab *vocab = job->model.graph ? wf_pretrained_vocab(model, &err) : NULL;
    check(L,
          vocab && wf_plan_for_model(job->model.graph, vocab, &job->options, &job->plan, &err) &&
              wf_decode_check_single(&job->plan, &err),
          &err);
    if (job->plan.files.to || job->plan.files.reference)
        wf_lua_fail(L,
                    "decode_to_file and decode_reference have no effect here: they are for a run");
    wf_decoding decoding = wf_decode_job_describe(job);
    decoding.engine = wf_pretrained_engine(model);
    decoding.vocab = vocab;
    decoding.watcher = wf_terminal_notes();
    wf_decode_options_warn(&job->options, decoding.watcher);
    check(L, wf_decode(&decoding, &job->decoded, &err), &err);
    push_outputs(L, job, wf_lua_hold_text(L));
    if (!lua_istable(L, INPUT))
        lua_rawgeti(L, -1, 1);
    return 1;
}

static const wf_lua_function pretrained_methods[] = {
    {"generate", l_generate,
     "m:generate(text, {length, temperature, top_k, top_p, seed, beam, alpha, outputs, scores})",
     "A prompt with what GPT-2 writes after it; for a list of texts, a list. It samples, as "
     "run:decode does, and temperature 0 is greedy.",
     WF_LUA_EXAMPLE_GPT2 "return m:generate('The loom', {length = 8})"},
};

static const wf_lua_function methods[] = {
    {"decode", l_decode,
     "run:decode(text, {beam, alpha, temperature, top_k, top_p, seed, length, outputs, scores, "
     "from, split, limit, reference, to, hooks, mesh, layout, class, given, bare, show})",
     "A prompt with what a language model samples after it, or a source's translation by a beam of "
     "4; for a list of texts, a list. Temperature 0 is greedy. With `from` (a file of lines), "
     "`split` or `hooks` it gives {inputs, outputs, targets} and what the hooks measured, by "
     "default bleu and chrf. A model of images takes a class or a list of them in place of the "
     "text, and gives a tensor over image, height, width and channel, and each image's class.",
     WF_LUA_EXAMPLE_RUN "return run:decode('warp', {length = 8})"},
};

void wf_lua_open_decoding(lua_State *L)
{
    wf_lua_add_methods(L, &wf_lua_run_type, methods, WF_COUNT(methods));
    wf_lua_add_methods(L, &wf_lua_pretrained_type, pretrained_methods,
                       WF_COUNT(pretrained_methods));
}
