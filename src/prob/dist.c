/* The registry of families, and making a distribution. */
#include "src/prob/dist.h"

#include <assert.h>
#include <pthread.h>
#include <stdlib.h>

#include "src/base/memory.h"
#include "src/graph/build.h"
#include "src/graph/keep.h"
#include "src/graph/labels.h"
#include "src/prob/families.h"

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
    add_list(wf_categorical_families);
    add_list(wf_multivariate_families);
    add_list(wf_mixture_families);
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

int wf_dist_own_count(const wf_dist_family *family)
{
    int count = family->rank;
    for (int i = 0; i < wf_dist_arg_count(family); i++)
        if (family->args[i].rank > count)
            count = family->args[i].rank;
    return count;
}

/* Making one */

wf_value **wf_dist_operand(wf_dist *dist, int operand)
{
    if (operand < WF_MAX_DIST_ARGS)
        return &dist->args[operand];
    return operand == WF_LOWER_BOUND ? &dist->low : &dist->high;
}

void wf_dist_visit(wf_graph *g, wf_dist *dist, void (*visit)(wf_value **operand, void *context),
                   void *context)
{
    for (int i = 0; i < WF_DIST_OPERANDS; i++)
        if (*wf_dist_operand(dist, i))
            visit(wf_dist_operand(dist, i), context);
    wf_dist *parts = dist->part_count ? wf_graph_alloc(g, dist->part_count, sizeof *parts) : NULL;
    if (!parts)
        return;
    for (int i = 0; i < dist->part_count; i++) {
        parts[i] = dist->parts[i];
        wf_dist_visit(g, &parts[i], visit, context);
    }
    dist->parts = parts;
}

bool wf_dist_over(wf_dist *dist, const wf_shape *dims, wf_error *err)
{
    return wf_shape_extend(&dist->over, dims, err);
}

static bool add_rule(wf_dist *dist, const char *dim, const char *axis, wf_error *err)
{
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

static bool parse_rule(wf_dist *dist, char *text, wf_error *err)
{
    char *rest = NULL;
    const char *dim = strtok_r(text, ": ", &rest);
    const char *axis = dim ? strtok_r(NULL, ": ", &rest) : NULL;
    if (!axis || strtok_r(NULL, ": ", &rest))
        return wf_fail(err, "a rule names a dimension and a mesh axis, as in \"school:data\"");
    return add_rule(dist, dim, axis, err);
}

bool wf_dist_shard(wf_dist *dist, const char *layout, wf_error *err)
{
    char *copy = wf_copy_string(layout, err);
    if (!copy)
        return false;
    bool ok = true;
    char *rest = NULL;
    for (char *rule = strtok_r(copy, ";,", &rest); ok && rule; rule = strtok_r(NULL, ";,", &rest))
        ok = parse_rule(dist, rule, err);
    free(copy);
    if (!ok)
        wf_error_prefix(err, "in the layout '%s'", layout);
    return ok;
}

/* The family's own dimensions */

/* Those that could be: the dimensions of the first argument that has enough, except for those of
 * arguments that have a single number for each event. */
static wf_shape own_candidates(const wf_dist *dist)
{
    const wf_dist_family *family = dist->family;
    const int arg_count = wf_dist_arg_count(family);
    for (int i = 0; i < arg_count; i++) {
        assert(dist->args[i]);
        if (family->args[i].rank != wf_dist_own_count(family))
            continue;
        wf_shape dims = dist->args[i]->shape;
        for (int j = 0; j < arg_count; j++)
            if (family->args[j].rank == 0)
                dims = wf_shape_minus(&dims, &dist->args[j]->shape);
        if (dims.rank > 0)
            return dims;
    }
    return family->rank == wf_dist_own_count(family) ? dist->over : (wf_shape){0};
}

static bool args_have(const wf_dist *dist, int rank, const char *name)
{
    for (int i = 0; i < wf_dist_arg_count(dist->family); i++)
        if (dist->family->args[i].rank == rank && wf_shape_find(&dist->args[i]->shape, name) >= 0)
            return true;
    return false;
}

bool wf_dist_awaits_dims(const wf_dist *dist)
{
    const int count = wf_dist_own_count(dist->family);
    if (count == 0 || dist->family->rank != count)
        return false;
    if (!dist->own[0].name)
        return own_candidates(dist).rank < count;
    for (int i = 0; i < count; i++)
        if (wf_shape_find(&dist->over, dist->own[i].name) < 0 &&
            !args_have(dist, count, dist->own[i].name))
            return true;
    return false;
}

static bool infer_own_names(wf_dist *dist, wf_error *err)
{
    const int count = wf_dist_own_count(dist->family);
    const wf_shape dims = own_candidates(dist);
    const char *needed = count == 1 ? "a dimension" : "two dimensions, rows and columns,";
    if (dims.rank > count)
        return wf_fail(err,
                       "it works along %s which could be any of %s; name %s after the arguments, "
                       "as in %s(..., \"%s\"%s)",
                       needed, wf_shape_text(&dims).text, count == 1 ? "it" : "them",
                       dist->family->name, dims.dims[dims.rank - count].name,
                       count == 1 ? "" : wf_format(", \"%s\"", dims.dims[dims.rank - 1].name).text);
    if (dims.rank < count && dist->family->rank == count)
        return wf_fail(err, "it needs %s for its values; add %s", needed,
                       count == 1 ? ":over{k = 3}" : ":over{i = 3, j = 3}");
    if (dims.rank < count)
        return wf_fail(err, "it works along %s which its arguments lack; give it %s", needed,
                       count == 1 ? "a tensor such as tensor({0.2, 0.8}, \"k\")" : "a matrix");
    /* The rows of a matrix are the side that the vectors beside it have. */
    const bool turned = count == 2 && args_have(dist, 1, dims.dims[1].name) &&
                        !args_have(dist, 1, dims.dims[0].name);
    for (int i = 0; i < count; i++)
        dist->own[i] = dims.dims[turned ? count - 1 - i : i];
    return true;
}

static bool check_own_dim(const wf_dist *dist, int index, wf_error *err)
{
    const wf_dim dim = dist->own[index];
    if (dim.size < 1)
        return wf_fail(err, "its dimension '%s' is empty", dim.name);
    for (int i = 0; i < wf_dist_arg_count(dist->family); i++)
        if (dist->family->args[i].rank <= index &&
            wf_shape_find(&dist->args[i]->shape, dim.name) >= 0)
            return wf_fail(err, "it works along '%s', so %s cannot have that dimension", dim.name,
                           dist->family->args[i].name);
    if (index >= dist->family->rank && wf_shape_find(&dist->over, dim.name) >= 0)
        return wf_fail(err, "it uses up '%s', so its copies need a dimension of another name",
                       dim.name);
    if (index == 1 && (dim.size != dist->own[0].size || wf_same(dim.name, dist->own[0].name)))
        return wf_fail(err, "its rows and columns need two names and one size, but are %s",
                       wf_shape_text(WF_SHAPE(dist->own[0], dim)).text);
    return true;
}

/* Finds them in `shape`, and takes out those that a value lacks. */
static bool settle_own_dims(wf_dist *dist, wf_error *err)
{
    const int count = wf_dist_own_count(dist->family);
    if (count > 0 && !dist->own[0].name && !infer_own_names(dist, err))
        return false;
    for (int i = 0; i < count; i++) {
        const int at = wf_shape_require(&dist->shape, dist->own[i].name, err);
        if (at < 0)
            return false;
        dist->own[i] = dist->shape.dims[at];
        if (!check_own_dim(dist, i, err))
            return false;
        if (i < dist->family->rank)
            dist->event.dims[dist->event.rank++] = dist->own[i];
        else
            dist->shape = wf_shape_without(&dist->shape, WF_NAMES(dist->own[i].name));
    }
    return true;
}

/* Finishing */

static bool has_rule(const wf_dist *dist, const wf_rule *rule)
{
    for (int i = 0; i < dist->rule_count; i++)
        if (wf_same(dist->rules[i].dim, rule->dim) && wf_same(dist->rules[i].axis, rule->axis))
            return true;
    return false;
}

static bool take_part(wf_dist *dist, const wf_dist *part, wf_error *err)
{
    const bool is_map = dist->family->forward != NULL;
    dist->depth = (int)wf_max_i64(dist->depth, part->depth + !is_map);
    dist->maps = (int)wf_max_i64(dist->maps, part->maps + is_map);
    if (dist->depth > WF_MAX_DIST_DEPTH)
        return wf_fail(err, "mixtures can be nested at most %d deep", WF_MAX_DIST_DEPTH);
    if (dist->maps > WF_MAX_MAPS)
        return wf_fail(err, "a distribution can pass through at most %d maps", WF_MAX_MAPS);
    for (const wf_rule *rule = part->rules; rule < part->rules + part->rule_count; rule++)
        if (!has_rule(dist, rule) && !add_rule(dist, rule->dim, rule->axis, err))
            return false;
    return wf_shape_merge(&dist->shape, &part->shape, err);
}

static bool take_operand(wf_graph *g, wf_dist *dist, wf_value **operand, wf_error *err)
{
    *operand = wf_cast(g, *operand, wf_graph_real(g));
    if (!wf_graph_check(g, err))
        return false;
    return wf_shape_merge(&dist->shape, &(*operand)->shape, err);
}

static bool take_restrictions(wf_graph *g, wf_dist *dist, wf_error *err)
{
    if (wf_dist_is_restricted(dist) && wf_domain_ties_elements(dist->support))
        return wf_fail(err, "its elements constrain each other already, so it cannot be bounded "
                            "or ordered too");
    if ((dist->low && !take_operand(g, dist, &dist->low, err)) ||
        (dist->high && !take_operand(g, dist, &dist->high, err)))
        return false;
    if (dist->ordered && wf_shape_require(&dist->shape, dist->ordered, err) < 0) {
        wf_error_prefix(err, "cannot order it along '%s'", dist->ordered);
        return false;
    }
    return true;
}

bool wf_dist_finish(wf_graph *g, wf_dist *dist, wf_error *err)
{
    const wf_dist_family *family = dist->family;
    dist->shape = dist->over;
    dist->event = (wf_shape){0};
    dist->support = family->support;
    for (int i = 0; i < wf_dist_arg_count(family); i++)
        if (!take_operand(g, dist, &dist->args[i], err))
            return false;
    for (int i = 0; i < dist->part_count; i++)
        if (!take_part(dist, &dist->parts[i], err))
            return false;
    if (!settle_own_dims(dist, err) || (family->assemble && !family->assemble(dist, err)) ||
        !take_restrictions(g, dist, err))
        return false;
    for (int i = 0; i < dist->rule_count; i++) {
        if (wf_shape_require(&dist->shape, dist->rules[i].dim, err) < 0) {
            wf_error_prefix(err, "cannot shard by '%s:%s'", dist->rules[i].dim,
                            dist->rules[i].axis);
            return false;
        }
    }
    return true;
}

wf_dist wf_dist_of(wf_graph *g, const char *family, wf_value *a, wf_value *b)
{
    wf_error err;
    wf_dist dist = {wf_registry_find(wf_dist_families(), family, &err), {a, b}};
    if (!wf_dist_finish(g, &dist, &err))
        wf_graph_fail(g, "%s", err.message);
    return dist;
}

/* Reading one */

bool wf_dist_is_restricted(const wf_dist *dist)
{
    assert(dist->parts || !dist->family->forward);
    return wf_dist_restricts(dist) || (dist->family->forward && wf_dist_is_restricted(dist->parts));
}

wf_shape wf_dist_batch(const wf_dist *dist)
{
    return wf_shape_minus(&dist->shape, &dist->event);
}

/* All are dimensions of one value, so there is room for them. */
static void add_missing(wf_shape *shape, const wf_shape *more)
{
    for (int i = 0; i < more->rank; i++)
        if (wf_shape_find(shape, more->dims[i].name) < 0)
            shape->dims[shape->rank++] = more->dims[i];
}

wf_shape wf_dist_whole(const wf_dist *dist)
{
    wf_shape whole = dist->family->forward ? wf_dist_whole(dist->parts) : (wf_shape){0};
    add_missing(&whole, &dist->event);
    add_missing(&whole, &dist->over);
    if (dist->ordered)
        add_missing(&whole, WF_SHAPE({dist->ordered, wf_shape_size(&dist->shape, dist->ordered)}));
    return whole;
}

wf_value *wf_dist_fit(wf_graph *g, const wf_dist *dist, wf_value *x)
{
    x = wf_broadcast(g, x, &dist->shape);
    for (int i = 0; x && i < dist->shape.rank; i++) {
        const wf_dim *dim = &dist->shape.dims[i];
        if (wf_dim_labels(dim) && !wf_dim_labels(&x->shape.dims[i]))
            x = wf_relabel(g, x, dim->name, dim->labels);
    }
    return x;
}

wf_value *wf_dist_arg(wf_graph *g, const wf_dist *dist, int index)
{
    const wf_shape own = {dist->family->args[index].rank, {dist->own[0], dist->own[1]}};
    return wf_widen(g, dist->args[index], &own);
}

static void describe_call(const wf_dist *dist, const wf_phrase *operands, const char *parts,
                          wf_text *text)
{
    const wf_dist_family *family = dist->family;
    const char *separator = "";
    if (family->forward && dist->part_count > 0)
        wf_text_add(text, "%s:", parts);
    wf_text_add(text, "%s%s(", dist->layer.reversed ? "reversed " : "", family->name);
    if (dist->layer.name) {
        wf_text_add(text, "\"%s\"", dist->layer.name);
        separator = ", ";
    }
    for (int i = 0; i < wf_dist_arg_count(family); i++) {
        wf_text_add(text, "%s%s", separator, operands[i].text);
        separator = ", ";
    }
    if (dist->part_count > 0 && !family->forward)
        wf_text_add(text, "%s%s", separator, parts);
    wf_text_add(text, ")");
    if (dist->own[1].name)
        wf_text_add(text, " with rows %s and columns %s", dist->own[0].name, dist->own[1].name);
    else if (dist->own[0].name)
        wf_text_add(text, " along %s", dist->own[0].name);
}

void wf_dist_describe(const wf_dist *dist, const wf_phrase *operands, const char *parts,
                      wf_text *text)
{
    describe_call(dist, operands, parts, text);
    if (operands[WF_LOWER_BOUND].text[0])
        wf_text_add(text, ", at least %s", operands[WF_LOWER_BOUND].text);
    if (operands[WF_UPPER_BOUND].text[0])
        wf_text_add(text, ", at most %s", operands[WF_UPPER_BOUND].text);
    if (dist->ordered)
        wf_text_add(text, ", ordered along %s", dist->ordered);
    for (int i = 0; i < dist->rule_count; i++)
        wf_text_add(text, ", sharded %s:%s", dist->rules[i].dim, dist->rules[i].axis);
}
