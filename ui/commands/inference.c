/* What the commands can get from an inference run. */
#include "ui/commands/inference.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "src/base/draft.h"
#include "src/prob/infer.h"
#include "src/prob/stan_csv.h"
#include "ui/commands/checking.h"
#include "ui/commands/export.h"
#include "ui/commands/output.h"

bool wf_session_draws(wf_session *session, int64_t id, wf_draws *draws, wf_error *err)
{
    wf_loaded_run run = {0};
    const bool ok = wf_session_load(session, id, &run, err) &&
                    wf_infer_draws(&run.recipe, &run.checkpoint, draws, err);
    wf_loaded_run_clear(&run);
    return ok;
}

bool wf_session_mode(wf_session *session, int64_t id, wf_bundle *mode, wf_error *err)
{
    wf_loaded_run run = {0};
    const bool ok = wf_session_load(session, id, &run, err) &&
                    wf_infer_mode(&run.recipe, &run.checkpoint, mode, err);
    wf_loaded_run_clear(&run);
    return ok;
}

bool wf_session_extend(wf_session *session, int64_t id, int64_t draws, wf_resume_options resume,
                       wf_error *err)
{
    wf_recipe recipe = {0};
    wf_stored_checkpoint latest;
    const bool ok = wf_store_read_recipe(session->store, id, &recipe, err) &&
                    wf_session_find_latest(session, id, &latest, err) &&
                    wf_infer_extended_steps(&recipe, latest.step, draws, &resume.steps, err);
    wf_recipe_clear(&recipe);
    return ok && wf_session_resume(session, id, &resume, err);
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

/* Chains, as CmdStan writes them */

/* "draws.csv" and "_1.csv" give "draws_1.csv". For free(). */
static char *name_beside(const char *path, const char *ending, wf_error *err)
{
    wf_text name = {0};
    wf_text_add(&name, "%.*s%s", (int)(strrchr(path, '.') - path), path, ending);
    return wf_text_take(&name, err);
}

/* Takes over `text`, which is NULL after an error. */
static bool write_beside(wf_session *session, const char *path, const char *ending, char *text,
                         wf_error *err)
{
    char *target = text ? name_beside(path, ending, err) : NULL;
    const bool ok = target && wf_session_check_target(session, target, err) &&
                    wf_write_file(target, text, strlen(text), err);
    free(target);
    free(text);
    return ok;
}

static bool write_chain(wf_session *session, const char *path, const wf_draws *draws, int64_t chain,
                        int64_t warmup, wf_error *err)
{
    const wf_phrase ending = wf_format("_%" PRId64 ".csv", chain + 1);
    char *file = name_beside(path, ending.text, err);
    const bool ok =
        file &&
        write_beside(session, path, ending.text, wf_draws_stan_csv(draws, chain, warmup, err),
                     err) &&
        write_beside(
            session, path, wf_format("_%" PRId64 "_config.json", chain + 1).text,
            wf_json_file_text(wf_draws_stan_config(draws, chain, warmup, basename(file), err), err),
            err);
    free(file);
    return ok;
}

/* A reader who takes every chain's file would also take those left by a run of more chains. */
static bool report_chains(const char *path, int64_t chains, wf_error *err)
{
    const int stem = (int)(strrchr(path, '.') - path);
    wf_print_note("wrote %.*s_1.csv%s for ArviZ, with settings and labels in .json files", stem,
                  path, chains > 1 ? wf_format(" to _%" PRId64 ".csv", chains).text : "");
    char *next = name_beside(path, wf_format("_%" PRId64 ".csv", chains + 1).text, err);
    if (!next)
        return false;
    if (access(next, F_OK) == 0)
        wf_print_note("warning: %s is not of this run; remove it and any after it before you "
                      "read the chains",
                      next);
    free(next);
    return true;
}

static bool chain_files(wf_session *session, int64_t id, const char *path, wf_error *err)
{
    wf_loaded_run run = {0};
    wf_draws draws = {0};
    bool ok = wf_session_load(session, id, &run, err) &&
              wf_infer_draws(&run.recipe, &run.checkpoint, &draws, err);
    const int64_t warmup =
        draws.fit.kind == WF_FIT_SAMPLED ? wf_json_integer(run.recipe.config, "warmup") : 0;
    for (int64_t c = 0; ok && c < draws.chains; c++)
        ok = write_chain(session, path, &draws, c, warmup, err);
    ok = ok && write_beside(session, path, "_dims.json",
                            wf_json_file_text(wf_draws_stan_dims(&draws, err), err), err);
    ok = ok && report_chains(path, draws.chains, err);
    wf_draws_clear(&draws);
    wf_loaded_run_clear(&run);
    return ok;
}

/* The summary */

wf_summary_room wf_summary_room_here(void)
{
    enum { FEWEST_ROWS = 40 };
    const wf_terminal terminal = wf_terminal_of(STDOUT_FILENO);
    if (!terminal.redraws)
        return (wf_summary_room){0};
    return (wf_summary_room){terminal.columns, (int)wf_max_i64(terminal.rows, FEWEST_ROWS)};
}

static char *fitted_summary(const wf_summary *summary, wf_error *err)
{
    return wf_summary_text_within(summary, wf_summary_room_here(), err);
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
    return spell_summary(session, id, fitted_summary, err);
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

static const wf_result draws_result = {
    "draws",
    .csv = draws_csv,
    .json = draws_json,
    .files = chain_files,
};
static const wf_result table_result = {"table", .csv = draws_csv, .json = draws_json};
static const wf_result summary_result = {"summary", summary_text, summary_csv, summary_json};

const wf_kind_traits wf_inference_traits = {
    .kind = &wf_infer_kind,
    .predict = wf_fit_predict,
    .portray = wf_fit_portray,
    .contrast = wf_fits_contrast,
    .rank = wf_fits_rank,
    .arrange = wf_infer_arrange,
    .results = {&draws_result, &summary_result, &table_result},
};
