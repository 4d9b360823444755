#include "ui/commands/text_predict.h"

#include <inttypes.h>
#include <stdlib.h>

#include "src/models/train.h"
#include "ui/commands/export.h"
#include "ui/commands/model_commands.h"
#include "ui/commands/output.h"
#include "ui/commands/progress.h"

/* A source may be two files. */
static bool check_not_read(const char *source, const char *to, wf_error *err)
{
    char *first = wf_copy_string(source, err);
    if (!first)
        return false;
    char *comma = wf_source_comma(first);
    if (comma)
        *comma = '\0';
    const bool same = wf_is_same_file(first, to) || (comma && wf_is_same_file(comma + 1, to));
    free(first);
    return !same || wf_fail_as(err, WF_BAD_USAGE, "'%s' has the data; write to another file", to);
}

static bool check_content(const wf_text_request *asked, wf_error *err)
{
    const char *content = wf_content_of(asked->config)->name;
    return !asked->data || wf_same(asked->data->kind->content, content) ||
           wf_fail(err, "the data '%s' holds %s, but this model reads %s", asked->data->source,
                   asked->data->kind->content, content);
}

static bool ask(wf_text_request *asked, wf_error *err)
{
    const char *const sources[] = {asked->recipe->data, asked->from,
                                   asked->data ? asked->data->source : NULL};
    for (int i = 0; asked->to && i < WF_COUNT(sources); i++)
        if (sources[i] && !check_not_read(sources[i], asked->to, err))
            return false;
    wf_config *config = wf_train_config(asked->recipe, err);
    asked->config = config;
    const bool ok =
        config && check_content(asked, err) && wf_objective_of(config)->predict(asked, err);
    wf_config_free(config);
    return ok;
}

bool wf_session_predict_texts(wf_session *session, int64_t id, wf_text_request asked, wf_error *err)
{
    wf_loaded_run run = {0};
    wf_meter meter = {0};
    const wf_watcher watcher = wf_meter_watcher(&meter);
    asked.recipe = &run.recipe;
    asked.checkpoint = &run.checkpoint;
    asked.watcher = &watcher;
    const bool ok = (!asked.to || wf_session_check_target(session, asked.to, err)) &&
                    wf_session_load(session, id, &run, err) && ask(&asked, err);
    wf_meter_finish(&meter);
    wf_loaded_run_clear(&run);
    if (ok && asked.to)
        wf_print_note("wrote %s", asked.to);
    return ok;
}

static bool check(const wf_recipe *recipe, const wf_predict_request *request, wf_error *err)
{
    return ask(&(wf_text_request){recipe, .from = request->from, .to = request->to}, err);
}

static bool predict(wf_session *session, int64_t id, const wf_arguments *arguments, wf_error *err)
{
    wf_text report = {0};
    wf_text out = {0};
    json_t *result = NULL;
    const wf_text_request asked = {
        .from = wf_argument_text(arguments, "--from"),
        .to = wf_argument_text(arguments, "--to"),
        .mesh = wf_argument_text(arguments, "--mesh"),
        .layout = wf_argument_text(arguments, "--layout"),
        .report = &report,
        .result = wf_argument_given(arguments, "--json") ? &result : NULL,
    };
    bool ok =
        wf_arguments_within(arguments, WF_WORDS("--from", "--to", "--json", "--mesh", "--layout"),
                            "a model of texts", err) &&
        wf_session_predict_texts(session, id, asked, err);
    if (ok && asked.result) {
        ok = wf_print_json(json_incref(result), err);
    } else if (ok) {
        wf_text_add_safe(&out, wf_text_string(&report), report.length);
        ok = wf_print(&out, err);
    }
    json_decref(result);
    wf_text_clear(&report);
    return ok;
}

static bool decode(wf_session *session, int64_t id, const wf_arguments *arguments, wf_error *err)
{
    (void)arguments;
    return wf_fail(err,
                   "run %" PRId64 " reads texts, and writes none; get its predictions with: %s", id,
                   wf_session_advice(session, "predict %" PRId64 " --from FILE", id).text);
}

const wf_model_commands wf_objective_commands = {NULL, decode, predict, check, true};
