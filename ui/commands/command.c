/* From words to a call of a command's handler. */
#include "ui/commands/command.h"

#include <assert.h>
#include <ctype.h>
#include <math.h>
#include <stdlib.h>

#include "ui/commands/jobs.h"
#include "ui/commands/output.h"
#include "ui/commands/plugins.h"
#include "ui/commands/rows.h"
#include "ui/doctor/versions.h"

enum { DB, PLUGIN, HELP, VERSION, COMMON_FLAGS };

const wf_parameter wf_common_flags[COMMON_FLAGS + 1] = {
    [DB] = {"--db", WF_ARG_PATH, "FILE", "the store; without it, $WEFT_DB or else ./weft.db"},
    [PLUGIN] = {"--plugin", WF_ARG_PATH, "FILE", "load a plugin, or a folder of them; may repeat"},
    [HELP] = {"--help", WF_ARG_SWITCH, NULL, "describe the command"},
    [VERSION] = {"--version", WF_ARG_SWITCH, NULL, "print weft's version, kernels and libraries"},
};

typedef struct {
    const char *const *words;
    int count;
    int command_at; /* `count` if no word names the command */
    int next;
    bool flags_ended;
    const char *common[COMMON_FLAGS];
    WF_LIST(const char *) plugins;
    wf_arguments arguments;
} parser;

/* Text that merely starts with dashes, such as a comment in Lua or SQL, is no flag. */
static bool is_flag(const char *word)
{
    const size_t dashes = strspn(word, "-");
    const size_t length =
        strspn(word, "-_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789");
    return (dashes == 1 || dashes == 2) && isalpha((unsigned char)word[dashes]) &&
           (word[length] == '\0' || word[length] == '=');
}

/* "--steps" for "--steps=5". */
static wf_phrase flag_name(const char *word)
{
    if (wf_same(word, "-h"))
        return wf_format("--help");
    return wf_format("%.*s", (int)strcspn(word, "="), word);
}

const wf_arrangement_option *wf_option_of_flag(const char *flag)
{
    if (!wf_starts_with(flag, "--"))
        return NULL;
    wf_phrase name = wf_format("%s", flag + 2);
    for (char *dash = strchr(name.text, '-'); dash; dash = strchr(dash, '-'))
        *dash = '_';
    return wf_arrangement_find(name.text);
}

bool wf_parameter_answers_to(const wf_parameter *parameter, const char *name)
{
    if (parameter->type == WF_ARG_ARRANGEMENT)
        return wf_option_of_flag(name) == wf_option_of_flag(parameter->name);
    return wf_same(parameter->name, name);
}

static int find_parameter(const wf_parameter *parameters, int count, const char *name)
{
    for (int i = 0; i < count; i++)
        if (wf_parameter_answers_to(&parameters[i], name))
            return i;
    return -1;
}

static bool has_value_flag(const wf_parameter *parameters, int count, const char *name)
{
    const int index = find_parameter(parameters, count, name);
    return index >= 0 && parameters[index].type != WF_ARG_SWITCH;
}

/* Whether the word after this flag is its value, in any command. */
static bool takes_next_word(const char *word)
{
    const wf_registry *commands = wf_commands();
    for (int i = 0; i < commands->count; i++) {
        const wf_command *command = commands->rows[i];
        if (has_value_flag(command->parameters, wf_parameter_count(command), word))
            return true;
    }
    return has_value_flag(wf_common_flags, COMMON_FLAGS, word);
}

int wf_find_command_word(int count, const char *const *words)
{
    wf_error ignored;
    int at = 0;
    while (at < count && is_flag(words[at]) && !wf_command_find(words[at], &ignored))
        at += takes_next_word(words[at]) ? 2 : 1;
    return at < count ? at : count;
}

static bool check_value(const wf_parameter *parameter, const char *value, wf_error *err)
{
    int64_t whole = 0;
    double real = 0;
    const char *expected = NULL;
    switch (parameter->type) {
    case WF_ARG_WHOLE:
        expected = wf_parse_integer(value, &whole) && whole >= 0 ? NULL : "a whole number from 0";
        break;
    case WF_ARG_POSITIVE:
        expected = wf_parse_integer(value, &whole) && whole >= 1 ? NULL : "a whole number from 1";
        break;
    case WF_ARG_REAL:
        expected =
            wf_parse_real(value, &real) && isfinite(real) && real >= 0 ? NULL : "a number from 0";
        break;
    case WF_ARG_PATH:
    case WF_ARG_DATA:
        expected = value[0] ? NULL : "a file's name";
        break;
    default:
        break;
    }
    return !expected ||
           wf_fail(err, "%s takes %s, but found '%.200s'", parameter->name, expected, value);
}

static bool take_flag_value(parser *p, const wf_parameter *flag, const char *word,
                            const char **slot, wf_error *err)
{
    const char *equals = strchr(word, '=');
    if (flag->type == WF_ARG_SWITCH) {
        *slot = "";
        return !equals || wf_fail(err, "%s takes no value", flag->name);
    }
    if (*slot)
        return wf_fail(err, "%s is given twice%s", flag->name,
                       flag->type == WF_ARG_SETTINGS ? "; join the settings with commas" : "");
    if (equals)
        *slot = equals + 1;
    else if (p->next < p->count && !(is_flag(p->words[p->next]) && p->words[p->next][1] == '-'))
        *slot = p->words[p->next++];
    else
        return wf_fail(err, "%s needs a value: %s %s", flag->name, flag->name, flag->value);
    return check_value(flag, *slot, err);
}

static bool fail_unknown_flag(const wf_command *command, const char *name, wf_error *err)
{
    wf_suggestion suggestion = {.unknown = name};
    for (int i = 0; i < wf_parameter_count(command); i++)
        if (wf_parameter_is_flag(&command->parameters[i]))
            wf_suggestion_offer(&suggestion, command->parameters[i].name);
    for (int i = 0; i < COMMON_FLAGS; i++)
        wf_suggestion_offer(&suggestion, wf_common_flags[i].name);
    return wf_suggestion_fail(&suggestion, "flag", err);
}

/* The parameter that the next positional word would fill, or -1. */
static int next_positional(const wf_arguments *arguments)
{
    for (int i = 0; i < wf_parameter_count(arguments->command); i++) {
        const wf_parameter *parameter = &arguments->command->parameters[i];
        if (!wf_parameter_is_flag(parameter) &&
            (!arguments->values[i] || parameter->type == WF_ARG_REST))
            return i;
    }
    return -1;
}

static bool take_positional(wf_arguments *arguments, const char *word, wf_error *err)
{
    const int index = next_positional(arguments);
    if (index < 0)
        return wf_fail(err, "'%.200s' is one word too many; quote a value that has spaces", word);
    const wf_parameter *parameter = &arguments->command->parameters[index];
    if (parameter->type == WF_ARG_REST)
        arguments->rest[arguments->rest_count++] = word;
    if (!arguments->values[index])
        arguments->values[index] = word;
    return check_value(parameter, word, err);
}

static bool take_flag(parser *p, const char *word, wf_error *err)
{
    const wf_command *command = p->arguments.command;
    const wf_phrase name = flag_name(word);
    const int own = find_parameter(command->parameters, wf_parameter_count(command), name.text);
    if (own >= 0)
        return take_flag_value(p, &command->parameters[own], word, &p->arguments.values[own], err);

    /* A script may have a --help of its own. */
    const int positional = next_positional(&p->arguments);
    const bool in_rest = positional >= 0 && command->parameters[positional].type == WF_ARG_REST &&
                         !command->parameters[positional].refuses_flags;
    const int common = find_parameter(wf_common_flags, COMMON_FLAGS, name.text);
    if (common == PLUGIN) {
        const char *path = NULL;
        return take_flag_value(p, &wf_common_flags[PLUGIN], word, &path, err) &&
               wf_list_add(&p->plugins, path, err);
    }
    if (common == DB || (common >= 0 && !in_rest))
        return take_flag_value(p, &wf_common_flags[common], word, &p->common[common], err);
    return in_rest ? take_positional(&p->arguments, word, err)
                   : fail_unknown_flag(command, name.text, err);
}

static bool check_required(const wf_arguments *arguments, wf_error *err)
{
    for (int i = 0; i < wf_parameter_count(arguments->command); i++) {
        const wf_parameter *parameter = &arguments->command->parameters[i];
        if (parameter->required && !arguments->values[i])
            return wf_fail(err, "%s needs %s%s%s: %s", arguments->command->name, parameter->name,
                           parameter->value ? " " : "", parameter->value ? parameter->value : "",
                           parameter->help);
    }
    return true;
}

static bool parse(parser *p, wf_error *err)
{
    while (p->next < p->count) {
        const int at = p->next++;
        const char *word = p->words[at];
        if (at == p->command_at)
            continue;
        if (!p->flags_ended && wf_same(word, "--"))
            p->flags_ended = true;
        else if (!(!p->flags_ended && is_flag(word) ? take_flag(p, word, err)
                                                    : take_positional(&p->arguments, word, err)))
            return false;
    }
    return p->common[HELP] || p->common[VERSION] || check_required(&p->arguments, err);
}

static bool run_handler(wf_session *session, const wf_arguments *arguments, wf_error *err)
{
    const bool before = session->run_is_result;
    session->run_is_result = arguments->command->result_is_run;
    const bool ok = arguments->command->run(session, arguments, err);
    session->run_is_result = before;
    return ok;
}

/* --db holds for one command, so that `:runs --db other.db` leaves the prompt's store as it was. */
static bool run_on_store(wf_session *session, const char *path, const wf_arguments *arguments,
                         wf_error *err)
{
    wf_store *other = wf_store_open(path, err);
    if (!other)
        return false;
    wf_store *usual = session->store;
    const bool path_given = session->path_given;
    session->store = other;
    session->path_given = true;
    const bool ok = run_handler(session, arguments, err);
    wf_jobs_stop_all(session);
    session->store = usual;
    session->path_given = path_given;
    wf_store_close(other);
    return ok;
}

static bool dispatch(wf_session *session, const parser *p, wf_error *err)
{
    const wf_command *command = p->arguments.command;
    for (int64_t i = 0; i < p->plugins.count; i++)
        if (!wf_session_load_plugins(session, p->plugins.items[i], NULL, err))
            return false;
    if (p->common[HELP])
        return wf_print_help(session, p->command_at < p->count ? command : NULL, err);
    if (p->common[VERSION])
        return wf_print_versions(err);
    if (command->shell_only && session->lua)
        return wf_fail_as(err, WF_BAD_USAGE,
                          "'%s' works from the shell, not at the prompt or in a script",
                          command->name);
    if (command->prompt_only && !session->prompt)
        return wf_fail_as(err, WF_BAD_USAGE, "'%s' works at the prompt: start `weft`, and type :%s",
                          command->name, command->name);
    return p->common[DB] ? run_on_store(session, p->common[DB], &p->arguments, err)
                         : run_handler(session, &p->arguments, err);
}

bool wf_command_run(wf_session *session, int count, const char *const *words, wf_error *err)
{
    parser p = {.words = words, .count = count, .command_at = wf_find_command_word(count, words)};
    const bool named = p.command_at < count;
    p.arguments.command = wf_command_find(named ? words[p.command_at] : "prompt", err);
    p.arguments.rest = p.arguments.command ? wf_alloc_array(count, sizeof *words, err) : NULL;
    if (!p.arguments.rest)
        return false;
    bool ok = parse(&p, err);
    if (ok) {
        ok = dispatch(session, &p, err);
    } else {
        err->status = WF_BAD_USAGE;
        wf_error_append(err, " (see %shelp%s%s)", wf_session_prefix(session), named ? " " : "",
                        named ? words[p.command_at] : "");
    }
    free(p.plugins.items);
    free(p.arguments.rest);
    return ok;
}

const char *wf_argument_text(const wf_arguments *arguments, const char *name)
{
    const wf_command *command = arguments->command;
    const int index = find_parameter(command->parameters, wf_parameter_count(command), name);
    assert(index >= 0);
    return arguments->values[index];
}

bool wf_argument_given(const wf_arguments *arguments, const char *name)
{
    return wf_argument_text(arguments, name) != NULL;
}

int64_t wf_argument_integer(const wf_arguments *arguments, const char *name, int64_t otherwise)
{
    const char *text = wf_argument_text(arguments, name);
    int64_t value = 0;
    return text && wf_parse_integer(text, &value) ? value : otherwise;
}

double wf_argument_real(const wf_arguments *arguments, const char *name, double otherwise)
{
    const char *text = wf_argument_text(arguments, name);
    double value = 0;
    return text && wf_parse_real(text, &value) ? value : otherwise;
}

wf_arrangement wf_argument_arrangement(const wf_session *session, const wf_arguments *arguments)
{
    wf_arrangement asked = wf_session_arrangement(session);
    const wf_parameter *parameters = arguments->command->parameters;
    for (int i = 0; i < wf_parameter_count(arguments->command); i++)
        if (parameters[i].type == WF_ARG_ARRANGEMENT)
            *wf_arrangement_slot(&asked, wf_option_of_flag(parameters[i].name)) =
                arguments->values[i];
    return asked;
}

bool wf_argument_run(wf_session *session, const wf_arguments *arguments, int64_t *id, wf_error *err)
{
    return wf_store_find_run(session->store, wf_argument_text(arguments, "RUN"), id, err);
}
