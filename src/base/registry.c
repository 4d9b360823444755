#include "src/base/registry.h"

#include <assert.h>

#include "src/base/names.h"

static const char *name_of(const void *row)
{
    return *(const char *const *)row;
}

static const void *lookup(const wf_registry *registry, const char *name)
{
    for (int i = 0; i < registry->count; i++)
        if (wf_same(name_of(registry->rows[i]), name))
            return registry->rows[i];
    return NULL;
}

bool wf_registry_add(wf_registry *registry, const void *row, wf_error *err)
{
    if (lookup(registry, name_of(row)))
        return wf_fail(err, "the %s name '%s' is taken", registry->what, name_of(row));
    if (registry->count == WF_REGISTRY_ROWS)
        return wf_fail(err, "no room for the %s '%s': there can be at most %d", registry->what,
                       name_of(row), WF_REGISTRY_ROWS);
    registry->rows[registry->count++] = row;
    return true;
}

void wf_registry_add_all(wf_registry *registry, const void *rows, int count, size_t size)
{
    for (int i = 0; i < count; i++) {
        wf_error err;
        const bool added = wf_registry_add(registry, (const char *)rows + (size_t)i * size, &err);
        assert(added);
        (void)added;
    }
}

const void *wf_registry_find(const wf_registry *registry, const char *name, wf_error *err)
{
    const void *row = lookup(registry, name);
    if (row)
        return row;
    wf_suggestion suggestion = {.unknown = name};
    for (int i = 0; i < registry->count; i++)
        wf_suggestion_offer(&suggestion, name_of(registry->rows[i]));
    wf_suggestion_fail(&suggestion, registry->what, err);
    return NULL;
}
