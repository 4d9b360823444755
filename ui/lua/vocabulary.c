/* Vocabularies: a run's, and looking at any, and encoding and decoding with it. */
#include "ui/lua/vocabulary.h"

#include <inttypes.h>
#include <stdlib.h>

#include "src/models/train.h"
#include "ui/lua/modules.h"

static void release_vocab(void *object)
{
    wf_vocab_free(*(wf_vocab **)object);
}

static void describe_vocab(lua_State *L, void *object, wf_text *text)
{
    (void)L;
    wf_vocab_describe(*(wf_vocab **)object, text);
}

const wf_lua_type wf_lua_vocab_type = {
    .name = "vocabulary",
    .size = sizeof(wf_vocab *),
    .release = release_vocab,
    .describe = describe_vocab,
};

static const wf_vocab *check_vocab(lua_State *L)
{
    return *(wf_vocab **)wf_lua_check(L, 1, &wf_lua_vocab_type);
}

static void release_recipe(void *memory)
{
    wf_recipe_clear(memory);
}

static int l_vocabulary(lua_State *L)
{
    const int64_t id = wf_lua_check_run(L, 1);
    wf_lua_check_at_most(L, 1);
    wf_recipe *recipe = wf_lua_hold(L, sizeof *recipe, release_recipe);
    wf_vocab **vocab = wf_lua_new(L, &wf_lua_vocab_type);
    wf_error err = {0};
    if (wf_store_read_recipe(wf_lua_session(L)->store, id, recipe, &err))
        *vocab = wf_train_vocab(recipe, &err);
    if (!*vocab)
        wf_lua_raise(L, &err);
    return 1;
}

static int l_size(lua_State *L)
{
    wf_lua_check_at_most(L, 1);
    lua_pushinteger(L, wf_vocab_size(check_vocab(L)));
    return 1;
}

static void release_ids(void *memory)
{
    free(((wf_ids *)memory)->items);
}

/* Of the second argument. */
static const wf_ids *hold_encoded(lua_State *L, const wf_vocab *vocab)
{
    if (lua_type(L, 2) != LUA_TSTRING)
        wf_lua_expected(L, 2, "a string");
    wf_lua_check_at_most(L, 2);
    wf_ids *ids = wf_lua_hold(L, sizeof *ids, release_ids);
    wf_error err = {0};
    if (!wf_vocab_encode(vocab, lua_tostring(L, 2), (int64_t)lua_rawlen(L, 2), ids, &err))
        wf_lua_raise(L, &err);
    return ids;
}

static int l_encode(lua_State *L)
{
    const wf_ids *ids = hold_encoded(L, check_vocab(L));
    lua_createtable(L, (int)ids->count, 0);
    for (int64_t i = 0; i < ids->count; i++) {
        lua_pushinteger(L, ids->items[i]);
        lua_rawseti(L, -2, i + 1);
    }
    return 1;
}

static void push_piece(lua_State *L, const wf_vocab *vocab, int32_t id, bool first)
{
    const wf_span piece = wf_vocab_piece(vocab, id, first);
    lua_pushlstring(L, piece.bytes, piece.count);
}

static int l_pieces(lua_State *L)
{
    const wf_vocab *vocab = check_vocab(L);
    const wf_ids *ids = hold_encoded(L, vocab);
    lua_createtable(L, (int)ids->count, 0);
    for (int64_t i = 0; i < ids->count; i++) {
        push_piece(L, vocab, ids->items[i], i == 0);
        lua_rawseti(L, -2, i + 1);
    }
    return 1;
}

int32_t wf_lua_check_token_id(lua_State *L, int index, const wf_vocab *vocab)
{
    const int64_t id = wf_lua_check_integer(L, index);
    if (id < 0 || id >= wf_vocab_size(vocab))
        wf_lua_fail(L, "there is no id %" PRId64 "; this vocabulary's go from 0 to %" PRId64, id,
                    wf_vocab_size(vocab) - 1);
    return (int32_t)id;
}

static int l_piece(lua_State *L)
{
    const wf_vocab *vocab = check_vocab(L);
    wf_lua_check_at_most(L, 2);
    push_piece(L, vocab, wf_lua_check_token_id(L, 2, vocab), false);
    return 1;
}

static int l_decode(lua_State *L)
{
    const wf_vocab *vocab = check_vocab(L);
    if (!wf_lua_is_list(L, 2))
        wf_lua_expected(L, 2, "a list of ids");
    wf_lua_check_at_most(L, 2);
    const int64_t count = (int64_t)lua_rawlen(L, 2);
    int32_t *ids = wf_lua_hold(L, (size_t)count * sizeof *ids, NULL);
    for (int64_t i = 0; i < count; i++) {
        lua_rawgeti(L, 2, i + 1);
        ids[i] = wf_lua_check_token_id(L, -1, vocab);
        lua_pop(L, 1);
    }
    wf_text *text = wf_lua_hold_text(L);
    wf_vocab_decode(vocab, ids, count, text);
    wf_lua_push_text(L, text);
    return 1;
}

#define EXAMPLE_VOCAB                                                                \
    "local cfg = config('moe_tiny', 'batch_size=2,eval_examples=2,length=8')\n"      \
    "cfg:set{vocabulary = 'subwords', vocab_size = 264}\n"                           \
    "local run = train(cfg, data.string(('warp and weft '):rep(99)), {steps = 1})\n" \
    "local vocab = run:vocabulary()\n"

static const wf_lua_function run_methods[] = {
    {"vocabulary", l_vocabulary, "run:vocabulary()",
     "The tokens of a model of text: its bytes, or the subwords that were learned for it.",
     EXAMPLE_VOCAB "return vocab"},
};

static const wf_lua_function methods[] = {
    {"size", l_size, "vocab:size()", "How many ids it has. They count from 0.",
     EXAMPLE_VOCAB "return vocab:size()"},
    {"encode", l_encode, "vocab:encode(text)",
     "The list of a text's ids. It adds no end mark or other special token.",
     EXAMPLE_VOCAB "return vocab:encode('warp and woof')"},
    {"decode", l_decode, "vocab:decode(ids)",
     "The text of a list of ids, up to the end of the sentence if it has one. A pretrained "
     "tokenizer spells out its special tokens instead.",
     EXAMPLE_VOCAB "return vocab:decode(vocab:encode('warp and woof'))"},
    {"pieces", l_pieces, "vocab:pieces(text)",
     "A text cut into its tokens, as a list of strings. One may be a part of a character.",
     EXAMPLE_VOCAB "return table.concat(vocab:pieces('warp and woof'), '|')"},
    {"piece", l_piece, "vocab:piece(id)",
     "The bytes of one id; none for padding and for the end of a sentence.",
     EXAMPLE_VOCAB "return vocab:piece(vocab:size() - 1)"},
};

void wf_lua_open_vocabulary(lua_State *L)
{
    wf_lua_add_methods(L, &wf_lua_run_type, run_methods, WF_COUNT(run_methods));
    wf_lua_add_methods(L, &wf_lua_vocab_type, methods, WF_COUNT(methods));
}
