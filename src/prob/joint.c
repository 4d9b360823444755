#include "src/prob/joint.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "src/base/memory.h"
#include "src/engine/engine.h"
#include "src/graph/build.h"
#include "src/graph/keep.h"
#include "src/graph/labels.h"
#include "src/prob/checks.h"
#include "src/prob/walk.h"

enum { LONGEST_NAME = 100 };

struct wf_joint {
    wf_graph *graph;
    wf_component *components;
    int count;
    int64_t capacity;
    WF_LIST(wf_graph *) functions; /* a reference to each that a distribution borrows */
};

wf_joint *wf_joint_new(wf_dtype real, wf_error *err)
{
    wf_joint *joint = wf_alloc_array(1, sizeof *joint, err);
    if (!joint)
        return NULL;
    joint->graph = wf_graph_new(real, err);
    if (joint->graph)
        return joint;
    free(joint);
    return NULL;
}

void wf_joint_free(wf_joint *joint)
{
    if (!joint)
        return;
    wf_joint_truncate(joint, 0);
    free(joint->components);
    for (int64_t i = 0; i < joint->functions.count; i++)
        wf_graph_free(joint->functions.items[i]);
    free(joint->functions.items);
    wf_graph_free(joint->graph);
    free(joint);
}

wf_graph *wf_joint_graph(const wf_joint *joint)
{
    return joint->graph;
}

const wf_component *wf_joint_components(const wf_joint *joint, int *count)
{
    *count = joint->count;
    return joint->components;
}

const wf_component *wf_joint_find(const wf_joint *joint, const char *name)
{
    for (int i = 0; i < joint->count; i++)
        if (wf_same(joint->components[i].name, name))
            return &joint->components[i];
    return NULL;
}

/* Adding components */

/* Names become the rows of tables and the columns of files, where "z[1]" means an element and "=z"
 * a formula. */
bool wf_component_check_name(const char *name, wf_error *err)
{
    if (!name[0] || strlen(name) > LONGEST_NAME)
        return wf_fail(err, "a name in a model needs between 1 and %d characters", LONGEST_NAME);
    if (strchr("=+-@", name[0]))
        return wf_fail(err, "a name in a model cannot begin with '%c'", name[0]);
    for (const char *c = name; *c; c++)
        if (iscntrl((unsigned char)*c) || strchr("[]\"", *c))
            return wf_fail(err, "a name in a model cannot have brackets, quotes or control "
                                "characters; for many elements, use one variable with :over");
    return true;
}

static bool check_name(const wf_joint *joint, const char *name, wf_error *err)
{
    if (!wf_component_check_name(name, err))
        return false;
    if (wf_joint_find(joint, name))
        return wf_fail(err, "the model has the name '%s' twice; give one of them another", name);
    return true;
}

static bool append(wf_joint *joint, wf_component *component, wf_error *err)
{
    const bool built = wf_graph_check(joint->graph, err);
    wf_graph_recover(joint->graph);
    if (!built || !check_name(joint, component->name, err) ||
        !wf_reserve(&joint->components, &joint->capacity, joint->count + 1, sizeof *component, err))
        return false;
    component->name = wf_intern(component->name, err);
    if (component->name)
        joint->components[joint->count++] = *component;
    return component->name != NULL;
}

/* The rule of an earlier variable for a dimension, or NULL. */
static const wf_rule *rule_for(const wf_joint *joint, int before, const char *dim)
{
    for (int i = 0; i < before; i++) {
        const wf_dist *dist = &joint->components[i].dist;
        for (int j = 0; j < dist->rule_count; j++)
            if (wf_same(dist->rules[j].dim, dim))
                return &dist->rules[j];
    }
    return NULL;
}

static bool check_rules(const wf_joint *joint, const wf_dist *dist, wf_error *err)
{
    for (int i = 0; i < dist->rule_count; i++) {
        const wf_rule *rule = &dist->rules[i];
        const wf_rule *earlier = rule_for(joint, joint->count, rule->dim);
        if (earlier && !wf_same(earlier->axis, rule->axis))
            return wf_fail(err,
                           "'%s' is sharded over '%s' here but over '%s' earlier; a dimension "
                           "has one mesh axis in the whole model",
                           rule->dim, rule->axis, earlier->axis);
    }
    return true;
}

static bool keep_function(wf_joint *joint, wf_graph *function, wf_error *err)
{
    return !function || (wf_list_add(&joint->functions, function, err) && wf_graph_ref(function));
}

static bool keep_functions(wf_joint *joint, const wf_dist *dist, wf_error *err)
{
    if (!keep_function(joint, dist->function, err) ||
        !keep_function(joint, dist->layer.weights, err))
        return false;
    for (int i = 0; i < dist->part_count; i++)
        if (!keep_functions(joint, &dist->parts[i], err))
            return false;
    return true;
}

/* Its name is new to the graph, so a forgotten variable's input is never met again. */
static wf_value *placeholder(wf_graph *g, const wf_component *variable, void *context)
{
    (void)context;
    const wf_phrase name = wf_format("variable %d", wf_graph_node_count(g));
    return wf_input(g, name.text, wf_graph_real(g), &variable->dist.shape);
}

wf_value *wf_joint_variable(wf_joint *joint, const char *name, const wf_dist *dist, wf_error *err)
{
    int position = 0;
    for (int i = 0; i < joint->count; i++)
        position += joint->components[i].role == WF_COMPONENT_VARIABLE;
    const wf_phrase fallback = wf_format("var%d", position);
    wf_component variable = {.name = name ? name : fallback.text, .dist = *dist};
    if (!wf_dist_finish(joint->graph, &variable.dist, err) ||
        !check_rules(joint, &variable.dist, err) || !keep_functions(joint, dist, err)) {
        wf_graph_recover(joint->graph);
        wf_error_prefix(err, "variable '%s'", variable.name);
        return NULL;
    }
    variable.value = placeholder(joint->graph, &variable, NULL);
    return append(joint, &variable, err) ? variable.value : NULL;
}

bool wf_joint_derived(wf_joint *joint, const char *name, wf_value *value, wf_error *err)
{
    value = wf_cast(joint->graph, value, wf_graph_real(joint->graph));
    return append(joint, &(wf_component){name, WF_COMPONENT_DERIVED, value}, err);
}

bool wf_joint_factor(wf_joint *joint, const char *name, wf_value *terms, wf_error *err)
{
    terms = wf_cast(joint->graph, terms, wf_graph_real(joint->graph));
    return append(joint, &(wf_component){name, WF_COMPONENT_FACTOR, terms}, err);
}

void wf_joint_truncate(wf_joint *joint, int count)
{
    while (joint->count > count)
        wf_tensor_unref(joint->components[--joint->count].given);
}

/* Values */

static bool refuse_name(const wf_joint *joint, const char *name, wf_error *err)
{
    if (wf_joint_find(joint, name))
        return wf_fail(err, "'%s' is computed from the variables, so it takes no value", name);
    wf_suggestion suggestion = {.unknown = name};
    for (int i = 0; i < joint->count; i++)
        if (joint->components[i].role == WF_COMPONENT_VARIABLE)
            wf_suggestion_offer(&suggestion, joint->components[i].name);
    return wf_suggestion_fail(&suggestion, "variable", err);
}

int wf_joint_require_variable(const wf_joint *joint, const char *name, wf_error *err)
{
    const wf_component *variable = wf_joint_find(joint, name);
    if (variable && variable->role == WF_COMPONENT_VARIABLE)
        return (int)(variable - joint->components);
    refuse_name(joint, name, err);
    return -1;
}

static bool check_value(const wf_component *variable, const wf_tensor *value, bool whole,
                        wf_error *err)
{
    const wf_shape *wanted = &variable->dist.shape;
    const wf_shape *shape = wf_tensor_shape(value);
    if (!wf_shape_check_labels(wanted, shape, err)) {
        wf_error_prefix(err, "the value of '%s'", variable->name);
        return false;
    }
    if (!wf_shape_covers(wanted, shape) || (whole && shape->rank != wanted->rank)) {
        wf_error_set(err, WF_FAILED, "'%s' has the shape %s, but its value has %s", variable->name,
                     wf_shape_text(wanted).text, wf_shape_text(shape).text);
        if (wf_shape_covers(shape, wanted))
            wf_error_append(err, "; give its distribution the other dimensions with :over");
        return false;
    }
    const int64_t count = wf_tensor_count(value);
    for (int64_t i = 0; i < count; i++)
        if (isnan(wf_tensor_get(value, i)))
            return wf_fail(err, "%s is NaN; leave missing observations out of the data",
                           wf_element_name(variable->name, shape, i).text);
    return true;
}

bool wf_joint_check_values(const wf_joint *joint, const wf_bundle *values, bool whole,
                           wf_error *err)
{
    for (int64_t i = 0; values && i < values->count; i++) {
        const wf_named_tensor *value = &values->items[i];
        const int at = wf_joint_require_variable(joint, value->name, err);
        if (at < 0 || !check_value(&joint->components[at], value->tensor, whole, err))
            return false;
    }
    return true;
}

wf_joint *wf_joint_given(const wf_joint *joint, const wf_bundle *values, wf_error *err)
{
    if (!wf_joint_check_values(joint, values, true, err))
        return NULL;
    wf_joint *copy = wf_joint_new(wf_graph_real(joint->graph), err);
    if (!copy)
        return NULL;
    int count;
    wf_component *components = wf_joint_walk(joint, copy->graph, placeholder, NULL, &count, err);
    if (!components) {
        wf_joint_free(copy);
        return NULL;
    }
    copy->components = components;
    copy->capacity = copy->count = count;
    for (int i = 0; i < count; i++) {
        wf_component *component = &copy->components[i];
        wf_tensor *value = wf_bundle_get(values, component->name);
        if (value || component->given)
            component->given = wf_tensor_ref(value ? value : component->given);
    }
    for (int i = 0; i < count; i++) {
        if (!keep_functions(copy, &components[i].dist, err)) {
            wf_joint_free(copy);
            return NULL;
        }
    }
    return copy;
}

/* Layouts and printing */

static void add_own_layout(const wf_joint *joint, wf_text *text)
{
    const char *separator = "";
    for (int i = 0; i < joint->count; i++) {
        const wf_dist *dist = &joint->components[i].dist;
        for (int j = 0; j < dist->rule_count; j++) {
            if (rule_for(joint, i, dist->rules[j].dim))
                continue;
            wf_text_add(text, "%s%s:%s", separator, dist->rules[j].dim, dist->rules[j].axis);
            separator = ";";
        }
    }
}

bool wf_joint_sharding(const wf_joint *joint, const char *mesh, const char *layout,
                       wf_sharding *sharding, wf_error *err)
{
    if (layout || !mesh || !mesh[0])
        return wf_sharding_parse(sharding, mesh, layout, err);
    if (!wf_sharding_parse(sharding, mesh, NULL, err))
        return false;
    wf_text text = {0};
    add_own_layout(joint, &text);
    char *own = wf_text_take(&text, err);
    const bool ok = own && wf_sharding_parse(sharding, mesh, own, err);
    if (own && !ok)
        wf_error_prefix(err, "the model is :sharded(\"%s\")", own);
    free(own);
    return ok;
}

static wf_phrase heading(const wf_component *component)
{
    const wf_shape *shape = &component->value->shape;
    return wf_format("%s%s", component->name, shape->rank ? wf_shape_text(shape).text : "");
}

/* A component's name, a number, the shape of some data, or "..." for a formula. */
static wf_phrase operand_text(const wf_joint *joint, wf_value *operand)
{
    for (int i = 0; i < joint->count; i++)
        if (joint->components[i].value == operand &&
            joint->components[i].role != WF_COMPONENT_FACTOR)
            return wf_format("%s", joint->components[i].name);
    if (operand->node->input_count > 0)
        return wf_format("...");
    wf_tensor *number = NULL;
    wf_error ignored;
    if (operand->shape.rank > 0 || !wf_evaluate(&(wf_request){joint->graph, &operand, 1}, NULL,
                                                NULL, (wf_key){0}, &number, &ignored))
        return wf_format("tensor %s", wf_shape_text(&operand->shape).text);
    const wf_phrase text = wf_format("%g", wf_tensor_get(number, 0));
    wf_tensor_unref(number);
    return text;
}

static void describe_dist(const wf_joint *joint, wf_dist dist, wf_text *text)
{
    wf_phrase operands[WF_DIST_OPERANDS] = {0};
    for (int i = 0; i < WF_DIST_OPERANDS; i++)
        if (*wf_dist_operand(&dist, i))
            operands[i] = operand_text(joint, *wf_dist_operand(&dist, i));
    wf_text parts = {0};
    for (int i = 0; i < dist.part_count; i++) {
        wf_text_add(&parts, "%s", i ? ", " : "");
        describe_dist(joint, dist.parts[i], &parts);
    }
    wf_dist_describe(&dist, operands, wf_text_string(&parts), text);
    wf_text_clear(&parts);
}

void wf_joint_describe(const wf_joint *joint, wf_text *text)
{
    static const char *const roles[] = {
        [WF_COMPONENT_VARIABLE] = "~ ",
        [WF_COMPONENT_DERIVED] = "= derived",
        [WF_COMPONENT_FACTOR] = "+ factor",
    };
    int64_t width = 0;
    for (int i = 0; i < joint->count; i++)
        width = wf_max_i64(width, (int64_t)strlen(heading(&joint->components[i]).text));
    wf_text_add(text, joint->count ? "joint model" : "empty joint model");
    for (int i = 0; i < joint->count; i++) {
        const wf_component *component = &joint->components[i];
        wf_text_add(text, "\n  %-*s ", (int)width, heading(component).text);
        wf_text_add(text, "%s", roles[component->role]);
        if (component->role == WF_COMPONENT_VARIABLE)
            describe_dist(joint, component->dist, text);
        if (component->given)
            wf_text_add(text, ", given");
    }
}
