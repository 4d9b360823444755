/* A game in the terminal: its text form after each move, and a line of input for the next. */
#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "src/base/system.h"
#include "ui/commands/output.h"
#include "ui/commands/play.h"

enum { POLL_MILLISECONDS = 50 };

/* The next word, or "" for an empty line. It takes no byte beyond that, since what follows is the
 * prompt's. False at the end of the input, or at an interrupt. */
static bool read_word(wf_phrase *word, bool *line_ended)
{
    struct pollfd input = {STDIN_FILENO, POLLIN};
    size_t length = 0;
    *word = (wf_phrase){0};
    while (!wf_interrupt_requested()) {
        char byte = 0;
        if (poll(&input, 1, POLL_MILLISECONDS) <= 0)
            continue;
        const ssize_t got = read(STDIN_FILENO, &byte, 1);
        if (got < 0 && (errno == EINTR || errno == EAGAIN))
            continue;
        if (got != 1)
            return length > 0;
        const bool blank = byte == '\n' || byte == ' ' || byte == '\t' || byte == '\r';
        if (!blank && length + 1 < sizeof word->text)
            word->text[length++] = byte;
        const bool complete = blank && (length > 0 || (byte == '\n' && *line_ended));
        *line_ended = byte == '\n' || (*line_ended && blank);
        if (complete)
            return true;
    }
    return false;
}

/* What to type for an action. */
static wf_phrase word_for(const wf_game_traits *traits, int32_t action)
{
    const wf_phrase key = wf_action_key(traits, action);
    return *key.text || !traits->action_names ? key : wf_action_text(traits, action);
}

static void add_keys(wf_text *out, const wf_game_traits *traits)
{
    const int64_t columns = wf_board_columns(traits);
    wf_text_add(out, "Type a move, then Enter; r restarts, and q leaves. The moves are:\n");
    for (int32_t action = 0; action < traits->actions; action++) {
        const wf_phrase word = word_for(traits, action);
        const wf_phrase name = wf_action_text(traits, action);
        wf_text_add_inline(out, word.text);
        if (columns == 0 && !wf_same(word.text, name.text))
            wf_text_add_inline(out, wf_format("  %s", name.text).text);
        if (columns == 0 || (action + 1) % columns == 0)
            wf_text_add(out, "\n");
        else if (traits->actions > 9)
            wf_text_add(out, " ");
    }
}

static bool print_game(const wf_arcade *a, wf_error *err)
{
    const wf_env *game = a->games[0];
    const double reward = wf_env_look(game)->raw_rewards[0];
    wf_text form = {0};
    wf_text out = {0};
    const bool ok = wf_env_write(game, 0, &form, err);
    if (a->options.player && a->last_action != WF_NO_ACTION) {
        wf_text_add(&out, "it plays ");
        wf_text_add_inline(&out, wf_action_text(wf_env_traits(game), a->last_action).text);
        wf_text_add(&out, "\n");
    }
    wf_text_add(&out, "\n");
    wf_text_add_safe(&out, wf_text_string(&form), form.length);
    if (reward != 0)
        wf_text_add(&out, "reward %+g\n", reward);
    wf_text_clear(&form);
    return wf_print(&out, ok ? err : &(wf_error){0}) && ok;
}

/* The word is echoed where no terminal has done so. */
static bool ask(wf_arcade *a, wf_phrase *word, bool *line_ended, wf_error *err)
{
    wf_text out = {0};
    wf_text_add(&out, "your move: ");
    if (!wf_print(&out, err))
        return false;
    const bool typed = isatty(STDIN_FILENO) && *line_ended;
    a->ended = !read_word(word, line_ended);
    if (typed && !a->ended)
        return true;
    wf_text_add_inline(&out, word->text);
    wf_text_add(&out, "\n");
    return wf_print(&out, err);
}

static bool obey(wf_arcade *a, const char *word, wf_error *err)
{
    const wf_game_traits *traits = wf_env_traits(a->games[0]);
    int32_t action = !*word && traits->has_noop ? 0 : wf_action_of_key(traits, word);
    for (int32_t i = 0; action == WF_NO_ACTION && i < traits->actions; i++)
        action = wf_same(wf_action_text(traits, i).text, word) ? i : WF_NO_ACTION;
    if (action != WF_NO_ACTION && wf_arcade_allows(a, action))
        return wf_arcade_step(a, action, err) && print_game(a, err);
    if (action == WF_NO_ACTION && wf_same(word, "r"))
        return wf_arcade_restart(a, err) && print_game(a, err);
    a->ended = action == WF_NO_ACTION && wf_same(word, "q");
    if (a->ended || !*word)
        return true;
    wf_text out = {0};
    wf_text_add(&out, "'");
    wf_text_add_inline(&out, word);
    wf_text_add(
        &out, "' is %s; type q, or one of:", action == WF_NO_ACTION ? "no move" : "not legal now");
    for (int32_t i = 0; i < traits->actions; i++)
        if (wf_arcade_allows(a, i))
            wf_text_add_inline(&out, wf_format(" %s", word_for(traits, i).text).text);
    wf_text_add(&out, "\n");
    return wf_print(&out, err);
}

bool wf_arcade_in_terminal(wf_arcade *a, wf_error *err)
{
    wf_text out = {0};
    if (!a->options.player)
        add_keys(&out, wf_env_traits(a->games[0]));
    bool ok = wf_print(&out, err) && print_game(a, err);
    bool line_ended = true;
    while (ok && !a->ended && !wf_arcade_is_over(a) && !wf_interrupt_requested()) {
        wf_phrase word;
        if (a->options.player)
            ok = wf_arcade_step(a, WF_NO_ACTION, err) && print_game(a, err);
        else
            ok = ask(a, &word, &line_ended, err) && (a->ended || obey(a, word.text, err));
    }
    return ok;
}
