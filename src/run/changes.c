#include "src/run/changes.h"

#include <inttypes.h>

#include "src/base/memory.h"
#include "src/base/names.h"

int64_t wf_change_step(const json_t *change)
{
    return json_integer_value(json_object_get(change, "step"));
}

const char *wf_change_name(const json_t *change)
{
    const char *name = json_string_value(json_object_get(change, "name"));
    return name ? name : "";
}

wf_phrase wf_change_text(const json_t *change)
{
    const char *name = wf_change_name(change);
    const json_t *value = json_object_get(change, "value");
    if (json_is_number(value))
        return wf_format("%s=%.15g", name, json_number_value(value));
    if (json_is_string(value))
        return wf_format("%s=%s", name, json_string_value(value));
    return wf_format("%s=%s", name, json_is_true(value) ? "true" : "false");
}

int64_t wf_changes_next(const json_t *changes, int64_t step)
{
    int64_t next = INT64_MAX;
    for (size_t i = 0; i < json_array_size(changes); i++) {
        const int64_t at = wf_change_step(json_array_get(changes, i));
        if (at > step)
            next = wf_min_i64(next, at);
    }
    return next;
}

static bool check_steerable(const wf_config *config, int index, wf_error *err)
{
    if (wf_config_setting(config, index)->steerable)
        return true;
    wf_error_set(err, WF_FAILED,
                 "%s cannot change once a run has begun, so start a new run with it; these can",
                 wf_config_setting(config, index)->name);
    const char *separator = ": ";
    for (int i = 0; i < wf_config_count(config); i++) {
        if (wf_config_setting(config, i)->steerable && wf_config_has_effect(config, i)) {
            wf_error_append(err, "%s%s", separator, wf_config_setting(config, i)->name);
            separator = ", ";
        }
    }
    return false;
}

static bool apply(const json_t *change, wf_config *config, wf_error *err)
{
    const char *name = wf_change_name(change);
    const int index = wf_config_find(config, name, err);
    if (index >= 0 && check_steerable(config, index, err) &&
        wf_config_assign_json(config, name, json_object_get(change, "value"), err))
        return true;
    wf_error_prefix(err, "the run's change at step %" PRId64, wf_change_step(change));
    return false;
}

bool wf_changes_apply(const json_t *changes, int64_t step, wf_config *config, wf_error *err)
{
    for (size_t i = 0; i < json_array_size(changes); i++) {
        const json_t *change = json_array_get(changes, i);
        if (wf_change_step(change) <= step && !apply(change, config, err))
            return false;
    }
    return true;
}

static bool add_change(json_t *changes, const wf_config *config, int index, int64_t step,
                       wf_error *err)
{
    const wf_setting *setting = wf_config_setting(config, index);
    if (!check_steerable(config, index, err))
        return false;
    if (!wf_config_has_effect(config, index))
        return wf_fail(err, "%s has no effect unless %s", setting->name, setting->needs->text);
    json_t *change = json_pack("{sI ss so}", "step", (json_int_t)step, "name", setting->name,
                               "value", wf_config_value(config, index));
    return json_array_append_new(changes, change) == 0 || wf_fail(err, "out of memory");
}

json_t *wf_changes_between(const wf_config *before, const wf_config *after, int64_t step,
                           wf_error *err)
{
    json_t *changes = json_array();
    bool ok = changes || wf_fail(err, "out of memory");
    for (int i = 0; ok && i < wf_config_count(after); i++)
        ok = !wf_config_differs(before, after, i) || add_change(changes, after, i, step, err);
    if (ok)
        return changes;
    json_decref(changes);
    return NULL;
}

static void drop_replaced(json_t *changes, const json_t *by)
{
    for (size_t left = json_array_size(changes); left > 0; left--) {
        const json_t *old = json_array_get(changes, left - 1);
        if (wf_change_step(old) >= wf_change_step(by) &&
            wf_same(wf_change_name(old), wf_change_name(by)))
            json_array_remove(changes, left - 1);
    }
}

bool wf_changes_add(json_t *changes, const json_t *added, wf_error *err)
{
    for (size_t i = 0; i < json_array_size(added); i++) {
        drop_replaced(changes, json_array_get(added, i));
        if (json_array_append(changes, json_array_get(added, i)) != 0)
            return wf_fail(err, "out of memory");
    }
    return true;
}
