/* Data for networks: running text, pairs of sentences, and questions. */
#include "ui/lua/corpus.h"

#include "src/agents/venue.h"
#include "src/data/labelled.h"
#include "src/data/texts.h"
#include "src/models/train.h"
#include "ui/lua/feeding.h"
#include "ui/lua/games.h"
#include "ui/lua/modules.h"

static void release_data(void *object)
{
    wf_dataset_free(*(wf_dataset **)object);
}

static void describe_data(lua_State *L, void *object, wf_text *text)
{
    wf_error err = {0};
    if (!wf_dataset_describe(*(wf_dataset **)object, text, &err))
        wf_lua_raise(L, &err);
}

const wf_lua_type wf_lua_data_type = {
    .name = "data set",
    .size = sizeof(wf_dataset *),
    .release = release_data,
    .describe = describe_data,
};

/* For the object on top of the stack, once it has been filled or has failed to be. */
static int finish_data(lua_State *L, const wf_dataset *data, const wf_error *err)
{
    if (!data)
        wf_lua_raise(L, err);
    wf_lua_charge(L, WF_SPOOL_HELD);
    return 1;
}

wf_dataset *wf_lua_push_data(lua_State *L, const char *source, const char *content)
{
    wf_dataset **data = wf_lua_new(L, &wf_lua_data_type);
    wf_error err = {0};
    *data = wf_dataset_open(source, content, &err);
    finish_data(L, *data, &err);
    return *data;
}

static int push_opened(lua_State *L, const char *source, const char *content)
{
    wf_lua_push_data(L, source, content);
    return 1;
}

static int push_held(lua_State *L, const char *label, const char *content, wf_span bytes)
{
    wf_dataset **data = wf_lua_new(L, &wf_lua_data_type);
    wf_error err = {0};
    *data = wf_dataset_from_memory(label, content, bytes.bytes, (int64_t)bytes.count, &err);
    return finish_data(L, *data, &err);
}

static int l_text(lua_State *L)
{
    const char *path = wf_lua_check_string(L, 1);
    wf_lua_check_at_most(L, 1);
    return push_opened(L, path, "text");
}

static int l_string(lua_State *L)
{
    if (lua_type(L, 1) != LUA_TSTRING)
        wf_lua_expected(L, 1, "a string");
    const char *name = "a string";
    wf_lua_read_options(L, 2, &(wf_lua_option){"name", WF_LUA_STRING, &name}, 1);
    return push_held(L, name, "text", (wf_span){lua_tostring(L, 1), lua_rawlen(L, 1)});
}

/* Adds the pair on top of the stack as a row of TSV, and pops it. */
static void add_row(lua_State *L, int number, wf_text *rows)
{
    const bool is_pair = wf_lua_is_list(L, -1) && lua_rawlen(L, -1) == 2;
    for (int side = 1; side <= 2; side++) {
        if (!is_pair || lua_rawgeti(L, -1, side) != LUA_TSTRING)
            wf_lua_fail(L, "pair %d must be two strings, as in {'one', 'eins'}", number);
        const char *sentence = wf_lua_check_string(L, -1);
        if (strpbrk(sentence, "\t\n"))
            wf_lua_fail(L, "pair %d has a tab or a newline; put spaces in their place", number);
        wf_text_add(rows, "%s%c", sentence, side == 1 ? '\t' : '\n');
        lua_pop(L, 1);
    }
    lua_pop(L, 1);
}

static int pairs_of_list(lua_State *L)
{
    const char *name = "a list";
    wf_lua_read_options(L, 2, &(wf_lua_option){"name", WF_LUA_STRING, &name}, 1);
    wf_text *rows = wf_lua_hold_text(L);
    for (int i = 1; i <= (int)lua_rawlen(L, 1); i++) {
        lua_rawgeti(L, 1, i);
        add_row(L, i, rows);
    }
    wf_lua_push_text(L, rows);
    return push_held(L, name, "pairs", (wf_span){lua_tostring(L, -1), lua_rawlen(L, -1)});
}

/* A language or a column. */
static const char *check_side(lua_State *L, int index)
{
    if (lua_type(L, index) == LUA_TNUMBER)
        return lua_pushfstring(L, "%I", (lua_Integer)wf_lua_check_integer(L, index));
    return wf_lua_check_string(L, index);
}

static int l_pairs(lua_State *L)
{
    if (wf_lua_is_list(L, 1))
        return pairs_of_list(L);
    const char *source = wf_lua_check_string(L, 1);
    if (lua_type(L, 2) == LUA_TSTRING) {
        wf_lua_check_at_most(L, 2);
        return push_opened(L, lua_pushfstring(L, "%s,%s", source, wf_lua_check_string(L, 2)),
                           "pairs");
    }
    int from = 0;
    int to = 0;
    const wf_lua_option options[] = {{"from", WF_LUA_ANY, &from}, {"to", WF_LUA_ANY, &to}};
    wf_lua_read_options(L, 2, options, WF_COUNT(options));
    if (!from != !to)
        wf_lua_fail(L, "give both from and to, as in {from = 'en', to = 'de'}");
    if (from)
        source = lua_pushfstring(L, "%s:%s-%s", source, check_side(L, from), check_side(L, to));
    return push_opened(L, source, "pairs");
}

static int l_squad(lua_State *L)
{
    const char *path = wf_lua_check_string(L, 1);
    const char *held_out = NULL;
    wf_lua_read_options(L, 2, &(wf_lua_option){"eval", WF_LUA_STRING, &held_out}, 1);
    wf_dataset **data = wf_lua_new(L, &wf_lua_data_type);
    wf_error err = {0};
    *data = wf_dataset_open_both(path, held_out, "questions", &err);
    return finish_data(L, *data, &err);
}

const wf_dataset *wf_lua_check_data(lua_State *L, int index, const wf_config *config)
{
    if (lua_type(L, index) == LUA_TSTRING) {
        const char *source = wf_lua_check_string(L, index);
        wf_dataset **opened = wf_lua_new(L, &wf_lua_data_type);
        wf_error err = {0};
        *opened = wf_train_data(config, source, &err);
        finish_data(L, *opened, &err);
        lua_replace(L, index);
    }
    if (wf_lua_test_table(L, index) &&
        wf_same(wf_content_of(config)->name, wf_labelled_data.content)) {
        wf_lua_push_labelled(L, index);
        lua_replace(L, index);
    }
    const bool plays = wf_content_of(config) == &wf_games_content;
    if (!plays && wf_lua_test(L, index, &wf_lua_rollouts_type)) {
        const wf_rollouts *rollouts = wf_lua_check_rollouts(L, index);
        wf_dataset **made = wf_lua_new(L, &wf_lua_data_type);
        wf_error err = {0};
        *made = wf_rollouts_dataset(rollouts, &err);
        finish_data(L, *made, &err);
        lua_replace(L, index);
    }
    if (wf_lua_test(L, index, &wf_lua_env_type)) {
        if (!plays)
            wf_lua_fail(L,
                        "%s learns from data, and not by playing; give it collect(env, "
                        "\"random\"), or choose an agent's preset such as ppo_tiny",
                        wf_config_name(config));
        const wf_env *env = wf_lua_check_env(L, index);
        wf_dataset **made = wf_lua_new(L, &wf_lua_data_type);
        wf_error err = {0};
        *made = wf_games_data_of_env(env, &err);
        finish_data(L, *made, &err);
        lua_replace(L, index);
    }
    wf_dataset **data = wf_lua_test(L, index, &wf_lua_data_type);
    if (!data && plays)
        wf_lua_expected(L, index, "a game, or an environment such as environment(world)");
    if (!data)
        wf_lua_expected(L, index, "data, such as data.text(path), data.clips(path) or a path");
    return *data;
}

static void release_lines(void *memory)
{
    wf_lines_clear(memory);
}

void wf_lua_push_lines(lua_State *L, const wf_lines *lines)
{
    lua_createtable(L, (int)lines->count, 0);
    for (int64_t i = 0; i < lines->count; i++) {
        lua_pushstring(L, lines->items[i]);
        lua_rawseti(L, -2, i + 1);
    }
}

static int l_lines(lua_State *L)
{
    const wf_dataset *data = *(wf_dataset **)wf_lua_check(L, 1, &wf_lua_data_type);
    const char *name = wf_lua_check_string(L, 2);
    int64_t most = INT64_MAX;
    wf_lua_read_options(L, 3, &(wf_lua_option){"limit", WF_LUA_POSITIVE, &most}, 1);
    wf_lines *sources = wf_lua_hold(L, sizeof *sources, release_lines);
    wf_lines *targets = wf_lua_hold(L, sizeof *targets, release_lines);
    wf_split split;
    wf_error err = {0};
    if (!wf_split_parse(name, &split, &err) ||
        !wf_dataset_read(data, split, most, sources, targets, &err))
        wf_lua_raise(L, &err);
    if (wf_dataset_corpus(data)->paired)
        wf_lua_push_lines(L, sources);
    wf_lua_push_lines(L, targets);
    return 1 + wf_dataset_corpus(data)->paired;
}

static const wf_lua_function functions[] = {
    {"data.text", l_text, "data.text(path)",
     "Running text, from a file or the files of a folder, plain or gzip. Its last tenth is held "
     "out, unless the folder has files named train and val.",
     "io.open('notes.txt', 'w'):write(('warp and weft '):rep(99)):close()\n"
     "return data.text('notes.txt')"},
    {"data.string", l_string, "data.string(text, {name})",
     "The same as data.text for a string, which is then stored with each run on it.",
     "data.string(('warp and weft '):rep(99), {name = 'cloth'})"},
    {"data.pairs", l_pairs, "data.pairs(path, {from, to})",
     "Sentences and their translations: from a folder of splits (`from` and `to` are extensions), "
     "a TSV file (they are columns), two aligned files as data.pairs(sources, targets), or a list "
     "of pairs, which is stored with each run on it.",
     "io.open('numbers.tsv', 'w'):write('one\\teins\\ntwo\\tzwei\\n'):close()\n"
     "print(data.pairs('numbers.tsv', {from = 2, to = 1}))\n"
     "return data.pairs{{'one', 'eins'}, {'two', 'zwei'}}"},
    {"data.squad", l_squad, "data.squad(path, {eval})",
     "Questions about passages, from JSON in the format of SQuAD 1.1 or 2.0. Those of the file "
     "`eval` are held out; without it a tenth of the passages are, with their questions.",
     "local qas = {{id = 1, question = 'Who?', answers = {{text = 'cat', answer_start = 4}}}}\n"
     "local file = io.open('qa.json', 'w')\n"
     "file:write(json.encode{data = {{paragraphs = {{context = 'The cat sat.', qas = qas}}}}})\n"
     "file:close()\n"
     "return data.squad('qa.json')"},
};

static const wf_lua_function methods[] = {
    {"lines", l_lines, "corpus:lines(split, {limit})",
     "The lines of \"train\", \"val\" or \"test\" as a list. Pairs give two lists: the sources and "
     "the targets.",
     "local sources, targets = data.pairs{{'one', 'eins'}, {'two', 'zwei'}}:lines('val')\n"
     "return sources[1], targets[1]"},
};

void wf_lua_open_corpus(lua_State *L)
{
    wf_lua_add_functions(L, functions, WF_COUNT(functions));
    wf_lua_add_methods(L, &wf_lua_data_type, methods, WF_COUNT(methods));
}
