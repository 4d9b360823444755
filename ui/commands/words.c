/* Between a line and its words, by the quoting rules of a shell. */
#include <ctype.h>
#include <stdlib.h>

#include "ui/commands/rows.h"

static bool needs_quotes(const char *word)
{
    for (const char *c = word; *c; c++)
        if (!isalnum((unsigned char)*c) && !strchr("-_./:,=+@%", *c))
            return true;
    return !word[0];
}

void wf_text_add_words(wf_text *out, int count, const char *const *words)
{
    for (int i = 0; i < count; i++) {
        const char *quote = needs_quotes(words[i]) ? "'" : "";
        wf_text_add(out, " %s", quote);
        for (const char *c = words[i]; *c; c++)
            wf_text_add(out, *c == '\'' ? "'\\%c'" : "%c", *c);
        wf_text_add(out, "%s", quote);
    }
}

bool wf_copy_word(const char **line, char **word, wf_error *err)
{
    char quote = '\0';
    const char *c = *line;
    for (; *c && (quote || !isspace((unsigned char)*c)); c++) {
        const bool escapes =
            *c == '\\' && c[1] && (!quote || (quote == '"' && strchr("\"\\", c[1])));
        if (escapes)
            *(*word)++ = *++c;
        else if (*c == quote)
            quote = '\0';
        else if (!quote && (*c == '"' || *c == '\''))
            quote = *c;
        else
            *(*word)++ = *c;
    }
    *(*word)++ = '\0';
    *line = c;
    return !quote || wf_fail_as(err, WF_BAD_USAGE, "a %c is opened but never closed", quote);
}

static const char blanks[] = " \t\r\n";

/* The command's flag that the text starts with, or NULL. */
static const wf_parameter *flag_at(const wf_command *command, const char *text)
{
    const wf_phrase word = wf_format("%.*s", (int)strcspn(text, " \t\r\n="), text);
    for (int i = 0; i < wf_parameter_count(command); i++)
        if (word.text[0] == '-' && wf_same(command->parameters[i].name, word.text))
            return &command->parameters[i];
    for (const wf_parameter *flag = wf_common_flags; flag->name; flag++)
        if (wf_same(flag->name, word.text))
            return flag;
    return NULL;
}

/* Whether the text, which follows the word `before`, is the command's rest of the line. Quotes
 * around a line still work, as they do in the shell. */
static bool starts_line(const wf_command *command, const char *before, const char *text)
{
    const wf_parameter *parameter = command ? wf_line_parameter(command) : NULL;
    if (!parameter || flag_at(command, text))
        return false;
    const wf_parameter *flag = flag_at(command, before);
    if (flag && flag->type != WF_ARG_SWITCH && !strchr(before, '='))
        return false;
    return parameter->type == WF_ARG_CODE || (*text != '"' && *text != '\'');
}

/* Copies the text as it is, up to any flag of the command's that is outside quotes. */
static void copy_line(const wf_command *command, const char **line, char **word)
{
    char quote = '\0';
    const char *c = *line;
    for (; *c && (quote || *c != ' ' || !flag_at(command, c + 1)); c++) {
        if (*c == quote)
            quote = '\0';
        else if (!quote && (*c == '"' || *c == '\''))
            quote = *c;
        *(*word)++ = *c;
    }
    *(*word)++ = '\0';
    *line = c;
}

bool wf_command_run_line(wf_session *session, const char *line, wf_error *err)
{
    const int64_t room = (int64_t)strlen(line) + 1;
    char *letters = wf_alloc_array(room, 1, err);
    const char **words = letters ? wf_alloc_array(room, sizeof *words, err) : NULL;
    bool ok = words != NULL;
    int count = 0;
    wf_error ignored;
    char *next = letters;
    for (line += strspn(line, blanks); ok && *line; line += strspn(line, blanks)) {
        const wf_command *command = count > 0 ? wf_command_find(words[0], &ignored) : NULL;
        words[count] = next;
        if (command && starts_line(command, words[count - 1], line))
            copy_line(command, &line, &next);
        else
            ok = wf_copy_word(&line, &next, err);
        count++;
    }
    if (ok && count == 0)
        words[count++] = "help";
    ok = ok && wf_command_run(session, count, words, err);
    free(words);
    free(letters);
    return ok;
}
