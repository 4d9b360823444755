/* Typed settings. A config is a value for each row of a few tables: a model family's own, and
 * those of the trainer and the optimizer, which all families share. */
#ifndef WF_RUN_CONFIG_H
#define WF_RUN_CONFIG_H

#include <jansson.h>

#include "src/base/text.h"
#include "src/graph/tensor.h"

typedef struct wf_config wf_config;

typedef enum {
    WF_SETTING_INTEGER,
    WF_SETTING_REAL,
    WF_SETTING_BOOLEAN,
    WF_SETTING_CHOICE,
    WF_SETTING_STRING,
    WF_SETTING_INTEGERS, /* a list, typed as "[1,2]"; the range is that of each element */
    WF_SETTING_REALS,
} wf_setting_type;

enum { WF_MAX_LIST = 32 };

typedef struct {
    int count;
    double items[WF_MAX_LIST];
} wf_numbers;

/* When a setting has an effect. */
typedef struct {
    bool (*holds)(const wf_config *config);
    const char *text; /* completes "has no effect unless": "num_experts is above 0" */
} wf_condition;

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): in the order in which rows read. */
typedef struct {
    const char *name;
    wf_setting_type type;
    const char *initial; /* as it would be typed */
    const char *help;
    double low; /* a number's range, both ends included */
    double high;
    const char *const *choices; /* WF_WORDS(...); matched without regard to case */
    /* The rest are optional. */
    const char *const *aliases;                      /* WF_WORDS(...) */
    bool (*check)(const char *value, wf_error *err); /* of a string */
    const wf_condition *needs;
    bool steerable; /* it may change while a run goes on */
} wf_setting;

/* A list that ends in NULL. */
#define WF_WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

typedef struct {
    const char *title; /* "model", "optimizer" */
    const wf_setting *rows;
    int count;
    const char *listed_by; /* optional, in a first table: a command that lists all the settings */
} wf_settings;

/* The initial values with `preset` applied, which is what counts as unchanged. Each of its lines is
 * an override string. The name and the tables must outlive the config. */
wf_config *wf_config_new(const char *name, const wf_settings *const *tables, int table_count,
                         const char *preset, wf_error *err);
wf_config *wf_config_copy(const wf_config *config, wf_error *err);
/* Accepts NULL. */
void wf_config_free(wf_config *config);
const char *wf_config_name(const wf_config *config);

/* What a family builds from besides its settings, as a network's saved graphs and their constants.
 * The config and its copies take references of their own, so neither may change afterwards. */
bool wf_config_attach(wf_config *config, json_t *attached, const wf_bundle *tensors, wf_error *err);
/* Borrowed; NULL if there is nothing. */
const json_t *wf_config_attached(const wf_config *config, const wf_bundle **tensors);

/* Changing. A name may be an alias, and an unknown one suggests the nearest. On failure nothing
 * has changed. */

/* From text as it would be typed: "8", "3e-3", "true", "adamw". */
bool wf_config_assign(wf_config *config, const char *name, const char *value, wf_error *err);
/* From a value of the setting's type. A whole number serves as a real, and the reverse. */
bool wf_config_assign_json(wf_config *config, const char *name, const json_t *value, wf_error *err);
/* From an override string: "hidden_size=128, dropout=0.1, sizes=[1,2], rates[0]=0.5". An index
 * counts from 0, and may be one past the end. Accepts NULL. */
bool wf_config_set(wf_config *config, const char *overrides, wf_error *err);
/* Back to the preset's value. A wrong name is a bug. */
void wf_config_reset(wf_config *config, const char *name);
/* From an object such as wf_config_save gives. */
bool wf_config_load(wf_config *config, const json_t *saved, wf_error *err);

/* Reading, for code that knows the setting: a wrong name or type is a bug. */

int64_t wf_config_integer(const wf_config *config, const char *name);
double wf_config_real(const wf_config *config, const char *name);
bool wf_config_boolean(const wf_config *config, const char *name);
/* Of a list of either type. */
wf_numbers wf_config_list(const wf_config *config, const char *name);
/* Of a choice or a string. It lasts as long as the process. */
const char *wf_config_string(const wf_config *config, const char *name);
bool wf_config_is(const wf_config *config, const char *name, const char *choice);

/* Listing. Settings are numbered from 0, table after table. */

int wf_config_count(const wf_config *config);
/* The number of a name or alias, or -1 with an error that suggests the nearest. */
int wf_config_find(const wf_config *config, const char *name, wf_error *err);
const wf_setting *wf_config_setting(const wf_config *config, int index);
/* The title of its table. */
const char *wf_config_group(const wf_config *config, int index);
/* The value as it would be typed. */
wf_phrase wf_config_text(const wf_config *config, int index);
/* Returns a new reference, or NULL without memory. */
json_t *wf_config_value(const wf_config *config, int index);
/* Whether it differs from the preset's. */
bool wf_config_changed(const wf_config *config, int index);
/* Whether it was assigned, or was in an override string, even with the value that it had. What
 * wf_config_load brings does not count. */
bool wf_config_named(const wf_config *config, int index);
/* Whether it differs in two configs of one preset. */
bool wf_config_differs(const wf_config *a, const wf_config *b, int index);
/* False while the condition that it needs does not hold. */
bool wf_config_has_effect(const wf_config *config, int index);
/* Every setting by name. Returns a new reference. */
json_t *wf_config_save(const wf_config *config, wf_error *err);

#endif
