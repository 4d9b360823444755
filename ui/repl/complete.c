/* Completing a command, by the types of its parameters. */
#include "src/agents/game.h"
#include "src/models/family.h"
#include "ui/commands/rows.h"
#include "ui/repl/choices.h"

/* What the words before the last have said. */
typedef struct {
    const wf_command *command;
    const wf_parameter *flag; /* that waits for its value */
    int positionals;
    wf_phrase preset;
} reading;

static const wf_parameter *find_flag(const wf_command *command, const char *name)
{
    for (int i = 0; i < wf_parameter_count(command); i++)
        if (wf_parameter_answers_to(&command->parameters[i], name))
            return &command->parameters[i];
    for (const wf_parameter *flag = wf_common_flags; flag->name; flag++)
        if (wf_same(flag->name, name))
            return flag;
    return NULL;
}

/* What the next word is for; NULL if there is no place for one. */
static const wf_parameter *expected(const reading *r)
{
    int skipped = 0;
    for (int i = 0; !r->flag && i < wf_parameter_count(r->command); i++) {
        const wf_parameter *parameter = &r->command->parameters[i];
        if (!wf_parameter_is_flag(parameter) &&
            (skipped++ == r->positionals || parameter->type == WF_ARG_REST))
            return parameter;
    }
    return r->flag;
}

static void read_word(reading *r, const char *word)
{
    const wf_parameter *parameter = expected(r);
    if (parameter && (parameter->type == WF_ARG_PRESET || parameter->type == WF_ARG_RUN_OR_PRESET))
        r->preset = wf_format("%s", word);
    const wf_parameter *flag = word[0] == '-' ? find_flag(r->command, word) : NULL;
    r->positionals += word[0] != '-' && !r->flag;
    r->flag = flag && flag->type != WF_ARG_SWITCH ? flag : NULL;
}

static const char *end_of_word(const char *word)
{
    const char *closing = *word == '"' || *word == '\'' ? strchrnul(word + 1, *word) : word;
    return closing + strcspn(closing, " \t");
}

static void offer_flags(wf_completion *c, const wf_command *command)
{
    for (int i = 0; i < wf_parameter_count(command); i++)
        if (wf_parameter_is_flag(&command->parameters[i]))
            wf_offer(c, command->parameters[i].name, " ");
    for (const wf_parameter *flag = wf_common_flags; flag->name; flag++)
        wf_offer(c, flag->name, " ");
}

static void offer_value(wf_completion *c, wf_session *session, const reading *r)
{
    wf_error ignored;
    wf_config *config = NULL;
    switch (expected(r)->type) {
    case WF_ARG_PATH:
        wf_offer_paths(c);
        break;
    case WF_ARG_DATA:
        wf_offer_data(c);
        break;
    case WF_ARG_HOOKS:
        c->word = strrchr(c->word, ',') ? strrchr(c->word, ',') + 1 : c->word;
        wf_offer_hooks(c);
        break;
    case WF_ARG_RUN:
    case WF_ARG_REST:
        wf_offer_runs(c, session);
        break;
    case WF_ARG_PRESET:
        wf_offer_presets(c);
        break;
    case WF_ARG_RUN_OR_PATH:
        wf_offer_runs(c, session);
        wf_offer_paths(c);
        break;
    case WF_ARG_RUN_OR_PRESET:
        wf_offer_runs(c, session);
        wf_offer_presets(c);
        break;
    case WF_ARG_RUN_OR_GAME:
        wf_offer_runs(c, session);
        for (int i = 0; i < wf_games()->count; i++)
            wf_offer(c, ((const wf_game *)wf_games()->rows[i])->traits.name, " ");
        break;
    case WF_ARG_SETTINGS:
        config = r->command->settings ? r->command->settings(&ignored)
                                      : wf_preset_config(r->preset.text, &ignored);
        wf_offer_overrides(c, config);
        wf_config_free(config);
        break;
    case WF_ARG_ARRANGEMENT:
        wf_offer_choices(c, wf_option_of_flag(expected(r)->name)->choices);
        break;
    case WF_ARG_TOPIC:
        wf_complete_lua(session, c->word, true, c);
        break;
    default:
        break;
    }
}

/* `quotes` are those that may open the value, and are no part of it. */
static void complete_last(wf_session *session, reading *r, const char *word, const char *quotes,
                          wf_completion *c)
{
    const char *equals = word[0] == '-' ? strchr(word, '=') : NULL;
    if (equals) {
        read_word(r, wf_format("%.*s", (int)(equals - word), word).text);
        word = equals + 1;
    }
    c->word = word + (*word && strchr(quotes, *word));
    if (*word == '-' || !expected(r))
        offer_flags(c, r->command);
    else
        offer_value(c, session, r);
}

static void complete_arguments(wf_session *session, reading *r, const char *word, wf_completion *c)
{
    for (word += strspn(word, " \t"); *end_of_word(word); word += strspn(word, " \t")) {
        const char *end = end_of_word(word);
        read_word(r, wf_format("%.*s", (int)(end - word), word).text);
        word = end;
    }
    complete_last(session, r, word, "\"'", c);
}

static void offer_commands(wf_completion *c, const wf_session *session)
{
    for (int i = 0; i < wf_commands()->count; i++) {
        const wf_command *command = wf_commands()->rows[i];
        if (wf_command_is_offered(session, command))
            wf_offer(c, command->name, " ");
    }
}

static void complete_command(wf_session *session, const char *line, wf_completion *c)
{
    const char *end = end_of_word(line);
    c->word = line;
    if (!*end)
        offer_commands(c, session);
    wf_error ignored;
    reading r = {wf_command_find(wf_format("%.*s", (int)(end - line), line).text, &ignored)};
    if (!*end || !r.command)
        return;
    const wf_parameter *rest = wf_line_parameter(r.command);
    if (rest && rest->type == WF_ARG_CODE)
        wf_complete_lua(session, end, false, c);
    else
        complete_arguments(session, &r, end, c);
}

void wf_complete(wf_session *session, const char *text, wf_completion *completion)
{
    const char *line = strrchr(text, '\n');
    line = line ? line + 1 : text + strspn(text, " \t");
    if (*line == ':')
        complete_command(session, line + 1, completion);
    else if (*line == '?')
        wf_complete_lua(session, line + strspn(line, "? "), true, completion);
    else
        wf_complete_lua(session, text, false, completion);
}

void wf_complete_words(wf_session *session, int count, const char *const *words, wf_completion *c)
{
    const int last = count - 1;
    const int command_at = wf_find_command_word(last, words);
    wf_error ignored;
    reading r = {command_at < last ? wf_command_find(words[command_at], &ignored)
                                   : &wf_command_prompt};
    c->word = words[last];
    if (!r.command)
        return;
    for (int i = 0; i < last; i++)
        if (i != command_at)
            read_word(&r, words[i]);
    if (command_at == last && !r.flag && words[last][0] != '-')
        offer_commands(c, session);
    else
        complete_last(session, &r, words[last], "", c);
}
