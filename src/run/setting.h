/* The value of one setting, and its forms as text and as JSON. For config.c. */
#ifndef WF_RUN_SETTING_H
#define WF_RUN_SETTING_H

#include "src/run/config.h"

/* The members that the setting's type does not use are 0. */
typedef struct {
    int64_t integer; /* also a boolean */
    double real;
    const char *string; /* one of the choices, or interned; a list is kept as its text */
} wf_setting_value;

/* Both check the type and the range. */
bool wf_setting_parse(const wf_setting *setting, const char *text, wf_setting_value *value,
                      wf_error *err);
bool wf_setting_from_json(const wf_setting *setting, const json_t *json, wf_setting_value *value,
                          wf_error *err);

static inline bool wf_setting_is_list(const wf_setting *setting)
{
    return setting->type == WF_SETTING_INTEGERS || setting->type == WF_SETTING_REALS;
}

wf_numbers wf_setting_list(wf_setting_value value);
/* Replaces one element of a list, or adds one just past its end. */
bool wf_setting_parse_element(const wf_setting *setting, int64_t index, const char *text,
                              wf_setting_value *value, wf_error *err);

wf_phrase wf_setting_text(const wf_setting *setting, wf_setting_value value);
/* Returns a new reference, or NULL without memory. */
json_t *wf_setting_json(const wf_setting *setting, wf_setting_value value);

#endif
