#include "src/models/freezing.h"

#include <stdlib.h>

#include "src/base/memory.h"
#include "src/graph/build.h"
#include "src/graph/copy.h"
#include "src/graph/keep.h"
#include "src/graph/variables.h"
#include "src/nn/layers.h"
#include "src/optim/kfac/choice.h"

#define SEPARATORS " ,+"

typedef struct {
    const char *const *patterns;
    int count;
} selection;

bool wf_freezes(const char *pattern, const char *name)
{
    if (wf_ends_with(pattern, "*"))
        return strncmp(name, pattern, strlen(pattern) - 1) == 0;
    return wf_name_is_under(name, pattern);
}

static bool is_selected(const selection *s, const char *name)
{
    for (int i = 0; i < s->count; i++)
        if (wf_freezes(s->patterns[i], name))
            return true;
    return false;
}

/* It offers the names of the variables, cut to as many parts as the pattern has. */
static bool check_pattern(const wf_graph *g, const char *pattern, wf_error *err)
{
    wf_suggestion suggestion = {.unknown = pattern};
    int count;
    const wf_export *exports = wf_graph_exports(g, &count);
    for (int i = 0; i < count; i++)
        if (wf_starts_with(exports[i].name, WF_PART_PREFIX))
            wf_suggestion_offer(&suggestion, exports[i].name + strlen(WF_PART_PREFIX));
    const char *last = "";
    for (int id = 0; id < wf_graph_node_count(g); id++) {
        const wf_value *x = wf_graph_node(g, id)->outputs;
        if (!wf_value_is_variable(x))
            continue;
        const char *name = wf_value_name(x);
        if (wf_freezes(pattern, name))
            return true;
        size_t length = strcspn(name, "/");
        for (const char *at = strchr(pattern, '/'); at && name[length]; at = strchr(at + 1, '/'))
            length += 1 + strcspn(name + length + 1, "/");
        const char *part = wf_intern(wf_format("%.*s", (int)length, name).text, err);
        if (!part)
            return false;
        if (part != last)
            wf_suggestion_offer(&suggestion, part);
        last = part;
    }
    return wf_suggestion_fail(&suggestion, "layer or weight to freeze", err);
}

static bool has_weights(const wf_graph *g)
{
    for (int id = 0; id < wf_graph_node_count(g); id++)
        if (wf_value_is_trainable(wf_graph_node(g, id)->outputs))
            return true;
    return false;
}

static bool freeze_variable(wf_copy *copy, const wf_node *node, wf_value *const *inputs,
                            wf_value **outputs)
{
    const wf_value *x = node->outputs;
    if (!wf_value_is_trainable(x) || !is_selected(copy->context, wf_value_name(x)))
        return false;
    outputs[0] = wf_variable(copy->to, wf_value_name(x), inputs[0], false);
    return true;
}

/* The frozen state that takes the place of an export's value, or NULL. */
static const char *stand_in(const selection *s, const wf_export *e)
{
    if (!wf_starts_with(e->name, WF_FRESH_PREFIX))
        return NULL;
    const char *slash = strchr(e->name + strlen(WF_FRESH_PREFIX), '/');
    return slash && is_selected(s, slash + 1) ? slash + 1 : NULL;
}

static void bind_stand_ins(wf_copy *copy, const wf_export *exports, int count)
{
    for (int i = 0; i < count; i++) {
        const char *name = stand_in(copy->context, &exports[i]);
        wf_value *state = name ? wf_graph_variable(copy->from, name) : NULL;
        wf_copy_values(copy, &state, 1, &state);
        if (state)
            wf_copy_bind(copy, exports[i].value, state);
    }
}

/* Whether an export would change a frozen variable, or speaks of training it. */
static bool is_moot(const selection *s, const wf_export *e)
{
    if (stand_in(s, e))
        return true;
    const char *layer = wf_kfac_chosen_layer(e);
    if (layer)
        return is_selected(s, layer) || is_selected(s, wf_format("%s/weight", layer).text);
    if (wf_starts_with(e->name, "update/"))
        return is_selected(s, e->name + strlen("update/"));
    return wf_starts_with(e->name, "learns/") && wf_value_name(e->value) &&
           is_selected(s, wf_value_name(e->value));
}

static void copy_frozen(const wf_graph *g, selection *s, wf_graph *to)
{
    wf_copy copy = {g, to, .rewrite = freeze_variable, .context = s};
    int count;
    const wf_export *exports = wf_graph_exports(g, &count);
    wf_value **values = wf_graph_alloc(to, count, sizeof *values);
    if (!values)
        return;
    for (int i = 0; i < count; i++)
        values[i] = exports[i].value;
    bind_stand_ins(&copy, exports, count);
    wf_copy_values(&copy, values, count, values);
    for (int i = 0; i < count; i++)
        if (!is_moot(s, &exports[i]))
            wf_graph_export(to, exports[i].name, values[i]);
    wf_copy_finish(&copy);
}

typedef WF_LIST(const char *) name_list;

static bool add_part(const wf_graph *g, const wf_value *part, name_list *names, wf_error *err)
{
    bool *needed = wf_alloc_array(wf_graph_node_count(g), sizeof *needed, err);
    bool ok = needed != NULL;
    if (ok)
        needed[part->node->id] = true;
    for (int id = part->node->id; ok && id >= 0; id--) {
        const wf_node *node = wf_graph_node(g, id);
        for (int i = 0; needed[id] && i < node->input_count; i++)
            needed[node->inputs[i]->node->id] = true;
        if (needed[id] && wf_value_is_variable(node->outputs))
            ok = wf_list_add(names, wf_value_name(node->outputs), err);
    }
    free(needed);
    return ok;
}

static bool add_pattern(const wf_graph *g, const char *pattern, name_list *names, wf_error *err)
{
    const wf_value *part = wf_graph_exported(g, wf_format(WF_PART_PREFIX "%s", pattern).text);
    return part ? add_part(g, part, names, err)
                : check_pattern(g, pattern, err) && wf_list_add(names, pattern, err);
}

static wf_graph *freeze_selection(const wf_graph *g, selection *s, wf_error *err)
{
    wf_graph *frozen = wf_graph_new(wf_graph_real(g), err);
    if (!frozen)
        return NULL;
    copy_frozen(g, s, frozen);
    if (has_weights(g) && !has_weights(frozen))
        wf_graph_fail(frozen, "every weight is frozen, so there is nothing to train");
    if (wf_graph_check(frozen, err))
        return frozen;
    wf_graph_free(frozen);
    return NULL;
}

wf_graph *wf_graph_freeze(const wf_graph *g, const char *const *patterns, int count, wf_error *err)
{
    name_list names = {0};
    bool ok = wf_graph_check(g, err);
    for (int i = 0; ok && i < count; i++)
        ok = add_pattern(g, patterns[i], &names, err);
    wf_graph *frozen =
        ok ? freeze_selection(g, &(selection){names.items, (int)names.count}, err) : NULL;
    free(names.items);
    return frozen;
}

wf_graph *wf_freeze_as_set(wf_graph *g, const wf_config *config, wf_error *err)
{
    wf_phrase words = wf_format("%s", wf_config_string(config, "freeze"));
    const char *patterns[sizeof words.text / 2];
    int count = 0;
    char *rest = NULL;
    for (const char *word = strtok_r(words.text, SEPARATORS, &rest); word;
         word = strtok_r(NULL, SEPARATORS, &rest))
        patterns[count++] = word;
    if (!g || count == 0)
        return g;
    wf_graph *frozen = wf_graph_freeze(g, patterns, count, err);
    wf_graph_free(g);
    return frozen;
}
