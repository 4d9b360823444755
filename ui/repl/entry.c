#include "ui/repl/entry.h"

#include "src/base/names.h"
#include "ui/commands/rows.h"
#include "ui/lua/tokens.h"

static const char blanks[] = " \t\r";

static const char *skip_blanks(const char *text)
{
    return text + strspn(text, blanks);
}

/* Two colons start a label. */
static bool is_lua(const char *line)
{
    line = skip_blanks(line);
    return line[0] != '?' && (line[0] != ':' || line[1] == ':');
}

/* Where the Lua of an entry starts: at once, or after a command such as :time. NULL without any. */
static const char *find_code(const char *entry)
{
    if (is_lua(entry))
        return entry;
    const char *mark = skip_blanks(entry);
    const size_t length = strcspn(mark + 1, " \t\r\n");
    wf_error ignored;
    const wf_command *command =
        wf_command_find(wf_format("%.*s", (int)length, mark + 1).text, &ignored);
    const wf_parameter *rest = command && *mark == ':' ? wf_line_parameter(command) : NULL;
    return rest && rest->type == WF_ARG_CODE ? mark + 1 + length : NULL;
}

/* Whether a token that starts a line goes on with the entry before it, which has `indent` blanks.
 * What could also start an entry does so unless it is indented further. */
static bool continues(wf_token t, size_t indent)
{
    size_t own_indent = 0;
    while (t.kind != WF_TOKEN_END && strchr(blanks, *(t.start - own_indent - 1)))
        own_indent++;
    if (wf_token_is(t, "and") || wf_token_is(t, "or"))
        return true;
    if (t.kind != WF_TOKEN_SYMBOL || wf_token_is(t, "::") || strchr("?#;", *t.start))
        return false;
    if (wf_token_is(t, ":") && strchr("({", *wf_token_at(t.end).end) && *wf_token_at(t.end).end)
        return true;
    return own_indent > indent || !strchr(":-~({[.", *t.start) || wf_token_is(t, "..") ||
           strncmp(t.start, "- ", 2) == 0 || strncmp(t.start, "~=", 2) == 0;
}

void wf_entries_add(wf_entries *entries, const char *lines)
{
    const size_t length = strlen(lines);
    wf_text_add(&entries->input, "%s%s", lines, length && lines[length - 1] == '\n' ? "" : "\n");
}

void wf_entries_insert(wf_entries *entries, const char *lines)
{
    wf_text rest = {0};
    wf_text_add(&rest, "%s", wf_entries_rest(entries));
    wf_entries_drop(entries);
    wf_entries_add(entries, lines);
    wf_text_add(&entries->input, "%s", wf_text_string(&rest));
    entries->input.failed |= rest.failed;
    wf_text_clear(&rest);
}

const char *wf_entries_rest(const wf_entries *entries)
{
    return wf_text_string(&entries->input) + entries->taken;
}

void wf_entries_drop(wf_entries *entries)
{
    if (entries->input.bytes)
        entries->input.bytes[entries->taken] = '\0';
    entries->input.length = entries->taken;
}

const char *wf_entries_line(const wf_entries *entries, int64_t number)
{
    if (number < 1 || number > entries->lines)
        return NULL;
    const char *line = wf_text_string(&entries->input);
    while (--number > 0)
        line += strcspn(line, "\n") + 1;
    return line;
}

void wf_entries_clear(wf_entries *entries)
{
    wf_text_clear(&entries->input);
    wf_text_clear(&entries->entry);
}

/* The compiler has the last word, but is asked only where the tokens allow an end: asking at every
 * line of a long table would take quadratic time. */
bool wf_entries_next(wf_entries *entries, bool all)
{
    const char *const start = wf_entries_rest(entries);
    const char *const code = find_code(start);
    const char *next = start;
    wf_token ahead = wf_token_at(code ? code : "");
    const char *read_to = start; /* the end of the tokens before `ahead` */
    int depth = 0;
    int64_t lines = 0;
    bool whole = false;
    wf_text_clear(&entries->entry);
    while (*next && !whole) {
        const size_t length = strcspn(next, "\n");
        wf_text_add(&entries->entry, "%s%.*s", lines++ ? "\n" : "", (int)length, next);
        next += length + (next[length] != '\0');
        for (; ahead.kind != WF_TOKEN_END && ahead.start < next; ahead = wf_token_at(ahead.end)) {
            depth += wf_token_nesting(ahead);
            read_to = ahead.end;
        }
        const bool goes_on =
            *next && (depth > 0 || read_to > next ||
                      (read_to > start && continues(ahead, strspn(start, blanks))));
        whole = !code || entries->entry.failed ||
                (!goes_on && !wf_lua_is_unfinished(entries->L, wf_text_string(&entries->entry) +
                                                                   (code - start)));
    }
    if (!whole && !(all && lines > 0))
        return false;
    entries->taken += next - start;
    entries->lines += lines;
    entries->entry_lines = lines;
    return true;
}

static bool is_word(const char *text, const char *word)
{
    return strncmp(text, word, strlen(word)) == 0 && !*skip_blanks(text + strlen(word));
}

bool wf_entry_is_exit(const wf_entries *entries)
{
    const char *text = skip_blanks(wf_text_string(&entries->entry));
    text += text[0] == ':';
    return is_word(text, "exit") || is_word(text, "quit") || is_word(text, "exit()") ||
           is_word(text, "quit()");
}

bool wf_entry_is_lua(const wf_entries *entries)
{
    return is_lua(wf_text_string(&entries->entry));
}

wf_lua_chunk wf_entry_chunk(const wf_entries *entries)
{
    return (wf_lua_chunk){
        .name = entries->name,
        .code = wf_text_string(&entries->entry),
        .lines_before = entries->lines - entries->entry_lines,
        .echo = true,
        .is_entry = true,
    };
}

bool wf_entry_check(const wf_entries *entries, wf_error *err)
{
    const wf_lua_chunk chunk = wf_entry_chunk(entries);
    return !wf_entry_is_lua(entries) || wf_lua_check_chunk(entries->L, &chunk, err);
}
