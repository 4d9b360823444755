#include "src/prob/dist.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>

#include "src/base/memory.h"
#include "src/graph/build.h"
#include "src/prob/families.h"

static const struct {
    const char *text;
    double low;
    double high;
    bool has_low; /* the end itself belongs */
    bool has_high;
    bool whole;
} domains[] = {
    [WF_DOMAIN_REAL] = {"finite", -INFINITY, INFINITY},
    [WF_DOMAIN_EXTENDED] = {"a number", -INFINITY, INFINITY, true, true},
    [WF_DOMAIN_POSITIVE] = {"positive and finite", 0, INFINITY},
    [WF_DOMAIN_NON_NEGATIVE] = {"finite and at least 0", 0, INFINITY, true},
    [WF_DOMAIN_UNIT] = {"between 0 and 1", 0, 1, true, true},
    [WF_DOMAIN_COUNT] = {"a whole number of at least 0", 0, INFINITY, true, false, true},
    [WF_DOMAIN_BINARY] = {"0 or 1", 0, 1, true, true, true},
};

static wf_registry families = {.what = "distribution"};

static void add_list(const wf_dist_family *list)
{
    int count = 0;
    while (list[count].name)
        count++;
    wf_registry_add_all(&families, list, count, sizeof *list);
}

static void add_built_in_families(void)
{
    add_list(wf_continuous_families);
    add_list(wf_discrete_families);
}

wf_registry *wf_dist_families(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, add_built_in_families);
    return &families;
}

int wf_dist_arg_count(const wf_dist_family *family)
{
    int count = 0;
    while (count < WF_MAX_DIST_ARGS && family->args[count].name)
        count++;
    return count;
}

int wf_dist_arg_index(const wf_dist_family *family, const char *name)
{
    for (int i = 0; i < wf_dist_arg_count(family); i++)
        if (wf_same(family->args[i].name, name))
            return i;
    return -1;
}

bool wf_dist_is_discrete(const wf_dist_family *family)
{
    return domains[family->support].whole;
}

/* Making one */

wf_value **wf_dist_operand(wf_dist *dist, int operand)
{
    if (operand < WF_MAX_DIST_ARGS)
        return &dist->args[operand];
    return operand == WF_LOWER_BOUND ? &dist->low : &dist->high;
}

bool wf_dist_over(wf_dist *dist, const wf_shape *dims, wf_error *err)
{
    return wf_shape_extend(&dist->over, dims, err);
}

static bool add_rule(wf_dist *dist, char *text, wf_error *err)
{
    char *rest = NULL;
    const char *dim = strtok_r(text, ": ", &rest);
    const char *axis = dim ? strtok_r(NULL, ": ", &rest) : NULL;
    if (!axis || strtok_r(NULL, ": ", &rest))
        return wf_fail(err, "a rule names a dimension and a mesh axis, as in \"school:data\"");
    for (int i = 0; i < dist->rule_count; i++) {
        const wf_rule *rule = &dist->rules[i];
        if (wf_same(rule->dim, dim) || wf_same(rule->axis, axis))
            return wf_fail(err,
                           "'%s:%s' clashes with '%s:%s'; a variable can use each dimension and "
                           "each mesh axis once",
                           dim, axis, rule->dim, rule->axis);
    }
    if (dist->rule_count == WF_MAX_RANK)
        return wf_fail(err, "a distribution can have at most %d rules", WF_MAX_RANK);
    const wf_rule rule = {wf_intern(dim, err), wf_intern(axis, err)};
    if (!rule.dim || !rule.axis)
        return false;
    dist->rules[dist->rule_count++] = rule;
    return true;
}

bool wf_dist_shard(wf_dist *dist, const char *layout, wf_error *err)
{
    char *copy = wf_copy_string(layout, err);
    if (!copy)
        return false;
    bool ok = true;
    char *rest = NULL;
    for (char *rule = strtok_r(copy, ";,", &rest); ok && rule; rule = strtok_r(NULL, ";,", &rest))
        ok = add_rule(dist, rule, err);
    free(copy);
    if (!ok)
        wf_error_prefix(err, "in the layout '%s'", layout);
    return ok;
}

static bool take_operand(wf_graph *g, wf_dist *dist, wf_value **operand, wf_error *err)
{
    *operand = wf_cast(g, *operand, wf_graph_real(g));
    if (!wf_graph_check(g, err))
        return false;
    return wf_shape_merge(&dist->shape, &(*operand)->shape, err);
}

bool wf_dist_finish(wf_graph *g, wf_dist *dist, wf_error *err)
{
    dist->shape = dist->over;
    for (int i = 0; i < wf_dist_arg_count(dist->family); i++)
        if (!take_operand(g, dist, &dist->args[i], err))
            return false;
    if ((dist->low && !take_operand(g, dist, &dist->low, err)) ||
        (dist->high && !take_operand(g, dist, &dist->high, err)))
        return false;
    if (dist->ordered && wf_shape_require(&dist->shape, dist->ordered, err) < 0) {
        wf_error_prefix(err, "cannot order it along '%s'", dist->ordered);
        return false;
    }
    for (int i = 0; i < dist->rule_count; i++) {
        if (wf_shape_require(&dist->shape, dist->rules[i].dim, err) < 0) {
            wf_error_prefix(err, "cannot shard by '%s:%s'", dist->rules[i].dim,
                            dist->rules[i].axis);
            return false;
        }
    }
    return true;
}

void wf_dist_describe(const wf_dist *dist, const wf_phrase *operands, wf_text *text)
{
    wf_text_add(text, "%s(", dist->family->name);
    for (int i = 0; i < wf_dist_arg_count(dist->family); i++)
        wf_text_add(text, "%s%s", i ? ", " : "", operands[i].text);
    wf_text_add(text, ")");
    if (operands[WF_LOWER_BOUND].text[0])
        wf_text_add(text, ", at least %s", operands[WF_LOWER_BOUND].text);
    if (operands[WF_UPPER_BOUND].text[0])
        wf_text_add(text, ", at most %s", operands[WF_UPPER_BOUND].text);
    if (dist->ordered)
        wf_text_add(text, ", ordered along %s", dist->ordered);
    for (int i = 0; i < dist->rule_count; i++)
        wf_text_add(text, ", sharded %s:%s", dist->rules[i].dim, dist->rules[i].axis);
}

/* Supports */

static wf_value *named_arg(const wf_dist *dist, const char *name)
{
    return name ? dist->args[wf_dist_arg_index(dist->family, name)] : NULL;
}

/* The tightest of the ends that the family's domain, its argument and the user give. */
static wf_value *tightest(wf_graph *g, double fixed, wf_value *argument, wf_value *restriction,
                          wf_value *(*tighter)(wf_graph *, wf_value *, wf_value *))
{
    wf_value *end = argument;
    if (!end && isfinite(fixed))
        end = wf_scalar(g, fixed);
    if (end && restriction)
        return tighter(g, end, restriction);
    return end ? end : restriction;
}

void wf_dist_bounds(wf_graph *g, const wf_dist *dist, wf_value **low, wf_value **high)
{
    const wf_dist_family *family = dist->family;
    *low = tightest(g, domains[family->support].low, named_arg(dist, family->low), dist->low,
                    wf_maximum);
    *high = tightest(g, domains[family->support].high, named_arg(dist, family->high), dist->high,
                     wf_minimum);
}

static wf_value *in_domain(wf_graph *g, wf_domain domain, wf_value *x)
{
    wf_value *low = wf_scalar(g, domains[domain].low);
    wf_value *high = wf_scalar(g, domains[domain].high);
    wf_value *above = domains[domain].has_low ? wf_ge(g, x, low) : wf_gt(g, x, low);
    wf_value *below = domains[domain].has_high ? wf_ge(g, high, x) : wf_gt(g, high, x);
    wf_value *between = wf_mul(g, above, below);
    return domains[domain].whole ? wf_mul(g, between, wf_eq(g, x, wf_floor(g, x))) : between;
}

wf_value *wf_dist_inside(wf_graph *g, const wf_dist *dist, wf_value *x)
{
    wf_value *const lows[] = {named_arg(dist, dist->family->low), dist->low};
    wf_value *const highs[] = {named_arg(dist, dist->family->high), dist->high};
    wf_value *inside = in_domain(g, dist->family->support, x);
    for (int i = 0; i < WF_COUNT(lows); i++) {
        if (lows[i])
            inside = wf_mul(g, inside, wf_ge(g, x, lows[i]));
        if (highs[i])
            inside = wf_mul(g, inside, wf_ge(g, highs[i], x));
    }
    if (dist->ordered)
        inside = wf_mul(g, inside, wf_gt(g, x, wf_shift(g, x, dist->ordered, 1, -INFINITY)));
    return inside;
}

static wf_requirement require_domain(wf_graph *g, wf_domain domain, wf_value *x, const char *what)
{
    return (wf_requirement){x, in_domain(g, domain, x), what, domains[domain].text, domain};
}

wf_requirement wf_dist_require_support(wf_graph *g, const wf_dist *dist, wf_value *x)
{
    const wf_dist_family *family = dist->family;
    if (!family->low && !family->high && !wf_dist_is_restricted(dist))
        return require_domain(g, family->support, x, "value");
    const char *must =
        wf_dist_is_discrete(family) ? "a whole number within the bounds" : "within the bounds";
    return (wf_requirement){x, wf_dist_inside(g, dist, x), "value",
                            dist->ordered ? "in order, and within any bounds" : must,
                            WF_DOMAIN_OTHER};
}

int wf_dist_requirements(wf_graph *g, const wf_dist *dist, wf_requirement *requirements)
{
    const wf_dist_family *family = dist->family;
    int count = 0;
    for (int i = 0; i < wf_dist_arg_count(family); i++) {
        const wf_domain domain = family->args[i].domain;
        requirements[count++] = require_domain(g, domain, dist->args[i], family->args[i].name);
    }
    if (family->low && family->high) {
        wf_value *low = named_arg(dist, family->low);
        wf_value *holds = wf_gt(g, named_arg(dist, family->high), low);
        requirements[count++] =
            (wf_requirement){low, holds, family->low, "below the upper end", WF_DOMAIN_OTHER};
    }
    wf_value *low = NULL;
    wf_value *high = NULL;
    if (dist->low || dist->high)
        wf_dist_bounds(g, dist, &low, &high);
    if (low && high) {
        wf_value *holds = wf_dist_is_discrete(family) ? wf_ge(g, high, low) : wf_gt(g, high, low);
        requirements[count++] =
            (wf_requirement){low, holds, "lower bound", "below the upper one", WF_DOMAIN_OTHER};
    }
    return count;
}

/* Densities and draws */

wf_value *wf_dist_log_density(wf_graph *g, const wf_dist *dist, wf_value *x)
{
    wf_value *terms = dist->family->log_density(g, x, dist->args);
    if (!terms || !x)
        return NULL;
    wf_shape shape = terms->shape;
    wf_error err;
    if (!wf_shape_merge(&shape, &x->shape, &err) || !wf_shape_merge(&shape, &dist->shape, &err))
        return wf_graph_fail(g, "%s", err.message);
    return wf_broadcast(g, terms, &shape);
}

wf_value *wf_dist_log_prob(wf_graph *g, const wf_dist *dist, wf_value *x)
{
    return wf_where(g, wf_dist_inside(g, dist, x), wf_dist_log_density(g, dist, x),
                    wf_scalar(g, -INFINITY));
}

wf_value *wf_dist_event_log_prob(wf_graph *g, const wf_dist *dist, wf_value *x)
{
    wf_names event = wf_shape_names(&dist->over);
    if (dist->ordered && !wf_names_has(&event, dist->ordered))
        event.names[event.count++] = dist->ordered;
    wf_value *terms = wf_dist_log_prob(g, dist, wf_cast(g, x, wf_graph_real(g)));
    return event.count ? wf_sum(g, terms, &event) : terms;
}

wf_value *wf_xlog1m(wf_graph *g, wf_value *a, wf_value *p)
{
    wf_value *zero = wf_scalar(g, 0);
    wf_value *undefined = wf_mul(g, wf_eq(g, a, zero), wf_eq(g, p, wf_scalar(g, 1)));
    return wf_mul(g, a, wf_log1p(g, wf_where(g, undefined, zero, wf_neg(g, p))));
}

wf_value *wf_uniform_between(wf_graph *g, const char *site, const wf_shape *shape, wf_value *low,
                             wf_value *high)
{
    return wf_add(g, low, wf_mul(g, wf_sub(g, high, low), wf_uniform(g, site, shape)));
}

/* An improper family is flat, so it can be drawn from only between two bounds. */
static wf_value *draw_flat(wf_graph *g, const wf_dist *dist, const char *site)
{
    wf_value *low;
    wf_value *high;
    wf_dist_bounds(g, dist, &low, &high);
    if (!low || !high)
        return wf_graph_fail(g,
                             "%s() is improper, so nothing can be drawn from it; supply a value, "
                             "bound it on both sides, or use a proper distribution",
                             dist->family->name);
    return wf_uniform_between(g, site, &dist->shape, low, high);
}

static bool is_alike_along(const wf_dist *dist, const char *name)
{
    for (int i = 0; i < wf_dist_arg_count(dist->family); i++)
        if (wf_shape_find(&dist->args[i]->shape, name) >= 0)
            return false;
    return true;
}

static wf_value *sorted(wf_graph *g, wf_value *x, wf_dim dim)
{
    wf_value *order = wf_top_k(g, wf_neg(g, x), dim.name, (wf_dim){"[rank]", dim.size});
    return wf_rename(g, wf_gather(g, x, order, dim.name), WF_NAMES("[rank]"), WF_NAMES(dim.name));
}

/* Sorting elements of one distribution is the same as drawing until they are in order. */
static wf_value *candidate(wf_graph *g, const wf_dist *dist, const char *site)
{
    const wf_dist_family *family = dist->family;
    wf_value *x =
        family->draw ? family->draw(g, site, &dist->shape, dist->args) : draw_flat(g, dist, site);
    if (dist->ordered && !wf_dist_is_discrete(family) && is_alike_along(dist, dist->ordered))
        x = sorted(g, x, (wf_dim){dist->ordered, wf_shape_size(&dist->shape, dist->ordered)});
    return x;
}

wf_value *wf_dist_draw(wf_graph *g, const wf_dist *dist, const char *site, int tries)
{
    wf_value *x = candidate(g, dist, site);
    for (int i = 1; wf_dist_is_restricted(dist) && i < tries; i++) {
        wf_value *kept = wf_dist_inside(g, dist, x);
        if (dist->ordered)
            kept = wf_min(g, kept, WF_NAMES(dist->ordered));
        x = wf_where(g, kept, x, candidate(g, dist, wf_format("%s[try %d]", site, i).text));
    }
    return wf_broadcast(g, x, &dist->shape);
}
