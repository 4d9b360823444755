#include "ui/commands/modes.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "src/base/draft.h"
#include "src/models/content.h"
#include "src/models/tuning/objective.h"
#include "src/run/changes.h"
#include "ui/commands/export.h"
#include "ui/commands/model_commands.h"
#include "ui/commands/output.h"
#include "ui/commands/progress.h"

typedef struct {
    const char *name;
    bool trains;
    bool predicts;
    bool exports;
} mode;

enum { TRAIN, TRAIN_AND_PREDICT };

static const mode modes[] = {
    [TRAIN] = {"train", .trains = true},
    [TRAIN_AND_PREDICT] = {"train_and_predict", .trains = true, .predicts = true},
    {"predict", .predicts = true},
    {"export_only", .exports = true},
};

typedef struct {
    wf_session *session;
    const wf_training *asked;
    const wf_model_commands *commands; /* NULL for a model that only writes text */
    const mode *mode;
    int64_t id;       /* 0 until there is a run */
    wf_recipe recipe; /* of that, or of the one to start */
} job;

/* Choosing the mode */

static const mode *mode_named(const char *name, wf_error *err)
{
    wf_suggestion suggestion = {.unknown = name};
    for (int i = 0; i < WF_COUNT(modes); i++) {
        if (wf_same(modes[i].name, name))
            return &modes[i];
        wf_suggestion_offer(&suggestion, modes[i].name);
    }
    wf_suggestion_fail(&suggestion, "mode", err);
    err->status = WF_BAD_USAGE;
    return NULL;
}

bool wf_mode_trains(const char *name)
{
    const mode *found = name ? mode_named(name, &(wf_error){0}) : &modes[TRAIN];
    return found && found->trains;
}

static const mode *usual_mode(const job *j)
{
    const wf_training *asked = j->asked;
    const bool expected = j->commands && j->commands->predicts_after_training && !asked->background;
    return &modes[expected || asked->from || asked->to ? TRAIN_AND_PREDICT : TRAIN];
}

static bool refuse_option(const job *j, const char *option, wf_error *err)
{
    return wf_fail_as(err, WF_BAD_USAGE, "%s%s has no effect in the mode %s; leave it out",
                      j->session->lua ? "" : "--", option, j->mode->name);
}

static bool check_options(const job *j, wf_error *err)
{
    const wf_training *asked = j->asked;
    if (asked->from && !j->mode->predicts)
        return refuse_option(j, "from", err);
    if (asked->to && j->mode == &modes[TRAIN])
        return refuse_option(j, "to", err);
    if (asked->background && j->mode != &modes[TRAIN])
        return wf_fail_as(err, WF_BAD_USAGE,
                          "only the mode train goes on in the background, not %s; predict or "
                          "export when the run is done",
                          j->mode->name);
    return asked->to || !j->mode->exports ||
           wf_fail_as(err, WF_BAD_USAGE, "export_only needs a place to write; give it with %sto",
                      j->session->lua ? "" : "--");
}

/* Finding the run */

static bool is_number_or_last(const char *name)
{
    return wf_same(name, "last") || wf_parse_integer(name, &(int64_t){0});
}

/* The newest of that name, or without a name the newest of the preset. `id` stays 0 if none is. */
static bool find_newest(job *j, wf_error *err)
{
    const char *name = j->asked->options.name;
    if (name && is_number_or_last(name))
        return wf_store_find_run(j->session->store, name, &j->id, err);
    wf_run_list runs = {0};
    if (!wf_store_list_briefly(j->session->store, "", &runs, err))
        return false;
    for (const wf_run_info *run = runs.items; run && run < runs.items + runs.count; run++)
        if (name ? wf_same(run->name, name) : wf_same(run->model, wf_config_name(j->asked->config)))
            j->id = run->id;
    wf_run_list_clear(&runs);
    return true;
}

static bool read_run(job *j, wf_error *err)
{
    const char *preset = wf_config_name(j->asked->config);
    if (!wf_store_read_recipe(j->session->store, j->id, &j->recipe, err))
        return false;
    const char *model = j->recipe.model ? j->recipe.model : j->recipe.kind;
    return (wf_traits_of(j->recipe.kind)->weights && wf_same(model, preset)) ||
           wf_fail(err, "run %" PRId64 ", '%s', is of %s and not of %s; give another name", j->id,
                   j->asked->options.name, model, preset);
}

static bool has_checkpoint(const job *j, bool *has, wf_error *err)
{
    json_t *checkpoints = wf_store_list_checkpoints(j->session->store, j->id, err);
    *has = json_array_size(checkpoints) > 0;
    json_decref(checkpoints);
    return checkpoints != NULL;
}

/* The same words must serve for every mode, so only what differs from the run is spoken of. */
static bool warn_of_settings(const job *j, wf_error *err)
{
    const wf_training *asked = j->asked;
    wf_config *own = wf_recipe_settings(&j->recipe, err);
    const bool ok = own && wf_changes_apply(j->recipe.changes, INT64_MAX, own, err);
    wf_text unused = {0};
    for (int i = 0; ok && i < wf_config_count(own); i++) {
        const char *name = wf_config_setting(own, i)->name;
        if (wf_config_named(asked->config, i) && wf_config_differs(asked->config, own, i))
            wf_text_add(&unused, ", %s=%s", name, wf_config_text(own, i).text);
    }
    const int64_t every = ok ? wf_config_integer(own, "checkpoint_every") : 0;
    if (ok && asked->options.checkpoint_every > 0 && asked->options.checkpoint_every != every)
        wf_text_add(&unused, ", checkpoint_every=%" PRId64, every);
    if (asked->has_seed && asked->options.seed != j->recipe.seed)
        wf_text_add(&unused, ", the seed %" PRIu64, j->recipe.seed);
    if (unused.length > 0)
        wf_print_note("warning: run %" PRId64 " keeps its own settings (%s); for others, give "
                      "another name, or use: %s",
                      j->id, wf_text_string(&unused) + 2,
                      wf_session_advice(j->session, "fork %" PRId64, j->id).text);
    wf_text_clear(&unused);
    wf_config_free(own);
    return ok;
}

static bool open_trained(job *j, wf_error *err)
{
    const char *name = j->asked->options.name;
    if (!find_newest(j, err))
        return false;
    if (j->id == 0)
        return wf_fail(
            err, "there is no run %s '%s', so %s has no checkpoint to read; train it first",
            name ? "named" : "of", name ? name : wf_config_name(j->asked->config), j->mode->name);
    if (!name)
        wf_print_note("using run %" PRId64 ", the newest of %s", j->id,
                      wf_config_name(j->asked->config));
    return read_run(j, err) && warn_of_settings(j, err);
}

/* Without a mode, a name is only a label, except to the text models. */
static bool continues_by_name(const job *j)
{
    return j->asked->options.name && (j->asked->mode || wf_objective_of(j->asked->config));
}

static bool check_same_data(const job *j, wf_error *err)
{
    const wf_dataset *data = j->asked->data;
    return !data || wf_same(wf_dataset_digest(data).text, j->recipe.data_digest) ||
           wf_fail(err,
                   "run %" PRId64 ", '%s', has a checkpoint, and '%s' is not the data that it "
                   "learned from; give another name to start a new run",
                   j->id, j->asked->options.name, data->source);
}

/* A named run that has a checkpoint, or else the recipe of a new one. */
static bool open_to_train(job *j, wf_error *err)
{
    const wf_training *asked = j->asked;
    bool continues = false;
    if (continues_by_name(j) &&
        (!find_newest(j, err) || (j->id > 0 && !has_checkpoint(j, &continues, err))))
        return false;
    if (continues)
        return read_run(j, err) && check_same_data(j, err) && warn_of_settings(j, err);
    j->id = 0;
    if (!asked->data)
        return wf_fail_as(err, WF_BAD_USAGE, "train needs %s to start a run (see %shelp train)",
                          j->session->lua ? "data" : "--data PATH", wf_session_prefix(j->session));
    return wf_train_recipe(&j->recipe, asked->config, asked->data, &asked->options,
                           wf_terminal_notes(), err);
}

/* Looking ahead */

static bool check_writable(const char *path, wf_error *err)
{
    if (wf_path_exists(path) && access(path, W_OK) == 0)
        return true;
    wf_draft draft = {0};
    const bool ok = wf_draft_begin(&draft, path, err);
    wf_draft_clear(&draft);
    if (!ok)
        wf_error_prefix(err, "cannot write '%s'", path);
    return ok;
}

static bool check_target(const job *j, wf_error *err)
{
    const char *to = j->asked->to;
    const char *const sources[] = {j->asked->from, j->recipe.data};
    for (int i = 0; i < WF_COUNT(sources); i++)
        if (sources[i] && !wf_path_is_folder(to) && wf_is_same_file(sources[i], to))
            return wf_fail_as(err, WF_BAD_USAGE, "'%s' is being read; write to another file", to);
    return wf_session_check_target(j->session, to, err) && check_writable(to, err);
}

static bool check_prediction(const job *j, wf_error *err)
{
    const wf_predict_request request = {j->asked->from, j->asked->to};
    if (request.from && !strchr(request.from, '%') && access(request.from, R_OK) != 0)
        return wf_fail(err, "cannot read '%s': %s", request.from, strerror(errno));
    if (request.to && !check_target(j, err))
        return false;
    if (j->commands)
        return j->commands->check(&j->recipe, &request, err);
    return !request.from || !wf_path_is_folder(request.from) ||
           wf_fail(err, "'%s' is a folder; give a file with a text on each line", request.from);
}

/* The steps */

static bool train(job *j, wf_error *err)
{
    const wf_training *asked = j->asked;
    if (j->id == 0)
        return wf_session_launch(j->session, &j->recipe, asked->background, &j->id, err);
    const bool moved = asked->data && !asked->data->in_memory &&
                       !wf_dataset_is_packed(&j->recipe.tensors) &&
                       !wf_same(asked->data->source, j->recipe.data);
    const wf_resume_options options = {asked->options.steps, asked->options.where,
                                       moved ? asked->data->source : NULL, asked->background};
    return wf_session_resume(j->session, j->id, &options, err);
}

typedef struct {
    const char *items[12];
    int count;
} words;

static void add_flag(words *w, const char *flag, const char *value)
{
    if (!value)
        return;
    w->items[w->count++] = flag;
    w->items[w->count++] = value;
}

/* What a language model or a translation predicts is what it writes. */
static bool predict(const job *j, wf_error *err)
{
    const wf_training *asked = j->asked;
    const wf_phrase id = wf_format("%" PRId64, j->id);
    words w = {{j->commands ? "predict" : "decode", id.text}, 2};
    add_flag(&w, "--from", asked->from);
    add_flag(&w, "--to", asked->to);
    if (!j->commands && !asked->from && wf_content_of(asked->config) == &wf_pairs_content)
        add_flag(&w, "--split", "val");
    if (!j->mode->trains) {
        add_flag(&w, "--mesh", asked->options.where.mesh);
        add_flag(&w, "--layout", asked->options.where.layout);
    }
    if (wf_command_run(j->session, w.count, w.items, err))
        return true;
    if (j->mode->trains)
        wf_error_prefix(err, "run %" PRId64 " is trained, but has not predicted", j->id);
    return false;
}

static bool export_model(const job *j, wf_error *err)
{
    const char *to = j->asked->to;
    const bool as_folder = wf_objective_of(j->asked->config) && !wf_ends_with(to, ".safetensors");
    const wf_export_options options = {as_folder ? "model" : "weights"};
    if (!wf_session_export(j->session, j->id, to, &options, err))
        return false;
    wf_print_note("wrote %s", to);
    return true;
}

static bool check_predicts(const job *j, wf_error *err)
{
    return j->commands || wf_training_traits.writes_text(&j->recipe) ||
           wf_fail_as(err, WF_BAD_USAGE,
                      "%s makes no predictions, so its modes are train and export_only",
                      j->recipe.model);
}

static bool carry_out(job *j, wf_error *err)
{
    const mode *m = j->mode;
    if (!(m->trains ? open_to_train : open_trained)(j, err))
        return false;
    if (m->exports)
        return export_model(j, err);
    if (m->predicts && !check_predicts(j, err))
        return false;
    if (m->trains && ((m->predicts && !check_prediction(j, err)) || !train(j, err)))
        return false;
    return !m->predicts || predict(j, err);
}

bool wf_session_train(wf_session *session, const wf_training *training, int64_t *id, wf_error *err)
{
    job j = {session, training, wf_model_commands_for(wf_config_preset(training->config))};
    j.mode = training->mode ? mode_named(training->mode, err) : usual_mode(&j);
    const bool ok = j.mode && check_options(&j, err) && carry_out(&j, err);
    *id = j.id;
    wf_recipe_clear(&j.recipe);
    return ok;
}
