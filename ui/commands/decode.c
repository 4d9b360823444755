#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "src/models/train.h"
#include "ui/commands/output.h"
#include "ui/commands/rows.h"

/* Prints bytes as they come, holding back those of a character that is not whole yet. */
typedef struct {
    wf_text waiting;
    bool line_open;
    wf_error failure;
} printer;

static int64_t whole_characters(const wf_text *text)
{
    for (int64_t back = 1; back <= 3 && back <= text->length; back++) {
        const unsigned char byte = (unsigned char)text->bytes[text->length - back];
        const int needed = byte >= 0xf0 ? 4 : byte >= 0xe0 ? 3 : 2;
        if (byte >= 0xc0 || (byte == '\r' && back == 1)) /* A newline may follow that one. */
            return back < needed ? text->length - back : text->length;
    }
    return text->length;
}

static void print_waiting(printer *p, int64_t count)
{
    if (count == 0)
        return;
    wf_text out = {0};
    wf_text_add_safe(&out, p->waiting.bytes, count);
    p->line_open = p->waiting.bytes[count - 1] != '\n';
    p->waiting.length -= count;
    memmove(p->waiting.bytes, p->waiting.bytes + count, (size_t)p->waiting.length + 1);
    wf_print(&out, &p->failure);
}

static void emit(void *context, const char *bytes, int64_t count)
{
    printer *p = context;
    wf_text_add_bytes(&p->waiting, bytes, count);
    print_waiting(p, whole_characters(&p->waiting));
}

/* The prompt is shown with the first bytes that follow it, so a refusal prints nothing. */
static bool print_continuation(const wf_loaded_run *run, wf_decoding decoding, wf_error *err)
{
    printer p = {0};
    wf_text_add(&p.waiting, "%s", decoding.prompt);
    decoding.emit = emit;
    decoding.context = &p;
    const bool ok = wf_train_decode(&run->recipe, &run->checkpoint, &decoding, err);
    if (ok)
        print_waiting(&p, p.waiting.length);
    wf_text_clear(&p.waiting);
    if (p.line_open)
        emit(&p, "\n", 1);
    wf_text_clear(&p.waiting);
    if (ok && p.failure.status != WF_OK)
        *err = p.failure;
    return ok && p.failure.status == WF_OK;
}

/* For free(). */
static char *read_prompt(const char *path, wf_error *err)
{
    FILE *file = fopen(path, "rbe");
    wf_text text = {0};
    char piece[4096];
    bool is_text = true;
    while (file && is_text && !feof(file) && !ferror(file) && !text.failed) {
        const size_t count = fread(piece, 1, sizeof piece, file);
        is_text = !memchr(piece, '\0', count);
        wf_text_add_bytes(&text, piece, (int64_t)count);
    }
    char *prompt = NULL;
    if (!file || ferror(file))
        wf_error_set(err, WF_FAILED, "cannot read the prompt from '%s': %s", path, strerror(errno));
    else if (!is_text)
        wf_error_set(err, WF_FAILED, "'%s' holds a zero byte; a prompt must be text in UTF-8",
                     path);
    else
        prompt = wf_text_take(&text, err);
    wf_text_clear(&text);
    if (file)
        fclose(file);
    return prompt;
}

static bool decode(wf_session *session, const wf_arguments *arguments, wf_error *err)
{
    const char *typed = wf_argument_text(arguments, "--prompt");
    const char *path = wf_argument_text(arguments, "--from");
    if (typed && path)
        return wf_fail_as(err, WF_BAD_USAGE, "give the prompt with --prompt or --from, not both");
    char *prompt = path ? read_prompt(path, err) : wf_copy_string(typed ? typed : "", err);

    wf_decoding decoding = WF_DECODING_DEFAULTS;
    decoding.prompt = prompt;
    decoding.length = wf_argument_integer(arguments, "--length", decoding.length);
    decoding.temperature = wf_argument_real(arguments, "--temperature", decoding.temperature);
    decoding.seed = (uint64_t)wf_argument_integer(arguments, "--seed", 0);

    int64_t id = 0;
    wf_loaded_run run = {0};
    const bool ok = prompt && wf_argument_run(session, arguments, &id, err) &&
                    wf_session_load(session, id, &run, err) &&
                    print_continuation(&run, decoding, err);
    wf_loaded_run_clear(&run);
    free(prompt);
    return ok;
}

const wf_command wf_command_decode = {
    .name = "decode",
    .help = "continue a text with a trained language model",
    .details = "It prints the prompt and what follows, from the run's latest checkpoint, or\n"
               "from its weights now if it is in the prompt's background.",
    .example = "decode last --prompt ROMEO: --temperature 0.7",
    .parameters =
        {
            WF_PARAMETER_RUN,
            {"--prompt", WF_ARG_TEXT, "TEXT", "the text to continue"},
            {"--from", WF_ARG_PATH, "FILE", "a file that holds the text to continue"},
            {"--length", WF_ARG_POSITIVE, "N", "bytes to write (400)"},
            {"--temperature", WF_ARG_REAL, "T", "higher is wilder, and 0 is greedy (0.8)"},
            {"--seed", WF_ARG_WHOLE, "N", "another seed gives another text (0)"},
        },
    .run = decode,
};
