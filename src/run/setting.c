#include "src/run/setting.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "src/base/names.h"

static wf_phrase describe_type(const wf_setting *setting)
{
    switch (setting->type) {
    case WF_SETTING_INTEGER:
        return wf_format("a whole number from %s to %s",
                         wf_format_count((int64_t)setting->low).text,
                         wf_format_count((int64_t)setting->high).text);
    case WF_SETTING_REAL:
        return wf_format("a number from %g to %g", setting->low, setting->high);
    case WF_SETTING_BOOLEAN:
        return wf_format("true or false");
    case WF_SETTING_INTEGERS:
    case WF_SETTING_REALS:
        return wf_format("a list in brackets of up to %d %snumbers from %g to %g", WF_MAX_LIST,
                         setting->type == WF_SETTING_INTEGERS ? "whole " : "", setting->low,
                         setting->high);
    default:
        return wf_format("a string of under %zu bytes", sizeof(wf_phrase));
    }
}

static bool refuse(const wf_setting *setting, const char *found, wf_error *err)
{
    return wf_fail(err, "%s must be %s, but is given '%.100s'", setting->name,
                   describe_type(setting).text, found);
}

static bool in_range(const wf_setting *setting, double number)
{
    return number >= setting->low && number <= setting->high;
}

static bool parse_boolean(const char *text, int64_t *value)
{
    int64_t number = strcasecmp(text, "true") == 0;
    if (!number && strcasecmp(text, "false") != 0 && !wf_parse_integer(text, &number))
        return false;
    *value = number != 0;
    return true;
}

static bool parse_choice(const wf_setting *setting, const char *text, const char **value,
                         wf_error *err)
{
    wf_suggestion suggestion = {.unknown = text};
    for (const char *const *choice = setting->choices; *choice; choice++) {
        if (strcasecmp(text, *choice) == 0) {
            *value = *choice;
            return true;
        }
        wf_suggestion_offer(&suggestion, *choice);
    }
    return wf_fail(err, "unknown %s '%.200s'; the choices are %s", setting->name, text,
                   suggestion.listed);
}

static bool parse_string(const wf_setting *setting, const char *text, const char **value,
                         wf_error *err)
{
    if (strlen(text) >= sizeof(wf_phrase))
        return refuse(setting, text, err);
    if (setting->check && !setting->check(text, err)) {
        wf_error_prefix(err, "%s", setting->name);
        return false;
    }
    *value = wf_intern(text, err);
    return *value != NULL;
}

static bool parse_number(const wf_setting *setting, const char *text, double *number)
{
    int64_t whole;
    if (setting->type == WF_SETTING_INTEGERS && !wf_parse_integer(text, &whole))
        return false;
    return wf_parse_real(text, number) && in_range(setting, *number);
}

static wf_phrase shortest_text(double number)
{
    const bool whole = number == floor(number) && fabs(number) < 0x1p53;
    return whole ? wf_format("%.0f", number) : wf_format_real(number);
}

/* Equal lists get one interned text. */
static bool keep_list(const wf_setting *setting, const wf_numbers *list, wf_setting_value *value,
                      wf_error *err)
{
    wf_phrase items = {""};
    for (int i = 0; i < list->count; i++)
        items = wf_format("%s%s%s", items.text, i ? "," : "", shortest_text(list->items[i]).text);
    if (strlen(items.text) + strlen("[]") >= sizeof items)
        return wf_fail(err, "%s takes over %zu characters; give fewer numbers, or fewer digits",
                       setting->name, sizeof items - 1);
    *value = (wf_setting_value){.string = wf_intern(wf_format("[%s]", items.text).text, err)};
    return value->string != NULL;
}

/* Elements are split at commas and spaces. */
static bool parse_list(const wf_setting *setting, const char *text, wf_setting_value *value,
                       wf_error *err)
{
    static const char separators[] = ", \t\n";
    if (text[0] != '[' || strchr(text, ']') != text + strlen(text) - 1)
        return refuse(setting, text, err);
    wf_numbers list = {0};
    for (const char *at = text + 1 + strspn(text + 1, separators); *at != ']';) {
        const size_t length = strcspn(at, ", \t\n]");
        if (list.count == WF_MAX_LIST || length >= sizeof(wf_phrase) ||
            !parse_number(setting, wf_format("%.*s", (int)length, at).text,
                          &list.items[list.count++]))
            return refuse(setting, text, err);
        at += length + strspn(at + length, separators);
    }
    return keep_list(setting, &list, value, err);
}

wf_numbers wf_setting_list(wf_setting_value value)
{
    wf_numbers list = {0};
    for (const char *at = value.string; at[0] != ']' && at[1] != ']';
         at += 1 + strcspn(at + 1, ",]"))
        list.items[list.count++] = strtod(at + 1, NULL);
    return list;
}

bool wf_setting_parse_element(const wf_setting *setting, int64_t index, const char *text,
                              wf_setting_value *value, wf_error *err)
{
    if (!wf_setting_is_list(setting))
        return wf_fail(err, "%s is not a list, so it takes no index", setting->name);
    wf_numbers list = wf_setting_list(*value);
    if (index < 0 || index > list.count || index == WF_MAX_LIST)
        return wf_fail(err,
                       "%s is %s, so the index %" PRId64 " is out of range; it counts from 0, "
                       "and may be one past the end of a list of under %d",
                       setting->name, value->string, index, WF_MAX_LIST);
    if (!parse_number(setting, text, &list.items[index]))
        return refuse(setting, text, err);
    list.count += index == list.count;
    return keep_list(setting, &list, value, err);
}

bool wf_setting_parse(const wf_setting *setting, const char *text, wf_setting_value *value,
                      wf_error *err)
{
    *value = (wf_setting_value){0};
    bool valid;
    switch (setting->type) {
    case WF_SETTING_INTEGER:
        valid =
            wf_parse_integer(text, &value->integer) && in_range(setting, (double)value->integer);
        break;
    case WF_SETTING_REAL:
        valid = wf_parse_real(text, &value->real) && in_range(setting, value->real);
        break;
    case WF_SETTING_BOOLEAN:
        valid = parse_boolean(text, &value->integer);
        break;
    case WF_SETTING_CHOICE:
        return parse_choice(setting, text, &value->string, err);
    case WF_SETTING_INTEGERS:
    case WF_SETTING_REALS:
        return parse_list(setting, text, value, err);
    default:
        return parse_string(setting, text, &value->string, err);
    }
    return valid || refuse(setting, text, err);
}

static wf_phrase number_text(const json_t *json)
{
    if (json_is_integer(json))
        return wf_format("%" PRId64, (int64_t)json_integer_value(json));
    return shortest_text(json_real_value(json));
}

/* An empty Lua table may arrive as an object. */
static bool list_from_json(const wf_setting *setting, const json_t *json, wf_setting_value *value,
                           wf_error *err)
{
    wf_numbers list = {0};
    bool valid = json_is_array(json) ? json_array_size(json) <= WF_MAX_LIST
                                     : json_is_object(json) && json_object_size(json) == 0;
    for (size_t i = 0; valid && i < json_array_size(json); i++) {
        const json_t *item = json_array_get(json, i);
        valid = json_is_number(item) &&
                parse_number(setting, number_text(item).text, &list.items[list.count++]);
    }
    if (!valid)
        return wf_fail(err, "%s must be %s", setting->name, describe_type(setting).text);
    return keep_list(setting, &list, value, err);
}

static json_t *list_json(const wf_setting *setting, wf_setting_value value)
{
    const wf_numbers list = wf_setting_list(value);
    json_t *array = json_array();
    for (int i = 0; i < list.count; i++) {
        json_t *item = setting->type == WF_SETTING_INTEGERS
                           ? json_integer((json_int_t)list.items[i])
                           : json_real(list.items[i]);
        if (json_array_append_new(array, item) != 0) {
            json_decref(array);
            return NULL;
        }
    }
    return array;
}

bool wf_setting_from_json(const wf_setting *setting, const json_t *json, wf_setting_value *value,
                          wf_error *err)
{
    const bool is_number = setting->type == WF_SETTING_INTEGER || setting->type == WF_SETTING_REAL;
    const bool is_boolean = setting->type == WF_SETTING_BOOLEAN;
    if (wf_setting_is_list(setting) && !json_is_string(json))
        return list_from_json(setting, json, value, err);
    if (json_is_number(json) && is_number)
        return wf_setting_parse(setting, number_text(json).text, value, err);
    if (json_is_boolean(json) && is_boolean)
        return wf_setting_parse(setting, json_is_true(json) ? "true" : "false", value, err);
    if (json_is_string(json) && !is_number && !is_boolean)
        return wf_setting_parse(setting, json_string_value(json), value, err);
    const char *found = json_is_number(json)    ? "a number"
                        : json_is_boolean(json) ? "a boolean"
                        : json_is_string(json)  ? "a string"
                                                : "something else";
    return wf_fail(err, "%s must be %s, but is given %s", setting->name,
                   is_number || is_boolean ? describe_type(setting).text : "a string", found);
}

wf_phrase wf_setting_text(const wf_setting *setting, wf_setting_value value)
{
    switch (setting->type) {
    case WF_SETTING_INTEGER:
        return wf_format("%" PRId64, value.integer);
    case WF_SETTING_REAL:
        return wf_format_real(value.real);
    case WF_SETTING_BOOLEAN:
        return wf_format("%s", value.integer ? "true" : "false");
    default:
        return wf_format("%s", value.string);
    }
}

json_t *wf_setting_json(const wf_setting *setting, wf_setting_value value)
{
    switch (setting->type) {
    case WF_SETTING_INTEGER:
        return json_integer(value.integer);
    case WF_SETTING_REAL:
        return json_real(value.real);
    case WF_SETTING_BOOLEAN:
        return json_boolean(value.integer);
    case WF_SETTING_INTEGERS:
    case WF_SETTING_REALS:
        return list_json(setting, value);
    default:
        return json_string(value.string);
    }
}
