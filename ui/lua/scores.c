/* Scores of translations and of answers, and the files that questions come in. */
#include "src/data/squad.h"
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

/* Answers */

/* Pushes a member of the table on top of the stack in its place, if it has that member. */
static void prefer_member(lua_State *L, const char *key)
{
    if (!lua_istable(L, -1))
        return;
    lua_pushstring(L, key);
    lua_remove(L, lua_rawget(L, -2) == LUA_TNIL ? -1 : -2);
}

/* From the top of the stack. The strings stay borrowed. */
static void read_golds(lua_State *L, wf_arena *arena, wf_attempt *attempt)
{
    prefer_member(L, "answers");
    const bool alone = lua_type(L, -1) == LUA_TSTRING;
    if (!alone && !wf_lua_is_list(L, -1))
        wf_lua_expected(L, -1, "a right answer, a list of them, or a question that has `answers`");
    attempt->gold_count = alone ? 1 : (int64_t)lua_rawlen(L, -1);
    wf_error err = {0};
    const char **golds = wf_arena_alloc(arena, attempt->gold_count + 1, sizeof *golds, &err);
    if (!golds)
        wf_lua_raise(L, &err);
    if (alone)
        golds[0] = wf_lua_check_string(L, -1);
    else
        read_sentences(L, lua_gettop(L), attempt->gold_count, golds);
    attempt->golds = golds;
}

static void release_arena(void *arena)
{
    wf_arena_clear(arena);
}

static wf_answer_scores check_answer_scores(lua_State *L)
{
    wf_lua_check_at_most(L, 2);
    if (!wf_lua_is_list(L, 1) || lua_rawlen(L, 1) == 0)
        wf_lua_expected(L, 1, "a list of one answer or more");
    if (!wf_lua_is_list(L, 2))
        wf_lua_expected(L, 2, "a list of the right answers");
    const int64_t count = (int64_t)lua_rawlen(L, 1);
    if ((int64_t)lua_rawlen(L, 2) != count)
        wf_lua_fail(L, "the answers number %s, but the questions %s; give one for each",
                    wf_format_count(count).text, wf_format_count((int64_t)lua_rawlen(L, 2)).text);
    wf_arena *arena = wf_lua_hold(L, sizeof *arena, release_arena);
    wf_attempt *attempts = wf_lua_hold(L, (size_t)count * sizeof *attempts, NULL);
    for (int64_t i = 0; i < count; i++) {
        lua_rawgeti(L, 1, i + 1);
        prefer_member(L, "answer");
        const bool missing = lua_isboolean(L, -1) && !lua_toboolean(L, -1);
        attempts[i].given = missing ? NULL : wf_lua_check_string(L, -1);
        lua_rawgeti(L, 2, i + 1);
        read_golds(L, arena, &attempts[i]);
        lua_pop(L, 2);
    }
    wf_answer_scores scores;
    wf_error err = {0};
    if (!wf_score_answers(attempts, count, &scores, &err))
        wf_lua_raise(L, &err);
    return scores;
}

static int l_exact_match(lua_State *L)
{
    lua_pushnumber(L, check_answer_scores(L).exact_match);
    return 1;
}

static int l_answer_f1(lua_State *L)
{
    lua_pushnumber(L, check_answer_scores(L).f1);
    return 1;
}

static void push_question(lua_State *L, const wf_question *q)
{
    const char *const members[][2] = {
        {"id", q->id}, {"title", q->title}, {"question", q->question}, {"passage", q->passage}};
    lua_newtable(L);
    for (int i = 0; i < WF_COUNT(members); i++) {
        lua_pushstring(L, members[i][1]);
        lua_setfield(L, -2, members[i][0]);
    }
    if (!q->answers)
        return;
    lua_newtable(L);
    for (int64_t i = 0; i < q->answer_count; i++) {
        lua_pushstring(L, q->answers[i]);
        lua_rawseti(L, -2, i + 1);
    }
    lua_setfield(L, -2, "answers");
}

static void release_questions(void *questions)
{
    wf_questions_clear(questions);
}

static int l_questions(lua_State *L)
{
    wf_lua_check_at_most(L, 1);
    const char *path = wf_lua_check_string(L, 1);
    wf_questions *questions = wf_lua_hold(L, sizeof *questions, release_questions);
    wf_error err = {0};
    if (!wf_squad_read(path, questions, &err))
        wf_lua_raise(L, &err);
    lua_newtable(L);
    for (int64_t i = 0; i < questions->list.count; i++) {
        push_question(L, &questions->list.items[i]);
        lua_rawseti(L, -2, i + 1);
    }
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
    {"exact_match", l_exact_match, "exact_match(answers, right)",
     "The percentage of answers that equal a right one, as SQuAD counts it: apart from case, "
     "punctuation and articles. An answer is a string, a result of m:answer, or false if there is "
     "none. Each item of `right` is a string, a list of them, or a question of squad.read.",
     "exact_match({'The Broncos!', '1895'}, {{'Broncos', 'Denver Broncos'}, '1943'})"},
    {"answer_f1", l_answer_f1, "answer_f1(answers, right)",
     "SQuAD's F1, from 0 to 100: the mean overlap of each answer's words with those of the nearest "
     "right one. The arguments are those of exact_match.",
     "answer_f1({'Broncos'}, {'Denver Broncos'})"},
    {"squad.read", l_questions, "squad.read(path)",
     "The questions of a JSON file in SQuAD's format, as a list of {id, title, question, passage, "
     "answers}.",
     "local qas = {{id = 'q1', question = 'Who sat?', answers = {{text = 'cat'}}}}\n"
     "local file = io.open('dev.json', 'w')\n"
     "file:write(json.encode{data = {{paragraphs = {{context = 'The cat sat.', qas = qas}}}}})\n"
     "file:close()\n"
     "return squad.read('dev.json')[1].question"},
};

void wf_lua_open_scores(lua_State *L)
{
    wf_lua_add_functions(L, functions, WF_COUNT(functions));
}
