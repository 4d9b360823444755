/* Leave-one-out figures as text and as JSON. */
#include <math.h>

#include "src/base/json.h"
#include "src/prob/checks.h"
#include "src/prob/loo.h"
#include "src/prob/psis.h"

enum { POINTS_NAMED = 5 };

#define SLIGHT_DIFFERENCE 4 /* Below it, a difference's standard error is itself unreliable. */

typedef struct {
    double k;
    const wf_named_tensor *variable;
    int64_t element;
} suspect;

/* Fills `worst`, falling. */
static void find_worst(const wf_loo *loo, suspect worst[POINTS_NAMED])
{
    for (int i = 0; i < POINTS_NAMED; i++)
        worst[i] = (suspect){-INFINITY};
    for (int64_t v = 0; v < loo->k_by_point.count; v++) {
        const wf_named_tensor *variable = &loo->k_by_point.items[v];
        const double *k = wf_tensor_data(variable->tensor);
        for (int64_t i = 0; i < wf_tensor_count(variable->tensor); i++) {
            int at = POINTS_NAMED;
            for (; at > 0 && worst[at - 1].k < k[i]; at--)
                if (at < POINTS_NAMED)
                    worst[at] = worst[at - 1];
            if (at < POINTS_NAMED)
                worst[at] = (suspect){k[i], variable, i};
        }
    }
}

static wf_phrase name_of(const suspect *s)
{
    return wf_element_name(s->variable->name, wf_tensor_shape(s->variable->tensor), s->element);
}

static void warn_of_points(const wf_loo *loo, const suspect *worst, wf_text *text)
{
    wf_text_add(text, "warning: Pareto k is above %.2f for", loo->k_limit);
    for (int i = 0; i < wf_min_i64(loo->unreliable, POINTS_NAMED); i++)
        wf_text_add(text, "%s %s (%.2f)", i ? "," : "", name_of(&worst[i]).text, worst[i].k);
    if (loo->unreliable > POINTS_NAMED)
        wf_text_add(text, " and %s more", wf_format_count(loo->unreliable - POINTS_NAMED).text);
    if (worst->k <= wf_pareto_k_limit(INT64_MAX))
        wf_text_add(text, ", so the estimate is rough; take more draws\n");
    else
        wf_text_add(text, ": the fit leans on such a point, so elpd may be too high; check its "
                          "value, try a likelihood with heavier tails (student_t, neg_binomial_2), "
                          "or fit without it and predict it\n");
}

void wf_loo_describe(const wf_loo *loo, wf_text *text)
{
    wf_text_add(text, "leave-one-out on %s observations of", wf_format_count(loo->points).text);
    for (int64_t i = 0; i < loo->k_by_point.count; i++)
        wf_text_add(text, "%s %s", i ? "," : "", loo->k_by_point.items[i].name);
    wf_text_add(text, ", from %s draws\n", wf_format_count(loo->draws).text);
    const int width = (int)strlen(wf_format("%.1f", -fmax(fabs(loo->elpd), loo->p)).text);
    wf_text_add(text, "  elpd   %*.1f  (se %.1f; higher predicts better)\n", width, loo->elpd,
                loo->se);
    wf_text_add(text, "  p_loo  %*.1f  (effective parameters)\n", width, loo->p);
    suspect worst[POINTS_NAMED];
    find_worst(loo, worst);
    if (loo->unreliable > 0)
        warn_of_points(loo, worst, text);
    else if (worst->variable)
        wf_text_add(text, "every Pareto k is within %.2f; the greatest is %.2f, at %s\n",
                    loo->k_limit, worst->k, name_of(worst).text);
    if (!isfinite(loo->elpd))
        wf_text_add(text, "warning: some draw gives an observation no density; check that the "
                          "bounds of the parameters match the data\n");
    if (loo->approximate)
        wf_text_add(text,
                    "the draws only approximate the posterior, and so these figures do too\n");
    if (loo->left_out)
        wf_text_add(text,
                    "the factor '%s' is taken for part of the prior; if it is a likelihood, "
                    "name it in `variables`\n",
                    loo->left_out);
}

json_t *wf_loo_json(const wf_loo *loo)
{
    return json_pack("{so so so sI sI so so sI}", "elpd", wf_json_number(loo->elpd), "se",
                     wf_json_number(loo->se), "p_loo", wf_json_number(loo->p), "points",
                     (json_int_t)loo->points, "draws", (json_int_t)loo->draws, "r_eff",
                     wf_json_number(loo->efficiency), "k_limit", wf_json_number(loo->k_limit),
                     "unreliable", (json_int_t)loo->unreliable);
}

/* Several fits */

static void add_verdict(const wf_rival *rivals, int count, wf_text *text)
{
    int close = 0;
    for (const wf_rival *r = rivals + 1; r < rivals + count; r++) {
        if (-r->difference > fmax(2 * r->difference_se, SLIGHT_DIFFERENCE))
            continue;
        if (close++ == 0)
            wf_text_add(text, "the data do not tell %s from", rivals->name.text);
        wf_text_add(text, "%s %s", close > 1 ? "," : "", r->name.text);
    }
    if (close > 0)
        wf_text_add(text, ": a difference counts from %d and two standard errors\n",
                    SLIGHT_DIFFERENCE);
    else
        wf_text_add(text, "%s predicts best, by more than two standard errors\n",
                    rivals->name.text);
}

static void add_doubts(const wf_rival *rivals, int count, wf_text *text)
{
    bool hidden = false;
    for (const wf_rival *r = rivals; r < rivals + count; r++) {
        hidden |= r->loo.digest == 0;
        if (r->loo.approximate)
            wf_text_add(text, "%s only approximates its posterior, and so its elpd\n",
                        r->name.text);
        if (r->loo.unreliable > 0)
            wf_text_add(text,
                        "warning: %s has a high Pareto k at %s point%s, so its elpd may be too "
                        "high; its own loo names them\n",
                        r->name.text, wf_format_count(r->loo.unreliable).text,
                        r->loo.unreliable == 1 ? "" : "s");
    }
    if (hidden)
        wf_text_add(text, "a factor's terms are taken to be of the same observations, in the same "
                          "order, and to be normalised\n");
}

void wf_rivals_describe(const wf_rival *rivals, int count, wf_text *text)
{
    int width = 0;
    for (int i = 0; i < count; i++)
        width = (int)wf_max_i64(width, (int64_t)strlen(rivals[i].name.text));
    wf_text_add(text, "%*s  %10s  %7s  %7s  %10s  %7s  %6s\n", width, "", "elpd", "se", "p_loo",
                "difference", "its se", "weight");
    for (const wf_rival *r = rivals; r < rivals + count; r++)
        wf_text_add(text, "%-*s  %10.1f  %7.1f  %7.1f  %10.1f  %7.1f  %6.2f\n", width, r->name.text,
                    r->loo.elpd, r->loo.se, r->loo.p, r->difference, r->difference_se, r->weight);
    add_verdict(rivals, count, text);
    add_doubts(rivals, count, text);
}

json_t *wf_rivals_json(const wf_rival *rivals, int count)
{
    json_t *list = json_array();
    int failures = 0;
    for (const wf_rival *r = rivals; r < rivals + count; r++) {
        json_t *row = wf_loo_json(&r->loo);
        failures |= json_object_set_new(row, "run", json_integer(r->run));
        failures |= json_object_set_new(row, "difference", wf_json_number(r->difference));
        failures |= json_object_set_new(row, "difference_se", wf_json_number(r->difference_se));
        failures |= json_object_set_new(row, "weight", wf_json_number(r->weight));
        failures |= json_array_append_new(list, row);
    }
    if (!failures)
        return list;
    json_decref(list);
    return NULL;
}
