#include "src/run/config.h"

#include <assert.h>
#include <ctype.h>
#include <stdlib.h>

#include "src/base/memory.h"
#include "src/base/names.h"
#include "src/run/setting.h"

typedef struct {
    const wf_setting *setting;
    const char *group;
    wf_setting_value value;
    wf_setting_value preset;
    uint64_t given; /* by the change that is being drafted: a bit for each element of a list */
    bool named;     /* in an assignment or an override string, whatever value that gave it */
} entry;

struct wf_config {
    const char *name;
    const char *listed_by; /* or NULL */
    json_t *attached;
    wf_bundle tensors;
    int count;
    entry entries[];
};

static size_t config_bytes(int count)
{
    return sizeof(wf_config) + (size_t)count * sizeof(entry);
}

static bool add_table(wf_config *config, const wf_settings *table, wf_error *err)
{
    for (int i = 0; i < table->count; i++) {
        entry *e = &config->entries[config->count++];
        *e = (entry){.setting = &table->rows[i], .group = table->title};
        if (!wf_setting_parse(e->setting, e->setting->initial, &e->value, err))
            return false;
    }
    return true;
}

static bool set_lines(wf_config *config, const char *lines, wf_error *err)
{
    char *text = wf_copy_string(lines ? lines : "", err);
    bool ok = text != NULL;
    for (char *rest = text; ok && rest;)
        ok = wf_config_set(config, strsep(&rest, "\n"), err);
    free(text);
    return ok;
}

wf_config *wf_config_new(const char *name, const wf_settings *const *tables, int table_count,
                         const char *preset, wf_error *err)
{
    int count = 0;
    for (int i = 0; i < table_count; i++)
        count += tables[i]->count;
    wf_config *config = wf_alloc_array(1, config_bytes(count), err);
    if (!config)
        return NULL;
    config->name = name;
    config->listed_by = table_count > 0 ? tables[0]->listed_by : NULL;
    bool ok = true;
    for (int i = 0; ok && i < table_count; i++)
        ok = add_table(config, tables[i], err);
    if (!ok || !set_lines(config, preset, err)) {
        wf_error_prefix(err, "the preset %s", name);
        free(config);
        return NULL;
    }
    for (int i = 0; i < count; i++) {
        config->entries[i].preset = config->entries[i].value;
        config->entries[i].named = false;
    }
    return config;
}

/* A copy that has nothing attached. */
static wf_config *copy_values(const wf_config *config, wf_error *err)
{
    wf_config *copy = wf_alloc_array(1, config_bytes(config->count), err);
    if (!copy)
        return NULL;
    memcpy(copy, config, config_bytes(config->count));
    copy->attached = NULL;
    copy->tensors = (wf_bundle){0};
    return copy;
}

wf_config *wf_config_copy(const wf_config *config, wf_error *err)
{
    wf_config *copy = copy_values(config, err);
    if (copy && wf_config_attach(copy, config->attached, &config->tensors, err))
        return copy;
    wf_config_free(copy);
    return NULL;
}

void wf_config_free(wf_config *config)
{
    if (!config)
        return;
    json_decref(config->attached);
    wf_bundle_clear(&config->tensors);
    free(config);
}

bool wf_config_attach(wf_config *config, json_t *attached, const wf_bundle *tensors, wf_error *err)
{
    json_decref(config->attached);
    config->attached = json_incref(attached);
    wf_bundle_clear(&config->tensors);
    for (int64_t i = 0; i < tensors->count; i++)
        if (!wf_bundle_put(&config->tensors, tensors->items[i].name, tensors->items[i].tensor, err))
            return false;
    return true;
}

const json_t *wf_config_attached(const wf_config *config, const wf_bundle **tensors)
{
    *tensors = &config->tensors;
    return config->attached;
}

const char *wf_config_name(const wf_config *config)
{
    return config->name;
}

static bool answers_to(const wf_setting *setting, const char *name)
{
    for (const char *const *alias = setting->aliases; alias && *alias; alias++)
        if (wf_same(*alias, name))
            return true;
    return wf_same(setting->name, name);
}

static int position(const wf_config *config, const char *name)
{
    for (int i = 0; i < config->count; i++)
        if (answers_to(config->entries[i].setting, name))
            return i;
    return -1;
}

int wf_config_find(const wf_config *config, const char *name, wf_error *err)
{
    const int index = position(config, name);
    if (index >= 0)
        return index;
    wf_suggestion suggestion = {.unknown = name};
    for (int i = 0; i < config->count; i++)
        wf_suggestion_offer(&suggestion, config->entries[i].setting->name);
    for (int i = 0; i < config->count; i++)
        for (const char *const *a = config->entries[i].setting->aliases; a && *a; a++)
            wf_suggestion_offer(&suggestion, *a);
    wf_suggestion_fail(&suggestion, "setting", err);
    if (!suggestion.best && config->listed_by)
        wf_error_append(err, " (%s lists them)", config->listed_by);
    else if (!suggestion.best)
        wf_error_append(err, " (weft -e 'print(config(\"%s\"))' lists them all)", config->name);
    return -1;
}

bool wf_config_assign(wf_config *config, const char *name, const char *value, wf_error *err)
{
    const int index = wf_config_find(config, name, err);
    wf_setting_value parsed;
    if (index < 0 || !wf_setting_parse(config->entries[index].setting, value, &parsed, err))
        return false;
    config->entries[index].value = parsed;
    config->entries[index].named = true;
    return true;
}

bool wf_config_assign_json(wf_config *config, const char *name, const json_t *value, wf_error *err)
{
    const int index = wf_config_find(config, name, err);
    wf_setting_value parsed;
    if (index < 0 || !wf_setting_from_json(config->entries[index].setting, value, &parsed, err))
        return false;
    config->entries[index].value = parsed;
    config->entries[index].named = true;
    return true;
}

/* Several changes are made in a copy, which replaces the config only if all of them are good. */
static bool finish_draft(wf_config *config, wf_config *draft, bool ok)
{
    for (int i = 0; ok && i < config->count; i++) {
        config->entries[i].value = draft->entries[i].value;
        config->entries[i].named |= draft->entries[i].given != 0;
    }
    free(draft);
    return ok;
}

static char *trim(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    char *end = text + strlen(text);
    while (end > text && isspace((unsigned char)end[-1]))
        *--end = '\0';
    return text;
}

/* Cuts the next item off `rest`, at the first comma outside brackets. NULL follows the last. */
static char *next_item(char **rest)
{
    char *item = *rest;
    char *end = item;
    for (bool inside = false; *end && (inside || *end != ','); end++)
        inside = *end == '[' || (inside && *end != ']');
    *rest = *end ? end + 1 : NULL;
    *end = '\0';
    return trim(item);
}

/* Cuts "[i]" off a name. `element` is -1 if there is none. */
static bool take_index(char *name, int64_t *element, wf_error *err)
{
    *element = -1;
    char *open = strchr(name, '[');
    if (!open)
        return true;
    const int length = (int)strcspn(open + 1, "]");
    wf_phrase digits = wf_format("%.*s", length, open + 1);
    if (!wf_same(open + 1 + length, "]") || !wf_parse_integer(trim(digits.text), element) ||
        *element < 0)
        return wf_fail(err, "'%.100s' is not of the form name[index], with an index from 0", name);
    *open = '\0';
    return true;
}

static bool apply_override(wf_config *draft, char *item, wf_error *err)
{
    char *equals = strchr(item, '=');
    if (!equals)
        return wf_fail(err,
                       "'%.100s' is not of the form name=value; settings look like "
                       "batch_size=8,learning_rate=0.001",
                       item);
    *equals = '\0';
    int64_t element;
    if (!take_index(trim(item), &element, err))
        return false;
    const int index = wf_config_find(draft, trim(item), err);
    if (index < 0)
        return false;
    entry *e = &draft->entries[index];
    const uint64_t given = element < 0 ? UINT64_MAX : element < 64 ? UINT64_C(1) << element : 0;
    if (e->given & given)
        return wf_fail(err, "%s is given twice; keep one of them", e->setting->name);
    e->given |= given;
    const char *text = trim(equals + 1);
    if (element >= 0)
        return wf_setting_parse_element(e->setting, element, text, &e->value, err);
    if (strchr(text, '[') && !wf_setting_is_list(e->setting))
        return wf_fail(err, "%s takes one value, but is given the list '%.100s'", e->setting->name,
                       text);
    return wf_setting_parse(e->setting, text, &e->value, err);
}

bool wf_config_set(wf_config *config, const char *overrides, wf_error *err)
{
    char *text = wf_copy_string(overrides ? overrides : "", err);
    wf_config *draft = text ? copy_values(config, err) : NULL;
    bool ok = draft != NULL;
    for (char *rest = text; ok && rest;) {
        char *item = next_item(&rest);
        if (*item)
            ok = apply_override(draft, item, err);
        else if (rest)
            ok = wf_fail(err, "a comma has no setting before it in '%.100s'; remove it", overrides);
    }
    free(text);
    return finish_draft(config, draft, ok);
}

bool wf_config_load(wf_config *config, const json_t *saved, wf_error *err)
{
    if (!json_is_object(saved))
        return wf_fail(err, "the saved settings are damaged: they are not an object");
    json_t *object = json_deep_copy(saved); /* Jansson cannot walk a const object. */
    if (!object)
        return wf_fail(err, "out of memory");
    wf_config *draft = copy_values(config, err);
    bool ok = draft != NULL;
    for (void *at = json_object_iter(object); ok && at; at = json_object_iter_next(object, at))
        ok =
            wf_config_assign_json(draft, json_object_iter_key(at), json_object_iter_value(at), err);
    json_decref(object);
    return finish_draft(config, draft, ok);
}

static const entry *known(const wf_config *config, const char *name)
{
    const int index = position(config, name);
    assert(index >= 0);
    return &config->entries[index];
}

static wf_setting_value typed(const wf_config *config, const char *name, wf_setting_type type)
{
    const entry *e = known(config, name);
    assert(e->setting->type == type);
    (void)type;
    return e->value;
}

int64_t wf_config_integer(const wf_config *config, const char *name)
{
    return typed(config, name, WF_SETTING_INTEGER).integer;
}

double wf_config_real(const wf_config *config, const char *name)
{
    return typed(config, name, WF_SETTING_REAL).real;
}

bool wf_config_boolean(const wf_config *config, const char *name)
{
    return typed(config, name, WF_SETTING_BOOLEAN).integer != 0;
}

wf_numbers wf_config_list(const wf_config *config, const char *name)
{
    const entry *e = known(config, name);
    assert(wf_setting_is_list(e->setting));
    return wf_setting_list(e->value);
}

const char *wf_config_string(const wf_config *config, const char *name)
{
    const char *string = known(config, name)->value.string;
    assert(string);
    return string;
}

bool wf_config_is(const wf_config *config, const char *name, const char *choice)
{
    return wf_same(wf_config_string(config, name), choice);
}

int wf_config_count(const wf_config *config)
{
    return config->count;
}

const wf_setting *wf_config_setting(const wf_config *config, int index)
{
    return config->entries[index].setting;
}

const char *wf_config_group(const wf_config *config, int index)
{
    return config->entries[index].group;
}

wf_phrase wf_config_text(const wf_config *config, int index)
{
    return wf_setting_text(config->entries[index].setting, config->entries[index].value);
}

json_t *wf_config_value(const wf_config *config, int index)
{
    return wf_setting_json(config->entries[index].setting, config->entries[index].value);
}

static bool values_differ(wf_setting_value a, wf_setting_value b)
{
    return a.integer != b.integer || a.real != b.real || a.string != b.string;
}

void wf_config_reset(wf_config *config, const char *name)
{
    wf_error unknown;
    const int index = wf_config_find(config, name, &unknown);
    assert(index >= 0);
    config->entries[index].value = config->entries[index].preset;
    config->entries[index].named = false;
}

bool wf_config_changed(const wf_config *config, int index)
{
    return values_differ(config->entries[index].value, config->entries[index].preset);
}

bool wf_config_named(const wf_config *config, int index)
{
    return config->entries[index].named;
}

bool wf_config_differs(const wf_config *a, const wf_config *b, int index)
{
    return values_differ(a->entries[index].value, b->entries[index].value);
}

bool wf_config_has_effect(const wf_config *config, int index)
{
    const wf_condition *needs = config->entries[index].setting->needs;
    return !needs || needs->holds(config);
}

json_t *wf_config_save(const wf_config *config, wf_error *err)
{
    json_t *saved = json_object();
    for (int i = 0; i < config->count; i++) {
        const char *name = config->entries[i].setting->name;
        if (json_object_set_new(saved, name, wf_config_value(config, i)) != 0) {
            json_decref(saved);
            wf_error_set(err, WF_FAILED, "out of memory while saving the setting %s", name);
            return NULL;
        }
    }
    return saved;
}
