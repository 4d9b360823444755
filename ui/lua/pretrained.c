/* pretrained(source), and a model's raw outputs. */
#include "ui/lua/pretrained.h"

#include <inttypes.h>
#include <stdlib.h>

#include "src/data/dataset.h"
#include "src/models/pretrained/save.h"
#include "ui/commands/progress.h"
#include "ui/commands/tuned.h"
#include "ui/lua/modules.h"
#include "ui/lua/vocabulary.h"

enum { MODEL = 1, INPUT, OPTIONS };

static void release_model(void *object)
{
    wf_pretrained_free(*(wf_pretrained **)object);
}

static void describe_model(lua_State *L, void *object, wf_text *text)
{
    (void)L;
    wf_pretrained_describe(*(wf_pretrained **)object, text);
}

const wf_lua_type wf_lua_pretrained_type = {
    .name = "pretrained model",
    .size = sizeof(wf_pretrained *),
    .release = release_model,
    .describe = describe_model,
    .announced = true,
};

wf_pretrained *wf_lua_check_pretrained(lua_State *L, int index)
{
    return *(wf_pretrained **)wf_lua_check(L, index, &wf_lua_pretrained_type);
}

static int l_pretrained(lua_State *L)
{
    const int64_t *run = wf_lua_test(L, 1, &wf_lua_run_type);
    if (!run && lua_type(L, 1) != LUA_TSTRING)
        wf_lua_expected(L, 1, "a folder, a cached \"org/name\" or a run");
    const char *name = run ? NULL : wf_lua_check_string(L, 1);
    const char *from = NULL;
    const char *mesh = NULL;
    const char *layout = NULL;
    const wf_lua_option options[] = {
        {"from", WF_LUA_TEXT, &from},
        {"mesh", WF_LUA_STRING, &mesh},
        {"layout", WF_LUA_STRING, &layout},
    };
    wf_lua_read_options(L, 2, options, WF_COUNT(options));
    if (from && !run)
        wf_lua_fail(L, "`from` chooses among a run's checkpoints, and has no effect on a folder");
    wf_pretrained **model = wf_lua_new(L, &wf_lua_pretrained_type);
    wf_error err = {0};
    *model = run ? wf_session_model(wf_lua_session(L), *run, from, mesh, layout, &err)
                 : wf_pretrained_open(name, mesh, layout, &err);
    if (!*model)
        wf_lua_raise(L, &err);
    wf_lua_charge(L, wf_pretrained_parameters(*model) * (int64_t)sizeof(float));
    return 1;
}

/* A copy of its own, since it may outlive the model. */
static int l_tokenizer(lua_State *L)
{
    wf_pretrained *model = wf_lua_check_pretrained(L, MODEL);
    wf_lua_check_at_most(L, MODEL);
    wf_bundle *saved = wf_lua_hold_bundle(L);
    wf_vocab **copy = wf_lua_new(L, &wf_lua_vocab_type);
    wf_error err = {0};
    const wf_vocab *vocab = wf_pretrained_vocab(model, &err);
    *copy = vocab && wf_vocab_save(vocab, saved, &err) ? wf_vocab_load(saved, &err) : NULL;
    if (!*copy)
        wf_lua_raise(L, &err);
    return 1;
}

static int l_save(lua_State *L)
{
    wf_pretrained *model = wf_lua_check_pretrained(L, MODEL);
    const char *path = wf_lua_check_string(L, 2);
    wf_lua_check_at_most(L, 2);
    wf_error err = {0};
    if (!wf_pretrained_save(model, path, wf_terminal_notes(), &err))
        wf_lua_raise(L, &err);
    return 0;
}

/* Inputs */

/* The tokens of several inputs, one after another. */
typedef struct {
    wf_token_list tokens;
    WF_LIST(int64_t) ends;
} sequences;

static void release_sequences(void *memory)
{
    sequences *s = memory;
    free(s->tokens.items);
    free(s->ends.items);
}

static int32_t check_item(lua_State *L, int list, int64_t i)
{
    lua_rawgeti(L, list, i + 1);
    const int64_t value = wf_lua_check_integer(L, -1);
    if (value < 0 || value > INT32_MAX)
        wf_lua_fail(L, "there is no id or segment %" PRId64 "; they count from 0", value);
    lua_pop(L, 1);
    return (int32_t)value;
}

static void read_ids(lua_State *L, int ids, int segments, wf_token_list *tokens)
{
    if (!wf_lua_is_list(L, ids))
        wf_lua_expected(L, ids, "a text or a list of token ids");
    const int64_t count = (int64_t)lua_rawlen(L, ids);
    if (segments && (!wf_lua_is_list(L, segments) || (int64_t)lua_rawlen(L, segments) != count))
        wf_lua_fail(L, "segments must have a number for each of the %" PRId64 " ids", count);
    wf_error err = {0};
    for (int64_t i = 0; i < count; i++) {
        const wf_token token = {check_item(L, ids, i), segments ? check_item(L, segments, i) : 0};
        if (!wf_list_add(tokens, token, &err))
            wf_lua_raise(L, &err);
    }
}

static void read_text(lua_State *L, int text, int pair, wf_token_list *tokens)
{
    const char *first = wf_lua_check_string(L, text);
    const char *second = pair ? wf_lua_check_string(L, pair) : NULL;
    wf_error err = {0};
    const wf_vocab *vocab = wf_pretrained_vocab(wf_lua_check_pretrained(L, MODEL), &err);
    if (!vocab || !wf_vocab_input(vocab, first, second, 0, tokens, &err))
        wf_lua_raise(L, &err);
}

/* Stack indices, and 0 for what is not given. */
typedef struct {
    int input;
    int pair;
    int segments;
} given_input;

static void read_sequence(lua_State *L, given_input given, sequences *s)
{
    const int64_t before = s->tokens.count;
    wf_error err = {0};
    const bool is_text = lua_type(L, given.input) == LUA_TSTRING;
    if (is_text ? given.segments : given.pair)
        wf_lua_fail(L, "`pair` goes with a text, and `segments` with a list of ids");
    if (is_text)
        read_text(L, given.input, given.pair, &s->tokens);
    else
        read_ids(L, given.input, given.segments, &s->tokens);
    if (s->tokens.count == before)
        wf_lua_fail(L, "input %" PRId64 " has no tokens", s->ends.count + 1);
    if (!wf_list_add(&s->ends, s->tokens.count, &err))
        wf_lua_raise(L, &err);
}

static int push_row(lua_State *L, int list, int64_t row)
{
    if (!list)
        return 0;
    if (!wf_lua_is_list(L, list) || lua_rawlen(L, list) != lua_rawlen(L, INPUT))
        wf_lua_expected(L, list, "a list with an entry for each input");
    lua_rawgeti(L, list, row + 1);
    return lua_gettop(L);
}

/* Returns whether it was a list of inputs. */
static bool read_sequences(lua_State *L, given_input given, sequences *s)
{
    const int top = lua_gettop(L);
    const int first = lua_istable(L, INPUT) ? lua_rawgeti(L, INPUT, 1) : LUA_TNIL;
    const bool several = first == LUA_TTABLE || first == LUA_TSTRING;
    if (!several)
        read_sequence(L, given, s);
    for (int64_t row = 0; several && row < (int64_t)lua_rawlen(L, INPUT); row++) {
        given_input one = {push_row(L, INPUT, row)};
        one.pair = push_row(L, given.pair, row);
        one.segments = push_row(L, given.segments, row);
        read_sequence(L, one, s);
        lua_settop(L, top);
    }
    lua_settop(L, top);
    return several;
}

/* Pads them to the longest, in held memory. */
static wf_token_batch hold_batch(lua_State *L, const sequences *s)
{
    const int64_t *ends = s->ends.items;
    int64_t length = 0;
    for (int64_t row = 0; row < s->ends.count; row++)
        length = wf_max_i64(length, ends[row] - (row > 0 ? ends[row - 1] : 0));
    const int64_t count = s->ends.count * length;
    int32_t *ids = wf_lua_hold(L, (size_t)(3 * count) * sizeof *ids, NULL);
    int32_t *mask = ids + count;
    int32_t *segments = mask + count;
    for (int64_t row = 0, i = 0; row < s->ends.count; row++) {
        for (int64_t at = row * length; i < ends[row]; i++, at++) {
            ids[at] = s->tokens.items[i].id;
            mask[at] = 1;
            segments[at] = s->tokens.items[i].segment;
        }
    }
    return (wf_token_batch){s->ends.count, length, ids, mask, segments};
}

/* Outputs */

static wf_tensor *without_batch(const wf_tensor *t, wf_error *err)
{
    const wf_shape shape = wf_shape_without(wf_tensor_shape(t), WF_NAMES(WF_BATCH));
    return wf_tensor_new(wf_tensor_dtype(t), &shape, wf_tensor_data(t), err);
}

static int l_logits(lua_State *L)
{
    wf_pretrained *model = wf_lua_check_pretrained(L, MODEL);
    const wf_model_folder *folder = wf_pretrained_folder(model);
    const char *name = wf_head_name(wf_model_folder_main_head(folder));
    given_input given = {INPUT};
    const wf_lua_option options[] = {
        {"head", WF_LUA_STRING, &name},
        {"pair", WF_LUA_ANY, &given.pair},
        {"segments", WF_LUA_ANY, &given.segments},
    };
    if (lua_isnoneornil(L, INPUT))
        wf_lua_expected(L, INPUT, "a text or a list of token ids");
    wf_lua_read_options(L, OPTIONS, options, WF_COUNT(options));
    if (given.segments && folder->sizes.segments == 0)
        wf_lua_fail(L, "segments have no effect on %s", folder->architecture->title);
    sequences *s = wf_lua_hold(L, sizeof *s, release_sequences);
    const bool several = read_sequences(L, given, s);
    const wf_token_batch batch = hold_batch(L, s);
    wf_tensor **all = wf_lua_hold_tensor(L);
    wf_tensor **result = wf_lua_hold_tensor(L);
    wf_error err = {0};
    wf_head head;
    if (wf_head_named(name, &head, &err))
        *all = wf_pretrained_logits(model, head, &batch, &err);
    if (*all)
        *result = several ? wf_tensor_ref(*all) : without_batch(*all, &err);
    if (!*result)
        wf_lua_raise(L, &err);
    wf_lua_push_tensor(L, *result);
    return 1;
}

static const wf_lua_function functions[] = {
    {"pretrained", l_pretrained, "pretrained(source, {from, mesh, layout})",
     "A BERT, DistilBERT, GPT-2 or XLNet model from a Hugging Face folder, or by its name from the "
     "Hugging Face cache. It downloads nothing: if the model is not there, it says how to get it. "
     "Of a run, it is what that has learned; `from` is \"latest\", \"best\" or a checkpoint's "
     "step.",
     WF_LUA_EXAMPLE_BERT "return m"},
};

static const wf_lua_function methods[] = {
    {"logits", l_logits, "m:logits(input, {head, pair, segments})",
     "What a head gives for a text or a list of token ids. A list of those is padded, and adds the "
     "dimension batch. The head is by default the first that the model prints; \"hidden\" is the "
     "last layer.",
     WF_LUA_EXAMPLE_BERT
     "return m:logits('It rained.', {pair = 'All is wet.', head = 'next_sentence'})"},
    {"tokenizer", l_tokenizer, "m:tokenizer()", "The tokenizer in the model's folder.",
     WF_LUA_EXAMPLE_BERT "return m:tokenizer():encode('A loom.')"},
    {"save", l_save, "m:save(folder)",
     "Writes it as a Hugging Face folder, which pretrained(folder) and the transformers library "
     "read. In a folder that exists, it replaces only the files of an earlier model.",
     WF_LUA_EXAMPLE_BERT "m:save('copy')"},
};

void wf_lua_open_pretrained(lua_State *L)
{
    wf_lua_add_functions(L, functions, WF_COUNT(functions));
    wf_lua_add_methods(L, &wf_lua_pretrained_type, methods, WF_COUNT(methods));
}
