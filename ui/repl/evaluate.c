/* Running one entry, and remembering it. */
#include <stdlib.h>

#include "storage/catalog.h"
#include "ui/commands/command.h"
#include "ui/lua/help.h"
#include "ui/repl/prompt.h"

bool wf_prompt_open(wf_prompt *prompt, wf_session *session, bool at_terminal, wf_error *err)
{
    *prompt = (wf_prompt){
        .session = session,
        .entries = {.L = wf_lua_open(session, err), .name = at_terminal ? "prompt" : "stdin"},
        .at_terminal = at_terminal,
    };
    session->prompt = prompt;
    session->at_prompt = true;
    return prompt->entries.L != NULL;
}

void wf_prompt_close(wf_prompt *prompt)
{
    prompt->session->prompt = NULL;
    prompt->session->at_prompt = false;
    wf_lua_close(prompt->entries.L);
    wf_entries_clear(&prompt->entries);
    for (int64_t i = 0; i < prompt->kept.count; i++)
        free(prompt->kept.items[i].text);
    free(prompt->kept.items);
    wf_text_clear(&prompt->last_code);
    wf_text_clear(&prompt->saved_path);
    wf_text_clear(&prompt->offer);
}

static bool keep(wf_prompt *prompt, const char *text, wf_kept_entry entry, wf_error *err)
{
    if (!wf_reserve(&prompt->kept.items, &prompt->kept.capacity, prompt->kept.count + 1,
                    sizeof entry, err))
        return false;
    entry.text = wf_copy_string(text, err);
    if (entry.text)
        prompt->kept.items[prompt->kept.count++] = entry;
    return entry.text != NULL;
}

bool wf_prompt_run_code(wf_prompt *prompt, const char *code, wf_error *err)
{
    wf_lua_chunk chunk = wf_entry_chunk(&prompt->entries);
    chunk.code = code;
    chunk.announces = prompt->at_terminal;
    chunk.as_script = prompt->as_script;
    wf_text_clear(&prompt->last_code);
    wf_text_add(&prompt->last_code, "%s\n", code);
    if (!wf_lua_run_chunk(prompt->entries.L, &chunk, err))
        return false;
    const wf_lua_outcome outcome = wf_lua_last_outcome(prompt->entries.L);
    wf_kept_entry entry = {.kind = WF_KEPT_STATEMENTS};
    if (outcome.is_expression && outcome.has_values)
        entry.kind = outcome.printed ? WF_KEPT_SHOWN_VALUE : WF_KEPT_VALUE;
    return keep(prompt, code, entry, err);
}

/* A command that runs Lua has kept that instead. */
static bool run_command(wf_prompt *prompt, const char *line, wf_error *err)
{
    const int64_t kept = prompt->kept.count;
    return wf_command_run_line(prompt->session, line, err) &&
           (prompt->kept.count > kept ||
            keep(prompt, line, (wf_kept_entry){.kind = WF_KEPT_COMMAND}, err));
}

static bool run_entry(wf_prompt *prompt, wf_error *err)
{
    const wf_entries *entries = &prompt->entries;
    if (entries->entry.failed || entries->input.failed)
        return wf_fail(err, "there is not enough memory for the input");
    const char *text = wf_text_string(&entries->entry);
    const char *start = text + strspn(text, " \t\r");
    if (!*start)
        return true;
    if (wf_entry_is_lua(entries)) {
        wf_session_add_source(prompt->session, text);
        return wf_prompt_run_code(prompt, text, err);
    }
    if (*start == '?') {
        start += strspn(start, "? \t");
        const wf_phrase topic = wf_format("%.*s", (int)strcspn(start, "({ \t\r"), start);
        return wf_print_topic(prompt->session, topic.text[0] ? topic.text : "prompt", err);
    }
    wf_session_add_source(prompt->session, text);
    return run_command(prompt, start + 1, err);
}

bool wf_prompt_run_entry(wf_prompt *prompt, wf_error *err)
{
    const bool ok = run_entry(prompt, err);
    wf_store_settle(prompt->session->store);
    return ok;
}
