/* The tokenizers of pretrained models: their files, their inputs, and keeping them. */
#include <stdlib.h>
#include <string.h>

#include "src/base/system.h"
#include "src/data/files.h"
#include "src/data/tokenizer.h"
#include "tests/support/lua.h"

/* folder{name = text} writes files, and unigram{key = value} a tokenizer.json like XLNet's. */
static const char prelude[] =
    "function folder(files)\n"
    "  for _, name in ipairs{'vocab.txt', 'vocab.json', 'merges.txt', 'config.json',\n"
    "      'tokenizer.json', 'tokenizer_config.json', 'added_tokens.json'} do\n"
    "    os.remove(name)\n"
    "    if files[name] then io.open(name, 'wb'):write(files[name]):close() end\n"
    "  end\n"
    "  return tokenizer('.')\n"
    "end\n"
    "function slurp(path) local f <close> = io.open(path, 'rb') return f:read('a') end\n"
    "function cut(v, text) return table.concat(v:tokenize(text).tokens, ' ') end\n"
    "words = slurp(reference .. '/bert_tiny/vocab.txt')\n"
    "ids = slurp(reference .. '/gpt2_tiny/vocab.json')\n"
    "merges = slurp(reference .. '/gpt2_tiny/merges.txt')\n"
    "bert, gpt = tokenizer(reference .. '/bert_tiny'), tokenizer(reference .. '/gpt2_tiny')\n"
    "function unigram(changes)\n"
    "  local spec = {\n"
    "    added_tokens = {{id = 3, content = '<mask>', special = true, lstrip = true}},\n"
    "    normalizer = {type = 'Sequence', normalizers = {\n"
    "      {type = 'Replace', pattern = {String = '``'}, content = '\"'},\n"
    "      {type = 'NFKD'}, {type = 'StripAccents'}}},\n"
    "    pre_tokenizer = {type = 'Sequence',\n"
    "      pretokenizers = {{type = 'WhitespaceSplit'}, {type = 'Metaspace'}}},\n"
    "    model = {type = 'Unigram', unk_id = 0, vocab = {{'<unk>', 0}, {'<cls>', 0},\n"
    "      {'<sep>', 0}, {'<mask>', 0}, {'▁', -2}, {'▁ab', -3}, {'▁a', -1}, {'bc', -1},\n"
    "      {'c', -3}, {'a', -2}, {'fi', -2}, {'\"', -2}, {'ệ', -2}}}}\n"
    "  for key, value in pairs(changes or {}) do spec[key] = value end\n"
    "  return folder{['tokenizer.json'] = json.encode(spec)}\n"
    "end\n";

static int set_up(void **state)
{
    const int status = open_lua(state);
    lua_pushstring(*state, reference_path("encoders").text);
    lua_setglobal(*state, "reference");
    assert_runs(state, prelude);
    return status;
}

static void literal_tokens_stay_whole(void **state)
{
    assert_shows(state, "cut(bert, 'The[MASK]sat [mask]')", "the [MASK] sat [ m ##a ##s ##k ]");
    assert_shows(state, "cut(gpt, 'the<|endoftext|>the')", "the <|endoftext|> the");
    assert_runs(state, "v = folder{['vocab.txt'] = '[UNK]\\na\\n',"
                       "           ['added_tokens.json'] = '{\"COVID\": 2}'}");
    assert_gives(state, "v:encode('a Covid')", "[1,2]");
    assert_gives(state, "{bert:special('mask'), bert:id('##s'), gpt:special('pad')}", "[4,14]");
    assert_refuses(state, "bert:special('maks')", "did you mean 'mask'");
}

static void a_pair_loses_tokens_from_its_longer_text(void **state)
{
    assert_runs(state, "t = bert:input('a b c', 'x y', {length = 6})");
    assert_shows(state, "table.concat(t.tokens, ' ')", "[CLS] a b [SEP] x [SEP]");
    assert_gives(state, "t.segments", "[0,0,0,0,1,1]");
    assert_runs(state, "for a = 0, 5 do for b = 0, 5 do for length = 5, 14 do\n"
                       "  local x, y = a, b\n"
                       "  while x + y + 3 > length do\n"
                       "    if x > y then x = x - 1 else y = y - 1 end\n"
                       "  end\n"
                       "  local t = bert:input(('a '):rep(a), ('b '):rep(b), {length = length})\n"
                       "  assert(table.concat(t.tokens) ==\n"
                       "    '[CLS]' .. ('a'):rep(x) .. '[SEP]' .. ('b'):rep(y) .. '[SEP]')\n"
                       "end end end");
    assert_gives(state, "bert:input('a b c', {length = 4}).ids", "[2,93,94,3]");
    assert_refuses(state, "bert:input('a', 'b', {length = 4})", "it takes at least 5");
    assert_refuses(state, "folder{['vocab.txt'] = '[UNK]\\n'}:input('a')", "lacks '[CLS]'");
}

static void unigram_takes_the_best_sum_and_keeps_offsets(void **state)
{
    assert_runs(state, "v = unigram() t = v:tokenize('ábc  ﬁ``xyz <mask>')");
    assert_shows(state, "table.concat(t.tokens, ' ')", "▁a bc ▁ fi \" <unk> <mask>");
    assert_gives(state, "t.offsets", "[[1,2],[3,4],[7,9],[7,9],[11,11],[12,14],[15,21]]");
    assert_shows(state, "v:decode(v:encode('abc ab'))", "abc ab");
    assert_gives(state, "v:input('a', 'ab').ids", "[6,2,5,2,1]");
    assert_gives(state, "v:input('a', 'ab').segments", "[0,0,1,1,2]");
    assert_shows(state, "cut(unigram{normalizer = {type = 'NFC'}}, 'e\\u{302}\\u{323}')", "▁ ệ");
}

/* A trie of 68 units that turns "A" into "bc": the root's children lie 2 away, so "A" is unit 67,
 * whose leaf is unit 66. */
static void a_charsmap_is_applied_and_a_damaged_one_is_refused(void **state)
{
    assert_runs(
        state, "local bytes = string.pack('<I4I4', 272, 2 << 10) .. ('\\0'):rep(4 * 65) ..\n"
               "  string.pack('<I4I4', 1 << 31, 1 << 10 | 0x100 | 65) .. 'bc\\0'\n"
               "local digits = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/'\n"
               "local map = bytes:gsub('...', function(three)\n"
               "  local n, out = string.unpack('>I3', three), ''\n"
               "  for shift = 18, 0, -6 do\n"
               "    out = out .. string.char(digits:byte((n >> shift & 63) + 1))\n"
               "  end\n"
               "  return out\n"
               "end)\n"
               "function mapped(length) return unigram{normalizer =\n"
               "  {type = 'Precompiled', precompiled_charsmap = map:sub(1, length)}} end");
    assert_shows(state, "cut(mapped(-1), 'aAB')", "▁a bc <unk>");
    assert_refuses(state, "mapped(100)", "precompiled_charsmap is damaged");
}

static void tokenizer_json_serves_alone(void **state)
{
    assert_runs(
        state, "v = folder{['tokenizer.json'] = json.encode{\n"
               "  normalizer = {type = 'BertNormalizer', lowercase = false},\n"
               "  pre_tokenizer = {type = 'BertPreTokenizer'},\n"
               "  post_processor = {type = 'TemplateProcessing',\n"
               "    single = {{Sequence = {id = 'A'}}, {SpecialToken = {id = '?', type_id = 3}}},\n"
               "    pair = {{Sequence = {id = 'B'}}, {Sequence = {id = 'A'}}}},\n"
               "  model = {unk_token = '?', vocab = {['?'] = 0, A = 1, a = 2, ['##b'] = 3}}}}");
    assert_gives(state, "{v:input('Ab z').ids, v:input('a').segments, v:input('a', 'A').ids}",
                 "[[1,3,0,0],[0,3],[1,2]]");
    assert_runs(state,
                "local list = {}\n"
                "for a, b in merges:gmatch('\\n(%S+) (%S+)') do list[#list + 1] = {a, b} end\n"
                "v = folder{['tokenizer.json'] = json.encode{\n"
                "  pre_tokenizer = {type = 'ByteLevel', add_prefix_space = true},\n"
                "  model = {vocab = json.read(reference .. '/gpt2_tiny/vocab.json'),\n"
                "           merges = list}}}");
    assert_shows(state, "cut(v, 'the cat')", "Ġthe Ġc at");
    assert_shows(state, "v:decode(v:encode('the cat'))", "the cat");
}

static void any_bytes_and_long_words_are_cut(void **state)
{
    assert_runs(state, "local odd = 'caf\\xe9 \\0\\xff\\xed\\xb2\\x80\\r\\n\\xe4\\xb8'\n"
                       "assert(gpt:decode(gpt:encode(odd)) == odd)");
    assert_gives(state, "bert:tokenize('\\xef\\xbb\\xbfca\\xfft\\r\\n').offsets", "[[4,7]]");
    assert_shows(state, "cut(unigram(), 'a\\xff\\xfe')", "▁a <unk>");
    assert_gives(state, "#gpt:encode(('at'):rep(100000))", "100000");
    assert_gives(state, "#unigram():encode(('bc'):rep(100000))", "100001");
    assert_gives(state, "#bert:encode('a' .. ('\\u{301}\\u{323}'):rep(100000))", "1");
    assert_gives(state, "{#bert:encode(('a'):rep(100)), #bert:encode(('a'):rep(101))}", "[100,1]");
}

static void files_from_windows_read_the_same(void **state)
{
    assert_runs(state,
                "local function windows(text)\n"
                "  return '\\xef\\xbb\\xbf' .. text:gsub('\\n', '\\r\\n') .. '\\r\\n'\n"
                "end\n"
                "v = folder{['vocab.txt'] = windows(words),\n"
                "  ['tokenizer_config.json'] = windows('{\"do_lower_case\": false}')}\n"
                "w = folder{['vocab.json'] = windows(ids), ['merges.txt'] = windows(merges)}");
    assert_gives(state, "{v:size() - bert:size(), v:special('pad'), v:encode('The')}",
                 "[0,0,[22]]");
    assert_shows(state, "cut(w, 'the cat')", "the Ġc at");
}

static void a_bad_file_is_named(void **state)
{
    static const char *const cases[][2] = {
        {"folder{}", "has no tokenizer.json, vocab.txt or vocab.json"},
        {"folder{['vocab.txt'] = ''}", "vocab.txt': it is empty"},
        {"folder{['vocab.txt'] = 'a\\nb\\n'}", "vocab.txt': none of its 2 tokens is [UNK]"},
        {"folder{['vocab.txt'] = '[UNK]\\ncaf\\x8d\\n'}", "vocab.txt': line 2 is neither UTF-8"},
        {"folder{['vocab.txt'] = words:sub(1, 33), ['config.json'] = '{\"vocab_size\": 147}'}",
         "vocab.txt': it is cut off after 6 of the model's 147 tokens"},
        {"folder{['vocab.txt'] = words, ['tokenizer_config.json'] = '{\"do_lower_case\": \"no\"}'}",
         "tokenizer_config.json': do_lower_case must be true or false"},
        {"folder{['vocab.txt'] = words, ['tokenizer_config.json'] = '{\"pad_token\": \"<p>\"}'}",
         "tokenizer_config.json': it names the special token '<p>'"},
        {"folder{['vocab.json'] = ids}", "vocab.json': it needs merges.txt"},
        {"folder{['vocab.json'] = ids:sub(1, 99), ['merges.txt'] = merges}",
         "vocab.json': it is cut off after 99 bytes"},
        {"folder{['vocab.json'] = '{\"a\": -1}', ['merges.txt'] = ''}", "the id of 'a'"},
        {"folder{['vocab.json'] = ids, ['merges.txt'] = merges:match('.-\\n.-\\n.-\\n')}",
         "merges.txt': it is cut off after 2 merges"},
        {"folder{['vocab.json'] = ids, ['merges.txt'] = 'q z'}",
         "merges.txt': line 1: the vocabulary lacks 'qz'"},
        {"folder{['tokenizer.json'] = '{}'}", "tokenizer.json': its model is missing"},
        {"unigram{normalizer = {type = 'Prepend'}}", "tokenizer.json': its normalizer is Prepend"},
        {"unigram{pre_tokenizer = {type = 'Digits'}}", "its pre_tokenizer is Digits"},
        {"unigram{post_processor = {type = 'Sequence'}}", "its post_processor is Sequence"},
    };
    for (int i = 0; i < WF_COUNT(cases); i++)
        assert_refuses(state, cases[i][0], cases[i][1]);
}

static void a_recipe_keeps_a_tokenizer_and_can_write_it_out(void **state)
{
    wf_error err = {0};
    wf_bundle tensors = {0};
    wf_vocab *vocab = wf_vocab_open(reference_path("encoders/gpt2_tiny").text, &err);
    assert_ok(vocab && wf_vocab_save(vocab, &tensors, &err), err);
    wf_vocab_free(vocab);
    vocab = wf_vocab_load(&tensors, &err);
    wf_bundle_clear(&tensors);
    assert_ok(vocab && wf_path_make_folder("kept 100%", &err) &&
                  wf_vocab_write(vocab, "kept 100%", &err),
              err);
    assert_string_equal(wf_vocab_token(vocab, wf_vocab_end(vocab)), "<|endoftext|>");
    wf_vocab_free(vocab);
    assert_runs(state, "assert(slurp('kept 100%/merges.txt') == merges)");
    assert_shows(state, "cut(tokenizer('kept 100%'), 'the cat')", "the Ġc at");
}

static void an_interrupt_stops_a_long_text(void **state)
{
    (void)state;
    static char text[100000];
    memset(text, '.', sizeof text);
    wf_error err = {0};
    wf_token_list tokens = {0};
    wf_vocab *vocab = wf_vocab_open(reference_path("encoders/bert_tiny").text, &err);
    assert_ok(vocab, err);
    wf_interrupt_set(true);
    const bool finished = wf_vocab_tokenize(vocab, text, sizeof text, &tokens, &err);
    wf_interrupt_set(false);
    free(tokens.items);
    wf_vocab_free(vocab);
    assert_false(finished);
    assert_int_equal(err.status, WF_INTERRUPTED);
}

#define tokenizer_test(test) cmocka_unit_test_setup_teardown(test, set_up, close_lua)

int main(void)
{
    const struct CMUnitTest tests[] = {
        tokenizer_test(literal_tokens_stay_whole),
        tokenizer_test(a_pair_loses_tokens_from_its_longer_text),
        tokenizer_test(unigram_takes_the_best_sum_and_keeps_offsets),
        tokenizer_test(a_charsmap_is_applied_and_a_damaged_one_is_refused),
        tokenizer_test(tokenizer_json_serves_alone),
        tokenizer_test(any_bytes_and_long_words_are_cut),
        tokenizer_test(files_from_windows_read_the_same),
        tokenizer_test(a_bad_file_is_named),
        tokenizer_test(a_recipe_keeps_a_tokenizer_and_can_write_it_out),
        cmocka_unit_test(an_interrupt_stops_a_long_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
