/* The sequential and named styles: who is whose parent, and in which order they are added. */
#include <stdlib.h>

#include "src/base/memory.h"
#include "src/prob/joint.h"

typedef struct {
    wf_joint *joint;
    const wf_entries *entries;
    wf_value **values; /* of each entry, once it is added */
    wf_value **args;   /* room for those of any entry */
} builder;

static bool add_entry(builder *b, int index, const char *name, wf_error *err)
{
    wf_dist dist = {0};
    if (b->entries->make(b->entries->context, index, b->args, &dist, err))
        b->values[index] = wf_joint_variable(b->joint, name, &dist, err);
    return b->values[index] != NULL;
}

static bool build(wf_joint *joint, const wf_entries *entries, bool (*style)(builder *, wf_error *),
                  wf_error *err)
{
    int before;
    wf_joint_components(joint, &before);
    int64_t most_args = 0;
    for (int i = 0; i < entries->count; i++)
        most_args = wf_max_i64(most_args, entries->items[i].arg_count);
    wf_value **values = wf_alloc_array(entries->count + most_args, sizeof *values, err);
    if (!values)
        return false;
    const bool ok = style(&(builder){joint, entries, values, values + entries->count}, err);
    free(values);
    if (!ok)
        wf_joint_truncate(joint, before);
    return ok;
}

/* Sequential */

/* Its own name, or else the first that a later entry calls it by. "_" is no name, and nor is one
 * that is taken, as "previous" is from the second link of a chain. */
static const char *name_in_sequence(const builder *b, int index)
{
    const wf_entries *entries = b->entries;
    const char *name = entries->items[index].name;
    for (int later = index + 1; !name && later < entries->count; later++) {
        const wf_entry *entry = &entries->items[later];
        const int arg = later - index - 1;
        const char *called = arg < entry->arg_count ? entry->arg_names[arg] : NULL;
        if (called && !wf_same(called, "_") && !wf_joint_find(b->joint, called))
            name = called;
    }
    return name;
}

static bool add_in_sequence(builder *b, wf_error *err)
{
    const wf_entries *entries = b->entries;
    for (int i = 0; i < entries->count; i++)
        if (entries->items[i].arg_count > i)
            return wf_fail(err,
                           "entry %d takes %d argument%s, but has %d before it; an entry is given "
                           "the earlier values, nearest first",
                           i + 1, entries->items[i].arg_count,
                           entries->items[i].arg_count == 1 ? "" : "s", i);
    for (int i = 0; i < entries->count; i++) {
        for (int arg = 0; arg < entries->items[i].arg_count; arg++)
            b->args[arg] = b->values[i - 1 - arg];
        if (!add_entry(b, i, name_in_sequence(b, i), err))
            return false;
    }
    return true;
}

bool wf_joint_add_sequence(wf_joint *joint, const wf_entries *entries, wf_error *err)
{
    return build(joint, entries, add_in_sequence, err);
}

/* Named */

static int find_entry(const wf_entries *entries, const char *name)
{
    for (int i = 0; i < entries->count; i++)
        if (wf_same(entries->items[i].name, name))
            return i;
    return -1;
}

static const char *missing_parent(const builder *b, int index)
{
    const wf_entry *entry = &b->entries->items[index];
    for (int i = 0; i < entry->arg_count; i++)
        if (!wf_joint_find(b->joint, entry->arg_names[i]))
            return entry->arg_names[i];
    return NULL;
}

/* The first by name of the entries not yet added, or of those that could be; -1 if none. */
static int first_waiting(const builder *b, bool ready)
{
    const wf_entry *items = b->entries->items;
    int first = -1;
    for (int i = 0; i < b->entries->count; i++)
        if (!b->values[i] && (first < 0 || strcmp(items[i].name, items[first].name) < 0) &&
            !(ready && missing_parent(b, i)))
            first = i;
    return first;
}

static bool refuse_parent(const builder *b, int index, wf_error *err)
{
    wf_suggestion suggestion = {.unknown = missing_parent(b, index)};
    int count;
    const wf_component *components = wf_joint_components(b->joint, &count);
    for (int i = 0; i < count; i++)
        wf_suggestion_offer(&suggestion, components[i].name);
    for (int i = 0; i < b->entries->count; i++)
        if (!b->values[i] && i != index)
            wf_suggestion_offer(&suggestion, b->entries->items[i].name);
    wf_suggestion_fail(&suggestion, "parent", err);
    wf_error_prefix(err, "variable '%s'", b->entries->items[index].name);
    return false;
}

/* Following missing parents leads to an unknown one, or else into a cycle. */
static bool explain_deadlock(const builder *b, wf_error *err)
{
    const wf_entries *entries = b->entries;
    int at = first_waiting(b, false);
    for (int i = 0; i < entries->count; i++) {
        const int parent = find_entry(entries, missing_parent(b, at));
        if (parent < 0)
            return refuse_parent(b, at, err);
        at = parent;
    }
    wf_error_set(err, WF_FAILED, "the variables form a cycle: %s", entries->items[at].name);
    const int start = at;
    do {
        at = find_entry(entries, missing_parent(b, at));
        wf_error_append(err, " needs %s%s", entries->items[at].name, at == start ? "" : ", which");
    } while (at != start);
    wf_error_append(err, "; one of them must not depend on the next");
    return false;
}

static bool add_by_name(builder *b, wf_error *err)
{
    for (int added = 0; added < b->entries->count; added++) {
        const int index = first_waiting(b, true);
        if (index < 0)
            return explain_deadlock(b, err);
        const wf_entry *entry = &b->entries->items[index];
        for (int i = 0; i < entry->arg_count; i++)
            b->args[i] = wf_joint_find(b->joint, entry->arg_names[i])->value;
        if (!add_entry(b, index, entry->name, err))
            return false;
    }
    return true;
}

bool wf_joint_add_named(wf_joint *joint, const wf_entries *entries, wf_error *err)
{
    return build(joint, entries, add_by_name, err);
}
