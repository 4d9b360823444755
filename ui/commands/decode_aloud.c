/* Decoding for someone who watches: one text as it comes. */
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
    wf_decoded_clear(&job->decoded);
    const double start = wf_seconds();
    bool ok = wf_decode(&decoding, &job->decoded, err);
    job->seconds = wf_seconds() - start;
    for (int64_t i = 0; ok && i < job->decoded.outputs[0].count; i++) {
        if (i > 0) {
            ok = job->plan.translates || emit(&p, "\n", 1, err);
            p.prompt = shown;
        }
        ok = ok && finish_output(&job->plan, &p, &job->decoded.outputs[0].items[i], err);
    }
    if (p.line_open)
        emit(&p, "\n", 1, &(wf_error){0});
    return ok;
}
