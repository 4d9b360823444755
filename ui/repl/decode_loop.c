/* `decode --interactive` on a model of text: each line is decoded, or changes the options. */
#include "ui/commands/decoding.h"
#include "ui/commands/progress.h"
#include "ui/repl/answer.h"

static bool check_plan(const wf_decode_plan *plan, wf_error *err)
{
    if (plan->files.to || plan->files.reference)
        return wf_fail_as(err, WF_BAD_USAGE, "the interactive loop reads and writes no files");
    return wf_decode_check_single(plan, err);
}

/* Only of the new options, as the others have been warned of. */
static void warn_of(const char *overrides)
{
    wf_decode_options options = {0};
    if (wf_decode_options_set(&options, overrides, &(wf_error){0}))
        wf_decode_options_warn(&options, wf_terminal_notes());
    wf_decode_options_clear(&options);
}

/* Nothing changes unless the options then fit together. An empty string drops them all. */
static bool change_options(wf_decode_job *job, const char *overrides, wf_error *err)
{
    wf_decode_options options = {0};
    wf_decode_plan plan;
    if ((*overrides && !wf_decode_options_copy(&options, &job->options, err)) ||
        !wf_decode_options_set(&options, overrides, err) ||
        !wf_plan_for_model(job->model.graph, job->model.vocab, &options, &plan, err) ||
        !check_plan(&plan, err)) {
        wf_decode_options_clear(&options);
        return false;
    }
    wf_decode_options_clear(&job->options);
    job->options = options;
    job->plan = plan;
    warn_of(overrides);
    return true;
}

static bool obey(void *context, const char *line, wf_error *err)
{
    wf_decode_job *job = context;
    const char *length = job->plan.translates ? "extra_length" : "length";
    if (*line == ':')
        return change_options(job, line + 1, err);
    if (strncmp(line, "ns=", 3) == 0)
        return change_options(job, wf_format("outputs%s", line + 2).text, err);
    if (strncmp(line, "dl=", 3) == 0)
        return change_options(job, wf_format("%s%s", length, line + 2).text, err);
    if (strncmp(line, "it=", 3) == 0)
        return wf_same(line + 3, "text") ||
               wf_fail_as(err, WF_BAD_USAGE, "this model's only type of input is text");
    return wf_decode_aloud(job, line, err);
}

bool wf_decode_interactively(wf_decode_job *job, wf_error *err)
{
    const wf_phrase hint =
        wf_format("type a text to %s; :beam=2,length=50 sets options, : resets them, q leaves",
                  job->plan.translates ? "translate" : "continue");
    return check_plan(&job->plan, err) &&
           wf_answer_each_line(&(wf_answerer){hint.text, obey, job}, err);
}
