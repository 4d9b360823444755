#include "ui/repl/script.h"

#include "src/data/encoding.h"
#include "ui/commands/rows.h"
#include "ui/lua/tokens.h"
#include "ui/repl/prompt.h"
#include "ui/viewer/viewer.h"

bool wf_script_run(wf_session *session, const wf_lua_chunk *chunk, wf_error *err)
{
    lua_State *own = session->lua ? NULL : wf_lua_open(session, err);
    wf_session_add_source(session, chunk->code);
    const bool ok = session->lua && wf_lua_run_chunk(session->lua, chunk, err);
    if (ok && own)
        wf_viewer_wait(); /* Its windows would close with the process. */
    wf_lua_close(own);
    return ok;
}

/* Standard input */

static bool has_tokens(const wf_entries *entries)
{
    return wf_entry_is_lua(entries) &&
           wf_token_at(wf_text_string(&entries->entry)).kind != WF_TOKEN_END;
}

/* Sets `last_line` to where the last entry of Lua ends. */
static bool check_entries(const wf_prompt *prompt, const char *input, int64_t *last_line,
                          wf_error *err)
{
    wf_entries entries = {.L = prompt->entries.L, .name = prompt->entries.name};
    wf_entries_add(&entries, input);
    bool ok = true;
    while (ok && wf_entries_next(&entries, true) && !wf_entry_is_exit(&entries)) {
        ok = wf_entry_check(&entries, err);
        *last_line = has_tokens(&entries) ? entries.lines : *last_line;
    }
    wf_entries_clear(&entries);
    return ok;
}

static bool run_entries(wf_prompt *prompt, int64_t last_line, wf_error *err)
{
    wf_entries *entries = &prompt->entries;
    while (wf_entries_next(entries, true) && !wf_entry_is_exit(entries)) {
        prompt->as_script = entries->lines != last_line;
        if (!wf_prompt_run_entry(prompt, err))
            return false;
        if (has_tokens(entries) && wf_lua_last_outcome(entries->L).returned)
            break;
    }
    return true;
}

bool wf_script_run_input(wf_session *session, wf_error *err)
{
    wf_text input = {0};
    wf_prompt prompt;
    int64_t last_line = 0;
    bool ok = wf_prompt_open(&prompt, session, false, err) &&
              wf_text_file_read(NULL, &input, err) &&
              check_entries(&prompt, wf_text_string(&input), &last_line, err);
    wf_entries_add(&prompt.entries, wf_text_string(&input));
    ok = ok && run_entries(&prompt, last_line, err);
    if (ok)
        wf_viewer_wait();
    wf_prompt_close(&prompt);
    wf_text_clear(&input);
    return ok;
}

/* The commands */

static bool run_file(wf_session *session, const wf_arguments *arguments, wf_error *err)
{
    wf_text code = {0};
    wf_lua_chunk chunk = {
        .name = wf_argument_text(arguments, "FILE"),
        .arguments = arguments->rest,
        .argument_count = arguments->rest_count,
    };
    bool ok = wf_text_file_read(chunk.name, &code, err);
    chunk.code = wf_text_string(&code);
    ok = ok && wf_script_run(session, &chunk, err);
    wf_text_clear(&code);
    return ok;
}

static bool run_code(wf_session *session, const wf_arguments *arguments, wf_error *err)
{
    const wf_lua_chunk chunk = {
        .name = "-e",
        .code = wf_argument_text(arguments, "CODE"),
        .echo = true,
        .arguments = arguments->rest,
        .argument_count = arguments->rest_count,
    };
    return wf_script_run(session, &chunk, err);
}

const wf_command wf_command_run_file = {
    .name = "run",
    .help = "run a Lua script",
    .details = "It stops at the first error. At the prompt, the globals that it sets stay.",
    .example = "run model.lua 500",
    .parameters =
        {
            {"FILE", WF_ARG_PATH, NULL, "the script", .required = true},
            {"ARG", WF_ARG_REST, NULL, "its arguments: arg[1], arg[2] and so on"},
        },
    .run = run_file,
};

const wf_command wf_command_run_code = {
    .name = "-e",
    .help = "run Lua code, and print its value if it is an expression",
    .example = "-e 'tensor({1, 2, 3}, \"i\"):mean()'",
    .shell_only = true,
    .parameters =
        {
            {"CODE", WF_ARG_TEXT, NULL, "an expression, or statements", .required = true},
            {"ARG", WF_ARG_REST, NULL, "its arguments: arg[1], arg[2] and so on"},
        },
    .run = run_code,
};
