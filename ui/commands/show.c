/* One run in full: how it was made, what it logged and what it holds. */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#include "src/base/plugin.h"
#include "src/models/traced.h"
#include "src/run/changes.h"
#include "src/run/plugins.h"
#include "src/run/precision.h"
#include "storage/catalog.h"
#include "ui/commands/kinds.h"
#include "ui/commands/output.h"
#include "ui/commands/pictures.h"
#include "ui/commands/report.h"
#include "ui/commands/rows.h"
#include "ui/commands/wrap.h"

enum { LONGEST_VALUE = 60, SOURCE_LINES = 20 };

/* Start from {0}. */
typedef struct {
    wf_run_list runs; /* of one */
    wf_recipe recipe;
    json_t *stretches;
    json_t *checkpoints;
    json_t *media;
    json_t *lineage;
} record;

static bool read_record(wf_store *store, int64_t id, record *run, wf_error *err)
{
    if (!wf_store_list_runs(store, id, &run->runs, err) ||
        !wf_store_read_recipe(store, id, &run->recipe, err))
        return false;
    run->stretches = wf_store_list_stretches(store, id, err);
    run->checkpoints = run->stretches ? wf_store_list_checkpoints(store, id, err) : NULL;
    run->media = run->checkpoints ? wf_store_list_media(store, id, err) : NULL;
    run->lineage = run->media ? wf_store_list_lineage(store, id, err) : NULL;
    return run->lineage != NULL;
}

static void clear_record(record *run)
{
    wf_run_list_clear(&run->runs);
    wf_recipe_clear(&run->recipe);
    json_decref(run->stretches);
    json_decref(run->checkpoints);
    json_decref(run->media);
    json_decref(run->lineage);
}

/* The result of the run's kind that has text, if it has one. */
static const wf_result *finding_of(const record *run)
{
    const wf_result *const *results = wf_traits_of(run->recipe.kind)->results;
    for (int i = 0; i < WF_MAX_RESULTS && results[i]; i++)
        if (results[i]->text)
            return results[i];
    return NULL;
}

static const char *or_none(const char *text)
{
    return text && text[0] ? text : "none";
}

static void add_plugins(wf_grid *grid, json_t *plugins)
{
    for (void *at = json_object_iter(plugins); at; at = json_object_iter_next(plugins, at)) {
        const char *name = json_object_iter_key(at);
        const char *version = wf_json_string(plugins, name);
        const wf_plugin *loaded = wf_plugin_named(name);
        const wf_phrase remark = !loaded ? wf_format(" (not loaded)")
                                 : wf_same(loaded->version, version)
                                     ? (wf_phrase){0}
                                     : wf_format(" (%s is loaded)", loaded->version);
        wf_grid_cell(grid, "%s", "");
        wf_grid_cell(grid, "with the plugin %s %s%s", name, version, remark.text);
    }
}

static void add_stretch(wf_grid *grid, const json_t *stretch, const char *precision, bool first)
{
    const int64_t from = wf_json_integer(stretch, "from_step");
    const wf_phrase moment = wf_format_moment(wf_json_string(stretch, "started"));
    wf_grid_cell(grid, "%s", first ? "started" : "resumed");
    wf_grid_cell(grid, "%s%s, with weft %s and the %s kernels", moment.text,
                 from == 0 ? "" : wf_format(" from step %" PRId64, from).text,
                 wf_json_string(stretch, "version"), wf_json_string(stretch, "kernels"));
    wf_grid_cell(grid, "%s", "");
    const int64_t ranks = wf_json_integer(stretch, "ranks");
    wf_grid_cell(grid, "mesh %s, layout %s%s", or_none(wf_json_string(stretch, "mesh")),
                 or_none(wf_json_string(stretch, "layout")),
                 ranks > 1 ? wf_format(", on %" PRId64 " ranks", ranks).text : "");
    if (wf_json_string(stretch, "teamwork")[0]) {
        wf_grid_cell(grid, "%s", "");
        wf_grid_cell(grid, "with %s", wf_json_string(stretch, "teamwork"));
    }
    add_plugins(grid, json_object_get(stretch, "plugins"));
    if (!precision || !wf_same(precision, "bfloat16"))
        return;
    const char *used = wf_precision_used(precision, wf_json_string(stretch, "kernels"));
    wf_grid_cell(grid, "%s", "");
    wf_grid_cell(grid, "products in %s%s", used,
                 wf_same(used, precision) ? "" : ", since those kernels have no bfloat16");
}

static void add_checkpoints(wf_grid *grid, const json_t *checkpoints)
{
    wf_text steps = {0};
    int64_t bytes = 0;
    for (size_t i = 0; i < json_array_size(checkpoints); i++) {
        const json_t *checkpoint = json_array_get(checkpoints, i);
        wf_text_add(&steps, "%s%" PRId64, i ? ", " : "at step ",
                    wf_json_integer(checkpoint, "step"));
        bytes += wf_json_integer(checkpoint, "bytes");
    }
    if (steps.length > 0)
        wf_text_add(&steps, " (%s)", wf_format_bytes(bytes).text);
    wf_grid_cell(grid, "checkpoints");
    wf_grid_cell(grid, "%s", or_none(wf_text_string(&steps)));
    wf_text_clear(&steps);
}

/* "clip_*" for "clip_3". */
static wf_phrase without_last_number(const char *name)
{
    int length = (int)strlen(name);
    while (length > 0 && isdigit((unsigned char)name[length - 1]))
        length--;
    return wf_format("%.*s%s", length, name, name[length] ? "*" : "");
}

/* A line for each name, or for those that differ only in a last number. They come by name, and then
 * by step. */
static void add_media(wf_grid *grid, const json_t *media)
{
    for (size_t i = 0, first = 0; i < json_array_size(media); i++) {
        const json_t *item = json_array_get(media, i);
        const char *name = wf_json_string(item, "name");
        const json_t *next = json_array_get(media, i + 1);
        const wf_phrase family = without_last_number(name);
        if (next && wf_same(without_last_number(wf_json_string(next, "name")).text, family.text))
            continue;
        if (!wf_same(wf_json_string(json_array_get(media, first), "name"), name))
            name = family.text;
        wf_grid_cell(grid, "%s", first == 0 ? "media" : "");
        wf_grid_cell(grid, "%s: %zu %s%s, the latest at step %" PRId64, name, i + 1 - first,
                     wf_json_string(item, "kind"), i == first ? "" : "s",
                     wf_json_integer(item, "step"));
        first = i + 1;
    }
}

static void add_lineage(wf_grid *grid, const json_t *lineage)
{
    const char *title = "lineage";
    for (size_t i = 0; i < json_array_size(lineage); i++) {
        const json_t *run = json_array_get(lineage, i);
        if (wf_json_integer(run, "parent") == 0)
            continue;
        wf_grid_cell(grid, "%s", title);
        wf_grid_cell(grid, "run %" PRId64 " is a fork of run %" PRId64 " at step %" PRId64,
                     wf_json_integer(run, "id"), wf_json_integer(run, "parent"),
                     wf_json_integer(run, "parent_step"));
        title = "";
    }
}

/* Nothing for empty text. */
static void add_lines(wf_grid *grid, const char *title, const char *text)
{
    for (size_t length = 0; *text; text += length + (text[length] == '\n'), title = "") {
        length = strcspn(text, "\n");
        wf_grid_cell(grid, "%s", title);
        wf_grid_cell(grid, "%.*s", (int)length, text);
    }
}

static void add_computation(wf_grid *grid, const record *run)
{
    for (size_t i = 0; i < json_array_size(run->stretches); i++)
        add_stretch(grid, json_array_get(run->stretches, i), wf_precision_asked(&run->recipe),
                    i == 0);
    for (size_t i = 0; i < json_array_size(run->recipe.changes); i++) {
        const json_t *change = json_array_get(run->recipe.changes, i);
        wf_grid_cell(grid, "changed");
        wf_grid_cell(grid, "%s from step %" PRId64, wf_change_text(change).text,
                     wf_change_step(change));
    }
    wf_grid_cell(grid, "time");
    wf_grid_cell(grid, "%s", wf_format_seconds(run->runs.items[0].seconds).text);
    wf_grid_cell(grid, "seed");
    wf_grid_cell(grid, "%" PRIu64, run->recipe.seed);
    if (run->recipe.data) {
        wf_grid_cell(grid, "data");
        wf_grid_cell(grid, "%s (%s)", run->recipe.data, or_none(run->recipe.data_digest));
    }
    add_checkpoints(grid, run->checkpoints);
}

static void add_facts(wf_text *out, const record *run)
{
    wf_grid grid = {0};
    wf_grid_column(&grid, "", WF_LEFT);
    wf_grid_column(&grid, "", WF_LEFT);
    add_lines(&grid, "tags", run->runs.items[0].tags);
    add_lines(&grid, "notes", run->runs.items[0].notes);
    add_lineage(&grid, run->lineage);
    if (wf_same(run->recipe.kind, WF_LOG_KIND))
        add_lines(&grid, "created", wf_format_moment(run->runs.items[0].created).text);
    else
        add_computation(&grid, run);
    add_media(&grid, run->media);
    wf_grid_finish(&grid, "", out);
}

/* A value as it would be typed, or "" for a list, an object or long text. */
static wf_phrase spell_value(const json_t *value)
{
    if (json_is_string(value) && json_string_length(value) <= LONGEST_VALUE)
        return wf_format("%s", json_string_value(value));
    if (json_is_integer(value))
        return wf_format("%" JSON_INTEGER_FORMAT, json_integer_value(value));
    if (json_is_real(value))
        return wf_format_real(json_real_value(value));
    if (json_is_boolean(value))
        return wf_format("%s", json_is_true(value) ? "true" : "false");
    return (wf_phrase){0};
}

/* "name=value", as many to a line as fit. */
static void add_settings(wf_text *out, const char *title, json_t *settings)
{
    wf_text words = {0};
    for (void *at = json_object_iter(settings); at; at = json_object_iter_next(settings, at)) {
        const wf_phrase value = spell_value(json_object_iter_value(at));
        if (value.text[0])
            wf_text_add_inline(&words,
                               wf_format("%s=%s ", json_object_iter_key(at), value.text).text);
    }
    if (words.length > 0) {
        wf_text_add(out, "\n%s:", title);
        wf_text_add_wrapped(out, wf_text_string(&words));
        wf_text_add(out, "\n");
    }
    wf_text_clear(&words);
}

/* Accepts NULL. */
static void add_layers(wf_text *out, const char *layers)
{
    if (!layers)
        return;
    wf_text_add(out, "\n");
    wf_text_add_safe(out, layers, (int64_t)strlen(layers));
    wf_text_add(out, "\n");
}

/* The end of a long session is what made the run. */
static void add_source(wf_text *out, const char *source)
{
    int64_t lines = 0;
    for (const char *c = source; *c; c++)
        lines += *c == '\n' || !c[1];
    if (lines > SOURCE_LINES)
        wf_text_add(out, "\nMade by (the last %d of %" PRId64 " lines; --json has all):\n",
                    SOURCE_LINES, lines);
    else if (lines > 0)
        wf_text_add(out, "\nMade by:\n");
    for (const char *line = source; lines > 0; lines--) {
        const size_t length = strcspn(line, "\n");
        if (lines <= SOURCE_LINES) {
            wf_text_add(out, "  ");
            wf_text_add_safe(out, line, (int64_t)(length + (line[length] == '\n')));
            wf_text_add(out, "%s", line[length] ? "" : "\n");
        }
        line += length + 1;
    }
}

static bool add_result(wf_text *out, wf_session *session, int64_t id, const wf_result *result,
                       wf_error *err)
{
    char *text = result->text(session, id, err);
    if (!text)
        return false;
    wf_text_add(out, "\n");
    wf_text_add_safe(out, text, (int64_t)strlen(text));
    free(text);
    return true;
}

/* It leaves out those that had no effect, such as another router's. */
static void add_settings_in_effect(wf_text *out, const wf_recipe *recipe)
{
    wf_error ignored;
    const wf_run_kind *kind = wf_registry_find(wf_run_kinds(), recipe->kind, &ignored);
    wf_config *config = kind && kind->settings ? kind->settings(recipe, &ignored) : NULL;
    json_t *shown = json_copy(recipe->config);
    for (int i = 0; config && i < wf_config_count(config); i++) {
        const char *name = wf_config_setting(config, i)->name;
        if (!wf_config_has_effect(config, i))
            json_object_del(shown, name);
        else if (json_array_size(json_object_get(shown, name)) > 0)
            json_object_set_new(shown, name, json_string(wf_config_text(config, i).text));
    }
    add_settings(out, "Settings", shown);
    json_decref(shown);
    wf_config_free(config);
}

static bool add_record(wf_text *out, wf_session *session, const record *run, wf_error *err)
{
    const wf_run_info *info = &run->runs.items[0];
    wf_report_headline(out, info);
    wf_text_add(out, "\n");
    wf_text_add_inline(out, info->message);
    wf_text_add(out, "%s\n", info->message[0] ? "\n" : "");
    add_facts(out, run);
    add_source(out, run->recipe.source ? run->recipe.source : "");
    add_layers(out, wf_traced_layers(&run->recipe));
    add_settings_in_effect(out, &run->recipe);
    add_settings(out, "Options", run->recipe.options);
    if (info->figure_count > 0 && !add_result(out, session, info->id, &wf_metrics_result, err))
        return false;

    /* A run that stopped early may have no finding, and the rest is still worth seeing. */
    const wf_result *finding = finding_of(run);
    wf_error reason = {0};
    if (finding && !add_result(out, session, info->id, finding, &reason)) {
        wf_text_add(out, "\nNo %s: ", finding->what);
        wf_text_add_inline(out, reason.message);
        wf_text_add(out, "\n");
    }
    return true;
}

bool wf_report_run(wf_text *out, wf_session *session, int64_t id, wf_error *err)
{
    record run = {0};
    const bool ok =
        read_record(session->store, id, &run, err) && add_record(out, session, &run, err);
    clear_record(&run);
    return ok;
}

static void add_precisions(json_t *stretches, const char *asked)
{
    for (size_t i = 0; asked && i < json_array_size(stretches); i++) {
        json_t *stretch = json_array_get(stretches, i);
        const char *used = wf_precision_used(asked, wf_json_string(stretch, "kernels"));
        json_object_set_new(stretch, "precision", json_string(used));
    }
}

/* The members of `runs --json`, and more. */
static json_t *record_json(wf_session *session, const record *run)
{
    const wf_recipe *recipe = &run->recipe;
    add_precisions(run->stretches, wf_precision_asked(recipe));
    /* clang-format off */
    json_t *more = json_pack("{sI so so so so so sO? sO? sO? sO sO sO sO sO}",
                             "seed", (json_int_t)recipe->seed,
                             "data", wf_json_optional(recipe->data),
                             "data_digest", wf_json_optional(recipe->data_digest),
                             "version", wf_json_optional(recipe->version),
                             "kernels", wf_json_optional(recipe->kernels),
                             "source", wf_json_optional(recipe->source),
                             "config", recipe->config,
                             "options", recipe->options,
                             "plugins", wf_recipe_plugins(recipe),
                             "changes", recipe->changes,
                             "stretches", run->stretches,
                             "checkpoints", run->checkpoints,
                             "media", run->media,
                             "lineage", run->lineage);
    /* clang-format on */
    json_t *document = wf_run_json(&run->runs.items[0]);
    bool ok = json_object_update(document, more) == 0;
    json_decref(more);
    const wf_result *finding = finding_of(run);
    if (ok && finding) {
        wf_error ignored;
        json_t *found = finding->json(session, run->runs.items[0].id, &ignored);
        ok = wf_json_put(document, finding->what, found ? found : json_null());
    }
    if (ok)
        return document;
    json_decref(document);
    return NULL;
}

static bool print_record(wf_session *session, const record *run, bool as_json, wf_error *err)
{
    if (as_json)
        return wf_print_json(record_json(session, run), err);
    wf_text out = {0};
    const bool ok = add_record(&out, session, run, err) && wf_print(&out, err);
    wf_text_clear(&out);
    return ok;
}

static bool play(wf_session *session, int64_t id, const wf_picture_choice *choice, wf_error *err)
{
    if (!wf_pictures_present(session, &id, 1, choice, (wf_destination){0}, err))
        return false;
    wf_pictures_wait(session, (wf_destination){0});
    return true;
}

static bool show(wf_session *session, const wf_arguments *arguments, wf_error *err)
{
    const bool as_json = wf_argument_given(arguments, "--json");
    const bool playing = wf_argument_given(arguments, "--play");
    const wf_picture_choice choice = wf_argument_picture_choice(arguments);
    if (playing ? !wf_picture_choice_check(&choice, err)
                : !wf_picture_choice_refuse(&choice, "add --play", err))
        return false;
    int64_t id = 0;
    record run = {0};
    const bool ok = wf_argument_run(session, arguments, &id, err) &&
                    read_record(session->store, id, &run, err) &&
                    print_record(session, &run, as_json, err);
    const bool has_pictures = wf_pictures_step(run.media) >= 0;
    clear_record(&run);
    if (!ok || playing)
        return ok && play(session, id, &choice, err);
    if (has_pictures && !as_json)
        wf_print_note("\nits pictures: %s   or   %s",
                      wf_session_advice(session, "show %" PRId64 " --play", id).text,
                      wf_session_advice(session, "export %" PRId64 " FILE.mp4", id).text);
    return true;
}

const wf_command wf_command_show = {
    .name = "show",
    .help = "describe a run: its recipe, lineage, metrics and results",
    .example = "show last",
    .parameters = {WF_PARAMETER_RUN,
                   {"--play", WF_ARG_SWITCH, NULL,
                    "also play its latest clips or images in a window"},
                   WF_PARAMETERS_OF_PICTURES,
                   WF_PARAMETER_JSON},
    .run = show,
};
