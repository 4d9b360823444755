#include "src/run/setting.h"

#include <inttypes.h>
#include <math.h>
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
    default:
        return parse_string(setting, text, &value->string, err);
    }
    return valid || refuse(setting, text, err);
}

static wf_phrase number_text(const json_t *json)
{
    if (json_is_integer(json))
        return wf_format("%" PRId64, (int64_t)json_integer_value(json));
    const double number = json_real_value(json);
    const bool whole = number == floor(number) && fabs(number) < 0x1p53;
    return whole ? wf_format("%.0f", number) : wf_format_real(number);
}

bool wf_setting_from_json(const wf_setting *setting, const json_t *json, wf_setting_value *value,
                          wf_error *err)
{
    const bool is_number = setting->type == WF_SETTING_INTEGER || setting->type == WF_SETTING_REAL;
    const bool is_boolean = setting->type == WF_SETTING_BOOLEAN;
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
    default:
        return json_string(value.string);
    }
}
