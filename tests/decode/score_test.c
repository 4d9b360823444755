/* BLEU and chrF against the values of sacreBLEU 2.6.0. */
#include "src/decode/score.h"

#include "tests/support/support.h"

static const struct {
    int count;
    int sets;
    const char *hypotheses[3];
    const char *references[4];
    double bleu;
    double chrf;
    int64_t hypothesis_length;
    int64_t reference_length;
} cases[] = {
    {1,
     1,
     {"The cat sat on a mat."},
     {"The cat sat on the mat."},
     48.8923022435,
     65.8003432934,
     7,
     7},
    {2,
     1,
     {"It costs $1,000.50, i.e. 3-4% more...", "e-mail a.b@c.de (now)!"},
     {"It costs $ 1,000.50 , i. e. 3 - 4 % more .", "e - mail a.b@c.de now!"},
     74.4390855866,
     91.4248611234,
     29,
     27},
    {2,
     1,
     {"Tom &amp; Mary said &quot;no&quot; &amp;lt; <skipped>twice", "a hyphen-\nated line-\n"},
     {"Tom & Mary said \"no\" < twice", "a hyphenated line-"},
     100,
     52.8135914611,
     12,
     12},
    {2,
     1,
     {"„Schön“,\u00a0sagte er\u3000– übermäßig laut.", "猫が 座った 😀"},
     {"„Schön“, sagte er – übermäßig\u200b leise.", "猫が 座る 😀"},
     48.5176209778,
     75.2794930872,
     11,
     11},
    {1,
     2,
     {"the the the the the the the"},
     {"the cat is on the mat", "there is a cat on the mat"},
     7.8098498423,
     14.2324268482,
     7,
     7},
    {2,
     2,
     {"a b c d e", "one two three four"},
     {"a b c d e f", "one two three four five six", "a b c x", "two three four"},
     100,
     88.8101125901,
     9,
     7},
    {3,
     1,
     {"", "Nothing came of the first.", "Long enough here"},
     {"Something is here.", "Nothing came of the first.", "Lo"},
     62.9082766779,
     63.8887992973,
     9,
     11},
    {1, 1, {"Go on."}, {"Go on."}, 0, 100, 3, 3},
    {1, 1, {"w x y z"}, {"a b c d"}, 0, 0, 4, 4},
    {1, 1, {""}, {"a"}, 0, 0, 0, 1},
};

static wf_translations translations_of(int i)
{
    return (wf_translations){cases[i].hypotheses, cases[i].references, cases[i].count,
                             cases[i].sets};
}

static wf_bleu bleu_of(wf_translations translations)
{
    wf_bleu bleu;
    wf_error err = {0};
    assert_ok(wf_score_bleu(&translations, &bleu, &err), err);
    return bleu;
}

static double chrf_of(wf_translations translations)
{
    double chrf;
    wf_error err = {0};
    assert_ok(wf_score_chrf(&translations, &chrf, &err), err);
    return chrf;
}

static void bleu_matches_on_awkward_text(void **state)
{
    (void)state;
    for (int i = 0; i < WF_COUNT(cases); i++) {
        const wf_bleu bleu = bleu_of(translations_of(i));
        assert_close(bleu.score, cases[i].bleu, 0, 1e-9);
        assert_int_equal(bleu.hypothesis_length, cases[i].hypothesis_length);
        assert_int_equal(bleu.reference_length, cases[i].reference_length);
    }
}

static void chrf_matches_on_awkward_text(void **state)
{
    (void)state;
    for (int i = 0; i < WF_COUNT(cases); i++)
        assert_close(chrf_of(translations_of(i)), cases[i].chrf, 0, 1e-9);
}

/* A model of bytes may write such text. */
static void bytes_that_are_not_utf8_count_as_characters(void **state)
{
    (void)state;
    const wf_translations broken = {(const char *[]){"a b\xff c d\xe2\x80"},
                                    (const char *[]){"a b\xfe c d\xe2\x80"}, 1};
    const wf_translations plain = {(const char *[]){"a bx c dyz"}, (const char *[]){"a bw c dyz"},
                                   1};
    assert_close(bleu_of(broken).score, bleu_of(plain).score, 0, 0);
    assert_close(chrf_of(broken), chrf_of(plain), 0, 0);
}

static void empty_corpus_scores_zero(void **state)
{
    (void)state;
    assert_close(bleu_of((wf_translations){0}).score, 0, 0, 0);
    assert_close(chrf_of((wf_translations){0}), 0, 0, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bleu_matches_on_awkward_text),
        cmocka_unit_test(chrf_matches_on_awkward_text),
        cmocka_unit_test(bytes_that_are_not_utf8_count_as_characters),
        cmocka_unit_test(empty_corpus_scores_zero),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
