/* Scores of translations. */
#include "src/decode/score.h"
#include "ui/lua/binding.h"
#include "ui/lua/modules.h"

/* The strings stay borrowed from the list. */
static void read_sentences(lua_State *L, int index, int64_t count, const char **sentences)
{
    if (!wf_lua_is_list(L, index))
        wf_lua_expected(L, index, "a list of sentences");
    if ((int64_t)lua_rawlen(L, index) != count)
        wf_lua_fail(L, "the hypotheses number %s, but the references %s; give one for each",
                    wf_format_count(count).text,
                    wf_format_count((int64_t)lua_rawlen(L, index)).text);
    for (int64_t i = 0; i < count; i++) {
        lua_rawgeti(L, index, i + 1);
        sentences[i] = wf_lua_check_string(L, -1);
        lua_pop(L, 1);
    }
}

/* The arguments: a list of hypotheses, and one or more lists of references. */
static wf_translations check_translations(lua_State *L)
{
    if (!wf_lua_is_list(L, 1) || lua_rawlen(L, 1) == 0)
        wf_lua_expected(L, 1, "a list of one sentence or more");
    if (lua_gettop(L) < 2)
        wf_lua_expected(L, 2, "a list of references");
    const int lists = lua_gettop(L);
    const int64_t count = (int64_t)lua_rawlen(L, 1);
    const char **all = wf_lua_hold(L, (size_t)(lists * count) * sizeof *all, NULL);
    for (int i = 0; i < lists; i++)
        read_sentences(L, i + 1, count, all + i * count);
    return (wf_translations){all, all + count, count, lists - 1};
}

static wf_bleu check_bleu(lua_State *L)
{
    const wf_translations translations = check_translations(L);
    wf_bleu bleu;
    wf_error err = {0};
    if (!wf_score_bleu(&translations, &bleu, &err))
        wf_lua_raise(L, &err);
    return bleu;
}

static int l_bleu(lua_State *L)
{
    lua_pushnumber(L, check_bleu(L).score);
    return 1;
}

static int l_bleu_parts(lua_State *L)
{
    const wf_bleu bleu = check_bleu(L);
    const double *p = bleu.precisions;
    json_t **parts = wf_lua_hold_json(L);
    *parts = json_pack("{s:f, s:[ffff], s:f, s:I, s:I}", "score", bleu.score, "precisions", p[0],
                       p[1], p[2], p[3], "brevity_penalty", bleu.brevity_penalty,
                       "hypothesis_length", (json_int_t)bleu.hypothesis_length, "reference_length",
                       (json_int_t)bleu.reference_length);
    if (!*parts)
        wf_lua_fail(L, "out of memory while scoring");
    wf_lua_push_json(L, *parts);
    return 1;
}

static int l_chrf(lua_State *L)
{
    const wf_translations translations = check_translations(L);
    double chrf;
    wf_error err = {0};
    if (!wf_score_chrf(&translations, &chrf, &err))
        wf_lua_raise(L, &err);
    lua_pushnumber(L, chrf);
    return 1;
}

static const wf_lua_function functions[] = {
    {"bleu", l_bleu, "bleu(hypotheses, references...)",
     "The BLEU of a list of translations, from 0 to 100, against one or more lists of references. "
     "It is sacreBLEU's default: cased, with the 13a tokenizer and exponential smoothing.",
     "bleu({'The cat sat on a mat.'}, {'The cat sat on the mat.'})"},
    {"bleu_parts", l_bleu_parts, "bleu_parts(hypotheses, references...)",
     "The same as a table: score, precisions, brevity_penalty, hypothesis_length and "
     "reference_length.",
     "bleu_parts({'The cat sat.'}, {'The cat sat on the mat.'}).brevity_penalty"},
    {"chrf", l_chrf, "chrf(hypotheses, references...)",
     "The chrF2 of a list of translations, from 0 to 100: an F-score of runs of up to 6 "
     "characters, as sacreBLEU defines it.",
     "chrf({'Die Katzen sitzen.'}, {'Die Katze sitzt.'})"},
};

void wf_lua_open_scores(lua_State *L)
{
    wf_lua_add_functions(L, functions, WF_COUNT(functions));
}
