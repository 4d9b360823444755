/* What a pretrained model does with texts. */
#include <math.h>

#include "ui/commands/progress.h"
#include "ui/lua/modules.h"
#include "ui/lua/pretrained.h"
#include "ui/lua/task_results.h"

enum { MODEL = 1, FIRST, SECOND };

typedef enum { SINGLE_TEXTS, TEXTS_OR_PAIRS, QUESTIONS } text_kind;

/* A task, and all that it borrows. */
typedef struct {
    wf_task task;
    bool alone; /* no list was given */
    wf_arena arena;
    wf_meter meter;
    wf_watcher watcher;
    wf_error err;
} call;

static void release_call(void *memory)
{
    wf_arena_clear(&((call *)memory)->arena);
}

/* Arguments */

static bool is_texts(lua_State *L, int index)
{
    return lua_type(L, index) == LUA_TSTRING || (lua_istable(L, index) && lua_rawlen(L, index) > 0);
}

static int options_index(lua_State *L, text_kind kind)
{
    return kind != SINGLE_TEXTS && is_texts(L, SECOND) ? SECOND + 1 : SECOND;
}

/* Borrowed from the table; NULL unless it is a string. */
static const char *member(lua_State *L, int table, const char *key, int place)
{
    lua_pushstring(L, key);
    if (lua_rawget(L, table) == LUA_TNIL) {
        lua_pop(L, 1);
        lua_rawgeti(L, table, place);
    }
    const char *text = lua_type(L, -1) == LUA_TSTRING ? wf_lua_check_string(L, -1) : NULL;
    lua_pop(L, 1);
    return text;
}

/* Whether it is one question with its passage, as squad.read gives them. */
static bool is_question(lua_State *L, int index)
{
    return lua_istable(L, index) && lua_rawlen(L, index) == 0 && member(L, index, "question", 1);
}

/* Pushes an item of a list; anything else stands for all of its items. */
static void push_item(lua_State *L, int index, int64_t i)
{
    if (lua_istable(L, index) && lua_rawlen(L, index) > 0)
        lua_rawgeti(L, index, i + 1);
    else
        lua_pushvalue(L, index);
}

static const char *read_text(lua_State *L, int index, int64_t i)
{
    push_item(L, index, i);
    if (lua_type(L, -1) != LUA_TSTRING)
        wf_lua_expected(L, -1, wf_format("a string as item %s", wf_format_count(i + 1).text).text);
    const char *text = wf_lua_check_string(L, -1);
    lua_pop(L, 1);
    return text;
}

/* False if the item is no table, and so not a pair. */
static bool read_pair(lua_State *L, int64_t i, const char **first, const char **second)
{
    push_item(L, FIRST, i);
    const int item = lua_gettop(L);
    const bool pair = lua_istable(L, item);
    if (pair) {
        *first = member(L, item, "question", 1);
        *second = member(L, item, "passage", 2);
        if (!*first || !*second || lua_rawlen(L, item) > 2)
            wf_lua_fail(L,
                        "item %s is a table, but no pair; expected {FIRST, SECOND} or "
                        "{question = ..., passage = ...}",
                        wf_format_count(i + 1).text);
    }
    lua_pop(L, 1);
    return pair;
}

/* How many texts an argument has; 0 for one that is no list. */
static int64_t check_count(lua_State *L, int index, text_kind kind)
{
    if (lua_type(L, index) == LUA_TSTRING || (kind == QUESTIONS && is_question(L, index)))
        return 0;
    if (!wf_lua_is_list(L, index) || lua_rawlen(L, index) == 0)
        wf_lua_expected(L, index, "a text, or a list of one or more");
    return (int64_t)lua_rawlen(L, index);
}

static void read_texts(lua_State *L, call *c, text_kind kind, bool apart)
{
    const int64_t firsts = check_count(L, FIRST, kind);
    const int64_t seconds = apart ? check_count(L, SECOND, kind) : 0;
    if (firsts > 0 && seconds > 0 && firsts != seconds)
        wf_lua_fail(L, "the first list has %s texts, but the second %s; give one for each",
                    wf_format_count(firsts).text, wf_format_count(seconds).text);
    c->alone = firsts == 0 && seconds == 0;
    const int64_t count = c->alone ? 1 : wf_max_i64(firsts, seconds);
    const char **first = wf_arena_alloc(&c->arena, 2 * count, sizeof *first, &c->err);
    if (!first)
        wf_lua_raise(L, &c->err);
    const char **second = first + count;
    for (int64_t i = 0; i < count; i++) {
        if (apart || kind == SINGLE_TEXTS || !read_pair(L, i, &first[i], &second[i]))
            first[i] = read_text(L, FIRST, i);
        if (apart)
            second[i] = read_text(L, SECOND, i);
        if (kind == QUESTIONS && !second[i])
            wf_lua_fail(L, "a question needs the passage that has its answer, as in "
                           "m:answer(question, passage)");
    }
    c->task.first = first;
    c->task.second = second;
    c->task.count = count;
}

/* Reads all the arguments. The first of the options is left for `length`, which every task has. */
static call *begin_call(lua_State *L, text_kind kind, wf_lua_option *options, int count)
{
    wf_pretrained *model = wf_lua_check_pretrained(L, MODEL);
    const int index = options_index(L, kind);
    check_count(L, FIRST, kind);
    int64_t length = 0;
    options[0] = (wf_lua_option){"length", WF_LUA_POSITIVE, &length};
    wf_lua_read_options(L, index, options, count);
    call *c = wf_lua_hold(L, sizeof *c, release_call);
    c->watcher = wf_meter_watcher(&c->meter);
    c->task = (wf_task){model, .length = length, .watcher = &c->watcher, .results = &c->arena};
    read_texts(L, c, kind, index > SECOND);
    return c;
}

static void end_call(lua_State *L, call *c, const void *results)
{
    wf_meter_finish(&c->meter);
    if (!results)
        wf_lua_raise(L, &c->err);
}

/* Methods */

static int l_fill(lua_State *L)
{
    int64_t top = 5;
    wf_lua_option options[] = {[1] = {"top", WF_LUA_POSITIVE, &top}};
    call *c = begin_call(L, SINGLE_TEXTS, options, WF_COUNT(options));
    const wf_filling *fillings = wf_task_fill(&c->task, top, &c->err);
    end_call(L, c, fillings);
    wf_lua_push_fillings(L, &c->task, fillings, c->alone);
    return 1;
}

static int l_classify(lua_State *L)
{
    wf_lua_option options[1];
    call *c = begin_call(L, TEXTS_OR_PAIRS, options, WF_COUNT(options));
    const wf_verdict *verdicts = wf_task_classify(&c->task, &c->err);
    end_call(L, c, verdicts);
    wf_lua_push_verdicts(L, &c->task, verdicts, c->alone);
    return 1;
}

static int l_answer(lua_State *L)
{
    wf_reply_options chosen = {0};
    double threshold = NAN;
    wf_lua_option options[] = {
        [1] = {"stride", WF_LUA_POSITIVE, &chosen.stride},
        {"question_length", WF_LUA_POSITIVE, &chosen.question_length},
        {"answer_length", WF_LUA_POSITIVE, &chosen.search.answer_length},
        {"n_best", WF_LUA_POSITIVE, &chosen.search.n_best},
        {"start_n_top", WF_LUA_POSITIVE, &chosen.start_n_top},
        {"end_n_top", WF_LUA_POSITIVE, &chosen.search.end_n_top},
        {"no_answer_threshold", WF_LUA_REAL, &threshold},
    };
    call *c = begin_call(L, QUESTIONS, options, WF_COUNT(options));
    if (threshold <= 0 || threshold > 1)
        wf_lua_fail(L, "no_answer_threshold is %g, but must be above 0 and at most 1", threshold);
    chosen.no_answer_threshold = isnan(threshold) ? 0 : threshold;
    const wf_reply *replies = wf_task_answer(&c->task, &chosen, &c->err);
    end_call(L, c, replies);
    wf_lua_push_replies(L, &c->task, replies, c->alone);
    return 1;
}

static int l_embed(lua_State *L)
{
    const char *name = "mean";
    bool normalize = false;
    wf_lua_option options[] = {
        [1] = {"pooling", WF_LUA_STRING, &name},
        {"normalize", WF_LUA_BOOLEAN, &normalize},
    };
    call *c = begin_call(L, SINGLE_TEXTS, options, WF_COUNT(options));
    wf_pooling pooling;
    if (!wf_pooling_named(name, &pooling, &c->err))
        wf_lua_raise(L, &c->err);
    const float *vectors = wf_task_embed(&c->task, pooling, normalize, &c->err);
    end_call(L, c, vectors);
    const wf_dim width = {"d_model", wf_pretrained_folder(c->task.model)->sizes.width};
    const wf_shape *shape = c->alone ? WF_SHAPE(width) : WF_SHAPE({"text", c->task.count}, width);
    wf_tensor **result = wf_lua_hold_tensor(L);
    *result = wf_tensor_new(WF_FLOAT32, shape, vectors, &c->err);
    if (!*result)
        wf_lua_raise(L, &c->err);
    wf_lua_push_tensor(L, *result);
    return 1;
}

static const wf_lua_function methods[] = {
    {"fill", l_fill, "m:fill(text or list, {top = 5, length})",
     "Guesses the token behind each [MASK]. Gives {text, token, probability, masks}: the text with "
     "the best guesses put in, the first of them, and for each mask its `top` guesses. For a list "
     "of texts, a list.",
     WF_LUA_EXAMPLE_BERT "return m:fill('Paris is the [MASK] of France.')"},
    {"classify", l_classify, "m:classify(text or list, second, {length})",
     "Gives {label, probability, class, probabilities, logits}, or a regression's {value}; for a "
     "list of texts, a list. Pairs are an optional second text or list, or a list of {first, "
     "second}. A text of more than `length` tokens loses its end, with a warning.",
     "local m = pretrained('distilbert/distilbert-base-uncased-finetuned-sst-2-english')\n"
     "return m:classify{'A warm and funny film.', 'Two hours that I want back.'}"},
    {"answer", l_answer,
     "m:answer(question, passage, {n_best = 20, answer_length = 30, question_length = 64, "
     "length = 384, stride = 128, no_answer_threshold = 1, start_n_top, end_n_top})",
     "Finds the answer in a passage of any length. Gives {answer, probability, first, last, best}: "
     "passage:sub(first, last) is where it lies, and `best` lists up to `n_best` answers. Either "
     "argument may be a list, or both may be one list from squad.read; then it gives a list. The "
     "answer is empty if `no_answer`, the probability that there is none, is above the threshold.",
     "local m = pretrained('distilbert/distilbert-base-cased-distilled-squad')\n"
     "return m:answer('Where was John born?', 'John Smith was born in Paris.')"},
    {"embed", l_embed, "m:embed(text or list, {pooling = 'mean', normalize = false, length})",
     "A tensor over d_model, and for a list over text too. The pooling is the 'mean' of the last "
     "layer, its 'first' or 'last' token, or BERT's 'pooled' head. With `normalize`, dot products "
     "are cosines.",
     WF_LUA_EXAMPLE_BERT "return m:embed({'The cat sat.', 'A dog ran.'}, {normalize = true})"},
};

void wf_lua_open_tasks(lua_State *L)
{
    wf_lua_add_methods(L, &wf_lua_pretrained_type, methods, WF_COUNT(methods));
}
