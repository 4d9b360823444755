#include "ui/lua/task_results.h"

#include <inttypes.h>

#include "src/decode/sample.h"
#include "src/decode/segment.h"
#include "ui/commands/output.h"

enum { SHOWN_ROWS = 20, SHOWN_CHOICES = 5, EXCERPT_BYTES = 200 };

/* How one kind of result is shown. Each function takes a task's results and an index. */
typedef struct {
    const char *titles[3]; /* of a list's columns */
    /* Sets the members of the table on top of the stack. */
    void (*set)(lua_State *L, const wf_task *task, const void *results, int64_t i);
    void (*describe)(const wf_task *task, const void *results, int64_t i, wf_text *text);
    void (*add_cells)(const wf_task *task, const void *results, int64_t i, wf_grid *grid);
} result_kind;

static void set_string(lua_State *L, const char *key, const char *value)
{
    lua_pushstring(L, value);
    lua_setfield(L, -2, key);
}

static void set_number(lua_State *L, const char *key, double value)
{
    lua_pushnumber(L, value);
    lua_setfield(L, -2, key);
}

static void set_integer(lua_State *L, const char *key, int64_t value)
{
    lua_pushinteger(L, value);
    lua_setfield(L, -2, key);
}

static void set_cut(lua_State *L, bool cut)
{
    lua_pushboolean(L, cut);
    lua_setfield(L, -2, "too_long");
}

/* The start of a text, on one line. */
static void add_start(wf_text *out, const char *text, size_t most)
{
    int64_t length = (int64_t)strnlen(text, most);
    while (length > 0 && ((unsigned char)text[length] & 0xc0) == 0x80)
        length--;
    wf_text_add_squeezed(out, text, length);
    wf_text_add(out, "%s", text[length] ? "..." : "");
}

static void add_excerpt_cell(wf_grid *grid, const char *first, const char *second)
{
    wf_text text = {0};
    add_start(&text, first, EXCERPT_BYTES);
    if (second) {
        wf_text_add(&text, " | ");
        add_start(&text, second, EXCERPT_BYTES);
    }
    wf_grid_text(grid, &text);
}

static wf_grid grid_of_choices(const char *title)
{
    wf_grid grid = {.last_column = WF_CUT};
    wf_grid_column(&grid, "probability", WF_RIGHT);
    wf_grid_column(&grid, title, WF_LEFT);
    return grid;
}

static void add_choice(wf_grid *grid, double probability, const char *choice)
{
    wf_grid_cell(grid, "%.4f", probability);
    wf_grid_cell(grid, "%s", choice);
}

static void describe_list(const result_kind *kind, const wf_task *task, const void *results,
                          wf_text *text)
{
    wf_grid grid = {.last_column = WF_CUT};
    wf_grid_column(&grid, "", WF_RIGHT);
    for (int i = 0; i < WF_COUNT(kind->titles) && kind->titles[i]; i++)
        wf_grid_column(&grid, kind->titles[i], i == 0 ? WF_RIGHT : WF_LEFT);
    for (int64_t i = 0; i < wf_min_i64(task->count, SHOWN_ROWS); i++) {
        wf_grid_cell(&grid, "%" PRId64, i + 1);
        kind->add_cells(task, results, i, &grid);
    }
    wf_grid_finish(&grid, "", text);
    if (task->count > SHOWN_ROWS)
        wf_text_add(text, "and %s more", wf_format_count(task->count - SHOWN_ROWS).text);
}

static void push_results(lua_State *L, const result_kind *kind, const wf_task *task,
                         const void *results, bool alone)
{
    wf_text *text = wf_lua_hold_text(L);
    lua_newtable(L);
    for (int64_t i = 0; i < task->count; i++) {
        lua_newtable(L);
        kind->set(L, task, results, i);
        kind->describe(task, results, i, text);
        wf_lua_print_as(L, text);
        wf_text_clear(text);
        if (alone)
            return;
        lua_rawseti(L, -2, i + 1);
    }
    describe_list(kind, task, results, text);
    wf_lua_print_as(L, text);
}

/* Masks */

static void set_guess(lua_State *L, const wf_guess *guess)
{
    set_string(L, "token", guess->token);
    set_integer(L, "id", guess->id);
    set_number(L, "probability", guess->probability);
}

static void set_filling(lua_State *L, const wf_task *task, const void *results, int64_t i)
{
    (void)task;
    const wf_filling *filling = (const wf_filling *)results + i;
    set_string(L, "text", filling->text);
    set_guess(L, filling->guesses);
    set_cut(L, filling->cut);
    lua_newtable(L);
    for (int64_t mask = 0; mask < filling->masks; mask++) {
        lua_newtable(L);
        for (int64_t k = 0; k < filling->top; k++) {
            lua_newtable(L);
            set_guess(L, &filling->guesses[mask * filling->top + k]);
            lua_rawseti(L, -2, k + 1);
        }
        lua_rawseti(L, -2, mask + 1);
    }
    lua_setfield(L, -2, "masks");
}

static void describe_filling(const wf_task *task, const void *results, int64_t i, wf_text *text)
{
    (void)task;
    const wf_filling *filling = (const wf_filling *)results + i;
    add_start(text, filling->text, EXCERPT_BYTES);
    wf_text_add(text, "\n");
    for (int64_t mask = 0; mask < filling->masks; mask++) {
        wf_grid grid = grid_of_choices(
            filling->masks > 1 ? wf_format("mask %" PRId64, mask + 1).text : "token");
        const wf_guess *guesses = filling->guesses + mask * filling->top;
        for (int64_t k = 0; k < filling->top; k++)
            add_choice(&grid, guesses[k].probability, guesses[k].token);
        wf_grid_finish(&grid, "  ", text);
    }
}

static void add_filling_cells(const wf_task *task, const void *results, int64_t i, wf_grid *grid)
{
    (void)task;
    const wf_filling *filling = (const wf_filling *)results + i;
    add_choice(grid, filling->guesses[0].probability, filling->guesses[0].token);
    add_excerpt_cell(grid, filling->text, NULL);
}

void wf_lua_push_fillings(lua_State *L, const wf_task *task, const wf_filling *fillings, bool alone)
{
    static const result_kind kind = {
        {"probability", "token", "text"}, set_filling, describe_filling, add_filling_cells};
    push_results(L, &kind, task, fillings, alone);
}

/* Classes */

static wf_phrase label_of(const wf_task *task, int64_t label)
{
    return wf_model_folder_label(wf_pretrained_folder(task->model), label);
}

static int64_t label_count(const wf_task *task)
{
    return wf_pretrained_folder(task->model)->sizes.labels;
}

static void set_verdict(lua_State *L, const wf_task *task, const void *results, int64_t i)
{
    const wf_verdict *verdict = (const wf_verdict *)results + i;
    set_cut(L, verdict->cut);
    lua_newtable(L);
    for (int64_t label = 0; label < label_count(task); label++) {
        lua_pushnumber(L, verdict->logits[label]);
        lua_rawseti(L, -2, label + 1);
    }
    lua_setfield(L, -2, "logits");
    if (!verdict->probabilities) {
        set_number(L, "value", verdict->logits[0]);
        return;
    }
    set_string(L, "label", label_of(task, verdict->best).text);
    set_integer(L, "class", verdict->best);
    set_number(L, "probability", verdict->probabilities[verdict->best]);
    lua_newtable(L);
    for (int64_t label = 0; label < label_count(task); label++)
        set_number(L, label_of(task, label).text, verdict->probabilities[label]);
    lua_setfield(L, -2, "probabilities");
}

static void add_values(const wf_task *task, const wf_verdict *verdict, wf_text *text)
{
    for (int64_t label = 0; label < label_count(task); label++)
        wf_text_add(text, "%s%.4f", label > 0 ? "  " : "", verdict->logits[label]);
}

static void describe_verdict(const wf_task *task, const void *results, int64_t i, wf_text *text)
{
    const wf_verdict *verdict = (const wf_verdict *)results + i;
    if (!verdict->probabilities) {
        add_values(task, verdict, text);
        return;
    }
    wf_ranked best[SHOWN_CHOICES];
    int64_t count = 0;
    for (int64_t label = 0; label < label_count(task); label++)
        wf_rank(best, &count, SHOWN_CHOICES, (wf_ranked){verdict->logits[label], label});
    wf_grid grid = grid_of_choices("label");
    for (int64_t k = 0; k < count; k++)
        add_choice(&grid, verdict->probabilities[best[k].id], label_of(task, best[k].id).text);
    wf_grid_finish(&grid, "", text);
}

static void add_verdict_cells(const wf_task *task, const void *results, int64_t i, wf_grid *grid)
{
    const wf_verdict *verdict = (const wf_verdict *)results + i;
    if (verdict->probabilities) {
        add_choice(grid, verdict->probabilities[verdict->best], label_of(task, verdict->best).text);
    } else {
        wf_text values = {0};
        add_values(task, verdict, &values);
        wf_grid_text(grid, &values);
    }
    add_excerpt_cell(grid, task->first[i], task->second[i]);
}

void wf_lua_push_verdicts(lua_State *L, const wf_task *task, const wf_verdict *verdicts, bool alone)
{
    static const result_kind classes = {
        {"probability", "label", "text"}, set_verdict, describe_verdict, add_verdict_cells};
    static const result_kind values = {
        {"value", "text"}, set_verdict, describe_verdict, add_verdict_cells};
    push_results(L, verdicts[0].probabilities ? &classes : &values, task, verdicts, alone);
}

/* Answers */

static void set_answer(lua_State *L, const wf_found_answer *answer)
{
    set_string(L, "answer", answer->text);
    set_number(L, "probability", answer->probability);
    set_integer(L, "first", answer->place.begin + 1);
    set_integer(L, "last", answer->place.end);
    set_number(L, "start_logit", answer->start_logit);
    set_number(L, "end_logit", answer->end_logit);
}

static void set_reply(lua_State *L, const wf_task *task, const void *results, int64_t i)
{
    (void)task;
    const wf_reply *reply = (const wf_reply *)results + i;
    set_string(L, "answer", "");
    set_number(L, "probability", 0);
    if (*wf_reply_text(reply))
        set_answer(L, reply->answers);
    set_number(L, "no_answer", reply->no_answer);
    set_integer(L, "windows", reply->windows);
    set_cut(L, reply->cut);
    lua_newtable(L);
    for (int64_t k = 0; k < reply->count; k++) {
        lua_newtable(L);
        set_answer(L, &reply->answers[k]);
        lua_rawseti(L, -2, k + 1);
    }
    lua_setfield(L, -2, "best");
}

static void describe_reply(const wf_task *task, const void *results, int64_t i, wf_text *text)
{
    (void)task;
    const wf_reply *reply = (const wf_reply *)results + i;
    if (reply->count == 0) {
        wf_text_add(text, "no answer%s", reply->windows == 0 ? ": the passage is empty" : "");
        return;
    }
    if (reply->abstains)
        wf_text_add(text, "no answer, with probability %.4f; otherwise:\n", reply->no_answer);
    wf_grid grid = grid_of_choices("answer");
    for (int64_t k = 0; k < wf_min_i64(reply->count, SHOWN_CHOICES); k++)
        add_choice(&grid, reply->answers[k].probability, reply->answers[k].text);
    wf_grid_finish(&grid, "", text);
    if (reply->windows > 1)
        wf_text_add(text, "The passage was read in %" PRId64 " windows.", reply->windows);
}

static void add_reply_cells(const wf_task *task, const void *results, int64_t i, wf_grid *grid)
{
    enum { SHOWN_BYTES = 32 };
    const wf_reply *reply = (const wf_reply *)results + i;
    wf_text answer = {0};
    add_start(&answer, wf_reply_text(reply), SHOWN_BYTES);
    wf_grid_cell(grid, "%.4f", *wf_reply_text(reply) ? reply->answers[0].probability : 0);
    wf_grid_text(grid, &answer);
    add_excerpt_cell(grid, task->first[i], NULL);
}

void wf_lua_push_replies(lua_State *L, const wf_task *task, const wf_reply *replies, bool alone)
{
    static const result_kind kind = {
        {"probability", "answer", "question"}, set_reply, describe_reply, add_reply_cells};
    push_results(L, &kind, task, replies, alone);
}
