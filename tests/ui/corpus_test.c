/* Pairs, vocabularies and scores, as a script sees them. */
#include "tests/data/corpora.h"
#include "tests/support/lua.h"

static void pairs_come_from_files_a_folder_or_a_list(void **state)
{
    corpus_write("numbers/train.en", "one\ntwo\n");
    corpus_write("numbers/train.de", "eins\nzwei\n");
    corpus_write("numbers.tsv", "one\teins\ntwo\tzwei\n");
    static const char *const arguments[] = {
        "'numbers', {from = 'de', to = 'en'}",    "'numbers:de-en'",
        "'numbers/train.de', 'numbers/train.en'", "'numbers.tsv', {from = 2, to = 1}",
        "{{'eins', 'one'}, {'zwei', 'two'}}",
    };
    for (int i = 0; i < WF_COUNT(arguments); i++)
        assert_gives(state, wf_format("{data.pairs(%s):lines('val')}", arguments[i]).text,
                     "[[\"zwei\"],[\"two\"]]");
    assert_shows(state, "data.pairs({{'a', 'b'}, {'c', 'd'}, {'e', 'f'}}, {name = 'abc'})",
                 "pairs data 'abc': train 2, val 1");
    assert_gives(state, "data.string('a\\nb\\nc\\n'):lines('train', {limit = 2})", "[\"a\",\"b\"]");
}

static void bad_pairs_are_refused(void **state)
{
    assert_refuses(state, "data.pairs('numbers', {from = 'de'})", "give both from and to");
    assert_refuses(state, "data.pairs{{'a', 'b'}, {'c'}}", "pair 2 must be two strings");
    assert_refuses(state, "data.pairs{{'a', 'b\\tc'}}", "pair 1 has a tab");
    assert_refuses(state, "data.pairs{}", "is empty");
    assert_refuses(state, "data.pairs{{'a', 'b'}}:lines('tset')", "did you mean 'test'?");
    assert_refuses(state, "train('moe_tiny', data.pairs{{'a', 'b'}, {'c', 'd'}})",
                   "holds pairs, but this model learns from text");
    assert_refuses(state, "train('translate_tiny', data.string('warp'))",
                   "holds text, but this model learns from pairs");
}

static void run_keeps_the_vocabulary_that_it_learned(void **state)
{
    assert_runs(state,
                "local cfg = config('translate_tiny', 'hidden_size=8,d_ff=8,vocab_size=262')\n"
                "local pairs = data.pairs{{'warp warp', 'warp'}, {'weft', 'weft weft'}}\n"
                "vocab = train(cfg, pairs, {steps = 1, mesh = 'data:1'}):vocabulary()");
    assert_gives(state, "vocab:size()", "262");
    assert_gives(state, "vocab:pieces('warp weft')", "[\"warp\",\" w\",\"e\",\"f\",\"t\"]");
    assert_gives(state, "{vocab:encode('warp!'), vocab:piece(261)}", "[[261,35],\" warp\"]");
    assert_gives(state, "vocab:decode{261, 261, 1, 261}", "\"warp warp\"");
    assert_runs(state, "assert(vocab:decode(vocab:encode(' \\0\\255ü ')) == ' \\0\\255ü ')");
    assert_refuses(state, "vocab:decode{262}", "there is no id 262");
    assert_refuses(state, "vocab:encode{}", "expected a string");
}

static void scores_take_any_number_of_references(void **state)
{
    assert_runs(state, "said, other = {'a b c d e'}, {'v w x y z'}\n"
                       "assert(bleu(said, other) == 0 and chrf(said, other) == 0)\n"
                       "assert(math.abs(bleu(said, other, said) - 100) < 1e-9)\n"
                       "assert(chrf(said, other, said) == 100)");
    assert_gives(state, "bleu_parts(said, {'a b c d e f'}).reference_length", "6");
    assert_refuses(state, "bleu(said, {'a', 'b'})", "number 1, but the references 2");
    assert_refuses(state, "chrf('a', 'a')", "a list of one sentence or more");
    assert_refuses(state, "bleu(said)", "a list of references");
}

static void answers_are_scored_in_any_of_their_forms(void **state)
{
    assert_runs(state, "given = {'The cat', {answer = 'a red dog'}, false, '', 'x'}\n"
                       "right = {'cat', {'bird', 'dog'}, 'fish', {answers = {}}, {answers = {}}}");
    assert_gives(state, "math.floor(exact_match(given, right) + 0.5)", "40");
    assert_runs(state, "assert(math.abs(answer_f1(given, right) - 100 * (2 + 2 / 3) / 5) < 1e-9)");
    assert_refuses(state, "answer_f1(given, {'a'})", "number 5, but the questions 1");
    assert_refuses(state, "exact_match({'a'}, {{id = 'q'}})", "a question that has `answers`");
    assert_refuses(state, "exact_match({}, {})", "a list of one answer or more");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        lua_test(pairs_come_from_files_a_folder_or_a_list),
        lua_test(bad_pairs_are_refused),
        lua_test(run_keeps_the_vocabulary_that_it_learned),
        lua_test(scores_take_any_number_of_references),
        lua_test(answers_are_scored_in_any_of_their_forms),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
