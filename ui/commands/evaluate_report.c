/* The figures of an evaluation, from its stored metrics: as JSON, as a table and as CSV. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "src/base/names.h"
#include "ui/commands/evaluate.h"
#include "ui/commands/kinds.h"
#include "ui/commands/output.h"

/* What a row may have, in the order of the table. */
static const struct {
    const char *key;
    const char *title;
    int decimals; /* -1 for as few as it needs */
} columns[] = {
    {"worker", "worker", 0},
    {"game", "game", 0},
    {"epoch", "epoch", 0},
    {"temperature", "temperature", -1},
    {"max_noops", "no-ops", 0},
    {"steps", "steps", 0},
    {"episodes", "episodes", 0},
    {"episodes_cut", "cut short", 0},
    {"mean_reward", "mean reward", 3},
    {"standard_error", "std. error", 3},
    {"mean_reward_clipped", "clipped", 3},
    {"reward_accuracy", "reward accuracy", 3},
    {"reward_baseline", "by guessing", 3},
    {"psnr", "PSNR", 1},
};

/* Gathering */

typedef struct {
    wf_store *store;
    int64_t id;
    wf_recipe recipe;
    wf_config *config;
    json_t *epochs; /* for each step from 0: name → value */
    json_t *rows;
    bool ok; /* memory has lasted */

    /* Whose rows are being made. */
    int64_t worker;
    int64_t epoch;
} gatherer;

static void put(gatherer *g, json_t *object, const char *key, json_t *value)
{
    g->ok = wf_json_put(object, key, value) && g->ok;
}

static bool read_metric(gatherer *g, const char *name, wf_error *err)
{
    wf_curve curve = {0};
    if (!wf_store_read_curve(g->store, g->id, name, &curve, err))
        return false;
    for (int64_t i = 0; i < curve.count; i++) {
        json_t *metrics = json_array_get(g->epochs, (size_t)curve.steps[i]);
        if (metrics)
            put(g, metrics, name, wf_json_number(curve.values[i]));
    }
    wf_curve_clear(&curve);
    return true;
}

static bool read_metrics(gatherer *g, int64_t last_step, wf_error *err)
{
    for (int64_t step = 0; step <= last_step; step++)
        g->ok = json_array_append_new(g->epochs, json_object()) == 0 && g->ok;
    json_t *names = wf_store_list_computed_metrics(g->store, g->id, err);
    bool ok = names != NULL;
    for (size_t i = 0; ok && i < json_array_size(names); i++)
        ok = read_metric(g, wf_json_string(json_array_get(names, i), "name"), err);
    json_decref(names);
    return ok;
}

/* Borrowed, or NULL. */
static json_t *metric_of(const gatherer *g, const char *figure, const char *trial)
{
    const wf_phrase name =
        wf_format("%s%s/%s", wf_worker_prefix(&g->recipe, g->worker).text, figure, trial);
    return json_object_get(json_array_get(g->epochs, (size_t)g->epoch), name.text);
}

static void copy_metric(gatherer *g, json_t *row, const char *key, const char *figure,
                        const char *trial)
{
    json_t *value = metric_of(g, figure, trial);
    if (value && wf_starts_with(key, "episodes"))
        put(g, row, key, json_integer((json_int_t)json_number_value(value)));
    else if (value)
        put(g, row, key, json_incref(value));
}

static json_t *add_row(gatherer *g)
{
    json_t *row = json_object();
    if (json_array_append_new(g->rows, row) != 0) {
        g->ok = false;
        return NULL;
    }
    if (g->worker > 0) {
        put(g, row, "worker", json_integer(g->worker));
        put(g, row, "game", wf_json_optional(wf_evaluation_game(&g->recipe, g->worker)));
    }
    if (g->epoch > 0)
        put(g, row, "epoch", json_integer(g->epoch));
    return row;
}

/* A limit of -1 means that it was played in the model. */
static void add_trial(gatherer *g, double temperature, int64_t max_noops)
{
    const bool real = max_noops >= 0;
    const wf_phrase trial =
        wf_format("%s/%s", real ? "eval" : "simulated", wf_trial_name(temperature, max_noops).text);
    const wf_phrase score = wf_format("%s%s", trial.text, real ? "_unclipped" : "");
    json_t *row = metric_of(g, "episodes", trial.text) ? add_row(g) : NULL;
    if (!row)
        return;
    if (wf_player_needs_policy(g->config))
        put(g, row, "temperature", wf_json_number(temperature));
    if (real)
        put(g, row, "max_noops", json_integer(max_noops));
    else
        put(g, row, "steps", json_integer(wf_evaluation_of(g->config).simulated_steps));
    copy_metric(g, row, "episodes", "episodes", trial.text);
    copy_metric(g, row, "episodes_cut", "episodes_cut", trial.text);
    copy_metric(g, row, "mean_reward", WF_MEAN_REWARD, score.text);
    copy_metric(g, row, "standard_error", "standard_error", score.text);
    copy_metric(g, row, "mean_reward_clipped", WF_MEAN_REWARD,
                wf_format("%s_clipped", trial.text).text);
}

static void add_trials(gatherer *g, const wf_evaluation *e)
{
    const bool real = wf_config_is(g->config, "mode", "agent_real");
    const int count = wf_player_needs_policy(g->config) ? e->temperatures.count : 1;
    for (int i = 0; i < count; i++) {
        if (real && e->max_noops > 0)
            add_trial(g, e->temperatures.items[i], e->max_noops);
        add_trial(g, e->temperatures.items[i], real ? 0 : -1);
    }
}

static void add_lengths(gatherer *g, const wf_evaluation *e)
{
    static const char *const figures[] = {"reward_accuracy", "reward_baseline", "psnr"};
    for (int64_t length = 0;;) {
        int64_t next = INT64_MAX;
        for (int i = 0; i < e->model_ratios.count; i++) {
            const int64_t steps = (int64_t)(e->model_ratios.items[i] * (double)e->simulated_steps);
            next = steps > length ? wf_min_i64(next, steps) : next;
        }
        length = next;
        const wf_phrase at = wf_format("at_%" PRId64, length);
        json_t *row = metric_of(g, figures[0], at.text) ? add_row(g) : NULL;
        if (!row)
            return;
        put(g, row, "steps", json_integer(length));
        for (int i = 0; i < WF_COUNT(figures); i++)
            copy_metric(g, row, figures[i], figures[i], at.text);
    }
}

/* Returns the index of the first row of the last epoch that has any. */
static size_t add_rows(gatherer *g)
{
    const wf_evaluation e = wf_evaluation_of(g->config);
    const int64_t workers = wf_evaluation_workers(&g->recipe);
    size_t headline = 0;
    for (g->epoch = 0; g->epoch < (int64_t)json_array_size(g->epochs); g->epoch++) {
        const size_t first = json_array_size(g->rows);
        for (g->worker = workers > 0; g->worker <= workers; g->worker++)
            (wf_config_is(g->config, "mode", "model") ? add_lengths : add_trials)(g, &e);
        headline = json_array_size(g->rows) > first ? first : headline;
    }
    return headline;
}

static json_t *source_of(const gatherer *g, const char *part)
{
    const int64_t id = wf_evaluation_source(&g->recipe, part);
    return id > 0 ? json_integer(id) : json_null();
}

static json_t *assemble(gatherer *g, wf_error *err)
{
    static const char *const chief[] = {"mean_reward", "standard_error", "episodes"};
    const json_t *headline = json_array_get(g->rows, add_rows(g));
    const bool dealt = wf_evaluation_workers(&g->recipe) > 0;
    const char *game =
        dealt ? wf_config_string(g->config, "game_list") : wf_evaluation_game(&g->recipe, 0);
    json_t *figures = json_pack(
        "{sI ss ss ss so so so}", "run", (json_int_t)g->id, "mode",
        wf_config_string(g->config, "mode"), "player", wf_config_string(g->config, "player"),
        "description", wf_player_description(g->config).text, "game", wf_json_optional(game),
        "policy", source_of(g, "policy"), "model", source_of(g, "model"));
    for (int i = 0; figures && !dealt && i < WF_COUNT(chief); i++)
        if (json_object_get(headline, chief[i]))
            put(g, figures, chief[i], json_incref(json_object_get(headline, chief[i])));
    if (figures) {
        put(g, figures, "rows", json_incref(g->rows));
        put(g, figures, "metrics",
            json_incref(json_array_get(g->epochs, json_array_size(g->epochs) - 1)));
    }
    if (figures && g->ok)
        return figures;
    json_decref(figures);
    wf_error_set(err, WF_FAILED, "out of memory");
    return NULL;
}

json_t *wf_evaluation_figures(wf_session *session, int64_t id, wf_error *err)
{
    gatherer g = {session->store, id, .epochs = json_array(), .rows = json_array(), .ok = true};
    wf_run_list runs = {0};
    if (wf_store_list_runs(g.store, id, &runs, err) &&
        wf_store_read_recipe(g.store, id, &g.recipe, err))
        g.config = wf_evaluation_settings(&g.recipe, err);
    json_t *figures =
        g.config && read_metrics(&g, runs.items[0].step, err) ? assemble(&g, err) : NULL;
    wf_run_list_clear(&runs);
    json_decref(g.rows);
    json_decref(g.epochs);
    wf_config_free(g.config);
    wf_recipe_clear(&g.recipe);
    return figures;
}

/* Writing */

static bool has_column(const json_t *rows, const char *key)
{
    for (size_t i = 0; i < json_array_size(rows); i++)
        if (json_object_get(json_array_get(rows, i), key))
            return true;
    return false;
}

/* The table leaves out a column that would tell nothing. */
static bool is_telling(const json_t *rows, const char *key)
{
    const bool is_count = wf_same(key, "episodes_cut") || wf_same(key, "max_noops");
    const bool is_clipped = wf_same(key, "mean_reward_clipped");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        const json_t *value = json_object_get(row, key);
        if (value && !(is_count && json_integer_value(value) == 0) &&
            !(is_clipped && json_equal(value, json_object_get(row, "mean_reward"))))
            return true;
    }
    return false;
}

static wf_phrase cell_text(const json_t *value, int decimals)
{
    if (!json_is_number(value))
        return wf_format("%s", json_is_string(value) ? json_string_value(value) : "");
    if (decimals < 0)
        return wf_format_real(json_number_value(value));
    return wf_format("%.*f", decimals, json_number_value(value));
}

static void add_title(wf_text *out, const json_t *figures)
{
    const char *mode = wf_json_string(figures, "mode");
    const int64_t policy = wf_json_integer(figures, "policy");
    const int64_t model = wf_json_integer(figures, "model");
    wf_text_add(out, "run %" PRId64 ": %s%s %s ", wf_json_integer(figures, "run"),
                wf_same(mode, "model") ? "the world model against " : "",
                wf_json_string(figures, "description"),
                wf_same(mode, "agent_simulated") ? "in the model of" : "on");
    wf_text_add_inline(out, wf_json_string(figures, "game"));
    if (policy > 0 || model > 0)
        wf_text_add(out, ", from run %" PRId64, policy > 0 ? policy : model);
    if (policy > 0 && model > 0 && policy != model)
        wf_text_add(out, " and run %" PRId64, model);
    wf_text_add(out, "\n");
}

void wf_report_evaluation(wf_text *out, const json_t *figures)
{
    add_title(out, figures);
    const json_t *rows = json_object_get(figures, "rows");
    if (json_array_size(rows) == 0) {
        wf_text_add(out, "  no figures yet\n");
        return;
    }
    bool shown[WF_COUNT(columns)];
    wf_grid grid = {0};
    for (int c = 0; c < WF_COUNT(columns); c++) {
        shown[c] = is_telling(rows, columns[c].key);
        if (shown[c])
            wf_grid_column(&grid, columns[c].title,
                           wf_same(columns[c].key, "game") ? WF_LEFT : WF_RIGHT);
    }
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        for (int c = 0; c < WF_COUNT(columns); c++)
            if (shown[c])
                wf_grid_cell(
                    &grid, "%s",
                    cell_text(json_object_get(row, columns[c].key), columns[c].decimals).text);
    }
    wf_grid_finish(&grid, "  ", out);
    if (is_telling(rows, "max_noops"))
        wf_text_add(out,
                    "  no-ops are idle steps at the start, which can cost even a perfect player\n");
}

static char *scores_text(wf_session *session, int64_t id, wf_error *err)
{
    json_t *figures = wf_evaluation_figures(session, id, err);
    if (!figures)
        return NULL;
    wf_text out = {0};
    wf_report_evaluation(&out, figures);
    json_decref(figures);
    return wf_text_take(&out, err);
}

/* With no row, the line of names. */
static void add_csv_line(wf_text *out, const bool *shown, const json_t *row)
{
    const char *separator = "";
    for (int c = 0; c < WF_COUNT(columns); c++) {
        const json_t *value = json_object_get(row, columns[c].key);
        if (!shown[c])
            continue;
        wf_text_add(out, "%s", separator);
        if (json_is_string(value))
            wf_text_add_csv(out, json_string_value(value));
        else
            wf_text_add(out, "%s", row ? cell_text(value, -1).text : columns[c].key);
        separator = ",";
    }
    wf_text_add(out, "\n");
}

static char *scores_csv(wf_session *session, int64_t id, wf_error *err)
{
    json_t *figures = wf_evaluation_figures(session, id, err);
    if (!figures)
        return NULL;
    const json_t *rows = json_object_get(figures, "rows");
    bool shown[WF_COUNT(columns)];
    for (int c = 0; c < WF_COUNT(columns); c++)
        shown[c] = has_column(rows, columns[c].key);
    wf_text out = {0};
    add_csv_line(&out, shown, NULL);
    for (size_t i = 0; i < json_array_size(rows); i++)
        add_csv_line(&out, shown, json_array_get(rows, i));
    json_decref(figures);
    return wf_text_take(&out, err);
}

static const wf_result scores_result = {"scores", scores_text, scores_csv, wf_evaluation_figures};

const wf_kind_traits wf_evaluation_traits = {.kind = &wf_evaluation_kind,
                                             .results = {&scores_result}};
