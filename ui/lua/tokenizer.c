/* The tokenizers of pretrained models, and what they can do beyond other vocabularies. */
#include <inttypes.h>
#include <stdlib.h>

#include "src/base/names.h"
#include "src/data/tokenizer.h"
#include "src/models/pretrained/hub.h"
#include "ui/lua/modules.h"
#include "ui/lua/vocabulary.h"

static void push_tokenizer(lua_State *L, const char *name)
{
    wf_vocab **vocab = wf_lua_new(L, &wf_lua_vocab_type);
    wf_error err = {0};
    char *folder = wf_hub_find(name, &err);
    *vocab = folder ? wf_vocab_open(folder, &err) : NULL;
    free(folder);
    if (!*vocab)
        wf_lua_raise(L, &err);
    wf_lua_charge(L, 256 * wf_vocab_size(*vocab)); /* roughly: its files, tries and spellings */
}

static int l_tokenizer(lua_State *L)
{
    const char *name = wf_lua_check_string(L, 1);
    wf_lua_check_at_most(L, 1);
    push_tokenizer(L, name);
    return 1;
}

static const wf_vocab *check_pretrained(lua_State *L)
{
    const wf_vocab *vocab = *(wf_vocab **)wf_lua_check(L, 1, &wf_lua_vocab_type);
    if (!wf_vocab_is_pretrained(vocab))
        wf_lua_fail(L,
                    "%s is for a pretrained model's tokenizer; this vocabulary has encode, "
                    "decode, pieces and piece",
                    wf_lua_row(L)->signature);
    return vocab;
}

static void release_tokens(void *memory)
{
    free(((wf_token_list *)memory)->items);
}

/* Of an argument, which may have any bytes. */
static wf_token_span hold_tokens(lua_State *L, const wf_vocab *vocab, int index)
{
    if (lua_type(L, index) != LUA_TSTRING)
        wf_lua_expected(L, index, "a string");
    wf_token_list *tokens = wf_lua_hold(L, sizeof *tokens, release_tokens);
    wf_error err = {0};
    if (!wf_vocab_tokenize(vocab, lua_tostring(L, index), (int64_t)lua_rawlen(L, index), tokens,
                           &err))
        wf_lua_raise(L, &err);
    return (wf_token_span){tokens->items, tokens->count};
}

/* As string.sub takes them. */
static void push_offsets(lua_State *L, const wf_token *token)
{
    lua_createtable(L, 2, 0);
    lua_pushinteger(L, token->begin + 1);
    lua_rawseti(L, -2, 1);
    lua_pushinteger(L, token->end);
    lua_rawseti(L, -2, 2);
}

static void print_as_table(lua_State *L, const wf_vocab *vocab, wf_token_span tokens)
{
    enum { SHOWN = 40 };
    wf_text *text = wf_lua_hold_text(L);
    wf_text_add(text, "%7s  %7s  %-11s  %s", "id", "segment", "bytes", "token");
    for (int64_t i = 0; i < wf_min_i64(tokens.count, SHOWN); i++) {
        const wf_token *t = &tokens.items[i];
        const wf_phrase bytes = wf_format("%" PRId64 "-%" PRId64, t->begin + 1, t->end);
        wf_text_add(text, "\n%7" PRId32 "  %7" PRId32 "  %-11s  %s", t->id, t->segment,
                    t->end > t->begin ? bytes.text : "", wf_vocab_token(vocab, t->id));
    }
    if (tokens.count > SHOWN)
        wf_text_add(text, "\nand %s more", wf_format_count(tokens.count - SHOWN).text);
    lua_pushvalue(L, -2);
    wf_lua_print_as(L, text);
}

static int push_tokens(lua_State *L, const wf_vocab *vocab, wf_token_span tokens)
{
    static const char *const lists[] = {"ids", "tokens", "offsets", "segments"};
    lua_createtable(L, 0, WF_COUNT(lists));
    const int result = lua_gettop(L);
    for (int i = 0; i < WF_COUNT(lists); i++)
        lua_newtable(L);
    for (int64_t i = 0; i < tokens.count; i++) {
        wf_lua_poll(L);
        lua_pushinteger(L, tokens.items[i].id);
        lua_pushstring(L, wf_vocab_token(vocab, tokens.items[i].id));
        push_offsets(L, &tokens.items[i]);
        lua_pushinteger(L, tokens.items[i].segment);
        for (int list = WF_COUNT(lists); list > 0; list--)
            lua_rawseti(L, result + list, i + 1);
    }
    for (int i = WF_COUNT(lists) - 1; i >= 0; i--)
        lua_setfield(L, result, lists[i]);
    print_as_table(L, vocab, tokens);
    return 1;
}

static int l_tokenize(lua_State *L)
{
    const wf_vocab *vocab = check_pretrained(L);
    wf_lua_check_at_most(L, 2);
    return push_tokens(L, vocab, hold_tokens(L, vocab, 2));
}

static int l_input(lua_State *L)
{
    const wf_vocab *vocab = check_pretrained(L);
    const bool pair = lua_type(L, 3) == LUA_TSTRING;
    int64_t length = 0;
    const wf_lua_option options[] = {{"length", WF_LUA_POSITIVE, &length}};
    wf_lua_read_options(L, 3 + pair, options, WF_COUNT(options));
    const wf_token_span first = hold_tokens(L, vocab, 2);
    const wf_token_span second = pair ? hold_tokens(L, vocab, 3) : (wf_token_span){0};
    wf_token_list *input = wf_lua_hold(L, sizeof *input, release_tokens);
    wf_error err = {0};
    if (!wf_vocab_frame(vocab, &first, pair ? &second : NULL, length, input, &err))
        wf_lua_raise(L, &err);
    return push_tokens(L, vocab, (wf_token_span){input->items, input->count});
}

static int push_id(lua_State *L, int32_t id)
{
    if (id == WF_NO_TOKEN)
        lua_pushnil(L);
    else
        lua_pushinteger(L, id);
    return 1;
}

static int l_id(lua_State *L)
{
    const wf_vocab *vocab = check_pretrained(L);
    wf_lua_check_at_most(L, 2);
    return push_id(L, wf_vocab_find(vocab, wf_lua_check_string(L, 2)));
}

static int l_token(lua_State *L)
{
    const wf_vocab *vocab = check_pretrained(L);
    wf_lua_check_at_most(L, 2);
    lua_pushstring(L, wf_vocab_token(vocab, wf_lua_check_token_id(L, 2, vocab)));
    return 1;
}

static int l_special(lua_State *L)
{
    const wf_vocab *vocab = check_pretrained(L);
    wf_lua_check_at_most(L, 2);
    wf_suggestion suggestion = {.unknown = wf_lua_check_string(L, 2)};
    for (wf_special role = 0; role < WF_SPECIALS; role++) {
        if (wf_same(suggestion.unknown, wf_special_name(role)))
            return push_id(L, wf_vocab_special(vocab, role));
        wf_suggestion_offer(&suggestion, wf_special_name(role));
    }
    wf_error err = {0};
    wf_suggestion_fail(&suggestion, "special token", &err);
    wf_lua_raise(L, &err);
}

#define EXAMPLE                                                                     \
    "local file = io.open('vocab.txt', 'w')\n"                                      \
    "file:write('[UNK]\\n[CLS]\\n[SEP]\\n[MASK]\\nwarp\\nweft\\n##s\\n'):close()\n" \
    "local vocab = tokenizer('.')\n"

static const wf_lua_function functions[] = {
    {"tokenizer", l_tokenizer, "tokenizer(folder)",
     "A pretrained model's vocabulary, from tokenizer.json, vocab.txt, or vocab.json and "
     "merges.txt. In place of a folder it takes \"org/name\" in the Hugging Face cache.",
     EXAMPLE "return vocab:encode('Warps')"},
};

static const wf_lua_function methods[] = {
    {"tokenize", l_tokenize, "vocab:tokenize(text)",
     "A text in a pretrained tokenizer's tokens, as the lists ids, tokens, offsets and segments. "
     "An offset is a token's first and last byte, as text:sub takes them.",
     EXAMPLE "return vocab:tokenize('Warps [MASK] weft')"},
    {"input", l_input, "vocab:input(text, [second], {length})",
     "The same for a model's input: one text or a pair, among special tokens. To fit in `length`, "
     "the longer text loses tokens from its end.",
     EXAMPLE "return vocab:input('warp warp warp', 'wefts', {length = 7})"},
    {"id", l_id, "vocab:id(token)",
     "The id of a token as a pretrained tokenizer spells it, or nil.",
     EXAMPLE "return vocab:id('##s')"},
    {"token", l_token, "vocab:token(id)", "How a pretrained tokenizer spells an id.",
     EXAMPLE "return vocab:token(6)"},
    {"special", l_special, "vocab:special(name)",
     "The id of a pretrained tokenizer's pad, unk, cls, sep, mask, bos or eos token, or nil.",
     EXAMPLE "return vocab:special('mask')"},
};

void wf_lua_open_tokenizer(lua_State *L)
{
    wf_lua_add_functions(L, functions, WF_COUNT(functions));
    wf_lua_add_methods(L, &wf_lua_vocab_type, methods, WF_COUNT(methods));
}
