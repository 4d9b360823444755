/* Decoding for someone who watches: one text as it comes, and the interactive loop. */
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "src/base/system.h"
#include "ui/commands/decoding.h"
#include "ui/commands/output.h"
#include "ui/commands/progress.h"

typedef struct {
    const char *prompt; /* is shown with the first bytes that follow, so a refusal prints nothing */
    bool line_open;
} printer;

static bool emit(void *context, const char *bytes, int64_t count, wf_error *err)
{
    printer *p = context;
    wf_text out = {0};
    wf_text_add_safe(&out, p->prompt, (int64_t)strlen(p->prompt));
    wf_text_add_safe(&out, bytes, count);
    if (out.length > 0)
        p->line_open = out.bytes[out.length - 1] != '\n';
    p->prompt = "";
    return wf_print(&out, err);
}

/* Only a single output has been printed already. */
static bool finish_output(const wf_decode_plan *plan, printer *p, const wf_output *output,
                          wf_error *err)
{
    const int64_t unseen = plan->outputs > 1 ? output->text.length : 0;
    const wf_phrase score = wf_format("\t%.2f", output->score);
    if (!emit(p, wf_text_string(&output->text), unseen, err) ||
        (plan->scores && !emit(p, score.text, (int64_t)strlen(score.text), err)))
        return false;
    return (!p->line_open && output->text.length > 0) || emit(p, "\n", 1, err);
}

bool wf_decode_aloud(wf_decode_job *job, const char *text, wf_error *err)
{
    const char *shown = job->plan.translates || job->plan.ids ? "" : text;
    printer p = {shown};
    wf_decoding decoding = wf_decode_job_describe(job);
    decoding.inputs = &text;
    decoding.count = 1;
    decoding.watcher = wf_terminal_notes();
    decoding.emit = emit;
    decoding.context = &p;
    wf_decoded decoded = {0};
    bool ok = wf_decode(&decoding, &decoded, err);
    for (int64_t i = 0; ok && i < decoded.outputs[0].count; i++) {
        if (i > 0) {
            ok = job->plan.translates || emit(&p, "\n", 1, err);
            p.prompt = shown;
        }
        ok = ok && finish_output(&job->plan, &p, &decoded.outputs[0].items[i], err);
    }
    if (p.line_open)
        emit(&p, "\n", 1, &(wf_error){0});
    wf_decoded_clear(&decoded);
    return ok;
}

/* Byte by byte, since what follows may be meant for another reader. Sets `ended` after the last. */
static bool read_line(wf_text *line, bool *ended, wf_error *err)
{
    wf_text_clear(line);
    char byte = '\0';
    while (byte != '\n' && !*ended) {
        if (wf_interrupt_requested())
            return wf_fail_as(err, WF_INTERRUPTED, "interrupted");
        const ssize_t count = read(STDIN_FILENO, &byte, 1);
        if (count < 0 && errno != EINTR)
            return wf_fail(err, "cannot read standard input: %s", strerror(errno));
        *ended = count == 0;
        if (count > 0 && byte != '\n' && byte != '\r' && byte != '\0')
            wf_text_add_bytes(line, &byte, 1);
    }
    return true;
}

/* Nothing changes unless the options then fit together. An empty string drops them all. */
static bool change_options(wf_decode_job *job, const char *overrides, wf_error *err)
{
    wf_decode_options options = {0};
    wf_decode_plan plan;
    if ((*overrides && !wf_decode_options_copy(&options, &job->options, err)) ||
        !wf_decode_options_set(&options, overrides, err) ||
        !wf_plan_for_model(job->model.graph, job->model.vocab, &options, &plan, err)) {
        wf_decode_options_clear(&options);
        return false;
    }
    wf_decode_options_clear(&job->options);
    job->options = options;
    job->plan = plan;
    return true;
}

static bool obey(wf_decode_job *job, const char *line, wf_error *err)
{
    const char *length = job->plan.translates ? "extra_length" : "length";
    if (*line == ':')
        return change_options(job, line + 1, err);
    if (strncmp(line, "ns=", 3) == 0)
        return change_options(job, wf_format("outputs%s", line + 2).text, err);
    if (strncmp(line, "dl=", 3) == 0)
        return change_options(job, wf_format("%s%s", length, line + 2).text, err);
    return wf_decode_aloud(job, line, err);
}

/* A bad line, or Ctrl-C at a terminal, ends only that line. */
static bool can_go_on(bool at_terminal, wf_error *err)
{
    if (err->status == WF_INTERRUPTED && at_terminal)
        wf_interrupt_set(false);
    else if (err->status == WF_BAD_USAGE)
        wf_print_error("%s", err->message);
    else
        return false;
    *err = (wf_error){0};
    return true;
}

bool wf_decode_interactively(wf_decode_job *job, wf_error *err)
{
    const bool at_terminal = isatty(STDIN_FILENO);
    if (at_terminal)
        wf_print_note("type a text to %s; :beam=2,length=50 sets options, : resets them, q leaves",
                      job->plan.translates ? "translate" : "continue");
    wf_text line = {0};
    bool ended = false;
    bool ok = true;
    while (ok && !ended) {
        if (at_terminal)
            fputs("» ", stderr);
        ok = read_line(&line, &ended, err);
        const char *text = wf_text_string(&line);
        if (at_terminal && (!ok || ended))
            fputs("\n", stderr);
        if (!ok || wf_same(text, "q") || (ended && !*text))
            break;
        ok = obey(job, text, err) || can_go_on(at_terminal, err);
    }
    wf_text_clear(&line);
    return ok;
}
