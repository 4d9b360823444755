/* The ratio of two joints' densities. A term is a variable or a factor. */
#include "src/graph/build.h"
#include "src/prob/question.h"
#include "src/prob/walk.h"

static int term_count(const wf_walked *walked)
{
    int count = 0;
    for (int i = 0; i < walked->count; i++)
        count += walked->items[i].role != WF_COMPONENT_DERIVED;
    return count;
}

/* The term that has this name; or with a NULL name, the one at this position. */
static const wf_component *find_term(const wf_walked *walked, const char *name, int position)
{
    for (int i = 0; i < walked->count; i++) {
        const wf_component *term = &walked->items[i];
        if (term->role == WF_COMPONENT_DERIVED)
            continue;
        if (name ? wf_same(term->name, name) : position-- == 0)
            return term;
    }
    return NULL;
}

static bool same_names(const wf_walked *p, const wf_walked *q)
{
    for (int i = 0; i < p->count; i++)
        if (p->items[i].role != WF_COMPONENT_DERIVED && !find_term(q, p->items[i].name, 0))
            return false;
    return true;
}

static bool same_rules(const wf_dist *a, const wf_dist *b)
{
    int shared = 0;
    for (int i = 0; i < a->rule_count; i++)
        for (int j = 0; j < b->rule_count; j++)
            shared += wf_same(a->rules[i].dim, b->rules[j].dim) &&
                      wf_same(a->rules[i].axis, b->rules[j].axis);
    return shared == a->rule_count && shared == b->rule_count;
}

static bool same_families(const wf_dist *a, const wf_dist *b)
{
    bool same = a->family == b->family && a->part_count == b->part_count &&
                a->event.rank == b->event.rank && wf_shape_covers(&a->event, &b->event);
    for (int i = 0; same && i < a->part_count; i++)
        same = same_families(&a->parts[i], &b->parts[i]);
    return same;
}

static wf_phrase term_text(const wf_component *term)
{
    return wf_format("'%s' is %s over %s", term->name,
                     term->dist.family ? term->dist.family->name : "a factor",
                     wf_shape_text(&term->value->shape).text);
}

static bool check_alike(const wf_component *a, const wf_component *b, wf_error *err)
{
    const wf_shape *shape = &a->value->shape;
    if (!same_families(&a->dist, &b->dist) || shape->rank != b->value->shape.rank ||
        !wf_shape_covers(shape, &b->value->shape))
        return wf_fail(err,
                       "a ratio needs models of one structure, but in the first %s and in the "
                       "second %s",
                       term_text(a).text, term_text(b).text);
    if (!same_rules(&a->dist, &b->dist))
        return wf_fail(
            err, "a ratio needs models of one structure, but they shard '%s' differently", a->name);
    return true;
}

/* Terms are paired by name if both joints have the same names, and otherwise by position. With
 * `each`, the ratio of each pair is exported. */
static wf_value *ratio_of(wf_graph *g, const wf_walked *p, const wf_walked *q, bool each,
                          wf_error *err)
{
    if (term_count(p) != term_count(q)) {
        wf_error_set(err, WF_FAILED,
                     "a ratio needs models of one structure, but the first has %d variables and "
                     "factors and the second has %d",
                     term_count(p), term_count(q));
        return NULL;
    }
    const bool by_name = same_names(p, q);
    wf_value *ratio = wf_scalar(g, 0);
    for (int i = 0; i < term_count(p); i++) {
        const wf_component *a = find_term(p, NULL, i);
        const wf_component *b = find_term(q, by_name ? a->name : NULL, i);
        if (!check_alike(a, b, err))
            return NULL;
        wf_value *differences = wf_sub(g, wf_component_terms(g, a), wf_component_terms(g, b));
        wf_value *sum = wf_sum(g, differences, NULL);
        if (each)
            wf_graph_export(g, a->name, sum);
        ratio = wf_add(g, ratio, sum);
    }
    return wf_graph_check(g, err) ? ratio : NULL;
}

static bool take_prefixed(const wf_bundle *from, const char *prefix, wf_bundle *to, wf_error *err)
{
    const size_t length = strlen(prefix);
    for (int64_t i = 0; i < from->count; i++)
        if (strncmp(from->items[i].name, prefix, length) == 0 &&
            !wf_bundle_put(to, from->items[i].name + length, from->items[i].tensor, err))
            return false;
    return true;
}

static bool walk_both(wf_question *question, const wf_joint_point *const points[2],
                      wf_walked walked[2], wf_error *err)
{
    for (int i = 0; i < 2; i++) {
        if (!wf_question_walk(question, points[i]->joint, points[i]->values, 0, &walked[i], err)) {
            wf_error_prefix(err, "the %s model", i ? "second" : "first");
            return false;
        }
    }
    return true;
}

static bool ask_ratio(wf_question *question, const wf_joint_point *const points[2],
                      wf_bundle *answer, wf_error *err)
{
    static const char *const prefixes[] = {"p/", "q/"};
    wf_walked walked[2];
    if (!walk_both(question, points, walked, err))
        return false;
    wf_value *ratio = ratio_of(question->g, &walked[0], &walked[1], false, err);
    if (!ratio)
        return false;
    wf_graph_export(question->g, WF_TOTAL, ratio);
    for (int i = 0; i < 2; i++)
        if (points[i]->gradients)
            wf_export_gradients(question->g, ratio, &walked[i], points[i]->values, prefixes[i]);
    if (!wf_question_ask(question, (wf_key){0}, answer, err))
        return false;
    for (int i = 0; i < 2; i++)
        if (points[i]->gradients && !take_prefixed(answer, prefixes[i], points[i]->gradients, err))
            return false;
    return true;
}

bool wf_joint_log_prob_ratio(const wf_joint_point *p, const wf_joint_point *q,
                             const wf_query_options *options, double *ratio, wf_error *err)
{
    wf_question question;
    wf_bundle answer = {0};
    const bool ok = wf_question_open(&question, p->joint, options, err) &&
                    ask_ratio(&question, (const wf_joint_point *[]){p, q}, &answer, err);
    if (ok)
        *ratio = wf_tensor_get(wf_bundle_get(&answer, WF_TOTAL), 0);
    wf_bundle_clear(&answer);
    wf_question_close(&question);
    return ok;
}

bool wf_joint_local_ratios(const wf_joint_point *p, const wf_joint_point *q,
                           const wf_query_options *options, wf_bundle *ratios, wf_error *err)
{
    wf_question question;
    wf_walked walked[2];
    const bool ok = wf_question_open(&question, p->joint, options, err) &&
                    walk_both(&question, (const wf_joint_point *[]){p, q}, walked, err) &&
                    ratio_of(question.g, &walked[0], &walked[1], true, err) &&
                    wf_question_ask_devices(&question, ratios, err);
    wf_question_close(&question);
    return ok;
}
