/* The pictures of stored fits, by name. */
#include <inttypes.h>
#include <stdlib.h>

#include "ui/commands/checking.h"
#include "ui/commands/inference.h"
#include "ui/commands/output.h"

enum { DRAWS_PICTURED = 1000 };

typedef struct {
    wf_session *session;
    const wf_fit_picture *asked;
    const wf_fit *fits;
} subject;

static void draw_trace(wf_plot *plot, const subject *s)
{
    wf_plot_traces(plot, &s->fits->draws, s->asked->variables);
}

static void draw_rank(wf_plot *plot, const subject *s)
{
    wf_plot_ranks(plot, &s->fits->draws, s->asked->variables);
}

static void draw_density(wf_plot *plot, const subject *s)
{
    wf_plot_densities(plot, s->fits, s->asked->run_count, s->asked->variables);
}

static void draw_pair(wf_plot *plot, const subject *s)
{
    wf_plot_pairs(plot, &s->fits->draws, s->asked->variables);
}

static void draw_forest(wf_plot *plot, const subject *s)
{
    wf_plot_forest(plot, s->fits, s->asked->run_count, s->asked->variables);
}

static void draw_energy(wf_plot *plot, const subject *s)
{
    if (s->asked->variables.count > 0)
        wf_error_set(&plot->error, WF_BAD_USAGE,
                     "the energy is that of all the variables; leave out `variables`");
    else
        wf_plot_energy(plot, &s->fits->draws);
}

static void draw_predictive(wf_plot *plot, const subject *s)
{
    const wf_fit_picture *asked = s->asked;
    const wf_predict_options options = {WF_DEFAULT_SEED, .enough = DRAWS_PICTURED};
    wf_prediction prediction = {0};
    if (wf_session_predict(s->session, asked->runs[0], NULL, &options, &prediction, &plot->error))
        wf_plot_prediction(plot, &prediction, asked->variables, asked->x, asked->x_label);
    wf_prediction_clear(&prediction);
}

static void draw_loo(wf_plot *plot, const subject *s)
{
    const wf_loo_options options = {s->asked->variables.names, s->asked->variables.count};
    wf_loo loo = {0};
    if (wf_session_loo(s->session, s->asked->runs[0], &options, &loo, &plot->error))
        wf_plot_pareto(plot, &loo);
    wf_loo_clear(&loo);
}

typedef struct {
    const char *name;
    void (*draw)(wf_plot *plot, const subject *s);
    bool overlays;  /* several runs */
    bool of_points; /* it can show a fit that is a single point */
} picture_kind;

static const picture_kind kinds[] = {
    {"trace", draw_trace},
    {"rank", draw_rank},
    {"density", draw_density, .overlays = true},
    {"pair", draw_pair},
    {"forest", draw_forest, .overlays = true, .of_points = true},
    {"energy", draw_energy},
    {"predictive", draw_predictive, .of_points = true},
    {"loo", draw_loo},
};

static const picture_kind *find_kind(const char *name, wf_error *err)
{
    wf_suggestion suggestion = {.unknown = name};
    for (int i = 0; i < WF_COUNT(kinds); i++) {
        if (wf_same(kinds[i].name, name))
            return &kinds[i];
        wf_suggestion_offer(&suggestion, kinds[i].name);
    }
    wf_suggestion_fail(&suggestion, "picture of a fit", err);
    return NULL;
}

static bool resembles_metric(const wf_run_info *run, const char *name)
{
    wf_suggestion suggestion = {.unknown = name};
    for (int i = 0; i < WF_COUNT(kinds); i++)
        wf_suggestion_offer(&suggestion, kinds[i].name);
    const char *picture = suggestion.best;
    for (int64_t i = 0; i < run->figure_count; i++)
        wf_suggestion_offer(&suggestion, run->figures[i].name);
    return suggestion.best != picture || wf_run_figure(run, name);
}

bool wf_session_is_fit_picture(wf_session *session, int64_t id, const char *name)
{
    wf_run_list runs = {0};
    wf_error ignored;
    const bool is = wf_store_list_runs(session->store, id, &runs, &ignored) &&
                    wf_traits_of(runs.items->kind)->portray == wf_fit_portray &&
                    !resembles_metric(runs.items, name);
    wf_run_list_clear(&runs);
    return is;
}

bool wf_session_fit_label(wf_session *session, int64_t id, wf_phrase *label, wf_error *err)
{
    wf_run_list runs = {0};
    if (!wf_store_list_runs(session->store, id, &runs, err))
        return false;
    wf_text name = {0};
    wf_text_add_inline(&name, runs.items->name);
    *label = name.length ? wf_format("run %" PRId64 " (%s)", id, wf_text_string(&name))
                         : wf_format("run %" PRId64, id);
    wf_text_clear(&name);
    wf_run_list_clear(&runs);
    return true;
}

static bool check_request(const picture_kind *kind, const wf_fit_picture *asked, wf_error *err)
{
    if (asked->run_count > 1 && !kind->overlays)
        return wf_fail_as(err, WF_BAD_USAGE,
                          "\"%s\" shows one run; for several, plot \"forest\" or \"density\"",
                          kind->name);
    if (kind->draw != draw_predictive && (asked->x || asked->x_label))
        return wf_fail_as(err, WF_BAD_USAGE,
                          "only \"predictive\" takes x or x_label; leave it out");
    return asked->x || !asked->x_label ||
           wf_fail_as(err, WF_BAD_USAGE, "x_label names the predictor x; give that too");
}

/* A fit without chains of its own has no trace to show. */
static const picture_kind *usual_kind(const wf_fit *fits, int count, wf_error *err)
{
    return find_kind(count == 1 && wf_draws_are_chains(&fits->draws) ? "trace" : "forest", err);
}

static bool draw(wf_plot *plot, const picture_kind *kind, const subject *s, wf_error *err)
{
    for (int i = 0; i < s->asked->run_count; i++)
        if (s->fits[i].draws.chains * s->fits[i].draws.draws < 2 && !kind->of_points)
            return wf_fail(err, "%s is a single point; plot \"forest\", or sample the posterior",
                           s->fits[i].label.text);
    if (s->asked->run_count == 1)
        wf_plot_set_title(plot, s->fits->label.text);
    kind->draw(plot, s);
    return wf_plot_check(plot, err);
}

bool wf_plot_fits(wf_plot *plot, wf_session *session, const wf_fit_picture *picture, wf_error *err)
{
    const picture_kind *kind = picture->kind ? find_kind(picture->kind, err) : NULL;
    if (picture->kind && !kind)
        return false;
    wf_fit *fits = wf_alloc_array(picture->run_count, sizeof *fits, err);
    bool ok = fits != NULL;
    for (int i = 0; ok && i < picture->run_count; i++)
        ok = wf_session_fit_label(session, picture->runs[i], &fits[i].label, err) &&
             wf_session_draws(session, picture->runs[i], &fits[i].draws, err);
    if (ok && !kind)
        kind = usual_kind(fits, picture->run_count, err);
    ok = ok && kind && check_request(kind, picture, err) &&
         draw(plot, kind, &(subject){session, picture, fits}, err);
    for (int i = 0; fits && i < picture->run_count; i++)
        wf_draws_clear(&fits[i].draws);
    free(fits);
    return ok;
}

bool wf_fit_portray(wf_session *session, int64_t id, const char *what, wf_plot *plot, wf_error *err)
{
    const bool usual = !what || wf_same(what, "summary") || wf_same(what, "draws");
    return wf_plot_fits(plot, session, &(wf_fit_picture){usual ? NULL : what, &id, 1}, err);
}

bool wf_fits_contrast(wf_session *session, const int64_t *ids, int count, wf_plot *plot,
                      wf_error *err)
{
    return wf_plot_fits(plot, session, &(wf_fit_picture){"forest", ids, count}, err);
}
