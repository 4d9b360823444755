/* The command `effects`. */
#include "ui/commands/effects.h"

#include <inttypes.h>

#include "src/models/new_data.h"
#include "src/models/train.h"
#include "ui/commands/export.h"
#include "ui/commands/model_commands.h"
#include "ui/commands/output.h"
#include "ui/commands/present.h"
#include "ui/commands/progress.h"
#include "ui/commands/rows.h"
#include "ui/plot/overlap.h"
#include "ui/viewer/viewer.h"

/* Of a run */

static bool predict_by_network(wf_session *session, int64_t id, const char *from,
                               wf_bundle *outputs, wf_error *err)
{
    const wf_watcher *notes = wf_terminal_notes();
    wf_loaded_run run = {0};
    wf_predictor predictor = {0};
    wf_bundle weights = {0};
    wf_bundle fields = {0};
    const bool ok =
        wf_session_load_model(session, id, &run, err) &&
        wf_predictor_open(&predictor, &run.recipe, err) &&
        wf_train_weights(&run.recipe, &run.checkpoint, &weights, err) &&
        (from ? wf_fields_of_file(&run.recipe, &predictor.form, from, notes, &fields, err)
              : wf_fields_of_dataset(&run.recipe, NULL, WF_SPLITS, notes, &fields, err)) &&
        wf_predictor_run(&predictor, &weights, &fields, &(wf_apply_options){0}, outputs, err);
    wf_bundle_clear(&fields);
    wf_bundle_clear(&weights);
    wf_predictor_clear(&predictor);
    wf_loaded_run_clear(&run);
    return ok;
}

/* The values alone might pass for those of the other kind. */
static bool recall_outcome(wf_session *session, int64_t id, wf_outcome_kind *kind, wf_error *err)
{
    wf_recipe recipe = {0};
    const bool ok = wf_store_read_recipe(session->store, id, &recipe, err);
    if (ok && *kind == WF_OUTCOME_FROM_VALUES)
        *kind = wf_study_is_real(&recipe) ? WF_OUTCOME_REAL : WF_OUTCOME_BINARY;
    wf_recipe_clear(&recipe);
    return ok;
}

bool wf_session_effects(wf_session *session, int64_t id, const char *from,
                        const wf_effects_options *options, wf_effects *effects, wf_error *err)
{
    const wf_model_commands *model = wf_model_commands_of(session, id);
    if (model != &wf_study_commands && model != &wf_network_commands)
        return wf_fail(err,
                       "run %" PRId64 " has no causal head; train the preset dragon, hydra, "
                       "dragon_table or hydra_table, or a network with nn.dragon",
                       id);
    const wf_study_asked asked = {.from = from, .split = options->split};
    wf_effects_options own = *options;
    wf_table table = {0};
    const bool ok = (model == &wf_study_commands
                         ? recall_outcome(session, id, &own.outcome, err) &&
                               wf_session_predict_study(session, id, &asked, &table, err)
                         : predict_by_network(session, id, from, &table.columns, err)) &&
                    wf_effects_of_table(effects, &table, &own, err);
    wf_table_clear(&table);
    return ok;
}

void wf_print_effect_warnings(const wf_effects *effects)
{
    for (int64_t i = 0; i < effects->contrasts.count; i++) {
        const wf_contrast *c = &effects->contrasts.items[i];
        for (int j = 0; j < c->warning_count; j++)
            wf_print_note("warning: %s: %s", wf_contrast_title(c).text, c->warnings[j].text);
    }
}

/* The command */

static bool estimate(wf_session *session, const wf_arguments *arguments, wf_effects *effects,
                     wf_error *err)
{
    wf_effects_options options = {
        .trim = wf_argument_real(arguments, "--trim", WF_USUAL_TRIM),
        .control = wf_argument_text(arguments, "--control"),
        .treated = wf_argument_text(arguments, "--treated"),
        .split = wf_argument_text(arguments, "--split"),
    };
    if (!wf_outcome_kind_named(wf_argument_text(arguments, "--outcome"), &options.outcome, err) ||
        !wf_effects_check(&options, err))
        return false;
    const char *source = wf_argument_text(arguments, "RUN|FILE");
    const char *from = wf_argument_text(arguments, "--from");
    const bool like_a_path = strpbrk(source, "./") != NULL;
    int64_t id;
    if (!(like_a_path && wf_path_exists(source)) &&
        wf_store_find_run(session->store, source, &id, err))
        return wf_session_effects(session, id, from, &options, effects, err);
    if (!like_a_path && !wf_path_exists(source))
        return false;
    return (!from || wf_fail_as(err, WF_BAD_USAGE,
                                "--from gives a run other rows, but '%s' is a file", source)) &&
           wf_effects_of_file(effects, source, &options, err);
}

static bool print_json(const wf_effects *effects, wf_error *err)
{
    json_t *list = json_array();
    for (int64_t i = 0; list && i < effects->contrasts.count; i++) {
        if (json_array_append_new(list, wf_contrast_json(&effects->contrasts.items[i])) != 0) {
            json_decref(list);
            list = NULL;
        }
    }
    return wf_print_json(list, err);
}

static bool print_tables(const wf_effects *effects, wf_error *err)
{
    wf_text out = {0};
    wf_effects_describe(effects, &out);
    wf_text_add(&out, "\n");
    return wf_print(&out, err);
}

static bool draw(const wf_session *session, const wf_effects *effects, wf_destination where,
                 wf_error *err)
{
    wf_plot plot = {0};
    wf_plot_add_overlap(&plot, effects);
    const bool ok = wf_present(&plot, where, "add --to FILE.png or FILE.svg", err);
    wf_plot_clear(&plot);
    if (ok && where.to)
        wf_print_note("wrote %s", where.to);
    if (ok && !session->at_prompt)
        wf_viewer_wait();
    return ok;
}

static bool run(wf_session *session, const wf_arguments *arguments, wf_error *err)
{
    const wf_destination where = {wf_argument_text(arguments, "--to"),
                                  wf_argument_given(arguments, "--terminal")};
    const bool as_json = wf_argument_given(arguments, "--json");
    const bool draws = where.to || where.terminal || wf_argument_given(arguments, "--plot");
    if (as_json && draws && !where.to)
        return wf_fail_as(err, WF_BAD_USAGE,
                          "with --json, the plot needs a file; give it with --to");
    wf_effects effects = {0};
    bool ok = (!where.to || wf_session_check_target(session, where.to, err)) &&
              estimate(session, arguments, &effects, err) &&
              (as_json ? print_json : print_tables)(&effects, err);
    if (ok)
        wf_print_effect_warnings(&effects);
    ok = ok && (!draws || draw(session, &effects, where, err));
    wf_effects_clear(&effects);
    return ok;
}

const wf_command wf_command_effects = {
    .name = "effects",
    .help = "estimate the effect of a treatment, from a run or its predictions",
    .details = "The run is of dragon, hydra, dragon_fixed, dragon_table or hydra_table, or of a\n"
               "network with such a head. A file is as predict writes it. It prints the average\n"
               "effect on all rows (ATE) and on the treated (ATT) by six estimators, and warns if\n"
               "propensities are extreme. The plot shows how the arms' propensities overlap.",
    .example = "effects last --to overlap.png",
    .parameters =
        {
            {"RUN|FILE", WF_ARG_RUN_OR_PATH, NULL, "a run, or a file of predictions",
             .required = true},
            {"--from", WF_ARG_PATH, "FILE", "other rows than those of the run's data"},
            {"--split", WF_ARG_TEXT, "NAME", "only the rows of train, val or test"},
            {"--trim", WF_ARG_REAL, "T", "drop rows whose propensity is this near 0 or 1 (0.03)"},
            {"--control", WF_ARG_TEXT, "ARM", "by its label, or its number (0)"},
            {"--treated", WF_ARG_TEXT, "ARM", "likewise; by default each other arm in turn"},
            {"--outcome", WF_ARG_TEXT, "KIND", "binary or real, where its values would mislead"},
            {"--plot", WF_ARG_SWITCH, NULL, "also show the overlap of the arms"},
            {"--to", WF_ARG_PATH, "FILE", "write that plot as a .png or .svg"},
            {"--terminal", WF_ARG_SWITCH, NULL, "draw it in the terminal even with a display"},
            WF_PARAMETER_JSON,
        },
    .run = run,
};
