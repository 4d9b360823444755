#include "ui/commands/picture_loading.h"

#include <inttypes.h>
#include <stdlib.h>

#include "ui/commands/output.h"

enum { STEPS_LISTED = 12, POINTS_CHARTED = 120 };

const char *wf_picture_role(const wf_media *picture)
{
    return wf_json_string(picture->details, "role");
}

static bool is_picture(const json_t *entry)
{
    return !wf_same(wf_json_string(entry, "kind"), "text");
}

static bool is_chosen(const json_t *entry, const wf_picture_choice *choice)
{
    const char *name = wf_choice_has_role(choice) ? NULL : choice->only;
    return is_picture(entry) && (!name || wf_same(wf_json_string(entry, "name"), name));
}

/* Steps */

/* The first after `previous` that has a chosen picture, or -1. */
static int64_t next_step(const json_t *media, const wf_picture_choice *choice, int64_t previous)
{
    int64_t next = -1;
    for (size_t i = 0; i < json_array_size(media); i++) {
        const json_t *entry = json_array_get(media, i);
        const int64_t step = wf_json_integer(entry, "step");
        if (step > previous && (next < 0 || step < next) && is_chosen(entry, choice))
            next = step;
    }
    return next;
}

static bool report_none(const wf_session *session, int64_t id, const json_t *media,
                        const wf_picture_choice *choice, wf_error *err)
{
    wf_suggestion suggestion = {.unknown = choice->only};
    const char *last = NULL;
    for (size_t i = 0; choice->only && i < json_array_size(media); i++) {
        const char *name = wf_json_string(json_array_get(media, i), "name");
        if (is_picture(json_array_get(media, i)) && !(last && wf_same(name, last)))
            wf_suggestion_offer(&suggestion, last = name);
    }
    if (last)
        return wf_suggestion_fail(&suggestion, "picture", err);
    return wf_fail(err, "run %" PRId64 " has no images or clips; for its numbers: %s", id,
                   wf_session_advice(session, "export %" PRId64 " FILE.csv", id).text);
}

static void thin_out(wf_portfolio *portfolio, int64_t most)
{
    for (int64_t i = 0; portfolio->steps.count > most && i < most; i++)
        portfolio->steps.items[i] =
            portfolio->steps.items[most > 1 ? i * (portfolio->steps.count - 1) / (most - 1)
                                            : portfolio->steps.count - 1];
    portfolio->steps.count = wf_min_i64(portfolio->steps.count, most);
}

static bool keep_step(wf_portfolio *portfolio, const char *wanted, wf_error *err)
{
    int64_t step = -1;
    wf_parse_integer(wanted, &step);
    for (int64_t i = 0; i < portfolio->steps.count; i++) {
        if (portfolio->steps.items[i] == step) {
            portfolio->steps.items[0] = step;
            portfolio->steps.count = 1;
            return true;
        }
    }
    wf_error_set(err, WF_FAILED, "run %" PRId64 " has no pictures of step %s; it has %s",
                 portfolio->id, wanted,
                 portfolio->steps.count > STEPS_LISTED ? "many, such as" : "those of");
    thin_out(portfolio, STEPS_LISTED);
    for (int64_t i = 0; i < portfolio->steps.count; i++)
        wf_error_append(err, "%s %" PRId64, i ? "," : "", portfolio->steps.items[i]);
    return false;
}

bool wf_portfolio_open(wf_portfolio *portfolio, const wf_session *session,
                       const wf_picture_choice *choice, int most, wf_error *err)
{
    portfolio->media = wf_store_list_media(portfolio->store, portfolio->id, err);
    bool ok = portfolio->media != NULL;
    for (int64_t step = -1; ok && (step = next_step(portfolio->media, choice, step)) >= 0;)
        ok = wf_list_add(&portfolio->steps, step, err);
    if (!ok)
        return false;
    if (portfolio->steps.count == 0)
        return report_none(session, portfolio->id, portfolio->media, choice, err);
    if (choice->step && !wf_choice_has_all_steps(choice))
        return keep_step(portfolio, choice->step, err);
    thin_out(portfolio, choice->step ? most : 1);
    return true;
}

void wf_portfolio_clear(wf_portfolio *portfolio)
{
    json_decref(portfolio->media);
    free(portfolio->steps.items);
    *portfolio = (wf_portfolio){0};
}

/* Pictures */

static bool read_step(const wf_portfolio *portfolio, int64_t step, const wf_picture_choice *choice,
                      wf_media_list *all, wf_error *err)
{
    bool ok = true;
    for (size_t i = 0; ok && i < json_array_size(portfolio->media); i++) {
        const json_t *entry = json_array_get(portfolio->media, i);
        if (wf_json_integer(entry, "step") == step && is_chosen(entry, choice))
            ok = wf_media_list_read(all, portfolio->store, portfolio->id,
                                    wf_json_string(entry, "name"), step, err);
    }
    return ok;
}

static const char *tag_of(const wf_media *picture)
{
    return wf_json_string(picture->details, "tag");
}

static bool is_output(const wf_media *picture)
{
    return wf_same(wf_picture_role(picture), "output");
}

/* The shortest that ends so, which is training's own if it has one; or NULL. */
static const char *find_tag(const wf_media_list *all, const char *ending)
{
    const char *found = NULL;
    for (const wf_media *item = all->items; item < all->items + all->count; item++) {
        const char *tag = tag_of(item);
        const size_t length = strlen(tag);
        if (is_output(item) && length >= strlen(ending) &&
            wf_same(tag + length - strlen(ending), ending) && (!found || length < strlen(found)))
            found = tag;
    }
    return found;
}

/* The only decode is the best and the worst. With no choice, any will do. */
static const char *choose_tag(const wf_media_list *all, const wf_picture_choice *choice)
{
    const wf_phrase ending = wf_choice_tag(choice);
    const char *tag = find_tag(all, ending.text);
    if (!tag && strstr(ending.text, "_DECODE") && !find_tag(all, "decode_1"))
        return find_tag(all, "decode_0");
    return tag || choice->decode ? tag : find_tag(all, "");
}

static bool report_decodes(const wf_media_list *all, int64_t id, const char *wanted, wf_error *err)
{
    int64_t count = 0;
    while (find_tag(all, wf_format("decode_%" PRId64, count).text))
        count++;
    return wf_fail(err,
                   "run %" PRId64 " stored %" PRId64 " decode%s%s, so there is no decode '%s'; "
                   "num_decodes sets how many are made",
                   id, count, count == 1 ? "" : "s",
                   find_tag(all, "_DECODE") ? " and the best and worst" : "", wanted);
}

static bool check_choice(const wf_media_list *all, const char *tag, int64_t id,
                         const wf_picture_choice *choice, wf_error *err)
{
    if (!find_tag(all, ""))
        return (!choice->sample && !choice->decode) ||
               wf_fail(err,
                       "these pictures of run %" PRId64 " are no video summary, so they have no %s "
                       "to choose; pick one by its name with 'only'",
                       id, choice->sample ? "sample" : "decode");
    if (!tag)
        return report_decodes(all, id, choice->decode, err);
    int64_t samples = 0;
    for (const wf_media *item = all->items; item < all->items + all->count; item++)
        samples += is_output(item) && wf_same(tag_of(item), tag);
    return wf_choice_last_sample(choice) <= samples ||
           wf_fail(err,
                   "run %" PRId64 " stored %" PRId64 " sample%s, so there is no sample %" PRId64,
                   id, samples, samples == 1 ? "" : "s", wf_choice_last_sample(choice));
}

/* The truth is stored once, with the first of the decodes that were made together. */
static bool is_kept(const wf_media *item, const wf_picture_choice *choice, const char *tag)
{
    if (!*tag || !*tag_of(item))
        return true;
    if (!choice->bare && !choice->only && wf_same(wf_picture_role(item), "strip"))
        return false;
    const char *slash = strrchr(tag, '/');
    const wf_phrase first = wf_format("%.*sdecode_0", slash ? (int)(slash + 1 - tag) : 0, tag);
    return wf_choice_has_sample(choice, wf_json_integer(item->details, "sample")) &&
           (wf_same(tag_of(item), tag) ||
            (wf_same(wf_picture_role(item), "truth") && wf_same(tag_of(item), first.text)));
}

bool wf_portfolio_load(const wf_portfolio *portfolio, int64_t step, const wf_picture_choice *choice,
                       wf_media_list *pictures, wf_error *err)
{
    wf_media_list all = {0};
    bool ok = read_step(portfolio, step, choice, &all, err);
    const char *tag = choose_tag(&all, choice);
    ok = ok && check_choice(&all, tag, portfolio->id, choice, err);
    for (wf_media *item = all.items; ok && item < all.items + all.count; item++) {
        if (!is_kept(item, choice, tag ? tag : ""))
            continue;
        ok = wf_list_add(pictures, *item, err);
        *item = ok ? (wf_media){0} : *item;
    }
    wf_media_list_clear(&all);
    return ok;
}

/* Bits per dimension. They only adorn the grids, so what cannot be read is left out. */

static wf_curve curve_of(wf_store *store, int64_t id, const char *name)
{
    wf_curve curve = {0};
    wf_error ignored;
    wf_store_extend_curve(store, id, name, &curve, &ignored);
    return curve;
}

static void add_point(json_t *points, int64_t step, double value)
{
    json_array_append_new(points, json_pack("[If]", (json_int_t)step, value)); /* if it is finite */
}

/* The means of equal runs of points, each at its last step. */
static json_t *points_of(const wf_curve *curve, int64_t most)
{
    const int64_t runs = wf_min_i64(curve->count, most);
    json_t *points = json_array();
    for (int64_t run = 0; run < runs; run++) {
        const int64_t first = run * curve->count / runs;
        const int64_t end = (run + 1) * curve->count / runs;
        double mean = 0;
        for (int64_t i = first; i < end; i++)
            mean += curve->values[i] / (double)(end - first);
        add_point(points, curve->steps[end - 1], mean);
    }
    return points;
}

static void add_curves(wf_store *store, int64_t id, const wf_curve *held_out, json_t *details)
{
    wf_curve training = curve_of(store, id, "bits_per_dim");
    wf_curve histogram = curve_of(store, id, "eval/bits_per_dim_histogram");
    json_t *level = json_array();
    if (histogram.count > 0) {
        add_point(level, 0, histogram.values[0]);
        add_point(level, histogram.steps[histogram.count - 1], histogram.values[0]);
    }
    json_object_set_new(details, "bits_held_out", points_of(held_out, held_out->count));
    json_object_set_new(details, "bits_training", points_of(&training, POINTS_CHARTED));
    json_object_set_new(details, "bits_histogram", level);
    wf_curve_clear(&training);
    wf_curve_clear(&histogram);
}

void wf_add_bits(wf_store *store, int64_t id, bool charted, wf_media *pictures, int64_t count)
{
    wf_curve held_out = curve_of(store, id, "eval/bits_per_dim");
    for (wf_media *grid = pictures; grid < pictures + count; grid++) {
        if (!wf_same(wf_picture_role(grid), "grid"))
            continue;
        for (int64_t i = 0; i < held_out.count; i++)
            if (held_out.steps[i] == grid->step)
                json_object_set_new(grid->details, "bits_per_dim", json_real(held_out.values[i]));
        if (charted)
            add_curves(store, id, &held_out, grid->details);
        charted = false;
    }
    wf_curve_clear(&held_out);
}
