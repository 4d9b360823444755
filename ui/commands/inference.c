/* What the commands can get from an inference run. */
#include "ui/commands/inference.h"

#include "src/prob/infer.h"
#include "ui/commands/kinds.h"

bool wf_session_draws(wf_session *session, int64_t id, wf_draws *draws, wf_error *err)
{
    wf_loaded_run run = {0};
    const bool ok = wf_session_load(session, id, &run, err) &&
                    wf_infer_draws(&run.recipe, &run.checkpoint, draws, err);
    wf_loaded_run_clear(&run);
    return ok;
}

static char *draws_csv(wf_session *session, int64_t id, wf_error *err)
{
    wf_draws draws = {0};
    char *csv = wf_session_draws(session, id, &draws, err) ? wf_draws_csv(&draws, err) : NULL;
    wf_draws_clear(&draws);
    return csv;
}

static json_t *draws_json(wf_session *session, int64_t id, wf_error *err)
{
    wf_draws draws = {0};
    json_t *json = wf_session_draws(session, id, &draws, err) ? wf_draws_json(&draws, err) : NULL;
    wf_draws_clear(&draws);
    return json;
}

bool wf_session_summary(wf_session *session, int64_t id, wf_summary *summary, wf_error *err)
{
    wf_loaded_run run = {0};
    const bool ok = wf_session_load(session, id, &run, err) &&
                    wf_infer_summary(&run.recipe, &run.checkpoint, summary, err);
    wf_loaded_run_clear(&run);
    return ok;
}

static char *spell_summary(wf_session *session, int64_t id,
                           char *(*spell)(const wf_summary *, wf_error *), wf_error *err)
{
    wf_summary summary = {0};
    char *text = wf_session_summary(session, id, &summary, err) ? spell(&summary, err) : NULL;
    wf_summary_clear(&summary);
    return text;
}

static char *summary_text(wf_session *session, int64_t id, wf_error *err)
{
    return spell_summary(session, id, wf_summary_text, err);
}

static char *summary_csv(wf_session *session, int64_t id, wf_error *err)
{
    return spell_summary(session, id, wf_summary_csv, err);
}

static json_t *summary_json(wf_session *session, int64_t id, wf_error *err)
{
    wf_summary summary = {0};
    json_t *json =
        wf_session_summary(session, id, &summary, err) ? wf_summary_json(&summary, err) : NULL;
    wf_summary_clear(&summary);
    return json;
}

static const wf_result draws_result = {"draws", .csv = draws_csv, .json = draws_json};
static const wf_result summary_result = {"summary", summary_text, summary_csv, summary_json};

const wf_kind_traits wf_inference_traits = {
    .kind = &wf_infer_kind,
    .arrange = wf_infer_arrange,
    .results = {&draws_result, &summary_result},
};
