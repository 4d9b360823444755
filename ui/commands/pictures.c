#include "ui/commands/pictures.h"

#include <inttypes.h>
#include <stdlib.h>

#include "ui/commands/export.h"
#include "ui/commands/output.h"
#include "ui/commands/picture_loading.h"
#include "ui/plot/reel.h"
#include "ui/viewer/viewer.h"

enum { MOST_STEPS_PLAYED = 60, MOST_STEPS_ABREAST = 4 };

static const char *const sorts[] = {
    [WF_REEL_PLAIN] = "plain pictures",
    [WF_REEL_GRID] = "grids of images",
    [WF_REEL_SUMMARY] = "a video summary",
    [WF_REEL_GAME] = "debug videos",
};

int64_t wf_pictures_step(const json_t *media)
{
    int64_t step = -1;
    for (size_t i = 0; i < json_array_size(media); i++)
        if (!wf_same(wf_json_string(json_array_get(media, i), "kind"), "text"))
            step = wf_max_i64(step, wf_json_integer(json_array_get(media, i), "step"));
    return step;
}

/* One run's part in an exhibit. */
typedef struct {
    int64_t id;
    wf_phrase name;
    wf_phrase model;
    int64_t step;    /* the last that is shown */
    int64_t samples; /* of a summary, at that step */
    wf_reel_kind sort;
} entrant;

/* What an exhibit borrows. */
typedef struct {
    wf_session *session;
    wf_picture_choice choice;
    bool still;
    bool samples_chosen;
    wf_phrase shared_samples; /* that every run has, if some have more */
    entrant runs[WF_MAX_MAKERS];
    int count;
    wf_media_list media;
    WF_LIST(const char *) makers;
} gallery;

static void clear_gallery(gallery *g)
{
    wf_media_list_clear(&g->media);
    free(g->makers.items);
    g->makers.items = NULL;
    g->makers.count = g->makers.capacity = 0;
}

/* Naming */

static wf_phrase printable(const char *text)
{
    wf_text safe = {0};
    wf_text_add_inline(&safe, text);
    const wf_phrase phrase = wf_format("%s", wf_text_string(&safe));
    wf_text_clear(&safe);
    return phrase;
}

/* "" if it is not known: the pictures do not need the recipe. */
static wf_phrase digest_of(wf_store *store, int64_t id)
{
    wf_recipe recipe = {0};
    wf_error ignored;
    const bool known = wf_store_read_recipe(store, id, &recipe, &ignored) && recipe.data_digest;
    const wf_phrase digest = wf_format("%s", known ? recipe.data_digest : "");
    wf_recipe_clear(&recipe);
    return digest;
}

static bool enter(gallery *g, int64_t id, wf_error *err)
{
    wf_run_list runs = {0};
    for (int i = 0; i < g->count; i++)
        if (g->runs[i].id == id)
            return true;
    if (!wf_store_list_runs(g->session->store, id, &runs, err))
        return false;
    g->runs[g->count++] = (entrant){id, printable(runs.items->name), printable(runs.items->model)};
    wf_run_list_clear(&runs);
    return true;
}

/* Its name, if that tells it from the others. */
static wf_phrase label_of(const gallery *g, const entrant *run)
{
    bool unique = *run->name.text;
    for (const entrant *other = g->runs; other < g->runs + g->count; other++)
        unique &= other == run || !wf_same(other->name.text, run->name.text);
    return unique ? run->name : wf_format("run %" PRId64, run->id);
}

/* What the runs share goes in the title, and what they do not in the note. */
typedef struct {
    bool model;
    bool step;
} likeness;

static likeness likeness_of(const gallery *g)
{
    likeness same = {true, true};
    for (int i = 1; i < g->count; i++) {
        same.model &= wf_same(g->runs[i].model.text, g->runs->model.text);
        same.step &= g->runs[i].step == g->runs->step;
    }
    return same;
}

static void add_title(wf_text *title, const gallery *g)
{
    const likeness same = likeness_of(g);
    if (same.model && *g->runs->model.text)
        wf_text_add(title, "%s, ", g->runs->model.text);
    wf_text_add(title, "%s", g->count > 1 ? "runs" : "run");
    for (int i = 0; i < g->count; i++) {
        const char *joint = i + 1 < g->count ? "," : " and";
        wf_text_add(title, "%s %" PRId64, i ? joint : "", g->runs[i].id);
        if (*g->runs[i].name.text)
            wf_text_add(title, " (%s)", g->runs[i].name.text);
    }
    if (same.step && !wf_choice_has_all_steps(&g->choice))
        wf_text_add(title, ", step %s", wf_format_count(g->runs->step).text);
}

static void add_clause(wf_text *note, const char *clause)
{
    wf_text_add(note, "%s%s", note->length > 0 && *clause ? "; " : "", clause);
}

/* A summary shows by itself whether its clips differ. */
static bool has_grids_of_different_data(const gallery *g)
{
    wf_store *store = g->session->store;
    for (int i = 1; g->runs->sort == WF_REEL_GRID && i < g->count; i++)
        if (!wf_same(digest_of(store, g->runs[i].id).text, digest_of(store, g->runs->id).text))
            return true;
    return false;
}

static void add_note(wf_text *note, const gallery *g)
{
    const likeness same = likeness_of(g);
    add_clause(note, has_grids_of_different_data(g) ? "different data" : "");
    for (int i = 0; i < g->count && !(same.model && same.step); i++) {
        add_clause(note, wf_format("%s:", label_of(g, &g->runs[i]).text).text);
        if (!same.model)
            wf_text_add(note, " %s", g->runs[i].model.text);
        if (!same.step)
            wf_text_add(note, " %sstep %s", wf_choice_has_all_steps(&g->choice) ? "up to " : "",
                        wf_format_count(g->runs[i].step).text);
    }
    add_clause(note, *g->shared_samples.text ? "only the samples that all have" : "");
    add_clause(note, wf_choice_decode_text(&g->choice).text);
}

/* Loading */

static wf_reel_kind sort_of(const wf_media_list *media, int64_t first)
{
    wf_reel_kind sort = WF_REEL_PLAIN;
    for (int64_t i = first; i < media->count; i++)
        if (wf_reel_kind_of(&media->items[i]) > sort)
            sort = wf_reel_kind_of(&media->items[i]);
    return sort;
}

/* A still cannot play steps in turn, so they stand side by side. */
static bool has_steps_abreast(const gallery *g)
{
    return g->still && wf_choice_has_all_steps(&g->choice);
}

static bool load_step(gallery *g, entrant *run, const wf_portfolio *portfolio, int64_t step,
                      wf_error *err)
{
    const wf_phrase label =
        has_steps_abreast(g) ? wf_format("step %s", wf_format_count(step).text) : label_of(g, run);
    const char *maker = wf_intern(label.text, err);
    bool ok = maker && wf_portfolio_load(portfolio, step, &g->choice, &g->media, err);
    run->step = step;
    run->sort = sort_of(&g->media, g->makers.count);
    run->samples = 0;
    for (int64_t i = g->makers.count; i < g->media.count; i++)
        run->samples += wf_same(wf_picture_role(&g->media.items[i]), "output");
    while (ok && g->makers.count < g->media.count)
        ok = wf_list_add(&g->makers, maker, err);
    return ok;
}

static bool load(gallery *g, wf_error *err)
{
    bool ok = true;
    for (entrant *run = g->runs; ok && run < g->runs + g->count; run++) {
        const int64_t first = g->media.count;
        wf_portfolio portfolio = {g->session->store, run->id};
        ok = wf_portfolio_open(&portfolio, g->session, &g->choice,
                               g->still ? MOST_STEPS_ABREAST : MOST_STEPS_PLAYED, err);
        for (int64_t i = 0; ok && i < portfolio.steps.count; i++)
            ok = load_step(g, run, &portfolio, portfolio.steps.items[i], err);
        wf_portfolio_clear(&portfolio);
        if (ok)
            wf_add_bits(g->session->store, run->id, !has_steps_abreast(g), g->media.items + first,
                        g->media.count - first);
        if (ok && run->sort != g->runs->sort)
            return wf_fail(err,
                           "run %" PRId64 " has %s and run %" PRId64 " has %s, which cannot "
                           "stand side by side; show them one at a time",
                           g->runs->id, sorts[g->runs->sort], run->id, sorts[run->sort]);
    }
    return ok;
}

/* Settles what the user left open, by what there is, and tells whether that changed the choice.
 * Grids do not move, so their film is of all steps. Runs are compared on the samples that all have.
 */
static bool refine_choice(gallery *g, wf_destination where)
{
    if (g->runs->sort == WF_REEL_GRID && where.to && !g->still && !g->choice.step) {
        g->choice.step = "all";
        return true;
    }
    int64_t fewest = g->runs->samples;
    int64_t most = fewest;
    for (int i = 1; i < g->count; i++) {
        fewest = wf_min_i64(fewest, g->runs[i].samples);
        most = wf_max_i64(most, g->runs[i].samples);
    }
    if (g->samples_chosen || fewest == most)
        return false;
    g->shared_samples = wf_format("1-%" PRId64, fewest);
    g->choice.sample = g->shared_samples.text;
    return true;
}

/* Presenting */

static wf_phrase remedy_for(const gallery *g)
{
    const wf_phrase command =
        g->count > 1
            ? wf_session_advice(g->session, "compare %" PRId64 " %" PRId64 " --to FILE.mp4",
                                g->runs[0].id, g->runs[1].id)
            : wf_session_advice(g->session, "export %" PRId64 " FILE.mp4", g->runs->id);
    return wf_format("use %s", command.text);
}

static bool present(const gallery *g, wf_destination where, wf_error *err)
{
    wf_text title = {0};
    wf_text note = {0};
    add_title(&title, g);
    add_note(&note, g);
    const bool all_steps = wf_choice_has_all_steps(&g->choice);
    wf_exhibit exhibit = {.title = wf_text_string(&title),
                          .items = g->media.items,
                          .count = (int)g->media.count,
                          .note = wf_text_string(&note),
                          .makers = g->makers.items,
                          .timeline = all_steps && !g->still,
                          .glance = !g->samples_chosen && (all_steps || g->still)};
    wf_choice_shape(&g->choice, &exhibit);
    const bool ok = wf_present_exhibit_at(&exhibit, where, remedy_for(g).text, err);
    wf_text_clear(&title);
    wf_text_clear(&note);
    return ok;
}

static bool check_request(const gallery *g, int count, wf_destination where, wf_error *err)
{
    if (count < 1 || count > WF_MAX_MAKERS)
        return wf_fail_as(err, WF_BAD_USAGE, "1 to %d runs fit side by side, but found %d",
                          WF_MAX_MAKERS, count);
    if (where.to && where.terminal)
        return wf_fail_as(err, WF_BAD_USAGE,
                          "pictures go to a file or to the terminal; ask for one of them");
    if (g->still && g->choice.fps)
        return wf_fail_as(err, WF_BAD_USAGE, "a still has no fps; write a film, such as an .mp4");
    if (count > 1 && has_steps_abreast(g))
        return wf_fail_as(err, WF_BAD_USAGE,
                          "a still has several runs or several steps; for both, write a film");
    return wf_picture_choice_check(&g->choice, err) &&
           (!where.to || wf_session_check_target(g->session, where.to, err));
}

bool wf_pictures_present(wf_session *session, const int64_t *ids, int count,
                         const wf_picture_choice *choice, wf_destination where, wf_error *err)
{
    gallery g = {session, *choice, where.to && wf_figure_path_is_still(where.to),
                 choice->sample != NULL};
    bool ok = check_request(&g, count, where, err);
    for (int i = 0; ok && i < count; i++)
        ok = enter(&g, ids[i], err);
    ok = ok && load(&g, err);
    if (ok && refine_choice(&g, where)) {
        clear_gallery(&g);
        ok = load(&g, err);
    }
    ok = ok && present(&g, where, err);
    clear_gallery(&g);
    return ok;
}

void wf_pictures_wait(const wf_session *session, wf_destination where)
{
    if (session->at_prompt || where.to || where.terminal || !wf_viewer_has_display())
        return;
    wf_print_note("playing in a window; close it to finish");
    wf_viewer_wait();
}
